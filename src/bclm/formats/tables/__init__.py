"""CSV and Excel tables: how their cells are read and written, and the layouts that they come in."""
