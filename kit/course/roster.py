"""The class list."""

import re
import unicodedata
from dataclasses import dataclass

import pandas as pd

from kit.data import read_table
from kit.data.columns import find_column
from kit.errors import InputError
from kit.files import PathLike

# How class lists head their columns, the surest first.
_ID = ("id", "studentid", "idnumber", "studentnumber", "sisuserid", "userid", "username", "login")
_NAME = ("name", "fullname", "studentname", "student")
_FIRST = ("firstname", "givenname", "prenom", "vorname", "nombre")
_LAST = ("lastname", "surname", "familyname", "nom", "nachname", "apellidos", "apellido")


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


def read_text_table(
    path: PathLike, separator: str | None = None, *, verbatim: bool = False
) -> pd.DataFrame:
    """A small table with every cell as text, and blanks empty."""
    try:
        names = read_table(path, separator=separator, decimal=".", day_first=True).columns
    except InputError as error:
        if "--encoding" not in str(error):
            raise
        # The course's commands have no such option.
        raise InputError(f"{path}: its letters cannot be read. Save it as CSV UTF-8.") from None
    table = read_table(path, separator=separator, text=names, verbatim=verbatim)
    return table.fillna("").map(lambda cell: str(cell).strip())


def read_roster(path: PathLike, *, id_column: str | None = None) -> list[Student]:
    """Students from a table with a column of IDs and, if it has them, their names."""
    table = read_text_table(path)
    if all(re.fullmatch(r"column \d+", name) for name in table.columns[1:]):
        table = read_text_table(path, separator="tab")  # one column, of names with spaces or commas
    columns = {"".join(words(column)): column for column in reversed(table.columns)}

    def first_of(*headings: str) -> str | None:
        return next((columns[heading] for heading in headings if heading in columns), None)

    parts = [first_of(*_NAME)] if first_of(*_NAME) else [first_of(*_FIRST), first_of(*_LAST)]
    parts = [part for part in parts if part]
    names = table[parts].apply(" ".join, axis=1).str.strip() if parts else [""] * len(table)
    column = find_column(table, id_column) if id_column else first_of(*_ID, "email", "emailaddress")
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
