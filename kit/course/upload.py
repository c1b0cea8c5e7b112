"""The marks in the layout of the roster, for the learning platform to import."""

import csv
import io
import re
from collections.abc import Sequence
from html import escape

from kit.course.gradebook import GradebookRow, as_text
from kit.course.key import Key
from kit.course.platforms import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE
from kit.course.roster import POINTS_POSSIBLE, Roster, heading, words
from kit.errors import InputError
from kit.files import spreadsheet_text
from kit.wording import listed

UPLOAD = "upload.csv"
_COMMENTS = "Feedback comments"


def find_column(key: Key, wanted: str | None) -> tuple[str, list[str]]:
    """The heading that the marks go under, and notes for the instructor.

    An assignment is filled only if it is named, or is called as the notebook is.
    """
    roster, title = key.roster, wanted or " ".join(key.assignments)
    if not (platform := roster.platform):
        return title, []
    if _is_worksheet(roster):
        first = next(iter(roster.rows.values()), {})
        return "Grade", _other_maximum(key, "Grade", first.get("Maximum Grade"))
    assignments = [m for name in roster.columns if (m := re.fullmatch(platform.column, name))]
    fitting = [m for m in assignments if words(title) in (words(m["title"]), words(m[0]))]
    if len(fitting) > 1:
        choice = listed([match[0] for match in fitting])
        raise InputError(f"The roster has {choice}. Give one whole heading with --column.")
    for match in fitting:
        most = match.groupdict().get("most") or roster.most.get(match[0])
        return match[0], _other_maximum(key, match[0], most)
    note = f"No assignment is called {title!r}, so {UPLOAD} proposes a new column."
    if platform is BLACKBOARD:
        note += " Blackboard will make that a column of text, which counts for nothing."
    if assignments:
        note += f" To fill {listed([m['title'] for m in assignments])}, name one with --column."
    return platform.new_column.format(title), [note]


def _is_worksheet(roster: Roster) -> bool:
    """Moodle's export for one assignment, rather than that of its gradebook."""
    return roster.platform is MOODLE and roster.has(MOODLE.account)


def _other_maximum(key: Key, column: str, most: str | None) -> list[str]:
    number = re.match(r"\d+(\.\d+)?", (most or "").replace(",", "."))
    if not number or float(number[0]) == round(key.points, 2):
        return []
    return [
        f"{column!r} is out of {float(number[0]):g} on the platform, but the handout is out of "
        f"{key.points:g}. The marks are not scaled: change the maximum there."
    ]


def upload_text(key: Key, rows: Sequence[GradebookRow], column: str) -> str:
    """A line for each student of the roster. A mark that is not final is left empty."""
    roster, lines = key.roster, []
    header = [name for name in roster.columns if roster.keeps(name) or name == column]
    required = [column]
    if roster.platform is CANVAS:
        required = [*(["Section"] * (not roster.has("section"))), column]
        most = roster.most.get(column, "") if column in roster.columns else as_text(key.points)
        lines.append({header[0]: f"    {POINTS_POSSIBLE}", column: most})
    elif roster.platform is BRIGHTSPACE:
        header = [name for name in header if heading(name) in BRIGHTSPACE.kept]
        required.append("End-of-Line Indicator")
    elif _is_worksheet(roster):
        required += ["Last modified (grade)", *([_COMMENTS] * (_COMMENTS in roster.columns))]
    header += [name for name in required if name not in header]
    defaults = {"End-of-Line Indicator": "#", "Last modified (grade)": "-"}
    for row in (row for row in rows if row.sheet.student.id in roster.rows):
        line = defaults | roster.rows[row.sheet.student.id]
        line[column] = as_text(row.total) if row.is_final else ""
        if row.is_final and row.comment:
            line[_COMMENTS] = escape(row.comment, quote=False)  # Moodle takes it as HTML
        lines.append(line)
    text = io.StringIO()
    table = [header, *([line.get(name, "") for name in header] for line in lines)]
    csv.writer(text).writerows([c if c == "-" else spreadsheet_text(c) for c in r] for r in table)
    return text.getvalue()
