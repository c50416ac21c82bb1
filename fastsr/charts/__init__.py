"""Calibration from a photograph of a chart: finding it, sampling its patches, the fit and its errors."""
