"""Test the ordinary events of a term: faulty IDs, pairs, missing work and a corrected key."""

import json
import zipfile
from pathlib import Path

import pytest

from kit.course.key import load_key
from kit.course.roster import Student
from tests.course.classroom import Copy, exercise, kit, refusal, type_in, write
from tests.course.small_course import BOOK, LOOK, WHY, Course, cells, uploaded

UPDATE = ["handout", "hw.ipynb", "-o", "h", "--update"]


@pytest.fixture
def course(runs):
    return Course(shared=True)


def seed_in_notebook(typed):
    """Run the shared notebook up to its parameters, as a student would, and return the seed."""
    copy, variables = Copy(Path("h/students/hw.ipynb")), {}
    code = [cell["source"] for cell in copy.cells if cell["cell_type"] == "code"]
    exec("\n".join(code[:3]).replace('student_id = ""', f"student_id = {typed!r}"), variables)
    return variables["seed"]


def correct(old, new):
    """Change the instructor's notebook."""
    path = Path("hw.ipynb")
    path.write_text(str(Copy(path).edit(old, new)), "utf-8")


def test_any_of_a_students_ids_gives_the_seed_that_grades_it(runs):
    write(exercise("q0", 1), "check('a', q0)")
    Path("class.csv").write_text("Student,ID,SIS Login ID\nAnn,410155,alee\nBen,410255,broy")
    Path("data.txt").write_text("1")
    kit(*UPDATE[:-1], "--roster", "class.csv", "--shared", "--include", "data.txt")
    key, text = load_key(Path("h/private")), Path("h/students/hw.ipynb").read_text("utf-8")
    ann, ben = (key.values("hw", student)["seed"] for student in key.students.values())
    assert [*map(seed_in_notebook, ["410155", " ALee", 410255])] == [ann, ann, ben] and ann != ben
    assert seed_in_notebook("alee, broy") == seed_in_notebook("broy,alee")
    assert not any(secret in text for secret in (key.secret, "alee", "410155"))
    with zipfile.ZipFile("h/students.zip") as archive:
        assert archive.read("hw.ipynb").decode() == text and archive.read("data.txt") == b"1"
    for typed, message in {"": "Type your student ID", "cfox": "'cfox' is not on the"}.items():
        with pytest.raises(ValueError, match=message):
            seed_in_notebook(typed)

    Path("late.csv").write_text("Student,ID,SIS Login ID\nCy,410355,cfox")
    kit(*UPDATE[:-1], "--roster", "late.csv")
    assert seed_in_notebook("cfox") not in (ann, ben) and seed_in_notebook("alee") == ann


@pytest.mark.parametrize(
    ("typed", "note"),
    [("", "no student ID"), ("bne", "'bne' in it is not on"), ("ann", "has the ID of ann")],
)
def test_a_missing_mistyped_or_borrowed_id_is_flagged(course, typed, note):
    book = course.grade(ann=course.work("ann", why=""), ben=course.work(typed, why=""))
    assert book["ben"]["status"] == LOOK and note in book["ben"]["notes"]
    assert uploaded() == {"ann": "2"}


def test_without_a_roster_the_typed_id_gives_the_data(runs):
    course = Course(roster=False, shared=True)
    assert seed_in_notebook("X1") == load_key(Path("h/private")).values("hw", Student("x1"))["seed"]
    book = course.grade(ann=course.work("x1"), ben=course.work("X1"), cyd=course.work("x3"))
    assert [row["status"] for row in book.values()] == [LOOK, LOOK, "to mark"]


def test_a_pair_gets_one_mark_each_unless_the_partner_disagrees(course):
    course.grade(ann=course.work("ann, ben", why=""))
    assert uploaded() == {"ann": "2", "ben": "2"}
    book = course.grade(ben=course.work("ben", b=2, why=""))
    assert uploaded() == {"ben": "1"} and "handed in separately" in book["ann"]["notes"]


def test_a_partner_who_is_only_named_is_not_missing(runs):
    course = Course()
    book = course.grade_files([("ann/hw with ben.ipynb", course.work("ann", why=""))])
    assert cells(book["ben"]) == ["2", LOOK] and uploaded() == {"ann": "2"}
    assert book["cyd"]["status"] == "missing"


def test_a_reset_of_one_partner_keeps_the_notebook_that_the_other_handed_in(course):
    course.grade(ann=course.work("ann, ben", why=""))
    type_in(BOOK, ben={"status": "reset"})
    kit("grade", "h", "-o", BOOK, "--zero-missing")
    assert uploaded()["ann"] == "2"


def test_a_written_question_with_no_points_waits_for_no_mark(course):
    course.grade(ann=course.work("ann"))
    master = Copy(Path("hw.ipynb"))
    master.find("Thus.")["metadata"] = {"nbgrader": {"points": 0}}
    Path("hw.ipynb").write_text(str(master), "utf-8")
    kit(*UPDATE)
    assert cells(course.regrade()["ann"]) == ["2", "graded"] and uploaded() == {"ann": "2"}


def test_zeros_for_missing_work_wait_for_unclaimed_files_and_give_way_to_late_work(course):
    course.grade_files([("ann/hw.ipynb", course.work("ann", why="")), ("x.ipynb", course.work(""))])
    course.regrade(options=["--zero-missing"])
    assert uploaded() == {"ann": "2"} and "until you have looked at 'x.ipynb'" in course.said
    type_in(BOOK, **{"x.ipynb": {"status": "graded"}})
    course.grade(ben=course.work("ben", why=""))
    assert uploaded() == {"ann": "2", "ben": "2", "cyd": "0", "dot": "0"}
    course.grade(cyd=course.work("cyd", why=""))
    assert uploaded()["cyd"] == "2"
    course.regrade(options=["--no-zero-missing"])
    assert "dot" not in uploaded()


def test_typing_graded_fills_empty_cells_but_skips_no_written_answer(course):
    course.grade(ann=course.work("ann", a="oops", why=""), ben=course.work("ben", a="oops"))
    type_in(BOOK, **{id: {"status": "graded"} for id in ("ann", "ben", "cyd")})
    assert cells(course.regrade()["ben"], "a", WHY, "status") == ["0", "", "to mark"]
    assert uploaded() == {"ann": "1", "cyd": "0"} and "ben is not graded until" in course.said


def test_a_corrected_key_keeps_the_data_and_the_marks_and_flags_an_overridden_one(course):
    course.grade(**{id: course.work(id, a=2) for id in ("ann", "ben")})
    type_in(BOOK, ann={WHY: "1"}, ben={WHY: "1", "a": "0.5"})
    seed = seed_in_notebook("ann")
    correct("q0 = 1", "q0 = 2")
    correct("## Why?", "## Why is it so?")
    refusal("add --update", *UPDATE[:-1])
    kit(*UPDATE)
    book = course.regrade()
    assert uploaded() == {"ann": "3"} and seed_in_notebook("ann") == seed
    assert "changed from 0 to 1 since you typed 0.5" in book["ben"]["notes"]
    assert "Why is it so?" in Path("h/students/hw.ipynb").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed: int = 0", "seed: int = 0\nn = 3", "cell 1 has changed"),
        ("check('a'", "check('c'", "no longer has the question 'a'"),
        ("## End", "### BEGIN SOLUTION\nSo.\n### END SOLUTION", "cannot add, remove or reorder"),
    ],
)
def test_an_update_that_the_students_copies_cannot_follow_is_refused(course, old, new, message):
    before = Path("h/private/key.json").read_bytes()
    correct(old, new)
    refusal(message, *UPDATE)
    assert Path("h/private/key.json").read_bytes() == before


def test_a_saved_file_is_applied_once_and_cannot_silently_replace_another_mark(course):
    def saved(id, value, handout=None):
        handout = handout or load_key(Path("h/private")).fingerprint
        edit = {"id": id, "kind": "mark", "student": "ann", "version": "", "question": WHY}
        edit |= {"answer": answer, "value": value, "earlier": [""]}
        Path("m.json").write_text(json.dumps({"format": 1, "handout": handout, "edits": [edit]}))
        return ["grade", "h", "m.json", "-o", BOOK]

    course.grade(ann=course.work("ann"))
    store = json.loads((BOOK / ".kit-grading.json").read_text())
    (version,) = store["records"]["ann"]["versions"].values()
    answer = version["answers"][WHY]
    kit(*saved("first", "1"))
    assert uploaded() == {"ann": "3"}
    type_in(BOOK, ann={WHY: "0.5"})
    kit(*saved("first", "1"))
    assert uploaded() == {"ann": "2.5"}
    kit(*saved("second", "0"))
    assert "'0' replaced '0.5'" in course.regrade()["ann"]["notes"] and not uploaded()
    refusal("another handout", *saved("third", "1", handout="0"))
    refusal("is damaged", *saved("third", "nan"))
