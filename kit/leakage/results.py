"""What an audit returns."""

import json
from dataclasses import asdict, astuple, dataclass, field
from enum import StrEnum
from typing import Any, Literal

import pandas as pd
from rich.text import Text

from kit.arrays import Bools, Ints
from kit.leakage import display, kinds
from kit.metrics import Estimate
from kit.table.table import Table
from kit.wording import count

FORMAT = 1  # of the JSON


class Verdict(StrEnum):
    """A leak is proven, the owner of the data must settle a question, or nothing was found."""

    LEAK = "leak"
    QUESTION = "question"
    CLEAR = "clear"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Finding:
    """Something seen, why it matters, and what to do. No sentence quotes an individual's ID.

    Attributes
    ----------
    check, kind, severity, columns
        Which check saw it; a fixed name, such as "id-ranges", for programs to decide by; "leak" or
        "warning"; the columns at fault.
    summary, consequence, remedy
        What was seen, what it does to a score, and what to do.
    measure, effect
        The effect's name, and its size with a 95% interval, if it has one.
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

    Examples
    --------
    >>> from kit.leakage import audit
    >>> table = pd.DataFrame({"bill": [9.5, 0.5] * 50, "sick": [1, 0] * 50})
    >>> (finding,) = audit(table, target="sick").findings
    >>> finding.kind, finding.drop, finding.effect.value
    ('gives-label', ['bill'], 1.0)
    """

    check: str
    kind: kinds.Kind = kinds.OTHER
    severity: Literal["leak", "warning"]
    columns: list[str]
    summary: str
    consequence: str
    remedy: str
    measure: str = ""
    effect: Estimate | None = None
    p_value: float | None = None
    threshold: float | None = None
    evidence: pd.DataFrame = field(default_factory=pd.DataFrame)
    axis: str = ""
    features: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    split: Literal["group", "source", "time"] | None = None
    same_as: str | None = None
    may_be_proxy: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As JSON data."""
        evidence = json.loads(self.evidence.to_json(orient="records"))
        effect = self.effect and {
            "value": self.effect.value,
            "interval": list(self.effect.interval),
        }
        return {**vars(self), "effect": effect, "evidence": evidence}

    def _card(self) -> display.Card:
        names = ", ".join(self.columns[:4])
        more = f" and {len(self.columns) - 4:,} more" if len(self.columns) > 4 else ""
        head = self.severity, f"{self.check}: {names}{more}" if names else self.check, self.summary
        if self.same_as is not None:
            return display.Card(*head, {"What to do": self.remedy})
        paragraphs = {"Why it matters": self.consequence, "What to do": self.remedy}
        if self.effect:
            size = format(self.effect, ".1%" if self.kind.form in ("shares", "levels") else ".3f")
            if self.p_value is not None:
                p = "p < 1e-12" if self.p_value < 1e-12 else f"p = {self.p_value:.2g}"
                size += f"; {p}, against a threshold of {self.threshold:.2g}"
            measure = self.measure[:1].upper() + self.measure[1:]
            paragraphs = {"Evidence": f"{measure}: {size}.", **paragraphs}
        if self.evidence.empty:
            return display.Card(*head, paragraphs)
        table = display.tabulated(self.evidence, self.kind.form, self.axis)
        ranks_columns = self.kind.form == "areas" and self.kind in kinds.ON_COLUMNS
        if ranks_columns and len(self.evidence) > len(self.columns):
            table["footnote"] = "(Below the first row are other columns, for comparison.)"
        return display.Card(*head, paragraphs, **table)

    def __repr__(self) -> str:
        return display.card_text(self._card()).plain

    def _repr_html_(self) -> str:
        return str(display.html().card(self._card()))


@dataclass(frozen=True)
class Check:
    """Whether a check ran.

    Attributes
    ----------
    check, question
        Its name, and what it asks in plain words.
    status, reason
        "passed", "found" or "skipped"; and what it looked at, what it saw, or why it could not.

    Examples
    --------
    >>> from kit.leakage import audit
    >>> last = audit(pd.DataFrame({"x": [1, 2], "sick": [0, 1]}), target="sick").checks[8]
    >>> last.check, last.status, last.reason
    ('time', 'skipped', 'No time was named with --time.')
    """

    check: str
    status: Literal["passed", "found", "skipped"]
    reason: str
    question: str = ""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    findings, checks
        The findings, worst first, and the status of every check.
    rows, positives, groups
        Counts. `groups` is None where none were declared or found.
    notes
        How the table was understood, in sentences.
    ids, features
        The columns that name things (declared, evident, and the group), and those without a role.
    y, patients, sources : arrays with one value per row
        The label; the number of the row's group (copies of a row are a group too), or None; the
        name of its source, declared or found, or None. Split by these.

    Examples
    --------
    >>> from kit.leakage import audit
    >>> table = pd.DataFrame({"bill": [9.5, 0.5] * 50, "sick": [1, 0] * 50})
    >>> result = audit(table, target="sick")
    >>> result.rows, len(result.leaks), result.drop
    (100, 1, ['bill'])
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
    table: Table  # as the checks settled it; not public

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
        asked = (n for f in self.findings if f.kind in kinds.ON_COLUMNS for n in f.columns)
        codes = (n for f in self.findings if f.may_be_proxy for n in f.columns)
        drop = set(self.drop)
        return list(dict.fromkeys([*(name for name in asked if name not in drop), *codes]))

    def to_frame(self) -> pd.DataFrame:
        """One row a finding."""
        rows = []
        for f in self.findings:
            effect = astuple(f.effect) if f.effect else [None] * 3
            rows.append(
                [f.severity, f.check, f.columns, f.measure, *effect, f.p_value, f.summary, f.kind]
            )
        names = ["severity", "check", "columns", "measure", "effect", "low", "high", "p_value"]
        return pd.DataFrame(rows, columns=[*names, "summary", "kind"])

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

    def _headline(self) -> str:
        found = count(len(self.leaks), "leak") if self.leaks else "No leak found"
        if warnings := len(self.findings) - len(self.leaks):
            found += f", {count(warnings, 'warning')}"
        ran = sum(check.status != "skipped" for check in self.checks)
        groups = "" if self.groups is None else f" in {count(self.groups, 'group')}"
        return (
            f"{found}. {count(self.rows, 'row')} ({self.positives:,} positive){groups}; "
            f"{ran} of {len(self.checks)} checks ran."
        )

    def _parts(self) -> tuple[list[display.Card], list[tuple[str, str, str]]]:
        checks = [(check.check, str(check.status), check.reason) for check in self.checks]
        return [finding._card() for finding in self.findings], checks

    def styled(self, width: int = 100) -> Text:
        """For a terminal of this width, in colour."""
        return display.audit_text(self._headline(), *self._parts(), width)

    def __repr__(self) -> str:
        return self.styled().plain

    def _repr_html_(self) -> str:
        return str(display.html().audit(self._headline(), self.notes, *self._parts()))
