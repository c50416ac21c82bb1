"""From options and scenes to a trained model: what `train`, `fit` and `crossval` share."""
