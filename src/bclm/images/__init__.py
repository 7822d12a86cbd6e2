"""Reading images, checking arrays, and cutting frames out of them."""
