"""Reviewing and making labels in the browser."""
