"""Measurements of accuracy, calibration and speed, beside other tools. See docs/benchmarks.md."""
