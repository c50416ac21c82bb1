"""A whole picture that does not fit its model. How often real ones are caught is in test_real_pictures."""

import numpy as np
import pytest
import synthetic
from numpy.testing import assert_array_equal

import fastsr
from fastsr.optics import srgb

WHITE = np.array([0.25, 0.6, 1.0])


@pytest.fixture
def scene():
    """Linear responses under a coloured light, from deep shadow to white, with a grey wall."""
    random = np.random.default_rng(0)
    balanced = synthetic.spectra(1600, 31, seed=9) @ synthetic.camera(31) / synthetic.camera(31).sum(axis=0)
    balanced[:400] = balanced[:400].mean(axis=1, keepdims=True)
    return (balanced * np.exp2(random.uniform(-3, 0.2, (1600, 1))) * WHITE).reshape(40, 40, 3)


def counts(linear, top=65535):
    return np.rint(top * linear.clip(0, 1)).astype(np.uint16)


@pytest.fixture
def apply(trained):
    def apply(values, **options):
        np.save("shot.npy", values)
        options = {"white_colour": WHITE, "format": "npy", "force": True} | options
        return fastsr.apply(trained(), "shot.npy", "out", **options)

    return apply


def test_a_right_picture_passes_in_silence(apply, scene):
    for result in (apply(scene), apply(counts(scene)), apply(counts(srgb.encode(scene)), encoding="srgb")):
        assert (result.remarks, result.failed) == ([], {})


def test_swapped_channels_are_refused_until_their_order_is_stated(apply, scene):
    right = np.load(*apply(scene).written)
    for order, stated in (([2, 1, 0], "3,2,1"), ([1, 2, 0], "2,3,1")):
        (failure,) = apply(scene[..., order]).failed.values()
        assert f"give --channel-order {stated}." in failure
        assert_array_equal(np.load(*apply(scene[..., order], channel_order=stated).written), right)
    assert_array_equal(np.load(*apply(scene[..., ::-1], channel_order="b,g,r").written), right)
    insisted = apply(scene[..., ::-1], channel_order="1,2,3")
    assert insisted.written and "swapped" in insisted.remarks[0]


@pytest.mark.parametrize("order", ["1,2", "1,1,2", "R,G,X"])
def test_an_order_must_name_each_channel(apply, scene, order):
    with pytest.raises(fastsr.FastsrError, match="1,2,3, each once"):
        apply(scene, channel_order=order)


def test_a_wrong_encoding_is_named(apply, scene):
    assert "give --encoding srgb" in apply(counts(srgb.encode(scene))).remarks[-1]
    assert "give --encoding linear" in apply(counts(scene), encoding="srgb").remarks[-1]


def test_a_wrong_scale_is_named_and_refused_where_it_is_plain(apply, scene):
    assert "give --scale 4095" in apply(counts(scene, 4095)).remarks[0]
    for values, scale in ((counts(2 * scene, 4095), 4095), (255 * scene, 255)):
        balanced = {"white": "balanced", "white_colour": None}
        (failure,) = apply(values, **balanced).failed.values()
        assert f"give --scale {scale}" in failure
        assert not apply(values, scale=scale).remarks
    assert apply(255 * scene, scale=1, **balanced).written


def test_a_white_at_another_scale_is_named(apply, scene):
    (failure,) = apply(counts(scene), white=WHITE, white_colour=None).failed.values()
    assert "the white in the file's own values" in failure
    assert "differ in scale" in apply(counts(scene, 4095), white=65535 * WHITE, white_colour=None).remarks[0]
    assert not apply(counts(scene, 4095), white=4095 * WHITE, white_colour=None).remarks


@pytest.mark.parametrize("colour", [[0, 0, 0], [0, 0, 1], [0.9, 0.05, 0.05], [1, 1, 1]])
def test_a_plain_subject_is_never_refused(apply, colour):
    grain = np.random.default_rng(0).normal(1, 0.03, (40, 40, 3))
    assert apply(counts(0.8 * grain * colour * WHITE)).written


def test_a_picture_that_records_another_light_is_told_its_white(trained, paints):
    (picture,) = fastsr.simulate(
        paints, "in", camera=synthetic.camera(31), illuminant="A", scenes="wall0"
    ).written
    (remark,) = fastsr.apply(trained(), picture, "out").remarks
    white = remark.rpartition("give --white ")[2].rstrip(".")
    assert not fastsr.apply(trained(), picture, "out", white=white, force=True).remarks


def test_named_channels_are_not_swapped_again_by_a_stated_order(trained, scene):
    responses = scene[0, :5]
    np.savetxt("named.csv", responses[:, ::-1], delimiter=",", header="B,G,R", comments="")
    result = fastsr.apply(trained(), "named.csv", "out", channel_order="B,G,R", format="npy")
    np.testing.assert_allclose(np.load(*result.written), trained().apply(responses), atol=1e-6)
    assert "names its channels" in result.remarks[0]
