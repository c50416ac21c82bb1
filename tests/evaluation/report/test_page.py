import csv
import re
import shlex
from html.parser import HTMLParser

import pytest
from matplotlib import rc_context
from small_stores import save, scene

import fastsr

NAMES = ["<script>", "=1+1", '$a_{b$ & "c", d', "plain"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.links, self.texts = path.read_text(encoding="utf-8"), set(), [], {}
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.lasttag, []).append(text.strip())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    store = save(folder / "<i>.zarr", {name: scene(seed) for seed, name in enumerate(NAMES)})
    options = {"floor": 0.01, "guard": False, "seed": 3, "example": "<script>"}
    fastsr.crossval(store, folder / "out", models="lr,pr", methods="ls,rels", **options)
    fastsr.evaluate(folder / "out/models/lr-ls-trial1.npz", store, exposure=2, report=folder / "one.html")
    return folder


@pytest.mark.parametrize("name", ["out/report.html", "one.html"])
def test_names_stay_text_and_nothing_is_fetched(folder, name):
    page = Page(folder / name)
    assert not page.tags & {"script", "i", "link", "iframe"}
    assert set(NAMES) <= set(page.texts["td"])
    assert "<script>" in page.texts["figcaption"]
    assert len(page.links) > 8
    assert all(link.startswith("data:image/") for link in page.links)
    assert not re.search(r"https?:|url\(|@import", page.source)


def test_a_spreadsheet_sees_no_formula(folder):
    rows = csv.DictReader((folder / "out/scenes.csv").read_text(encoding="utf-8").splitlines())
    assert {row["scene"] for row in rows} == {"'=1+1" if name == "=1+1" else name for name in NAMES}


def test_it_has_the_papers_tables_and_figures(folder):
    page = Page(folder / "out/report.html")
    headings = " | ".join(page.texts["h2"] + page.texts["h3"])
    tables = ("Mean MRAE", "99th-percentile MRAE", "t-score", "Training time", "Reconstruction time")
    figures = (
        "gamma",
        "Error maps",
        "by brightness",
        "by wavelength",
        "twice the exposure",
        "Example spectra",
    )
    assert [title for title in tables + figures if title not in headings] == []
    assert {"LR LS", "LR RELS", "PR LS", "PR RELS"} <= set(page.texts["figcaption"])
    assert f"fastsr {fastsr.__version__}, Python" in page.source
    assert "published" not in page.source


@pytest.mark.parametrize("name", ["out/report.html", "one.html"])
def test_its_command_repeats_the_run(run, folder, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    page = Page(folder / name)
    words = shlex.split(" ".join(page.texts["kbd"]))[1:]
    with rc_context({"image.origin": "lower", "savefig.bbox": "tight"}):  # A user's own settings.
        run(*words, *(["--report", "results/report.html"] if words[0] == "evaluate" else []))
    assert Page(tmp_path / "results/report.html").links == page.links


def test_the_papers_groups_bring_its_figures(run, data, tmp_path):
    lists = sorted((data / "icvl-groups").glob("*.txt"))
    names = [line.removesuffix(".mat").lower() for path in lists for line in path.read_text().split()]
    nm = range(400, 701, 10)
    store = save(tmp_path / "s.zarr", {name: scene(seed, (3, 6), nm) for seed, name in enumerate(names)}, nm)

    def crossval(folder, order):
        groups = [word for number in order for word in ("--groups", lists[number])]
        options = ("-o", tmp_path / folder, "--models", "lr", "--methods", "ls,relad,rels")
        return run("crossval", "--store", store, *options, *groups).stdout

    text = crossval("theirs", (0, 1, 2, 3))
    assert re.search(r"LR .* \[0.0624\] .* \[0.0563\]\nHSCNN-R +\[0.0173\]", text)
    assert "199 degrees of freedom" in text
    assert {"[0.0624]", "[0.1409]", "[9.46]", "[best]", "[6.7 min]"} <= set(
        Page(tmp_path / "theirs/report.html").texts["small"]
    )
    assert "[" not in crossval("mixed", (0, 2, 1, 3))
