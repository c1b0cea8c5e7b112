"""Find sets of rows, each defined by one column, that are nearly all of one class."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kit.arrays import Bools, Floats
from kit.leakage import statistics, thresholds
from kit.models.id_ranges import log_likelihood
from kit.table.columns import Column
from kit.table.privacy import may_quote, spell_threshold
from kit.table.table import Table

MOST_VALUES = 5  # the pure values of one column that are reported


@dataclass(frozen=True, eq=False)
class RowSet:
    """A mask of `rows`, with a `label` that quotes no individual's value.

    `exact` is the value, if the label leaves it out. `n_tries` is the number of sets from which
    this one was chosen. `fades` marks a tail that adjoins the column's other values.
    """

    label: str
    rows: Bools
    n_tries: int
    exact: str = ""
    fades: bool = False
    p_value: float = 1


def by_missing_values(table: Table, column: Column) -> list[RowSet]:
    """Return the rows where the column is missing, or where it is not, if they are pure."""
    blank = column.blank(column.values)
    sets = {"missing": blank, "filled in": ~blank} if blank.any() else {}
    pure = (state for state, rows in sets.items() if _is_pure(table, *_counts(table, rows)))
    return [RowSet(f"{column.name!r} is {state}", sets[state], 2) for state in pure]


def by_values(table: Table, sample: Table, column: Column) -> list[RowSet]:
    """Return the pure values and tails of a column. They are sought in a sample of the rows."""
    values = sample.columns[column.name].values
    filled = ~column.blank(values)
    distinct, codes = np.unique(values[filled], return_inverse=True)
    # The sample keeps more of the rarer class, so its counts are scaled up to the whole table.
    negatives, positives = (
        np.bincount(codes, sampled[filled]) * whole.sum() / sampled.sum()
        for whole, sampled in ((~table.y, ~sample.y), (table.y, sample.y))
    )
    total = negatives + positives
    is_candidate = _is_pure(table, positives, total, slack=2) & (np.bincount(codes) >= 5)
    largest = distinct[is_candidate][np.argsort(-total[is_candidate])][:MOST_VALUES]
    found = [_described(table, column, "", value, column.values == value) for value in largest]
    if column.kind != "text" and len(distinct) > 2:
        found += _pure_tails(table, column, distinct, positives, total)
    return [each for each in found if _is_pure(table, *_counts(table, each.rows))]


def _pure_tails(
    table: Table, column: Column, distinct: Floats, positives: Floats, total: Floats
) -> Iterator[RowSet]:
    """Yield the best-fitting pure tail at each end, given the counts at each `distinct` value."""
    sides = ("before", "after") if column.kind == "date" else ("below", "above")
    for side, step in zip(sides, (1, -1), strict=True):
        values, hits, rows = distinct[::step], positives[::step].cumsum(), total[::step].cumsum()
        # Compare with the filled rows too, so that what their presence shows is not told twice.
        is_pure = _is_pure(table, hits, rows) & _is_pure(table, hits, rows, hits[-1] / rows[-1])
        if not len(ends := np.flatnonzero(is_pure[:-1])):
            continue
        parts = np.array([[hits[ends], hits[-1] - hits[ends]], [rows[ends], rows[-1] - rows[ends]]])
        # The counts are scaled, so rounding can leave more hits than rows.
        end = ends[log_likelihood(parts[0].clip(0, parts[1]), parts[1]).sum(axis=0).argmax()]
        quartiles = np.searchsorted(rows, rows[end] + (rows[-1] - rows[end]) * np.array([1, 3]) / 4)
        fades = abs(values[end + 1] - values[end]) <= np.ptp(values[quartiles])
        # The extremes of any good predictor are pure, so a tail must be large or end abruptly.
        others = rows - hits if hits[end] > rows[end] / 2 else hits
        beside = min(np.searchsorted(rows, 2 * rows[end]), len(rows) - 1)
        near, rest = ((others[k] - others[end]) / (rows[k] - rows[end]) for k in (beside, -1))
        is_large = rows[end] - others[end] >= thresholds.LARGE_TAIL * (rows[-1] - others[-1])
        is_thin = fades and rows[end] < thresholds.MATERIAL_SHARE * len(table.y)
        if not is_thin and (is_large or near >= thresholds.ABRUPT * rest):
            beyond = step * column.values < step * values[end + 1]
            yield replace(_described(table, column, side, values[end + 1], beyond), fades=fades)


def _described(table: Table, column: Column, side: str, value: Any, rows: Bools) -> RowSet:
    """Return the rows that have this value, or that lie on this `side` of it, with their label."""
    exact, n_tries = column.spell(value, exact=True), len(pd.unique(column.values))
    if not side and not may_quote(table, column, value):
        return RowSet(f"{column.name!r} has one particular value", rows, n_tries, exact)
    shown = spell_threshold(table, column, value) if side else column.spell(value)[:40]
    words = repr(shown) if column.kind == "text" else shown if shown == exact else f"about {shown}"
    label = " ".join(filter(None, [repr(column.name), "is", side, words]))
    return RowSet(label, rows, n_tries, "" if shown == exact else exact)


def _counts(table: Table, rows: Bools) -> tuple[int, int]:
    """Return how many of these rows are positive, and how many there are."""
    return int((rows & table.y).sum()), int(rows.sum())


def _is_pure(
    table: Table, positives: Any, total: Any, rate: float | None = None, slack: float = 1
) -> Any:
    """Return whether there are enough rows, and one class is far rarer than `rate` would predict.

    `rate` defaults to the table's positive rate. A `slack` above 1 allows for sampling variation.
    """
    rate, is_pure = table.y.mean() if rate is None else rate, False
    for count, overall in ((positives, rate), (total - positives, 1 - rate)):
        most = total * slack * min(thresholds.PURE, overall / thresholds.PURE_RATIO)
        is_pure |= (count <= most) & (total * overall * slack >= thresholds.SURPRISING)
    fewest = max(thresholds.MIN_LEVEL_UNITS, thresholds.MIN_LEVEL_SHARE * len(table.y))
    return is_pure & (total * slack >= fewest)


def significant(table: Table, sets: Iterable[RowSet], alpha: float, fewest: int) -> list[RowSet]:
    """Return the significant sets that span `fewest` units, leaving out those that add few rows."""
    units, tested = table.units, []
    for each in sets:
        if len(np.unique(units.of_row[each.rows])) >= min(fewest, len(units) / 2):
            p_value = statistics.association_p(units, each.rows, table.y) * each.n_tries
            tested.append(replace(each, p_value=p_value))
    found, covered = [], np.zeros(len(table.y), bool)
    for each in sorted(tested, key=lambda each: (each.p_value, -each.rows.sum())):
        if each.p_value <= alpha and covered[each.rows].mean() < thresholds.MAX_LEVEL_OVERLAP:
            found.append(each)
            covered |= each.rows
    return found


def evidence(table: Table, sets: list[RowSet]) -> pd.DataFrame:
    """Return the share of positive rows in each set and in all rows, with the withheld values."""
    sets = [*sets, RowSet("all rows", np.ones(len(table.y), bool), 1)]
    counts, totals = np.transpose([_counts(table, each.rows) for each in sets])
    shares = statistics.shares([each.label for each in sets], counts, totals)
    exact = [each.exact for each in sets]
    return shares.assign(exact=exact) if any(exact) else shares
