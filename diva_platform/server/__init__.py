"""The processes: the web server and the worker."""
