"""The lessons of release 1, with solutions and as `kit lab` copied them. Never regenerate them."""

import json
import shutil

import pytest

from tests.formats.recipes import HERE, code_cells, judge_attempts

FOLDER = HERE / "lessons-1"
LESSONS = sorted(path.name for path in (FOLDER / "learner").iterdir())
JUDGED = json.loads((FOLDER / "judged.json").read_text("utf-8"))


def flat(answer):
    return [n for item in answer for n in flat(item)] if isinstance(answer, list) else [answer]


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_exercise_is_judged_as_it_was(lesson):
    old = {attempt: told for attempt, told in JUDGED.items() if attempt.startswith(lesson[:2])}
    new = judge_attempts(lesson)
    assert new.keys() == old.keys()
    assert {told["status"] for told in old.values()} == {"right", "blank", "wrong"}
    for attempt, told in old.items():
        assert new[attempt]["status"] == told["status"], attempt
        assert flat(new[attempt]["answer"]) == pytest.approx(flat(told["answer"])), attempt


@pytest.mark.parametrize(
    ("lesson", "status"),
    [("solved/00_start_here.ipynb", "right"), ("learner/01_scoring_a_screen.ipynb", "blank")],
)
def test_an_old_copy_runs_and_its_checks_answer(run_kit, tmp_path, lesson, status):
    shutil.copy(FOLDER / lesson, tmp_path / "mine.ipynb")
    done = run_kit("report", "mine.ipynb", "--quick", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    cells = json.loads((tmp_path / "build/executed/mine.ipynb").read_text("utf-8"))["cells"]
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    told = [data.get("application/vnd.challenge-kit.v1+json", {}) for data in shown]
    ids = [id for id in code_cells(FOLDER / lesson) if str(id).endswith("-check")]
    statuses = {f"{t['id']}-check": t["status"] for t in told if t.get("kind") == "answer"}
    assert ids and statuses == dict.fromkeys(ids, status)
