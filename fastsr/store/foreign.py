"""A user's own zarr as a store, read in place."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import real_names
from fastsr.io.source import all_valid
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store.folder import Folder
from fastsr.store.grid import Grid, chunk_dtype
from fastsr.store.scene import Chunk, Scene, Store
from fastsr.store.variables import Variable, find_variables, stamp

USUAL_NAMES = ("spectra", "cube", "reflectance", "radiance")


@dataclass(frozen=True, kw_only=True, eq=False)
class ForeignScene(Scene):
    grid: Grid
    spectra: Variable
    responses: Variable | None
    order: np.ndarray | slice
    """Puts the bands in rising order."""

    @property
    def chunks(self) -> int:
        return self.grid.chunks

    def read(self, index: int) -> Chunk:
        # zarr would read a store that is not there as one full of the fill value.
        folder = Folder(self.spectra.where)
        if not folder.exists():
            raise folder.unseen()
        window = self.grid.window(index)
        values, mask, _ = self.spectra.read(*window)
        responses = None
        if self.responses is not None:
            measured, valid, _ = self.responses.read(*window)
            responses = _pixels(measured)
            mask = all_valid(mask, valid)
        start, _ = self.grid.span(index)
        return Chunk(
            start, _pixels(values[..., self.order]), responses, None if mask is None else mask.ravel()
        )


def _pixels(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, chunk_dtype(values.dtype)).reshape(-1, values.shape[-1])


def scene_name(variable: Variable) -> str:
    """Its group and its place in a stack, or else the name of the zarr."""
    return "_".join(filter(None, (variable.group, variable.member))) or PurePosixPath(variable.where).stem


def _full_scale(variable: Variable) -> float:
    if variable.scale is None:
        raise FastsrError(
            f"{variable.name} in {variable.where} is {variable.dtype} and has no scale_factor, so its full "
            "scale is unknown. Copy it into a store with `fastsr ingest --scale`."
        )
    return variable.scale


def _choose(variables: list[Variable]) -> Variable | None:
    """The spectra among one scene's variables."""
    spectral = [variable for variable in variables if variable.wavelengths is not None]
    spectral = [variable for variable in spectral if not variable.is_table] or spectral
    usual = [variable for variable in spectral if variable.name.lower() in USUAL_NAMES] or spectral
    if len(usual) > 1:
        raise FastsrError(
            f"{usual[0].where} holds several cubes: {', '.join(variable.name for variable in usual)}. "
            f"Name one, as in {usual[0].where}/{usual[0].array.path}, or give each scene its own group."
        )
    return usual[0] if usual else None


def _scene(name: str, spectra: Variable, variables: list[Variable], stamps: dict[str, str]) -> ForeignScene:
    assert spectra.wavelengths is not None
    responses = next((v for v in variables if v.name == "responses" and v is not spectra), None)
    if responses is not None and responses.shape[:2] != spectra.shape[:2]:
        raise FastsrError(
            f"The responses and the {spectra.name} of {name} in {spectra.where} differ in size."
        )
    rows, columns, bands = spectra.shape
    grid = Grid.of((rows, columns), bands)
    if grid.across == 1:  # Whole chunks of the array are read, so that each is decompressed once.
        grid = grid._replace(height=spectra.slab * max(1, grid.height // spectra.slab))
    used = [variable for variable in (spectra, responses) if variable is not None]
    stamps |= {variable.array.path: stamp(variable) for variable in used if variable.array.path not in stamps}
    return ForeignScene(
        name=name,
        shape=(rows, columns),
        is_table=spectra.is_table,
        scale=_full_scale(spectra),
        response_scale=1.0 if responses is None else _full_scale(responses),
        float_responses=responses is not None and responses.dtype.kind == "f",
        fingerprint="-".join([*(stamps[variable.array.path] for variable in used), spectra.member]),
        grid=grid,
        spectra=spectra,
        responses=responses,
        order=slice(None) if (np.diff(spectra.wavelengths) > 0).all() else np.argsort(spectra.wavelengths),
    )


def quantity_of(variable: Variable) -> str | None:
    said = variable.array.attrs.get("quantity", variable.name.lower())
    return said if said in ("reflectance", "radiance") else None


def _kind(scene: ForeignScene) -> tuple[int | None, tuple[str, ...], str | None]:
    """What scenes must share: the number and the names of their channels, and their quantity."""
    if scene.responses is None:
        return None, (), quantity_of(scene.spectra)
    return scene.responses.shape[2], real_names(scene.responses.band_names), quantity_of(scene.spectra)


def open_foreign(folder: Folder) -> Store:
    by_scene = defaultdict(list)
    for variable in find_variables(folder):
        by_scene[scene_name(variable)].append(variable)
    stamps: dict[str, str] = {}
    scenes = [
        _scene(name, spectra, variables, stamps)
        for name, variables in sorted(by_scene.items())
        if (spectra := _choose(variables))
    ]
    if not scenes:
        raise FastsrError(
            f"{folder} has no wavelength coordinate. Add one, or copy it into a store with "
            "`fastsr ingest --wavelengths`."
        )
    grids = [np.asarray(scene.spectra.wavelengths)[scene.order] for scene in scenes]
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
