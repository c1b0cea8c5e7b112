"""Split delimited text (CSV, TSV or columns separated by spaces) into cells.

All parsing is done by Arrow's CSV reader. This module detects the separator, keeps the lines that
have an unusual number of cells, and checks that no stray quote has merged several rows into one.
"""

import io
import re
from collections import defaultdict
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kit.arrays import Ints
from kit.data.parse_numbers import MISSING_AMONG_NUMBERS
from kit.data.reader import ReadOptions
from kit.data.reader.layout import (
    Grid,
    Layout,
    data_rows,
    find_layout,
    is_numeric,
    most_common,
    skip_advice,
)
from kit.errors import InputError

WHITESPACE = " "
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", WHITESPACE: "space"}
MAX_COLUMNS = 200_000
_SEPARATOR_HINT = re.compile(rb'"?sep=([\t -~])"?[ \t]*(?=[\r\n])', re.IGNORECASE)  # for Excel


def read_text(data: bytes, options: ReadOptions) -> pa.Table:
    """Return the table in UTF-8 text, with every cell as text."""
    if hint := _SEPARATOR_HINT.match(data):
        options.separator, data = options.separator or hint[1].decode(), data[hint.end() :]
    head = _first_lines(data)
    if not head:
        raise InputError("it is empty. Export the table again.")
    if options.separator is None:
        options.separator = _detect_separator(head)
        if options.separator != ",":
            options.notes.add(f"Columns are separated by {SEPARATORS[options.separator]}s")
    separator = options.separator
    data = _without_padding(data, separator)
    grid, n_lines = _parse_grid(data, separator, _row_widths(head, separator))
    rows = grid.without_empty_rows()
    layout = find_layout(rows, options)
    _check_quotes(data, separator, grid, n_lines, layout)
    if separator == WHITESPACE:
        _check_no_cell_is_missing(rows, layout)
    return data_rows(rows, layout, options.notes)


def _first_lines(data: bytes) -> list[bytes]:
    """Return the first lines that are not empty: 100 of them, or fewer if they are very long."""
    lines: list[bytes] = []
    size = 0
    for line in islice(filter(str.strip, io.TextIOWrapper(io.BytesIO(data), "utf-8")), 100):
        lines.append(line.encode())
        size += len(line)
        if size > 200_000 and len(lines) >= 12:
            break
    return lines


def _detect_separator(lines: list[bytes]) -> str:
    """Return the separator that splits these lines most evenly, or a comma if none splits them."""
    best, best_score = ",", 0.0
    for separator in SEPARATORS:
        score = _separator_score(lines, separator)
        if score > best_score:
            best, best_score = separator, score
        if score == 1:
            break
    return best


def _separator_score(lines: list[bytes], separator: str) -> float:
    """Return a score from 0 to 1 for how evenly a separator splits these lines."""
    widths = _row_widths(lines, separator)
    split = [width for width in widths if width > 1]
    if not split or 3 * len(split) < len(widths):
        return 0
    score = (split.count(most_common(split)) + len(split)) / (2 * len(widths))
    if separator == WHITESPACE:
        # Spaces also occur inside cells and after other separators, so they need more evidence.
        words = [line.decode().split() for line in lines]
        last_row = next((row for row in reversed(words) if len(row) > 1), [])
        if len(words[0]) == 1 and not any(map(is_numeric, last_row)):
            return 0
        if score < 0.8 or any(re.search(r"[;|]|,(?!\d+$)", cell) for cell in last_row):
            return score / 10
    return score


def _row_widths(lines: list[bytes], separator: str) -> list[int]:
    """Return the number of cells in each row that is not empty, in no particular order."""
    text = _without_padding(b"".join(lines), separator)
    if separator.encode() not in text:
        return [1] * len(lines)
    single_cells, others = _parse(text, separator, 1)
    widths = [row.actual_columns for row in others if row.text.strip(f'{separator} "')]
    return widths + [1] * len(single_cells) or [1]


def _without_padding(data: bytes, separator: str) -> bytes:
    """Remove the spaces that align columns, where they would mislead the parser."""
    if separator == WHITESPACE:
        return b"".join(b" ".join(line.split()) + b"\n" for line in data.splitlines())
    mark = separator.encode()
    if b'"' not in data or b" " not in data or mark + b' "' not in data:
        return data
    # A quote opens a cell only if it is the cell's first character.
    return re.sub(rb'(?m)(^|%b) *("(?:[^"]|"")*+")' % re.escape(mark), rb"\1\2", data)


def _parse(data: bytes, separator: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """Return a table of the rows that are empty or have `width` cells, and the other rows."""
    others = []

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    types = dict.fromkeys(map(str, range(width)), pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(types), block_size=2**24, use_threads=False),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:  # A row is longer than a block, usually because a quote is left open.
        for number, line in enumerate(data.splitlines(), start=1):
            if line.count(b'"') % 2:
                raise _stray_quote_error(number) from None
        raise InputError("it has a line of over 16 MB. Save it as Parquet.") from None
    return table, others


def _parse_grid(data: bytes, separator: str, first_widths: list[int]) -> tuple[Grid, Ints]:
    """Return all rows, padded to one width, and the number of lines that each row takes."""
    usual_width = most_common(first_widths)
    if usual_width > MAX_COLUMNS:
        raise InputError(f"it has {usual_width:,} columns; the limit is {MAX_COLUMNS:,}.")
    table, others = _parse(data, separator, usual_width)
    widths = np.full(len(table) + len(others), usual_width)
    if others:
        texts = defaultdict(list)
        for row in others:
            widths[row.number - 1] = row.actual_columns
            texts[row.actual_columns].append(row.text)
        parts = {usual_width: table}
        for width, rows in texts.items():
            parts[width], _ = _parse("\n".join(rows).encode(), separator, width)
        grid_width = max(first_widths) + 1
        table = pa.concat_tables(_resized(parts[width], grid_width) for width in sorted(parts))
        table = table.take(np.argsort(np.argsort(widths, kind="stable")))  # Restore file order.
    n_lines = np.ones(len(table), int)
    if b'"' in data and _count_lines(data) != len(table):
        for column in table.columns:
            n_lines += pc.count_substring_regex(column, r"\r\n|\r|\n").to_numpy()
    return Grid(table, np.cumsum(n_lines) - n_lines + 1, widths), n_lines


def _resized(table: pa.Table, width: int) -> pa.Table:
    """Pad a table with empty columns, or join its surplus columns into the last one."""
    columns = table.columns + [pa.repeat("", len(table))] * (width - table.num_columns)
    last = pc.binary_join_element_wise(*columns[width - 1 :], "")
    return pa.table([*columns[: width - 1], last], names=list(map(str, range(width))))


def _count_lines(data: bytes) -> int:
    n_line_ends = data.count(b"\n") or data.count(b"\r")
    return n_line_ends if data.endswith((b"\n", b"\r")) else n_line_ends + 1


def _check_quotes(data: bytes, separator: str, grid: Grid, n_lines: Ints, layout: Layout) -> None:
    """Raise an error if a stray quote has merged cells or rows.

    Only a row that takes several lines or has too few cells can be the result of one.
    """
    is_short = (grid.widths > 1) & (grid.widths < len(layout.names))
    suspects = np.flatnonzero((n_lines > 1) | (is_short & (grid.lines >= layout.first_line)))
    lines = data.splitlines(keepends=True) if len(suspects) and b'"' in data else []
    for row in suspects:
        start = grid.lines[row] - 1
        row_lines = [line.decode() for line in lines[start : start + n_lines[row]]]
        if row_lines and _has_stray_quote(row_lines, separator, layout):
            raise _stray_quote_error(start + 1)


def _has_stray_quote(lines: list[str], separator: str, layout: Layout) -> bool:
    """Return whether a quote in a row is not closed properly, or encloses rows of the table."""
    mark = re.escape(separator)
    quoted_cell = re.compile(rf'(?:^|(?<={mark})) *"(?:[^"]|"")*+" *(?={mark}|\s*\Z)')
    if re.search(rf'(^|{mark}) *"', quoted_cell.sub("", "".join(lines))):
        return True

    def looks_like_row(line: str) -> bool:
        cells = [cell.strip(' "\r\n') for cell in quoted_cell.sub("", line).split(separator)]
        if len(cells) != len(layout.names):
            return False
        filled = [cells[i] for i in layout.numeric if cells[i].lower() not in MISSING_AMONG_NUMBERS]
        return not filled or 2 * sum(map(is_numeric, filled)) > len(filled)

    rows = [line for line in lines if line.strip()]
    # Without numeric columns, lines with the right number of commas may well be an address.
    if not layout.numeric and (len(rows) < 3 or any(f"{separator} " in row for row in rows)):
        return False
    return len(rows) > 1 and all(map(looks_like_row, rows))


def _stray_quote_error(line: int) -> InputError:
    return InputError(
        f"a quote opens on line {line} and does not close at the end of its cell. Remove the "
        f'quote, write it twice inside a quoted cell (as in "12"" pipe"), or give --skip {line}.'
    )


def _check_no_cell_is_missing(grid: Grid, layout: Layout) -> None:
    """Raise an error for a short row between spaces, where any of its cells may be the lost one."""
    width = len(layout.names)
    for row in np.flatnonzero((grid.widths < width) & (grid.lines >= layout.first_line)).tolist():
        if any(map(is_numeric, grid.cells(row)[1:])):
            raise InputError(
                f"line {grid.lines[row]} has {grid.widths[row]} cells, but the table has {width} "
                "columns. Write NA for missing values, or give the right --separator. "
                f"If the line is not data, {skip_advice([grid.lines[row]])}"
            )
