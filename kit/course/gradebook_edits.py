"""Read the instructor's edits from ``gradebook.csv`` into the store.

Each row names the version that the kit wrote, and only the cells that differ from that version
are edits. A sheet that was opened before a regrade can therefore be merged like any other.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from kit.course.key import Key
from kit.course.mark_store import (
    FIXED_COLUMNS,
    GRADEBOOK,
    NEEDS_REVIEW,
    PENALTY,
    STORE,
    VERSION,
    InstructorRecord,
    RowVersion,
    Store,
    format_mark,
    question_heading,
)
from kit.course.owners import files_of
from kit.course.roster import read_text_table
from kit.errors import InputError
from kit.files import escape_formula, unique_name
from kit.wording import format_names

RESET = "reset"  # Typed as the status, it removes the files that are stored for a row.


@dataclass(frozen=True)
class SheetRow:
    """One row of ``gradebook.csv``, with its cells by heading."""

    place: str  # The file and the row's number, for messages.
    cells: dict[str, str]
    own: dict[str, str]  # The cells in the instructor's own columns.

    def number(self, heading: str) -> float | None:
        """Return the mark under a heading, or None if the cell is empty."""
        return _parse_mark(self.cells.get(heading, ""), f"{self.place}, {heading}")


def read_sheet(book: Path, note: Callable[[str], None]) -> list[list[str]]:
    """Return the gradebook's cells from its header on. `note` gets what was skipped or guessed."""
    if not book.exists():
        return [["id"]]
    # The header is read as data, because it may have empty or repeated headings.
    table = read_text_table(book, header=False)
    for text in table.attrs["notes"]:
        note(f"{book}: {text}")
    lines = [[cell.strip() for cell in line] for line in table.to_numpy().tolist()]
    # In a spreadsheet, a title above the header is padded with empty cells like any other row.
    lines = list(dropwhile(lambda line: "id" not in map(str.casefold, line), lines))
    if not lines:
        raise InputError(f"{book} has no column headed 'id'. Put that column back.")
    return lines


def match_rows(book: Path, lines: list[list[str]], store: Store, key: Key) -> dict[str, SheetRow]:
    """Return the rows by student ID. Raise an error for an edited row that matches no student."""
    known = [*FIXED_COLUMNS, *(question_heading(question.id) for question in key.questions)]
    headings = _headings(lines[0], known)
    matched: dict[str, SheetRow] = {}
    for number, line in enumerate(lines[1:], 1):
        cells = dict(zip(headings, line, strict=True))
        own = {name: escape_formula(cell) for name, cell in cells.items() if name not in known}
        row = SheetRow(f"{book}, row {number}", cells | own, own)
        id = _student_of(cells, store.records)
        if id is None:
            if any(cell for name, cell in cells.items() if name not in FIXED_COLUMNS):
                raise InputError(
                    f"{row.place}: {cells['id']!r} is not the ID of a student. Correct it."
                )
        elif matched.setdefault(id, row).cells != row.cells:
            raise InputError(f"{row.place} is a second row for {id!r}. Keep one.")
    return matched


def apply_rows(
    rows: Mapping[str, SheetRow],
    store: Store,
    key: Key,
    note: Callable[[str], None],
    *,
    fills_gaps: bool = True,
) -> None:
    """Enter the edits of the rows in the store. `note` gets the messages for the instructor.

    With `fills_gaps`, typing the status "graded" gives 0 for the questions that have no mark.
    """
    versions = {id: _version_of(row, store.records[id]) for id, row in rows.items()}
    if any(version is not store.records[id].latest for id, version in versions.items()):
        note(
            f"{GRADEBOOK} was out of date. Your edits were merged with the newer marks; open it "
            "again."
        )
    for id, row in rows.items():
        record, version = store.records[id], versions[id]
        _check_total(row, version, key)
        _apply_marks(row, version, record, key)
        _apply_own_columns(row, version, record, store.columns)
        shown = version.cells.get("status", NEEDS_REVIEW).casefold()
        status = row.cells.get("status", shown).casefold()
        # A row is settled by changing its status or by filling its gaps.
        is_filled = bool(version.gaps) and set(version.gaps) <= set(record.typed(version.answers))
        if shown == NEEDS_REVIEW and (status not in (NEEDS_REVIEW, RESET) or is_filled):
            record.settle(version)
        elif status == NEEDS_REVIEW and shown != status:
            record.settled = None
        if fills_gaps and status == "graded" and shown != status:
            record.fill_with_zeros(version)
            if unread := set(version.unread) - set(record.typed(version.answers)):
                note(f"{id} is not graded until you mark {format_names(sorted(unread))}.")
        if status == RESET and version is record.latest:  # What was typed in the row is kept.
            dropped = files_of(id, store.submissions, store.with_latest_roster(key))
            store.submissions = [file for file in store.submissions if file not in dropped]
            record.imported = None
    in_sheet = [name for row in rows.values() for name in row.own]
    in_use = [n for n in store.columns if any(n in r.columns for r in store.records.values())]
    store.columns = list(dict.fromkeys(in_sheet + in_use))


def _headings(header: list[str], known: list[str]) -> list[str]:
    """Give each column a heading of its own, and restore the spelling of the known ones."""
    absent = {_normalized_heading(name): name for name in known if name not in header}
    headings: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell
        if cell not in known:
            name = absent.pop(_normalized_heading(cell), cell or f"column {number}")
        headings.append(unique_name(name, headings) if name in headings else name)
    return headings


def _normalized_heading(heading: str) -> str | float:
    """Return a form of a heading that survives changes of case or of number format."""
    try:
        return float(heading)
    except ValueError:
        return heading.removeprefix("'").casefold()


def _student_of(cells: Mapping[str, str], records: Mapping[str, InstructorRecord]) -> str | None:
    """Find a row's student, although spreadsheets drop leading zeros and round long IDs."""

    def shows(heading: str, text: str) -> bool:
        return bool(text) and cells.get(heading) in (text, escape_formula(text))

    by_id = {id for id in records if shows("id", id)}
    by_number = {id for id in records if cells["id"] and id.lstrip("0") == cells["id"].lstrip("0")}
    by_name = {id for id, record in records.items() if shows("name", record.name)}
    version = cells.get(VERSION) or None
    by_version = {id for id, record in records.items() if version in record.versions}
    for matches in (by_number & by_version, by_number & by_name, by_id, by_number, by_version):
        if len(matches) == 1:
            return matches.pop()
    return by_name.pop() if len(by_name) == 1 else None


def _version_of(row: SheetRow, record: InstructorRecord) -> RowVersion:
    """Return the version that a row names, or else the latest one with its total and notes."""
    if name := row.cells.get(VERSION):
        if name not in record.versions:
            raise InputError(
                f"{row.place}: {name!r} is not a version of this student's row. Restore the cell, "
                f"or the {STORE} that belongs to this gradebook."
            )
        return record.versions[name]

    def similarity(version: RowVersion) -> int:
        unedited = {"total", "status", "notes"} & row.cells.keys()
        return sum(version.cells.get(name) == row.cells[name] for name in unedited)

    return max(reversed(record.versions.values()), key=similarity)


def _check_total(row: SheetRow, version: RowVersion, key: Key) -> None:
    """Refuse a total that was typed over, because the next sum would replace it."""
    total, shown = row.number("total"), version.cells.get("total")
    if total is None or shown is None or total == _parse_mark(shown):
        return
    earned = sum(row.number(question_heading(question.id)) or 0 for question in key.questions)
    penalty = parse_penalty(row.cells.get(PENALTY, ""), key.points, f"{row.place}, {PENALTY}")
    if abs(total - max(earned - (penalty or 0), 0)) > 0.01:
        raise InputError(
            f"{row.place}, total: {format_mark(total)} is not the sum of the questions. Change a "
            f"question's mark or the {PENALTY} instead, and empty this cell."
        )


def parse_penalty(text: str, maximum: float, place: str) -> float | None:
    """Return a penalty in points, given as points or as a percentage of the `maximum`.

    >>> parse_penalty("10%", 5, ""), parse_penalty("1,5", 5, ""), parse_penalty("", 5, "")
    (0.5, 1.5, None)
    """
    if not text:
        return None
    if match := re.fullmatch(r"(\d*[.,]?\d+)\s*(%?)", text.strip()):
        points = float(match[1].replace(",", ".")) * (maximum / 100 if match[2] else 1)
        if points <= maximum + 0.001:
            return points
    raise InputError(
        f"{place}: {text!r} is not a penalty. Give a percentage such as 10%, or points from 0 to "
        f"{format_mark(maximum)}."
    )


def _apply_marks(row: SheetRow, version: RowVersion, record: InstructorRecord, key: Key) -> None:
    """Store the edited penalty, and each edited mark for the answer that the row was showing.

    Emptying a cell brings back its automatic value.
    """
    shown_penalty = version.cells.get(PENALTY, "")
    if row.cells.get(PENALTY, shown_penalty) != shown_penalty:
        penalty = parse_penalty(row.cells[PENALTY], key.points, f"{row.place}, {PENALTY}")
        if penalty != _parse_mark(shown_penalty):
            record.penalty = penalty
    for question in key.questions:
        heading, answer = question_heading(question.id), version.answers.get(question.id)
        shown, typed = _parse_mark(version.cells.get(heading, "")), row.number(heading)
        # A question that --update added has no answer in the earlier versions of a row.
        if answer is not None and heading in row.cells and typed != shown:
            record.set_mark(question.id, answer, typed, version, seen=[format_mark(shown)])


def _apply_own_columns(
    row: SheetRow, version: RowVersion, record: InstructorRecord, known: Sequence[str]
) -> None:
    """Store the edits in the instructor's own columns. Deleting a column empties its cells."""
    for heading in dict.fromkeys([*known, *row.own]):
        shown, typed = version.cells.get(heading, ""), row.own.get(heading, "")
        if typed == shown:
            continue
        stored = record.columns.pop(heading, "")
        if stored not in typed:
            record.note_conflict(heading, stored, typed, seen=[shown])
        if typed:
            record.columns[heading] = typed


def _parse_mark(cell: str, place: str = "") -> float | None:
    """Parse a mark, which may have a decimal comma. `place` locates the cell in an error."""
    if not cell:
        return None
    with suppress(ValueError):
        if math.isfinite(points := float(cell.replace(",", "."))):
            return points
    raise InputError(
        f"{place}: {cell!r} is not a mark. Put comments in a column headed 'comments'."
    )
