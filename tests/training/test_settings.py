"""Defaults, and options that are refused before a pixel is read."""

import numpy as np
import pytest
import synthetic

import fastsr
from fastsr import FastsrError
from fastsr.store.array_scene import ArrayScene


@pytest.mark.parametrize(
    ("channels", "options", "name", "terms"),
    [
        (3, {}, "pr-relad", 83),
        (4, {}, "pr-relad", 15),
        (16, {"method": "ls"}, "pr-ls", 153),
        (16, {"method": "ls", "intercept": False}, "pr-ls", 152),
        (16, {"model": "lr"}, "lr-relad", 16),
        (3, {"model": "lr", "intercept": True}, "lr-relad", 4),
        (3, {"model": "rpr", "method": "ls"}, "rpr-ls", 55),
        (3, {"model": "rbfn", "method": "ls"}, "rbfn-ls", 46),
    ],
)
def test_defaults(channels, options, name, terms):
    model = fastsr.fit(*synthetic.pairs(200, 2, channels), gamma=1, **options)
    assert (model.name, model.coefficients.shape) == (name, (terms, 2))


@pytest.mark.parametrize(
    ("channels", "options", "cause"),
    [
        (257, {"model": "lr"}, "257 channels, and the limit is 256"),
        (16, {"order": 6}, r"74,613 terms.* MiB\. The limits are"),
        (256, {"order": 12}, "The limits are"),
        (256, {"model": "rpr", "order": 12}, "The limits are"),
        (16, {"model": "rpr", "order": 6}, "The limits are"),
        (3, {"model": "rbfn", "centres": 5000}, "5,001 terms"),
        (3, {"model": "aplus", "anchors": 10**6}, "--anchors must be .* to 65,536"),
        (3, {"order": 13}, "--order must be a whole number from 1 to 12"),
        (3, {"order": 2.5}, "whole number"),
        (3, {"gamma": -1}, "--gamma must be a number of at least 0"),
        (3, {"gamma": np.nan}, "--gamma must"),
        (3, {"floor": np.inf}, "--floor must"),
        (3, {"sample": 0}, "--sample must"),
        (3, {"seed": None}, "--seed must"),
        (3, {"workers": 0}, "--workers must"),
        (3, {"model": "cnn"}, "--model cannot be .cnn.. Choose from auto"),
        (3, {"method": "l1"}, "--method cannot be .l1.. Choose from ls"),
        (3, {"method": "rels", "solver": "irls"}, "does not serve"),
        (3, {"model": "pr", "method": "wiener"}, "serves --model lr"),
        (3, {"model": "aplus", "method": "pls"}, "serves --model"),
        (3, {"method": "pls", "intercept": False}, "always has an intercept"),
        (3, {"method": "pls", "gamma": 1}, "no use for --gamma"),
        (3, {"components": 3}, "no use for --components"),
        (3, {"model": "lr", "order": 2}, "no use for --order"),
        (3, {"model": "rbfn", "intercept": False}, "no use for --intercept"),
        (3, {"anchors": 1}, "no use for --anchors"),
        (3, {"noise": 0.01}, "these were measured"),
        (3, {"consistent": True}, "needs a camera"),
        (3, {"camera": "cie1931"}, "either responses or a camera"),
        (3, {"illuminant": "D65"}, "were measured"),
    ],
)
def test_refused_at_once(channels, options, cause, monkeypatch):
    monkeypatch.setattr(ArrayScene, "read", lambda *_: pytest.fail("pixels were read"))
    with pytest.raises(FastsrError, match=cause):
        fastsr.fit(np.ones((9, channels)), np.ones((9, 2)), [400, 500], **options)
