"""Finds the gain of each measured picture, where a camera set its own exposure for each.

One linear camera takes every scene's spectra to its responses. So the gains are those that let one matrix fit
all the scenes best, which is a leading singular vector.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastsr.engine.jobs import Call
from fastsr.engine.passes import Pass, Work
from fastsr.engine.reading import Batch, Part, Reading
from fastsr.engine.samples import Collect, join
from fastsr.kernels.losses import Pixels
from fastsr.store.scene import Scene
from fastsr.training.split import Parts

PIXELS = 2**15
LEAST_SPREAD = 1.15
"""Gains that lie closer than this factor are not worth a remark."""
CLIPPED = 0.98
"""A response this near its picture's greatest may be clipped."""

SceneSamples = list[tuple[str, Pixels]]


class _SampleByScene(Work):
    def on_chunk(self, batch: Batch) -> SceneSamples:
        return [(batch.part.scene.name, sample) for sample in Collect().on_chunk(batch)]

    def combine(self, results: list[SceneSamples]) -> SceneSamples:
        return [sample for samples in results for sample in samples]


async def find_gains(groups: Sequence[Parts], training: int, reading: Reading) -> dict[str, float]:
    """By scene, or none where the pictures agree. Those of the first ``training`` groups average to 1."""
    pictures = {
        p.position: Part(p.position, p.scene) for parts in groups for p in parts if not p.scene.is_table
    }
    if len(pictures) < 2:
        return {}
    reading = replace(reading, thinned=max(PIXELS // len(pictures), 64), chunk_limit=4)
    samples = await Pass(list(pictures.values()), reading, _SampleByScene(), title="Exposures", keep=True)
    gains = await Call(_gains, samples)
    trained = {part.scene.name for parts in groups[:training] for part in parts}
    logs = [np.log(gain) for name, gain in gains.items() if name in trained]
    return {name: float(gain / np.exp(np.mean(logs))) for name, gain in gains.items()} if logs else {}


def _gains(samples: SceneSamples) -> dict[str, float]:
    by_scene: dict[str, list[Pixels]] = {}
    for name, sample in samples:
        by_scene.setdefault(name, []).append(sample)
    pairs = {name: pair for name, some in by_scene.items() if (pair := _unclipped(join(some)))}
    if len(pairs) < 2:
        return {}
    strength, directions = np.linalg.eigh(sum(spectra.T @ spectra for _, spectra in pairs.values()))
    real = strength > 1e-6 * strength[-1]
    whitening = directions[:, real] / np.sqrt(strength[real])
    sizes = np.array([np.linalg.norm(responses) for responses, _ in pairs.values()])
    explained = np.array(
        [(responses.T @ spectra @ whitening).ravel() for responses, spectra in pairs.values()]
    )
    weights, shares, _ = np.linalg.svd(explained / sizes[:, None], full_matrices=False)
    gains = sizes / (weights[:, 0] * np.sign(weights[:, 0].sum()) + 1e-300)

    # What no matrix explains of the responses: as they are, with these gains, and with the next best.
    as_they_are = 1 - np.sum(explained.sum(axis=0) ** 2) / np.sum(sizes**2)
    best, next_best = 1 - np.append(shares, 0)[:2] ** 2
    clear = min(as_they_are, next_best) > 2 * best + 1e-6
    if not clear or gains.min() <= 0 or gains.max() < LEAST_SPREAD * gains.min():
        return {}
    return dict(zip(pairs, gains, strict=True))


def _unclipped(pixels: Pixels) -> tuple[np.ndarray, np.ndarray] | None:
    """Responses and spectra, scaled together so that each scene counts alike."""
    kept = pixels.responses.max(axis=1) < CLIPPED * pixels.responses.max(initial=0)
    responses = pixels.responses[kept]
    spectra = pixels.spectra[kept] * np.float64(pixels.gain)
    size = np.linalg.norm(spectra)
    return (responses / size, spectra / size) if size and responses.any() else None


def with_gain(gains: dict[str, float], scene: Scene) -> Scene:
    """The scene, with its picture's gain taken into its full scale."""
    return replace(scene, response_scale=scene.response_scale * gains.get(scene.name, 1.0))
