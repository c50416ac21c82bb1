"""The folder of a cross-validation: its outputs, and the finished cells from which a run resumes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.evaluation.results import Picture, SceneScore, Spread
from fastsr.io.outputs import written_aside
from fastsr.models.model import Model, load
from fastsr.models.model_file import digest, read_model, write_model
from fastsr.store.locking import locked

HOME = ".fastsr-crossval"
REPORT = "report.html"
TABLES = ("results.csv", "scenes.csv", "results.json")


@dataclass(frozen=True)
class Record:
    key: str
    """A digest of all that the value depends on. It is reused under no other."""
    value: Any


@dataclass(frozen=True)
class Folder:
    path: Path

    def model_path(self, cell: str) -> Path:
        return self.path / "models" / f"{cell}.npz"

    def _keep(self, name: str, key: str, value: Any) -> None:
        write_model(Record(key, value), self.path / HOME / name)

    def _recall(self, name: str, key: str) -> Any:
        try:
            record = read_model(self.path / HOME / name, [Record, SceneScore, Spread, Picture])
        except FastsrError:
            return None
        return record.value if record.key == key else None

    def keep_model(self, cell: str, key: str, model: Model, seconds: float) -> None:
        self._keep(f"{cell}.model", key, (model.fingerprint, seconds))
        model.save(self.model_path(cell))

    def recall_model(self, cell: str, key: str) -> tuple[Model, float] | None:
        if (record := self._recall(f"{cell}.model", key)) is None:
            return None
        try:
            model = load(self.model_path(cell))
        except FastsrError:
            return None
        return (model, record[1]) if model.fingerprint == record[0] else None

    def keep_scores(self, cell: str, key: str, scores: list[SceneScore]) -> None:
        self._keep(f"{cell}.scores", key, {str(number): score for number, score in enumerate(scores)})

    def recall_scores(self, cell: str, key: str) -> list[SceneScore] | None:
        record = self._recall(f"{cell}.scores", key)
        return record and list(record.values())

    def _clear(self) -> None:
        """Remove what an earlier run wrote, and nothing else."""
        for record in (self.path / HOME).glob("*.model"):
            self.model_path(record.stem).unlink(missing_ok=True)
        for path in (*(self.path / name for name in (REPORT, *TABLES)), *(self.path / HOME).iterdir()):
            path.unlink(missing_ok=True)


@contextmanager
def open_folder(path: Path, experiment: Any, force: bool) -> Iterator[Folder]:
    """Hold a folder for an experiment: a new one, or one that holds the same experiment, whole or in part."""
    mark, key = path / HOME / "experiment", digest(experiment)
    with locked(path):
        if not mark.exists():
            outputs = [*(path / name for name in (REPORT, *TABLES)), *path.glob("models/*-trial[1-4].npz")]
            if not force and (taken := next(filter(Path.exists, outputs), None)):
                raise FastsrError(
                    f"{taken} exists. Choose another folder with -o, or replace it with --force."
                )
        elif force:
            Folder(path)._clear()
        elif mark.read_text() != key and any(mark.parent.glob("*.model")):
            raise FastsrError(
                f"{path} holds results from other settings, other scenes or another version of fastsr. "
                "Choose another folder with -o, or replace them with --force."
            )
        with written_aside(mark) as aside:
            aside.write_text(key)
        yield Folder(path)
