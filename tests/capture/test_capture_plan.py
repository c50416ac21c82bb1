import pickle
from functools import partial

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from fastsr import FastsrError
from fastsr.capture.capture_plan import plan_capture, stated_reading
from fastsr.capture.names import group_frames, group_shots, parse_stack
from fastsr.kernels.captures import resample
from fastsr.optics import srgb

LINEAR = partial(stated_reading, None, None)
BLACK = 1000


def patches(size, seed, pitch=17):
    """Squares of random colours: each seed has other contrasts at the same edges."""
    colours = np.random.default_rng(seed).uniform(
        2000, 40000, (size[0] // pitch + 1, size[1] // pitch + 1, 3)
    )
    sharp = colours.repeat(pitch, 0).repeat(pitch, 1)[: size[0], : size[1]]
    return ndimage.gaussian_filter(sharp, (0.8, 0.8, 0))


def moved(picture, displacement):
    """The picture in which ``picture``'s pixel p lies at p + displacement @ (1, p)."""
    inverse = np.linalg.inv(np.eye(2) + displacement[:, 1:])
    planes = picture.transpose(2, 0, 1)
    offset = -inverse @ displacement[:, 0]
    return np.dstack([ndimage.affine_transform(plane, inverse, offset, mode="nearest") for plane in planes])


def save(path, values):
    values = np.rint(values).clip(0, 65535).astype(np.uint16)
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(values))
    else:
        tifffile.imwrite(path, values, photometric="rgb")


def opened(folder, stack=None, dark=None, flat=None, settle=LINEAR):
    plan = plan_capture(stack, dark and folder / dark, flat and folder / flat)
    (picture,) = plan.find(folder)
    return pickle.loads(pickle.dumps(plan.open(picture, settle)))


@pytest.mark.parametrize(("suffix", "frames"), [("tif", 1), ("tif", 2), ("tif", 5), ("png", 2)])
def test_two_shots_with_darks_and_flats_give_the_scene(tmp_path, suffix, frames):
    size, shift = (120, 150), np.array([[2.3, 0, 0], [-3.6, 0, 0]])
    rows, columns = np.indices(size)[..., None]
    falloff = 1 - ((rows - 59.5) ** 2 + (columns - 74.5) ** 2) / 25000
    scenes = {"A": patches(size, 0), "B": patches(size, 1)}
    black = BLACK + np.random.default_rng(2).uniform(0, 300, (*size, 3))
    for ending, seen in (("A", scenes["A"]), ("B", moved(scenes["B"], shift))):
        save(tmp_path / f"x_{ending}.{suffix}", seen * falloff + black)
        for index, error in enumerate(np.arange(frames) - (frames - 1) / 2):
            save(tmp_path / f"d{index}_{ending}.{suffix}", black + 200 * error)
            save(tmp_path / f"f_{ending}_{index}.{suffix}", 50000 * falloff + black - 400 * error)
    source = opened(tmp_path, "A,B", "d*", "f*")
    with source.open() as read:
        values, mask, flags = read(0, 120)
        assert_array_equal(np.concatenate([read(top, top + 7).values for top in range(0, 120, 7)]), values)
    assert (source.name, source.shape, source.scale, mask) == ("x", (*size, 6), 65535, None)
    assert_allclose(values[..., :3], scenes["A"], rtol=0.003)
    assert np.std(values[:-4, 6:, 3:] - scenes["B"][:-4, 6:]) < 200  # Unregistered, it is over 8,000.
    assert_array_equal(flags, 8 * ((rows >= 118) | (columns < 4))[..., 0])
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("size", "truth"),
    [
        ((60, 80), [[1.5, 0, 0], [-0.25, 0, 0]]),
        ((200, 260), [[-21.4, 0, 0], [13.7, 0, 0]]),
        ((500, 600), [[1, 0.004, 0.003], [-2, -0.003, 0.004]]),
    ],
)
def test_shots_of_other_contrast_are_registered_to_a_tenth_of_a_pixel(tmp_path, size, truth):
    rng = np.random.default_rng(0)
    pitch = min(size[0] // 5, 50)
    save(tmp_path / "x_1.tif", rng.normal(patches(size, 0, pitch), 300))
    save(tmp_path / "x_02.tif", rng.normal(moved(patches(size, 1, pitch), np.array(truth)), 300))
    source = opened(tmp_path, "1:2")
    source.read()
    corners = [[1, 1, 1, 1], [0, 0, size[0], size[0]], [0, size[1], 0, size[1]]]
    assert_allclose(source.reader.displacements[1] @ corners, np.array(truth) @ corners, atol=0.1)


def test_shots_that_lie_alike_or_show_nothing_are_left_as_they_are(tmp_path, caplog):
    noise = np.random.default_rng(0).normal(9000, 200, (90, 100, 3))
    shots = np.rint([patches((90, 100), 0), patches((90, 100), 1), noise])
    for ending, shot in zip("abc", shots, strict=True):
        save(tmp_path / f"x-{ending}.tif", shot)
    values, _, flags = opened(tmp_path, "A,B,C").read()
    assert_array_equal(values, np.dstack(shots))
    assert not flags.any()
    assert [("x-c.tif" in message) for message in caplog.messages if "no edges" in message] == [True]


@pytest.mark.parametrize("shift", [(0, 0), (0.5, -0.25), (-3, 2.75), (40, -40), (-40, 40)])
def test_resampling_is_catmull_rom_with_the_nearest_pixel_beyond(shift):
    shot = np.random.default_rng(0).random((9, 11, 2), np.float32)
    out, flags = np.zeros((10, 13, 3), np.float32), np.zeros((10, 13), np.uint8)
    resample(shot, np.zeros((9, 11), np.uint8), 0, 9, np.c_[shift, np.zeros((2, 2))], 4, 0, 1, out, flags)
    expected = shot
    for axis, size in enumerate(flags.shape):
        taps = np.arange(-50, 70)
        far = np.abs(np.arange(size)[:, None] + shift[axis] - taps)
        weights = np.where(
            far < 1, 1.5 * far**3 - 2.5 * far**2 + 1, (far < 2) * -0.5 * (far - 1) * (far - 2) ** 2
        )
        expected = np.moveaxis(
            np.tensordot(weights, expected.take(taps, axis, mode="clip"), (1, axis)), 0, axis
        )
    assert_allclose(out[..., 1:], expected, atol=1e-6)


def test_clipping_is_found_before_the_corrections_and_dead_pixels_are_flagged(tmp_path):
    shot, flat = np.full((8, 8, 3), 50000), np.full((8, 8, 3), 40000)
    shot[1, 1, 2], flat[0, 0], flat[7, 7, 0] = 65535, 20000, BLACK
    for name, values in (("x", shot), ("flat", flat), ("dark", np.full_like(flat, BLACK))):
        save(tmp_path / f"{name}.tif", values)
    values, _, flags = opened(tmp_path, None, "dark.tif", "flat.tif").read()
    assert values[0, 0, 0] > 65535
    assert {tuple(place): flags[tuple(place)] for place in np.argwhere(flags)} == {(1, 1): 1, (7, 7): 8}
    with pytest.raises(FastsrError, match="no brighter than the dark"):
        opened(tmp_path, None, "flat.tif", "dark.tif").read()
    save(tmp_path / "flat.tif", 2 * flat)
    with pytest.raises(FastsrError, match=r"flat\.tif is clipped"):
        opened(tmp_path, None, "dark.tif", "flat.tif").read()
    save(tmp_path / "dark.tif", flat[:4])
    with pytest.raises(FastsrError, match=r"dark\.tif is 4 x 8 x 3"):
        opened(tmp_path, None, "dark.tif", "flat.tif")


def test_encoded_shots_are_decoded_before_the_dark_is_taken_away(tmp_path):
    for name, level in (("x", 200), ("dark", 30)):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.full((5, 6, 3), level, np.uint8))
    with pytest.raises(FastsrError, match="--encoding"):
        opened(tmp_path, dark="dark.tif")
    source = opened(tmp_path, dark="dark.tif", settle=partial(stated_reading, "srgb", None))
    assert_allclose(
        source.read().values / source.scale, np.ptp(srgb.decode(np.array([200.0, 30]), 255)), 1e-5
    )


def test_names_tell_the_pictures_apart():
    assert parse_stack("1:3") == parse_stack([1, 2, 3]) == ("1", "2", "3")
    for wrong in ("A", "A,a", "A,", "3:1", "1:99999999", "a:b,c"):
        with pytest.raises(FastsrError, match="--stack takes"):
            parse_stack(wrong)
    names = ["p/x_B.tif", "p/x_a.tif", "q/A.tif", "q/B.tif", "p/y_A.tif", "p/pizza.tif"]
    pictures, faults = group_shots(names, ("A", "B"))
    assert pictures == [("x", ("p/x_a.tif", "p/x_B.tif")), ("q", ("q/A.tif", "q/B.tif"))]
    assert "lacks its shot B" in faults["p/y_A.tif"] and "is no shot" in faults["p/pizza.tif"]
    ((name, paths),), _ = group_shots([f"led{n:02}.png" for n in range(12, 0, -1)], parse_stack("1:12"))
    assert (name, paths[0], paths[10]) == ("led", "led01.png", "led11.png")
    assert group_frames(["dark.tif"], ("A", "B"), "--dark") == [["dark.tif"]] * 2
    with pytest.raises(FastsrError, match="no frame for the shot B"):
        group_frames(["flat_A.tif"], ("A", "B"), "--flat")
