"""What the commands share: each option declared once, notes, and a clean end."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option


def option(metavar: str, meaning: str, *flags: str, **settings: Any) -> Any:
    """An option that takes a value. Without `flags` it is named after its argument."""
    return Option(*flags, metavar=metavar, help=meaning, **settings)


# Each command gives these their type, since one requires them and another does not.
TARGET = option("COL", "The label: classes or a quantity.")
TEST = option("TABLE", "The test table, to check the split.")
WINDOW = option("LO HI", "The false-alarm rates that FROC scores.")

Output = Annotated[Path, option("DIR", "The folder to write in.", "--output", "-o")]
Parameters = Annotated[
    list[str] | None, option("NAME=VALUE", "Set a parameter. Repeatable.", "--parameter", "-p")
]
Quick = Annotated[bool, Option("--quick", help="Less data and fewer draws.")]
Seed = Annotated[int, option("N", "Seed of every random draw.", min=0)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

# The roles of a table's columns.
Positive = Annotated[str | None, option("VALUE", "The positive class, against all others.")]
Group = Annotated[str | None, option("COL", "The patient, where one has several rows.")]
Ids = Annotated[list[str] | None, option("COL", "Another ID to test. Repeatable.", "--id")]
Source = Annotated[str | None, option("COL", "Where a row came from, such as its hospital.")]
Time = Annotated[str | None, option("COL", "When: dates or numbers.")]
Drop = Annotated[list[str] | None, option("COL", "A column to ignore. Repeatable.")]
Keep = Annotated[list[str] | None, option("COL", "A column that is known in time. Repeatable.")]
NoGroups = Annotated[bool, Option("--no-groups", help="Rows are separate cases: guess no groups.")]
Task = Annotated[
    str | None, option("KIND", "binary, multiclass or regression. Default: by the label.")
]
Lesion = Annotated[str | None, option("COL", "Count lesions found, not patients.")]

# What FROC counts and a table of candidates cannot tell.
Images = Annotated[int | None, option("N", "For FROC: all images, those without candidates too.")]
ImagesPerPatient = Annotated[float | None, option("K", "Instead of --images.")]
AllPatients = Annotated[int | None, option("N", "All patients, those without rows too.")]
Positives = Annotated[
    int | None, option("N", "All sick patients (or lesions), those without candidates too.")
]

# How to read a table.
NoHeader = Annotated[
    bool, Option("--no-header", help="The first row is data; columns are named 1, 2, ...")
]
Sheet = Annotated[str | None, option("NAME", "The workbook's sheet, by name or number.")]
Separator = Annotated[str | None, option("CHAR", "Between columns: a character, 'tab' or 'space'.")]
Decimal = Annotated[str | None, option("MARK", "The decimal mark in 1,234 or 1.234.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date like 01/02/2024.")
]
Encoding = Annotated[str | None, option("NAME", "The text's encoding, such as cp1251.")]


def reading(context: Context) -> dict[str, Any]:
    """The arguments of `read_table`, from a command that declares the last six options."""
    names = ("sheet", "separator", "decimal", "day_first", "encoding")
    return {"header": not context.params["no_header"]} | {n: context.params[n] for n in names}


def print_notes(notes: Iterable[str]) -> None:
    """Say on standard error how the input was understood."""
    for note in notes:
        print(note, file=sys.stderr)


@contextmanager
def stopping_cleanly(comfort: str) -> Iterator[None]:
    """Treat a request to end like Ctrl-C, so that the kernels end too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print(f"kit: interrupted. {comfort}", file=sys.stderr)
        raise Exit(130) from None
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
