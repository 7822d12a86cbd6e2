"""What only faces have."""
