"""Load gradebooks and output folders that were stored in earlier formats.

A store of format 1 held only the automatic marks, and no submissions. Its marks are called
*imported*.
"""

import html
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kit.course.gradebook_edits import SheetRow, apply_rows, match_rows, read_sheet
from kit.course.key import Key
from kit.course.mark_store import (
    FIRST_COLUMNS,
    FIXED_COLUMNS,
    NEEDS_REVIEW,
    NO_ANSWER,
    PENALTY,
    UNKNOWN_ANSWER,
    GradingOptions,
    InstructorRecord,
    RowVersion,
    Store,
    question_heading,
)
from kit.course.marks import OTHER_VERSION, Mark
from kit.course.questions import Question
from kit.course.roster import Student
from kit.course.submissions import ABSENT, StudentRecord
from kit.report.output_folder import OutputFolder

_QUESTION = re.compile(r"<h3>([\w.-]+)")
_ANSWER = re.compile(r'<tr><td>([^<]*)</td><td class="words">([^<]*)')


def from_format_1(stored: dict[str, Any], folder: Path, questions: Sequence[Question]) -> Store:
    """Convert a store of format 1. Its marks become the first version of each row.

    The written answers that were marked are read from their page.
    """
    store, texts = Store(stored["handout"]), _written_answers(folder / "written.html")
    # Those marks were uploaded unscaled, and the platform's maximum was to be set to match them.
    store.options = GradingOptions(out_of=sum(question.points for question in questions))
    for id, row in stored["rows"].items():
        points = {name: value for name, value in row["points"].items() if value is not None}
        cells = {question_heading(name): f"{value:g}" for name, value in points.items()}
        if "total" in row:
            cells["total"] = row["total"]
        answers = dict.fromkeys(row["points"], UNKNOWN_ANSWER)
        gaps = [q.id for q in questions if not q.written and q.id not in points]
        version = RowVersion(cells | {"status": NEEDS_REVIEW}, answers, row["notes"], gaps)
        written = texts.get(str(Student(id, row["name"])), {})
        store.records[id] = InstructorRecord(
            row["name"],
            versions={"": version},
            imported=points,
            imported_texts={name: text for name, text in written.items() if name in answers},
        )
    return store


def _written_answers(page: Path) -> dict[str, dict[str, str]]:
    """Return the answers on a page of written answers, by student and question."""
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    _, *parts = _QUESTION.split(text)
    answers: dict[str, dict[str, str]] = {}
    for question, section in zip(parts[::2], parts[1::2], strict=True):
        for student, answer in _ANSWER.findall(section):
            answers.setdefault(html.unescape(student), {})[question] = html.unescape(answer)
    return answers


def import_sheet(book: Path, store: Store, key: Key, note: Callable[[str], None]) -> None:
    """Enter the marks that were typed into a gradebook of format 1 in its converted store."""
    header, *lines = read_sheet(book, note)
    # It had no penalties, so a column with this heading is the instructor's own.
    header = [f"{name} (own)" if name.casefold() == PENALTY else name for name in header]
    for id in {question.id for question in key.questions}.intersection(FIXED_COLUMNS):
        places = [place for place, name in enumerate(header) if name == id]
        if len(places) > 1:  # A question could repeat a fixed heading.
            header[places[1] if id in FIRST_COLUMNS else places[0]] = question_heading(id)
    rows = match_rows(book, [header, *lines], store, key)
    for id, entries in store.records.items():
        row, version = rows.get(id, SheetRow("", {"status": "missing"}, {})), entries.latest
        marks = {row.number(question_heading(question.id)) for question in key.questions} - {None}
        is_empty = not (entries.imported or entries.imported_texts or version.notes)
        if is_empty and (row.cells.get("status") == "missing" or marks == {0}):
            # Nothing was handed in, so any zeros were typed for missing work.
            entries.imported, version.answers = None, dict.fromkeys(version.answers, NO_ANSWER)
    apply_rows(rows, store, key, note, fills_gaps=False)
    for id, row in rows.items():  # Later copies of this sheet are compared with it as it is now.
        store.records[id].latest.cells = {"status": NEEDS_REVIEW} | row.cells


def join_imported(
    record: StudentRecord, entries: InstructorRecord, questions: Sequence[Question]
) -> None:
    """Attach a student's imported marks to the submitted answers, or else show them as they are."""
    if not record.files:
        if entries.imported is not None:
            _fill_from_import(record, entries, questions)
        return
    for id, answer in record.answers.items():
        if id in entries.imported_texts:
            texts = record.marks[id].text.split(OTHER_VERSION)
            if entries.imported_texts[id].split() not in map(str.split, texts):
                continue  # The mark was given for another answer.
        if UNKNOWN_ANSWER in (marks := entries.marks.get(id, {})):
            marks[answer] = marks.pop(UNKNOWN_ANSWER)
        for version in entries.versions.values():
            if version.answers.get(id) == UNKNOWN_ANSWER:
                version.answers[id] = answer


def _fill_from_import(
    record: StudentRecord, entries: InstructorRecord, questions: Sequence[Question]
) -> None:
    """Fill in the marks and notes from an earlier grading whose submission was not stored."""
    record.handed_in = True
    doubts = [note for note in record.review_notes if not note.startswith(ABSENT)]
    record.review_notes, record.needs_review = doubts, bool(doubts)
    record.remarks.append("These marks were imported. Grade the submission again for its feedback.")
    if notes := entries.versions[""].notes:
        record.flag_for_review(notes)
    for question in questions:
        id, points = question.id, (entries.imported or {}).get(question.id)
        if points is None:
            outcome = "to mark" if question.written else "not found"
        elif points >= round(question.points, 3):
            outcome, points = "right", question.points
        else:
            outcome = "partly right" if points else "wrong"
        record.marks[id] = Mark(outcome, points, entries.imported_texts.get(id, ""))
        record.answers[id] = UNKNOWN_ANSWER


def open_output(path: Path, records: str, unlisted: Sequence[Path]) -> OutputFolder:
    """Open an output folder. If it has no list yet, the `unlisted` files are entered in one."""
    folder = OutputFolder(path, records)
    if unlisted and not (path / records / "written.json").exists():
        files = {file.relative_to(path).as_posix(): file.read_bytes() for file in unlisted}
        for file in unlisted:
            file.unlink()
        folder.write(files, remove_others=False)
    return folder


def is_kit_page(path: Path) -> bool:
    """Whether a file is a page that the kit generated."""
    return path.is_file() and b'content="challenge-kit"' in path.read_bytes()
