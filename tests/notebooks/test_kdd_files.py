"""Every lesson that takes `kdd_data`, on small files in the contest's format."""

import json
import os

import pytest

from kit.data import write_kdd
from kit.data.contests.kdd import SIMULATED_MARK
from kit.notebook.chapters import choose, with_values
from kit.notebook.library import lessons
from kit.report.build import build_report
from kit.report.request import PageOptions
from kit.simulate import make_cohort

WANTED = os.environ.get("KIT_TEST_LESSONS")  # "05 08" runs only those
CHAPTERS = [
    chapter
    for chapter in choose(lessons())
    if "kdd_data" in chapter.parameters and chapter.name[:2] in (WANTED or chapter.name[:2])
]
REAL = "real KDD Cup 2008 data"
NEED_THE_SIMULATOR = {"05", "06", "07", "08", "14"}
pytestmark = pytest.mark.xdist_group("kdd_files")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files as a user has them: without the mark of simulated data, and of another world."""
    folder = tmp_path_factory.mktemp("kdd") / "training data"
    write_kdd(make_cohort(n_patients=250, random_state=2008), folder)
    (folder / SIMULATED_MARK).unlink()
    return folder


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_lesson_runs_on_files_and_says_which_results_are_theirs(chapter, folder, tmp_path):
    # A seed as large as a class roster gives, which scikit-learn alone would refuse.
    values = {"quick": True, "kdd_data": str(folder), "seed": 2**127 + 1}
    outcome = build_report(
        with_values([chapter], values), tmp_path, layout=PageOptions(), timeout=600
    )
    assert not outcome.runs[chapter.name].failure, outcome.runs[chapter.name].failure

    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    labels = results["notebooks"][chapter.name]["data"]
    assert any(REAL in label for label in labels)  # a figure may draw on several data sets
    if chapter.name[:2] in NEED_THE_SIMULATOR:
        assert any(label.startswith("simulated") for label in labels)
    assert sorted(path.name for path in folder.iterdir()) == ["Features.txt", "Info.txt"]
