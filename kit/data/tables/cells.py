"""From cells as written to numbers, dates and text."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# Among numbers these mean blank too. Among words, "None" is an answer.
_BLANK_AMONG_NUMBERS = ["-", "--", "–", "—", ".", "na", "n.a.", "n/a", "nan", "none", "missing"]
EXACT = 10**15  # beyond this a float, and a spreadsheet, lose digits


def _number_pattern(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return rf"[-+]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TIME = r"([ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|[-+]\d\d(:?\d\d)?))?)?"
_YEAR_FIRST = r"\d{4}([-/.]\d\d?[-/.]\d\d?|-(0[1-9]|1[0-2]))" + _TIME
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)" + _TIME
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_MONTH_NAMED = rf"(\d\d?[-. ]*{_MONTH}[-, ]*|{_MONTH} \d\d?,? )(\d{{4}}|\d\d)" + _TIME


class AmbiguityError(ValueError):
    """Cells that can be read in two ways. The message names the option that settles it."""


def plain_integers(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The column as integers, if that keeps every digit of every cell."""
    if len(column) and not column[0].as_py().lstrip("-").isdecimal():
        return None  # a failing cast is slow
    try:
        numbers = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return numbers if is_exact(numbers) and numbers.cast(pa.string()).equals(column) else None


def is_exact(integers: pa.ChunkedArray) -> bool:
    return all(abs(end or 0) < EXACT for end in pc.min_max(integers).as_py().values())


def tidy(cells: pd.Series) -> pd.Series:
    """Text without stray spaces, with accents in one form and blanks as missing."""
    cells = cells.str.strip()
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFC").str.replace("\xa0", " ")
    return cells.mask(cells.isin(BLANKS))


def _bare(cells: pd.Series) -> pd.Series:
    """Numbers without the dress of typography and accounting."""
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-").str.replace("∞", "inf")
    cells = cells.str.lower()
    cells = cells.mask(cells.isin(_BLANK_AMONG_NUMBERS))
    if cells.str.contains(r"[$€£¥%(]|-$").any():
        cells = cells.str.replace(r"^([-+(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1", regex=True)
        cells = cells.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    return cells


def decimal_marks(cells: pd.Series) -> list[str]:
    """The decimal marks under which every filled cell is a number."""
    marks = list(_NUMBER)
    for part in (cells.head(20), cells):  # the first few rule out most text
        bare = _bare(part).dropna()
        marks = [mark for mark in marks if bare.str.fullmatch(_NUMBER[mark]).all()]
        if not marks:
            break
    return marks if len(bare) or cells.isna().all() else []


def shared_unit(cells: pd.Series) -> str:
    """The word that follows a number in every cell, as in "72 kg"; or nothing."""
    filled = cells.dropna()
    found = re.fullmatch(r"\S*\d ([^\d\s]+)", filled.iloc[0]) if len(filled) > 2 else None
    return found[1] if found and filled.str.endswith(f" {found[1]}").all() else ""


def is_code(cells: pd.Series) -> bool:
    """Whether reading these as numbers would lose digits: 007, or a card number."""
    filled = cells.dropna()
    return bool(filled.str.fullmatch(r"[-+]?(0\d+|\d{16,})").any())


def to_numbers(cells: pd.Series, decimal: str | None = None) -> pd.Series:
    """Tidy cells as floats, NaN where a cell is no number.

    `decimal` is for cells such as 1,234 that don't show which mark they use.
    """
    bare = _bare(cells)
    fits = {mark: bare.str.fullmatch(pattern) for mark, pattern in _NUMBER.items()}
    points, commas = fits["."].sum(), fits[","].sum()
    mark = "." if points > commas else "," if commas > points else decimal
    if mark is None:
        doubtful = cells[fits["."] & bare.str.contains(",")]
        if len(doubtful):
            raise AmbiguityError(
                f"the comma in {doubtful.iloc[0]!r} may mark decimals or thousands; "
                "give --decimal , or --decimal ."
            )
        mark = "."
    thousands = "[, '’]" if mark == "." else "[. '’]"
    plain = bare.where(fits[mark]).str.replace(thousands, "", regex=True).str.replace(",", ".")
    numbers = pa.array(plain, pa.large_string()).cast(pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), index=cells.index)


def to_dates(cells: pd.Series, day_first: bool | None = None) -> pd.Series | None:
    """Tidy cells as dates (in UTC where they name a zone), or None if any is not a date."""
    filled = cells.dropna()
    pattern = f"({_YEAR_FIRST})|({_YEAR_LAST})|({_MONTH_NAMED})"
    if not all(part.str.fullmatch(pattern).all() for part in (filled.head(20), filled)):
        return None
    year_last = cells.str.fullmatch(_YEAR_LAST)
    if year_last.any():
        parts = cells[year_last].str.extract(r"(\d+)(\D)(\d+)\D(\d+)(.*)")
        first, second = parts[0].astype(int), parts[2].astype(int)
        if day_first is None:
            if (first > 12).any() or (parts[1] == ".").all() or (first == second).all():
                day_first = bool((second <= 12).all())
            elif (second > 12).any():
                day_first = False
            else:
                example = cells[year_last][first != second].iloc[0]
                raise AmbiguityError(
                    f"{example!r} may have the day or the month first; "
                    "give --day-first or --month-first"
                )
        day, month = (parts[0], parts[2]) if day_first else (parts[2], parts[0])
        century = parts[3].map(lambda year: "" if len(year) == 4 else "19" if year > "68" else "20")
        cells = cells.mask(year_last, century + parts[3] + "-" + month + "-" + day + parts[4])
    for spelling in ("ISO8601", "mixed"):  # the first is a hundred times faster
        try:
            dates = pd.to_datetime(cells, format=spelling, utc=True)
        except ValueError:
            continue
        return dates.dt.tz_localize(None).dt.as_unit("us")
    return None
