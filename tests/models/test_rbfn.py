import numpy as np
import pytest
import synthetic

import fastsr


def test_the_guard_makes_dark_responses_scale_with_the_exposure():
    responses, spectra, nm = synthetic.pairs(500)
    model = fastsr.fit(responses, spectra, nm, model="rbfn", method="ls")
    np.testing.assert_allclose(model.apply(responses / 100), 10 * model.apply(responses / 1000), atol=1e-7)
    assert np.abs(model.apply(np.zeros(3))).max() < 1e-20


@pytest.mark.slow
def test_it_beats_linear_regression_in_the_four_trials_on_real_scenes(cave_pixels, make_store, tmp_path):
    store = make_store({f"scene{i}": pixels.reshape(40, 100, 31) for i, pixels in enumerate(cave_pixels)})
    grid = fastsr.crossval(store, tmp_path, models="lr,rbfn", methods="ls,ls-pc,rels")
    for method, share in {"ls": 1, "ls-pc": 1, "rels": 0.95}.items():
        assert grid[f"rbfn-{method}"].mrae < share * grid[f"lr-{method}"].mrae
