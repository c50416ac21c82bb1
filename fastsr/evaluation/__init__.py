"""From models and scenes to scores and reports. Only ``crossval`` trains."""
