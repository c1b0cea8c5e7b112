"""What an instructor types into the gradebook is kept, or refused aloud."""

import pytest

from kit.course.gradebook import BOOK, write_gradebook
from kit.course.grading import Mark, Sheet
from kit.course.questions import Question
from kit.course.roster import Student
from kit.errors import InputError
from tests.course.classroom import read_gradebook


@pytest.fixture
def regrade(tmp_path):
    """Grade, put her version in the gradebook's place, and grade again."""
    questions = [Question("why", 2, "cell", "Why?")]
    marks = {"why": Mark("to mark", text="Because.")}
    sheets = [Sheet(Student(id), marks, handed_in=True) for id in ("ann", "ben")]

    def run(text):
        write_gradebook(tmp_path, sheets, questions, "handout")
        (tmp_path / BOOK).write_text(text)
        write_gradebook(tmp_path, sheets, questions, "handout")
        return read_gradebook(tmp_path)

    return run


def test_comments_that_look_like_blanks_are_kept(regrade):
    rows = regrade("id,why,late\nann,1,N/A\nben,,?\n")
    assert [row["late"] for row in rows.values()] == ["N/A", "?"]


def test_a_total_that_is_typed_over_is_refused_and_a_true_sum_is_not(regrade):
    assert regrade("id,why,total\nann,1.5,1.5\nben,2,\n")["ben"]["total"] == "2"
    assert regrade("id,why,total\nann,1,1.5\nben,2,2\n")["ann"]["total"] == "1"  # merely stale
    with pytest.raises(InputError, match="row 2, total: 1 is not the sum"):
        regrade("id,why,total\nann,1,1\nben,2,1\n")


def test_headings_may_change_their_letter_case(regrade):
    ann = regrade("ID,Why\nann,1.5\nben,\n")["ann"]
    assert (ann["why"], ann["total"], ann["status"]) == ("1.5", "1.5", "graded")
    assert "Why" not in ann


@pytest.mark.parametrize(("mark", "status"), [(2, "graded"), (3, "needs a look")])
def test_filling_the_gaps_settles_a_row_unless_a_mark_is_out_of_range(tmp_path, mark, status):
    def regrade():
        sheet = Sheet(Student("ann"), {"sum": Mark("not found")}, handed_in=True)
        sheet.doubt("ValueError: 7 is outside 0 to 1.")  # her notebook's words decide nothing
        return write_gradebook(tmp_path, [sheet], [Question("sum", 2, "cell", "")], "handout")

    regrade()
    (tmp_path / BOOK).write_text(f"id,sum\nann,{mark}\n")
    assert regrade()[0].status == status


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ann,#REF!\nben,1", "row 1, why: '#REF!' is not a mark"),
        ("ann,2\nben,1\nann,", "row 3 is a second row for 'ann'"),
    ],
)
def test_a_mark_that_would_be_lost_stops_the_regrade(regrade, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        regrade(f"id,why\n{rows}\n")
    assert rows in (tmp_path / BOOK).read_text()
