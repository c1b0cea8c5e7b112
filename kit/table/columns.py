"""A table's column, with the heuristics that decide whether it is an ID."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit.arrays import Ints
from kit.data.columns import name_key
from kit.data.numeric_columns import TypedColumn

NEARLY_UNIQUE = 0.9  # the least number of distinct values, as a share of the non-missing cells
FEWEST_IDS, FEWEST_IDS_SHARE = 8, 0.05  # with fewer values, a measurement can be unique too
LONG_NUMBER = 10**6  # few measurements are integers with a fixed width of seven or more digits
_PEOPLE = "patient|subject|participant|person|individual|customer|client|user|member|student"
_PEOPLE += "|employee|donor|speaker|respondent|animal|household|family"
_NUMBERED = "id|no|nr|nbr|num|number|key|code|name"
# A part of an ID is a number with the letters before it, or a word: P012_left2 has two parts.
ID_PART = re.compile(r"[^\W\d_]*\d+|[^\W\d_]+")


class Column(TypedColumn):
    """A column of the audited table."""

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the column holds text or integers, as an identifier must."""
        if self.kind != "number" or self.values.dtype.kind != "f":
            return self.kind != "date"
        # The first rows usually show a fraction, which saves reading the whole column.
        for part in (self.values[:200], self.values):
            if (part != np.rint(part))[~np.isnan(part)].any():
                return False
        return True

    @cached_property
    def named_as(self) -> Literal["person", "id", "number", ""]:
        """What the name suggests: "person" (patient_no), "id" (OrderID), "number" or ""."""
        key = re.sub(r"[\W_]", "", name_key(self.name))
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())
        if re.fullmatch(f"({_PEOPLE})({_NUMBERED})?|mrn|pid|u?subjid", key):
            return "person"
        if words and {words[0], words[-1]} & {"id", "uid", "uuid", "guid", "identifier"}:
            return "id"
        numbered = words and words[-1] in ("no", "nr", "nbr", "number", "key", "code")
        return "number" if numbered or re.fullmatch(r"index|row|(unnamed|column)?\d+", key) else ""

    def _if_nearly_unique(self, rows: Ints | slice) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """Return the non-missing and the distinct values of these rows, if nearly all differ."""
        if not self.is_discrete:
            return None
        values = self.values[rows]
        for part in (values[:: max(len(values) // 2000, 1)], values):
            filled = part[~self.blank(part)]
            distinct = pd.unique(filled)
            needed = max(NEARLY_UNIQUE * len(filled), FEWEST_IDS_SHARE * len(part), FEWEST_IDS)
            if len(distinct) < needed:
                return None
        return filled, distinct

    def pooled(self) -> Self:
        """Return the column with the test table's rows appended."""
        if self.test is None:
            return self
        return replace(self, values=np.concatenate([self.values, self.test]), test=None)

    def prefix(self, parts: int) -> Self:
        """Return a text column with only the first `parts` of each ID, or without the last ones.

        An ID that has only one part, such as 10203, is divided into its characters.
        """
        assert self.levels is not None

        def shorten(text: str) -> str:
            ends = [part.end() for part in ID_PART.finditer(text)]
            kept = ends[:parts] if len(ends) > 1 else range(1, len(text) + 1)[:parts]
            return text[: kept[-1]] if kept else text

        codes, levels = pd.factorize(self.levels.map(shorten))
        codes = np.append(codes, -1)
        test = None if self.test is None else codes[self.test]
        return replace(self, values=codes[self.values], test=test, levels=levels)

    def is_saved_index(self) -> bool:
        """Return whether this is the row number that pandas or R writes with a table."""
        is_named = re.fullmatch(r"index|row(name)?s?|(unnamed:|column)\d+|", name_key(self.name))
        return bool(is_named and self.kind == "number" and (np.diff(self.values) > 0).all())

    def may_be_id(self) -> bool:
        """Return whether every row has a different integer, as an ID or precise value may."""
        found = self._if_nearly_unique(slice(None)) if self.kind == "number" else None
        return found is not None and len(found[1]) == len(self.values)

    def is_evident_id(self, rows: Ints | slice = slice(None)) -> bool:
        """Return whether it is nearly unique in these rows, and no measurement or free text."""
        if (found := self._if_nearly_unique(rows)) is None:
            return False
        filled, distinct = found
        if self.named_as in ("person", "id"):
            return True
        if self.levels is not None:
            some = self.levels[distinct[:2000]].str
            amount = some.fullmatch(r"[<>~]?\d+([.,]\d+)? ?[^\d\s-]{1,4}|.*\d\.\d+\D*")
            return bool((some.contains(r"\d") & ~some.contains(r"\s") & ~amount).mean() > 0.9)
        # IDs avoid ties, whereas a measurement with many close values would also have equal ones.
        ranked, ties = np.sort(distinct), len(filled) - len(distinct)
        step = np.gcd.reduce(np.diff(ranked).clip(1, 2**53).astype(np.int64))
        near = np.searchsorted(ranked, ranked + 5 * step, "right") - np.arange(len(ranked)) - 1
        if near.sum() / 10 >= 7 + 10 * ties:
            return True
        one_width = ranked[0] >= LONG_NUMBER and len(f"{ranked[0]:.0f}") == len(f"{ranked[-1]:.0f}")
        one_width = one_width and step % 10 != 0  # Amounts are rounded, but IDs are not.
        numbered = self.named_as == "number" and (self.name == "1" or not self.name.isdecimal())
        return ties <= len(filled) / 100 and ranked[0] >= 0 and bool(one_width or numbered)
