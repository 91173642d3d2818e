"""Runs as durable jobs: queueing, admission and execution."""
