"""Which scenes train a model, and which are held out to tune it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastsr.choices import matching_names
from fastsr.engine.reading import Part
from fastsr.errors import FastsrError
from fastsr.store.scene import Store
from fastsr.wording import some_of

FOLDS = 4
TABLE_FOLDS = 5
MANY_SCENES = 12
"""From this many scenes on, one held-out quarter tunes well enough. With fewer, each quarter has its turn."""

Globs = str | Sequence[str] | None
Parts = tuple[Part, ...]


@dataclass(frozen=True)
class Split:
    training: tuple[Parts, ...]
    """The final fit uses all of these groups."""
    validation: tuple[Parts, ...]
    """Each makes a fold with the training groups but itself."""


def select(store: Store, globs: Globs, option: str) -> Parts:
    """The scenes whose names are, or match, any of the globs; all of them where there is none."""
    chosen = matching_names([scene.name for scene in store.scenes], globs, option, store.location)
    return tuple(Part(position, scene) for position, scene in enumerate(store.scenes) if scene.name in chosen)


def split_store(store: Store, train: Globs, validate: Globs, tuned: bool, seed: int) -> Split:
    training = select(store, train, "--train")
    if not validate:
        return _hold_out(training, seed) if tuned else Split((training,), ())
    validation = select(store, validate, "--validate")
    held_out = set(validation)
    if train and (both := [part.scene.name for part in training if part in held_out]):
        raise FastsrError(f"--train and --validate both match {some_of(both, 5)}. Keep them apart.")
    training = tuple(part for part in training if part not in held_out)
    if not training:
        raise FastsrError("--validate matches every scene, which leaves none to train on.")
    return Split((training,), (validation,))


def _in_folds(parts: Parts, count: int, in_blocks: bool) -> Split:
    groups = tuple(
        tuple(Part(part.position, part.scene, fold, count, in_blocks) for part in parts)
        for fold in range(count)
    )
    return Split(groups, groups)


def by_pixels(split: Split) -> Split:
    """For a split that cannot tune, because all but one group are masked or black: deal pixels in turn."""
    if split.validation[0] not in split.training:
        raise FastsrError(
            "The training or the validation scenes have no valid pixel above the floor. Choose others."
        )
    parts = tuple(part for group in split.training for part in group if not part.fold)
    if not parts[0].in_blocks:
        raise FastsrError(
            "The valid pixels above the floor are too few to tune on. Give more, or fix --gamma."
        )
    return _in_folds(parts, TABLE_FOLDS, in_blocks=False)


def _hold_out(parts: Parts, seed: int) -> Split:
    tables = all(part.scene.is_table for part in parts)
    most = max(part.scene.pixels for part in parts)
    if len(parts) == 1 or (tables and most >= TABLE_FOLDS):
        count = min(TABLE_FOLDS if tables else FOLDS, most)
        if count < 2:
            raise FastsrError("One sample leaves nothing to tune on. Give more, or fix --gamma.")
        return _in_folds(parts, count, in_blocks=True)
    dealt = np.random.default_rng(seed).permutation(len(parts)) % FOLDS
    if len(parts) >= MANY_SCENES:
        dealt = np.minimum(dealt, 1)
    groups = tuple(tuple(parts[i] for i in np.flatnonzero(dealt == group)) for group in np.unique(dealt))
    return Split(groups, groups[:1] if len(parts) >= MANY_SCENES else groups)
