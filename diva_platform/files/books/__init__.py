"""Reads a book, one page at a time. The client and the server use the same readers."""
