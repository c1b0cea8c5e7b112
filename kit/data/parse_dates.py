"""Parse cells as dates, and infer the order of day, month and year from the whole column."""

import re

import pandas as pd

from kit.arrays import TEXT
from kit.errors import InputError

# This is the latest year that two digits can mean. It is fixed, so that results never change.
LAST_YEAR = 2035
_ZONE = r"(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:[ T,]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?{_ZONE})?"
_YEAR_FIRST = r"\d{4}(?:[-/.]\d\d?[-/.]\d\d?|-(?:0[1-9]|1[0-2]))"
_NUMBERED = rf"(\d\d?)([-/.])(\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_NAMED = rf"(\d\d?[-. ]*{_MONTH}[-, ]*|{_MONTH} \d\d?,? )(\d{{4}}|\d\d)({_TIME})"
DATE = re.compile(f"{_YEAR_FIRST}{_TIME}|{_NUMBERED}|{_NAMED}")


class AmbiguityError(InputError):
    """An error for cells that can be read in two ways, with examples and advice on settling it."""

    def __init__(self, reason: str, quotes: list[str], advice: str):
        examples = f" ({', '.join(map(repr, quotes))})" if quotes else ""
        super().__init__(f"{reason}{examples}. {advice}")
        self.reason, self.quotes, self.advice = reason, quotes, advice


def parse_dates(cells: pd.Series, day_first: bool | None) -> tuple[pd.Series, str, bool] | None:
    """Parse trimmed cells as dates, or return None if any of them is not a date.

    Return the dates in UTC, the order of cells like 31/01/2024 ("dmy", "mdy", "ymd", or "" if there
    are none), and whether any year has only two digits. `day_first` applies only if the cells allow
    both orders of day and month.
    """
    if not cells.dropna().str.fullmatch(DATE.pattern).all():
        return None
    order, short_years = "", False
    numbered = cells.str.fullmatch(_NUMBERED)
    if numbered.any():
        parts = cells[numbered].str.extract(_NUMBERED)
        order = _infer_order(cells[numbered], parts, day_first)
        if not order:
            return None
        fields = dict(zip(order, (parts[0], parts[2], parts[3]), strict=True))
        year, month, day = fields["y"], fields["m"], fields["d"]
        cells = cells.mask(numbered, _four_digit_years(year) + "-" + month + "-" + day + parts[4])
        short_years = bool((year.str.len() == 2).any())
    named = cells.str.fullmatch(_NAMED)
    if named.any():
        parts = cells[named].str.extract(_NAMED)
        cells = cells.mask(named, parts[0] + _four_digit_years(parts[1]) + parts[2])
        short_years |= bool((parts[1].str.len() == 2).any())
    for date_format in ("ISO8601", "mixed"):  # The first is a hundred times faster.
        try:
            dates = pd.to_datetime(cells, format=date_format, utc=True)
        except ValueError:
            continue
        return dates.dt.tz_localize(None).dt.as_unit("us"), order, short_years
    return None


def _four_digit_years(years: pd.Series) -> pd.Series:
    """Add the century to the years that have only two digits."""
    century = (years <= str(LAST_YEAR)[2:]).map({True: "20", False: "19"}).astype(TEXT)
    return years.mask(years.str.len() == 2, century + years)


def _infer_order(cells: pd.Series, parts: pd.DataFrame, day_first: bool | None) -> str:
    """Return the order ("dmy", "mdy" or "ymd") that fits every cell, or "" if none does.

    Raise `AmbiguityError` if several orders fit and `day_first` is not given.
    """
    first, second, third = (parts[i].astype(int) for i in (0, 2, 3))
    fits = {
        "dmy": first.between(1, 31) & second.between(1, 12),
        "mdy": first.between(1, 12) & second.between(1, 31),
        "ymd": (parts[0].str.len() == 2) & second.between(1, 12) & third.between(1, 31),
    }
    orders = [order for order, fit in fits.items() if fit.all()]
    if not orders and (fits["dmy"] | fits["mdy"]).all():
        examples = [cells[~fits[order]].iloc[0] for order in ("mdy", "dmy")]
        reason = "it has both orders of day and month"
        raise AmbiguityError(reason, examples, "Write all its dates as 2024-01-31.")
    if len(orders) < 2:
        return orders[0] if orders else ""
    if day_first is not None:
        return "mdy" if "mdy" in orders and not day_first else "dmy"
    # Days vary more than years do, so a first field that varies little may be the year.
    if "ymd" in orders and first.max() - first.min() <= third.max() - third.min():
        advice = "Write years with four digits, or give --day-first or --month-first."
        raise AmbiguityError("the year may be first or last", [cells.iloc[0]], advice)
    # Nobody writes the month first in 01.02.2024, but 1.2.10 may be a version.
    has_points = ((parts[1] == ".") & (cells.str.len() >= len("1.2.2024"))).all()
    if "mdy" not in orders or has_points or (first == second).all():
        return "dmy"
    reason, example = "the day or the month may be first", cells[first != second].iloc[0]
    raise AmbiguityError(reason, [example], "Give --day-first or --month-first.")
