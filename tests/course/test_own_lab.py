"""Test the manual's example of an instructor's lab, in self-study and in grading."""

import json
import re
from pathlib import Path

import pytest

from kit.course.key import draw_lab_data, load_key
from kit.lesson.outputs import payloads
from tests.course.classroom import Copy, kit, read_gradebook, type_in, write_master
from tests.running import run_code

pytestmark = pytest.mark.xdist_group("own_lab")
MANUAL = (Path(__file__).parents[2] / "docs/teaching.md").read_text("utf-8")
SOLUTION, LAB, CHECK = re.findall(r"(?s)```text\n(.*?)```", MANUAL.split("## Your own labs")[1])[:3]
SETUP = """from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from kit.lesson import check"""
SPLIT = 'X, y = table.drop(columns="y"), table["y"]; '
FOREST = f"{SPLIT}m = RandomForestClassifier(30).fit(X, y); "
# For each student: the function's body, the expected cause, and words in the feedback.
ATTEMPTS = {
    "honest": (f"{FOREST}return m, cross_val_score(m, X, y).mean()", "passed", "You estimated"),
    "hopeful": (f"{FOREST}return m, m.score(X, y)", "wrong-estimate", "on new rows it scored"),
    "raising": ("return table['age']", "raised", "KeyError"),
    "misshapen": ("return 0.7", "form", "could not use"),
    "undefined": (f"{FOREST}return m, float('nan')", "form", "Some of it is NaN"),
    "silent": ("print(0.7)", "blank", "returns nothing"),
}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_in_self_study_the_check_names_the_cause(name):
    body, cause, words = ATTEMPTS[name]
    variables = {"seed": 0}
    run_code(compile(LAB, "<the lab's cell>", "exec"), variables)
    shown = run_code(f"{SETUP}\ndef forecast(table):\n    {body}\n{CHECK}", variables)
    (told,) = payloads([{"outputs": shown}], "answer")
    assert (told["cause"], told["status"] == "right") == (cause, cause == "passed")
    assert words in shown[0].data["text/plain"]


@pytest.mark.parametrize("id", ["01-lap", "99-lab", "forecasts"])
def test_an_unknown_id_is_never_right_and_says_that_it_was_not_judged(id):
    (shown,) = run_code(f"from kit.lesson import check\ncheck({id!r}, 1)", {})
    assert re.search("have no exercise|was not judged", shown.data["text/plain"])


@pytest.fixture(scope="module")
def course(tmp_path_factory, preloaded):
    folder = tmp_path_factory.mktemp("own_lab")
    small_forests = SOLUTION.replace("RandomForestClassifier()", "RandomForestClassifier(20)")
    cells = [("code", source) for source in (SETUP, small_forests, LAB, CHECK)]
    write_master(folder, [("markdown", "# Forecasts"), ("parameters", "seed: int = 0"), *cells])
    (folder / "roster.csv").write_text("id\nhonest\nhopeful\nraising\n")
    kit("handout", folder / "sums.ipynb", "--roster", folder / "roster.csv", "-o", folder / "week")
    return folder


@pytest.mark.slow
def test_grading_judges_as_self_study_does(course):
    for path in course.glob("week/students/*/sums.ipynb"):
        assert "make_classification" not in path.read_text("utf-8")
        body = ATTEMPTS[path.parent.name][0]
        path.write_text(str(Copy(path).edit("...  # Your code here", body)), "utf-8")
    kit("grade", course / "week", course / "week/students", "-o", course / "marks")
    points = {id: row["forecast"] for id, row in read_gradebook(course / "marks").items()}
    assert points == {"honest": "1", "hopeful": "0", "raising": "0"}
    for id in points:
        assert ATTEMPTS[id][2] in (course / f"marks/feedback/{id}.html").read_text("utf-8")
    page = re.sub(r"(<[^>]*>|\s)+", " ", (course / "marks/class.html").read_text("utf-8"))
    assert "Wrong estimate : 1 student" in page and "stopped with an error : 1 student" in page
    type_in(course / "marks", hopeful={"forecast": "0.5"})
    kit("grade", course / "week", "-o", course / "marks")
    assert ATTEMPTS["hopeful"][2] in (course / "marks/feedback/hopeful.html").read_text("utf-8")


def test_the_secret_draws_the_tables_and_the_students_process_gets_no_labels(course, tmp_path):
    def truth_in(private):
        return draw_lab_data(load_key(private), tmp_path)["forecast"].keywords["truth"]

    truth = truth_in(course / "week/private")
    assert truth.tobytes() not in (tmp_path / "forecast").read_bytes()
    stored = json.loads((course / "week/private/key.json").read_text("utf-8"))
    (tmp_path / "key.json").write_text(json.dumps(stored | {"secret": "0" * 32}), "utf-8")
    assert (truth_in(tmp_path) != truth).any()
