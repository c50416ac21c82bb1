"""The asv suite. `python -m bench` prints its ratios as one table."""
