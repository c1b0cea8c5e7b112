"""Test each learning platform, from a synthetic roster and archive to the uploaded marks."""

import csv
import html
import io
import json
import re
import zipfile
from datetime import datetime

import pandas as pd
import pytest
from nbformat import v4

from kit.course import grading
from kit.course.answers import RunResult
from kit.course.assignment import Assignment
from kit.course.inbox import SubmittedFile
from kit.course.key import Key, load_key
from kit.course.owners import find_owners
from kit.course.questions import as_master
from kit.course.roster import read_roster
from tests.course.classroom import (
    Copy,
    exercise,
    kit,
    read_gradebook,
    refusal,
    type_in,
    write,
    write_rows,
)

# Two namesakes, one whose name is a month's, one who uploads twice, one who copies, one absent.
PEOPLE = [("Jo", "Li"), ("Jo", "Li"), ("May", "Li"), ("Zoë", "Ng"), ("Bob", "Roy"), ("Al", "Orr")]
USERS = ["li", "j_li", "mli", "zng", "broy", "aorr"]
# For each: the header, the rows that are no students, a student's row, and the path of an upload.
PLATFORMS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (76),HW (77),Current Score",
        [",,,,,Manual Posting,,", "    Points Possible,,,,,3.00,5.00,(read only)"],
        '"{last}, {first}",410{n},S{n},{user},A,1.00,,33',
        "{squeezed}_{late}410{n}_88{n}{turn}_hw with May Li.ipynb",
    ),
    "moodle": (
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade),Feedback comments",
        [],
        "Participant 50{n},{first} {last},{user}@x.edu,Submitted,,5.00,Yes,-,-,",
        "{first} {last}_50{n}_assignsubmission_file/May Li {turn}.ipynb",
    ),
    "blackboard": (
        "Last Name,First Name,Username,Student ID,Last Access,Availability,"
        "Quiz [Total Pts: 3 Score] |11,HW [Total Pts: 5 Score] |12",
        ["Kay,Prof,kay_previewuser,,2026-01-05 10:00:00,Yes,,"],
        "{last},{first},{user},900{n},2026-01-05 10:00:00,Yes,1.00,",
        "HW_1_2_{user}_attempt_2026-01-0{turn}-10-00-00_mli.ipynb",
    ),
    "brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,Quiz Points Grade <Numeric MaxPoints:3>,"
        "HW Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator",
        [],
        "#900{n},#{user},{last},{first},1,,#",
        "31{n}-88 - {first} {last} - May {turn}, 2026 1159 PM/hw.ipynb",
    ),
}
# The headings of the upload, the one that holds the mark, and the one that holds the username.
BACK = {
    "canvas": ("Student,ID,SIS User ID,SIS Login ID,Section,HW (77)", 5, 3),
    "moodle": (PLATFORMS["moodle"][0].removesuffix(",Feedback comments"), 4, 2),
    "blackboard": (PLATFORMS["blackboard"][0].replace("Quiz [Total Pts: 3 Score] |11,", ""), 6, 2),
    "brightspace": (
        "OrgDefinedId,Username,HW Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator",
        2,
        1,
    ),
}


def filled(pattern, n, turn=1):
    """Fill a pattern with the details of student n. `turn` numbers that student's uploads."""
    first, last = PEOPLE[n]
    late, squeezed = "LATE_" if n == 2 else "", f"{last}{first}".lower()
    fields = {"first": first, "last": last, "user": USERS[n], "squeezed": squeezed, "late": late}
    return pattern.format(n=n, turn=turn, **fields)


@pytest.fixture
def week(runs):
    """A notebook of five questions, whose answers are read rather than run. Returns the runs."""
    write(*(c for n in range(5) for c in (exercise(f"q{n}", 1), f"check('q{n}', q{n})")))
    return runs


def hand_in(tmp_path, platform, *, roster=True):
    """Write a roster, the handout and an archive in which student n earns n + 1 points."""
    header, others, row, path = PLATFORMS[platform]
    lines = [header, *others, *(filled(row, n) for n in range(len(PEOPLE)))]
    if platform == "canvas":
        lines.append('"Student, Test",4199,,9f2c,A,,,')
    encoding = "utf-16" if platform == "blackboard" else "utf-8-sig"
    (tmp_path / "class.csv").write_text("\n".join(lines), encoding)
    kit("handout", "hw.ipynb", "-o", "h", *(["--roster", "class.csv"] if roster else []))
    folders = list(json.loads((tmp_path / "h/private/key.json").read_text())["students"])
    assert len(folders) == (len(PEOPLE) if roster else 0)

    def work(whose, points):
        copy = Copy(tmp_path / "h/students" / (folders[whose] if roster else "") / "hw.ipynb")
        for n in range(points):
            copy.edit(f"q{n} = ...", f"q{n} = 1")
        return str(copy)

    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for n in range(4):
            archive.writestr(filled(path, n, 2), work(n, n + 1))
        archive.writestr(filled(path, 3, 1), work(3, 1))
        archive.writestr(filled(path, 4), work(5, 5))
        archive.writestr("index.html", "<html>")


def uploaded(tmp_path, platform):
    headings, mark, user = BACK[platform]
    header, *rows = csv.reader(io.StringIO((tmp_path / "g/upload.csv").read_text("utf-8")))
    assert ",".join(header).removesuffix(",Feedback comments") == headings
    if platform == "canvas":
        assert rows.pop(0) == ["    Points Possible", "", "", "", "", "5.00"]
    return {row[user].removeprefix("#").removesuffix("@x.edu"): row[mark] for row in rows}


def retype(tmp_path, change):
    rows = read_gradebook(tmp_path / "g")
    write_rows(tmp_path / "g", {id: change(row) for id, row in rows.items()})


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_mark_goes_back_to_the_right_student(platform, week, tmp_path):
    hand_in(tmp_path, platform)
    kit("grade", "h", "all.zip", "-o", "g")
    # Brightspace's archive tells namesakes apart by nothing that the roster holds.
    namesakes = {} if platform == "brightspace" else {"li": "1", "j_li": "2"}
    assert uploaded(tmp_path, platform) == namesakes | {"mli": "3"}
    notes = [row["notes"] for row in read_gradebook(tmp_path / "g").values()]
    assert notes[2] == ("The platform marks it as late." if platform == "canvas" else "")
    assert "Several versions" in notes[3] and "began as the handout of" in notes[4]
    assert "handed in nothing, but" in notes[5]

    own = {"status": "graded", "Comments": "- See <me>", "private": "lazy"}
    retype(tmp_path, lambda row: row | own)
    for _ in range(2):
        kit("grade", "h", "all.zip", "-o", "g")
    assert uploaded(tmp_path, platform) == dict(zip(USERS, "123450", strict=True))
    assert (tmp_path / "g/feedback.zip").exists() == (platform != "blackboard")
    if platform != "blackboard":
        path = filled(PLATFORMS[platform][3], 3, 2)
        with zipfile.ZipFile(tmp_path / "g/feedback.zip") as pages:
            page = pages.read(re.sub(r"(hw|May Li \d).*", "feedback.html", path)).decode()
            assert len(pages.namelist()) == 5
        assert "Zoë" in page and "4 of 5 points" in page
        assert ">- See &lt;me&gt;" in page and "lazy" not in page
    table = re.sub(r"(<[^>]*>|\s)+", " ", (tmp_path / "g/class.html").read_text("utf-8"))
    assert "q0 100% 5 0 0 0 0" in table and "q4 20% 1 0 0 4 0" in table


@pytest.mark.parametrize("platform", PLATFORMS)
def test_without_a_roster_an_account_is_one_student(platform, week, tmp_path):
    hand_in(tmp_path, platform, roster=False)
    kit("grade", "h", "all.zip", "-o", "g")
    assert sorted(row["total"] for row in read_gradebook(tmp_path / "g").values()) == list("12345")


def test_paths_that_only_look_like_a_platforms_stay_apart():
    key = Key("00", {"hw": Assignment(as_master(v4.new_notebook(), "hw"), {}, True)}, {})
    owners = find_owners([SubmittedFile(f"{name}_2026_05_hw.ipynb") for name in ("al", "jo")], key)
    assert [owner.student.id for owner in owners] == ["al_2026_05", "jo_2026_05"]


def test_marks_typed_under_the_file_names_of_uploads_move_to_their_accounts(week, tmp_path):
    hand_in(tmp_path, "canvas", roster=False)
    old = "lijo_4100_8802_ with May Li"
    row = {"name": "", "notes": "", "points": {"q0": 1, "q1": 0, "q2": 0, "q3": 0, "q4": 0}}
    handout = load_key(tmp_path / "h/private").fingerprint
    (tmp_path / "g").mkdir()
    stored = {"format": 1, "handout": handout, "rows": {old: row}}
    (tmp_path / "g/.kit-grading.json").write_text(json.dumps(stored))
    (tmp_path / "g/gradebook.csv").write_text(f"id,q4,comment\n{old},0.5,Good\n")
    for _ in range(2):
        kit("grade", "h", "all.zip", "-o", "g")
        book = read_gradebook(tmp_path / "g")
        assert [book["4100"][c] for c in ("total", "status", "comment")] == [
            "1.5",
            "graded",
            "Good",
        ]
        assert old not in book


def upload_for(tmp_path, roster, **typed):
    """Grade a right notebook of each student but Cy, and return the upload's rows and the notes."""
    (tmp_path / "class.csv").write_text(roster)
    kit("handout", "hw.ipynb", "-o", "h", "--roster", "class.csv")
    for path in tmp_path.glob("h/students/*/hw.ipynb"):
        path.write_text(re.sub(r"(q\d) = \.\.\.", r"\1 = 1", path.read_text("utf-8")), "utf-8")
        if "cy" in path.parent.name:
            path.unlink()
    kit("grade", "h", "h/students", "-o", "g")
    type_in(tmp_path / "g", **typed)
    said = kit("grade", "h", "h/students", "-o", "g")
    return read_upload(tmp_path), said


def read_upload(tmp_path):
    return list(csv.DictReader(io.StringIO((tmp_path / "g/upload.csv").read_text("utf-8"))))


@pytest.mark.parametrize("absent", ["EX", "6.5"])
@pytest.mark.parametrize(
    ("header", "row", "excused"),
    [
        ("Student,ID,Section,HW (77)", "{0},{0},A,{1}", "EX"),
        ("Last Name,First Name,Username,HW [Total Pts: 5 Score] |12", "{0},X,{0},{1}", "Exempt"),
        ("Username,HW Points Grade,End-of-Line Indicator", "#{0},{1},#", "Exempt"),
    ],
)
def test_an_upload_clears_no_mark_and_no_excusal(header, row, excused, absent, week, tmp_path):
    cells = {"ann": "2", "bea": excused, "cyd": absent}
    roster = "\n".join([header, *(row.format(*pair) for pair in cells.items())])
    (only,), said = upload_for(tmp_path, roster)
    assert ",".join(only.values()) == row.format("ann", "5") and "leaves out 'bea'" in said


def test_an_excused_student_gets_no_zeros(week, tmp_path):
    upload_for(tmp_path, "Student,ID,Section,HW (77)\nAnn,ann,A,\nBea,bea,A,\nCyd,cyd,A,EX")
    kit("grade", "h", "-o", "g", "--zero-missing")
    book = pd.read_csv(tmp_path / "g/gradebook.csv", index_col="id")
    assert pd.isna(book.loc["cyd", "total"]) and "excused" in book.loc["cyd", "notes"]


def test_marks_are_scaled_to_the_platforms_maximum_or_to_a_remembered_one(week, tmp_path):
    roster = "Student,ID,Section,HW (77)\n    Points Possible,,,100\nAnn,ann,A,\nBea,bea,A,"
    rows, _ = upload_for(tmp_path, roster, bea={"q0": "0.5"})
    assert [row["HW (77)"] for row in rows] == ["100.00", "100", "90"]
    kit("grade", "h", "-o", "g", "--out-of", 3)
    kit("grade", "h", "-o", "g")
    assert [row["HW (77)"] for row in read_upload(tmp_path)] == ["3.00", "3", "2.7"]
    assert "recorded as 2.7 of 3" in (tmp_path / "g/feedback/bea.html").read_text("utf-8")


@pytest.mark.parametrize("header", ["Student,ID,Section,HW (77)", "Student,ID,Section"])
def test_a_roster_of_only_the_late_students_changes_no_other_mark(header, week, tmp_path):
    roster = "Student,ID,Section,HW (77)\n    Points Possible,,,100\nAnn,ann,A,\nBea,bea,A,"
    before, _ = upload_for(tmp_path, roster)
    (tmp_path / "late.csv").write_text(f"{header}\nDi,di,A{',' * ('HW' in header)}")
    kit("handout", "hw.ipynb", "-o", "h", "--roster", "late.csv")
    kit("grade", "h", "-o", "g")
    assert read_upload(tmp_path) == before

    (tmp_path / "late.csv").write_text("id\nbea\ned")  # Its rows cannot be joined to the others.
    kit("handout", "hw.ipynb", "-o", "h", "--roster", "late.csv")
    assert "leaves out 'ann' and 'di', whom the latest roster lacks" in kit("grade", "h", "-o", "g")


@pytest.mark.parametrize("roster", [True, False])
def test_an_upload_that_is_no_notebook_is_never_taken_for_missing_work(roster, week, tmp_path):
    hand_in(tmp_path, "brightspace", roster=roster)
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        notebook = archive.read(path := filled(PLATFORMS["brightspace"][3], 2, 2))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr(path, notebook)
        archive.writestr("310-88 - Jo Li - May 2, 2026 1159 PM/hw.pdf", "%PDF")  # Of two namesakes.
    kit("grade", "h", "all.zip", "-o", "g", "--zero-missing")
    rows = [row for row in read_gradebook(tmp_path / "g").values() if row["name"] == "Jo Li"]
    assert {(row["total"], row["status"]) for row in rows} == {("", "needs a look")}


def test_late_work_loses_the_penalty_unless_another_is_typed(week, tmp_path):
    hand_in(tmp_path, "canvas")
    refusal("'10' is not a penalty", "grade", "h", "all.zip", "-o", "g", "--late-penalty", "10")
    kit("grade", "h", "all.zip", "-o", "g", "--late-penalty", "10%")
    assert uploaded(tmp_path, "canvas") == {"li": "1", "j_li": "2", "mli": "2.5"}
    typed = {"4100": "2", "4101": "20%", "4102": "0"}
    type_in(tmp_path / "g", **{id: {"late penalty": text} for id, text in typed.items()})
    kit("grade", "h", "-o", "g")
    assert uploaded(tmp_path, "canvas") == {"li": "0", "j_li": "1", "mli": "3"}
    type_in(tmp_path / "g", **{"4102": {"late penalty": ""}})
    kit("grade", "h", "-o", "g")
    assert uploaded(tmp_path, "canvas")["mli"] == "2.5"


EXPORTED = "Monday, 5 January 2026, 10:00 AM"
WORKSHEET = f"""Identifier,Full name,Email address,Grade,Maximum grade,Last modified (grade),\
Feedback comments
Participant 1,Ann,ann,,10.00,-,
Participant 2,Bea,bea,1.00,10.00,"{EXPORTED}",- See me
Participant 3,Cy,cy,4.00,10.00,"{EXPORTED}",Excused
Participant 4,Di,di,1.00,10.00,"{EXPORTED}",<p>Late</p>"""


def is_in_the_future(row):
    when = datetime.strptime(row["Last modified (grade)"], "%A, %d %B %Y, %I:%M %p")
    return when > datetime.now()


def test_moodle_takes_a_second_import_and_its_comments_are_left_alone(week, tmp_path):
    rows, said = upload_for(tmp_path, WORKSHEET)
    assert [row["Full name"] for row in rows] == ["Ann", "Bea", "Di"]
    assert all(map(is_in_the_future, rows)) and "Feedback comments" not in rows[0]
    assert [row["Grade"] for row in rows] == ["10"] * 3 and "from 5 points to 10" in said


def test_a_comment_is_added_to_those_on_moodle(week, tmp_path):
    typed = {"ann": {"comment": "- Good"}, "di": {"comment": "a < b"}}
    (ann, bea, di), _ = upload_for(tmp_path, WORKSHEET, **typed)
    comments = [html.unescape(row["Feedback comments"]) for row in (ann, bea, di)]
    assert comments == ["- Good", "- See me", "<p>Late</p><br>a < b"]
    assert is_in_the_future(ann) and is_in_the_future(di)
    assert bea["Last modified (grade)"] == EXPORTED  # Moodle keeps a comment that is newer.

    later = WORKSHEET.replace("<p>Late</p>", di["Feedback comments"])
    (tmp_path / "later.csv").write_text(later)
    kit("grade", "h", "h/students", "-o", "g", "--roster", "later.csv")
    assert read_upload(tmp_path)[2]["Feedback comments"] == di["Feedback comments"]


def test_a_later_export_and_another_assignment_can_be_named(week, tmp_path):
    hand_in(tmp_path, "canvas")
    key = json.loads((tmp_path / "h/private/key.json").read_text())
    assert "33" not in json.dumps(key.pop("roster")["rows"])  # nobody's other marks
    (tmp_path / "h/private/key.json").write_text(json.dumps(key))
    command = ["grade", "h", "all.zip", "-o", "g"]
    refusal("--column goes with a roster", *command, "--column", "quiz")
    said = kit(*command, "--roster", "class.csv", "--column", "quiz")
    assert "from 5 points to 3, the maximum of 'Quiz (76)'" in said
    said = kit(*command, "--column", "Week 1")  # The roster is remembered.
    assert "proposes a new column" in said and "'Quiz' and 'HW'" in said
    kit(*command)  # So is the column.
    lines = (tmp_path / "g/upload.csv").read_text("utf-8").splitlines()
    assert lines[1:3] == ["    Points Possible,,,,,5.00", '"Li, Jo",4100,S0,li,A,1']


def test_interrupted_grading_goes_on_where_it_stopped(week, tmp_path, monkeypatch):
    def third_is_interrupted(*arguments):
        if len(week) >= 4:
            raise KeyboardInterrupt
        return RunResult(run_submission(*arguments).answers, ["Cell 2: ZeroDivisionError"])

    hand_in(tmp_path, "canvas")
    run_submission, command = grading.run_submission, ["grade", "h", "all.zip", "-o", "g", "-j", 1]
    monkeypatch.setattr(grading, "run_submission", third_is_interrupted)
    kit(*command, status=130)
    monkeypatch.setattr(grading, "run_submission", run_submission)
    kit(*command)
    assert len(week) == 6 + 5  # each file once, and each student's reference once
    assert [row["total"] for row in read_gradebook(tmp_path / "g").values()] == [*"12345", ""]


LIS = "id,name\njli,Jo Li\nmli,May Li\nmli2,May Li"
CANVAS = 'Student,ID\n"Li, Jo",4103\n"Fernandez, Roberto",4102'
JO, MAY = "311-88 - Jo Li - May 5, 2026 1159 PM/hw.ipynb", "31{}-88 - May Li - May 5, 2026/a.ipynb"


@pytest.mark.parametrize(
    ("roster", "files", "expected"),
    [
        (LIS, {JO: "jli"}, "jli"),
        (LIS, {JO: "mli"}, "jli"),
        (LIS, {MAY.format(2): "jli"}, "?"),
        (LIS, {MAY.format(2): "mli", MAY.format(3): "mli"}, "? ?"),
        (LIS, {"lijo_4103_880_May Li.ipynb": ""}, "jli"),
        (LIS, {"HW_u77_attempt_2026-01-05-10-00-00_hw.ipynb": "jli"}, "jli?"),
        (LIS, {"jli/limay_1_2_hw.ipynb": "jli"}, "jli"),
        (CANVAS, {"lijo_4103_880_hw with Roberto Fernandez.ipynb": "4103"}, "4103"),
        (CANVAS, {"lijo_4102_880_hw.ipynb": "4103"}, "?"),
        (CANVAS, {"studenttest_4199_880_hw.ipynb": "4103"}, "?"),
        (CANVAS, {"lijo_4177_880_hw.ipynb": ""}, "4103?"),
        (CANVAS, {"lijo_4103_880_a.zip/Roberto Fernandez/hw.ipynb": ""}, "4103"),
        ("id,name\n2,Al Orr\n7,Jo Li", {"week_2_1_Jo Li.ipynb": "7"}, "7?"),
        ("id,name\n501,Al Orr\n7,Jo Li", {"Jo Li_501_assignsubmission_file_hw.ipynb": ""}, "7"),
        (
            "Identifier,Status,Grade\nParticipant 501,x,\nParticipant 502,x,",
            {"Participant_502_assignsubmission_file_/hw.ipynb": "Participant 502"},
            "Participant 502",
        ),
    ],
)
def test_the_platforms_fields_decide_and_a_doubt_is_flagged(roster, files, expected, tmp_path):
    """`files` says whose handout each is, and ? stands for a doubt."""
    (tmp_path / "class.csv").write_text(roster)
    listed = read_roster(tmp_path / "class.csv")
    assignment = Assignment(as_master(v4.new_notebook(), "hw"), {}, True)
    key = Key("00", {"hw": assignment}, {f"{s.id}-f": s for s in listed.students}, listed)
    owners = find_owners([SubmittedFile(path, student=id) for path, id in files.items()], key)
    found = [(o.student.id if o.student else "") + "?" * bool(o.review_note) for o in owners]
    assert " ".join(found) == expected


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,HW (77)\n    Points Possible,,,,,10.00\n"
            '"Lee, Ann",4101,S001,alee,A,\n"Student, Test",4199,,9f2c,A,',
            ["4101"],
        ),
        (
            "First name,Last name,ID number,Institution,Department,Email address\n"
            "Ann,Lee,,,,ann@x.edu\nBob,Roy,,,,bob@x.edu",
            ["ann@x.edu", "bob@x.edu"],
        ),
        (
            '"Last Name","First Name","Username","Student ID"\n"Lee","Ann","alee",""\n'
            '"Roy","Bob","broy",""',
            ["alee", "broy"],
        ),
        (
            "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n#9001,Lee,Ann,#\n"
            "#9002,Roy,Bob,#",
            ["9001", "9002"],
        ),
    ],
)
def test_exports_are_rosters(text, ids, tmp_path):
    (tmp_path / "class.csv").write_text(text)
    assert [student.id for student in read_roster(tmp_path / "class.csv").students] == ids


@pytest.mark.parametrize("late", ["Di,di,A,", "Ann,ann,A,\nBea,bea,A,\nDi,di,A,"])
def test_a_roster_for_the_handout_keeps_the_excusals_of_a_later_export(late, week, tmp_path):
    header = "Student,ID,Section,HW (77)\n"
    upload_for(tmp_path, f"{header}Ann,ann,A,\nBea,bea,A,")
    (tmp_path / "new.csv").write_text(f"{header}Ann,ann,A,\nBea,bea,A,EX")
    kit("grade", "h", "-o", "g", "--roster", "new.csv")
    (tmp_path / "late.csv").write_text(header + late)
    kit("handout", "hw.ipynb", "-o", "h", "--roster", "late.csv")
    kit("grade", "h", "-o", "g", "--zero-missing")
    assert [row["ID"] for row in read_upload(tmp_path)] == ["ann", "di"]
