"""The `source` check: sources differ in their positive rate, and the features reveal them."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from kit.arrays import Bools, Ints
from kit.leakage import kinds, statistics, thresholds
from kit.leakage.checks.check_result import CheckResult, Sources
from kit.leakage.checks.source_recognition import recognise
from kit.leakage.checks.trends import spread_of
from kit.leakage.findings import Finding
from kit.metrics.delong import auc
from kit.models.id_ranges import log_likelihood
from kit.table.privacy import may_quote
from kit.table.table import Table
from kit.wording import format_names

MOST_SOURCES = 20
TIERS = 5


def check(table: Table, alpha: float, sources: Sources | None) -> CheckResult:
    """Test the declared or detected sources. If there are none, look for a hidden source."""
    if not statistics.can_be_significant(table.units.positive):
        return CheckResult(table.units.too_few, skipped=True, sources=sources)
    if sources is None:
        return _check_hidden_source(table, alpha)
    outcome = _check_known_sources(table, sources, alpha)
    if outcome.findings or sources.can_leak:
        return replace(outcome, sources=sources)
    # A block of rows that the features do not reveal is not a source.
    hidden = _check_hidden_source(table, alpha)
    return hidden if hidden.findings else outcome


def declared_sources(table: Table) -> Sources | None:
    """Return the sources in the column given as `source`, or None if there is none."""
    if table.roles.source is None:
        return None
    column = table.columns[table.roles.source]
    values = column.values
    of_row, distinct = pd.factorize(np.where(column.blank(values), np.nan, values), sort=True)
    distinct = distinct.astype(values.dtype)
    exact = [column.spell(value, exact=True) for value in distinct]
    # Sources are quoted by name only if there are few of them.
    is_few = len(distinct) <= MOST_SOURCES
    names = [
        name if is_few and may_quote(table, column, value) else f"source no. {number}"
        for number, (name, value) in enumerate(zip(exact, distinct, strict=True), start=1)
    ]
    what = f"the sources in {column.name!r}"
    return Sources([column.name], what, of_row, names, can_leak=True, values=exact)


def _check_known_sources(table: Table, sources: Sources, alpha: float) -> CheckResult:
    """Test whether positive rates differ by source, and whether features reveal it."""
    units, rng = table.units, table.rng("source")
    source = sources.of_row[units.rows]
    known = source >= 0
    positive, n_sources = units.positive[known], len(sources.names)
    totals = np.bincount(source[known], minlength=n_sources)
    if np.count_nonzero(totals) < 2 or not statistics.can_be_significant(positive):
        return CheckResult(f"There are too few of {sources.what} to compare.", skipped=True)
    if np.count_nonzero(totals) > len(positive) / 2:
        reason = f"Most of {sources.what} have too few {units.noun} to compare."
        return CheckResult(reason, skipped=True)

    def unevenness(counts: Ints) -> np.ndarray:
        """Return the log-likelihood of one rate per source, for each row of counts."""
        return log_likelihood(counts, totals).sum(axis=1, keepdims=True)

    p_rates = statistics.permutation_p(
        unevenness, source[known], n_sources, positive, units.strata[known], alpha, rng
    )
    if p_rates > alpha and not statistics.has_power(positive, alpha):
        return CheckResult(units.too_few, skipped=True)
    if p_rates > alpha:
        return CheckResult(f"The target does not differ beyond chance among {sources.what}.")
    rates = statistics.held_out_rates(source[known], positive, units.folds[known])
    effect = auc(rates, positive, folds=units.folds[known])

    pool, names = _pool_sources(sources, source[known], positive)
    pooled_source = np.append(pool, -1)[source]
    evidence = statistics.shares(
        names,
        np.bincount(pooled_source[known][positive], minlength=len(names)),
        np.bincount(pooled_source[known]),
    )
    exact = dict(zip(sources.names, sources.values or sources.names, strict=True))
    if any(exact.get(name, name) != name for name in names):
        evidence["exact"] = evidence["label"].map(exact)
    # The negative rows of a positive group could reveal its outcome, and so its source.
    clean = known & ~units.positive if units.by_any_row else known
    same_source = sources.of_row == source[units.of_row]
    recognitions = recognise(
        table,
        np.flatnonzero(_comparable_rows(table) & clean[units.of_row] & same_source),
        pooled_source,
    )
    for end, name in (("value", "auc"), ("low", "auc_low"), ("high", "auc_high")):
        evidence[name] = pd.Series(
            {k: getattr(r.by_row, end) for k, r in recognitions.items()}, dtype=float
        )
    alpha_per_source = alpha / max(len(recognitions), 1)
    revealed = [
        k
        for k, result in recognitions.items()
        if result.p_value <= alpha_per_source and result.material
    ]
    revealed.sort(key=lambda k: -recognitions[k].by_row.low)

    facts = {"sources": sources.what, "spread": spread_of(evidence), "alone": effect.value}
    fields: dict[str, Any] = {"drop": sources.columns}
    if not revealed and table.roles.source is not None:
        fields |= {"effect": effect, "p_value": p_rates, "threshold": alpha}
        remarks = ["hidden" if recognitions else "untested"]
        finding = Finding.of(
            kinds.SOURCE_RATES, table, sources.columns, evidence, facts, remarks, **fields
        )
        return CheckResult("", [finding])
    if not revealed and recognitions:  # An earlier check has reported that the ranges differ.
        return CheckResult(f"The features do not differ between {sources.what}.")
    if not revealed:
        return CheckResult(f"There are too few rows to compare {sources.what}.", skipped=True)

    best = recognitions[revealed[0]]
    turns = zip_longest(*(recognitions[k].features for k in revealed))
    features = list(dict.fromkeys(name for turn in turns for name in turn if name is not None))
    facts |= {"source": names[revealed[0]], "features": format_names(features[:5])}
    fields |= {"effect": best.by_row, "p_value": best.p_value, "threshold": alpha_per_source}
    if sources.can_leak:
        material = statistics.is_material(effect, statistics.information(rates, positive))
        fields |= {"severity": "leak" if material else "warning", "split": "source"}
    kind = kinds.SOURCE_SHOWS if sources.can_leak else kinds.STRETCHES_SHOW
    finding = Finding.of(kind, table, sources.columns, evidence, facts, features=features, **fields)
    return CheckResult("", [finding])


def _comparable_rows(table: Table) -> Bools:
    """Return the negative rows, all of one class so that features cannot reveal their class."""
    if table.target.task != "multiclass":
        return ~table.y
    return table.target.values == table.target.values[~table.y].min()


def _pool_sources(sources: Sources, source: Ints, positive: np.ndarray) -> tuple[Ints, list[str]]:
    """Return a code for each source, and the codes' names.

    If there are many sources, they are pooled into tiers by their positive rate.
    """
    totals = np.bincount(source, minlength=len(sources.names))
    present = np.flatnonzero(totals)
    pool = np.zeros(len(totals), np.intp)
    if len(present) <= MOST_SOURCES:
        pool[present] = np.arange(len(present))
        return pool, [sources.names[k] for k in present]
    ranked = present[
        np.argsort(np.bincount(source, positive)[present] / totals[present], kind="stable")
    ]
    middle = totals[ranked].cumsum() - totals[ranked] / 2
    pool[ranked] = pd.factorize((TIERS * middle / len(source)).astype(int))[0]
    sizes = np.bincount(pool[ranked])
    return pool, [f"tier {tier + 1} ({size} pooled)" for tier, size in enumerate(sizes)]


def _check_hidden_source(table: Table, alpha: float) -> CheckResult:
    """Test whether a group's negative rows predict that it also has a positive row."""
    units, unknown = table.units, "No source was named with --source or found"
    positive = np.bincount(units.of_row, table.y) > 0
    named = table.grouping and (
        table.grouping.certain or len(table.y) >= thresholds.MIN_MEAN_GROUP_SIZE * len(units)
    )
    recognitions = {}
    if named and units.mixed:
        recognitions = recognise(
            table, np.flatnonzero(_comparable_rows(table)), positive.astype(int)
        )
    if 1 not in recognitions:
        return CheckResult(f"{unknown}.", skipped=True)
    result, noun = recognitions[1], units.noun
    if result.p_value > alpha and not statistics.has_power(positive, alpha):
        return CheckResult(f"{unknown}. {units.too_few}", skipped=True)
    if result.p_value > alpha or not result.material:
        return CheckResult(f"{unknown}, and the {noun} show no sign of a hidden one.")
    estimates = {"from one row": result.by_row, "from all negative rows": result.by_group}
    finding = Finding.of(
        kinds.HIDDEN_SOURCE,
        table,
        result.features[:5],
        statistics.scores(estimates),
        effect=result.by_group,
        p_value=result.p_value,
        threshold=alpha,
        features=result.features,
        asks=True,
    )
    return CheckResult("", [finding])
