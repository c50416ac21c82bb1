"""A user's own zarr as a store, read in place."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import real_names
from fastsr.io.formats.zarr import zarr_sources
from fastsr.io.source import Source
from fastsr.io.stages import with_bands
from fastsr.io.stamps import digest, stamp
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store.folder import Folder
from fastsr.store.scene import Store
from fastsr.store.source_scene import SourceScene

USUAL_NAMES = ("spectra", "cube", "reflectance", "radiance")
CHUNK_BYTES = 1 << 26
"""The most that is read at once to avoid decompressing a chunk of the zarr several times."""


def _choose(sources: list[Source]) -> Source | None:
    """The spectra among one scene's variables."""
    spectral = [source for source in sources if source.wavelengths is not None]
    spectral = [source for source in spectral if not source.is_table] or spectral
    usual = [source for source in spectral if source.variable.lower() in USUAL_NAMES] or spectral
    if len(usual) > 1:
        raise FastsrError(
            f"The scene {usual[0].name} holds several cubes: {', '.join(one.variable for one in usual)}. "
            f"Name one, as in {usual[0].path}, or give each scene its own group."
        )
    return usual[0] if usual else None


def _scene(spectra: Source, sources: list[Source], stamp_of: Callable[[str], str]) -> SourceScene:
    responses = next((one for one in sources if one.variable == "responses" and one is not spectra), None)
    if responses is not None and responses.shape[:2] != spectra.shape[:2]:
        raise FastsrError(f"{responses.path} and {spectra.path} differ in size.")
    used = [source for source in (spectra, responses) if source is not None]
    for source in used:
        if source.scale is None:
            raise FastsrError(
                f"{source.path} is {source.dtype} and has no scale_factor, so its full scale is unknown. "
                "Copy it into a store with `fastsr ingest --scale`."
            )
    rising = np.argsort(np.asarray(spectra.wavelengths)).tolist()
    scene = SourceScene.of(with_bands(spectra, rising), responses)
    grid = scene.grid
    if grid.across == 1:
        slab = max(1, min(spectra.slab, CHUNK_BYTES // spectra.row_bytes))
        grid = grid._replace(height=slab * max(1, grid.height // slab))
    fingerprint = digest([spectra.name, *((source.path, stamp_of(source.path)) for source in used)])
    return replace(scene, grid=grid, fingerprint=fingerprint)


def _kind(scene: SourceScene) -> tuple[int | None, tuple[str, ...], str | None]:
    """What scenes must share: the number and the names of their channels, and their quantity."""
    quantity = scene.sources["spectra"].quantity
    if (responses := scene.sources.get("responses")) is None:
        return None, (), quantity
    return responses.shape[2], real_names(responses.band_names), quantity


def open_foreign(folder: Folder) -> Store:
    by_scene = defaultdict(list)
    for source in zarr_sources(folder.location):
        by_scene[source.name].append(source)
    stamp_of = cache(stamp)  # The cubes of a stack share their files.
    scenes = [
        _scene(spectra, sources, stamp_of)
        for _, sources in sorted(by_scene.items())
        if (spectra := _choose(sources))
    ]
    if not scenes:
        raise FastsrError(
            f"{folder} has no wavelength coordinate. Add one, or copy it into a store with "
            "`fastsr ingest --wavelengths`."
        )
    grids = [np.asarray(scene.sources["spectra"].wavelengths) for scene in scenes]
    if not (np.diff(grids[0]) > 0).all():
        raise FastsrError(f"The wavelengths in {folder} repeat or are not finite. Correct the coordinate.")
    kinds = list(map(_kind, scenes))
    for scene, grid, kind in zip(scenes, grids, kinds, strict=True):
        pair = f"The scenes {scenes[0].name} and {scene.name} in {folder}"
        if not same_wavelengths(grid, grids[0]):
            raise FastsrError(
                f"{pair} have different wavelengths, {describe_wavelengths(grids[0])} and "
                f"{describe_wavelengths(grid)}. Bring them to one grid with `fastsr ingest --resample`."
            )
        if kind != kinds[0]:
            raise FastsrError(f"{pair} differ in their responses or their quantity. Keep them apart.")
    channels, channel_names, quantity = kinds[0]
    return Store(
        location=folder.location,
        scenes=tuple(scenes),
        wavelengths=grids[0],
        quantity=quantity,
        channels=channels,
        channel_names=channel_names,
        response_encoding="linear" if channels else None,
    )
