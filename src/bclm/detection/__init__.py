"""Detectors, which propose the regions that a model then fits."""
