"""Small files in the layouts of public data sets, built from their descriptions."""

import h5py
import numpy as np
from PIL import Image

NM = np.arange(400.0, 701, 10)


def cube(shape=(6, 9, 31), dtype="uint16", seed=0):
    return np.random.default_rng(seed).integers(1, 250 if dtype == "uint8" else 4096, shape).astype(dtype)


def save_v73(path, chunks=None, **stored):
    """The arrays are given as h5py sees them."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in stored.items():
            file.create_dataset(
                name, data=values, compression=3, chunks=chunks if np.ndim(values) == 3 else None
            )
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def save_icvl(path, upright):
    rad = np.rot90(upright, -1).T.astype(float)
    return save_v73(path, (3, 4, 2), rad=rad, bands=NM[:, None], rgb=rad[:3])


def save_bands(folder, values, pattern="b{}.png", numbers=None):
    folder.mkdir(parents=True)
    for number, band in zip(numbers or range(1, 999), np.moveaxis(values, 2, 0), strict=False):
        Image.fromarray(band).save(folder / pattern.format(number))
    return folder


def save_envi(path, values, interleave="bsq", extra="", offset=0, wavelengths=NM):
    """``path`` is the data file, and the header is returned."""
    stored = values.transpose({"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave])
    path.write_bytes(bytes(offset) + stored.tobytes())
    code = {"u2": 12, "i2": 2, "f4": 4}[values.dtype.str[1:]]
    header = path.with_suffix(".hdr")
    header.write_text(
        "ENVI\nlines = {}\nsamples = {}\nbands = {}\n".format(*values.shape)
        + f"data type = {code}\ninterleave = {interleave}\nbyte order = {int(values.dtype.str[0] == '>')}\n"
        + f"header offset = {offset}\nwavelength = {{\n{', '.join(map(str, wavelengths))}}}\n{extra}"
    )
    return header
