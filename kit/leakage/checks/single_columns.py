"""The `proxy` and `missingness` checks: a column's values, or its gaps, reveal the target."""

from typing import Any

import numpy as np
import pandas as pd

from kit.leakage import kinds, statistics, thresholds
from kit.leakage.checks import column_strength, pure_rows
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.column_strength import Strength
from kit.leakage.checks.pure_rows import RowSet
from kit.leakage.findings import Finding
from kit.metrics.delong import auc
from kit.splits import sample_rows
from kit.table.table import Table
from kit.wording import percent

MOST_ROWS = 12_000  # sampled evenly from the two classes, whose sizes do not change an AUC


class SingleColumns:
    """Both checks for one binary contrast of the target. They measure each column only once."""

    def __init__(self, table: Table):
        self.table, units = table, table.units
        self.sample = table.subset(sample_rows(table.y * 1, np.arange(len(table.y)), MOST_ROWS))
        self.features = {column.name for column in table.features}
        by_row = units.mixed and statistics.can_be_significant(table.y)
        self.is_testable = by_row or statistics.can_be_significant(units.positive)
        columns, grouping = dict(self.sample.columns) if self.is_testable else {}, table.grouping
        if grouping and grouping.certain and not grouping.is_prefix:
            columns.pop(grouping.column.name, None)  # A guessed group may still be a proxy.
        measured = [column_strength.measure(column, self.sample) for column in columns.values()]
        self.ranked = sorted((each for found in measured for each in found), key=_rank)
        best = sorted((found[-1] for found in measured if found), key=_rank)
        self.outstanding = column_strength.standing_out(best, table)
        self.proven = [s for s in self.outstanding if column_strength.restates_target(s, table)]

    def check_values(self, alpha: float) -> CheckResult:
        """Run the `proxy` check, which tests the values of each column."""
        reason, features = "No feature reveals the target on its own.", self._ranked_features(False)
        if self.table.target.task == "binary" and features:
            reason += f" The strongest, {features[0].name!r}, has an AUC of {features[0].auc:.2f}."
        result = self._check(False, alpha, reason)
        if self.is_testable and not features + self._ranked_features(True):
            return CheckResult("No feature varies.", result.findings, skipped=True)
        return result

    def check_blanks(self, alpha: float) -> CheckResult:
        """Run the `missingness` check, which tests where each column has missing values."""
        if not any(column.blank(column.values).any() for column in self.table.columns.values()):
            return CheckResult("No value is missing.")
        reason = "Missing values do not reveal the target, singly or together."
        return self._check(True, alpha, reason)

    def _ranked_features(self, by_blank: bool) -> list[Strength]:
        return [s for s in self.ranked if s.by_blank == by_blank and s.name in self.features]

    def _check(self, by_blank: bool, alpha: float, reason: str) -> CheckResult:
        """Run one of the checks. It is skipped if finding nothing would prove nothing."""
        table = self.table
        if not self.is_testable:
            return CheckResult(table.units.too_few, skipped=True)
        alpha /= 2 * len(table.columns) or 1  # Each column is tested for strength and for purity.
        findings = self._find(by_blank, alpha) + (self._missing_together() if by_blank else [])
        if findings:
            return CheckResult(reason, findings)
        p_of_a_copy = statistics.association_p(table.units, table.y, table.y)
        if p_of_a_copy * column_strength.N_THRESHOLDS_TRIED > alpha:
            return CheckResult(table.units.too_few, skipped=True)
        for best in self._ranked_features(by_blank)[:1]:
            if best.auc >= thresholds.ALMOST_PROXY_AUC and best.p_value > alpha:
                found = f"{best.name!r} has an AUC of {best.auc:.2f}"
                return CheckResult(f"{found}, but in so few rows that may be chance.", skipped=True)
        return CheckResult(reason)

    def _find(self, by_blank: bool, alpha: float) -> list[Finding]:
        """Return the leaks, the strong columns and the pure sets of rows."""
        table, findings = self.table, []
        leak, strong, pure = kinds.BY_BLANKS if by_blank else kinds.BY_VALUES
        least = thresholds.STRONG_BLANK_AUC if by_blank else thresholds.STRONG_AUC
        proven = [strength for strength in self.proven if strength.p_value <= alpha]
        for each in (strength for strength in proven if strength.by_blank == by_blank):
            findings.append(self._finding(leak, [each], alpha, severity="leak", drop=[each.name]))
        named = {strength.name for strength in proven}

        # With a numeric or multiclass target, any good predictor separates some contrast cleanly.
        only_the_best = table.target.task != "binary" and not by_blank
        asked = [s for s in self._ranked_features(by_blank) if s.name not in named]
        asked = [
            s for s in asked if s.auc >= least and (s in self.outstanding or not only_the_best)
        ]
        asked = [strength for strength in asked if strength.p_value <= alpha]
        for batch in _batches(asked):
            doubtful = [batch[0].name] if len(batch) == 1 else []
            findings.append(self._finding(strong, batch, alpha, doubtful=doubtful))
        if only_the_best:
            return findings

        strong_names, by_column = {strength.name for strength in asked}, []
        for name in (name for name in table.columns if name not in named):
            column, sets = table.columns[name], []
            if (
                by_blank
                and name not in strong_names
                and (name in self.features or name in table.ids)
            ):
                sets = pure_rows.by_missing_values(table, column)
            elif not by_blank and name in self.features:
                sets = pure_rows.by_values(table, self.sample, column)
            # Where the classes lie far apart, pure tails are expected.
            if name in strong_names or len(asked) > thresholds.MAX_SEPARATE_FINDINGS:
                sets = [each for each in sets if not each.fades]
            if sets := pure_rows.significant(table, sets, alpha, thresholds.MIN_LEVEL_UNITS):
                by_column.append((name, sets))
        by_column.sort(key=lambda pair: (pair[1][0].p_value, pair[0]))
        for found in map(dict, _batches(by_column)):
            doubtful = [name for name in found if name not in strong_names]
            doubtful = doubtful if len(found) <= thresholds.MOST_DOUBTFUL else []
            findings.append(self._pure(pure, found, alpha, doubtful))
        return findings

    def _finding(
        self, kind: kinds.Kind, shown: list[Strength], alpha: float, **fields: Any
    ) -> Finding:
        """Return the finding about strong columns. A single one is shown with the next four."""
        first, names, listed = shown[0], [strength.name for strength in shown], list(shown)
        if len(shown) == 1:
            listed += [s for s in self.ranked if s.by_blank == first.by_blank and s != first][:4]
        return Finding.of(
            kind,
            self.table,
            names,
            statistics.scores({strength.name: strength.estimate for strength in listed}),
            {"first": first.name, "n": len(shown), "least": shown[-1].auc},
            ["many"] if len(shown) > 1 else [],
            p_value=first.p_value,
            threshold=alpha,
            **fields,
        )

    def _pure(
        self, kind: kinds.Kind, found: dict[str, list[RowSet]], alpha: float, doubtful: list[str]
    ) -> Finding:
        """Return the finding about pure sets of rows: those of one column, or the best of each."""
        sets = [each for sets in found.values() for each in sets[: 1 if len(found) > 1 else None]]
        y, rows = self.table.y, sets[0].rows
        count = {0: "none", rows.sum(): "all"}.get(y[rows].sum(), f"{y[rows].sum():,}")
        facts = {"level": sets[0].label, "count": count, "elsewhere": percent(y[~rows].mean())}
        facts |= {"units": "rows", "sets": f"{len(sets):,}"}
        return Finding.of(
            kind,
            self.table,
            list(found),
            pure_rows.evidence(self.table, sets),
            facts,
            ["more_levels"] if len(sets) > 1 else [],
            p_value=sets[0].p_value,
            threshold=alpha,
            doubtful=doubtful,
        )

    def _missing_together(self) -> list[Finding]:
        """Return a finding if the number of missing values in a row predicts the target."""
        sample, y = self.sample, self.sample.y
        gaps = pd.DataFrame({c.name: c.blank(c.values) for c in sample.features}, range(len(y)))
        excess = gaps[y].mean() - gaps[~y].mean()
        sign = 1 if excess.sum() > 0 else -1
        effect = auc(sign * gaps.sum(axis=1).to_numpy(), y, patients=sample.units.of_row)
        best_single = max((s.auc for s in self.ranked if s.by_blank), default=0.5)
        if effect.low < max(thresholds.STRONG_BLANK_AUC, best_single + thresholds.BLANKS_EXPLAIN):
            return []
        names = list(excess.index[sign * excess >= (sign * excess).max() / 3])
        evidence = statistics.scores({"number of missing values": effect})
        return [Finding.of(kinds.BLANKS_TOGETHER, self.table, names, evidence, doubtful=names)]


def _rank(strength: Strength) -> tuple[float, str]:
    return -strength.auc, strength.name


def _batches(items: list) -> list[list]:
    """Return each item as a batch of its own, or all as one batch if there are many."""
    return [[item] for item in items] if len(items) <= thresholds.MAX_SEPARATE_FINDINGS else [items]
