"""The `carriers` check: a few columns together account for a remarkably high score.

Columns that are derived from the target mask one another, and some reveal it only in combination.
The check therefore finds the smallest set of columns that accounts for a small model's score,
removes that set, and repeats. Each such set is called a family.
"""

import numpy as np
import pandas as pd

from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.findings import Finding
from kit.leakage.quick_model import MOST_COLUMNS, QuickModel
from kit.table.table import Table
from kit.wording import format_names


def check(table: Table) -> CheckResult:
    """Fit a small model, and if its score is high, look for the columns that account for it."""
    if len(table.features) > MOST_COLUMNS:
        return CheckResult(f"This check works on at most {MOST_COLUMNS} features.", skipped=True)
    if (model := QuickModel.of(table, table.fold_units)) is None:
        enough = f"{thresholds.FEWEST_FOR_MODEL} {table.units.noun} in each of two classes"
        return CheckResult(f"This check needs a feature, and at least {enough}.", skipped=True)
    columns = list(model.X)
    kept = [name for name in table.roles.keep if name in columns]
    if model.error(columns) > thresholds.GOOD:
        return CheckResult("The score is not high enough to be suspicious.")
    families = _find_families(model, columns, kept)
    names = [name for family in families for name in family]
    reason = "The score does not depend on a few unconfirmed columns."
    if leading := model.ranked(columns)[:1]:
        reason += f" The most important column is {format_names(leading)}."
    if not names:
        return CheckResult(reason)
    # `questions` adds the evidence, because the scores that are shown come from the main model.
    finding = Finding.of(
        kinds.CARRIERS, table, names, pd.DataFrame(), doubtful=names, families=families
    )
    return CheckResult(reason, [finding])


def _find_families(model: QuickModel, columns: list[str], kept: list[str]) -> list[list[str]]:
    """Remove one family after another, and return them if the score then falls clearly."""
    families: list[list[str]] = []
    remaining = set(columns)
    while len(columns) - len(remaining) < thresholds.MOST_DOUBTFUL:
        if model.error(remaining) <= thresholds.REMARKABLE:
            family = _smallest_sufficient_set(model, remaining, kept)
            # Columns that each add a little to the others are just an ordinary good model.
            is_ordinary = not families and model.error(remaining) > thresholds.REMARKABLE / 2
            is_ordinary = is_ordinary and len(family) > 2
            if is_ordinary and not any(_is_needed(model, n, family, kept) for n in family):
                break
        elif families:
            family = _find_substitute(model, remaining, kept, set(columns) - remaining)
        else:
            family = _jointly_predictive_set(model, remaining, kept)
        if not family:
            break
        families.append(family)
        remaining -= set(family)
    if not _score_falls(model, set(columns), remaining):
        return []

    # Put back the columns that add little on their own and that their family does not need.
    for family in families:
        for name in family[::-1]:
            gain = model.error(remaining) - model.error({*remaining, name})
            if gain < thresholds.MATTERS and not _is_needed(model, name, family, kept):
                remaining.add(name)
    families = [[name for name in family if name not in remaining] for family in families]
    families = list(filter(None, families))
    # In an easy task, many of the columns help, and those that are left still predict well.
    while families:
        named = {name for family in families for name in family}
        rest = set(columns) - named
        is_easy = model.error(rest) <= thresholds.GOOD
        is_odd = model.error(columns) <= thresholds.NEARLY_PERFECT or len(named) <= 2
        most = thresholds.MOST_COLUMNS if is_odd and not is_easy else thresholds.FEW_COLUMNS
        if len(named) <= max(most * len(columns), 1):
            return families if _score_falls(model, set(columns), rest) else []
        families.pop()
    return []


def _score_falls(model: QuickModel, columns: set[str], remaining: set[str]) -> bool:
    """Return whether the error is clearly higher with the remaining columns than with all."""
    before, after = model.error(columns), model.error(remaining)
    return after >= min(
        thresholds.FALL * before + thresholds.MATTERS, before + thresholds.MIN_ERROR_RISE
    )


def _smallest_sufficient_set(model: QuickModel, columns: set[str], kept: list[str]) -> list[str]:
    """Return the fewest columns that, with those in `kept`, score almost as well as all.

    The list is empty if no small set of columns does.
    """
    error = model.error(columns)
    close = error + min(error + thresholds.CLOSE, thresholds.CLOSE_AT_MOST)
    ranked = [name for name in model.ranked(columns) if name not in kept]
    ranked = ranked[: thresholds.MOST_TOGETHER]
    if model.error([*kept, *ranked]) > close:
        return []
    sizes = range(0 if kept else 1, len(ranked) + 1)
    family = ranked[: next((n for n in sizes if model.error([*kept, *ranked[:n]]) <= close), 0)]
    for name in family[-2::-1]:
        if model.error({*kept, *family} - {name}) <= close:
            family.remove(name)
    return family


def _is_needed(model: QuickModel, name: str, family: list[str], kept: list[str]) -> bool:
    """Return whether the family predicts much worse without this column."""
    whole, part = model.error([*kept, *family]), model.error({*kept, *family} - {name})
    return len(family) > 1 and (part >= thresholds.NEEDED * whole or 1 - part <= (1 - whole) / 2)


def _jointly_predictive_set(model: QuickModel, columns: set[str], kept: list[str]) -> list[str]:
    """Return a family that predicts well only as a whole, or an empty list."""
    family = _smallest_sufficient_set(model, columns, kept)
    if len(family) < 2 or model.error([*kept, *family]) > thresholds.GOOD:
        return []
    return family if all(_is_needed(model, name, family, kept) for name in family) else []


def _find_substitute(
    model: QuickModel, columns: set[str], kept: list[str], named: set[str]
) -> list[str]:
    """Return the now most important column, if it is a substitute for a removed one."""
    for name in [name for name in model.ranked(columns) if name not in kept][:1]:
        ranks = model.X.rank()
        ranks = ranks.loc[:, ranks.nunique() > 1]
        is_alike = ranks[list(named)].corrwith(ranks[name]).abs().max()
        is_alike = is_alike >= thresholds.SUBSTITUTE_CORRELATION
        # Two rare binary columns seldom have a high correlation, however closely they are related.
        within = ranks - ranks.groupby(model.strata).transform("mean")
        with np.errstate(invalid="ignore", divide="ignore"):
            close = within.drop(columns=name).corrwith(within[name]).abs().fillna(0)
        is_closest = close.idxmax() in named and close.max() ** 2 * len(ranks) >= thresholds.SURE**2
        matters = model.error(columns - {name}) - model.error(columns) >= thresholds.MATTERS
        if matters and (is_alike or (is_closest and ranks[name].nunique() == 2)):
            return [name]
    return []
