"""Every benchmark runs on tiny inputs, where its own checks compare fastsr's answer with the baseline's."""

import importlib
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NAMES = [
    f"{path.stem}.{name}"
    for path in sorted((ROOT / "bench" / "benchmarks").glob("*.py"))
    for name in re.findall(r"^def (track_\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
]
DATA = os.environ.get("FASTSR_DATA")
ONLY_ON_REAL_DATA = "charts.track_chart_accuracy", "mistakes.track_mistakes"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTSR_BENCH_QUICK", "1")
        patch.setenv("FASTSR_BENCH_DIR", str(tmp_path_factory.mktemp("bench")))
        patch.setenv("FASTSR_DATA", "")
        patch.syspath_prepend(ROOT)
        yield importlib.import_module("bench.page")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_runs(page, name, monkeypatch):
    if name in ONLY_ON_REAL_DATA:
        monkeypatch.setenv(
            "FASTSR_DATA", DATA or pytest.skip("FASTSR_DATA does not name a folder of real data")
        )
    module, _, function = name.partition(".")
    track = getattr(importlib.import_module(f"bench.benchmarks.{module}"), function)
    assert "\n| --- |" in page.run({name: track})


def test_a_run_rewrites_only_the_pages_tables(page, tmp_path, monkeypatch):
    before = page.PAGE.read_text(encoding="utf-8")
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text(before, encoding="utf-8")

    @importlib.import_module("bench.benchmarks.measure").benchmark("Training")
    def track_job():
        yield page.Timing("a job", 2.0, "a rival", 5.0)

    page.write(page.run({"job": track_job}))
    after = page.PAGE.read_text(encoding="utf-8")
    assert "## Training\n\n| job | fastsr | alternative | its time | times faster |" in after
    assert "| a job | 2 s | a rival | 5 s | 2.5 |" in after
    assert after.split(page.BEGIN)[0] == before.split(page.BEGIN)[0]
    assert after.split(page.END)[1] == before.split(page.END)[1]
