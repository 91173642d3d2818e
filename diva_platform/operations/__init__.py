"""Looking after a server: its state, its logs, its checks, its garbage and its backups."""
