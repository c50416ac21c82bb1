"""What a cross-validation writes into its folder, and the finished cells from which it resumes."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from fastsr.errors import FastsrError
from fastsr.evaluation.crossval.grid_cells import Cell
from fastsr.evaluation.metrics.spreads import Spread
from fastsr.evaluation.results import SceneScore
from fastsr.io.outputs import HOME, Outputs
from fastsr.io.stamps import digest
from fastsr.models.model import Model, load

OUTPUTS = ("report.html", "results.csv", "scenes.csv", "results.json", "models/*-trial[1-4].npz", "latex/*")


class Trained(NamedTuple):
    model: Model
    seconds: float
    """One core's time, shared work included."""


def _spread_or_dict(fields: dict[str, Any]) -> Any:
    return Spread(**fields) if fields.keys() == vars(Spread()).keys() else fields


class ResultsFolder:
    """A claimed folder that is new, or holds the same ``experiment``, whole or in part."""

    def __init__(self, outputs: Outputs, experiment: object, force: bool) -> None:
        self._outputs = outputs
        self._recipe = f"crossval {digest(experiment)}"
        entries = outputs.resume().values()
        self._earlier = {entry.name: entry for entry in entries if entry.recipe.startswith("crossval ")}
        self._finished = {n: e for n, e in self._earlier.items() if e.recipe == self._recipe and not force}
        if force or self._finished:
            return
        if self._earlier:
            raise FastsrError(
                f"{outputs.folder} holds results from other settings, other scenes or another version of "
                "fastsr. Choose another folder with -o, or replace them with --force."
            )
        if taken := [path for pattern in OUTPUTS for path in outputs.folder.glob(pattern)]:
            raise FastsrError(
                f"{taken[0]} exists. Choose another folder with -o, or replace it with --force."
            )

    def _has(self, name: str, origin: object) -> bool:
        return name in self._finished and self._finished[name].origin == digest(origin)

    def _write(self, files: Mapping[str, bytes], origin: object = None) -> None:
        with self._outputs.writing(list(files), recipe=self._recipe, origin=digest(origin)) as paths:
            for path, content in zip(paths, files.values(), strict=True):
                path.write_bytes(content)

    def keep_model(self, cell: Cell, trained: Trained) -> None:
        names = [f"models/{cell.file_stem}.npz"]
        origin = digest(cell.row.settings)
        with self._outputs.writing(names, recipe=self._recipe, origin=origin, note=trained.seconds) as paths:
            trained.model.save(paths[0])

    def recall_model(self, cell: Cell) -> Trained | None:
        name = f"models/{cell.file_stem}.npz"
        if not self._has(name, cell.row.settings):
            return None
        return Trained(load(self._outputs.folder / name), self._finished[name].note)

    def keep_scores(self, cell: Cell, origin: object, scores: list[SceneScore]) -> None:
        """``origin`` is all that the scores depend on, besides the experiment."""
        self._write({f"{HOME}/{cell.file_stem}.json": json.dumps(scores, default=asdict).encode()}, origin)

    def recall_scores(self, cell: Cell, origin: object) -> list[SceneScore] | None:
        name = f"{HOME}/{cell.file_stem}.json"
        if not self._has(name, origin):
            return None
        kept = json.loads((self._outputs.folder / name).read_bytes(), object_hook=_spread_or_dict)
        return [SceneScore(**fields) for fields in kept]

    def finish(self, files: Mapping[str, bytes]) -> None:
        """Publish the tables and the report together. Only then remove what they make stale."""
        self._write(files)
        for name, entry in self._outputs.resume().items():
            is_cell = name.startswith(("models/", f"{HOME}/")) and entry.recipe == self._recipe
            if name in self._earlier and name not in files and not is_cell:
                (self._outputs.folder / name).unlink()
