"""HisDoc Task 1: pixel layout analysis. See docs/measures/hisdoc-layout.md."""
