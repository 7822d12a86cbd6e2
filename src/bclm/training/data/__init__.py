"""Labelled objects, and the random crops that are made of them."""
