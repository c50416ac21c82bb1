"""A folder is understood as a person would understand it."""

from pathlib import Path

import pytest
from PIL import Image
from published import cube, save_envi

from fastsr.io.finding import find_inputs


def found(folder, names, **options):
    """Names with ``grey`` or ``mask`` give grey pictures."""
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".raw", ".dat"):
            save_envi(path, cube())
        elif path.suffix in (".csv", ".hdr"):
            path.write_text("")
        else:
            is_grey = "grey" in name or ("mask" in name and path.suffix == ".png")
            Image.new("L" if is_grey else "RGB", (4, 4)).save(path)
    return [Path(path).relative_to(folder).as_posix() for path in find_inputs(folder, **options)]


@pytest.mark.parametrize(
    ("inputs", "others", "said"),
    [
        ([f"IMG_{n}.png" for n in range(5)], ["mask_1.png", "mask_2.png"], "masks"),
        (["a.jpg", "venetian_mask.jpg"], ["a_mask.png", "a-mask.bmp", "leaf_mask.png"], "masks"),
        (["a.jpg", "dark.png", "white_flower.jpg"], ["a_dark_ref.png", "flatfield.tif"], "reference frames"),
        (["a.jpg"], ["masks/a.png", "Darks/1.png", "a_thumb.jpg"], "previews"),
        (["a.tif"], ["flags/a.tif", "low/a.tif", "high/a.tif", "a.hdr"], "flags and intervals"),
        (["a.csv"], ["flags/a.csv"], "flags and intervals"),
        (["high/a.png", "low/a.png"], [], ""),
        (["dark_frame_1.png", "dark_frame_2.png"], [], ""),
        (["a.jpg", "b.jpg", "c.jpg", "grey1.png", "grey2.png"], [], ""),
    ],
)
def test_what_lies_beside_pictures_is_passed_over_and_said(tmp_path, caplog, inputs, others, said):
    caplog.set_level("INFO", "fastsr")
    assert found(tmp_path, inputs + others) == inputs
    assert f"Passed over {said}" in caplog.text if said else not caplog.text


def test_the_references_and_previews_of_hyperspectral_cameras(tmp_path, caplog):
    specim = [f"7/capture/{kind}7.raw" for kind in ("", "DARKREF_", "WHITEREF_", "WHITEDARKREF_")]
    specim += ["7/results/REFLECTANCE_7.dat", "7/results/RGBSCENE_7.png", "7/7.png"]
    others = ["b.raw", "b_whiteReference.raw", "darkReference.raw", "white.raw", "b_RGB.tif"]
    assert found(tmp_path, specim + others, spectra=True) == ["b.hdr", "7/results/REFLECTANCE_7.hdr"]
    assert "reference frames" in caplog.text
    assert len(find_inputs(tmp_path / "7/capture/DARKREF*")) == 1


def test_masks_and_a_preview_do_not_break_a_folder_of_bands(tmp_path):
    names = ["grey_1.png", "grey_2.png", "grey_3.png", "rgb.jpg", *(f"mask_{n}.png" for n in range(4))]
    assert found(tmp_path, names) == ["."]
