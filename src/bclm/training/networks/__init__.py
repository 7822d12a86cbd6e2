"""The networks and their training: the only code that imports PyTorch."""
