"""Where the table lies in delimited text: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from kit.data.tables.cells import BLANKS
from kit.errors import InputError

WHITESPACE = " "
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", WHITESPACE: "space"}
MAX_COLUMNS = 200_000
_NUMBER = re.compile(r"[-+−(]?[$€£]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?[-%)]?")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # as written; empty where the header has none
    start: int  # the byte at which the rows begin
    lines_above: int
    sample: list[list[str]]  # the first rows


def find_layout(data: bytes, *, separator: str | None, header: bool, notes: list[str]) -> Layout:
    """Read the layout off the first lines."""
    lines = _first_lines(data)
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        separator = separator or hint[1]
    if separator is None:
        separator = max(SEPARATORS, key=lambda mark: _regularity(lines, mark))
        if _regularity(lines, separator) == 0:
            separator = ","
        if separator != ",":
            notes.append(f"Columns are separated by {SEPARATORS[separator]}s.")
    numbered = _split(lines, separator)
    if not numbered:
        raise InputError("it is empty. Export the table again.")
    rows = [row for _, row in numbered]
    top, first = _find_header(rows) if header else (None, _first_full_row(rows))
    width = max(_usual_width(rows[first:] or rows), 0 if top is None else len(rows[top]))
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    if above := first if top is None else top:
        notes.append(f"Skipped {above} line(s) above the table, from {_quote(rows[0])} on.")
    if top is None:
        names = [str(number + 1) for number in range(width)]
    else:
        names = rows[top]
        row_names = {row[0] for row in rows[first:] if len(row) == width and row[-1]}
        if len(names) == width - 1 and len(row_names) == len(rows) - first:
            names = ["", *names]  # R writes no name above its row names
        names = names + [""] * (width - len(names))
        if first > top + 1:
            notes.append(f"Skipped the units under the header: {_quote(rows[top + 1])}.")
    lines_above = numbered[first - 1][0] if first else 0
    start = sum(len(line.encode()) for line in lines[:lines_above])
    return Layout(separator, names, start, lines_above, rows[first:])


def _first_lines(data: bytes) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), 200):
        lines.append(line)
        size += len(line)
        if size > 200_000 and len(lines) >= 12:
            break
    return lines


def _split(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its last line."""
    if separator == WHITESPACE:
        lines = [" ".join(line.split()) for line in lines]
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != WHITESPACE)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)]


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _regularity(lines: list[str], separator: str) -> float:
    """The share of rows that this separator cuts into the usual number of cells."""
    rows = [row for _, row in _split(lines, separator)]
    cut = [row for row in rows if len(row) > 1]
    if not cut or 3 * len(cut) < len(rows):
        return 0
    width = _usual_width(cut)
    share = (sum(len(row) == width for row in cut) + len(cut)) / (2 * len(rows))
    if separator == WHITESPACE:
        # Spaces also occur inside cells, and after other separators.
        others = re.compile(r"[;|]|,(?!\d+$)")
        if any(others.search(cell) for cell in cut[-1]) or share < 0.8:
            return share / 10
    return share


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _first_full_row(rows: list[list[str]]) -> int:
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    return next(index for index, row in enumerate(rows) if 2 * _filled(row) > usual)


def _find_header(rows: list[list[str]]) -> tuple[int, int]:
    """The positions of the header and of the first row of data."""
    full = _first_full_row(rows)
    width = _usual_width(rows)
    later = [row[:200] for row in rows[len(rows) // 2 :] if len(row) == width]
    numeric = [
        column
        for column, cells in enumerate(zip(*later, strict=True))
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)
    ]

    def is_wording(row: list[str]) -> bool:
        """Words, and no number, where the rows below have numbers."""
        cells = [row[column] for column in numeric if column < len(row)]
        words = [cell for cell in cells if cell not in BLANKS]
        return bool(words) and not any(_NUMBER.fullmatch(cell) for cell in words)

    def names_in(index: int) -> int:
        return len(set(rows[index]) - {""})

    worded = [index for index in range(full, min(full + 20, len(rows))) if is_wording(rows[index])]
    # Of a title, export details, group names, names and units, the names are the most varied.
    top = max(worded, key=names_in, default=full)
    if top != full and names_in(top) <= names_in(full) and full in worded:
        top = full
    if sum(len(rows[i]) >= width and i not in worded for i in range(full, top)) > 3:
        top = full  # a stray word among the rows, under a header of numbers
    has_units = top + 1 in worded and top + 2 not in worded and len(numeric) > 1
    return top, top + 1 + has_units


def _quote(row: list[str]) -> str:
    return repr(" ".join(filter(None, row))[:60])
