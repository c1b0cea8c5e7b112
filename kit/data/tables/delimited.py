"""Parsing the rows of delimited text with Arrow."""

import csv
import io
import re
from collections.abc import Collection
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from kit.data.tables.cells import BLANKS
from kit.data.tables.layout import WHITESPACE, Layout
from kit.errors import InputError

_PLAIN = re.compile(r"[-+]?(0|[1-9]\d{0,14})?(\.\d+)?([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|合计|合計):?", re.IGNORECASE)


def parse_rows(
    data: bytes, layout: Layout, *, text: Collection[int], decimal: str | None, notes: list[str]
) -> pa.Table:
    """The rows, with columns of plain decimals as floats and all the others as written."""
    body = pa.py_buffer(data)[layout.start :]
    if layout.separator == WHITESPACE:
        lines = data[layout.start :].splitlines()
        body = pa.py_buffer(b"\n".join(b" ".join(line.split()) for line in lines))
        del lines
    # Floats straight from the parser take a third of the time and memory.
    floats = set() if decimal == "," else _decimal_columns(layout) - set(text)
    # Arrow would take a quote after a space for part of the cell.
    spaced_quotes = f'{layout.separator} "'.encode() in data
    table = None
    if not spaced_quotes:
        table = _parse(body, layout, floats)
        if table is None and floats:
            table = _parse(body, layout, set())
    if table is None or _has_open_quote(table):
        table = _parse(_evened(body, layout, notes), layout, set())
    if table is None:
        raise InputError("its rows cannot be told apart. Check its quotes, or give --separator.")
    return _without_margins(table, layout, notes)


def _decimal_columns(layout: Layout) -> set[int]:
    rows = [row for row in layout.sample[:50] if len(row) == len(layout.names)]
    sure = layout.separator in (",", WHITESPACE)
    return {
        column
        for column, cells in enumerate(zip(*rows, strict=True))
        if any("." in cell and (sure or not _MAYBE_THOUSANDS.fullmatch(cell)) for cell in cells)
        and all(_PLAIN.fullmatch(cell) or cell in BLANKS for cell in cells)
    }


def _parse(body: pa.Buffer, layout: Layout, floats: set[int]) -> pa.Table | None:
    types = {str(i): pa.float64() if i in floats else pa.string() for i in range(len(layout.names))}
    if not body.size:
        return pa.schema(types).empty_table()
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=list(types), block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=types, null_values=sorted(BLANKS)),
        )
    except pa.ArrowInvalid:
        return None


def _has_open_quote(table: pa.Table) -> bool:
    """A quote left open in the last column swallows the rest of the file without an error."""
    last = table.column(-1)[-1].as_py() if len(table) else None
    return isinstance(last, str) and ("\n" in last or "\r" in last)


def _evened(body: pa.Buffer, layout: Layout, notes: list[str]) -> pa.Buffer:
    """The slow way, for uneven rows: write them again, all of one width."""
    width, separator = len(layout.names), layout.separator
    lines = io.TextIOWrapper(pa.BufferReader(body), "utf-8", newline="")
    ended = []

    def then_end() -> str:
        ended.append(True)
        return ""

    reader = csv.reader(
        chain(lines, iter(then_end, "")), delimiter=separator, skipinitialspace=True
    )
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator)
    short, line = [], layout.lines_above + 1
    for row in reader:
        if ended:
            raise InputError(f"a quote opens on line {line} and never closes. Close or remove it.")
        filled = sum(bool(cell.strip()) for cell in row)
        if any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"line {line} has {len(row)} cells, but the table has {width} columns. Put "
                f"quotes around cells that hold {separator!r}, or give the right --separator."
            )
        if filled > 1 and len(row) < width:
            if separator == WHITESPACE:
                raise InputError(
                    f"line {line} has {len(row)} cells, but the table has {width} columns. "
                    "Write NA for blanks, or give the right --separator."
                )
            short.append(line)
        if filled:
            writer.writerow((row + [""] * width)[:width])
        line = layout.lines_above + reader.line_num + 1
    if short:
        notes.append(f"{len(short):,} line(s) end early, first line {short[0]}; the rest is blank.")
    return pa.py_buffer(out.getvalue().encode())


def _without_margins(table: pa.Table, layout: Layout, notes: list[str]) -> pa.Table:
    """Drop empty rows, and the totals and footnotes under the table."""
    empty = pa.repeat(True, len(table))
    for column in table.columns:
        is_text = column.type == pa.string()
        blank = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()
        empty = pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            break
    else:
        table = table.filter(pc.invert(empty))

    while len(table) > 2:
        cells = [column[-1].as_py() for column in table.columns]
        first, *rest = cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        filled = [cell for cell in cells if cell not in ("", None)]
        is_total = _TOTAL.fullmatch(str(filled[0])) and not any(
            filled[0] in row for row in layout.sample[: len(table) - 1]
        )
        is_footnote = (
            rest
            and filled == [first]
            and re.search(r"^```|^#|[^\W\d].*[\s:]", str(first))
            and all(any(row[1:]) for row in layout.sample[: max(1, len(table) - 5)])
        )
        if not (is_total or is_footnote):
            break
        notes.append(f"Skipped the row {str(filled[0])[:60]!r} under the table.")
        table = table.slice(0, len(table) - 1)
    return table
