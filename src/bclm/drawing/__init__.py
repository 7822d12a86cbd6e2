"""Pictures of fits and of the method."""
