"""Finding a column, and reading it as labels, numbers or dates."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit.data import cells
from kit.errors import InputError, did_you_mean

# Negative first, then positive.
_CONVENTIONS = [
    pair.split("/")
    for pair in (
        *("0/1", "-1/1", "no/yes", "n/y", "false/true", "f/t", "-/+", "neg/pos"),
        *("negative/positive", "absent/present", "benign/malignant", "healthy/sick"),
        *("control/case", "normal/abnormal", "nein/ja", "nee/ja", "non/oui", "no/si", "no/sí"),
        *("falsch/wahr", "faux/vrai"),
    )
]
_MOST_CLASSES = 20  # of numbers; more distinct ones are a measurement


def name_key(name: object) -> str:
    """A column's name without its letter case, spaces and underscores."""
    return _folded(name).replace(" ", "").replace("_", "")


def _folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column that `name` means, whatever its letter case and stray spaces.

    >>> find_column(pd.DataFrame({"Patient ID": [1]}), " patient id")
    'Patient ID'
    """
    columns = list(frame.columns)
    for spelling in (str, _folded, name_key):
        if matches := [column for column in columns if spelling(column) == spelling(name)]:
            break
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{name!r} may mean {_listed(matches)}. Spell it exactly, or rename one.")
    names = [str(column) for column in columns]
    advice = did_you_mean(str(name), names)
    if 2 * cells.to_numbers(pd.Series(names, dtype="str"), ".").notna().sum() > len(names):
        if names != [str(number + 1) for number in range(len(names))]:
            advice = " If the first row is data, give --no-header and columns by number."
    elif len(names) == 1:
        advice = " If it should have more, give --separator."
    raise InputError(f"There is no column {name!r}. The table has {_listed(names)}.{advice}")


@dataclass(frozen=True)
class Labels:
    """A two-class target: `y` is True where it is `positive`, and `note` says why that value."""

    y: NDArray[np.bool_]
    positive: str
    note: str


def as_labels(series: pd.Series, *, positive: object = None) -> Labels:
    """Read a column as two classes, ignoring letter case and stray spaces.

    The positive class is `positive`, against all others; else the one that a convention names
    (1, yes, true, malignant, ...); else the rarer.

    >>> labels = as_labels(pd.Series(["stayed", "Left", "stayed ", "STAYED"], name="outcome"))
    >>> labels.y.tolist(), labels.positive
    ([False, True, False, False], 'Left')
    """
    series = pd.Series(series)
    where = _column(series)
    codes, distinct = pd.factorize(series)
    if pd.api.types.is_float_dtype(series) and len(distinct) > _MOST_CLASSES:
        raise _continuous(where, distinct)
    keys = [_label_key(value) for value in distinct]
    blank = np.array([key == "" for key in keys] + [True])[codes]
    if blank.any():
        raise InputError(
            f"{where} is blank in {_rows(blank)}. Give each row a label, or remove those rows."
        )
    classes: dict[str, str] = {}  # each class as it is first written
    for key, value in zip(keys, distinct, strict=True):
        classes.setdefault(key, key if _is_number(key) else str(value).strip())
    if len(classes) > 2 and all(map(_is_number, classes)):
        whole = all(float(key).is_integer() for key in classes)
        if len(classes) > _MOST_CLASSES or not (whole or positive is not None):
            raise _continuous(where, distinct)
    row_class = pd.Index(list(classes)).get_indexer(keys)[codes]
    counts = dict(zip(classes, np.bincount(row_class).tolist(), strict=True))

    if positive is not None:
        chosen, why = _label_key(positive), "as asked"
        if chosen not in classes:
            raise InputError(
                f"{where} never holds {str(positive)!r}. "
                f"Give --positive one of {_listed(list(classes.values()))}."
            )
    elif len(classes) > 2:
        rarest = min(counts, key=counts.__getitem__)
        first = int(np.argmax(row_class == list(classes).index(rarest))) + 1
        raise InputError(
            f"{where} has {len(classes):,} values, not two: {_listed(list(classes.values()))} "
            f"(the rarest, {classes[rarest][:40]!r}, is first in row {first:,}). "
            "Pick one against the rest with --positive, or correct the labels."
        )
    elif pairs := [pair for pair in _CONVENTIONS if set(classes) <= set(pair)]:
        chosen, why = pairs[0][1], "by convention"
    elif len(classes) < 2:
        raise InputError(
            f"{where} holds only {_listed(list(classes.values()))}; it needs two values."
        )
    else:
        chosen = min(sorted(counts, reverse=True), key=counts.__getitem__)
        tied = len(set(counts.values())) == 1
        why = "as the later of two equally common values" if tied else "as the rarer value"
        why += "; --positive picks the other"
    y = np.array([key == chosen for key in keys], dtype=bool)[codes]
    name = classes.get(chosen, chosen)
    note = f"{where}: {name!r} is positive ({y.sum():,} of {len(y):,} rows), {why}."
    return Labels(y, name, note)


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
            raise InputError(f"{_column(series)}: {doubt}") from None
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
        raise InputError(f"{_column(series)}: {doubt}.") from None
    if dates is None:
        strays = (
            text.notna() & pd.to_datetime(text, format="mixed", errors="coerce", utc=True).isna()
        )
        _refuse_gaps(series, strays.to_numpy(), "date")
        raise InputError(f"{_column(series)} holds no dates of one kind. Write them as 2024-01-31.")
    return dates.set_axis(series.index)


def _refuse_gaps(series: pd.Series, gaps: NDArray[np.bool_], kind: str) -> None:
    if gaps.any():
        value = series.iloc[int(np.argmax(gaps))]
        found = "is blank" if pd.isna(value) else f"holds {str(value)[:40]!r}"
        raise InputError(
            f"{_column(series)} needs a {kind}, but {found} in {_rows(gaps)}. "
            "Correct or remove such rows."
        )


def _label_key(value: Any) -> str:
    """One spelling for each class: 1, 1.0 and +1 are one, and so are "Yes" and "yes."."""
    if str(value).strip() in cells.BLANKS:
        return ""
    key = _folded(value).replace("−", "-")
    if _is_number(key):
        return str(int(float(key))) if float(key).is_integer() else str(float(key))
    return key.removesuffix(".")


def _is_number(text: str) -> bool:
    try:
        return "_" not in text and abs(float(text)) < cells.EXACT
    except ValueError:
        return False


def _continuous(where: str, values: pd.Index) -> InputError:
    return InputError(
        f"{where} looks continuous: it has {len(values):,} different numbers, such as "
        f"{values[0]} in row 1. The target must be two classes: cut it at a threshold first."
    )


def _column(series: pd.Series) -> str:
    return "The column" if series.name is None else f"Column {str(series.name)!r}"


def _rows(marked: NDArray[np.bool_]) -> str:
    more = f" and {marked.sum() - 1:,} more" if marked.sum() > 1 else ""
    return f"row {np.argmax(marked) + 1:,}{more} (the header is not counted)"


def _listed(names: list[Any], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)[:40]) for name in names[:most]) + more
