"""Lin and Finlayson's experiment: four groups of scenes, four trials, and a cell for each model in each."""
