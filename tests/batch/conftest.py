import numpy as np
import pytest
import synthetic

import fastsr


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def paints(make_store):
    cubes = {f"wall{seed}": synthetic.spectra(1600, 31, seed).reshape(40, 40, 31) for seed in range(4)}
    return make_store(cubes, quantity="reflectance")


@pytest.fixture(scope="session")
def trained(paints):
    """A model for the synthetic camera, by its kind. Each is trained once."""
    models = {}

    def trained(kind="lr", illuminant="E"):
        if (kind, illuminant) not in models:
            options = {"camera": synthetic.camera(31), "illuminant": illuminant, "method": "ls"}
            models[kind, illuminant] = fastsr.train(paints, model=kind, **options)
        return models[kind, illuminant]

    return trained


@pytest.fixture
def picture():
    """The responses in picture.npy, under flat light."""
    responses = (synthetic.spectra(30 * 44, 31, seed=9) @ synthetic.camera(31)).reshape(30, 44, 3)
    np.save("picture.npy", responses.astype(np.float32))
    return np.load("picture.npy")
