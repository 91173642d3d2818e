"""One module for each command. A command imports the server only when it runs, so that clients start quickly."""
