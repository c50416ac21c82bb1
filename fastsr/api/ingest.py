"""``fastsr ingest``: cubes, folders of bands and tables into a store."""

import os
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

from fastsr.batch.tasks import share_tasks
from fastsr.capture.capture_plan import plan_capture, stated_reading
from fastsr.capture.names import Stack
from fastsr.choices import ENCODINGS, QUANTITIES, check_choice
from fastsr.engine.executor import Executor, open_executor
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs
from fastsr.io.source import Hints, Source, check_positive
from fastsr.io.tables.columns import Columns, parse_columns
from fastsr.optics.wavelengths import Wavelengths, parse_wavelengths
from fastsr.store.ingest.copying import Copy, are_tiny, copy_scenes, scene_to_store
from fastsr.store.ingest.inputs import OpenedFiles, known_quantity, scene_names
from fastsr.store.ingest.pairing import channel_names, linear_pairs, pair
from fastsr.store.ingest.resampling import at_wavelengths, store_wavelengths, with_wavelengths
from fastsr.store.ingest.scales import with_scales
from fastsr.store.writer import open_writer


@dataclass(frozen=True)
class Ingested:
    """What ``ingest`` did, and what the store's scenes have in common."""

    store: str
    wavelengths: list[float]
    """In nm, rising."""
    quantity: str | None
    channels: int | None
    """Of the measured responses, if there are any."""
    added: list[str]
    """The names of the scenes that were written."""
    kept: list[str]
    """The names of those that an earlier run had written, with the same pixels."""


def ingest(
    sources: Inputs,
    store: str | os.PathLike[str],
    *,
    wavelengths: Wavelengths | None = None,
    resample: Wavelengths | None = None,
    scale: float | None = None,
    variable: str | None = None,
    columns: Columns | None = None,
    quantity: str | None = None,
    responses: Inputs | None = None,
    stack: Stack | None = None,
    dark: Inputs | None = None,
    flat: Inputs | None = None,
    encoding: str | None = None,
    response_scale: float | None = None,
    response_columns: Columns | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Ingested:
    """Add a scene to ``store`` for each cube, folder of bands or table in ``sources``.

    Every header is checked before anything is written. Scenes that an earlier run finished are kept.

    Parameters
    ----------
    sources : path or sequence of paths
        Files, folders or globs. Each scene is named after its file.
    store : path or URL
        The store to make, or to add to.
    wavelengths : str or array of shape (bands,), optional
        The sources' bands in nm, such as ``"400:700:10"``, where the files do not say.
    resample : str or array of shape (bands,), optional
        The store's bands in nm, within the sources' range. By default they are the sources'.
    scale : float, optional
        The value that means 1.0. By default it is the file's own, else 255 or 65535 for unsigned 8 and
        16 bits, else 1 for floats.
    variable : str, optional
        The array or sheet to read, in files that hold several.
    columns : str or sequence of str or int, optional
        The columns to read of each table: headings, patterns such as ``"R*"``, numbers from 1, or ranges such
        as ``"13:36"``. By default, those that hold spectra.
    quantity : {"reflectance", "radiance"}, optional
        What the spectra are, where the files do not say. A store never mixes the two.
    responses : path or sequence of paths, optional
        Measured responses: pictures, paired with the cubes by name, or tables, whose rows pair by name or
        else in order.
    stack : str or sequence, optional
        Such as ``"A,B"`` or ``"1:16"``: register the shots ``x_A`` and ``x_B``, and join them as ``x``.
    dark, flat : path or iterable of paths, optional
        Frames with no light, and of an even white, that correct those responses. Several are averaged.
    encoding : {"linear", "srgb"}, optional
        Of those responses. It is needed for pictures with 8 bits or a colour profile.
    response_scale : float, optional
        As ``scale``, for those responses.
    response_columns : str or sequence of str or int, optional
        As ``columns``, for the channels of those responses.
    force : bool, default False
        Replace the store's scenes of these names. The old ones stay until all the new ones are whole.
    workers : int, optional
        How many threads to use. By default, one for each core.
    scheduler : str or distributed.Client, optional
        A dask cluster to use instead. Its workers must see the sources and the store at the same paths.

    Returns
    -------
    Ingested
        The scenes that were added and kept, and the store's bands.

    Raises
    ------
    FastsrError
        If a file or an option is wrong. A source that proves to be damaged raises it once the others are in
        the store; with ``force``, the store is then as it was.

    Examples
    --------
    >>> import numpy as np, fastsr
    >>> np.save("wall.npy", np.full((4, 6, 31), 0.5))
    >>> done = fastsr.ingest("wall.npy", "walls.zarr", wavelengths="400:700:10", resample="450:650:100")
    >>> done.added, done.wavelengths
    (['wall'], [450.0, 550.0, 650.0])
    """
    check_choice("--quantity", quantity, QUANTITIES)
    check_choice("--encoding", encoding, ENCODINGS)
    if not responses and (encoding is not None or response_scale is not None or response_columns):
        raise FastsrError(
            "--encoding, --response-scale and --response-columns describe responses. Add --responses."
        )
    if not responses and (stack or dark or flat):
        raise FastsrError("--stack, --dark and --flat are for pictures of responses. Add --responses.")
    given = None if wavelengths is None else parse_wavelengths(wavelengths)
    wanted = None if resample is None else parse_wavelengths(resample, "--resample")

    files = OpenedFiles(store)
    hints = Hints(
        bands=None if given is None else len(given),
        variable=variable,
        spectra=True,
        columns=parse_columns(columns),
        quantity=quantity,
        kept=None if wanted is None else (wanted.min(), wanted.max()),
    )
    cubes = [with_wavelengths(cube, given) for cube in files.open(sources, hints)]
    cubes = with_scales(cubes, scale, "--scale")
    names = scene_names(cubes)
    bands = store_wavelengths(cubes, wanted)

    hints = Hints(columns=parse_columns(response_columns), srgb=encoding == "srgb")
    capture = plan_capture(stack, dark, flat, hints=hints)
    measured: list[Source] = []
    if responses and capture:
        check_positive("--response-scale", response_scale)
        settle = partial(stated_reading, encoding, response_scale)
        measured = pair(cubes, files.open_captures(responses, capture, settle))
        encoding = encoding or "linear"
    elif responses:
        measured, encoding = linear_pairs(cubes, files.open(responses, hints), encoding, response_scale)

    with open_writer(
        store,
        bands,
        names,
        quantity=quantity or known_quantity(cubes),
        channels=measured[0].shape[2] if measured else None,
        channel_names=channel_names(measured),
        response_encoding=encoding,
        capture=capture.facts,
        force=force,
    ) as writer:
        copies = []
        for cube, one in zip_longest(cubes, measured):
            origin = files.origin(cube, one)
            if not writer.has(cube.name, origin):
                scene = scene_to_store(at_wavelengths(cube, bands, wanted), one, writer.common.channel_names)
                copies.append(Copy(writer.prepare(scene, origin), cube.nbytes, files.stamps(cube, one)))
        if workers is None and scheduler is None and are_tiny(copies):
            workers = 1
        with open_executor(workers, scheduler) as executor:
            failures = _run_copies(copies, executor)
        if failures and writer.replacing:
            raise FastsrError("\n".join([*failures, f"{store} is as it was: no scene was replaced."]))
        if len(failures) == len(names):
            raise FastsrError("\n".join(failures))
    if failures:
        raise FastsrError("\n".join([*failures, f"The other {len(names) - len(failures)} are in {store}."]))

    added = [copy.writer.scene.name for copy in copies if not copy.writer.namesake]
    kept = sorted(set(names) - set(added))
    common = writer.common
    return Ingested(str(store), common.wavelengths, common.quantity, common.channels, added, kept)


def _run_copies(copies: list[Copy], executor: Executor) -> list[str]:
    """Copy the scenes, the largest first. Returns what is wrong with those that failed."""
    tasks = list(share_tasks(sorted(copies, key=lambda copy: -copy.size), executor.workers))
    threads = max(executor.workers // max(len(copies), 1), 1)
    results = sorted(executor.map(partial(copy_scenes, threads), tasks, "Ingesting"))
    return [failure for _, failures in results for failure in failures]
