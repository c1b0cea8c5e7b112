import io
import os
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import pytest

from kit.cli import main

ROOT = Path(__file__).parents[1]
os.environ["PYTHONIOENCODING"] = "utf-8"  # of the commands that tests start, on Windows too
# A background job ignores Ctrl-C, but some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which are not part of the repository."""
    folder = Path(os.environ.get("KIT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: point KIT_TEST_DATA at it (tests/README.md)")
    return folder.resolve()


def _run_here(arguments, cwd="."):
    streams = io.StringIO(), io.StringIO()
    with (
        chdir(cwd),
        patch.object(sys, "argv", ["kit", *arguments]),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(
        arguments, ended.value.code, *(s.getvalue() for s in streams)
    )


@pytest.fixture(scope="session")
def run_kit():
    """Run the `kit` command, in a process of its own unless it is one of the quick ones."""

    def run(*arguments, **options):
        words = list(map(str, arguments))
        is_quick = words[0] in ("audit", "froc", "challenge", "report", "fetch")
        if is_quick and set(options) <= {"cwd"}:
            return _run_here(words, **options)  # imports would take most of their time
        command = [sys.executable, "-m", "kit", *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    return run


@pytest.fixture(scope="session")
def preloaded(tmp_path_factory):
    """Start the process that graded runs are forked from, and return its home folder.

    It imports the libraries of all the tests' handouts. A command does this only for its own.
    """
    import matplotlib

    from kit.course.process import RunLimits, preload, run

    if sys.platform == "linux":
        forkserver._forkserver._stop()  # An earlier test may have started it with other libraries.
    preload(["kit.plots", "kit.simulate", "seaborn", "sklearn.ensemble", "sklearn.model_selection"])
    home = tmp_path_factory.mktemp("home")
    with patch.dict(os.environ, HOME=str(home), MPLCONFIGDIR=matplotlib.get_cachedir()):
        run([], RunLimits(home))
    return home


@pytest.fixture(scope="session")
def browser():
    """An installed Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("KIT_BROWSER") or next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("no Chromium on PATH: install one, or point KIT_BROWSER at it")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield chromium
        chromium.close()


def pytest_itemcollected(item):
    if "browser" in getattr(item, "fixturenames", ()):
        item.add_marker("browser")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI sets KIT_TEST_NO_SKIPS where it has all that the tests need."""
    report = yield
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and os.environ.get("KIT_TEST_NO_SKIPS") and not isinstance(item, pytest.DoctestItem):
        report.outcome, report.longrepr = "failed", f"No test may skip here: {report.longrepr}"
    return report
