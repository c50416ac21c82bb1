"""Camera raw files: as the sensor's own linear responses, or developed to linear sRGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.formats.dng import GainMap, shading_of
from fastsr.io.source import BY_FLAGS, CLIPPED, Hints, Read, Rows, Source, reading
from fastsr.io.stages import changed, turned

FULL = 65535.0
SATURATED = 0.99
"""Sensors clip a little under the level that their files state."""
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)
"""Exif's, for each of LibRaw's."""
_SRGB_TO_PROPHOTO = np.array(
    [[0.529317, 0.330092, 0.140588], [0.098368, 0.873465, 0.028169], [0.016879, 0.117663, 0.865457]]
)
"""LibRaw's. It clips to the gamut that it is asked for, so it is asked for this wide one."""


def _as_shot(raw: Any) -> np.ndarray | None:
    """For each colour, the gain that balances the picture's white. The least is 1."""
    gains = np.array(raw.camera_whitebalance[: raw.num_colors])
    return gains / gains.min() if np.all(gains > 0) else None


def open_file(path: Path, hints: Hints) -> Source:
    """Demosaiced and upright, with black at 0 and saturation at 65535: no white balance, matrix or curve.

    For ``hints.srgb`` it is also balanced as it was shot, and put through the camera's matrix.
    """
    try:
        import rawpy
    except ImportError as error:
        raise FastsrError(f"{path} is camera raw, which needs the `raw` extra: pip install rawpy") from error
    with reading(path, "camera raw"), rawpy.imread(str(path)) as raw:
        gains = _as_shot(raw)
        sizes = raw.sizes
        channels = 3 if hints.srgb and raw.num_colors > 1 else raw.num_colors
        has_matrix = raw.color_matrix.any() or raw.rgb_xyz_matrix.any()
        black = min(raw.black_level_per_channel)
        top = min(
            level for level in (raw.white_level, *(raw.camera_white_level_per_channel or ())) if level > black
        )
        saturation = SATURATED * FULL * (top - black) / (raw.white_level - black)
        gain_maps, remarks = shading_of(path)
    rows, columns = (sizes.width, sizes.height) if sizes.flip & 4 else (sizes.height, sizes.width)
    shape = (rows, columns, channels)
    source = Source(
        name=path.stem,
        path=str(path),
        shape=shape,
        dtype=np.dtype(np.uint16),
        layout="camera raw, demosaiced, without white balance",
        reader=partial(_read, path, shape, gain_maps, None),
        slab=rows,
        scale=FULL,
        saturation=saturation,
        white=None if gains is None else tuple((FULL / gains).tolist()),
        white_is_colour=True,
        remarks=remarks,
    )
    if not hints.srgb or channels != 3:
        return source
    if gains is None or not has_matrix:
        lacking = "as-shot white" if gains is None else "colour matrix that LibRaw knows"
        raise FastsrError(f"{path} has no {lacking}, so it cannot be developed to sRGB. Export it as a TIFF.")
    developed = replace(source, reader=partial(_read, path, shape, gain_maps, hints.saturation or saturation))
    return replace(
        changed(developed, _from_prophoto),
        dtype=np.dtype(np.float32),
        layout="camera raw, developed to linear sRGB with its as-shot white",
        saturation=BY_FLAGS,
        linearise=np.asarray,
        white=None,
    )


def _from_prophoto(rows: Rows, start: int) -> Rows:
    return rows._replace(values=rows.values @ np.linalg.inv(_SRGB_TO_PROPHOTO).T.astype(np.float32))


def _clipped(raw: Any, saturation: float) -> np.ndarray:
    """Upright flags of the pixels at or beside a site that is clipped, or that white balance clips."""
    from scipy.ndimage import maximum_filter

    black = np.array(raw.black_level_per_channel)
    gains = np.asarray(_as_shot(raw))[[0, 1, 2, 3 if raw.num_colors == 4 else 1]]
    levels = (black + (raw.white_level - black) * np.minimum(saturation / FULL, 1 / gains)).astype(np.uint16)
    sites = raw.raw_image_visible
    if sites.ndim == 3:  # Not a mosaic.
        clipped = (sites >= levels[: sites.shape[2]]).any(axis=2)
    else:
        clipped = maximum_filter(sites >= levels[raw.raw_colors_visible], 3)
    return turned(clipped, _ORIENTATIONS[raw.sizes.flip]) * np.uint8(CLIPPED)


@contextmanager
def _read(
    path: Path, shape: tuple[int, ...], gain_maps: list[GainMap], saturation: float | None
) -> Iterator[Read]:
    """With a ``saturation``, it gives balanced ProPhoto RGB and its flags."""
    import rawpy

    colours: dict[str, Any] = {"output_color": rawpy.ColorSpace.raw, "user_wb": [1, 1, 1, 1]}
    if saturation:
        colours = {"output_color": rawpy.ColorSpace.ProPhoto, "use_camera_wb": True}
    with reading(path, "camera raw"), rawpy.imread(str(path)) as raw:
        for gain_map in gain_maps:
            gain_map.apply(
                raw.raw_image_visible, float(np.mean(raw.black_level_per_channel)), raw.white_level
            )
        flags = _clipped(raw, saturation) if saturation else None
        values = raw.postprocess(
            output_bps=16,
            gamma=(1, 1),
            no_auto_bright=True,
            adjust_maximum_thr=0,  # Otherwise the brightest pixel sets the scale.
            **colours,
        )
    if values.shape != shape or (flags is not None and flags.shape != shape[:2]):
        raise FastsrError(f"{path} has pixels that are not square. Develop it to a linear 16-bit TIFF first.")
    yield Rows(values, None, flags).between
