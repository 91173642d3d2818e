"""Server maintenance: status, logs, health checks, garbage collection and backups."""
