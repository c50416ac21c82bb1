"""Scenes in chunks: our zarr stores, other people's, and arrays in memory."""
