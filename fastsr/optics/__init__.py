"""Cameras, illuminants, wavelength grids and colour."""
