"""Annotation and result files: one module for each format."""
