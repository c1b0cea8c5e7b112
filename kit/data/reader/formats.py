"""Read each supported file format into an Arrow table. The file's extension decides the format.

To add a format, write a function that takes the file's bytes and the `ReadOptions` and returns an
Arrow table, and list it in `READERS`. A file with any other extension is read as delimited text.
"""

import bz2
import gzip
import io
import json
import lzma
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kit.data.archives import ArchiveMember, walk
from kit.data.reader import Notes, ReadOptions, delimited
from kit.data.reader.layout import Grid, data_rows, find_layout
from kit.errors import InputError, did_you_mean
from kit.files import EncodingError, decode
from kit.wording import count, format_names

MAX_BYTES = 8 * 2**30
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_UNSUPPORTED = {
    *(".json", ".xml", ".html", ".htm", ".pdf", ".docx", ".numbers", ".tar", ".tgz", ".7z"),
    *(".rar", ".zst", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".mat", ".h5", ".hdf5"),
    *(".feather", ".npy", ".npz", ".pkl", ".pickle", ".sqlite", ".db"),
}


def read_file(path: Path, options: ReadOptions) -> pa.Table:
    """Return the table in a file. Columns are text unless the format stores their types."""
    data, extension = _unpack(path, options.notes)
    _check_size(len(data))
    if extension in _UNSUPPORTED:
        raise InputError(f"{extension} files are not supported. Save it as CSV, xlsx or Parquet.")
    reader = READERS.get(extension, _read_delimited)
    if options.skip and reader in (_read_parquet, _read_stata, _read_spss):
        raise InputError(f"a {extension} file has no lines to skip. Leave out --skip.")
    return reader(data, options)


def _unpack(path: Path, notes: Notes) -> tuple[bytes, str]:
    """Return a file's bytes and extension, or those of the file that is compressed inside it."""
    _check_size(path.stat().st_size)
    data, extension = path.read_bytes(), _extension(path.name)
    if extension in _DECOMPRESSORS:
        member = ArchiveMember(path.stem, partial(_DECOMPRESSORS[extension], io.BytesIO(data)))
        return member.read(MAX_BYTES + 1), _extension(member.name)
    if extension != ".zip":
        return data, extension
    with walk(data) as members:
        tables = [member for member in members if _extension(member.name) in READERS] or members
        names = [member.name for member in tables]
        if len(tables) != 1:
            raise InputError(
                f"the archive holds {len(names)} tables ({format_names(names)}). "
                "Unpack the one that you want to read."
            )
        notes.add("Read the only table in the archive", names)
        return tables[0].read(MAX_BYTES + 1), _extension(names[0])


def _extension(name: str) -> str:
    return PurePath(name).suffix.lower()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds over {MAX_BYTES / 2**30:g} GB. Use a sample of its rows.")


@contextmanager
def _library_errors(format_name: str) -> Iterator[None]:
    """Turn a library's failure to read a file into an `InputError`, and hide its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, these libraries raise errors of many types.
        cause = " ".join(str(error).split())[:150].removesuffix(".")
        raise InputError(
            f"it cannot be read as {format_name} ({cause}). Check that its extension matches its "
            "format and that it has no password, or export it again as CSV."
        ) from None


def _as_utf8(data: bytes, options: ReadOptions) -> bytes:
    """Return a text file in UTF-8. Lines to skip are emptied, so the others keep their numbers."""
    try:
        text, encoding = (data.decode(options.encoding), "") if options.encoding else decode(data)
    except (EncodingError, LookupError, UnicodeError):
        raise EncodingError(
            f"it is not text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding with --encoding, or check that its extension is right."
        ) from None
    if encoding == "windows-1252":
        options.notes.add("Read as Windows-1252 text; if letters look wrong, give --encoding")
    if "\0" in text:  # Some exports pad their cells with these, and unmarked UTF-16 has them too.
        advice = "If letters look wrong, give --encoding utf-16-le."
        options.notes.add("Removed NUL characters", advice=advice)
    data = text.replace("\0", "").replace("\ufeff", "").encode()  # Joined files have several marks.
    if not options.skip:
        return data
    lines = data.splitlines()
    for number in options.skipped_lines(len(lines)):
        options.notes.add_skipped(number, [lines[number - 1].decode()], "as asked")
        lines[number - 1] = b""
    return b"\n".join(lines)


def _read_delimited(data: bytes, options: ReadOptions) -> pa.Table:
    return delimited.read_text(_as_utf8(data, options), options)


def _read_xls(data: bytes, options: ReadOptions) -> pa.Table:
    """Read an old Excel workbook, or the text that Blackboard exports with the same extension."""
    is_workbook = data.startswith((b"\xd0\xcf\x11\xe0", b"PK\x03\x04"))
    return _read_workbook(data, options) if is_workbook else _read_delimited(data, options)


def _read_workbook(data: bytes, options: ReadOptions, *, fill_merged: bool = True) -> pa.Table:
    """Read one sheet of an Excel or OpenDocument workbook."""
    from python_calamine import load_workbook

    notes = options.notes
    with _library_errors("a workbook"):
        book = load_workbook(io.BytesIO(data))
        name = _choose_sheet(book, options.sheet, notes)
        sheet = book.get_sheet_by_name(name, load_merged_cells=fill_merged)
        values = sheet.to_python(skip_empty_area=False)
    rows = [[_cell_text(value, options.decimal) for value in row] for row in values]
    if fill_merged:
        _fill_merged_cells(rows, sheet.merged_cell_ranges, notes)
    for number in options.skipped_lines(len(rows)):
        notes.add_skipped(number, rows[number - 1], "as asked")
        rows[number - 1] = [""] * len(rows[0])
    columns = {str(i): pa.array(cells) for i, cells in enumerate(zip(*rows, strict=True))}
    grid = Grid(pa.table(columns), np.arange(len(rows)) + 1, np.full(len(rows), len(columns)))
    grid = grid.without_empty_rows()
    table = data_rows(grid, find_layout(grid, options), notes)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name and options.header and column.unique().to_pylist() == [""]:
            advice = "If it holds formulas, open the workbook and save it, to calculate them."
            notes.add(f"Column {name!r} is empty", advice=advice)
    return table


def _choose_sheet(book: Any, wanted: str | None, notes: Notes) -> str:
    """Return the name of the sheet that is asked for, or else of the first with a full table."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        for name in names:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise InputError(
            f"it has no sheet {wanted!r}. Its sheets are {format_names(names, 20)}."
            f"{did_you_mean(wanted, names)}"
        )

    def n_table_rows(name: str) -> int:
        """Count the first rows that have several cells. A cover sheet has few of them."""
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=30)
        return sum(len(row) - row.count("") > 1 for row in rows)

    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen = max(visible, key=n_table_rows) if len(visible) > 1 else visible[0]
    if len(names) > 1:
        fact = f"Read sheet {names.index(chosen) + 1} of {len(names)}"
        notes.add(fact, [chosen], "Give --sheet to read another.")
    return chosen


def _fill_merged_cells(rows: list[list[str]], ranges: list[Any], notes: Notes) -> None:
    """Copy the value of each cell that is merged down a column into every row that it spans."""
    n_filled = 0
    for (top, column), (bottom, _) in ranges:
        if top < min(bottom, len(rows)) and column < len(rows[top]):
            n_filled += 1
            for row in rows[top : bottom + 1]:
                row[column] = rows[top][column]
    if n_filled:
        notes.add(f"Copied the value of {count(n_filled, 'merged cell')} to each row spanned")


def _cell_text(value: object, decimal: str | None) -> str:
    """Return a value as text.

    A number is written with the decimal mark that it will be read with, so that the option
    `decimal` cannot change it.
    """
    if not isinstance(value, float):
        return str(value).strip()
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value).replace(".", decimal or ".")


def _read_parquet(data: bytes, options: ReadOptions) -> pa.Table:
    from pyarrow import parquet

    with _library_errors("Parquet"):
        return parquet.ParquetFile(pa.BufferReader(data)).read()


def _read_stata(data: bytes, options: ReadOptions) -> pa.Table:
    """Read a Stata file. Coded values are replaced by their labels."""
    with _library_errors("Stata"):
        return _from_frame(pd.read_stata(io.BytesIO(data)), options)


def _read_spss(data: bytes, options: ReadOptions) -> pa.Table:
    """Read an SPSS file. Coded values are replaced by their labels."""
    from pyreadstat import read_sav

    with _library_errors("SPSS"):
        frame, _ = read_sav(io.BytesIO(data), apply_value_formats=True, formats_as_category=False)
        return _from_frame(frame, options)


def _read_arff(data: bytes, options: ReadOptions) -> pa.Table:
    """Read a dense or sparse file in Weka's format."""
    import arff

    text = "\n".join(line.decode() for line in _as_utf8(data, options).splitlines())
    # The library refuses dates and truncates fractions in integer columns, so both are read as
    # strings, whose type is inferred later.
    declaration = r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(?:date|integer)\b.*"""
    with _library_errors("ARFF"):
        content = arff.loads(re.sub(declaration, r"\1string", text))
    names = [name for name, _ in content["attributes"]]
    return _from_frame(pd.DataFrame(content["data"], columns=names, dtype=object), options)


def _read_json_lines(data: bytes, options: ReadOptions) -> pa.Table:
    """Read one JSON object from each line. Unlike `pandas.read_json`, this keeps every digit."""
    records = []
    for number, line in enumerate(_as_utf8(data, options).splitlines(), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"line {number} is not a JSON object. Correct it, or give --skip {number}."
            )
        records.append(record)
    return _from_frame(pd.DataFrame(records, dtype=object), options)


def _from_frame(frame: pd.DataFrame, options: ReadOptions) -> pa.Table:
    """Convert a frame to an Arrow table. A column with values of several types becomes text."""
    columns = []
    for _, series in frame.items():
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(object)
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            values = series.where(series.notna(), "")
            columns.append(pa.array([_cell_text(value, options.decimal) for value in values]))
    return pa.table(columns, names=[str(name) for name in frame.columns])


READERS: dict[str, Callable[[bytes, ReadOptions], pa.Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".data", ".dat"], _read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb"], _read_workbook),
    ".ods": partial(_read_workbook, fill_merged=False),  # The library reports no merges for ods.
    ".xls": _read_xls,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".dta": _read_stata,
    ".sav": _read_spss,
    ".zsav": _read_spss,
    ".arff": _read_arff,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
}
