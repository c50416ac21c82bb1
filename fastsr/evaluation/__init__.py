"""From models and scenes to scores: what `evaluate` and `crossval` share, and the grid of the latter."""
