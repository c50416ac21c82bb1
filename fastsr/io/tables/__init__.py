"""Text tables: from text to cells, from cells to a body of numbers, and from that to a raster."""
