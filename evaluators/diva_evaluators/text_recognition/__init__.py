"""The evaluator `text-recognition`: error rates of transcribed pages and lines."""
