"""Read the roster, which is the list of a class's students."""

import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from kit.course.platforms import CANVAS, Platform, platform_of
from kit.data import read_table
from kit.data.columns import find_column
from kit.errors import InputError
from kit.files import EncodingError, PathLike, unique_name

# The headings that rosters use. The most reliable ones come first.
_ID = (
    *("id", "studentid", "idnumber", "studentnumber", "sisuserid", "userid", "username", "login"),
    *("email", "emailaddress", "sisloginid", "orgdefinedid", "identifier"),
)
_NAME = ("name", "fullname", "studentname", "student")
_FIRST = ("firstname", "givenname", "prenom", "vorname", "nombre")
_LAST = ("lastname", "surname", "familyname", "nom", "nachname", "apellidos", "apellido")
_UNNAMED = re.compile(r"column \d+")
COMMENTS = "feedbackcomments"  # The heading of the comments in Moodle's worksheet.
_MAXIMA = "the points possible"  # This describes Canvas's row of maximum points in a note.
_EXCUSED = ("ex", "excused", "exempt")
POINTS_POSSIBLE = "Points Possible"  # This labels Canvas's row of maximum points.


@dataclass(frozen=True)
class Student:
    """A student's ID, and the name if the roster has one."""

    id: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.name != self.id else self.id


def words(text: str) -> list[str]:
    """Split text into words without case, accents or punctuation, as in file names."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def name_folders(students: Sequence[Student], taken: Mapping[str, Student]) -> dict[str, Student]:
    """Return `taken`, with a unique and portable folder name added for each new student."""
    named = dict(taken)
    known = {student.id for student in taken.values()}
    for student in students:
        if student.id not in known:
            name = "-".join(dict.fromkeys(words(f"{student.id} {student.name}")))[:60] or "student"
            named[unique_name(name, named)] = student
    return named


def heading(column: str) -> str:
    """Return a column's name without case, spaces or punctuation."""
    return "".join(words(column))


def plain_id(cell: str) -> str:
    """Remove the # that Brightspace puts before an ID so that spreadsheets keep it as text."""
    return cell.removeprefix("#")


@dataclass(frozen=True)
class Roster:
    """The columns of a roster and each student's row, without the marks of other assignments.

    Excusals and Moodle's comments are kept, so that an upload can leave them as they are. The
    fields are stored under these names in ``key.json``.
    """

    columns: list[str] = field(default_factory=list)
    id_columns: list[str] = field(default_factory=list)
    rows: dict[str, dict[str, str]] = field(default_factory=dict)  # By student ID.
    most: dict[str, str] = field(default_factory=dict)  # Canvas's maximum points, by column.

    @cached_property
    def platform(self) -> Platform | None:
        """Return the learning platform that exported the roster, or None."""
        return platform_of(set(map(heading, self.columns)))

    def column(self, wanted: str) -> str | None:
        """Return the column with this heading, however it is capitalized."""
        return next((name for name in self.columns if heading(name) == heading(wanted)), None)

    def is_excused(self, student: Student, column: str) -> bool:
        """Whether the export shows the student as excused from this assignment."""
        return self.rows.get(student.id, {}).get(column, "").casefold() in _EXCUSED

    @property
    def kept_columns(self) -> list[str]:
        """Return the columns that identify a student or must be uploaded with the marks."""
        known = (*_NAME, *_FIRST, *_LAST, *(self.platform.kept if self.platform else ()))
        return [name for name in self.columns if name in self.id_columns or heading(name) in known]

    @property
    def students(self) -> list[Student]:
        parts = _name_columns(self.columns)
        return [Student(id, _name(row, parts)) for id, row in self.rows.items()]

    def ids_of(self, student: Student) -> dict[str, str]:
        """Return all the IDs of a student, by column."""
        row = self.rows.get(student.id, {})
        return {column: plain_id(row[column]) for column in self.id_columns if row.get(column)}

    def under_ids_of(self, students: Sequence[Student]) -> "Roster":
        """Return the roster with its rows keyed by the IDs that these students already have.

        The students are looked up in whichever column of IDs matches the most of them.
        """
        known = {plain_id(student.id).casefold(): student.id for student in students}

        def matches(column: str) -> dict[str, str]:
            cells = {id: plain_id(row.get(column, id)).casefold() for id, row in self.rows.items()}
            return {id: known[cell] for id, cell in cells.items() if cell in known}

        best = max(map(matches, ["", *self.id_columns]), key=len)
        return replace(self, rows={best.get(id, id): row for id, row in self.rows.items()})

    def updated_by(self, later: "Roster") -> "Roster":
        """Return a later roster, which may list only the late students, with what it lacks added.

        Nothing can be added to a roster that identifies the students by other columns.
        """
        if set(later.kept_columns) != set(self.kept_columns):
            return later
        columns = self.columns if set(later.columns) <= set(self.columns) else later.columns
        return Roster(columns, later.id_columns, self.rows | later.rows, self.most | later.most)


def read_text_table(
    path: PathLike, separator: str | None = None, *, header: bool = True
) -> pd.DataFrame:
    """Read a table with every cell as text, since "NA" may be a name and "?" a comment."""
    try:
        return read_table(path, separator=separator, header=header, text=True, verbatim=True)
    except EncodingError:  # The usual message suggests --encoding, which these commands lack.
        raise InputError(
            f"The text encoding of {path} is not recognized. Save it as CSV UTF-8."
        ) from None
    except InputError as error:  # Nor do they have --skip.
        raise InputError(re.sub(r",? or give --skip [\d,-]+", "", str(error))) from None


def _columns_with_headings(columns: Sequence[str], headings: Sequence[str]) -> list[str]:
    """Return the columns that have one of these headings, in the order of the headings."""
    found = {heading(column): column for column in reversed(columns)}
    return [found[wanted] for wanted in headings if wanted in found]


def _name_columns(columns: Sequence[str]) -> list[str]:
    """Return the column of full names, or else the columns of first and last names."""
    if full_names := _columns_with_headings(columns, _NAME):
        return full_names[:1]
    return _columns_with_headings(columns, _FIRST)[:1] + _columns_with_headings(columns, _LAST)[:1]


def _name(row: dict[str, str], parts: Sequence[str]) -> str:
    """Join the cells that make up a student's name."""
    return " ".join(row[part] for part in parts).strip()


def read_roster(path: PathLike, *, id_column: str | None = None) -> Roster:
    """Read a table of student IDs and optional names, such as a learning platform's export.

    Unless `id_column` is given, the IDs come from the first of the usual columns in which they are
    complete and unique. Whatever is skipped or guessed is reported on standard error.
    """

    def is_headed(table: pd.DataFrame) -> bool:
        return bool(id_column or _columns_with_headings(list(table), _ID + _NAME + _FIRST + _LAST))

    def note(text: str) -> None:
        print(f"{path}: {text}", file=sys.stderr)

    table = read_text_table(path)
    if not is_headed(table) or all(map(_UNNAMED.fullmatch, table.columns[1:])):
        # A single column of names may hold spaces or commas.
        single = read_text_table(path, separator="tab")
        table = single if is_headed(single) else table
    for text in table.attrs["notes"]:
        note(text)
    table = table.map(lambda cell: unicodedata.normalize("NFC", cell).replace("\xa0", " "))
    columns, parts = list(table), _name_columns(list(table))
    chosen = [find_column(table, id_column)] if id_column else []
    roster = Roster(columns, list(dict.fromkeys(chosen + _columns_with_headings(columns, _ID))))
    # A table of names alone can use them as IDs.
    if not roster.id_columns and len(parts) < len(columns):
        raise InputError(
            f"{path} has no column headed 'id', among {', '.join(map(repr, columns))}. "
            "Name the one that identifies the students with --id."
        )
    rows, kept = {}, roster.kept_columns
    for number, row in enumerate(table.to_dict("records"), 1):
        if what := _describe_non_student(row, _name(row, parts), roster):
            note(f"Left out row {number}, {what}.")
            if what == _MAXIMA:
                roster.most.update(row)
        else:
            rows[number] = {
                column: cell
                for column, cell in row.items()
                if column in kept or heading(column) == COMMENTS or cell.casefold() in _EXCUSED
            }
    if not rows:
        raise InputError(f"{path} lists no students. Export it again.")

    problems: list[str] = []
    for column in chosen or roster.id_columns or [""]:
        ids = {n: plain_id(row[column]) if column else _name(row, parts) for n, row in rows.items()}
        if not (problem := _id_problem(ids)):
            if problems:
                note(
                    f"Students are identified by {column!r}, because in {roster.id_columns[0]!r} "
                    f"{problems[0]}."
                )
            return replace(roster, rows={ids[number]: row for number, row in rows.items()})
        problems.append(problem)
    raise InputError(
        f"{path}, {problems[0]}. Give each student a unique ID, or name another column with --id."
    )


def _describe_non_student(row: dict[str, str], name: str, roster: Roster) -> str:
    """Describe a row of a platform's export that is not a student. Return "" for a student."""
    ids = {heading(column): row[column] for column in roster.id_columns if row[column]}
    if ids.get("username", "").endswith("_previewuser"):
        return "the preview user"
    if roster.platform is not CANVAS:
        return ""
    if not ids and name in (POINTS_POSSIBLE, ""):
        return _MAXIMA if name else "which names nobody"
    is_test = sorted(words(name)) == ["student", "test"] and "sisuserid" not in ids
    return "the test student" if is_test else ""


def _id_problem(ids: dict[int, str]) -> str:
    """Return why these values, by row number, cannot serve as IDs, or "" if they can."""
    seen = set()
    for number, id in ids.items():
        if not id or id.casefold() in seen:
            return f"row {number} " + (f"repeats the ID {id!r}" if id else "has no ID")
        seen.add(id.casefold())
    return ""
