import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from fastsr.cli import main


@pytest.fixture(scope="session")
def data():
    """The folder of real measurements that FASTSR_DATA names."""
    if not os.environ.get("FASTSR_DATA"):
        pytest.skip("FASTSR_DATA does not name a folder of real data")
    return Path(os.environ["FASTSR_DATA"]).resolve()


@pytest.fixture
def run():
    """Run a command in this process. An exception that would be a traceback fails the test."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
