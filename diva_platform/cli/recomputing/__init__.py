"""Scores an archive's predictions again, with no server. See docs/archive.md.

An archive is a stranger's file. All that it chooses is which bundled measure reads which of its own files.
"""
