"""Numba loops. Arrays in, arrays out: no zarr, dask, files or printing."""

if __name__ != "fastsr.kernels":
    # A kernel compiled under another module name poisons the cache that the real one reads.
    raise ImportError("import this package as fastsr.kernels")
