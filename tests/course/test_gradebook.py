"""Grading only adds, and what an instructor types is kept with the answer that it was for."""

import json
import random
import shutil
from pathlib import Path

import pytest

from kit.course.key import load_key
from kit.lesson.progress import WRITE_HERE
from tests.course.classroom import kit, read_gradebook, refusal, type_in, write_rows
from tests.course.small_course import BOOK, LOOK, STUDENTS, WHY, Course, cells, uploaded


@pytest.fixture
def course(runs):
    return Course()


@pytest.fixture
def graded(course):
    """Ann and Ben have both coded answers right, and their written ones wait for a mark."""
    course.grade(ann=course.work("ann"), ben=course.work("ben"))
    return course


def random_submissions(course, rng):
    """Return random files: versions, some under one path, and damaged, unclaimed or joint ones."""
    files = [("stranger.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": "1"}]}))]
    for id in rng.sample(STUDENTS, 3):
        for _ in range(rng.randint(1, 3)):
            typed = rng.choice([id, f"{id}, {rng.choice(STUDENTS)}"]) if course.shared else id
            answers = [*rng.choices([1, 2], k=2), rng.choice(["", "So.", "No."])]
            work = str(course.work(typed, *answers))
            name = rng.choice(["hw.ipynb", "hw (1).ipynb"])
            files.append((f"{id}/{name}", work[:99] if rng.random() < 0.15 else work))
    return files


def stored_paths(folder):
    store = json.loads((folder / ".kit-grading.json").read_text())
    return [file["path"] for file in store["submissions"]]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_and_division_of_the_submissions_gives_the_same_gradebook(runs, seed):
    course, rng = Course(roster=seed % 2, shared=seed >= 3), random.Random(seed)
    files, results = random_submissions(course, rng), set()
    for share_of_cuts in (0, 0.5, 1):
        output, batches = Path(f"g{share_of_cuts}"), [{}]
        order = [*files, rng.choice(files)]  # One file is graded twice.
        for name, content in rng.sample(order, len(order)):
            if batches[-1] and (name in batches[-1] or rng.random() < share_of_cuts):
                batches.append({})
            batches[-1][name] = content
        for batch in batches:
            book = course.grade_files(batch.items(), output)
        assert {name.partition("/")[0] for name, _ in files[1:]} <= book.keys()
        made = [*sorted(output.glob("*.csv")), *sorted(output.glob("**/*.html"))]
        results.add(tuple(path.read_bytes() for path in made))
    assert len(results) == 1

    # Resetting one row removes nobody else's work.
    id, before = files[-1][0].partition("/")[0], stored_paths(output)
    type_in(output, **{id: {"status": "reset"}})
    kit("grade", "h", "-o", output)
    assert stored_paths(output) == [path for path in before if not path.startswith(f"{id}/")]


@pytest.mark.parametrize("seed", range(4))
def test_a_typed_mark_counts_exactly_while_its_answer_stands(course, seed):
    """Work arrives at random, and marks are typed into sheets of any age."""
    rng, sheets = random.Random(seed), []
    answers = {id: frozenset() for id in STUDENTS[:3]}
    typed = {}  # By student and answer.
    for _ in range(8):
        id, why = rng.choice(list(answers)), rng.choice(["So.", "No."])
        answers[id] |= {why}
        book = course.grade(**{id: course.work(id, why=why)})
        for id, answer in answers.items():
            assert book[id][WHY] == typed.get((id, answer), "")
            assert book[id]["a"] == ("1" if answer else "")
            if (id, answer) not in typed and any(id == marked for marked, _ in typed):
                assert book[id]["status"] == LOOK and id not in uploaded()
        sheets.append((book, dict(answers)))
        (sheet, shown), id = rng.choice(sheets), rng.choice(list(answers))
        typed[id, shown[id]] = mark = f"0.{len(sheets)}"
        write_rows(BOOK, sheet | {id: sheet[id] | {WHY: mark}})


def test_a_late_file_leaves_the_other_marks_and_pages_as_they_are(graded):
    type_in(BOOK, ann={WHY: "1", "comment": "Good"})
    before, page = graded.regrade(), (BOOK / "feedback/ben.html").read_bytes()
    after = graded.grade(cyd=graded.work("cyd", why=""))
    assert (after["ann"], after["ben"]) == (before["ann"], before["ben"])
    assert uploaded() == {"ann": "3", "cyd": "2"}
    assert (BOOK / "feedback/ben.html").read_bytes() == page


def test_a_late_file_in_the_folder_of_the_class_is_known_without_a_roster(runs):
    course = Course(roster=False)
    course.grade_files((f"week/{id}/hw.ipynb", course.work(id)) for id in ("ann", "ben"))
    assert list(course.grade_files([("week/cyd/hw.ipynb", course.work("cyd"))])) == STUDENTS[:3]


def test_the_folder_of_the_class_is_known_however_the_files_are_divided(runs):
    course = Course(roster=False)
    paths = {"ann": "week/ann.ipynb", "ben": "week/ben.ipynb", "cyd": "cyd/hw.ipynb"}
    files = [(path, course.work(id)) for id, path in paths.items()]
    together = course.grade_files(files, BOOK.with_name("together"))
    for name, order in [("forwards", files), ("backwards", files[::-1])]:
        books = [course.grade_files([file], BOOK.with_name(name)) for file in order]
        assert sorted(books[-1]) == sorted(together) == STUDENTS[:3]
    # Among several students' folders, it may as well hold one student's drafts.
    doubtful = course.grade_files([*files, ("dot/hw.ipynb", course.work("dot"))])["week"]
    assert doubtful["status"] == LOOK and "taken as one student's" in doubtful["notes"]


def test_the_upload_is_offered_only_once_it_has_a_student(runs):
    course = Course()
    course.grade(ann=course.work("ann"))
    assert not uploaded() and "final so far" not in course.said
    course.grade(ben=course.work("ben", why=""))
    assert list(uploaded()) == ["ben"] and "final so far" in course.said


def test_zeros_for_missing_work_give_way_to_work_that_arrives(graded):
    type_in(BOOK, cyd={"a": "0", "b": "0", WHY: "0"})
    assert cells(graded.regrade()["cyd"]) == ["0", "graded"]
    cyd = graded.grade(cyd=graded.work("cyd", why=""))["cyd"]
    assert cells(cyd) == ["2", LOOK] and "since you typed 0" in cyd["notes"] and not uploaded()
    type_in(BOOK, cyd={"status": "graded"})
    assert cells(graded.regrade()["cyd"]) == ["2", "graded"]


@pytest.mark.parametrize(("question", "change"), [(WHY, {"why": "Anew."}), ("a", {"a": 2})])
def test_a_new_answer_needs_a_new_mark_and_the_other_marks_stay(graded, question, change):
    type_in(BOOK, ann={"a": "0.5", "b": "0.25", WHY: "0.5"})
    assert cells(graded.regrade()["ann"]) == ["1.25", "graded"]
    ann = graded.grade(ann=graded.work("ann", **change))["ann"]
    assert ann[question] != "0.5" and cells(ann, "b", "status") == ["0.25", LOOK]
    assert change.get("why", "Because.") in (BOOK / "written.html").read_text("utf-8")
    type_in(BOOK, ann={question: "0.75"})
    assert cells(graded.regrade()["ann"]) == ["1.5", "graded"]


def test_marks_for_a_file_that_cannot_run_are_tied_to_that_file(graded):
    def with_pdf(text):
        return graded.grade_files([("cyd/hw.pdf", text), ("ann/hw.ipynb", graded.work("ann"))])

    with_pdf("%PDF one")
    type_in(BOOK, cyd={"a": "1", "b": "1", WHY: "1"})
    assert cells(with_pdf("%PDF one")["cyd"]) == ["3", "graded"]
    assert cells(with_pdf("%PDF two")["cyd"]) == ["", LOOK]


@pytest.mark.parametrize("has_versions", [True, False])
def test_a_stale_sheet_loses_neither_set_of_marks(course, has_versions):
    stale = course.grade(ann=course.work("ann", 2, 2), ben=course.work("ben"))
    type_in(BOOK, ben={WHY: "1", "comment": "Good"})
    course.grade(ann=course.work("ann"), cyd=course.work("cyd"))
    stale["ann"][WHY] = "0.5"
    for row in () if has_versions else stale.values():
        del row["row version"]
    write_rows(BOOK, stale)
    book = course.regrade()
    assert [row["total"] for row in book.values()] == ["2.5", "3", "2", ""]
    assert book["ben"]["comment"] == "Good" and "was out of date" in course.said


def test_two_sheets_that_disagree_are_flagged_with_both_entries(graded):
    sheet = read_gradebook(BOOK)
    for mark, comment in (("1", "Good"), ("0.5", "Weak")):
        write_rows(BOOK, sheet | {"ann": sheet["ann"] | {WHY: mark, "comment": comment}})
        ann = graded.regrade()["ann"]
    assert cells(ann) == ["2.5", LOOK]
    assert "'0.5' replaced '1'" in ann["notes"] and "'Weak' replaced 'Good'" in ann["notes"]


def test_a_mark_is_taken_back_by_emptying_it_but_not_by_deleting_rows(graded):
    type_in(BOOK, ann={"a": "0", WHY: "1"}, ben={WHY: "1", "late": "N/A"})
    write_rows(BOOK, {"ann": graded.regrade()["ann"] | {"a": ""}})
    graded.regrade()
    (BOOK / "gradebook.csv").unlink()
    book = graded.regrade()
    assert uploaded() == {"ann": "3", "ben": "3"} and book["ben"]["late"] == "N/A"


def test_a_file_that_is_moved_to_its_owner_leaves_no_row_behind(graded):
    nameless = json.dumps({"cells": [{"cell_type": "code", "source": "q0 = 1\nq1 = 1"}]})
    assert "final.ipynb" in graded.grade_files([("final.ipynb", nameless)])
    book = graded.grade(cyd=nameless)
    assert list(book) == STUDENTS and book["cyd"]["total"] == "2"


def test_reset_removes_the_files_of_one_row(graded):
    graded.grade(ann=graded.work("ann", why="Graded by mistake."))
    type_in(BOOK, ann={"status": "reset"})
    book = graded.grade(ann=graded.work("ann", b=2))
    assert cells(book["ann"]) == ["1", "to mark"] and book["ben"]["total"] == "2"


@pytest.mark.parametrize(
    "ids", [("total", "status"), ("id", "name"), ("notes", "comment"), ("Total", "-x"), ("1", "2")]
)
def test_any_name_of_a_question_and_any_mark_survive_a_regrade(runs, ids):
    course = Course(ids, points=1000.125)
    first = course.grade(ann=course.work("ann"))
    assert course.regrade() == first and first["ann"]["total"] == "2000.25"
    heading = list(first["ann"])[2]
    type_in(BOOK, ann={heading: "0.0625", WHY: "1"})
    for _ in range(2):
        assert cells(course.regrade()["ann"], heading, "total") == ["0.0625", "1001.1875"]
    assert (BOOK / "feedback/ann.html").read_text("utf-8").count("Marked by your") == 2


def test_a_gradebook_of_format_1_with_repeated_headings_opens(runs):
    course = Course(("total", "id"), points=1000.125)
    row = {"name": "", "notes": "", "points": {"total": 1000.125, "id": 1000.125, WHY: None}}
    stored = {"format": 1, "handout": load_key(Path("h/private")).fingerprint, "rows": {"ann": row}}
    BOOK.mkdir()
    (BOOK / ".kit-grading.json").write_text(json.dumps(stored))
    (BOOK / "gradebook.csv").write_text(f"id,name,total,id,{WHY},total\nann,,1000.12,5,1,2000.25\n")
    assert cells(course.grade(ann=course.work("ann"))["ann"]) == ["1006.125", "graded"]


@pytest.mark.parametrize("cell", ["Explain.", "## End"])
def test_an_answer_typed_into_the_text_around_its_cell_is_flagged(course, cell):
    ann = course.work("ann", why=WRITE_HERE).edit(cell, f"{cell}\nMy own words.")
    book = course.grade(ann=ann, ben=course.work("ben", why=WRITE_HERE))
    assert cells(book["ann"], WHY, "status") == ["", LOOK]
    assert cells(book["ben"], WHY, "status") == ["0", "graded"]
    assert "My own words." in (BOOK / "written.html").read_text("utf-8")


@pytest.mark.parametrize("title", ["Marks of week 1", "Marks of week 1;;"])
def test_a_sheet_may_be_respelled_and_trimmed(graded, title):
    text = f"{title}\nID;{WHY.upper()};late\nann;0,5;?\nben;;\n"
    (BOOK / "gradebook.csv").write_text(text)
    ann = graded.regrade()["ann"]
    assert cells(ann, "total", "status", "late") == ["2.5", "graded", "?"]
    assert WHY.upper() not in ann


def test_no_typed_entry_is_taken_for_a_units_row_or_a_total(graded):
    text = f'id,{WHY},comment\nann,,Total\nben,0.5,"Two\nlines, NA"\ncyd,0.5,Sum\n'
    (BOOK / "gradebook.csv").write_text(text)
    book = graded.regrade()
    typed = [cells(book[id], WHY, "comment") for id in STUDENTS[:3]]
    assert typed == [["", "Total"], ["0.5", "Two\nlines, NA"], ["0.5", "Sum"]]


@pytest.mark.parametrize(("mark", "status"), [("1", "graded"), ("3", LOOK)])
def test_filling_the_gaps_settles_a_row_unless_a_mark_is_out_of_range(course, mark, status):
    assert course.grade(ann=course.work("ann", a="oops", why=""))["ann"]["status"] == LOOK
    type_in(BOOK, ann={"a": mark})
    assert course.regrade()["ann"]["status"] == status


def test_a_total_may_be_typed_if_it_is_the_sum(graded):
    type_in(BOOK, ann={WHY: "0.5", "total": "2.5"})
    assert cells(graded.regrade()["ann"]) == ["2.5", "graded"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({WHY: "#REF!"}, f"row 2, {WHY}: '#REF!' is not a mark"),
        ({"total": "1"}, "row 2, total: 1 is not the sum"),
        ({"id": "ann"}, "row 2 is a second row for 'ann'"),
        ({"id": "zed", "row version": ""}, "row 2: 'zed' is not the ID of a student"),
        ({"row version": "v1"}, "row 2: 'v1' is not a version"),
    ],
)
def test_an_entry_that_would_be_lost_stops_the_regrade(graded, change, message):
    type_in(BOOK, ben=change)
    before = shutil.copytree(BOOK, Path("before"))
    refusal(message, "grade", "h", graded.last, "-o", BOOK)
    for name in ("gradebook.csv", ".kit-grading.json"):
        assert (BOOK / name).read_bytes() == (before / name).read_bytes()


def test_the_instructors_files_are_never_overwritten(graded, runs):
    page = BOOK / "feedback/ann.html"
    page.write_text(noted := page.read_text("utf-8") + "<p>See me.", "utf-8")
    refusal("ann.html would be overwritten", "grade", "h", graded.last, "-o", BOOK)
    assert page.read_text("utf-8") == noted

    shutil.rmtree("h/private/runs")
    runs.clear()
    Path("other/feedback").mkdir(parents=True)
    Path("other/feedback/ann.html").write_text("mine")
    refusal("ann.html would be overwritten", "grade", "h", graded.last, "-o", "other")
    assert not runs
