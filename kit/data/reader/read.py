"""Read a table from a file, give its columns unique names, and infer their types."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kit.data.columns import mask_codes, name_key
from kit.data.parse_numbers import as_integers_if_whole, merged_spellings, parse_plain_numbers
from kit.data.reader import Notes, ReadOptions
from kit.data.reader.delimited import SEPARATORS, WHITESPACE
from kit.data.reader.formats import read_file
from kit.data.type_inference import ColumnKind, TextColumn
from kit.errors import InputError
from kit.files import PathLike

MAX_NOTES = 100  # Notes are limited because pandas copies `attrs` whenever a column is selected.
_KINDS: dict[str, ColumnKind] = {"M": "date", "i": "number", "u": "number", "f": "number"}


def read_table(
    path: PathLike,
    *,
    text: Iterable[str] | bool = (),
    verbatim: bool = False,
    header: bool = True,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    skip: str | Iterable[int] | None = None,
    missing: Iterable[str | float] = (),
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Read a table from a file, and infer whether each column holds numbers, dates or text.

    Titles above the header, units below it and labelled totals are skipped.

    Parameters
    ----------
    path : path
        The extension decides the format: xlsx, xls, ods, parquet, dta (Stata), sav (SPSS), arff or
        jsonl. Other files are read as delimited text, such as CSV. Any of these may be compressed
        as gz, bz2, xz or zip.
    text : list of str, or True for all columns
        Columns that stay text, with every digit kept. Letter case and extra spaces in the names do
        not matter, and names that the table lacks are ignored.
    verbatim : bool
        If True, cells such as NA and ? in the `text` columns are text and not missing values.
    header : bool
        If False, the first row is data, and the columns are named "1", "2" and so on.
    sheet, separator, decimal, day_first, encoding : optional
        These are detected from the file unless they are given.
    skip : str or list of int, optional
        The lines of the file, or rows of the sheet, to leave out. They are counted from 1, and
        written like "1-3,57" or [1, 2, 3, 57].
    missing : list of str or numbers
        Further codes that mean a missing value, such as -999. The `text` columns keep them.
    like : DataFrame, optional
        A training table that this function returned. Its decimal mark, order of day and month, and
        column types are used for this table too.

    Returns
    -------
    DataFrame
        `attrs["notes"]` lists in sentences what was skipped or guessed, and
        `attrs["shareable_notes"]` says the same without quoting any cell.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "visits.csv")
    ...     _ = path.write_text("Patient;dose\\n007;1,5\\n7;?\\n")
    ...     frame = read_table(path, text=["patient"])
    >>> frame.to_dict("list")
    {'Patient': ['007', '7'], 'dose': [1.5, nan]}
    >>> frame.attrs["notes"]
    ['Columns are separated by semicolons.', 'Numbers have a decimal comma.']
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be a point or a comma, not {decimal!r}.")
    kinds: dict[str, ColumnKind] = {}
    if like is not None:
        decimal = decimal or like.attrs.get("decimal")
        day_first = like.attrs.get("day_first") if day_first is None else day_first
        dtypes = like.dtypes[like.notna().any().to_numpy()]
        kinds = {name_key(name): _KINDS.get(dtype.kind, "text") for name, dtype in dtypes.items()}
    options = ReadOptions(
        header, sheet, _parse_separator(separator), decimal, encoding, _parse_skip(skip)
    )
    notes = options.notes
    columns = _name_columns(_read_rows(path, options), notes)
    if isinstance(text, bool):
        text = list(columns) if text else []
    for name in [text] if isinstance(text, str) else text:
        kinds[name_key(name)] = "verbatim" if verbatim else "text"
    frame = _convert_columns(columns, kinds, options, day_first)
    as_text = [name for name in frame if kinds.get(name_key(name)) in ("text", "verbatim")]
    frame = mask_codes(frame, missing, skip=as_text)
    for key, sentences in (("notes", notes.quoted), ("shareable_notes", notes.shareable)):
        frame.attrs[key] = sentences[:MAX_NOTES]
        if len(sentences) > MAX_NOTES:
            frame.attrs[key].append(f"There are {len(sentences) - MAX_NOTES:,} more notes.")
    return frame


def _parse_separator(given: str | None) -> str | None:
    """Return the character for a separator that is given as a character or by its name."""
    if given is None:
        return None
    by_name = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "whitespace": " "}
    mark = by_name.get(given.lower(), given)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise InputError(f"--separator must be one character, 'tab' or 'space', not {given!r}.")
    return mark


def _parse_skip(skip: str | Iterable[int] | None) -> list[range]:
    """Return the ranges of line numbers that the option `skip` names.

    >>> _parse_skip("1-3, 57")
    [range(1, 4), range(57, 58)]
    """
    if not skip:
        return []
    is_list = isinstance(skip, Iterable) and not isinstance(skip, str)
    ranges = []
    for part in map(str, skip) if is_list else str(skip).split(","):
        match = re.fullmatch(r"\s*([1-9]\d*)(?:\s*-\s*(\d+))?\s*", part)
        lines = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not lines:
            raise InputError(
                f"--skip takes line numbers, counted from 1, such as 2 or 1-3,57, not {skip!r}."
            )
        ranges.append(lines)
    return ranges


def _read_rows(path: PathLike, options: ReadOptions) -> pa.Table:
    """Read a file, and put its path at the start of any error message."""
    try:
        table = read_file(Path(path).expanduser(), options)
    except InputError as error:
        message = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise type(error)(f"{path}: {message}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror or error}).") from None
    if not len(table):
        raise InputError(f"{path}: it has no rows. Export the table again.")
    return table


def _name_columns(table: pa.Table, notes: Notes) -> dict[str, pa.ChunkedArray]:
    """Return the columns under unique names. An empty column without a name is left out."""
    columns: dict[str, pa.ChunkedArray] = {}
    names = [" ".join(name.split()) for name in table.column_names]
    taken = set(names)
    for position, (name, column) in enumerate(zip(names, table.columns, strict=True), start=1):
        if not name or name in columns:
            if not name and all(not str(cell or "").strip() for cell in column.unique().tolist()):
                continue
            problem = f"repeats the name {name!r}" if name else "has no name"
            name = f"{name} ({position})" if name else f"column {position}"
            while name in taken:
                name += "_"
            notes.add(f"Column {position} {problem}; it is called {name!r}")
        columns[name] = column
    return columns


def _convert_columns(
    columns: dict[str, pa.ChunkedArray],
    kinds: dict[str, ColumnKind],
    options: ReadOptions,
    day_first: bool | None,
) -> pd.DataFrame:
    """Convert each column to numbers, dates or text, and return them as a frame.

    This takes two passes, because one column can show the decimal mark that another leaves open.
    `columns` is emptied on the way, to free the memory that its text takes.
    """
    decimal, notes = options.decimal, options.notes
    # Only where semicolons, tabs or bars separate the cells is 1.234 likely to mean 1234.
    expects_points = decimal == "." if decimal else options.separator in (None, ",", WHITESPACE)
    converted: dict[str, Any] = dict.fromkeys(columns)
    pending: dict[str, TextColumn] = {}
    seen_marks: set[str] = set()
    for name in converted:
        column, kind = columns.pop(name), kinds.get(name_key(name))
        values = None if kind in ("text", "verbatim") else _convert_directly(column, expects_points)
        if values is None:
            pending[name] = TextColumn(_as_text(column), kind)
            seen_marks |= pending[name].decimal_marks
            continue
        converted[name] = values
        if "." not in seen_marks and values.dtype.kind == "f" and (values > np.floor(values)).any():
            seen_marks.add(".")
    if decimal is None and "," in seen_marks:
        notes.add("Numbers have a decimal comma")
    mark = decimal or _only_item(seen_marks)
    date_orders: set[bool] = set()
    strays: dict[str, tuple[int, str]] = {}
    for name, column in pending.items():
        inferred = column.infer(mark, day_first, expects_points=expects_points)
        converted[name] = inferred.values.take(column.codes)
        for remark in inferred.remarks:
            notes.add(f"Column {name!r} {remark.fact}", remark.quotes, remark.advice)
        if inferred.day_first is not None:
            date_orders.add(inferred.day_first)
        if inferred.first_stray and len(strays) < MAX_NOTES:
            strays[name] = inferred.first_stray
        if inferred.decimal:
            seen_marks.add(inferred.decimal)
    pa.default_memory_pool().release_unused()
    frame = pd.DataFrame(converted)
    frame.attrs["decimal"] = mark or _only_item(seen_marks)
    frame.attrs["day_first"] = date_orders.pop() if len(date_orders) == 1 else day_first
    frame.attrs["strays"] = strays  # Later messages quote the text that became a missing value.
    return frame


def _only_item(marks: set[str]) -> str | None:
    """Return the item of a set that has exactly one, and otherwise None."""
    return min(marks) if len(marks) == 1 else None


def _convert_directly(column: pa.ChunkedArray, expects_points: bool) -> np.ndarray | None:
    """Return the values of a column that has a stored type or plain numbers, or else None."""
    dtype = column.type
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return column.cast(pa.timestamp("us"), safe=False).to_numpy()
    if pa.types.is_duration(dtype):
        return as_integers_if_whole(column.to_numpy() / np.timedelta64(1, "s"))
    if pa.types.is_boolean(dtype) and not column.null_count:
        return column.to_numpy()
    if pa.types.is_floating(dtype):
        return as_integers_if_whole(column.cast(pa.float64()).to_numpy())
    text = _as_text(column)
    numbers = parse_plain_numbers(text, expects_points or pa.types.is_decimal(dtype))
    if numbers is None or merged_spellings(text, numbers):
        return None
    return as_integers_if_whole(numbers)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column of any type as text, with empty text for a missing value."""
    if column.type == pa.string() and not column.null_count:
        return column
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):  # SPSS stores IDs as floats, which would get an exponent.
            column = column.cast(pa.int64())
    try:
        return column.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # The column holds lists or raw bytes.
        return pa.chunked_array([["" if v is None else str(v) for v in column.to_pylist()]])
