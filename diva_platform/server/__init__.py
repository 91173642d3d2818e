"""The web server, and the start and end of the processes."""
