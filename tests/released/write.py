"""Wrote the files in 0.2.0/, from synthetic data. To keep a release's files, run it with that release:

PYTHONPATH=tests python tests/released/write.py tests/released/VERSION
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import synthetic

import fastsr

NM = synthetic.wavelengths(5)
SIMULATED = {
    "lr": {"model": "lr", "method": "ls"},
    "wiener": {"method": "wiener"},
    "pr": {"model": "pr", "order": 4},
    "pr-bare": {"model": "pr", "order": 4, "method": "rels", "guard": False},
    "pr-consistent": {"model": "pr", "order": 3, "method": "rels", "consistent": True},
    "rpr": {"model": "rpr", "order": 5, "method": "rels", "gamma": 1e-12},
    "rbfn": {"model": "rbfn", "centres": 6, "method": "ls-pc"},
    "aplus": {"model": "aplus", "anchors": 4, "method": "rels"},
    "aplusplus": {"model": "aplusplus", "anchors": 4, "method": "ls"},
    "lattice": {"model": "lattice", "nodes": 4},
    "srgb": {"model": "pr", "order": 2, "method": "rels", "camera": "srgb"},
}


def write_stores(folder, scratch):
    cube = synthetic.scene(16, 5, seed=0)
    responses = np.rint(cube @ synthetic.camera(5) / 16).astype(np.uint16)
    floats = (cube / 1000).astype(np.float32)
    floats[0, :3] = np.nan
    for kind in "cubes", "pictures":
        (scratch / kind).mkdir()
    np.save(scratch / "cubes/scene.npy", cube)
    np.save(scratch / "pictures/scene.npy", responses)
    np.save(scratch / "floats.npy", floats)
    np.savetxt(scratch / "table.csv", np.vstack([NM, cube[0] / 65535]), delimiter=",")
    fastsr.ingest(scratch / "cubes", folder / "plain", wavelengths=NM, quantity="reflectance")
    fastsr.ingest(scratch / "table.csv", folder / "table")
    fastsr.ingest(scratch / "floats.npy", folder / "floats", wavelengths=NM, quantity="radiance")
    pairs = {"responses": scratch / "pictures", "response_scale": 4095}
    fastsr.ingest(scratch / "cubes", folder / "pairs", wavelengths=NM, **pairs)
    return {"plain": cube / 65535, "table": cube[0] / 65535, "floats": floats, "responses": responses / 4095}


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        expected = write_stores(folder, Path(scratch))
    models = {name: fastsr.train(folder / "plain", **options) for name, options in SIMULATED.items()}
    models["pls-measured"] = fastsr.train(folder / "pairs", method="pls", order=2)
    models["pr-radiance"] = fastsr.train(folder / "floats", method="rels", order=2)
    corners = np.indices((3, 3, 3)).reshape(3, -1).T / 2
    for name, model in models.items():
        model.save(folder / f"{name}.npz")
        familiar = synthetic.spectra(40, 5, seed=1) @ synthetic.camera(5)
        expected[f"{name}.responses"] = responses = np.vstack([familiar, corners]) * model.range[1]
        expected[f"{name}.spectra"] = model.apply(responses)
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
