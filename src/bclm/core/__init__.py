"""The maths: arrays in, arrays out, no I/O, and no import from the rest of the package."""
