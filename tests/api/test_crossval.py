import csv
import errno
import json
import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from naive_scores import assert_scores
from scipy.stats import ttest_rel
from small_stores import NM, save, scene

import fastsr
from fastsr import FastsrError
from fastsr.evaluation.crossval.results_folder import ResultsFolder
from fastsr.evaluation.report.score_report import headline
from fastsr.evaluation.report.score_tables import further_tables, main_tables
from fastsr.models.kinds import MODELS, REGRESSIONS
from fastsr.optics.lights import TEST_LIGHTS
from fastsr.store.stored_scene import StoredScene
from fastsr.training.trainer import Trainer

CUBES = {f"scene_{seed}": scene(seed) for seed in range(8)}
LINEAR = {"models": "lr", "methods": "ls,rels"}
ROLES = {1: (0, 1, 2, 3), 2: (0, 1, 3, 2), 3: (2, 3, 0, 1), 4: (2, 3, 1, 0)}
"""For each trial: the two groups that train, the one that tunes and the one that tests."""


@pytest.fixture(scope="module", autouse=True)
def few_anchors():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("aplus", "aplusplus"):
            patch.setitem(MODELS, name, replace(MODELS[name], anchors=6))
        yield


@pytest.fixture(scope="module", autouse=True)
def no_page():
    """Drawing takes longer than training here, and has its own tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastsr.api.crossval.draw_report", lambda *_: {"report.html": b""})
        yield


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return save(tmp_path_factory.mktemp("crossval") / "s.zarr", CUBES)


@pytest.fixture(scope="module")
def whole(store):
    """The default grid, and its folder."""
    return fastsr.crossval(store, store.with_name("whole")), store.with_name("whole")


@pytest.fixture
def reads(monkeypatch):
    """How often each scene's one chunk is read."""
    names, read = [], StoredScene.read
    monkeypatch.setattr(StoredScene, "read", lambda self, index: names.append(self.name) or read(self, index))
    return names


@pytest.fixture
def trained(monkeypatch):
    cells, train = [], Trainer.train
    monkeypatch.setattr(Trainer, "train", lambda self, *cell: cells.append(cell) or train(self, *cell))
    return cells


def fingerprints(folder):
    return {path.stem: fastsr.load(path).fingerprint for path in (folder / "models").iterdir()}


def pictured(evaluation):
    """These are read once more, for the report."""
    return [one.scene for one in evaluation.results[0].scenes if one.picture]


def numbers(scenes):
    return [(one.scene, one.mrae, one.mrae_p99, one.rmse, one.angle, one.by_band) for one in scenes]


def table(evaluation):
    return {result.name: numbers(result.scenes) for result in evaluation.results}


def assert_as_separate(store, evaluation, folder, name, trial, **options):
    first, second, validation, test = (evaluation.groups[group] for group in ROLES[trial])
    model, method = name.split("-", 1)
    alone = fastsr.train(
        store, model=model, method=method, train=first + second, validate=validation, **options
    )
    kept = fastsr.load(folder / f"models/{name}-trial{trial}.npz")
    assert (kept.fingerprint, kept.settings) == (alone.fingerprint, alone.settings)
    scores = fastsr.evaluate(alone, store, scenes=test, floor=options.get("floor"))
    assert numbers(one for one in evaluation[name].scenes if one.trial == trial) == numbers(scores.scenes)


def test_the_default_grid_is_every_model_under_the_papers_methods(whole):
    evaluation, folder = whole
    models = ("lr", "rpr", "aplus", "rbfn", "pr", "aplusplus", "lattice")
    names = [f"{model}-{method}" for model in models for method in ("ls", "ls-pc", "rels", "relad")]
    assert [result.name for result in evaluation.results] == names
    assert all([one.scene for one in result.scenes] == list(CUBES) for result in evaluation.results)
    assert not any(one.seen for result in evaluation.results for one in result.scenes)
    assert all(result.seconds > 0 and result.training_seconds > 0 for result in evaluation.results)
    assert len(fingerprints(folder)) == 4 * len(names)


@pytest.mark.parametrize("model", REGRESSIONS)
def test_each_cell_is_what_train_and_evaluate_give(store, whole, model):
    for number, method in enumerate(("ls", "ls-pc", "rels", "relad"), REGRESSIONS.index(model)):
        assert_as_separate(store, *whole, f"{model}-{method}", number % 4 + 1)


def test_consistent_models_and_noisy_ones_are_too(tmp_path, store):
    options = {"consistent": True, "noise": 0.01}
    evaluation = fastsr.crossval(store, tmp_path, **LINEAR, **options)
    assert_as_separate(store, evaluation, tmp_path, "lr-rels", 2, **options)


def test_t_scores_match_scipy(whole):
    evaluation, _ = whole
    assert len(evaluation.comparisons) == 3 * len(REGRESSIONS)
    for test in evaluation.comparisons:
        other, best = (evaluation[f"{test.model}-{method}"] for method in (test.other, test.best))
        assert best.mrae <= other.mrae
        errors = ([scene.mrae for scene in result.scenes] for result in (other, best))
        expected = ttest_rel(*errors, alternative="greater")
        np.testing.assert_allclose([test.t, test.p, test.degrees_of_freedom], [*expected, expected.df])


def test_the_winner_is_tested_against_each_other_models_best_method(whole):
    evaluation, _ = whole
    winner = min(evaluation.results, key=lambda result: result.mrae)
    rivals = [
        min((result for result in evaluation.results if result.model == model), key=lambda one: one.mrae)
        for model in dict.fromkeys(result.model for result in evaluation.results)
        if model != winner.model
    ]
    tests = [
        ttest_rel(*([one.mrae for one in result.scenes] for result in (rival, winner))) for rival in rivals
    ]
    p = np.array([test.pvalue for test in tests])
    holm = [min(1, max(other * (p >= other).sum() for other in p if other <= one)) for one in p]
    assert [(test.winner, test.rival) for test in evaluation.rivals] == [
        (winner.name, r.name) for r in rivals
    ]
    np.testing.assert_allclose([test.t for test in evaluation.rivals], [test.statistic for test in tests])
    np.testing.assert_allclose([test.p for test in evaluation.rivals], holm)
    for p, verdict in ((0.17, "but is not significantly better than"), (0.01, "and is significantly better")):
        tested = replace(evaluation, rivals=[replace(test, p=p) for test in evaluation.rivals])
        assert verdict in headline(tested)


def test_models_take_options_of_their_own(run, tmp_path, store):
    options = "--models", "pr:order=2,PR:order=3:intercept=true", "--methods", "ls", "--json"
    described = json.loads(run("crossval", "--store", store, "-o", tmp_path, *options).stdout)
    assert [one["name"] for one in described["results"]] == ["pr:order=2-ls", "pr:order=3:intercept=true-ls"]
    assert len(described["rivals"]) == 1
    settings = fastsr.load(tmp_path / "models/pr_order=3_intercept=true-ls-trial1.npz").settings
    assert (settings["order"], settings["intercept"]) == (3, True)


def test_an_option_of_train_goes_to_the_cells_that_have_a_use_for_it(tmp_path, store):
    found = fastsr.crossval(store, tmp_path, models="lr,pr", methods="rels,wiener", order=3, gamma=0.5)
    options = {one.name: (one.settings["order"], one.settings["gamma"]) for one in found.results}
    assert options == {"lr-rels": (None, 0.5), "lr-wiener": (None, None), "pr-rels": (3, 0.5)}
    assert_as_separate(store, found, tmp_path, "pr-rels", 1, order=3, gamma=0.5)
    with pytest.raises(FastsrError, match="has a use for --order"):
        fastsr.crossval(store, tmp_path, models="lr", order=3)
    with pytest.raises(FastsrError, match="give models= and methods="):
        fastsr.crossval(store, tmp_path, model="lr", method="rels")


def test_the_files_hold_the_scores(whole):
    evaluation, folder = whole
    summary, scenes = (
        list(csv.DictReader((folder / name).read_text().splitlines()))
        for name in ("results.csv", "scenes.csv")
    )
    described = json.loads((folder / "results.json").read_text())
    expected = [(result.name, result.mrae, result.mrae_p99) for result in evaluation.results]
    for rows in (summary, described["results"]):
        assert [(row["name"], float(row["mrae"]), float(row["mrae_p99"])) for row in rows] == expected
    assert [(row["scene"], int(row["trial"]), float(row["mrae"])) for row in scenes] == [
        (one.scene, one.trial, one.mrae) for result in evaluation.results for one in result.scenes
    ]
    assert described["groups"] == evaluation.groups


@pytest.mark.slow
def test_altering_a_test_scene_changes_no_model_of_its_trial(tmp_path, store, whole):
    evaluation, folder = whole
    altered = shutil.copytree(store, tmp_path / "altered.zarr")
    save(altered, {evaluation.groups[3][0]: scene(99, (25, 21))[..., ::-1]}, scale=20000)
    options = {"methods": "rels,relad"}
    assert fastsr.crossval(altered, tmp_path / "out", **options).groups == evaluation.groups
    before, after = fingerprints(folder), fingerprints(tmp_path / "out")
    assert {cell for cell in after if after[cell] == before[cell]} >= {c for c in after if c.endswith("1")}
    assert all(after[cell] != before[cell] for cell in after if cell.endswith("3"))


def test_a_test_scene_is_read_once_for_all_models(tmp_path, store, whole, reads, trained):
    evaluation, folder = whole
    shutil.copytree(folder, tmp_path / "out", ignore=shutil.ignore_patterns("*-trial?.json"))
    assert table(fastsr.crossval(store, tmp_path / "out")) == table(evaluation)
    assert not trained
    assert Counter(reads) == Counter([*CUBES, *pictured(evaluation)])


def test_more_gammas_trials_and_models_add_no_reads(tmp_path, store, reads):
    def most(work, *arguments, **options):
        reads.clear()
        found = work(store, *arguments, **options)
        return max((Counter(reads) - Counter(pictured(found) if arguments else ())).values())

    one_fit = most(fastsr.train, model="lr", method="rels", gamma=1)
    assert most(fastsr.crossval, tmp_path / "a", models="lr", methods="rels") == one_fit + 1
    assert most(fastsr.crossval, tmp_path / "b", models="lr,rpr,pr", methods="ls,ls-pc,rels") == one_fit + 1
    steps = 20  # Algorithm 1 takes at most so many, for each of 21 gammas.
    assert (
        most(fastsr.crossval, tmp_path / "c", models="lr", methods="relad", paper=True) <= one_fit + steps + 1
    )


def test_an_interrupted_run_resumes(run, tmp_path, store, whole, monkeypatch, trained, reads):
    keep, kept = ResultsFolder.keep_model, []

    def keep_three(self, *arguments):
        if len(kept) == 3:
            raise KeyboardInterrupt
        kept.append(keep(self, *arguments))

    command = ("crossval", "--store", store, "-o", tmp_path, "--models", "lr", "--methods", "ls,rels")
    with monkeypatch.context() as patch:
        patch.setattr(ResultsFolder, "keep_model", keep_three)
        run(*command, status=130)
    assert not (tmp_path / "report.html").exists()
    trained.clear()
    assert "Keeping 3 of the 8 models" in run(*command).stderr
    assert len(trained) == 5
    trained.clear()
    reads.clear()
    again = fastsr.crossval(store, tmp_path, **LINEAR)
    assert table(again).items() <= table(whole[0]).items()
    assert not trained
    assert sorted(reads) == pictured(again)


def test_only_new_damaged_or_replaced_models_are_trained_again(tmp_path, store, whole, trained):
    fastsr.crossval(store, tmp_path, **LINEAR)
    (tmp_path / "models/lr-ls-trial1.npz").write_bytes(b"")
    shutil.copy(tmp_path / "models/lr-ls-trial3.npz", tmp_path / "models/lr-ls-trial2.npz")
    trained.clear()
    found = fastsr.crossval(store, tmp_path, models="lr", methods="ls,rels,ls-pc")
    assert Counter(settings.method for settings, _ in trained) == {"ls": 2, "ls-pc": 4}
    assert table(found).items() <= table(whole[0]).items()


@pytest.mark.parametrize(
    "change",
    [
        {"floor": 0.1},
        {"seed": 1},
        {"camera": "cie1931"},
        {"sample": 99},
        {"paper": True},
        {"guard": False},
        {},
    ],
)
def test_results_of_other_settings_or_data_are_never_reused(tmp_path, store, trained, change):
    store, out = shutil.copytree(store, tmp_path / "s.zarr"), tmp_path / "out"
    fastsr.crossval(store, out, models="lr", methods="ls")
    before = (out / "results.csv").read_text()
    (out / "notes.txt").write_text("mine")
    if not change:
        save(store, {"scene_3": scene(99)})
    with pytest.raises(FastsrError, match=r"holds results from other settings.*--force"):
        fastsr.crossval(store, out, models="lr", methods="ls", **change)
    assert (out / "results.csv").read_text() == before
    trained.clear()
    fastsr.crossval(store, out, models="lr", methods="ls", force=True, **change)
    assert len(trained) == 4
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
@pytest.mark.parametrize("step", ["keep_model", "keep_scores", "finish"])
def test_a_forced_run_that_fails_loses_nothing_and_resumes(tmp_path, store, monkeypatch, failure, step):
    fastsr.crossval(store, tmp_path, **LINEAR)
    before = (tmp_path / "results.csv").read_text()
    options = {"models": "lr", "methods": "ls", "floor": 0.1}
    method = getattr(ResultsFolder, step)

    def failing(self, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr("fastsr.io.outputs.rename", Mock(side_effect=failure))
            method(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ResultsFolder, step, failing)
        with pytest.raises((KeyboardInterrupt, FastsrError)) as raised:
            fastsr.crossval(store, tmp_path, **options, force=True)
    assert raised.type is KeyboardInterrupt or str(tmp_path) in str(raised.value)
    assert (tmp_path / "results.csv").read_text() == before
    assert len(fingerprints(tmp_path)) == 8
    fastsr.crossval(store, tmp_path, **options, force=step == "keep_model")
    assert sorted(fingerprints(tmp_path)) == [f"lr-ls-trial{number}" for number in ROLES]


@pytest.mark.slow
def test_paper_sets_the_papers_recipe(tmp_path, store):
    evaluation = fastsr.crossval(store, tmp_path, models="lr,aplus", methods="rels,relad", paper=True)
    recipe = {"floor": 0.0, "guard": False, "validation_sample": 2000}
    for model, trial in (("lr", 1), ("aplus", 4)):
        cell = store, evaluation, tmp_path
        assert_as_separate(*cell, f"{model}-rels", trial, **recipe)
        assert_as_separate(*cell, f"{model}-relad", trial, **recipe, solver="irls", sample=30000)


def test_predictions_are_a_row(run, tmp_path, store):
    (tmp_path / "net").mkdir()
    for name, cube in CUBES.items():
        np.save(tmp_path / "net" / f"{name}.npy", cube * (1.25 / 65535))
    options = ("--models", "lr", "--methods", "ls", "--predictions", tmp_path / "net")
    lines = run("crossval", "--store", store, "-o", tmp_path / "out", *options).stdout.splitlines()
    assert [line.split() for line in lines].count(["net", "0.2500"]) == 2


def test_anyones_regressor_is_a_row_and_never_sees_a_test_scene(tmp_path, store):
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.linear_model import Ridge

    seen = []

    class Watched(Ridge):
        def fit(self, responses, spectra):
            seen.append({row.tobytes() for row in np.rint(spectra * 65535).astype(np.uint16)})
            return super().fit(responses, spectra)

    others = {"ridge": Watched(alpha=1e-3), "trees": GradientBoostingRegressor(n_estimators=1, max_depth=1)}
    found = fastsr.crossval(store, tmp_path, models="lr", methods="ls", others=others)
    camera = fastsr.load(tmp_path / "models/lr-ls-trial1.npz")
    for trial, pixels in enumerate(seen, 1):
        first, second, _, test = (found.groups[group] for group in ROLES[trial])
        training = np.concatenate([CUBES[name].reshape(-1, 16) for name in first + second])
        assert pixels == {row.tobytes() for row in training}
        ridge = Ridge(alpha=1e-3).fit(camera.respond(training), training / 65535)
        truth = CUBES[test[0]].reshape(-1, 16)
        score = found["ridge"].on(test[0])
        assert_scores(score, truth / 65535, ridge.predict(camera.respond(truth)), score.floor)
    assert len(seen) == 4
    assert not hasattr(others["ridge"], "coef_")
    assert sorted(fingerprints(tmp_path)) == [f"lr-ls-trial{number}" for number in ROLES]
    assert {found.best.name, *(test.rival for test in found.rivals)} == {"lr-ls", "ridge", "trees"}
    tables = main_tables(found) | further_tables(found)
    assert [name for name, table in tables.items() if "trees" not in [row[0] for row in table.rows]] == []
    assert found["trees"].training_seconds > 0


def test_models_for_any_light_meet_the_usual_lamps_and_so_do_other_methods(tmp_path, caplog):
    from sklearn.linear_model import LinearRegression

    store = save(tmp_path / "r.zarr", dict(list(CUBES.items())[:4]), quantity="reflectance")
    curves = np.exp(-(((NM[:, None] - [600, 540, 460]) / 45) ** 2))
    options = {"camera": curves, "models": "lr", "methods": "ls"}
    others = {"plain": LinearRegression(fit_intercept=False)}
    found = fastsr.crossval(store, tmp_path / "any", **options, gamma=0, guard=False, others=others)
    assert tuple(found["lr-ls"].by_light) == TEST_LIGHTS
    assert found["plain"].by_light == pytest.approx(found["lr-ls"].by_light, rel=1e-3)
    assert [row[0] for row in main_tables(found)["lights"].rows] == list(TEST_LIGHTS)
    with caplog.at_level("INFO", "fastsr"):
        assert not fastsr.crossval(store, tmp_path / "paper", **options, paper=True).by_light
    assert "--paper implies --illuminant E" in caplog.text


def test_another_method_gets_a_bounded_number_of_pixels(tmp_path, store, monkeypatch):
    monkeypatch.setattr("fastsr.evaluation.crossval.waves.MOST_PIXELS", 400)
    sizes = []
    flat = SimpleNamespace(
        fit=lambda x, _: sizes.append(len(x)), predict=lambda x: np.ones((len(x), len(NM)))
    )
    fastsr.crossval(store, tmp_path, models="lr", methods="ls", others={"flat": flat})
    assert sizes == [400] * 4


def test_unfit_regressors_are_named(tmp_path, store):
    narrow = SimpleNamespace(fit=lambda *_: None, predict=lambda responses: responses)
    for others, message in [
        ([narrow], "takes a dictionary"),
        ({"lr-ls": narrow}, "cannot have the name 'lr-ls'"),
        ({"mine": len}, "must be an object with fit"),
        ({"mine": narrow}, r"mine predicted the shape \(480, 3\) for 480 pixels of 16 bands"),
    ]:
        with pytest.raises(FastsrError, match=message):
            fastsr.crossval(store, tmp_path, models="lr", methods="ls", others=others)


def test_a_model_that_does_not_suit_the_channels_is_left_out(tmp_path, store):
    camera = np.random.default_rng(0).random((16, 4))
    found = fastsr.crossval(store, tmp_path, camera=camera, methods="ls")
    assert [result.model for result in found.results] == [name for name in REGRESSIONS if name != "lattice"]


def test_mistakes_are_named_before_anything_is_written(run, tmp_path, store):
    for options, message in [
        (("--models", "lr,nn"), "not 'nn'"),
        (("--models", "lr:order=3"), "lr has no use for order"),
        (("--models", "pr:oder=3"), "cannot take 'oder=3'"),
        (("--models", "pr:order=x"), "--order must be a whole number"),
        (("--models", "pr:intercept=no"), "must be true or false"),
        (("--models", "pr", "--methods", "wiener"), "None of --methods wiener serves pr"),
        (("--paper", "--floor", "0.1"), "--paper has its own floor"),
        (("--scenes", "scene_[123]"), "Four groups need four different scenes"),
        (("--by-prefix",), "Leave out --by-prefix"),
        (("--groups", "a.txt"), "needs four files"),
        (("--scenes", "scene_[1-4]", "--example", "scene_0"), "is in no group"),
    ]:
        assert message in run("crossval", "--store", store, "-o", tmp_path / "out", *options, status=1).stderr
    assert not (tmp_path / "out").exists()
    (tmp_path / "results.csv").write_text("mine")
    assert "results.csv exists" in run("crossval", "--store", store, "-o", tmp_path, status=1).stderr
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.slow
def test_on_a_cluster(tmp_path, store, whole):
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    cells = {"models": "pr,aplus", "methods": "ls,rels"}
    with Client(n_workers=1, threads_per_worker=2, **options) as client:
        found = fastsr.crossval(store, tmp_path, **cells, scheduler=client.scheduler.address)
    assert table(found).items() <= table(whole[0]).items()
    assert fingerprints(tmp_path).items() <= fingerprints(whole[1]).items()
