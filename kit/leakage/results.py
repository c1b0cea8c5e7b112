"""The result of a table's audit: the verdict, the findings and the status of each check."""

import shlex
from dataclasses import asdict, astuple, dataclass
from enum import StrEnum
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from rich.text import Text

from kit.arrays import Bools, Ints
from kit.errors import InputError
from kit.leakage import display, kinds, verdict_text
from kit.leakage.findings import Answer, Finding, ScoreChange
from kit.leakage.scoring import RepairStep, Scoring
from kit.metrics import Estimate
from kit.models.comparison import METRIC_NAMES
from kit.models.evaluation import SMALL_TABLE
from kit.table.table import Table
from kit.wording import count, format_names

FORMAT = 1  # the version of the JSON format


class Verdict(StrEnum):
    """The overall result of an audit. The members are listed from the worst to the best."""

    LEAK = "leak"
    INCOMPLETE = "incomplete"  # only for notebooks: some score could not be checked
    QUESTION = "question"
    CLEAR = "clear"

    @classmethod
    def of(cls, findings: list[Finding]) -> "Verdict":
        """Return the worst verdict that any of the findings calls for."""
        grades = {finding.grade for finding in findings}
        return next((verdict for verdict in cls if verdict in grades), cls.CLEAR)


@dataclass(frozen=True)
class Check:
    """The status of one check of an audit.

    Attributes
    ----------
    check, question
        The check's name, and the question that it answers.
    status, reason
        "passed", "found" or "skipped"; and a sentence that says what the check examined, what it
        found, or why it could not run.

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
    verdict
        "leak" if a leak is proven, otherwise "question" if a finding asks one, otherwise "clear".
    findings, checks
        The findings, the worst first, and the status of every check.
    task
        "binary", "multiclass" or "regression".
    rows, positives, groups
        Counts among the rows that have a target value. `positives` is None unless the target is
        binary, and `groups` is None if none were declared or found.
    score, scores
        The main score, which is the honest one with all proven leaks repaired, or None if there
        are too few cases; and the steps from the naive score to it, each with `label` and `score`.
    worth
        The main score `before` and `after` the `doubtful` columns are removed; or None.
    flagged_rows
        A frame of the duplicate and synthetic rows, with the table's own index.
    notes
        Sentences that say how the table was interpreted.
    ids, features
        The identifier columns (declared, detected, and the group), and the columns without a role.
    y, patients, sources : arrays with one value per row, to split by
        The target; the number of the row's group, or None; and the name of its declared or
        detected source, or None. A row and its duplicates also form a group. For a multiclass
        target, `y` numbers the classes from 0, the most common first.
    real : array with one value per row
        False for rows that are set aside, because they are synthetic or their target is missing.
        The arrays above are meaningless for those rows.

    Examples
    --------
    >>> from kit.leakage import audit
    >>> table = pd.DataFrame({"bill": [9.5, 0.5] * 50, "sick": [1, 0] * 50})
    >>> result = audit(table, target="sick")
    >>> str(result.verdict), result.rows, len(result.leaks), result.drop
    ('leak', 100, 1, ['bill'])
    """

    findings: list[Finding]
    checks: list[Check]
    rows: int
    positives: int | None
    groups: int | None
    target: str
    notes: list[str]
    ids: list[str]
    features: list[str]
    y: np.ndarray
    patients: Ints | None
    sources: pd.Categorical | None
    real: Bools
    scoring: Scoring  # not public

    @property
    def table(self) -> Table:
        """The table after the checks have found its units. This is not public."""
        return self.scoring.table

    @property
    def scores(self) -> list[RepairStep]:
        return [] if self.score is None else self.scoring.steps

    @property
    def score(self) -> Estimate | None:
        return None if np.isnan(self.scoring.value()) else self.scoring.at("main").score

    @property
    def worth(self) -> ScoreChange | None:
        if not self.doubtful:
            return None
        without = partial(self.scoring.value, "main", {"drop": self.doubtful})
        return ScoreChange(self.table.target.metric, self.scoring.value, without)

    @property
    def flagged_rows(self) -> pd.DataFrame:
        """The rows whose `issue` is "duplicate", "near-duplicate" or "synthetic".

        `duplicate_of` holds the index of the first row that a duplicate repeats, or None.
        """
        index, flagged = (
            self.table.given[0].index,
            self.scoring.inspection.results["duplicates"].flagged,
        )
        if flagged is None:
            return pd.DataFrame(index=index[:0], columns=["issue", "duplicate_of"])
        flagged = flagged.sort_index()
        originals = [index[row] if row >= 0 else None for row in flagged["duplicate_of"]]
        flagged = flagged.assign(duplicate_of=pd.Series(originals, flagged.index, object))
        return flagged.set_axis(index[flagged.index])

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self.findings)

    @property
    def task(self) -> str:
        return self.table.target.task

    @property
    def leaks(self) -> list[Finding]:
        """The findings whose severity is "leak"."""
        return [finding for finding in self.findings if finding.severity == "leak"]

    @property
    def drop(self) -> list[str]:
        """The columns to keep out of a model: IDs, and those that a finding says to drop."""
        return list(dict.fromkeys([*self.ids, *(n for f in self.findings for n in f.drop)]))

    @property
    def doubtful(self) -> list[str]:
        """The columns that may not be available at prediction time.

        Only someone who knows the data can settle this. A column is also in `drop` only if it is a
        code that determines the target, and so is either a group or a proxy.
        """
        return list(dict.fromkeys(name for f in self.findings for name in f.doubtful))

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row per finding."""
        rows = []
        for f in self.findings:
            effect = astuple(f.effect) if f.effect else [None] * 3
            rows.append(
                [f.severity, f.check, f.columns, f.measure, *effect, f.p_value, f.summary, f.kind]
            )
        names = ["severity", "check", "columns", "measure", "effect", "low", "high", "p_value"]
        return pd.DataFrame(rows, columns=[*names, "summary", "kind"])

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `kit audit --json` prints."""
        score = self.score
        return {
            "format": FORMAT,
            "verdict": str(self.verdict),
            "task": self.task,
            "score": score and {"metric": self.table.target.metric, **asdict(score)},
            "rows": self.rows,
            "unlabelled": len(self.real) - self.rows,
            "positives": self.positives,
            "groups": self.groups,
            "findings": [finding.to_dict() for finding in self.findings],
            "checks": [asdict(check) for check in self.checks],
            "drop": self.drop,
            "doubtful": self.doubtful,
            "worth": self.worth and self.worth.to_dict(),
            "notes": [*self.notes, *self._notes_on_score()],
        }

    def _notes_on_score(self) -> list[str]:
        """Return the sentences that say why there is no score, or what limits it."""
        try:
            unmet = self.scoring.at("main").split.unmet
        except InputError as error:
            return [str(error)]
        notes = []
        if self.scoring.evaluator.effort == "sample":
            notes.append(f"The scores are estimated from a sample of about {SMALL_TABLE:,} rows.")
        if unmet:
            notes.append(f"A split by {unmet} was not possible, so the score may be too high.")
        return notes

    def _score_rows(self) -> list[tuple[str, str, str]]:
        """Return the table of scores: a heading, and each evaluation with its score and remark."""
        if (main := self.score) is None:
            return []
        rows = [(step.label, f"{step.score.value:.2f}", "") for step in self.scores]
        rows[-1] = (*rows[-1][:2], f"main score (95% interval {main.low:.2f} to {main.high:.2f})")
        for finding in [f for f in self.findings if f.asks and f.kind in kinds.ON_COLUMNS][:1]:
            without = finding.answers[-1]
            names = without.arguments["drop"]
            remark = f"if {'it is' if len(names) == 1 else 'they are'} recorded too late"
            if without.score is not None:
                rows.append(
                    (f"... without {format_names(names, 3)}", f"{without.score:.2f}", remark)
                )
        return [("", METRIC_NAMES[self.table.target.metric], ""), *rows]

    def _summary(self, command: str = "") -> display.Screen:
        """Return the first screen. Answers extend `command`, or else are Python arguments."""
        found = count(len(self.leaks), "leak") if self.leaks else "No leak is proven"
        for grade in ("question", "warning"):
            if n := sum(finding.grade == grade for finding in self.findings):
                found += f", {count(n, grade)}"
        ran = sum(check.status != "skipped" for check in self.checks)
        positives = "" if self.positives is None else f" ({self.positives:,} positive)"
        groups = "" if self.groups is None else f" in {count(self.groups, 'group')}"
        scope = [f"{found}. The table has {count(self.rows, 'row')}{positives}{groups}, and"]
        scope += [f"{ran} of {len(self.checks)} checks could run.", *self._notes_on_score()]
        if self.score is not None:
            guessing = 0 if self.task == "regression" else 0.5
            scope.append(f"The main score is that of {self.scoring.at('main').model};")
            scope.append(f"guessing gives {guessing} and a perfect model 1.")
        if self.verdict == Verdict.CLEAR:
            scope.append(verdict_text.could_hide(self.table))

        def describe(answer: Answer) -> tuple[str, str]:
            score = "" if answer.score is None else f" The score is then {answer.score:.2f}."
            if command:
                return answer.text + score, f"{command} {shlex.join(answer.options)}"
            arguments = (f"{name}={value!r}" for name, value in answer.arguments.items())
            return answer.text + score, f"audit(..., {', '.join(arguments)})"

        listed = verdict_text.items(self.findings)
        items = [(text, list(map(describe, answers))) for text, answers in listed]
        lead = verdict_text.VERDICT_SENTENCES[self.verdict]
        return display.Screen(self.verdict, lead, self._score_rows(), items, " ".join(scope))

    def _parts(self) -> tuple[list[display.Card], list[tuple[str, str, str]]]:
        """Return the findings' cards, and each check's name, status and reason."""
        checks = [(check.check, str(check.status), check.reason) for check in self.checks]
        return [display.finding_card(finding) for finding in self.findings], checks

    def styled(self, width: int = 100, command: str = "") -> Text:
        """Return the audit as coloured text for a terminal of this width."""
        return display.audit_text(self._summary(command), *self._parts(), width)

    def __repr__(self) -> str:
        return self.styled().plain

    def _repr_html_(self) -> str:
        return str(display.html().audit(self._summary(), self.notes, *self._parts()))
