"""Tables: from a file to cells, from cells to a block of numbers, and from that to spectra or responses."""
