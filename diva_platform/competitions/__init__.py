"""Competitions: phases, submissions, batches, scores and rankings."""
