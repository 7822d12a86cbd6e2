"""Other tools, driven as their users drive them."""
