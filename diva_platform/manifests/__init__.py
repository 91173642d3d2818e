"""Manifests: reading and checking them, and building commands from them. No I/O."""
