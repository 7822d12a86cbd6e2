"""Aligning many image files: what `bclm align` does."""
