"""Infer whether a column of text holds numbers, dates or text, and convert it.

The same rules apply to the columns of a file and to the text columns of a DataFrame.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kit.arrays import TEXT, Bools, Floats
from kit.data.parse_dates import DATE, LAST_YEAR, AmbiguityError, parse_dates
from kit.data.parse_numbers import (
    CURRENCIES,
    ParsedNumbers,
    as_integers_if_whole,
    is_missing,
    matches,
    merged_spellings,
    parse_plain_numbers,
)
from kit.wording import count

ColumnKind = Literal["number", "date", "text", "verbatim"]
# A "stray" is a cell of text in a column that otherwise holds numbers.
MAX_STRAY_SHARE = 0.01  # Up to this share of strays are taken for typing errors.
MAX_LEVELS = 20  # A column with more distinct integers than this is taken for a measurement.
MAX_STRAY_WORDS = 3  # A measurement may hold this many words, such as ND and pending.

_KEEPS_DIGITS = r"^[-+]?(0\d+([.,]\d*)?|\d{16,})$"  # Examples are 007 and card numbers.
_DURATION = r"^(-?\d{1,4} days?,? \+?)?\d\d?:[0-5]\d:[0-5]\d(\.\d+)?$"
_CODE = r"^\pL$|^\pL+[-_]?\d"  # X or V57 is a category, whereas "pending" is a missing value.


class ColumnRemark(NamedTuple):
    """A note on a column. `fact` completes a sentence that starts with the column's name."""

    fact: str
    quotes: Sequence[str] = ()
    advice: str = ""


@dataclass(frozen=True)
class InferredColumn:
    """The converted value of each distinct cell of a column, and the guesses that were made."""

    kind: ColumnKind
    values: Any
    remarks: list[ColumnRemark] = field(default_factory=list)
    ambiguity: AmbiguityError | None = None
    decimal: str | None = None
    day_first: bool | None = None
    first_stray: tuple[int, str] | None = None  # The row and text of the first stray.


class TextColumn:
    """A column of text whose type is to be inferred.

    For speed, each distinct cell is examined only once. `text` holds the distinct cells, with null
    for a missing value, and `codes` holds each row's position in `text`. If `kind` is given, it is
    used instead of being inferred. The kind "verbatim" is text in which nothing counts as missing.
    """

    def __init__(self, column: pa.Array | pa.ChunkedArray, kind: ColumnKind | None = None):
        self.kind = kind
        distinct = column.unique()
        self.codes = pc.index_in(column, distinct).to_numpy()
        self.text = pc.utf8_trim_whitespace(distinct)
        self.na_remarks: list[ColumnRemark] = []
        if kind == "verbatim":
            return
        if not pc.all(pc.string_is_ascii(self.text)).as_py():
            composed = pd.Series(self.text, dtype=TEXT).str.normalize("NFC")
            self.text = pa.array(composed.str.replace("\xa0", " "), pa.string())
        missing = is_missing(self.text)
        if missing.any():
            self.text = pc.if_else(self._without_na_code(missing), None, self.text)

    def _without_na_code(self, missing: Bools) -> Bools:
        """Return the mask of missing values, without NA if it is a code such as Namibia's.

        Among two-letter codes, NA is taken for a code. Among longer ones it only gets a remark.
        """
        is_code = matches(self.text, "^[A-Z]{2}$")
        if missing.all() or not (is_code & missing).any():
            return missing
        if (is_code | missing).all():
            fact = "holds two-letter codes, so NA is read as a code and not as a missing value"
            self.na_remarks.append(ColumnRemark(fact))
            return missing & ~is_code
        if (matches(self.text, "^[A-Z]+$") | missing).all():
            fact = "has NA, which is read as a missing value"
            advice = "If it is a code like the others, spell it out."
            self.na_remarks.append(ColumnRemark(fact, advice=advice))
        return missing

    @classmethod
    def of(cls, series: pd.Series, kind: ColumnKind | None = None) -> "TextColumn":
        """Return a pandas column as a `TextColumn`."""
        return cls(pa.array(series.astype(TEXT), pa.string()).fill_null(""), kind)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that the column's numbers show beyond doubt."""
        return self._numbers.decimal_marks if self._numbers and self._is_numeric() else set()

    def infer(
        self,
        decimal: str | None = None,
        day_first: bool | None = None,
        *,
        expects_points: bool = False,
    ) -> InferredColumn:
        """Infer the column's type and convert its distinct cells.

        `decimal` and `day_first` apply only where the cells themselves are ambiguous. With
        `expects_points`, 1.234 is read as a fraction without a remark. A column that remains
        ambiguous stays text, and the result says why.
        """
        try:
            if self.kind in ("text", "verbatim"):
                return self._as_text()
            if self.text.null_count == len(self.text):
                return InferredColumn("number", np.full(len(self.text), np.nan))
            if self._numbers and self._is_numeric():
                return self._as_numbers(self._numbers, decimal, expects_points)
            return self._as_dates(day_first) or self._as_durations() or self._as_text()
        except AmbiguityError as ambiguity:
            remark = ColumnRemark(
                f"stays text, since {ambiguity.reason}", ambiguity.quotes, ambiguity.advice
            )
            return InferredColumn("text", self._as_text().values, [remark], ambiguity)

    @cached_property
    def _numbers(self) -> ParsedNumbers | None:
        """The cells parsed as numbers, or None if none of them is a number."""
        if (
            self.kind in ("text", "verbatim")
            or not matches(self.text, r"^[^a-zA-Z]*\p{Nd}|^-?[iI]nf").any()
        ):
            return None
        numbers = ParsedNumbers(self.text)
        return numbers if numbers.is_number.any() else None

    def _n_rows(self, mask: Bools) -> int:
        """Count the rows that hold the distinct cells in `mask`."""
        return int(mask[self.codes].sum()) if mask.any() else 0

    def _examples(self, mask: Bools) -> list[str]:
        """Return the first three of the distinct cells in `mask`."""
        return self.text.filter(mask)[:3].to_pylist()

    def _is_numeric(self) -> bool:
        """Return whether the column holds numbers, even though some cells may be words.

        Words count as missing values if they are rare, or if a measurement has only a few different
        ones.
        """
        assert self._numbers
        is_stray, is_limit = self._numbers.is_stray, self._numbers.is_limit
        plain = self._numbers.is_number & ~is_limit
        unusual = is_stray | is_limit
        if self.kind == "number" or self._n_rows(unusual) <= MAX_STRAY_SHARE * self._n_rows(plain):
            return True
        if plain.sum() <= unusual.sum() or matches(self.text.filter(is_stray), _CODE).any():
            return False
        is_measured = (
            plain.sum() > MAX_LEVELS or matches(self.text.filter(plain), r"[.,]\d*[1-9]").any()
        )
        few = is_stray.sum() <= max(MAX_STRAY_WORDS, plain.sum() / 10)
        return self._n_rows(is_stray) <= 1 or bool(is_measured and few)

    def _as_numbers(
        self, numbers: ParsedNumbers, decimal: str | None, expects_points: bool
    ) -> InferredColumn:
        """Convert the cells to numbers, unless that would lose leading zeros or digits."""
        if self.kind != "number" and matches(self.text, _KEEPS_DIGITS).any():
            remark = ColumnRemark("stays text, to keep its leading zeros or all its digits")
            return InferredColumn("text", self._as_text().values, [remark])
        mark, remarks = self._choose_decimal_mark(numbers, decimal, expects_points)
        values = numbers.values(mark or ".")
        if unit := self._unit(numbers, values):
            remarks.append(ColumnRemark("is read as numbers, without its unit", [unit]))
        if merged := merged_spellings(numbers.cleaned, np.where(numbers.is_limit, np.nan, values)):
            fact = "is read as numbers, so cells with different spellings merged into one value"
            advice = "If they are codes, put a letter before each to keep them apart."
            remarks.append(ColumnRemark(fact, merged, advice))
        if n_cells := self._n_rows(numbers.is_limit):
            fact = f"has {count(n_cells, 'cell')} beyond a limit, read as the limit itself"
            remarks.append(ColumnRemark(fact, self._examples(numbers.is_limit)))
        first_stray = None
        if n_cells := self._n_rows(numbers.is_stray):
            row = int(numbers.is_stray[self.codes].argmax())
            words = self._examples(numbers.is_stray)
            fact = (
                f"is read as numbers; {count(n_cells, 'cell')} of text, from row {row + 1:,} on, "
                "became missing"
            )
            remarks.append(ColumnRemark(fact, words))
            first_stray = row, words[0]
        return InferredColumn(
            "number", as_integers_if_whole(values), remarks, decimal=mark, first_stray=first_stray
        )

    def _choose_decimal_mark(
        self, numbers: ParsedNumbers, decimal: str | None, expects_points: bool
    ) -> tuple[str | None, list[ColumnRemark]]:
        """Return the decimal mark for cells such as 1,234 and 1.234, and remarks on any guess."""
        if len(numbers.decimal_marks) == 1:
            return min(numbers.decimal_marks), []
        if numbers.decimal_marks:
            return decimal, [ColumnRemark("has both decimal points and decimal commas")]
        example = self._examples(numbers.ambiguous)[:1]
        if not example:
            return decimal, []
        if matches(self.text.filter(numbers.ambiguous), ",").any():
            if decimal is None:
                reason = "a comma may mark decimals or thousands"
                raise AmbiguityError(reason, example, "Give --decimal , or --decimal .")
            return decimal, []
        if expects_points:
            return ".", []
        if decimal is None:
            advice = "If they mark thousands, give --decimal ,"
            return ".", [ColumnRemark("is read with decimal points", example, advice)]
        return decimal, []

    def _unit(self, numbers: ParsedNumbers, values: Floats) -> str:
        """Return the unit that the numbers share, if any. Different units raise an error."""
        if numbers.units.null_count == len(numbers.units):
            return ""
        units = numbers.units.fill_null("").to_numpy(zero_copy_only=False)
        has_unit = numbers.is_number & (units != "")
        if not set(units[has_unit]) <= set(CURRENCIES):  # Amounts often omit their currency.
            has_unit |= numbers.is_number & (values != 0)
        by_row = pd.Series(units[self.codes])[has_unit[self.codes]]
        if by_row.empty:
            return ""
        usual = by_row.mode().iloc[0]
        others = by_row[by_row != usual]
        if others.empty:
            return usual
        common, odd = (repr(unit) if unit else "no unit" for unit in (usual, others.iloc[0]))
        reason = (
            f"its numbers have different units: row {others.index[0] + 1:,} has {odd}, "
            f"where others have {common}"
        )
        raise AmbiguityError(reason, [], "Convert them all to one unit.")

    def _as_durations(self) -> InferredColumn | None:
        """Convert the cells to seconds, or return None if any of them is not a duration."""
        if not matches(self.text.drop_null(), _DURATION).all():
            return None
        durations = pd.to_timedelta(pd.Series(self.text, dtype=TEXT).astype(object))
        remark = ColumnRemark("holds durations or times of day, which are read as seconds")
        return InferredColumn(
            "number", as_integers_if_whole(durations.dt.total_seconds().to_numpy()), [remark]
        )

    def _as_dates(self, day_first: bool | None) -> InferredColumn | None:
        """Convert the cells to dates, or return None if any of them is not a date."""
        if not DATE.fullmatch(self.text.drop_null()[0].as_py()):
            return None
        parsed = parse_dates(pd.Series(self.text, dtype=TEXT), day_first)
        if parsed is None:
            return None
        dates, order, has_short_years = parsed
        fact = f"has two-digit years, taken to lie from {LAST_YEAR - 99} to {LAST_YEAR}"
        remarks = [ColumnRemark(fact)] if has_short_years else []
        day_first = {"dmy": True, "mdy": False}.get(order)
        return InferredColumn("date", dates.array, remarks, day_first=day_first)

    def _as_text(self) -> InferredColumn:
        """Keep the cells as text, with a remark if most of them are numbers."""
        remarks = list(self.na_remarks)
        numbers = self._numbers
        n_cells = self._n_rows(numbers.is_stray) if numbers else 0
        if numbers and 0 < n_cells < self._n_rows(numbers.is_number):
            fact = f"stays text, since it has no number in {count(n_cells, 'cell')}"
            remarks.append(ColumnRemark(fact, self._examples(numbers.is_stray)))
        default_dtype = pd.Series([""]).dtype  # This differs between pandas 2 and 3.
        return InferredColumn(
            "text", pd.array(self.text, dtype=TEXT).astype(default_dtype), remarks
        )


def as_floats(column: pa.ChunkedArray) -> Floats:
    """Return the numbers in a column of text, with NaN for every other cell."""
    plain = parse_plain_numbers(column, expects_points=True)
    if plain is not None:
        return plain
    cells = TextColumn(column)
    numbers = ParsedNumbers(cells.text)
    return numbers.values("," if numbers.decimal_marks == {","} else ".")[cells.codes]
