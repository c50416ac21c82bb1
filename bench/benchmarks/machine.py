"""Each main kernel, on one core, against this machine's dgemm or memory rate, as it is and under AVX2."""

import json
import platform

import numpy as np
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import threadpool_limits

import fastsr
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import ABSOLUTE, RELATIVE_SQUARES, Pixels

from . import measure, scenes
from .measure import QUICK, Figure, benchmark, seconds

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def gemm_rate(dtype):
    """Operations a second, on the threads that BLAS has."""
    square = np.ones((64, 64) if QUICK else (2048, 2048), dtype)
    return 2 * len(square) ** 3 / seconds(lambda: square @ square, 9)


def _shares():
    """Each kernel's job, its limit, its useful operations or bytes a second, and the limit's."""
    spectra = scenes.scene(0).reshape(-1, 31)
    options = {"scale": scenes.SCALE, "method": "rels", "gamma": 1e-3, "sample": 50_000}
    pr, rpr, lattice = (
        fastsr.fit(None, spectra, scenes.wavelengths(), model=m, **options) for m in ("pr", "rpr", "lattice")
    )
    responses, count, out = (
        pr.respond(spectra, scale=scenes.SCALE),
        len(spectra),
        np.zeros(spectra.shape, np.float32),
    )
    pixels = Pixels(responses, spectra, 1 / scenes.SCALE, np.full(count, 4.0), np.ones(count))
    double, single, rough = gemm_rate(np.float64), gemm_rate(np.float32), responses.astype(np.float32)
    for model in (pr, rpr):
        features = model.predictor.features
        work, operations = (
            Accumulate(features, RELATIVE_SQUARES),
            62 * count * (features.products + features.count),
        )
        yield (
            f"Gram matrices, {model.name}",
            "dgemm",
            operations / seconds(lambda work=work: work(pixels)),
            double,
        )
    features, coefficients = pr.predictor.features, pr.predictor.coefficients[None]
    work, operations = (
        Accumulate(features, ABSOLUTE, coefficients, derivatives=1, dtype=np.float32),
        62 * count * features.count,
    )
    yield "RELAD's gradient, PR", "sgemm", 2 * operations / seconds(lambda: work(pixels)), single
    yield "Reconstruction, PR", "sgemm", operations / seconds(lambda: pr.apply(rough, out, workers=1)), single
    filling = out.nbytes / seconds(lambda: out.fill(1))
    yield (
        "Reconstruction, lattice",
        "filling",
        out.nbytes / seconds(lambda: lattice.apply(rough, out, workers=1)),
        filling,
    )
    reading, copy = spectra.nbytes / seconds(lambda: pr.respond(spectra, workers=1)), np.zeros_like(spectra)
    yield "Responses", "copying", reading, spectra.nbytes / seconds(lambda: np.copyto(copy, spectra))


@benchmark
def track_kernels():
    wide = not QUICK and platform.machine() == "x86_64" and get_host_cpu_features().get("avx512f")
    for label, env in {"": {}, ", AVX2": AVX2}.items() if wide else [("", {})]:
        for job, limit, ours, theirs in json.loads(measure.python("-m", __name__, env=env).output):
            detail = f"{ours / 1e9:.3g} against {theirs / 1e9:.3g} {'GFLOP' if 'gemm' in limit else 'GB'}/s"
            yield Figure(f"Kernel: {job}{label}", 100 * ours / theirs, f"% of {limit}", detail=detail)


if __name__ == "__main__":
    with threadpool_limits(1):
        print(json.dumps(list(_shares())))
