"""One reader for tables as people save them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kit.data.columns import name_key
from kit.data.tables import cells, sources
from kit.data.tables.delimited import parse_rows
from kit.data.tables.layout import SEPARATORS, find_layout
from kit.errors import InputError
from kit.files import PathLike


def read_table(
    path: PathLike,
    *,
    text: Iterable[str] = (),
    verbatim: bool = False,
    header: bool = True,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV or a whitespace table (gzip or zip too), xlsx or Parquet.

    Columns come back as numbers, dates or text. Those named in `text` (whatever their case and
    stray spaces; names that the table lacks are ignored) stay text, digit for digit, as does any
    column of zero-padded or over-long digits. With `verbatim`, cells such as NA and ? stay text in
    the named columns too. Without a `header` the columns are "1", "2", ...
    The other options are found from the file unless given. `frame.attrs["notes"]` says in
    sentences what was skipped or guessed.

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
        raise InputError(f"--decimal is . or , and not {decimal!r}.")
    separator = _separator(separator)
    wanted = {name_key(name) for name in ([text] if isinstance(text, str) else text)}
    notes: list[str] = []
    try:
        data = sources.unpacked(Path(path).expanduser(), notes)
        if data.startswith(b"PAR1\x15"):  # the mark, and the first field of its binary header
            table = _parquet(data)
            written = table.column_names
        else:
            if data.startswith(b"\xd0\xcf\x11\xe0"):
                raise InputError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
            if data.startswith(b"PK\x03\x04"):
                data, separator = sources.sheet_as_csv(data, sheet, notes), ","
            else:
                data = sources.as_utf8(data, encoding, notes)
            layout = find_layout(data, separator=separator, header=header, notes=notes)
            written = layout.names
            as_text = [i for i, name in enumerate(written) if name_key(name) in wanted]
            table = parse_rows(data, layout, text=as_text, decimal=decimal, notes=notes)
        del data
        if not len(table):
            raise InputError("it has a header but no rows. Export the table again.")
        columns = _named(table.columns, written, notes)
        del table
        frame = _typed(columns, wanted, verbatim, decimal, day_first, notes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror or error}).") from None
    frame.attrs["notes"] = notes
    return frame


def _separator(given: str | None) -> str | None:
    by_name = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "whitespace": " "}
    mark = given and by_name.get(given.lower(), given)
    if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
        raise InputError(f"--separator is one character, 'tab' or 'space', and not {given!r}.")
    return mark


def _parquet(data: bytes) -> pa.Table:
    from pyarrow import parquet

    try:
        return parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError):
        raise InputError("it is a damaged Parquet file. Copy or export it again.") from None


def _named(
    columns: list[pa.ChunkedArray], written: list[str], notes: list[str]
) -> dict[str, pa.ChunkedArray]:
    """Give each column a name of its own. Nameless, empty columns are the table's margin."""
    named: dict[str, pa.ChunkedArray] = {}
    names = [" ".join(name.split()) for name in written]
    taken = set(names)
    for position, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
        if not name or name in named:
            if not name and all(not str(cell or "").strip() for cell in column.unique().tolist()):
                continue
            fault = f"repeats the name {name!r}" if name else "has no name"
            name = f"{name} ({position})" if name else f"column {position}"
            while name in taken:
                name += "_"
            notes.append(f"Column {position} {fault}; it is called {name!r}.")
        named[name] = column
    return named


def _typed(
    columns: dict[str, pa.ChunkedArray],
    text: set[str],
    verbatim: bool,
    decimal: str | None,
    day_first: bool | None,
    notes: list[str],
) -> pd.DataFrame:
    done: dict[str, object] = dict.fromkeys(columns)
    pending: dict[str, tuple[pd.Series, np.ndarray, list[str]]] = {}
    shown: set[str] = set()  # the decimal marks that some column leaves no doubt about
    for name in done:
        column = _simplest(columns.pop(name), as_text=name_key(name) in text)
        if column.type != pa.string():
            done[name] = _whole_if_so(column.to_numpy().copy())
            shown.update("." if pa.types.is_floating(column.type) else "")
            continue
        # Each distinct cell is looked at once.
        distinct = column.unique()
        rows = pc.index_in(column, distinct).to_numpy()
        values = cells.tidy(pd.Series(distinct, dtype="str"))
        if name_key(name) in text:
            values = pd.Series(distinct, dtype="str").str.strip() if verbatim else values
            done[name] = values.array.take(rows)
            continue
        marks = cells.decimal_marks(values)
        shown.update(marks if len(marks) == 1 else [])
        pending[name] = values, rows, marks
    if decimal is None and "," in shown:
        notes.append("Numbers have a decimal comma.")
    if decimal is None and len(shown) == 1:
        (decimal,) = shown
    for name, (values, rows, marks) in pending.items():
        try:
            values = _converted(name, values, marks, decimal, day_first, notes)
        except cells.AmbiguityError as doubt:
            notes.append(f"Column {name!r} stays text: {doubt}.")
        done[name] = values.array.take(rows)
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(done)


def _simplest(column: pa.ChunkedArray, *, as_text: bool) -> pa.ChunkedArray:
    """Integers, floats, truth values or times where that is plain; else text without nulls."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _simplest(column.cast(kind.value_type), as_text=as_text)
    if not as_text:
        if pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale):
            return column.cast(pa.float64())
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return column.cast(pa.timestamp("us"), safe=False)
        if pa.types.is_integer(kind) and cells.is_exact(column):
            return column.cast(pa.int64())
        if pa.types.is_boolean(kind) and not column.null_count:
            return column
    try:
        column = column.cast(pa.string())
    except pa.ArrowException:  # lists, raw bytes
        column = pa.chunked_array([["" if v is None else str(v) for v in column.to_pylist()]])
    column = column.fill_null("")
    integers = None if as_text else cells.plain_integers(column)
    return column if integers is None else integers


def _converted(
    name: str,
    values: pd.Series,
    marks: list[str],
    decimal: str | None,
    day_first: bool | None,
    notes: list[str],
) -> pd.Series:
    if marks and cells.is_code(values):
        notes.append(f"Column {name!r} stays text, to keep its leading zeros or all its digits.")
        return values
    if marks:
        return pd.Series(_whole_if_so(cells.to_numbers(values, decimal).to_numpy()))
    if unit := cells.shared_unit(values):
        bare = values.str.removesuffix(unit).str.rstrip()
        if (marks := cells.decimal_marks(bare)) and not cells.is_code(bare):
            numbers = _converted(name, bare, marks, decimal, day_first, notes)
            notes.append(f"Column {name!r} is read as numbers, without the unit {unit!r}.")
            return numbers
    dates = cells.to_dates(values, day_first)
    if dates is not None:
        return dates
    sample = values.dropna().head(1000)
    strays = sample[cells.to_numbers(sample, decimal or ".").isna()]
    if 0 < len(strays) <= len(sample) / 10:
        notes.append(f"Column {name!r} stays text, since {strays.iloc[0][:40]!r} is no number.")
    return values


def _whole_if_so(values: np.ndarray) -> np.ndarray:
    """Integers, however they were written: 3 and 3.0 are one."""
    whole = values.dtype.kind == "f" and all(
        ((np.abs(part) < cells.EXACT) & (part == np.rint(part))).all()
        for part in (values[:100], values)
    )
    return values.astype("int64") if whole else values
