"""The one rule that makes a column numbers, dates or text, from all its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrays import Bools, Floats
from kit.data.dates import DATE, LAST_YEAR, AmbiguityError, to_dates
from kit.wording import count

Kind = Literal["number", "date", "text", "as written"]
BLANKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# Among numbers these mean blank too, in any letter case. Among words, "None" is an answer.
NO_NUMBER = {*map(str.lower, BLANKS), "-", "--", "–", "—", ".", "n.a.", "none", "missing"}
EXACT = 10**15  # beyond this a float, and a spreadsheet, lose digits
RARE = 0.01  # so few cells among numbers are slips, whatever they hold
MOST_LEVELS = 20  # of whole numbers; more distinct ones are a measurement
FEW_WORDS = 3  # such as ND and pending; or one for every ten distinct numbers

_BLANKS, _NO_NUMBER = pa.array(sorted(BLANKS)), pa.array(sorted(NO_NUMBER))
_SIGN = "[$€£¥₹₩₽₺¢%‰]"
_LIMIT = "^(?:[<>]=?|[≤≥]) ?"
_KEEPS_DIGITS = r"^[-+]?(0\d+([.,]\d*)?|\d{16,})$"  # 007, 038.9 or a card number
_CODE = r"^\pL$|^\pL+[-_]?\d"  # X or V57: a level, where "pending" stands for a blank


def _number_pattern(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return rf"^[-+]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)$"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class Remark(NamedTuple):
    """The rest of a sentence that begins with a column's name."""

    fact: str
    quotes: Sequence[str] = ()
    advice: str = ""


@dataclass(frozen=True)
class Typed:
    """A value for each distinct cell, and what was decided on the way."""

    kind: Kind
    values: Any
    remarks: list[Remark] = field(default_factory=list)
    doubt: AmbiguityError | None = None
    decimal: str | None = None
    day_first: bool | None = None
    stray: tuple[int, str] | None = None  # the first row whose words became a blank


class Cells:
    """A column of text. Each distinct cell is looked at once; `rows` says where each stands."""

    def __init__(self, column: pa.Array | pa.ChunkedArray, kind: Kind | None = None):
        self.kind, distinct = kind, column.unique()
        self.rows = pc.index_in(column, distinct).to_numpy()
        self.text = pc.utf8_trim_whitespace(distinct)
        if kind == "as written":
            return
        if not pc.all(pc.string_is_ascii(self.text)).as_py():
            composed = pd.Series(self.text, dtype="str").str.normalize("NFC")
            self.text = _replace(pa.array(composed, pa.string()), "\xa0", " ")
        blank = _bools(pc.is_in(self.text, _BLANKS))
        if blank.any():
            # Among two-letter codes, NA is Namibia or North America.
            is_code = _has(self.text, "^[A-Z]{2}$")
            blank &= ~is_code if (is_code | blank).all() and not blank.all() else True
            self.text = pc.if_else(blank, None, self.text)

    @classmethod
    def of(cls, series: pd.Series, kind: Kind | None = None) -> "Cells":
        return cls(pa.array(series.astype("str"), pa.string()).fill_null(""), kind)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that a column of numbers leaves no doubt about."""
        return self._numbers.marks if self._numbers and self._is_numbers() else set()

    def typed(
        self, decimal: str | None = None, day_first: bool | None = None, *, has_points: bool = False
    ) -> Typed:
        """The options settle only what the column's own cells leave open."""
        try:
            if self.kind in ("text", "as written"):
                return self._as_text()
            if self.text.null_count == len(self.text):
                return Typed("number", np.full(len(self.text), np.nan))
            if self._numbers and self._is_numbers():
                return self._as_numbers(self._numbers, decimal, has_points)
            return self._as_dates(day_first) or self._as_text()
        except AmbiguityError as doubt:
            remark = Remark(f"stays text, since {doubt.why}", doubt.quotes, doubt.advice)
            return Typed("text", self._as_text().values, [remark], doubt)

    @cached_property
    def _numbers(self) -> "_Numbers | None":
        if (
            self.kind in ("text", "as written")
            or not _has(self.text, r"^[^a-zA-Z]*\p{Nd}|^-?[iI]nf").any()
        ):
            return None
        numbers = _Numbers(self.text)
        return numbers if numbers.fits.any() else None

    def _n_rows(self, marked: Bools) -> int:
        return int(marked[self.rows].sum()) if marked.any() else 0

    def _first(self, marked: Bools) -> list[str]:
        return self.text.filter(marked)[:3].to_pylist()

    def _is_numbers(self) -> bool:
        """Words among numbers are strays if they are rare, or if a measurement has few of them."""
        assert self._numbers
        strays, limits = self._numbers.strays, self._numbers.limits
        plain = self._numbers.fits & ~limits
        if self.kind == "number" or self._n_rows(strays | limits) <= RARE * self._n_rows(plain):
            return True
        if plain.sum() <= (strays | limits).sum() or _has(self.text.filter(strays), _CODE).any():
            return False
        is_measured = (
            plain.sum() > MOST_LEVELS or _has(self.text.filter(plain), r"[.,]\d*[1-9]").any()
        )
        few = strays.sum() <= max(FEW_WORDS, plain.sum() / 10)
        return self._n_rows(strays) <= 1 or bool(is_measured and few)

    def _as_numbers(self, numbers: "_Numbers", decimal: str | None, has_points: bool) -> Typed:
        if self.kind != "number" and _has(self.text, _KEEPS_DIGITS).any():
            remark = Remark("stays text, to keep its leading zeros or all its digits")
            return Typed("text", self._as_text().values, [remark])
        remarks, doubtful = [], self._first(numbers.doubtful)[:1]
        mark = min(numbers.marks) if len(numbers.marks) == 1 else decimal
        if not numbers.marks and doubtful:
            has_commas = _has(self.text.filter(numbers.doubtful), ",").any()
            if has_commas and mark is None:
                why = "a comma may mark decimals or thousands"
                raise AmbiguityError(why, doubtful, "Give --decimal , or --decimal .")
            if not has_commas and mark is None and not has_points:
                advice = "If they mark thousands, give --decimal ,"
                remarks.append(Remark("is read with decimal points", doubtful, advice))
            mark = "." if not has_commas and (has_points or mark is None) else mark
        elif len(numbers.marks) > 1:
            remarks.append(Remark("has both decimal points and decimal commas"))
        values = numbers.values(mark or ".")
        unsigned = numbers.fits & ~numbers.signed & (values != 0)
        if len(numbers.units) > 1 or (numbers.units == ["%"] and unsigned.any()):
            signs = numbers.units + ["no sign"] * bool(unsigned.any())
            raise AmbiguityError("its numbers have different units", signs, "Keep to one unit.")
        if numbers.units:
            remarks.append(Remark("is read as numbers, without its unit", numbers.units))
        if n := self._n_rows(numbers.limits):
            fact = f"has {count(n, 'cell')} beyond a limit, read as the limit itself"
            remarks.append(Remark(fact, self._first(numbers.limits)))
        stray = None
        if n := self._n_rows(numbers.strays):
            row, words = int(numbers.strays[self.rows].argmax()), self._first(numbers.strays)
            fact = f"is read as numbers; {count(n, 'cell')} with none, from row {row + 1:,} on, "
            remarks.append(Remark(fact + "became blank", words))
            stray = row, words[0]
        return Typed("number", whole_if_so(values), remarks, decimal=mark, stray=stray)

    def _as_dates(self, day_first: bool | None) -> Typed | None:
        if not DATE.fullmatch(self.text.drop_null()[0].as_py()):
            return None
        if (dates := to_dates(pd.Series(self.text, dtype="str"), day_first)) is None:
            return None
        years = Remark(f"has two-digit years, taken to lie from {LAST_YEAR - 99} to {LAST_YEAR}")
        remarks = [years] if dates.short_years else []
        return Typed("date", dates.values.array, remarks, day_first=dates.day_first)

    def _as_text(self) -> Typed:
        remarks = []
        if self.kind != "as written" and pc.index(self.text, "NA").as_py() >= 0:
            remarks.append(Remark("holds two-letter codes, so NA is one of them and no blank"))
        numbers = self._numbers
        if numbers and 0 < (n := self._n_rows(numbers.strays)) < self._n_rows(numbers.fits):
            fact = f"stays text, since it has no number in {count(n, 'cell')}"
            remarks.append(Remark(fact, self._first(numbers.strays)))
        return Typed("text", pd.array(self.text, dtype="str"), remarks)


class _Numbers:
    """Cells without the dress of typography and accounting, and which of them are numbers."""

    def __init__(self, text: pa.Array):
        if not pc.all(pc.string_is_ascii(text)).as_py():
            plain = pd.Series(text, dtype="str").str.normalize("NFKC")
            text = pa.array(plain.str.replace("−", "-").str.replace("∞", "inf"), pa.string())
        bare = pc.utf8_lower(text)
        filled = _bools(pc.and_(bare.is_valid(), pc.invert(pc.is_in(bare, _NO_NUMBER))))
        self.limits = self.signed = np.zeros(len(text), bool)
        signs = None
        self.units: list[str] = []
        if _has(bare, rf"{_SIGN}|[<>≤≥( ]|-$").any():
            self.limits = _has(bare, _LIMIT)
            bare = _replace(bare, _LIMIT, "")
            words = _extract(text.filter(filled), r"\d (?P<unit>[^\d\s]+)$").unique()
            if len(words) == 1 and words[0].is_valid and filled.sum() > 1:  # as in "72 kg"
                bare, text = _replace(bare, r" \S+$", ""), _replace(text, r" \S+$", "")
                self.units = words.to_pylist()
            signs = _extract(text, f"(?P<unit>{_SIGN})")
            self.signed = _bools(signs.is_valid()) | bool(self.units)
            bare = _replace(bare, rf"^([-+(]?){_SIGN} ?| ?{_SIGN}(\)?)$", r"\1\2")
            bare = _replace(bare, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        self.bare = bare
        self.fit = {mark: _has(bare, pattern) for mark, pattern in _NUMBER.items()}
        self.fits = self.fit["."] | self.fit[","]
        self.limits, self.strays = self.limits & self.fits, filled & ~self.fits
        self.marks = {mark for mark, other in (".,", ",.") if (self.fits & ~self.fit[other]).any()}
        self.doubtful = self.fit["."] & self.fit[","] & _has(bare, "[.,]")
        if signs is not None:
            self.units += signs.filter(self.fits).drop_null().unique().to_pylist()

    def values(self, decimal: str) -> Floats:
        """NaN where a cell is no number. `decimal` is for cells that fit either mark."""
        with_comma = self.fit[","] if decimal == "," else ~self.fit["."]
        bare = pc.if_else(self.fits, self.bare, None)
        if _has(bare, "[ '’]").any():
            bare = _replace(bare, "[ '’]", "")
        commas = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
        plain = pc.if_else(with_comma, commas, pc.replace_substring(bare, ",", ""))
        return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)


def plain_numbers(column: pa.ChunkedArray, has_points: bool) -> Floats | None:
    """A short cut for numbers as programs write them. `Cells` would give the same, slowly."""
    head = [cell for cell in column[:20].to_pylist() if cell not in BLANKS]
    if not all(re.fullmatch(r"[-+.\deE]+", cell) for cell in head):
        return None  # a failing cast is slow
    try:
        numbers = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        try:
            filled = pc.if_else(pc.is_in(column, _BLANKS), None, column)
            numbers = filled.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None
    if (np.abs(numbers) >= EXACT).any() or any(map(_has_leading_zero, column.chunks)):
        return None
    shows_point = has_points or any(re.search(r"\.(?!\d{3}$)", cell) for cell in head)
    return numbers if shows_point or not _bools(pc.match_substring(column, ".")).any() else None


def _has_leading_zero(cells: pa.Array) -> bool:
    """On the bytes, since a regular expression takes longer than parsing the numbers does."""
    _, offsets, data = cells.buffers()
    if not len(cells) or not data or not data.size:
        return False
    bounds = np.frombuffer(offsets, np.int32)[cells.offset : cells.offset + len(cells) + 1]
    letters = np.frombuffer(data, np.uint8)
    starts = bounds[:-1] + (letters.take(bounds[:-1], mode="clip") < ord("."))  # after a sign
    zero = letters.take(starts, mode="clip") == ord("0")
    digit = letters.take(starts + 1, mode="clip") - ord("0") < 10
    return bool((zero & digit & (starts + 1 < bounds[1:])).any())


def as_floats(column: pa.ChunkedArray) -> Floats:
    """Whatever numbers a column holds, and NaN for its other cells."""
    if (plain := plain_numbers(column, True)) is not None:
        return plain
    cells = Cells(column)
    numbers = _Numbers(cells.text)
    return numbers.values("," if numbers.marks == {","} else ".")[cells.rows]


def whole_if_so(values: Floats) -> np.ndarray:
    """Integers, however they were written: 3 and 3.0 are one."""
    parts = (values[:100], values)
    whole = all(((np.abs(part) < EXACT) & (part == np.rint(part))).all() for part in parts)
    return values.astype("int64") if whole else values


def kind_of(dtype: Any) -> Kind:
    return "date" if dtype.kind == "M" else "number" if dtype.kind in "iuf" else "text"


def _bools(marks: pa.Array) -> Bools:
    return (marks.fill_null(False) if marks.null_count else marks).to_numpy(zero_copy_only=False)


def _has(cells: pa.Array, pattern: str) -> Bools:
    return _bools(pc.match_substring_regex(cells, pattern))


def _replace(cells: pa.Array, pattern: str, new: str) -> pa.Array:
    return pc.replace_substring_regex(cells, pattern, new)


def _extract(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(cells, pattern), 0)
