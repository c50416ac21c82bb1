"""The kernels on narrower vectors than this machine's."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

CHECKS = """
import naive, numpy as np, synthetic, sys, fastsr
from fastsr.kernels.vectors import VECTOR_BYTES
from fastsr.models.search import Nearest, Neighbours

assert VECTOR_BYTES == int(sys.argv[1])
spectra, nm, camera = synthetic.spectra(501, 11), synthetic.wavelengths(11), synthetic.camera(11)
responses = spectra @ camera
for name, expand, order in ("pr", naive.polynomial, 6), ("rpr", naive.root_polynomial, 5):
    terms = expand(responses, order)
    options = {"camera": camera, "model": name, "order": order, "gamma": 1e-3, "floor": 0.02, "guard": False}
    references = {"ls": naive.ridge(terms, spectra, 1e-3), "rels": naive.rels(terms, spectra, 1e-3, 0.02)}
    for method, exact in references.items():
        model = fastsr.fit(None, spectra, nm, method=method, **options)
        np.testing.assert_allclose(model.apply(responses), terms @ exact, atol=1e-5)
    m = fastsr.fit(None, spectra, nm, **options).coefficients[:, -1]
    h = naive.relative(terms, spectra[:, -1], 0.02)
    assert naive.relad_objective(h, m, 1e-3) <= 1.001 * naive.relad(h, 1e-3, m)[0]

points = naive.unit(spectra).astype(np.float32)
distances = naive.distances(points[:50], points[50:])
assert (Nearest(points[50:])(points[:50].copy()) == distances.argmin(axis=1)).all()
assert (Neighbours.among(points[50:])(points[:50], 20) == np.sort(distances.argsort()[:, :20])).all()

with np.load("models/format_1/spectra.npz") as kept:
    for name in set(kept) - {"responses"}:
        spectra = fastsr.load(f"models/format_1/{name}.npz").apply(kept["responses"])
        np.testing.assert_allclose(spectra, kept[name], rtol=1e-4, atol=1e-5)
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 CPUs")
@pytest.mark.parametrize(
    ("cpu", "features", "size"), [("haswell", "+avx,+avx2,+fma", 32), ("x86-64", "+sse2", 16)]
)
def test_other_cpus_agree_with_the_references(cpu, features, size):
    if not set(features.split(",")) <= set(binding.get_host_cpu_features().flatten().split(",")):
        pytest.skip(f"this CPU cannot run code for {cpu}")
    result = subprocess.run(
        [sys.executable, "-c", CHECKS, str(size)],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
