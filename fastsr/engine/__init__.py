"""Streaming passes over scenes, and their scheduling by dask."""
