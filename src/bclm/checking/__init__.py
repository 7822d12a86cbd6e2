"""Finding mistakes in labels: what `bclm check` does."""
