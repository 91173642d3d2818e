"""Transcription of herbarium labels (the Hespi test datasets)."""
