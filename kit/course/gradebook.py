"""The gradebook, in which whatever the instructor types outlives a regrade."""

import csv
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kit.course.questions import Question
from kit.course.roster import read_text_table
from kit.course.sorting import Sheet
from kit.errors import InputError
from kit.files import read_versioned, spreadsheet_text, write_text

FORMAT = 1
BOOK = "gradebook.csv"
# What the kit last computed. A cell of the gradebook that differs from it was typed by a person.
COMPUTED = ".kit-grading.json"
LOOK = "needs a look"
_OURS = ("id", "name", "total", "out of", "status", "notes")
_COMMENTS = ("comment", "comments", "feedback")  # her columns that the student sees


@dataclass(frozen=True)
class Typed:
    """What a person has put in the gradebook, by student's ID."""

    marks: dict[str, dict[str, float]] = field(default_factory=dict)
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # her own, such as comments
    seen: dict[str, str] = field(default_factory=dict)  # the notes on rows that she has settled


@dataclass(frozen=True)
class GradebookRow:
    """A sheet with the typed marks in force."""

    sheet: Sheet
    typed: dict[str, float]
    seen: str | None = None
    out_of_range: bool = False  # a typed mark is below 0, or above its question's points
    comment: str = ""

    @property
    def notes(self) -> str:
        return " ".join(self.sheet.doubts + self.sheet.problems)

    @property
    def is_settled(self) -> bool:
        """She has changed the status since these notes, or filled in all that could not be run."""
        gaps = [id for id, m in self.sheet.marks.items() if m.points is None and not m.text]
        filled = bool(gaps) and set(gaps) <= set(self.typed) and not self.out_of_range
        return self.seen == self.notes or filled

    @property
    def points(self) -> dict[str, float | None]:
        return {id: self.typed.get(id, mark.points) for id, mark in self.sheet.marks.items()}

    @property
    def total(self) -> float | None:
        given = [points for points in self.points.values() if points is not None]
        return sum(given) if given else None

    @property
    def status(self) -> str:
        if not self.sheet.handed_in and not self.typed:
            return "missing"
        if self.sheet.needs_a_look and not self.is_settled:
            return LOOK
        return "to mark" if None in self.points.values() else "graded"

    @property
    def is_final(self) -> bool:
        """Whether the mark can go to the platform."""
        return self.status == "graded"


def read_typed(folder: Path, questions: Sequence[Question], handout: str) -> Typed:
    """Read the instructor's additions back, however her spreadsheet saved them."""
    book, ids = folder / BOOK, [question.id for question in questions]
    if not book.exists():
        return Typed()
    if not (folder / COMPUTED).exists():
        raise InputError(f"{book} exists without its {COMPUTED}. Move it, or choose another -o.")
    owner, computed = read_versioned(folder / COMPUTED, FORMAT, lambda s: (s["handout"], s["rows"]))
    if owner != handout:
        raise InputError(f"{book} belongs to another handout. Choose another folder with -o.")
    table = read_text_table(book)
    # A heading in another letter case is still ours, or its marks would pass for comments.
    lost = {name.casefold(): name for name in ("id", "name", *ids) if name not in table}
    table = table.rename(
        columns=lambda name: name if name in ids else lost.pop(name.casefold(), name)
    )
    if "id" not in table:
        raise InputError(f"{book} has lost its column 'id'. Put it back.")
    own = [name for name in table.columns if name not in (*_OURS, *ids)]
    typed = Typed()
    for number, row in enumerate(table.to_dict("records"), 1):
        id = _known_id(row, computed)
        before = computed.get(id, {}).get("points", {})
        cells = {q: _points(row[q], f"{book}, row {number}, {q}") for q in ids if row.get(q)}
        marks = {q: points for q, points in cells.items() if points != before.get(q)}
        extras = {name: row[name] for name in own}
        if id is None and (marks or any(extras.values())):
            raise InputError(f"{book}, row {number}: {row['id']!r} is no student's ID. Correct it.")
        if id in typed.marks and (typed.marks[id], typed.columns[id]) != (marks, extras):
            raise InputError(f"{book}, row {number} is a second row for {id!r}. Keep one.")
        if id is not None:
            _check_total(row, computed[id], sum(cells.values()), f"{book}, row {number}, total")
            typed.marks[id], typed.columns[id] = marks, extras
            if row.get("status", LOOK).casefold() != LOOK:
                typed.seen[id] = computed[id]["notes"]
    return typed


def _check_total(row: dict[str, str], computed: dict[str, Any], due: float, where: str) -> None:
    """A total that was typed over, as for a late penalty, would be lost in the next sum."""
    if row.get("total") and "total" in computed:  # the first release did not keep it
        total = _points(row["total"], where)
        if as_text(total) != computed["total"] and abs(total - due) > 0.01:
            raise InputError(
                f"{where}: {total:g} is not the sum of the questions. Change a question's mark "
                "instead, and empty this cell."
            )


def write_gradebook(
    folder: Path, sheets: Sequence[Sheet], questions: Sequence[Question], handout: str
) -> list[GradebookRow]:
    """Write the gradebook, keeping what was typed into the one before."""
    typed = read_typed(folder, questions, handout)
    present = {sheet.student.id for sheet in sheets}
    for sheet in sheets:
        for former in sorted(sheet.former_ids & typed.marks.keys() - present):
            _merge(typed, former, sheet.student.id)
    for id in set(typed.marks) - present:
        if typed.marks[id] or any(typed.columns[id].values()):
            raise InputError(
                f"{folder / BOOK} has entries typed for {id!r}, who is not among these "
                "submissions. Put that submission back, or delete the row."
            )
    rows = [_with_typed(sheet, typed, questions) for sheet in sheets]
    own = list(next(iter(typed.columns.values()), {}))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        map(spreadsheet_text, [*_OURS[:2], *(q.id for q in questions), *_OURS[2:], *own])
    )
    for row in rows:
        student, notes = row.sheet.student, " ".join([row.notes, *row.sheet.remarks]).strip()
        numbers = [
            *(row.points[q.id] for q in questions),
            row.total,
            sum(q.points for q in questions),
        ]
        extras = typed.columns.get(student.id, {})
        writer.writerow(
            [
                *map(spreadsheet_text, (student.id, student.name)),
                *map(as_text, numbers),
                *map(spreadsheet_text, (row.status, notes, *(extras.get(n, "") for n in own))),
            ]
        )
    computed = {
        row.sheet.student.id: {
            "name": row.sheet.student.name,
            "notes": row.notes,
            "total": as_text(row.total),
            # A typed mark stays typed, even if the kit comes to agree with it for a while.
            "points": {
                id: None if mark.points is None or id in row.typed else _rounded(mark.points)
                for id, mark in row.sheet.marks.items()
            },
        }
        for row in rows
    }
    write_text(folder / BOOK, "\ufeff" + text.getvalue())  # the mark tells Excel that it is UTF-8
    write_text(
        folder / COMPUTED, json.dumps({"format": FORMAT, "handout": handout, "rows": computed})
    )
    return rows


def _merge(typed: Typed, former: str, id: str) -> None:
    """Move what was typed under a former ID, unless it contradicts what she has already."""
    marks, columns = typed.marks.get(id, {}), typed.columns.get(id, {})
    filled = {name: text for name, text in columns.items() if text}
    theirs = typed.marks[former] | {name: t for name, t in typed.columns[former].items() if t}
    if all(theirs.get(name, entry) == entry for name, entry in (marks | filled).items()):
        typed.marks[id] = typed.marks.pop(former) | marks
        typed.columns[id] = typed.columns.pop(former) | filled
        if former in typed.seen:
            typed.seen[id] = typed.seen[former]


def _with_typed(sheet: Sheet, typed: Typed, questions: Sequence[Question]) -> GradebookRow:
    marks = typed.marks.get(sheet.student.id, {})
    outside = [q for q in questions if not 0 <= marks.get(q.id, 0) <= q.points]
    for question in outside:  # a bonus, or a slip of the finger
        id = question.id
        sheet.doubt(f"{marks[id]:g} for {id} is outside 0 to {question.points:g}.")
    own = typed.columns.get(sheet.student.id, {})
    comments = [text for name, text in own.items() if text and name.casefold() in _COMMENTS]
    # Less the apostrophe that keeps a spreadsheet from taking "- Good" for a formula.
    comment = "\n".join(t[1:] if spreadsheet_text(t[1:]) == t else t for t in comments)
    return GradebookRow(sheet, marks, typed.seen.get(sheet.student.id), bool(outside), comment)


def as_text(points: float | None) -> str:
    return "" if points is None else f"{_rounded(points):g}"


def _rounded(points: float) -> float:
    return round(points, 3)


def _points(cell: str, where: str) -> float:
    try:
        if math.isfinite(points := float(cell.replace(",", "."))):
            return points
    except ValueError:
        pass
    raise InputError(
        f"{where}: {cell!r} is not a mark. Put comments in a column headed 'comments'."
    )


def _known_id(row: dict[str, str], computed: dict[str, Any]) -> str | None:
    """The row's student. Spreadsheets drop leading zeros and round long IDs, so the name helps."""

    def is_hers(cell: str, text: str) -> bool:
        return cell in (text, spreadsheet_text(text))

    if row["id"] in computed and computed[row["id"]]["name"] == row.get("name"):
        return row["id"]
    by_id = [id for id in computed if is_hers(row["id"], id)]
    by_number = [id for id in computed if id.lstrip("0") == row["id"].lstrip("0")]
    name = row.get("name", "")
    by_name = [id for id in computed if name and is_hers(name, computed[id]["name"])]
    for matches in (set(by_number) & set(by_name), by_id, by_number, by_name):
        if len(matches) == 1:
            return next(iter(matches))
    return None
