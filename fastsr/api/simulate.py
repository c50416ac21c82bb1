"""``fastsr simulate``: a store's scenes through a camera, into pictures."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsr.batch.formats import PICTURE_BITS, PICTURE_DTYPES, canvas_for
from fastsr.batch.runner import Batch, Job, Maker, output_folder, run_batch
from fastsr.choices import check_choice
from fastsr.engine.reading import respond_to
from fastsr.errors import FastsrError
from fastsr.io.source import check_positive
from fastsr.io.stamps import digest
from fastsr.io.writers.canvas import Sheet
from fastsr.kernels.outputs import quantise
from fastsr.optics import srgb
from fastsr.optics.camera import Camera, Channels, load_camera
from fastsr.progress import log
from fastsr.store.reading import open_store
from fastsr.store.scene import Scene
from fastsr.threads import checkpoint
from fastsr.training.split import select
from fastsr.version import VERSION


@dataclass
class Simulated(Batch):
    camera: str = ""
    channels: tuple[str, ...] = ()
    bits: int = 32
    encoding: str = "linear"
    """Of the pictures. Tables are always linear, in 32 bits."""
    values: int = 0
    clipped_values: int = 0


@dataclass(frozen=True)
class _Rendering(Maker):
    camera: Camera
    exposure: float
    bits: int
    encoding: str

    def _rows(self, scene: Scene) -> Iterator[np.ndarray]:
        """Linear responses, whole rows at a time. A pixel that is masked or not finite is NaN."""
        parts = []
        for index in range(scene.chunks):
            checkpoint()
            start, spectra, _, mask = scene.read(index)
            responses, finite = respond_to(spectra, self.camera, self.exposure / scene.scale)
            if not finite:
                responses[~np.isfinite(responses).all(axis=1)] = np.nan
            if mask is not None:
                responses[~mask] = np.nan
            parts.append(responses)
            if (start + len(spectra)) % scene.shape[1] == 0:
                yield np.concatenate(parts, dtype=np.float32).reshape(-1, scene.shape[1], responses.shape[1])
                parts = []

    def write(self, job: Job, scene: Scene, paths: list[str], threads: int) -> tuple[int, int]:
        bits, encoding = (32, "linear") if scene.is_table else (self.bits, self.encoding)
        sheet = Sheet(
            shape=(*scene.shape, self.camera.curves.shape[1]),
            dtype=np.dtype(PICTURE_DTYPES[bits]),
            source=f"Simulated by fastsr {VERSION}",
            channel_names=self.camera.channel_names,
            encoding=encoding,
            is_table=scene.is_table,
        )
        top = clipped = 0
        with job.canvas(paths, sheet) as canvas:
            for linear in self._rows(scene):
                values = srgb.encode(linear) if encoding == "srgb" else linear
                if bits < 32:
                    levels = np.empty(values.shape, sheet.dtype)
                    clipped += quantise(values.ravel(), 2.0**bits - 1, 2**bits - 1, 0, levels.ravel())
                    values = levels
                canvas.write(top, values)
                top += len(values)
        return math.prod(sheet.shape), clipped


def _picture_kind(camera: Camera, format: str | None, bits: int | None) -> tuple[str, int]:
    """By default an sRGB camera gives ordinary photographs, and any other floats, which lose nothing."""
    channels = camera.curves.shape[1]
    if bits is None and camera.encoding == "srgb" and format in (None, "png", "tiff"):
        bits = 8
    format = format or ("png" if bits in PICTURE_BITS["png"] and channels == 3 else "tiff")
    check_choice(f"--bits of {format}", bits, PICTURE_BITS[format])
    if format == "png" and channels not in (1, 3):
        raise FastsrError(f"PNG cannot hold the {channels} channels of {camera.name}. Use --format tiff.")
    return format, bits or PICTURE_BITS[format][0]


def simulate(
    store: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    camera: str | os.PathLike[str] | np.ndarray | None = None,
    channels: Channels | None = None,
    illuminant: str | os.PathLike[str] | None = None,
    scenes: str | Sequence[str] = (),
    format: str | None = None,
    bits: int | None = None,
    exposure: float = 1.0,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Simulated:
    """Render each scene into ``output/NAME.EXT``, with the responses that training simulates.

    An sRGB camera's integers are sRGB-encoded, and everything else is linear. A table gives CSV or .npy.
    """
    check_choice("--format", format, PICTURE_BITS)
    check_positive("--exposure", exposure)
    source = open_store(store)
    lens = load_camera(
        camera, source.wavelengths, quantity=source.quantity, channels=channels, illuminant=illuminant
    )
    format, bits = _picture_kind(lens, format, bits)
    encoding = lens.encoding if bits < 32 else "linear"
    jobs = []
    for scene in (part.scene for part in select(source, scenes, "--scenes")):
        canvas = canvas_for("csv" if scene.is_table and format != "npy" else format)
        label = f"{source.location}/{scene.name}"
        jobs.append(
            Job(scene.name, label, scene.fingerprint, scene.pixels * len(source.wavelengths), canvas, scene)
        )
    result = Simulated(
        str(output_folder(output)),
        camera=lens.name,
        channels=lens.channel_names,
        bits=bits,
        encoding=encoding,
    )
    recipe = f"{digest(lens.curves.tobytes())} {float(exposure)} {bits} {encoding}"
    make = _Rendering(lens, exposure, bits, encoding)
    for values, clipped in run_batch(
        jobs, make, result, recipe=recipe, force=force, workers=workers, scheduler=scheduler
    ):
        result.values += values
        result.clipped_values += clipped
    if result.clipped_values > 0.01 * result.values:
        share = 100 * result.clipped_values / result.values
        log.warning(
            "%.0f%% of the values lay outside 0 to 1 and were clipped. Lower --exposure, or use --bits 32.",
            share,
        )
    return result
