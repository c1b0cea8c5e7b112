"""Format the marks as a CSV file in the roster's layout, for a learning platform to import."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape, unescape

from kit.course.gradebook import GradebookRow
from kit.course.key import Key
from kit.course.mark_store import format_mark
from kit.course.platforms import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE
from kit.course.roster import COMMENTS, POINTS_POSSIBLE, Roster, heading, words
from kit.errors import InputError
from kit.files import escape_formula
from kit.wording import format_names

UPLOAD = "upload.csv"
_MODIFIED, _END_OF_LINE = "Last modified (grade)", "End-of-Line Indicator"


@dataclass(frozen=True)
class MarksColumn:
    """The column of the upload that receives the marks, and the maximum that they are scaled to."""

    heading: str
    maximum: float
    points: float  # The handout's own maximum.

    @property
    def is_scaled(self) -> bool:
        """Return whether the two maxima differ by more than a platform's rounding."""
        return self.points > 0 and abs(self.maximum - self.points) > 0.005

    def scale(self, total: float | None) -> float | None:
        """Convert a total of the handout's points to the platform's scale."""
        if total is None or not self.is_scaled:
            return total
        return round(total * self.maximum / self.points, 2)


def marks_column(
    key: Key, wanted: str | None, out_of: float | None
) -> tuple[MarksColumn, list[str]]:
    """Return the column for the marks, and notes for the instructor.

    The marks are scaled to `out_of` if it is given, and otherwise to the maximum in the roster.
    """
    name, exported, notes = _find_heading(key, wanted)
    column = MarksColumn(name, out_of or _parse_maximum(exported) or key.points, key.points)
    if column.is_scaled and not out_of:
        notes.append(
            f"The marks in {UPLOAD} are scaled from {key.points:g} points to {column.maximum:g}, "
            f"the maximum of {name!r} in your export. For another maximum, give --out-of."
        )
    return column, notes


def _find_heading(key: Key, wanted: str | None) -> tuple[str, str | None, list[str]]:
    """Return the heading for the marks, its maximum as the roster spells it, and some notes.

    An existing column is filled only if its title is `wanted` or, by default, the notebook's name.
    """
    roster, title = key.roster, wanted or " ".join(key.assignments)
    if not (platform := roster.platform):
        return title, None, []
    if _is_worksheet(roster):
        first = next(iter(roster.rows.values()), {})
        return "Grade", first.get(roster.column("Maximum grade") or ""), []
    matches = (re.fullmatch(platform.column, name) for name in roster.columns)
    assignments = [match for match in matches if match]
    fitting = [m for m in assignments if words(title) in (words(m["title"]), words(m[0]))]
    if len(fitting) > 1:
        choice = format_names([match[0] for match in fitting])
        raise InputError(
            f"Several columns of the roster match: {choice}. Give the full heading of one with "
            "--column."
        )
    for match in fitting:
        maximum = match.groupdict().get("most") or roster.most.get(match[0])
        return match[0], maximum, []
    note = f"No assignment is called {title!r}, so {UPLOAD} proposes a new column."
    if platform is BLACKBOARD:
        note += " Blackboard will make that a column of text, which counts for nothing."
    if assignments:
        note += (
            f" To fill {format_names([m['title'] for m in assignments])}, name one with --column."
        )
    return platform.new_column.format(title), None, [note]


def _is_worksheet(roster: Roster) -> bool:
    """Return whether the roster is Moodle's export for one assignment, not for its gradebook."""
    return roster.platform is MOODLE and bool(roster.column(MOODLE.account))


def _parse_maximum(text: str | None) -> float | None:
    """Return the maximum that a roster gives, or None.

    >>> [_parse_maximum(text) for text in ("7,50", "1,000.00", "1.000,00", "(read only)")]
    [7.5, 1000.0, 1000.0, None]
    """
    # Platforms write at most two decimals, so a mark before three digits separates thousands.
    digits = re.sub(r"[.,\s](?=\d{3}(?!\d))", "", text or "").replace(",", ".")
    number = re.match(r"\d+(\.\d+)?", digits)
    return float(number[0]) if number else None


def uploaded_rows(roster: Roster, rows: Sequence[GradebookRow]) -> list[GradebookRow]:
    """Return the rows of the roster's students who have a final mark and are not excused."""
    return [r for r in rows if r.is_final and not r.excused and r.student.id in roster.rows]


def upload_notes(key: Key, rows: Sequence[GradebookRow]) -> list[str]:
    """Tell the instructor which final marks the platform may not receive, and why."""
    roster, notes = key.roster, []
    if excused := [row.student.id for row in rows if row.is_final and row.excused]:
        notes.append(
            f"{UPLOAD} leaves out {format_names(excused)}, whom the platform shows as excused."
        )
    absent = [student.id for student in key.students.values() if student.id not in roster.rows]
    if absent and roster.rows:
        notes.append(
            f"{UPLOAD} leaves out {format_names(absent)}, whom the latest roster lacks. If they "
            "are still in the class, give a full export with --roster."
        )
    sent = uploaded_rows(roster, rows)
    comments = _comments_column(roster, sent)
    if comments and not all(r.comment and comments in roster.rows[r.student.id] for r in sent):
        notes.append(
            "So that no comment on Moodle is lost, Moodle may skip students whom it has graded "
            "before. If it does, download the worksheet again and grade with --roster."
        )
    return notes


def upload_text(roster: Roster, rows: Sequence[GradebookRow], marks: MarksColumn) -> str:
    """Return the CSV text, with a line for each student who has a final mark and is not excused.

    The others are left out, because an empty cell would clear what the platform holds.
    """
    column, final, lines = marks.heading, uploaded_rows(roster, rows), []
    header = [name for name in roster.columns if name in roster.kept_columns or name == column]
    required, comments = [column], _comments_column(roster, final)
    modified = roster.column(_MODIFIED) or _MODIFIED
    if roster.platform is CANVAS:
        if not roster.column("section"):
            required.insert(0, "Section")
        # This line sets the maximum, which then agrees with the marks even if it was changed.
        if column not in roster.columns or roster.most.get(column) or marks.is_scaled:
            lines.append({header[0]: f"    {POINTS_POSSIBLE}", column: f"{marks.maximum:.2f}"})
    elif roster.platform is BRIGHTSPACE:
        header = [name for name in header if heading(name) in BRIGHTSPACE.kept]
        required.append(_END_OF_LINE)
    elif _is_worksheet(roster):
        required += [modified, comments] if comments else [modified]
    header += [name for name in required if name not in header]
    for row in final:
        mark = format_mark(marks.scale(row.total))
        line = roster.rows[row.student.id] | {column: mark, _END_OF_LINE: "#"}
        if _is_worksheet(roster):
            line |= _moodle_cells(line, row.comment, modified, comments)
        lines.append(line)
    text = io.StringIO()
    table = [header, *([line.get(name, "") for name in header] for line in lines)]
    writer = csv.writer(text)
    for cells in table:  # A lone dash is Moodle's missing value, and must not be escaped.
        writer.writerow(cell if cell == "-" else escape_formula(cell) for cell in cells)
    return text.getvalue()


def _comments_column(roster: Roster, rows: Sequence[GradebookRow]) -> str | None:
    """Return the heading of Moodle's comments, if there is a comment to send."""
    is_wanted = _is_worksheet(roster) and any(row.comment for row in rows)
    return roster.column(COMMENTS) if is_wanted else None


def _moodle_cells(
    exported: dict[str, str], comment: str, modified: str, comments: str | None
) -> dict[str, str]:
    """Return the date and the comment for one line of a Moodle worksheet.

    Moodle skips a line that is older than its own grade, and otherwise replaces its comment with
    the line's. The line is dated tomorrow, so that it is taken in any time zone and after an
    earlier import, unless it merely repeats a comment that may have changed since the export.
    """
    day = date.today() + timedelta(days=1)
    tomorrow = f"{day:%A}, {day.day} {day:%B %Y}, 11:59 PM"
    if not comments:
        return {modified: tomorrow}
    existing, ours = exported.get(comments, ""), escape(comment, quote=False)  # Both are HTML.
    is_sent = comment in map(unescape, existing.split("<br>"))
    text = existing if is_sent else "<br>".join(filter(None, [existing, ours]))
    if escape_formula(text) != text:  # An apostrophe would become part of the comment.
        text = f"&#{ord(text[0])};{text[1:]}"
    if comments not in exported:  # The comment on Moodle is unknown, and "-" is very old.
        return {modified: "-", comments: text}
    return {modified: tomorrow if comment else exported.get(modified, "-"), comments: text}
