import os
import subprocess
import sys
from pathlib import Path


def test_the_benchmarks_import_and_their_baselines_agree_with_fastsr(tmp_path):
    env = os.environ | {"FASTSR_BENCH_QUICK": "1", "FASTSR_BENCH_DIR": str(tmp_path), "FASTSR_DATA": ""}
    words = [sys.executable, "-m", "bench", "track_dense", "track_patches"]
    child = subprocess.run(words, cwd=Path(__file__).parents[1], env=env, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    assert child.stdout.count(" x NumPy |") == 4
    assert " x SciPy |" in child.stdout and " x HiGHS |" in child.stdout
