"""SpectralRegressor, as scikit-learn sees it."""

import numpy as np
import pytest
import synthetic
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import check_estimator

import fastsr
from fastsr.estimator import SpectralRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "options", [{"model": "pr", "order": 1, "method": "ls"}, pytest.param({}, marks=pytest.mark.slow)]
)
def test_scikit_learns_own_checks(options):
    check_estimator(SpectralRegressor(workers=1, **options))


def test_it_is_fastsrs_own_model():
    responses, spectra, nm = synthetic.pairs(200)
    regressor = SpectralRegressor(wavelengths=nm, model="pr", order=3).fit(responses, spectra)
    model = fastsr.fit(responses, spectra, nm, model="pr", order=3)
    np.testing.assert_array_equal(regressor.predict(responses), model.apply(responses))


def test_a_grid_search_over_a_pipeline():
    responses, spectra, nm = synthetic.pairs(300)
    pipeline = make_pipeline(MaxAbsScaler(), SpectralRegressor(nm, model="pr", method="ls"))
    search = GridSearchCV(pipeline, {"spectralregressor__order": [1, 3]}, cv=2).fit(responses**0.5, spectra)
    assert search.best_params_ == {"spectralregressor__order": 3}
    assert search.best_score_ > 0.9
