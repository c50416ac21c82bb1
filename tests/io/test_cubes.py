import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import h5py
import imagecodecs
import numpy as np
import pytest
import rasterio
import scipy.io
import spectral
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from published import NM, cube, save_bands, save_envi, save_icvl, save_v73

from fastsr import FastsrError
from fastsr.io import file_arrays, stages
from fastsr.io.finding import find_inputs
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

CUBE = cube((37, 40, 31))
FIRST = np.ascontiguousarray(CUBE.transpose(2, 0, 1))


def save_hdf5(path, values, **options):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("group/x", data=values, **options)


LAYOUTS = {
    "plain.npy": lambda p: np.save(p, CUBE),
    "fortran.npy": lambda p: np.save(p, np.asfortranarray(CUBE.astype(">u2"))),
    "first.npy": lambda p: np.save(p, FIRST[None]),
    "middle.npy": lambda p: np.save(p, CUBE.transpose(0, 2, 1).astype("f4")),
    "plain.npz": lambda p: np.savez(p, preview=CUBE[..., :3], x=CUBE),
    "packed.npz": lambda p: np.savez_compressed(p, x=FIRST),
    "v5.mat": lambda p: scipy.io.savemat(p, {"odd_name": CUBE.astype(float)}, do_compression=True),
    "struct.mat": lambda p: scipy.io.savemat(p, {"s": {"x": CUBE, "note": "text"}}),
    "arad.mat": lambda p: save_v73(p, (5, 7, 9), cube=CUBE.T, bands=NM[None], norm_factor=[[1.0]]),
    "icvl.mat": lambda p: save_icvl(p, CUBE),
    "plain.h5": lambda p: save_hdf5(p, FIRST),
    "shuffled.h5": lambda p: save_hdf5(p, CUBE.astype(">f4"), shuffle=True, compression=1, chunks=(8, 9, 10)),
    "lzf.h5": lambda p: save_hdf5(p, CUBE, compression="lzf"),
    "pages.tif": lambda p: tifffile.imwrite(p, FIRST, metadata=None, compression="lzw", rowsperstrip=5),
    "one_header.tif": lambda p: tifffile.imwrite(p, FIRST, imagej=True, truncate=True),
    "rows_as_pages.tif": lambda p: tifffile.imwrite(p, CUBE, byteorder=">"),
    "tiles.tif": lambda p: tifffile.imwrite(
        p, CUBE, planarconfig="contig", tile=(16, 16), compression="zlib"
    ),
    "planar.tif": lambda p: tifffile.imwrite(p, FIRST, planarconfig="separate", compression="zlib"),
    "bsq.img": lambda p: save_envi(p, CUBE.astype(">i2"), offset=7),
    "bil.raw": lambda p: save_envi(p, CUBE, "bil"),
    "bip.dat": lambda p: save_envi(p, CUBE.astype("f4"), "bip"),
    "folder": lambda p: save_bands(p, CUBE),
}


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_reads_by_rows_from_threads(tmp_path, monkeypatch, name, small):
    if small:
        monkeypatch.setattr(file_arrays, "PIECE_BYTES", 3000)
        monkeypatch.setattr(file_arrays, "SHORT_RUN_BYTES", 20)
        monkeypatch.setattr(stages, "SLAB_BYTES", 20_000)
        monkeypatch.setattr("fastsr.io.formats.band_folders.SLAB_BYTES", 0)
    LAYOUTS[name](tmp_path / name)
    source = pickle.loads(pickle.dumps(open_source(tmp_path / name, Hints(31, spectra=True))))
    with source.open() as read, ThreadPoolExecutor(3) as pool:
        blocks = list(pool.map(lambda top: read(top, top + 5).values, range(0, 37, 5)))
    assert source.shape == CUBE.shape
    assert all(block.flags.c_contiguous and block.dtype == source.dtype for block in blocks)
    assert_array_equal(np.concatenate(blocks), CUBE)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if "." in name and name != "pages.tif"])
def test_a_file_cut_short_is_named(tmp_path, name):
    path = tmp_path / name
    LAYOUTS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FastsrError, match=name):
        open_source(path, Hints(31)).read()


def test_icvl_knows_its_scale_and_quantity(tmp_path):
    source = open_source(save_icvl(tmp_path / "a.mat", cube()))
    assert (source.scale, source.quantity, source.wavelengths.tolist()) == (4095, "radiance", NM.tolist())


def test_harvard_is_masked_and_calibrated(tmp_path):
    labels, sensitivity = CUBE[..., 0] > 500, np.linspace(0.5, 2, 31)
    scipy.io.savemat(tmp_path / "img1.mat", {"ref": CUBE / 4096, "lbl": labels.astype(float)})
    with pytest.raises(FastsrError, match=r"calib\.txt"):
        open_source(tmp_path / "img1.mat")
    np.savetxt(tmp_path / "calib.txt", sensitivity)
    source = open_source(*find_inputs(tmp_path, spectra=True))
    assert_allclose(source.read().values, CUBE / 4096 / sensitivity)
    assert_array_equal(source.read().mask, labels)
    assert_array_equal(source.wavelengths, NM + 20)


def test_several_cubes_are_listed(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"one": CUBE, "two": CUBE + 1})
    with pytest.raises(FastsrError, match=r"one \(37 x 40 x 31\), two.*--variable"):
        open_source(tmp_path / "a.mat")
    assert_array_equal(open_source(tmp_path / "a.mat", Hints(variable="two")).read().values, CUBE + 1)


def test_cave_in_a_doubled_folder_with_grey_saved_as_colour(tmp_path):
    values, folder = cube(dtype="uint8"), tmp_path / "x_ms" / "x_ms"
    folder.mkdir(parents=True)
    for band in range(31):
        Image.fromarray(values[..., band]).convert("RGBA").save(folder / f"x_ms_{band + 1:02}.png")
    Image.fromarray(values[..., :3]).save(folder / "x_RGB.bmp")
    (folder / "Thumbs.db").write_bytes(b"\0")
    source = open_source(*find_inputs(tmp_path, spectra=True), Hints(spectra=True))
    assert (source.name, source.scale, source.quantity, source.wavelengths[-1]) == (
        "x_ms",
        255,
        "reflectance",
        700,
    )
    assert_array_equal(source.read().values, values)


@pytest.mark.parametrize(
    ("numbers", "missing"), [([1, 2, 4, 5], 3), ([2, 3, 4], 1), ([400, 410, 420, 430, 450], 440)]
)
def test_a_gap_in_the_bands_is_an_error(tmp_path, numbers, missing):
    with pytest.raises(FastsrError, match=f"lacks band {missing}:"):
        open_source(save_bands(tmp_path / "a", cube(), numbers=numbers))


@pytest.mark.parametrize("odd", [cube((9, 6, 1)), cube((6, 9, 1), "uint8")])
def test_the_bands_of_a_folder_must_be_alike(tmp_path, odd):
    Image.fromarray(odd[..., 0]).save(save_bands(tmp_path / "a", cube()) / "b7.png")
    with pytest.raises(FastsrError, match=r"b7\.png is .* must be alike"):
        open_source(tmp_path / "a").read()


def test_envi_fields(tmp_path):
    values = cube(dtype="int16")
    values[1, 2, 5] = values[:, :, 0] = -9999
    extra = "Data Ignore Value = -9999\nreflectance scale factor = 1e4\nwavelength units = Micrometers\n"
    extra += f"; bands = 2\nmap info = {{UTM, 1, 1}}\nbbl = {{0{', 1' * 30}}}\n"
    source = open_source(save_envi(tmp_path / "a.img", values, extra=extra, wavelengths=NM / 1000))
    assert (source.scale, source.bad_bands, source.map_info) == (1e4, (0,), {"map info": "{UTM, 1, 1}"})
    assert np.argwhere(~source.read().mask).tolist() == [[1, 2]]
    assert_array_equal(source.read().values, values)
    assert_array_equal(source.wavelengths, NM)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lines = 99999999999", "promises"),
        ("lines = 3", "describes only"),
        ("data type = 6", "data type"),
        ("major frame offsets = {2, 0}", "frame offsets"),
        ("file type = TIFF", "not bare values"),
        ("bbl = {1, 1", "never closed"),
    ],
)
def test_a_wrong_envi_header_is_refused(tmp_path, line, cause):
    with pytest.raises(FastsrError, match=cause):
        open_source(save_envi(tmp_path / "a.img", cube(), extra=line))


def test_real_files_agree_with_other_readers(data):
    folder = data / "formats"
    wells = next(folder.glob("Wells*.hdr"))
    assert_array_equal(open_source(wells).read().values, spectral.envi.open(wells).open_memmap())
    corn = np.fromfile(folder / "corn-kernel-hyperspectral.raw", "<u2").reshape(31, 580, 43)
    assert_array_equal(
        open_source(folder / "corn-kernel-hyperspectral.raw").read().values, corn.swapaxes(1, 2)
    )
    for name, key in (("cloth_ms_256.mat", "NRD"), ("fullFlor.mat", "Ori")):
        assert_array_equal(open_source(folder / name).read().values, scipy.io.loadmat(folder / name)[key])
    for scene in (data / "cave").iterdir():
        bands = [Image.open(path) for path in sorted(scene.rglob("*_ms_??.png"))]
        assert_array_equal(open_source(scene).read().values, np.dstack(bands))
    for path in folder.glob("S_IMX135_*.png"):
        assert_array_equal(open_source(path).read().values, imagecodecs.png_decode(path.read_bytes()))
    for name, cause in (("arcgis.hdr", "ESRI"), ("white_point_selection.mat", "white_spectrum")):
        with pytest.raises(FastsrError, match=cause):
            open_source(folder / name)


LISTED = ", ".join(map(str, NM))


@pytest.mark.parametrize(
    "lines",
    [
        f"wavelengths = {{{LISTED}}}",
        f"Wavelength = [{LISTED}]",
        f"WAVELENGTH =\r\n{{\r\n{LISTED},\r\n}}\r\nwavelength_units = 'nm' ; vacuum",
        f"wavelength units = µm\nwavelength = {{{' '.join(map(str, NM / 1000))}}}",
        f"description = {{a {{b}}\nbands = 2\n}}\nwavelength = {LISTED}\nreflectance scale factor = 0.0",
        f"wavelength = {{{'0,' * 31}}}\nband names = {{{LISTED.replace(',', ' nm,')} nm}}",
    ],
)
def test_envi_spellings(tmp_path, lines):
    header = save_envi(tmp_path / "a.float", CUBE)
    header.write_bytes((header.read_text().partition("wavelength")[0] + lines).encode("cp1252"))
    source = open_source(header)
    assert (source.wavelengths.tolist(), source.scale) == (NM.tolist(), 65535)
    assert_array_equal(source.read().values, CUBE)


def test_envi_gains_of_one_are_a_scale_of_one(tmp_path):
    assert (
        open_source(save_envi(tmp_path / "a.img", cube(), extra=f"data gain values = {{{'1,' * 31}}}")).scale
        == 1
    )


@pytest.mark.parametrize("name", ["plain.npy", "fortran.npy", "bsq.img", "plain.npz", "rows_as_pages.tif"])
def test_a_file_that_is_cut_short_while_it_is_open_is_named(tmp_path, name):
    LAYOUTS[name](tmp_path / name)
    with open_source(tmp_path / name, Hints(31)).open() as read:
        os.truncate(tmp_path / name, 9000)
        with pytest.raises(FastsrError, match=f"{name}.*ends early"):
            read(30, 37)


def test_envi_gains_that_lead_to_reflectance(tmp_path):
    extra = f"data reflectance gain values = {{{', '.join(['2e-4'] * 31)}}}"
    assert open_source(save_envi(tmp_path / "a.img", cube(), extra=extra)).scale == 5000


def test_whole_doubles_in_a_struct_stay_doubles(tmp_path):
    """MATLAB saves them as integers under the class of doubles, which scipy never does."""
    path, flags = tmp_path / "a.mat", struct.Struct("<4I")
    scipy.io.savemat(path, {"s": {"x": CUBE}})
    path.write_bytes(path.read_bytes().replace(flags.pack(6, 8, 11, 0), flags.pack(6, 8, 6, 0)))
    source = open_source(path)
    assert (source.dtype, source.scale) == (np.float64, 1)
    assert_array_equal(source.read().values, CUBE)


def test_a_full_scale_alone_masks_nothing(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"x": CUBE, "full_scale": 4095})
    source = open_source(tmp_path / "a.mat")
    assert (source.scale, source.has_mask) == (4095, False)


def save_with_gdal(path, planes, scales, nodata=None):
    size = dict(zip(("count", "height", "width"), planes.shape, strict=True))
    place = rasterio.Affine.scale(2)
    with rasterio.open(path, "w", dtype=planes.dtype, nodata=nodata, transform=place, **size) as file:
        file.write(planes)
        file.scales = scales
        for band in file.indexes:
            file.update_tags(band, ns="IMAGERY", CENTRAL_WAVELENGTH_UM=NM[band - 1] / 1000)


def test_gdal_records_no_scale_of_one(tmp_path):
    scales = np.linspace(1, 0.1, 31)
    save_with_gdal(tmp_path / "a.tif", FIRST, scales)
    source = open_source(tmp_path / "a.tif")
    assert_allclose(source.read().values / source.scale, CUBE * scales, rtol=1e-6)
    assert_array_equal(source.wavelengths, NM)


@pytest.mark.parametrize("slab", [0, 2**20])
def test_a_folder_of_bands_keeps_their_masks_and_needs_one_scale(tmp_path, monkeypatch, slab):
    monkeypatch.setattr("fastsr.io.formats.band_folders.SLAB_BYTES", slab)
    planes = FIRST[:3].copy()
    planes[1, 4, 5] = 0
    for band, plane in enumerate(planes):
        save_with_gdal(tmp_path / f"b{band}.tif", plane[None], [1e-4], nodata=0)
    assert np.argwhere(~open_source(tmp_path).read().mask).tolist() == [[4, 5]]
    save_with_gdal(tmp_path / "b2.tif", planes[2:], [1e-3], nodata=0)
    with pytest.raises(FastsrError, match="full scale of 1000"):
        open_source(tmp_path).read()
