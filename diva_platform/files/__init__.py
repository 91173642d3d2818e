"""Files from outside: their formats, datasets on disk, and uploaded results."""
