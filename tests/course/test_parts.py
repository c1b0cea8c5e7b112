"""Unit tests of the parts of grading: student copies, limits, archives, owners and rosters."""

import io
import zipfile

import nbformat
import pytest
from nbformat import v4

from kit.course import grading, inbox
from kit.course.answers import RunResult, run_submission
from kit.course.assignment import Assignment
from kit.course.cell_dependencies import skip_unneeded_cells
from kit.course.cell_runner import CellToRun
from kit.course.inbox import SubmittedFile, read_submitted_files
from kit.course.key import Key
from kit.course.owners import find_owners
from kit.course.process import RunLimits
from kit.course.questions import as_master
from kit.course.roster import Student, read_roster
from kit.course.student_copy import for_grading
from kit.course.submissions import sort_files
from kit.errors import InputError
from kit.notebook.builtin import lessons
from kit.notebook.cells import only_solution, role
from tests.course import classroom


def master_of(*sources):
    return as_master(v4.new_notebook(cells=[v4.new_code_cell(s) for s in sources]), "mine")


@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_no_lesson_hands_out_a_solution_or_looks_edited(path, tmp_path):
    master = as_master(nbformat.read(path, 4), path.stem)
    handout = for_grading(master, {"seed": 7}, {})
    nbformat.validate(handout)
    text = "\n".join(cell.source for cell in handout.cells)
    assert "SOLUTION" not in text and "hint=" not in text and "seed: int = 7" in text
    for cell in master.cells:
        if role(cell) == "solution":
            between = cell.source.partition("BEGIN SOLUTION")[2].partition("### END")[0].strip()
            assert between and between not in text and only_solution(cell.source) not in text
    assert "define_lab" not in text
    nbformat.write(handout, tmp_path / path.name)
    (file,), assignment = read_submitted_files(tmp_path), Assignment(master, {}, True)
    assert not any(assignment.text_around(file.cells, q.answer_cell) for q in assignment.questions)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["### BEGIN SOLUTION\nx = 1"], "cell 1: every BEGIN SOLUTION"),
        (["### BEGIN SOLUTION\nx = 1\n### END SOLUTION\ncheck('a', x)"], "its own cell"),
        (["check('a', 1)", "check('a', 2)"], "must be unique"),
    ],
)
def test_a_notebook_that_could_leak_or_miscount_is_refused(sources, message):
    with pytest.raises(InputError, match=message):
        master_of(*sources)


@pytest.mark.parametrize("points", ["three", -1, None, float("nan")])
def test_points_that_are_no_number_from_zero_up_are_refused(points):
    cell = v4.new_code_cell("check('a', 1)", metadata={"nbgrader": {"points": points}})
    with pytest.raises(InputError, match="cell 1: its points must be a number"):
        as_master(v4.new_notebook(cells=[cell]), "mine")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = b'1' * 900_000_000; time.sleep(60)", "MB of memory"),
        ("for _ in range(9000): print('x' * 10**5); time.sleep(0.005)", "printed or wrote"),
        ("open('big', 'w').write('x' * 10**7); time.sleep(60)", "printed or wrote"),
    ],
)
def test_a_greedy_cell_is_stopped_and_later_answers_count(source, cause, tmp_path, preloaded):
    master = master_of("### BEGIN SOLUTION\ny = 1\n### END SOLUTION", "check('y', y)")
    cells = [v4.new_code_cell(text) for text in (f"import time\n{source}", "y = 5")]
    result = run_submission(
        cells,
        Assignment(master, {}, False),
        {},
        RunLimits(tmp_path / "none", 120, 600, 2),
    )
    assert result.answers["y"]["answer"] == 5
    assert "Cell 1 was stopped" in result.problems[0] and cause in result.problems[0]


def test_a_regrade_runs_again_only_if_an_included_file_changed(tmp_path, monkeypatch):
    def pretend(*_):
        runs.append(1)
        return RunResult({"q": {"status": "received", "answer": 1, "tolerance": 0}}, [])

    runs, counts = [], []
    for name in ("run_submission", "run_solution"):
        monkeypatch.setattr(grading, name, pretend)
    master = master_of("### BEGIN SOLUTION\na = 1\n### END SOLUTION", "check('q', a)")
    key = Key("00", {"mine": Assignment(master, {}, False, blank_fails=True)}, {})
    (files := tmp_path / "files").mkdir()
    for size in "112":
        (files / "size.txt").write_text(size)
        handed_in = [SubmittedFile("ann/mine.ipynb", master.cells)]
        grading.grade(key, sort_files(handed_in, key), RunLimits(files, 9), cache=tmp_path / "runs")
        counts.append(len(runs))
    assert counts == [2, 2, 4]


@pytest.mark.parametrize(
    ("student_cell", "kept"),
    [
        ("def f(b): return mean(b)", ""),
        ("answer = b", "a = make(seed); a.shuffle(); b = a.draw()"),
        ("answer = late()", "def late(): return c; c = slow(seed)"),
        ("%time answer = c", "def late(): return c; c = slow(seed)"),
        ("answer = eval('c')", "def late(): return c; c = slow(seed)"),
    ],
)
def test_only_the_given_cells_that_an_answer_needs_are_run(student_cell, kept):
    given = ["a = make(seed)", "a.shuffle()", "b = a.draw()", "def late(): return c"]
    given += ["c = slow(seed)", "from statistics import mean\nd = slow(seed)"]
    steps = skip_unneeded_cells([CellToRun(source, "") for source in [*given, student_cell]], given)
    *run, imports, last = (step.source for step in steps)
    assert "; ".join(run) == kept and imports.endswith("import mean") and last == student_cell


def test_a_graded_check_confirms_only_the_form(capsys):
    from kit.lesson import check

    for answer, status in [(-1.0, "received"), ([1], "misshapen"), (..., "blank")]:
        check("00-marks", answer, form="a number")
        assert f"'status': '{status}'" in capsys.readouterr().out


def test_words_in_a_new_cell_below_count_as_the_answer(tmp_path):
    notebook = nbformat.read(classroom.write_master(tmp_path), 4)
    master = Assignment(as_master(notebook, "sums"), {}, False)
    cells, question = list(master.blank), master.questions[-1]
    assert master.written_answer(cells, question.id) == ""
    cells.insert(13, v4.new_markdown_cell("My words."))
    assert master.written_answer(cells, question.id) == "My words."
    assert master.written_answer(cells[:12], question.id) is None
    cells.insert(12, v4.new_code_cell("# More above."))
    assert master.written_answer(cells, question.id) == "# More above.\n\nMy words."
    assert master.added_beside(cells, "sums-1") == []
    cells.insert(8, v4.new_code_cell("total = 5"))  # below the check
    assert master.added_beside(cells, "sums-1") == [8]


def test_a_zip_is_read_within_bounds_and_never_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_FILE", 10_000)
    good, inner = '{"cells": [{"cell_type": "code", "source": "1"}]}', io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("a.ipynb", good)
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge.ipynb", " " * 10**7)
        archive.writestr("ann.zip", inner.getvalue())
        archive.writestr("torn.zip", inner.getvalue()[:40])
        archive.writestr("../up.ipynb", good)
    files = {
        file.path: file.problem or file.text for file in read_submitted_files(tmp_path / "all.zip")
    }
    assert files == {
        "../up.ipynb": "1",
        "ann.zip/a.ipynb": "1",
        "huge.ipynb": "It is too large to read",
        "torn.zip": "It is a damaged zip",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["all.zip"]


@pytest.mark.parametrize(
    ("path", "id"),
    [
        ("Ann Lee_123_assignsubmission_file_/01_x.ipynb", "01"),
        ("Ann Lee Smith_1_assignsubmission_file_/01_x.ipynb", "1"),
        ("leeann_4711_99_01_x-1.ipynb", "01"),
        ("Week 1_s4711_attempt_2026-01-01_01_x.ipynb", "s4711"),
        ("export/1/01_x.ipynb", "1"),
        ("JOSE-NUNEZ.ipynb", "s4711"),
        ("01_x (1).ipynb", None),
    ],
)
def test_platforms_file_names_are_understood(path, id):
    people = [
        Student("01", "Ann Lee"),
        Student("1", "Ann Lee Smith"),
        Student("s4711", "José Núñez"),
    ]
    key = Key("00", {"01_x": Assignment(master_of(), {}, True)}, {f"{s.id}-f": s for s in people})
    student = find_owners([SubmittedFile(path)], key)[0].student
    assert (student and student.id) == id


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Surname;First name;ID number\nLee;Ann;007\n", [Student("007", "Ann Lee")]),
        ("name\nAnn Lee\nBo\n", [Student("Ann Lee", "Ann Lee"), Student("Bo", "Bo")]),
        ("Email,Name\na@b.example,Ann\n", [Student("a@b.example", "Ann")]),
        ("id,name\n1,Ann\n1,Bo\n", "row 2 repeats"),
        ("id,name\n1,Ann\n,Bo\n", "row 2 has no ID"),
        ("id,given name,surname\nNA,nan,NULL\n", [Student("NA", "nan NULL")]),
        ("name,id\nAl,k9\nJo,1\nSum,2\n", [*map(Student, ["k9", "1", "2"], ["Al", "Jo", "Sum"])]),
        ("name\nOrr, Al\nPak, Jo\n", [Student(name, name) for name in ("Orr, Al", "Pak, Jo")]),
        ("name,email\nAl,a@b.example\nJo,j@b.example\nYi Sum,\n", "row 3 has no ID"),
        ("matrikel,name\n1,Ann\n", "--id"),
    ],
)
def test_rosters(tmp_path, text, expected):
    (path := tmp_path / "roster.csv").write_text(text)
    if isinstance(expected, list):
        assert read_roster(path).students == expected
    else:
        with pytest.raises(InputError, match=expected):
            read_roster(path)


def test_a_doubtful_line_of_a_roster_is_named_with_advice_that_can_be_followed(tmp_path):
    (tmp_path / "class.csv").write_text("name,id\nAl Orr,a1\nJo Pak,j2\nYi Sum\n")
    with pytest.raises(InputError, match=r"line 4 \('Yi Sum'\)") as refusal:
        read_roster(tmp_path / "class.csv")
    assert "--skip" not in str(refusal.value)


def test_a_roster_that_is_no_known_text_gets_advice_that_can_be_followed(tmp_path):
    (tmp_path / "class.csv").write_bytes("id,name\n1,Françoise Mérê\n".encode("mac-roman"))
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        read_roster(tmp_path / "class.csv")
