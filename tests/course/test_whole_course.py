"""Test the commands from a roster to a gradebook, with every kind of submission."""

import csv
import json
import random
import re
import shutil
import zipfile
from contextlib import chdir

import pytest

from tests.course import classroom
from tests.course.classroom import WRITTEN, Copy, kit, read_gradebook, refusal

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("course")]
TIMEOUT = 10
NAMES = {
    "007": "Zoë Müller, Jr.",
    "blank": '=HYPERLINK("x")',
    "wrong": "../../etc/<script>",
    **dict.fromkeys(["neighbour", "edited", "doubled", "stripped", "renamed", "damaged"], ""),
    **dict.fromkeys(["looping", "crashing", "twice", "borrower", "pdf", "absent"], ""),
}


def numbers_of(copy):
    """Return the random numbers that a student's copy draws from its seed."""
    random.seed(int(re.search(r"= (\d+)", copy.find("seed: int")["source"])[1]))
    return [random.randrange(10**9) for _ in range(5)]


def submissions(students):
    """Return the contents of the class's archive by path, with one mishap for each student."""

    def copy(id):
        return Copy(next(students.glob(f"{id}*/sums.ipynb")))

    edited = copy("edited").answered()
    edited.find("seed: int")["source"] = "seed: int = 1"
    doubled = copy("doubled")
    blank_twin = dict(doubled.find("total = ..."))
    doubled.answered().cells.insert(doubled.cells.index(doubled.find("check('sum'")), blank_twin)
    stripped = copy("stripped").answered(why="No metadata <b>here</b>.")
    for part in (stripped.data, *stripped.cells):
        part["metadata"] = {}
        part.pop("id", None)
    return {
        "Zoe Muller Jr_81_assignsubmission_file_/sums.ipynb": copy("007").answered(
            why="It commutes."
        ),
        "blank/sums.ipynb": copy("blank"),
        "wrong/sums.ipynb": copy("wrong").answered("sum(numbers[1:])", "x * x"),
        "neighbour_sums.ipynb": copy("neighbour").answered(sum(numbers_of(copy("007")))),
        "edited/sums.ipynb": edited.add("seed = 2", before="size = "),
        "doubled/sums.ipynb": doubled,
        "stripped/sums.ipynb": stripped,
        "../../final FINAL (2).ipynb.txt": copy("renamed").answered(),
        "damaged/sums.ipynb": str(copy("damaged").answered())[:500],
        "looping/sums.ipynb": copy("looping").answered("0\nimport time\nwhile True: time.sleep(1)"),
        "crashing/sums.ipynb": copy("crashing")
        .answered()
        .add("import os; os._exit(1)", before="def d"),
        "twice/sums.ipynb": copy("twice").answered(total=0),
        "twice/sums (1).ipynb": copy("twice").answered(),
        "twice/.ipynb_checkpoints/sums.ipynb": copy("twice"),
        "borrower/sums.ipynb": copy("007").answered(sum(numbers_of(copy("007")))),
        "pdf/sums.pdf": "%PDF",
        "stranger.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": "1"}]}),
        "index.html": "<html>",
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory, run_kit, preloaded):
    folder = tmp_path_factory.mktemp("course") / "a" / "été 2026"
    folder.mkdir(parents=True)
    classroom.write_master(folder)
    with (folder / "roster.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("Student ID", "Name"), *NAMES.items()])
    options = ["--roster", "roster.csv", "--include", "size.txt", "-o", "week1"]
    with chdir(folder):
        kit("handout", "sums.ipynb", *options)
    with zipfile.ZipFile(folder / "lms.zip", "w") as archive:
        for name, content in submissions(folder / "week1" / "students").items():
            archive.writestr(name, str(content))
    done = run_kit("grade", "week1", "lms.zip", "--timeout", TIMEOUT, "-o", "marks", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize(
    ("id", "total", "status"),
    [
        ("007", "3", "to mark"),
        ("blank", "0", "graded"),
        ("wrong", "0", "graded"),
        ("neighbour", "2", "graded"),
        ("edited", "3", "graded"),
        ("doubled", "3", "graded"),
        ("stripped", "3", "to mark"),
        ("renamed", "3", "graded"),
        ("damaged", "", "needs a look"),
        ("looping", "2", "needs a look"),
        ("crashing", "3", "graded"),
        ("twice", "3", "needs a look"),
        ("borrower", "2", "needs a look"),
        ("pdf", "", "needs a look"),
        ("absent", "", "missing"),
        ("stranger.ipynb", "", "needs a look"),
    ],
)
def test_every_kind_of_submission_gets_its_due(course, id, total, status):
    book = read_gradebook(course / "marks")
    assert (book[id]["total"], book[id]["status"]) == (total, status), book[id]
    assert book[id]["notes"] or status != "needs a look"
    assert len(book) == len(NAMES) + 1


def test_students_receive_no_solution_and_nothing_private(course):
    secret = json.loads((course / "week1/private/key.json").read_text())["secret"]
    hidden = [classroom.SUM, classroom.DOUBLE, classroom.MODEL_ANSWER, classroom.HIDDEN, secret]
    answer = str(sum(numbers_of(Copy(next(course.glob("week1/students/007*/sums.ipynb"))))))
    files = [p for p in course.glob("week1/students/**/*") if p.is_file()]
    assert {path.name for path in files} == {"sums.ipynb", "size.txt"}
    for path in [*files, *course.glob("marks/feedback/*")]:
        text = path.read_text("utf-8")
        assert not [s for s in [*hidden, answer, "AN OLD OUTPUT", "SOLUTION"] if s in text], path
        assert "Müller" not in text or path.relative_to(course).parts[2].startswith("007")


def test_names_stay_text_and_inside_their_folders(course):
    book = read_gradebook(course / "marks")
    assert book["007"]["name"] == NAMES["007"] and book["blank"]["name"].startswith("'=")
    assert len(list(course.glob("week1/students/*"))) == len(NAMES)
    assert len(list(course.glob("marks/feedback/*.html"))) == len(NAMES)
    assert [path.name for path in course.parents[1].glob("*")] == ["a"]
    page = next(course.glob("marks/feedback/wrong*")).read_text("utf-8")
    assert "<script>" not in page and "Use every number." in page
    written = (course / "marks/written.html").read_text("utf-8")
    assert "It commutes." in written and "No metadata &lt;b&gt;here" in written


def test_typed_marks_survive_regrades_and_a_spreadsheet(course, tmp_path):
    marks = shutil.copytree(course / "marks", tmp_path / "marks")
    rows = [row | {"comment": ""} for row in read_gradebook(marks).values()]
    rows[0] |= {"id": "7", WRITTEN: "0,5", "comment": "très bien"}  # as Excel would save them
    rows[2] |= {"sum": "10"}
    next(row for row in rows if row["id"] == "twice")["status"] = "Graded"
    with (marks / "gradebook.csv").open("w", encoding="cp1252", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    command = ["grade", course / "week1", course / "lms.zip", "--timeout", TIMEOUT, "-o", marks]
    for _ in range(2):
        kit(*command)
        book = read_gradebook(marks)
        assert [book["007"][c] for c in ("total", "status", "comment")] == [
            "3.5",
            "graded",
            "très bien",
        ]
        assert book["wrong"]["total"] == "10" and "outside 0 to 1" in book["wrong"]["notes"]
        assert book["wrong"]["status"] == "needs a look"
        assert (book["twice"]["status"], book["borrower"]["status"]) == ("graded", "needs a look")

    book = marks / "gradebook.csv"
    book.write_text(before := book.read_text("utf-8").replace(",0.5,", ",good,"), "utf-8")
    refusal("'good' is not a mark", *command)
    assert book.read_text("utf-8") == before


def test_a_late_student_is_added_and_no_copy_is_overwritten(course, tmp_path):
    shutil.copytree(course / "week1", tmp_path / "week1")
    (mine := tmp_path / "week1/students/blank-hyperlink-x/sums.ipynb").write_text("my work")
    (tmp_path / "late.csv").write_text("id\nlate\nblank\n")
    options = ["--roster", tmp_path / "late.csv", "-o", tmp_path / "week1"]
    kit("handout", course / "sums.ipynb", *options)
    assert mine.read_text() == "my work" and (tmp_path / "week1/students/late/size.txt").exists()
    refusal("another handout", "handout", "00", *options)
