"""What needs no PyTorch."""

import sys

import pytest

import fastsr


def test_the_message_says_how_to_install_it(small_store, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("fastsr.network.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(fastsr.FastsrError, match=r"pip install \"\.\[torch\]\""):
        fastsr.train(small_store, model="hscnn-r")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "hscnn-r", "gamma": 1}, "no use for --gamma"),
        ({"model": "hscnn-r", "method": "ls"}, "serves --model"),
        ({"model": "pr", "patch_size": 8}, "no use for --patch-size"),
        ({"checkpoint": "file"}, "is for a network"),
    ],
)
def test_options_that_would_be_ignored_are_refused(small_store, options, cause):
    with pytest.raises(fastsr.FastsrError, match=cause):
        fastsr.train(small_store, **options)
