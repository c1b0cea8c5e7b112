"""Options that several commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write in.")]

NoHeader = Annotated[
    bool, Option("--no-header", help="The first row is data; columns are named 1, 2, ...")
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number.")
]
Separator = Annotated[
    str | None,
    Option("--separator", metavar="CHAR", help="Between columns: a character, 'tab' or 'space'."),
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar="MARK", help="The decimal mark in 1,234 or 1.234.")
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2024.")
]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251.")
]


def reading(context: Context) -> dict[str, Any]:
    """The arguments of `read_table`, from a command that declares the six options above."""
    names = ("sheet", "separator", "decimal", "day_first", "encoding")
    return {"header": not context.params["no_header"]} | {n: context.params[n] for n in names}


def print_notes(notes: Iterable[str]) -> None:
    """Say on standard error how the input was understood."""
    for note in notes:
        print(note, file=sys.stderr)
