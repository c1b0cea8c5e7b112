"""Find what keeps the other checks from working: too few rows, unread numbers and missing codes."""

import re

import numpy as np

from kit.leakage import kinds, thresholds
from kit.leakage.findings import Finding
from kit.leakage.statistics import detectable_auc, shares
from kit.table.columns import NEARLY_UNIQUE, Column
from kit.table.table import Table

# A list or a dictionary with a digit in it, or numbers followed by at most one word.
_NUMBERS = r"[\[{(].*\d|\W*\d[\d\W]*\S*$"
_ROUND_CODE = re.compile(r"-?([1-9]0*|9+[78]?)")  # such as -1, -200, 999 or 998
FEWEST_CODED_ROWS, FEWEST_REAL_VALUES = 3, 10


def too_few_rows(table: Table, columns_untested: bool) -> list[Finding]:
    """Return a question if the table is so small that even a strong leak could go unnoticed."""
    units = table.units
    # If the target varies within groups, the columns are also tested within them.
    positive, noun = (table.y, "rows") if units.mixed else (units.positive, units.noun)
    is_untested = columns_untested and any(column.codes().max() > 0 for column in table.features)
    if detectable_auc(positive) < thresholds.ALMOST_PROXY_AUC and not is_untested:
        return []
    evidence = shares(
        ["the smaller class"], [min(positive.sum(), (~positive).sum())], len(positive)
    )
    return [Finding.of(kinds.TOO_FEW_ROWS, table, [], evidence, {"counted": noun}, asks=True)]


def unread_columns(table: Table) -> list[Finding]:
    """Return a question about text columns whose numbers the tests could not use."""
    columns = [c for c in table.features if c.name not in table.roles.keep and _is_unread(c)]
    if not columns:
        return []
    names = [column.name for column in columns]
    evidence = shares(names, [len(np.unique(column.values)) for column in columns], len(table.y))
    return [Finding.of(kinds.UNREAD_COLUMN, table, names, evidence, asks=True)]


def _is_unread(column: Column) -> bool:
    """Return whether a column holds numbers as text, such as lists or amounts in several units."""
    if column.levels is None or len(column.levels) < thresholds.MANY_LEVELS:
        return False
    if column.is_ambiguous:
        return True
    filled = column.values[~column.blank(column.values)]
    is_unique = len(np.unique(filled)) >= NEARLY_UNIQUE * len(filled)
    has_numbers = column.levels[:1000].str.match(_NUMBERS).mean() >= thresholds.NEARLY_ALL
    return bool(is_unique and has_numbers)


def missing_codes(table: Table) -> list[Finding]:
    """Return a finding for each round number that lies far from the rest of its columns' values."""
    numbers = {c.name: c.values for c in table.features if c.kind == "number"}
    if table.target.task == "regression":
        numbers = {table.roles.target: table.target.values, **numbers}
    found: dict[str, dict[str, int]] = {}
    for name, values in numbers.items():
        for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
            code = f"{extreme:.15g}"
            if not _ROUND_CODE.fullmatch(code):
                continue
            count, rest = int((values == extreme).sum()), values[values != extreme]
            rest = np.unique(rest[np.isfinite(rest)])
            is_common = count >= FEWEST_CODED_ROWS and len(rest) >= FEWEST_REAL_VALUES
            if is_common and np.abs(rest - extreme).min() > np.ptp(rest):
                found.setdefault(code, {})[name] = count
    findings = []
    for code, counts in found.items():
        names = sorted(counts, key=lambda name: -counts[name])
        evidence = shares(names, [counts[name] for name in names], len(table.y))
        kind = kinds.MISSING_CODE
        findings.append(Finding.of(kind, table, names, evidence, asks=True, option_value=code))
    return findings
