"""Build and write the gradebook, whose rows combine automatic marks with typed ones.

When the instructor settles a row, the text of its notes is stored. Rewording a note, here or in the
modules that grade, therefore makes the settled rows that have it need a review again.
"""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kit.course.gradebook_edits import parse_penalty
from kit.course.key import Key
from kit.course.mark_store import (
    FIRST_COLUMNS,
    GRADEBOOK,
    LAST_COLUMNS,
    NEEDS_REVIEW,
    NO_ANSWER,
    PENALTY,
    VERSION,
    InstructorRecord,
    RowVersion,
    Store,
    digest,
    format_mark,
    question_heading,
)
from kit.course.migration import join_imported
from kit.course.questions import Question
from kit.course.roster import Student
from kit.course.submissions import StudentRecord
from kit.files import escape_formula, write_text

_COMMENTS = ("comment", "comments", "feedback")  # The student sees these columns.


@dataclass(frozen=True)
class GradebookRow:
    """A student's automatic marks, and what the instructor typed for that student."""

    record: StudentRecord
    entries: InstructorRecord
    questions: Sequence[Question]
    late_penalty: float | None = None  # The points that late work loses, unless others are typed.
    zero_missing: bool = False  # Whether a student who handed in nothing gets zeros.
    excused: bool = False

    @property
    def student(self) -> Student:
        return self.record.student

    @cached_property
    def automatic(self) -> dict[str, float | None]:
        """Return the kit's own mark for each question, or None where it has none."""
        if self.zero_missing and not (self.record.handed_in or self.record.needs_review):
            return dict.fromkeys(self.record.marks, 0)
        return {id: mark.points for id, mark in self.record.marks.items()}

    @cached_property
    def typed(self) -> dict[str, float]:
        """Return the typed marks that were given for the present answers, by question."""
        return self.entries.typed(self.record.answers)

    @property
    def outdated(self) -> list[str]:
        """Return the questions whose typed marks were all given for other answers."""
        marks = self.entries.marks
        return [q.id for q in self.questions if marks.get(q.id) and q.id not in self.typed]

    @cached_property
    def typed_mark_notes(self) -> list[str]:
        """Return the reasons for a review that come from typed or imported marks."""
        notes = list(self.entries.conflicts)
        for question in self.questions:
            id, maximum = question.id, format_mark(question.points)
            typed, automatic = self.typed.get(id), self.record.marks[id].points
            if id in self.outdated:
                given = " and ".join(map(format_mark, self.entries.marks[id].values()))
                notes.append(f"The answer to {id} has changed since you typed {given} for it.")
            if not 0 <= (typed or 0) <= round(question.points, 3) + 0.001:
                notes.append(f"{format_mark(typed)} for {id} is outside 0 to {maximum}.")
            replaced = self.entries.overridden.get(id, automatic)
            if typed is not None and automatic not in (None, replaced, typed):
                notes.append(
                    f"The automatic mark for {id} has changed from "
                    f"{format_mark(replaced) or 'none'} to {format_mark(automatic)} since you "
                    f"typed {format_mark(typed)}."
                )
            before = (self.entries.imported or {}).get(id)
            if before is not None and not math.isclose(before, automatic or 0, abs_tol=0.001):
                notes.append(f"An earlier grading gave {format_mark(before)} for {id}.")
        return notes

    @property
    def notes(self) -> list[str]:
        """Return all the notes that the instructor accepts by settling the row."""
        notes = self.record.review_notes + self.typed_mark_notes + self.record.problems
        return list(dict.fromkeys(notes))

    @property
    def gaps(self) -> list[str]:
        """Return the questions that need a typed mark, other than new written answers."""
        unjudged = [id for id, points in self.automatic.items() if points is None]
        unjudged = [id for id in unjudged if id not in self.unread]
        return [id for id in unjudged + self.outdated if id not in self.typed]

    @property
    def unread(self) -> list[str]:
        """Return the questions whose written answers wait for a mark."""
        marks = self.record.marks.items()
        return [id for id, mark in marks if mark.outcome == "to mark" and id not in self.typed]

    @property
    def points(self) -> dict[str, float | None]:
        """Return the points for each question. A typed mark overrides the automatic one."""
        return self.automatic | self.typed

    @property
    def penalty(self) -> float | None:
        """Return the points that are taken off for lateness, or None."""
        if self.entries.penalty is not None:
            return self.entries.penalty
        return self.late_penalty if self.record.is_late else None

    @property
    def total(self) -> float | None:
        """Return the sum of the points less the penalty, or None if no question has a mark."""
        given = [points for points in self.points.values() if points is not None]
        if not given:
            return None
        return max(sum(given) - self.penalty, 0) if self.penalty else sum(given)

    @property
    def status(self) -> str:
        """Return "needs a look", "missing", "to mark" or "graded"."""
        settled = self.entries.settled
        is_settled = settled is not None and all(note in settled for note in self.notes)
        if (self.record.needs_review or self.typed_mark_notes) and not is_settled:
            return NEEDS_REVIEW
        if not self.record.handed_in and not self.typed:
            return "missing"
        return "to mark" if None in self.points.values() else "graded"

    @property
    def is_final(self) -> bool:
        """Return whether the mark is ready to be uploaded to the learning platform."""
        return self.status == "graded" or (self.status == "missing" and self.total is not None)

    @property
    def version(self) -> str:
        """Return the name of the version of this row that was written last."""
        return next(reversed(self.entries.versions))

    def comment_on(self, question: str) -> str:
        """Return the instructor's comment on the present answer to a question."""
        answer = self.record.answers.get(question, NO_ANSWER)
        return self.entries.comments.get(question, {}).get(answer, "")

    @property
    def comment(self) -> str:
        """Return the instructor's comments for the student."""
        own = sorted(self.entries.columns.items())
        texts = [text for name, text in own if name.casefold() in _COMMENTS]
        # An apostrophe that only keeps "- Good" from being read as a formula is removed.
        return "\n".join(t[1:] if escape_formula(t[1:]) == t else t for t in texts)


def gradebook_records(
    store: Store, records: Sequence[StudentRecord], key: Key
) -> list[StudentRecord]:
    """Return the records in the gradebook's order, adding those of stored rows without files."""
    by_id = {record.student.id: record for record in records}
    merged = {other for record in records for other in record.other_ids}
    for id, entries in store.records.items():
        if id not in merged and (entries.has_entries or entries.imported is not None):
            by_id.setdefault(id, StudentRecord(Student(id, entries.name)))
    listed = [by_id.pop(student.id) for student in key.students.values()]
    return listed + [by_id[id] for id in sorted(by_id)]


def write_gradebook(
    folder: Path, store: Store, records: Sequence[StudentRecord], key: Key, column: str
) -> list[GradebookRow]:
    """Add the graded records to the store, save it, write ``gradebook.csv`` and return its rows.

    `column` is the assignment's heading in the roster, which shows who is excused.
    """
    present = {record.student.id for record in records}
    questions, rows = key.questions, []
    penalty = parse_penalty(store.options.late_penalty, key.points, "--late-penalty") or None
    for record in records:
        entries = store.records.setdefault(record.student.id, InstructorRecord())
        entries.name = record.student.name
        join_imported(record, entries, questions)
        for id in sorted(record.other_ids & store.records.keys() - present):
            join_imported(record, store.records[id], questions)
            entries.take_over(store.records[id])
        if excused := key.roster.is_excused(record.student, column):
            record.remarks.append("The platform shows this student as excused.")
        rows.append(GradebookRow(record, entries, questions, penalty, excused=excused))
    if store.options.zero_missing and not unclaimed_files(rows, key):
        rows = [replace(row, zero_missing=not row.excused) for row in rows]

    headings = [question_heading(question.id) for question in questions]
    header = [*FIRST_COLUMNS, *headings, *LAST_COLUMNS, *store.columns]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(escape_formula, header))
    for row in rows:
        cells = _add_version(row)
        writer.writerow(cells.get(name, "") for name in header)
    # If the second write fails, the gradebook is merely out of date, which the store can handle.
    store.save(folder)
    # The byte order mark tells Excel that the file is UTF-8.
    write_text(folder / GRADEBOOK, "\ufeff" + text.getvalue())
    return rows


def unclaimed_files(rows: Sequence[GradebookRow], key: Key) -> list[str]:
    """Return the files that match no student and still need a look.

    Such a file may be the work of a student who seems to have handed in nothing.
    """
    listed = set(key.students.values())
    unlisted = [row for row in rows if listed and row.student not in listed]
    return [row.student.id for row in unlisted if row.status == NEEDS_REVIEW]


def _add_version(row: GradebookRow) -> dict[str, str]:
    """Record how the row is shown now, and return its cells by heading."""
    notes = " ".join(row.notes + row.record.remarks)
    texts = {"id": row.student.id, "name": row.student.name, "status": row.status, "notes": notes}
    maximum = sum(question.points for question in row.questions)
    numbers = {question_heading(id): points for id, points in row.points.items()}
    numbers |= {PENALTY: row.penalty, "total": row.total, "out of": maximum}
    cells = {name: escape_formula(text) for name, text in texts.items()}
    cells |= {name: format_mark(number) for name, number in numbers.items()} | row.entries.columns
    answers = {q.id: row.record.answers.get(q.id, NO_ANSWER) for q in row.questions}
    # The letter makes a spreadsheet keep the name as text.
    name = f"v{digest([cells, answers, row.automatic])[:8]}"
    row.entries.versions.pop(name, None)
    row.entries.versions[name] = RowVersion(
        cells, answers, " ".join(row.notes), row.gaps, row.unread, row.automatic
    )
    return cells | {VERSION: name}
