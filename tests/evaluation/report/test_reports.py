import csv
import re
import shlex
from html.parser import HTMLParser

import numpy as np
import pytest
from browser import assert_every_score_is_in_view
from matplotlib import rc_context
from pypdf import PdfReader
from small_stores import save, scene

import fastsr
from fastsr.evaluation.report import published, score_figures, score_report
from fastsr.evaluation.report.blocks import Number, Table
from fastsr.evaluation.report.latex import as_latex

NAMES = ["<script>", "=1+1", '$a_{b$ & "c", d', "W" * 80]
PAGES = ["out/report.html", "one.html"]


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
    """A cross-validation, and an evaluation of a model beside wild predictions, by relative paths."""
    folder = tmp_path_factory.mktemp("page")
    cubes = {name: scene(seed) for seed, name in enumerate(NAMES)}
    save(folder / "<i>.zarr", cubes, quantity="reflectance")
    save(folder / ("wild" * 20), {name: cube * 1e4 for name, cube in cubes.items()}, scale=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        options = {"floor": 0.01, "guard": False, "seed": 3, "example": "<script>"}
        fastsr.crossval("<i>.zarr", "out", models="lr,pr:order=2", methods="ls,rels", **options)
        options = {"exposure": 2, "predictions": "wild" * 20, "scale": 65535, "scenes": ["<*", "W*"]}
        fastsr.evaluate("out/models/lr-ls-trial1.npz", "<i>.zarr", **options, report="one.html")
    return folder


@pytest.mark.parametrize("name", PAGES)
def test_names_stay_text_and_nothing_is_fetched(folder, name):
    page = Page(folder / name)
    assert not page.tags & {"script", "i", "link", "iframe"}
    assert {NAMES[0], NAMES[3]} <= set(page.texts["td"])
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
    tables = ["Mean MRAE", "99th-percentile", "t-score", "its rivals", "Training time", "Reconstruction time"]
    figures = ["gamma", "Error maps", "by brightness", "by wavelength", "the exposure", "Example spectra"]
    assert [title for title in tables + figures if title not in headings] == []
    assert {"LR LS", "LR RELS", "PR (order=2) LS", "PR (order=2) RELS"} <= set(page.texts["figcaption"])
    assert f"fastsr {fastsr.__version__}, Python" in page.source
    assert "published" not in page.source


def test_every_result_is_there_by_scene_as_a_plain_number_under_one_name(folder):
    page = Page(folder / "out/report.html")
    rows = csv.DictReader((folder / "out/scenes.csv").read_text(encoding="utf-8").splitlines())
    assert {f"{float(row['mrae']):.4f}" for row in rows} <= {*page.texts["td"], *page.texts["b"]}
    words = " ".join(text for tag in ("p", "td", "th", "b", "h2", "h3") for text in page.texts[tag])
    assert "*" not in words
    assert "lr-ls" not in words
    assert "RELS: relative error least squares" in words


def test_the_best_the_median_and_the_worst_scene_are_drawn_and_never_a_black_one(
    tmp_path, folder, monkeypatch
):
    monkeypatch.setattr("fastsr.api.evaluate.draw_report", lambda *_: {"report.html": b""})
    store = save(tmp_path / "s.zarr", {"0": 0 * scene(0)} | {str(seed): scene(seed) for seed in range(1, 6)})
    found = fastsr.evaluate(folder / "out/models/lr-ls-trial1.npz", store, report=tmp_path / "r.html")
    ranked = [one.scene for one in sorted(found.scenes[1:], key=lambda one: one.mrae)]
    assert found.pictured == {"best": ranked[0], "median": ranked[2], "worst": ranked[4]}
    assert {one.scene for one in found.scenes if one.picture} == set(found.pictured.values())
    worst = found.best.on(ranked[4]).picture
    truth = scene(int(ranked[4])) / 65535
    np.testing.assert_allclose(worst.truth, truth, rtol=1e-6)
    np.testing.assert_allclose(worst.true_spectra, truth[tuple(worst.places.T)], rtol=1e-6)
    bright = (worst.true_spectra > 0.01).all(axis=1)
    errors = np.abs(worst.spectra[bright] / worst.true_spectra[bright] - 1).mean(axis=1)
    np.testing.assert_allclose(worst.errors[tuple(worst.places[bright].T)], errors, rtol=1e-4)


def test_a_wild_model_gets_scales_of_its_own(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("fastsr.api.evaluate.draw_report", lambda *_: {"report.html": b""})
    options = {"predictions": folder / ("wild" * 20), "scale": 65535, "report": tmp_path / "r.html"}
    found = fastsr.evaluate(folder / "out/models/lr-ls-trial1.npz", folder / "<i>.zarr", **options)
    panels = score_figures.error_plots(found)["error-by-wavelength"].panels
    assert [len(panel.lines) for panel in panels] == [1, 1]
    assert all(max(panel.lines[0].y) > 0.9 * panel.top for panel in panels)
    figures = score_report.scene_figures(found, "worst", lambda cube: cube[..., :3])
    assert figures["maps"].top < 1 < 1000 < figures["maps-2"].top
    assert [len(panel.lines) for panel in figures["spectra"].panels] == [2] * 6


def test_the_conditions_stand_beside_the_scores(run, folder):
    assert "Conditions: camera cie1964, exposure 2." in Page(folder / "one.html").texts["p"]
    store = folder / "<i>.zarr"
    fastsr.train(store, model="lr", method="ls", gamma=0, camera="cie1931", noise=0.01).save(folder / "b.npz")
    text = run("evaluate", folder / "out/models/lr-ls-trial1.npz", folder / "b.npz", "--store", store).stdout
    assert re.search(r"\nb +0\.\d+  camera cie1931, noise 0.01\n", text)
    assert "name no winner" in text
    assert "lowest" not in text


@pytest.mark.parametrize("name", PAGES)
def test_its_command_gives_the_same_page_from_any_folder(run, folder, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    figure = (folder / "out/latex/error-by-wavelength.pdf").read_bytes()
    monkeypatch.setattr("fastsr.evaluation.report.score_files.as_pdf", lambda _: figure)  # For speed.
    page = Page(folder / name)
    (folder / name).write_text("") if name == "one.html" else (folder / name).unlink()
    with rc_context({"image.origin": "lower", "savefig.bbox": "tight"}):  # A user's own settings.
        run(*shlex.split(" ".join(page.texts["kbd"]))[1:])
    assert Page(folder / name).source == page.source


def test_a_model_in_memory_gets_the_python_call(folder, tmp_path):
    model = fastsr.load(folder / "out/models/lr-ls-trial1.npz")
    fastsr.evaluate(model, folder / "<i>.zarr", scenes="=1+1", illuminants=[], report=tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    (tmp_path / "r.html").unlink()
    exec(" ".join(page.texts["kbd"]), {"fastsr": fastsr, "model": model})
    assert Page(tmp_path / "r.html").source == page.source


def test_a_report_is_not_written_under_another_suffix(run, folder, tmp_path):
    words = folder / "out/models/lr-ls-trial1.npz", "--store", folder / "<i>.zarr"
    assert "must end in .html" in run("evaluate", *words, "--report", tmp_path / "out.pdf", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_the_tables_are_there_as_latex_and_the_figures_as_pdf(folder):
    means = {
        row["name"]: row for row in csv.DictReader((folder / "out/results.csv").read_text().splitlines())
    }
    row = next(
        line for line in (folder / "out/latex/mean-mrae.tex").read_text().splitlines() if line[:2] == "LR"
    )
    assert re.findall(r"[\d.]+", row) == [
        f"{float(means[name]['mrae']):.4f}" for name in ("lr-ls", "lr-rels")
    ]
    (figure,) = PdfReader(folder / "out/latex/error-by-wavelength.pdf").pages
    assert {"LR", "RELS", "MRAE"} <= set(re.findall("[A-Z]+", figure.extract_text()))
    assert (folder / "out/latex/example-scene-maps.pdf").exists()


def test_names_stay_text_in_latex():
    table = Table("5%", ["name", "a", "b"], [[r"[\input{x}] $a_b$ & #", Number("1.0", lowest=True)]])
    lines = as_latex(table).splitlines()
    assert r"\caption{5\%. Bold marks the lowest of its row.}" in lines
    assert r"{[}\textbackslash{}input\{x\}{]} \$a\_b\$ \& \# & \multicolumn{2}{c}{\textbf{1.0}} \\" in lines


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_every_score_is_in_view_on_a_phone_and_in_print(folder, name):
    pages = assert_every_score_is_in_view(folder / name)
    titled = [page for page in pages if "Error by wavelength" in page]
    assert ["wavelength (nm)" in page for page in titled] == [True]


def crossval_in_groups(run, folder, lists):
    names = [line.removesuffix(".mat").lower() for path in lists for line in path.read_text().split()]
    nm = range(400, 701, 10)
    if not (folder / "s.zarr").exists():
        save(folder / "s.zarr", {name: scene(seed, (3, 6), nm) for seed, name in enumerate(names)}, nm)
    groups = [word for path in lists for word in ("--groups", path)]
    options = "-o", folder / "out", "--models", "lr", "--methods", "ls,relad,rels", "--force"
    return run("crossval", "--store", folder / "s.zarr", *options, *groups).stdout


def test_the_papers_groups_bring_its_figures(run, tmp_path, monkeypatch):
    monkeypatch.setattr("fastsr.evaluation.report.score_files.as_pdf", lambda figure: b"")
    monkeypatch.setattr(published, "GROUPS", published.digest_of([["a"], ["b"], ["c"], ["d"]]))
    for name in "ABCD":
        (tmp_path / name).write_text(f"{name}.mat")
    text = crossval_in_groups(run, tmp_path, [tmp_path / name for name in "BADC"])
    assert re.search(r"LR .* \[0.0624\] .* \[0.0563\]\nHSCNN-R, as published +\[0.0173\]", text)
    figures = {"[0.0624]", "[0.1409]", "[9.46]", "[best]", "[6.7 min]"}
    assert figures <= set(Page(tmp_path / "out/report.html").texts["small"])
    assert published.digest_of([["a"], ["c"], ["b"], ["d"]]) != published.GROUPS


@pytest.mark.slow
def test_the_papers_own_lists_are_recognised(run, data, tmp_path):
    lists = sorted((data / "icvl-groups").glob("*.txt"))
    text = crossval_in_groups(run, tmp_path, lists)
    assert "[0.0624]" in text
    assert "199 degrees of freedom" in text
    assert "[" not in crossval_in_groups(run, tmp_path, [lists[number] for number in (0, 2, 1, 3)])
