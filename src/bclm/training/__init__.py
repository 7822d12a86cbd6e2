"""Training recipes. This is the only package that imports PyTorch."""
