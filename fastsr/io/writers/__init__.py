"""The formats that results are written in, each a canvas that takes rows as they are computed."""
