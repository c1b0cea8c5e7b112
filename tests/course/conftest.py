"""A fixture that replaces the running of graded notebooks."""

import re

import pytest

from kit.course import grading
from kit.course.answers import RunResult


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Read answers such as ``q0 = 1`` off the notebooks instead of running them.

    The test works in its own folder. The fixture is the list of the notebooks that were "run".
    """

    def run_submission(cells, assignment, *_):
        runs.append(cells)
        given = dict(re.findall(r"(?m)^(q\d) = (\d)", "\n".join(cell.source for cell in cells)))
        answers = {}
        for number, question in enumerate(assignment.questions):
            if value := given.get(f"q{number}"):
                answers[question.id] = {"status": "received", "tolerance": 0, "answer": int(value)}
            elif any(f"q{number} = ..." in cell.source for cell in cells):
                answers[question.id] = {"status": "blank"}
        return RunResult(answers)

    runs = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grading, "run_submission", run_submission)
    monkeypatch.setattr(
        grading, "run_solution", lambda each, *_: run_submission(each.master.cells, each)
    )
    monkeypatch.setattr(grading, "kit_digest", lambda: "")
    monkeypatch.setattr("kit.course.handout.validate_by_running", lambda *_, **__: {})
    return runs
