"""What an audit returns."""

import json
from dataclasses import asdict, astuple, dataclass, field
from typing import Any, Literal

import pandas as pd

from kit.arrays import Bools, Ints
from kit.leakage import display
from kit.metrics import Estimate

FORMAT = 1  # of the JSON


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Finding:
    """Something seen, why it matters, and what to do. No sentence quotes an individual's ID.

    Attributes
    ----------
    check, severity, columns
        Which check saw it; "leak" or "warning"; the columns at fault.
    summary, consequence, remedy
        What was seen, what it does to a score, and what to do.
    measure, effect
        The effect's name, and its size with a 95% interval.
    p_value, threshold
        The test's p-value, and the share of the audit's 1% that it had to beat. Both are None
        for a plain count, such as patients on both sides of a split.
    evidence : DataFrame
        What `kit.plots.plot_finding` draws: `label`, and `value` from `low` to `high`. A share
        also has `count` and `total`; a range its `first` and `last` value, which are IDs; a
        source the `auc` of recognising it, from `auc_low` to `auc_high`.
    axis
        What `value` is.
    features
        The features that betray a source.
    drop, split
        The remedy for a program: columns to leave out, and "group", "source" or "time" to split by.
    same_as
        The ID whose finding already shows these ranges, because both are the order of the rows.
    may_be_proxy
        Whether supposed groups may rather be a code that follows from the outcome.
    """

    check: str
    severity: Literal["leak", "warning"]
    columns: list[str]
    summary: str
    consequence: str
    remedy: str
    measure: str
    effect: Estimate
    p_value: float | None = None
    threshold: float | None = None
    evidence: pd.DataFrame
    axis: str
    features: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    split: Literal["group", "source", "time"] | None = None
    same_as: str | None = None
    may_be_proxy: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As JSON data."""
        evidence = json.loads(self.evidence.to_json(orient="records"))
        effect = {"value": self.effect.value, "interval": list(self.effect.interval)}
        return {**vars(self), "effect": effect, "evidence": evidence}

    def __repr__(self) -> str:
        return display.finding_text(self)

    def _repr_html_(self) -> str:
        return display.finding_html(self)


@dataclass(frozen=True)
class Check:
    """Whether a check ran: `reason` says what it looked at, what it saw, or why it was skipped."""

    check: str
    status: Literal["passed", "found", "skipped"]
    reason: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    findings, checks
        The findings, worst first, and the status of all nine checks.
    rows, positives, groups
        Counts. `groups` is None where none were declared or found.
    notes
        How the table was understood, in sentences.
    ids, features
        The columns that name things (declared, evident, and the group), and those without a role.
    y, patients, sources : arrays with one value per row
        The label; the number of the row's group (copies of a row are a group too), or None; the
        name of its source, declared or found, or None. Split by these.
    """

    findings: list[Finding]
    checks: list[Check]
    rows: int
    positives: int
    groups: int | None
    target: str
    notes: list[str]
    ids: list[str]
    features: list[str]
    y: Bools
    patients: Ints | None
    sources: pd.Categorical | None

    @property
    def leaks(self) -> list[Finding]:
        """The findings whose severity is "leak"."""
        return [finding for finding in self.findings if finding.severity == "leak"]

    @property
    def drop(self) -> list[str]:
        """The columns to keep out of a model: IDs, and those that a remedy drops."""
        return list(dict.fromkeys([*self.ids, *(n for f in self.findings for n in f.drop)]))

    @property
    def doubtful(self) -> list[str]:
        """Columns under a warning, which only someone who knows the data can judge.

        Only a code that fixes the label can also be in `drop`: it is a group or a proxy.
        """
        asked = (n for f in self.findings if f.check in ("proxy", "missingness") for n in f.columns)
        codes = (n for f in self.findings if f.may_be_proxy for n in f.columns)
        drop = set(self.drop)
        return list(dict.fromkeys([*(name for name in asked if name not in drop), *codes]))

    def to_frame(self) -> pd.DataFrame:
        """One row a finding."""
        rows = [
            [f.severity, f.check, f.columns, f.measure, *astuple(f.effect), f.p_value, f.summary]
            for f in self.findings
        ]
        names = ["severity", "check", "columns", "measure", "effect", "low", "high", "p_value"]
        return pd.DataFrame(rows, columns=[*names, "summary"])

    def to_dict(self) -> dict[str, Any]:
        """What `kit audit --json` prints."""
        return {
            "format": FORMAT,
            "rows": self.rows,
            "positives": self.positives,
            "groups": self.groups,
            "findings": [finding.to_dict() for finding in self.findings],
            "checks": [asdict(check) for check in self.checks],
            "drop": self.drop,
            "doubtful": self.doubtful,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return display.audit_text(self)

    def _repr_html_(self) -> str:
        return display.audit_html(self)
