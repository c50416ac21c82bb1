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


def save_netcdf(path, variables):
    """netCDF-4, in which dimensions are HDF5's scales. ``variables`` are (dimensions, values, attributes)."""
    with h5py.File(path, "w") as file:
        scales = {}
        for name, (dimensions, values, attributes) in variables.items():
            variable = file.create_dataset(name, data=values)
            variable.attrs.update(attributes)
            if list(dimensions) == [name]:
                variable.make_scale(name)
                scales[name] = variable
                continue
            for axis, dimension in enumerate(dimensions):
                if dimension not in scales:
                    scales[dimension] = file.create_dataset(dimension, (variable.shape[axis],), "f4")
                    scales[dimension].make_scale("This is a netCDF dimension but not a netCDF variable.")
                variable.dims[axis].attach_scale(scales[dimension])


def save_neon(path, reflectance):
    with h5py.File(path, "w") as file:
        group = file.create_group("SERC/Reflectance")
        group["Reflectance_Data"] = np.nan_to_num(np.rint(reflectance * 1e4), nan=-9999).astype("i2")
        group["Reflectance_Data"].attrs.update(Scale_Factor=1e4, Data_Ignore_Value=-9999.0)
        group["Metadata/Spectral_Data/Wavelength"] = NM
        group["Metadata/Ancillary_Imagery/Weather_Quality_Indicator"] = np.ones((*reflectance.shape[:2], 3))


def save_emit(path, reflectance):
    good = ~np.isin(np.arange(31), (20, 21))
    values = np.nan_to_num(np.where(good, reflectance, -0.01), nan=-9999).astype("f4")
    variables = {
        "reflectance": (("downtrack", "crosstrack", "bands"), values, {"_FillValue": np.float32(-9999)}),
        "sensor_band_parameters/wavelengths": (["bands"], NM, {"units": "nm"}),
        "sensor_band_parameters/good_wavelengths": (["bands"], good.astype("u1"), {}),
    }
    save_netcdf(path, variables)


def save_pace(path, reflectance):
    values = np.nan_to_num(np.rint((reflectance - 0.05) / 2e-5), nan=-32767).astype("i2")
    packing = {"scale_factor": 2e-5, "add_offset": 0.05, "_FillValue": np.int16(-32767)}
    axes = ("number_of_lines", "pixels_per_line", "wavelength_3d")
    variables = {
        "geophysical_data/Rrs": (axes, values, packing),
        "geophysical_data/Rrs_unc": (axes, values // 9, packing),
        "sensor_band_parameters/wavelength": (["number_of_bands"], np.arange(315, 715, 10), {"units": "nm"}),
        "sensor_band_parameters/wavelength_3d": (["wavelength_3d"], NM.astype(int), {"units": "nm"}),
    }
    save_netcdf(path, variables)
