"""Options shared by every command that reads a table.

Declare them with these names and defaults, and hand them on to the reader:

    def command(
        table: Path,
        no_header: options.NoHeader = False,
        sheet: options.Sheet = None,
        separator: options.Separator = None,
        decimal: options.Decimal = None,
        day_first: options.DayFirst = None,
        encoding: options.Encoding = None,
    ) -> None:
        frame = read_table(
            table, text=[...], header=not no_header, sheet=sheet, separator=separator,
            decimal=decimal, day_first=day_first, encoding=encoding,
        )
        options.print_notes(frame.attrs["notes"])
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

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
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write in.")]


def print_notes(notes: Iterable[str]) -> None:
    """Say on standard error how the input was understood."""
    for note in notes:
        print(note, file=sys.stderr)
