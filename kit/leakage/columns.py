"""Columns as the checks see them, and what makes one evidently an ID."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit.data import cells
from kit.data.columns import name_key
from kit.data.vectors import Bools, Ints

_PEOPLE = "patient|subject|participant|person|individual|customer|client|user|member|student"
_PEOPLE += "|employee|donor|speaker|respondent|animal|household|family"
_NUMBERED = "id|no|nr|nbr|num|number|key|code|name"


@dataclass(frozen=True)
class Column:
    """Numbers (dates as seconds), or text as codes into `levels` with -1 for a blank."""

    name: str
    kind: Literal["number", "date", "text"]
    values: NDArray[Any]
    test: NDArray[Any] | None = None  # the same for the test table, if it has this column
    levels: pd.Index | None = None

    @classmethod
    def of(cls, name: str, train: pd.Series, test: pd.Series | None, *, is_id: bool) -> Self:
        parts = [train] if test is None else [train, test]
        kinds = {part.dtype.kind for part in parts if part is train or part.notna().any()}
        if kinds == {"M"}:
            return cls(name, "date", *map(_seconds, parts))
        if kinds <= set("biuf") and not any(map(_loses_digits, parts)):
            return cls(name, "number", *map(_numbers, parts))
        if len(kinds) > 1 or "O" in kinds:  # mixed objects, or a type for each table
            parts = [part.astype("str") for part in parts]
        codes, distinct = pd.factorize(pd.concat(parts) if len(parts) > 1 else parts[0])
        text = cells.tidy(pd.Series(distinct).astype("str"))

        def spread(values: NDArray[Any], blank: Any) -> list[NDArray[Any]]:
            return np.split(np.append(values, blank)[codes], [len(train)])[: len(parts)]

        if not is_id and text.notna().any():
            if (dates := _as_dates(text)) is not None:
                return cls(name, "date", *spread(_seconds(dates), np.nan))
            if (numbers := _as_numbers(text, np.bincount(codes + 1)[1:])) is not None:
                return cls(name, "number", *spread(numbers, np.nan))
        keys = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        if not is_id:
            keys = keys if keys.str.isascii().all() else keys.str.normalize("NFKC")
            keys = keys.str.lower().str.removesuffix(".")
        merged = pd.factorize(keys)[0]
        levels = pd.Index(text[keys.notna() & ~keys.duplicated()])
        values, *rest = spread(merged, -1)
        return cls(name, "text", values, rest[0] if rest else None, levels)

    def blank(self, values: NDArray[Any]) -> Bools:
        """Which of these values of the column are blank."""
        return values < 0 if self.kind == "text" else pd.isna(values)

    def codes(self) -> Ints:
        """A code for each value, -1 for a blank. Numbers keep their order."""
        return self.values if self.kind == "text" else pd.factorize(self.values, sort=True)[0]

    def spell(self, value: Any, *, exact: bool = False) -> str:
        """A value for a reader. A long fraction is rounded, unless it must be `exact`."""
        if self.levels is not None:
            return str(self.levels[value])
        if self.kind == "date":
            return str(pd.Timestamp(value, unit="s").round("s")).removesuffix(" 00:00:00")
        if float(value).is_integer() and abs(value) < cells.EXACT:
            return str(int(value))
        full = str(value) if isinstance(value, np.float32) else f"{value:.15g}"
        if exact or len(full) <= 8:
            return full
        return f"{value:.2f}" if 100 <= abs(value) < cells.EXACT else f"{value:.4g}"

    @cached_property
    def is_discrete(self) -> bool:
        """Text or whole numbers: only these can name something."""
        if self.kind != "number" or self.values.dtype.kind != "f":
            return self.kind != "date"
        return not any((part != np.rint(part))[~np.isnan(part)].any() for part in self._parts())

    def _parts(self) -> list[NDArray[Any]]:
        return [self.values[:200], self.values]  # a first look is usually enough

    @cached_property
    def named_as(self) -> Literal["person", "id", "number", ""]:
        """What the name suggests: patient_no, OrderID, ticket_number, or nothing."""
        key = re.sub(r"[\W_]", "", name_key(self.name))
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())
        if re.fullmatch(f"({_PEOPLE})({_NUMBERED})?|mrn|pid|u?subjid", key):
            return "person"
        if words and {words[0], words[-1]} & {"id", "uid", "uuid", "guid", "identifier"}:
            return "id"
        numbered = words and words[-1] in ("no", "nr", "nbr", "number", "key", "code")
        return "number" if numbered or re.fullmatch(r"index|row|(unnamed|column)?\d+", key) else ""

    def is_evident_id(self, rows: Ints | slice = slice(None)) -> bool:
        """Whether it is nearly unique among these rows, and no measurement or free text."""
        if not self.is_discrete:
            return False
        values = self.values[rows]
        for part in (values[:: max(len(values) // 2000, 1)], values):
            filled = part[~self.blank(part)]
            distinct = pd.unique(filled)
            if len(distinct) < max(0.9 * len(filled), 0.05 * len(part), 8):
                return False
        if self.named_as in ("person", "id"):
            return True
        if self.levels is not None:
            some = self.levels[distinct[:2000]].str
            amount = some.fullmatch(r"[<>~]?\d+([.,]\d+)? ?[^\d\s-]{1,4}|.*\d\.\d+\D*")
            return bool((some.contains(r"\d") & ~some.contains(r"\s") & ~amount).mean() > 0.9)
        # A measurement would hit the same value about half as often as neighbouring values.
        ranked, ties = np.sort(distinct), len(filled) - len(distinct)
        near = np.searchsorted(ranked, ranked + 5, "right") - np.arange(len(ranked)) - 1
        if near.sum() / 10 >= 7 + 10 * ties:
            return True
        one_width = ranked[0] >= 10**6 and len(f"{ranked[0]:.0f}") == len(f"{ranked[-1]:.0f}")
        numbered = self.named_as == "number" and (self.name == "1" or not self.name.isdecimal())
        return ties <= len(filled) / 100 and ranked[0] >= 0 and bool(one_width or numbered)


def _seconds(dates: pd.Series) -> NDArray[Any]:
    dates = pd.to_datetime(dates, utc=True).dt.tz_localize(None)
    return ((dates - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(seconds=1)).to_numpy()


def _numbers(series: pd.Series) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "if":
        return series.to_numpy()  # no copy
    return series.to_numpy(dtype=float, na_value=np.nan)


def _loses_digits(series: pd.Series) -> bool:
    return series.dtype.kind in "iu" and series.notna().any() and series.max() >= cells.EXACT


def _as_dates(text: pd.Series) -> pd.Series | None:
    try:
        return cells.to_dates(text)
    except cells.AmbiguityError:
        return None


def _as_numbers(text: pd.Series, counts: Ints) -> NDArray[Any] | None:
    """Text that is numbers but for a few strays, which become blanks."""
    if text.dropna().head(50).str.fullmatch(r"[-+\d.,eE]+").mean() < 0.5 or cells.is_code(text):
        return None
    numbers = cells.to_numbers(text, ".")
    strays = counts[numbers.isna() & text.notna()].sum()
    return numbers.to_numpy() if strays <= max(counts.sum() / 100, 1) else None
