import os

import pytest

from fastsr import FastsrError
from fastsr.io.stamps import stamp, unchanged


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (1e9, 1e9))
    return path


@pytest.mark.parametrize("size", [1, 60_000, 1_000_000])
def test_another_file_of_the_same_name_size_and_time_has_another_stamp(tmp_path, size):
    path = tmp_path / "in/a"
    before = [stamp(save(path, b"a" * size)), stamp(path.parent)]
    after = [stamp(save(path, b"a" * (size - 1) + b"b")), stamp(path.parent)]
    assert len({*before, *after}) == 4


def test_moving_a_folder_or_looking_into_it_keeps_its_stamp(tmp_path):
    folder = save(tmp_path / "in/a", b"a").parent
    before = stamp(folder)
    for name in (".DS_Store", "._a", "Thumbs.db", "desktop.ini"):
        save(folder / name, b"clutter")
    assert stamp(folder.rename(tmp_path / "moved")) == before
    save(tmp_path / "moved/.zattrs", b"{}")
    assert stamp(tmp_path / "moved") != before


def test_a_change_while_reading_is_the_cause_of_whatever_else_went_wrong(tmp_path):
    path = save(tmp_path / "a", b"whole")
    with pytest.raises(KeyError), unchanged("a", stamp(path), path):
        raise KeyError
    with pytest.raises(FastsrError, match="a changed while"), unchanged("a", stamp(path), path):
        os.truncate(path, 2)
        raise KeyError
    with pytest.raises(FastsrError, match="a is gone"), unchanged("a", stamp(path), path):
        path.unlink()
