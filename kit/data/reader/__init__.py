"""The reader of users' tables, whose entry point is `read.read_table`.

A file passes through these modules in order:

1. `formats` unpacks the file and chooses a library to read it with, by its extension.
2. `delimited` splits CSV and similar text into a grid of cells.
3. `layout` finds the header and the data rows in the grid of a text file or a worksheet.
4. `read` names the columns and infers their types.

Each step records what it skipped or guessed in a `Notes` object.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kit.wording import format_names


@dataclass
class Notes:
    """Sentences that tell the user how a file was understood.

    Each note is kept in two forms. The form in `quoted` shows the cells that the note is about.
    The form in `shareable` leaves them out, so that it can go into a report for other people.
    """

    quoted: list[str] = field(default_factory=list)
    shareable: list[str] = field(default_factory=list)

    def add(self, fact: str, quotes: Sequence[str] = (), advice: str = "") -> None:
        """Add a note. `fact` is a sentence without its full stop, and `quotes` are cells."""
        shown = f" ({format_names(quote[:60] for quote in quotes)})" if quotes else ""
        self.quoted.append(f"{fact}{shown}. {advice}".strip())
        self.shareable.append(f"{fact}. {advice}".strip())

    def add_skipped(self, line: int, cells: Sequence[str], reason: str) -> None:
        """Add a note that a line of the file was left out of the table."""
        self.add(f"Skipped line {line:,}, {reason}", [" ".join(filter(None, cells))])


@dataclass
class ReadOptions:
    """The options of `read_table` that the formats need, and the notes that they add to.

    If `separator` is None, reading delimited text sets it to the separator that was detected.
    """

    header: bool
    sheet: str | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    skip: list[range]
    notes: Notes = field(default_factory=Notes)

    def skipped_lines(self, n_lines: int) -> list[int]:
        """Return the numbers of the lines to skip in a file of `n_lines` lines, counted from 1."""
        return sorted({n for lines in self.skip for n in lines[:n_lines] if n <= n_lines})
