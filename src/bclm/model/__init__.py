"""Stages, models, their fits, and the model file."""
