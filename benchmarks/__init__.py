"""Speed and memory, each against its target. `python -m benchmarks [NAME...]` runs them."""
