"""What the methods for manuscript pages share."""
