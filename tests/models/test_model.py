"""``Model.apply`` and ``Model.respond`` take whatever array a user has."""

import json
import pickle

import dask.array as da
import naive
import numpy as np
import pytest
import synthetic

import fastsr
from fastsr import FastsrError

SPECTRA, NM, CAMERA = synthetic.spectra(1200, 8), synthetic.wavelengths(8), synthetic.camera(8)
CUBE = SPECTRA.reshape(30, 40, 8)
PICTURE = CUBE @ CAMERA


def fit(**options):
    return fastsr.fit(None, SPECTRA, NM, **{"camera": CAMERA, "method": "rels", "gamma": 1e-3} | options)


@pytest.fixture(scope="module")
def model():
    return fit(order=3, guard=False)


@pytest.fixture(params=["apply", "respond"])
def case(request, model):
    """A function, a plain input for it, and its naive twin."""
    if request.param == "respond":
        return model.respond, CUBE, lambda spectra: spectra @ CAMERA

    def twin(responses):
        terms = naive.polynomial(responses.reshape(-1, 3), 3)
        return (terms @ model.coefficients).reshape(*responses.shape[:-1], 8)

    return model.apply, PICTURE, twin


def unaligned(array):
    copy = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), 1)
    copy[...] = array
    return copy


LAYOUTS = {
    "one pixel": lambda a: a[3, 4],
    "list": lambda a: a[0, :2].tolist(),
    "no rows": lambda a: a[:0],
    "no columns": lambda a: a[:, :0],
    "four axes": lambda a: a.reshape(5, 6, 40, -1),
    "strided": lambda a: a[::2, ::-3],
    "strided pixel": lambda a: np.asfortranarray(a)[3, 4],
    "channels first": lambda a: np.moveaxis(np.moveaxis(a, -1, 0).copy(), 0, -1),
    "fortran": np.asfortranarray,
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(">f8"),
    "float16": lambda a: a.astype(np.float16),
    "float32": lambda a: a.astype(np.float32),
    "long double": lambda a: a.astype(np.longdouble),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(case, layout, monkeypatch):
    function, plain, twin = case
    values = LAYOUTS[layout](plain)
    before, whole = np.array(values, float), function(values)
    assert whole.shape == twin(before).shape
    assert whole.dtype == (np.float32 if plain is PICTURE else np.float64)
    np.testing.assert_allclose(whole, twin(before), atol=1e-5)
    for block in 5, 100, 2000:
        monkeypatch.setattr("fastsr.threads.BLOCK_VALUES", block)
        np.testing.assert_array_equal(function(values, workers=3), whole)
    np.testing.assert_array_equal(np.array(values, float), before)


@pytest.mark.parametrize(
    ("dtype", "top", "scale"), [("u1", 255, None), (">u2", 65535, None), ("u2", 4095, 4095), ("i8", 999, 999)]
)
def test_integers_are_divided_by_their_full_scale(case, dtype, top, scale):
    function, plain, twin = case
    values = (plain * 0.9 * top).astype(dtype)
    np.testing.assert_allclose(function(values, scale=scale), twin(values / top), atol=1e-5)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_masked_pixel_gives_nan(case, lazy):
    function, plain, _ = case
    values, expected = np.ma.array(plain, mask=False), function(plain)
    values[2, 3, 1] = np.ma.masked
    expected[2, 3] = np.nan
    result = function(da.from_array(values, (7, 9, 2))).compute() if lazy else function(values)
    np.testing.assert_array_equal(np.ma.getdata(result), expected)


def test_a_dask_array_stays_lazy(case):
    function, plain, _ = case
    reads = []
    source = da.from_array(plain, (7, 25, 2))
    source = source.map_blocks(lambda block: reads.append(1) or block, meta=plain[:0, :0, :0])
    result, expected = function(source), function(plain)
    assert isinstance(result, da.Array)
    assert (result.shape, result.dtype, reads) == (expected.shape, expected.dtype, [])
    np.testing.assert_array_equal(result.compute(), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a[..., :2], r"takes \d \w+, along the last axis, .* \(30, 40, 2\)"),
        (lambda a: da.from_array(a[..., :2]), "along the last axis"),
        (lambda a: 0.5, "along the last axis"),
        (lambda a: a.astype(complex), "real numbers"),
        (lambda a: a.astype(np.int32), "scale="),
    ],
)
def test_mistakes(case, change, cause):
    function, plain, _ = case
    with pytest.raises(FastsrError, match=cause):
        function(change(plain))


def test_out(model):
    out, expected = np.empty((30, 40, 8), np.float32), model.apply(PICTURE)
    assert model.apply(PICTURE, out=out) is out
    np.testing.assert_array_equal(out, expected)
    overlapping = out.ravel()[: PICTURE.size].reshape(PICTURE.shape)
    overlapping[...] = PICTURE
    np.testing.assert_allclose(model.apply(overlapping, out=out), expected, atol=1e-5)
    for wrong in out[1:], out.astype(float), np.asfortranarray(out), out.tolist():
        with pytest.raises(FastsrError, match="C-ordered float32"):
            model.apply(PICTURE, out=wrong)


@pytest.mark.parametrize("name", ["lr", "pr", "rpr", "rbfn", "aplus", "aplusplus"])
def test_each_pixel_stands_alone_and_nothing_is_written_past_the_end(name):
    model, responses = fit(model=name), PICTURE.reshape(-1, 3)[:300].copy()
    expected = model.apply(responses)
    for row, value in (5, np.nan), (100, np.inf), (299, -np.inf):
        responses[row, row % 3], expected[row] = value, np.nan
    for count in 1, 95, 96, 97, 127, 128, 129, 300:
        out = np.full((400, 8), 7, np.float32)
        model.apply(responses[:count], out=out[:count])
        np.testing.assert_array_equal(out[:count], expected[:count])
        assert (out[count:] == 7).all()
    assert np.isfinite(
        model.apply([[0.0, 0, 0], [-0.1, 0.2, 0], [-1, -1, -1], [50, 0, 0], [1e-30] * 3])
    ).all()


@pytest.mark.parametrize("name", ["pr", "rbfn", "aplus"])
@pytest.mark.parametrize("unit", [1, 4095])
def test_consistent_spectra_give_back_their_responses(name, unit):
    options = {"camera": CAMERA, "model": name, "method": "rels", "gamma": 1e-3}
    plain, consistent = (fastsr.fit(None, SPECTRA * unit, NM, consistent=c, **options) for c in (False, True))
    responses = unit * np.random.default_rng(0).random((200, 3))
    first, spectra = plain.apply(responses), consistent.apply(responses)
    rounding = 1e-6 * np.abs(spectra).max()
    np.testing.assert_allclose(consistent.respond(spectra), responses, atol=rounding)
    np.testing.assert_allclose(
        spectra, first + (responses - first @ CAMERA) @ np.linalg.pinv(CAMERA), atol=rounding
    )


def test_measured_responses_have_no_camera():
    with pytest.raises(FastsrError, match="no camera curves"):
        fastsr.fit(PICTURE, CUBE, NM, method="wiener").respond(CUBE)


@pytest.mark.parametrize("dtype", [np.uint16, float])
def test_the_scale_of_measured_pictures_is_remembered(dtype):
    picture = np.rint(PICTURE * 4095).astype(dtype)
    model = fastsr.fit(picture, CUBE, NM, scale=4095, method="wiener")
    np.testing.assert_allclose(model.apply(picture), (picture / 4095 @ model.coefficients).clip(0), atol=1e-6)


def test_a_model_pickles_and_describes_itself(model):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).apply(PICTURE), model.apply(PICTURE))
    about = json.loads(json.dumps(model.describe(), allow_nan=False))
    assert (about["name"], about["terms"], about["pixels"]) == ("pr-rels", 19, 1200)
    np.testing.assert_allclose(about["least_responses"], PICTURE.min(axis=(0, 1)))
    np.testing.assert_allclose(about["greatest_responses"], PICTURE.max(axis=(0, 1)))
