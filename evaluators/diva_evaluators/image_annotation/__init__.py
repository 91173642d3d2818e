"""Automatic annotation of radiographs (ImageCLEF 2005)."""
