"""Runs: ordering them, the cache, laying out their inputs and collecting their outputs."""
