"""Every model under every method, on data of every size and on awkward data."""

import json

import numpy as np
import pytest
import synthetic

import fastsr
from fastsr import FastsrError
from fastsr.models.kinds import MODELS
from fastsr.training.settings import METHODS

CELLS = [
    f"{model}-{name}-{solver}"
    for name, method in METHODS.items()
    for model in method.models
    for solver in method.solvers
    if model not in ("lattice", "hscnn-r")
]
every_cell = pytest.mark.parametrize("cell", CELLS, indirect=True)
some_cells = pytest.mark.parametrize(
    "cell",
    [name for name in CELLS if name.startswith("pr-")]
    + ["lr-wiener-direct", "rpr-pls-direct", "rbfn-rels-direct", "aplus-relad-newton", "aplusplus-ls-direct"],
    indirect=True,
)
"""Each model, method and solver at least once."""
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def cell(request):
    """Algorithm 1 is spared its search for gamma, which has a test of its own."""
    model, *method, solver = request.param.split("-")
    return {
        "model": model,
        "method": "-".join(method),
        "solver": solver,
        "gamma": 1e-3 if solver == "irls" else None,
    }


def small(cell):
    """Options that keep a cell quick."""
    sizes = {"order": 2, "centres": 8, "anchors": 3}
    return cell | {option: size for option, size in sizes.items() if option in MODELS[cell["model"]].options}


def error(model, responses, spectra):
    """As a share of the error of always giving the mean spectrum."""
    spread = np.abs(spectra - spectra.mean(axis=0)).mean() + 0.01 * np.abs(spectra).mean()
    return np.abs(model.apply(responses) - spectra).mean() / spread


@every_cell
def test_it_trains_saves_loads_and_applies(cell, tmp_path):
    model = fastsr.fit(*synthetic.pairs(300, 4), **small(cell))
    model.save(tmp_path / "model.npz")
    loaded, (responses, spectra, _) = fastsr.load(tmp_path / "model.npz"), synthetic.pairs(200, 4, seed=1)
    np.testing.assert_array_equal(loaded.apply(responses), model.apply(responses))
    assert json.dumps(loaded.describe(), allow_nan=False) == json.dumps(model.describe())
    assert loaded.fingerprint == model.fingerprint
    assert error(loaded, responses, spectra) < 0.5


@some_cells
@pytest.mark.parametrize(
    ("pixels", "bands", "channels"), [(24, 11, 3), (60, 1, 1), (24, 240, 4), (24, 11, 16)]
)
def test_sizes(cell, pixels, bands, channels):
    """Mostly at the default sizes of the models, so with fewer samples than terms."""
    model = fastsr.fit(*synthetic.pairs(pixels, bands, channels), **small(cell) if bands > 99 else cell)
    assert error(model, *synthetic.pairs(200, bands, channels, seed=1)[:2]) < 0.6


def _constant_channel(responses, spectra):
    responses[:, 1] = 0.5


def _dead_channel(responses, spectra):
    responses[:, 1] = 0


def _copied_channel(responses, spectra):
    responses[:, 1] = responses[:, 0]


def _mostly_black(responses, spectra):
    responses[20:], spectra[20:] = 0, 0


def _dead_band(responses, spectra):
    spectra[:, 1] = 0


def _negative(responses, spectra):
    responses -= 0.05
    spectra -= 0.05


def _one_colour(responses, spectra):
    responses[:], spectra[:] = responses[0], spectra[0]


def _very_dark(responses, spectra):
    responses *= 1e-12
    spectra *= 1e-12


AWKWARD = [
    _constant_channel,
    _dead_channel,
    _copied_channel,
    _mostly_black,
    _dead_band,
    _negative,
    _one_colour,
    _very_dark,
]


@some_cells
@pytest.mark.parametrize("spoil", AWKWARD, ids=lambda spoil: spoil.__name__[1:])
def test_awkward_data_give_a_sound_model(cell, spoil):
    responses, spectra, nm = synthetic.pairs(100, 3)
    spoil(responses, spectra)
    model = fastsr.fit(responses, spectra, nm, **small(cell))
    assert error(model, responses[:20], spectra[:20]) < 0.7
    assert np.isfinite(model.apply(synthetic.pairs(50, 3, seed=1)[0])).all()
    json.dumps(model.describe(), allow_nan=False)


@some_cells
def test_masked_and_non_finite_pixels_are_left_out_of_everything(cell):
    responses, spectra, nm = synthetic.pairs(120, 3)
    clean = fastsr.fit(responses[:100], spectra[:100], nm, **small(cell))
    responses, spectra = np.ma.array(responses), np.ma.array(spectra)
    responses[100:], spectra[100:] = 1e9, 1e9
    responses[100:104, 0], responses[104:108, 2], responses[108:112, 1] = np.nan, np.inf, np.ma.masked
    spectra[112:115, 0], spectra[115:118, 2], spectra[118:, 1] = np.nan, -np.inf, np.ma.masked
    model = fastsr.fit(responses, spectra, nm, **small(cell))
    assert model.fingerprint == clean.fingerprint
    assert model.describe() == clean.describe()


@some_cells
@pytest.mark.parametrize("rest", [np.nan, 0.0])
def test_an_image_whose_only_content_is_one_small_patch(cell, rest):
    """It lies in one of the blocks that are held out in turn."""
    responses, spectra, nm = synthetic.pairs(64, 3)
    picture, cube = np.full((2, 64, 64, 3), rest)
    picture[:8, 8:16], cube[:8, 8:16] = responses.reshape(8, 8, 3), spectra.reshape(8, 8, 3)
    model = fastsr.fit(picture, cube, nm, **small(cell))
    assert model.training["pixels"] == (64 if rest else 64**2)
    assert error(model, *synthetic.pairs(200, 3, seed=1)[:2]) < 0.6


def test_one_valid_pixel_is_too_few_to_tune_on():
    spectra = np.full((10, 10, 3), np.nan)
    spectra[4, 4] = 0.5
    with pytest.raises(FastsrError, match="too few to tune on"):
        fastsr.fit(spectra, spectra, [400, 500, 600])


@some_cells
@pytest.mark.parametrize(
    ("responses", "spectra", "cause"),
    [(0, 1, "Every training response is zero"), (np.nan, 1, "no valid pixel"), (1, np.nan, "no valid pixel")],
)
def test_data_with_nothing_to_learn(cell, responses, spectra, cause):
    pairs = synthetic.pairs(30, 3)
    with pytest.raises(FastsrError, match=cause):
        fastsr.fit(pairs[0] * responses, pairs[1] * spectra, pairs[2], **small(cell))
