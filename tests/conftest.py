import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the repository."""
    folder = Path(os.environ.get("KIT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: point KIT_TEST_DATA at it (see docs/data.md)")
    return folder.resolve()


@pytest.fixture(scope="session")
def run_kit():
    """Run the `kit` command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "kit", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    return run
