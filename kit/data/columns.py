"""Finding a column, reading it as numbers or dates, and saying where that fails."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit.data.tables import cells
from kit.errors import InputError, did_you_mean


def name_key(name: object) -> str:
    """A column's name without its letter case, spaces and underscores."""
    return folded(name).replace(" ", "").replace("_", "")


def folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column that `name` means, whatever its letter case and stray spaces.

    >>> find_column(pd.DataFrame({"Patient ID": [1]}), " patient id")
    'Patient ID'
    """
    columns = list(frame.columns)
    for spelling in (str, folded, name_key):
        if matches := [column for column in columns if spelling(column) == spelling(name)]:
            break
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"{name!r} may mean {spelt_out(matches)}. Spell it exactly, or rename one."
        )
    names = [str(column) for column in columns]
    advice = did_you_mean(str(name), names)
    if 2 * cells.to_numbers(pd.Series(names, dtype="str"), ".").notna().sum() > len(names):
        if names != [str(number + 1) for number in range(len(names))]:
            advice = " If the first row is data, give --no-header and columns by number."
    elif len(names) == 1:
        advice = " If it should have more, give --separator."
    raise InputError(f"There is no column {name!r}. The table has {spelt_out(names)}.{advice}")


def as_numbers(series: pd.Series) -> NDArray[np.float64]:
    """A column as floats. Infinities are legal; a blank or a word is an error that names its row.

    >>> as_numbers(pd.Series(["0.5", "-inf"])).tolist()
    [0.5, -inf]
    """
    series = pd.Series(series)
    if pd.api.types.is_numeric_dtype(series):
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
    else:
        try:
            numbers = cells.to_numbers(cells.tidy(series.astype("str"))).to_numpy()
        except cells.AmbiguityError as doubt:
            raise InputError(f"{column_subject(series)}: {doubt}") from None
    _refuse_gaps(series, np.isnan(numbers), "number")
    return numbers


def as_dates(series: pd.Series) -> pd.Series:
    """A column as dates, with blanks left blank. Anything else is an error that names its row."""
    if pd.api.types.is_datetime64_any_dtype(series):
        return series.dt.tz_convert(None) if series.dt.tz else series
    text = cells.tidy(series.astype("str")).reset_index(drop=True)
    try:
        dates = cells.to_dates(text)
    except cells.AmbiguityError as doubt:
        raise InputError(f"{column_subject(series)}: {doubt}.") from None
    if dates is None:
        strays = (
            text.notna() & pd.to_datetime(text, format="mixed", errors="coerce", utc=True).isna()
        )
        _refuse_gaps(series, strays.to_numpy(), "date")
        raise InputError(
            f"{column_subject(series)} holds no dates of one kind. Write them as 2024-01-31."
        )
    return dates.set_axis(series.index)


def _refuse_gaps(series: pd.Series, gaps: NDArray[np.bool_], kind: str) -> None:
    if gaps.any():
        value = series.iloc[int(np.argmax(gaps))]
        found = "is blank" if pd.isna(value) else f"holds {str(value)[:40]!r}"
        raise InputError(
            f"{column_subject(series)} needs a {kind}, but {found} in {which_rows(gaps)}. "
            "Correct or remove such rows."
        )


def column_subject(series: pd.Series) -> str:
    return "The column" if series.name is None else f"Column {str(series.name)!r}"


def which_rows(marked: NDArray[np.bool_]) -> str:
    more = f" and {marked.sum() - 1:,} more" if marked.sum() > 1 else ""
    return f"row {np.argmax(marked) + 1:,}{more} (the header is not counted)"


def spelt_out(names: list[Any], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)[:40]) for name in names[:most]) + more
