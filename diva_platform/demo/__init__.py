"""A whole competition on synthetic manuscript pages."""
