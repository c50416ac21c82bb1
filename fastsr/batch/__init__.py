"""Filling a folder with one output for each input, so that the work can be stopped and taken up again."""
