"""Turns a Docker image into a REST endpoint and a leaderboard entry."""
