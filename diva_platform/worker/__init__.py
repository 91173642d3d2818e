"""The worker: the process that takes jobs, shares a machine between runs, and takes over from dead workers."""
