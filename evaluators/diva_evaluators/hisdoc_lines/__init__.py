"""HisDoc Task 3: text line segmentation. See docs/measures/hisdoc-lines.md."""
