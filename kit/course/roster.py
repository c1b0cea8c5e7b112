"""The class list."""

import re
import sys
import unicodedata
from dataclasses import dataclass

import pandas as pd

from kit.data import read_table
from kit.data.columns import find_column
from kit.errors import InputError
from kit.files import EncodingError, PathLike

# How class lists head their columns, the surest first.
_ID = ("id", "studentid", "idnumber", "studentnumber", "sisuserid", "userid", "username", "login")
_EMAIL = ("email", "emailaddress")
_NAME = ("name", "fullname", "studentname", "student")
_FIRST = ("firstname", "givenname", "prenom", "vorname", "nombre")
_LAST = ("lastname", "surname", "familyname", "nom", "nachname", "apellidos", "apellido")
_UNNAMED = re.compile(r"column \d+")


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name and self.name != self.id else self.id


def words(text: str) -> list[str]:
    """A name's words without case, accents or punctuation, as file names tend to spell them."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def read_text_table(path: PathLike, separator: str | None = None) -> pd.DataFrame:
    """A small table with every cell as it is written: NA may be a name, and ? a mark."""
    try:
        return read_table(path, separator=separator, text=True, verbatim=True)
    except EncodingError:  # the course's commands have no --encoding
        raise InputError(f"{path}: its letters cannot be read. Save it as CSV UTF-8.") from None


def _headings(table: pd.DataFrame) -> dict[str, str]:
    """The columns that have one of the usual headings, by that heading."""
    columns = {"".join(words(column)): column for column in reversed(table.columns)}
    return {key: columns[key] for key in (*_ID, *_EMAIL, *_NAME, *_FIRST, *_LAST) if key in columns}


def read_roster(path: PathLike, *, id_column: str | None = None) -> list[Student]:
    """Students from a table with a column of IDs and, if it has them, their names.

    What the reader skipped or guessed is said on standard error.
    """
    table = read_text_table(path)
    if not (id_column or _headings(table)) or all(map(_UNNAMED.fullmatch, table.columns[1:])):
        single = read_text_table(path, separator="tab")  # names may hold spaces or commas
        table = single if _headings(single) or id_column else table
    for note in table.attrs["notes"]:
        print(f"{path}: {note}", file=sys.stderr)
    table = table.map(lambda cell: unicodedata.normalize("NFC", cell).replace("\xa0", " "))
    columns = _headings(table)

    def first_of(*headings: str) -> str | None:
        return next((columns[heading] for heading in headings if heading in columns), None)

    parts = [first_of(*_NAME)] if first_of(*_NAME) else [first_of(*_FIRST), first_of(*_LAST)]
    parts = [part for part in parts if part]
    names = table[parts].apply(" ".join, axis=1).str.strip() if parts else [""] * len(table)
    column = find_column(table, id_column) if id_column else first_of(*_ID, *_EMAIL)
    if column is None and len(parts) < len(table.columns):  # names alone can serve as IDs
        raise InputError(
            f"{path} has no column headed 'id', among {', '.join(map(repr, table.columns))}. "
            "Name the one that identifies the students with --id."
        )
    students: dict[str, Student] = {}
    for row, (id, name) in enumerate(
        zip(table[column] if column else names, names, strict=True), 1
    ):
        if not id or id.casefold() in students:
            problem = f"repeats the ID {id!r}" if id else "has no ID"
            raise InputError(f"{path}, row {row} {problem}. Give each student one of her own.")
        students[id.casefold()] = Student(id, name)
    return list(students.values())
