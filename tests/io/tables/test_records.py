import pytest

from fastsr import FastsrError
from fastsr.io.tables.records import read_records


def records(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    return read_records(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "0001,900,1000,1100\n0002,0.5,0.25,3\n",
        "file;B;G;R\nshots\\0001.TIF;1100;1000;900\n0002.tif;3;0,25;0,5\n",
        ",name,R,G,B,gain\n0,0001.png,900,1000,1100,1\n1,0002.png,0.5,0.25,3,1\n",
        "# whites\nin/0001.png 900 1000 1100\nin/0002.png 0.5 0.25 3\n",
    ],
)
def test_rows_are_found_by_a_file_s_stem(tmp_path, text):
    table = records(tmp_path, text)
    assert [table.find(name) for name in ("0002", "0001", "1")] == [1, 0, None]
    assert table.pick("RGB").tolist() == [[900, 1000, 1100], [0.5, 0.25, 3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,1,2\n", "a name and then row, column, size"),
        ("name,column,row,side\na,1,2,3\n", "not column, row, side"),
        ("name,row,column,size\na,1,,3\nb,1,2,3\n", "line 2 has no value for column"),
        ("a.png,4,2,3\na.tif,1,5,3\n", "lists a more than once"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(FastsrError, match=cause):
        table = records(tmp_path, text)
        table.pick(("row", "column", "size"))
        table.find("a")
