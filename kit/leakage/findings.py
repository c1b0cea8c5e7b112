"""The data classes that describe what an audit found. `display` renders them."""

import json
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import pandas as pd

from kit.leakage import display, kinds
from kit.metrics import Estimate
from kit.models.comparison import METRIC_NAMES
from kit.table.table import Table
from kit.wording import format_names, percent

GRADES = ("leak", "incomplete", "question", "warning")  # from the worst to the mildest
_SENTENCES = ("clause", "summary", "consequence", "remedy", "measure", "axis", "question")


class ScoreChange:
    """A held-out score `before` a repair and `after` it.

    Either may be given as a function, so that no model is fitted until the score is needed.
    """

    def __init__(
        self,
        metric: str,
        before: float | Callable[[], float],
        after: float | Callable[[], float],
        whose: str = "The",
    ) -> None:
        self.metric, self._before, self._after, self.whose = metric, before, after, whose

    @property
    def before(self) -> float:
        return self._before() if callable(self._before) else self._before

    @property
    def after(self) -> float:
        return self._after() if callable(self._after) else self._after

    @property
    def is_visible(self) -> bool:
        """Whether the score falls when it is rounded to two decimals."""
        return round(self.before, 2) > round(self.after, 2)

    def to_dict(self) -> dict[str, Any] | None:
        """Return the metric and both scores, or None if one could not be computed."""
        if pd.isna(self.before) or pd.isna(self.after):
            return None
        return {"metric": self.metric, "before": self.before, "after": self.after}

    def describe(self, before: str, after: str) -> str:
        """Return a sentence with both scores, each followed by the given condition."""
        name = METRIC_NAMES.get(self.metric, self.metric)
        return f"{self.whose} {name} is {self.before:.2f} {before}, and {self.after:.2f} {after}."

    def __repr__(self) -> str:
        return self.describe("before the repair", "after it")


@dataclass(frozen=True)
class Answer:
    """One answer to a question: its `text`, and the further `arguments` of `audit` that give it."""

    text: str
    arguments: dict[str, Any]
    _evaluate: Callable[[], float] = field(repr=False, compare=False)

    @property
    def options(self) -> list[str]:
        """The words to add to the command line."""
        words: list[str] = []
        for name, given in self.arguments.items():
            flag = "--id" if name == "ids" else f"--{name.replace('_', '-')}"
            for value in given if isinstance(given, list) else [given]:
                words += [flag] if value is True else [flag, value]
        return words

    @property
    def score(self) -> float | None:
        """The audit's main score with those options, or None if there would be none."""
        score = self._evaluate()
        return None if pd.isna(score) else score

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "options": self.options, "score": self.score}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Finding:
    """One problem that an audit found, with its effect on a score and its remedy.

    The sentences never quote a value that could identify an individual.

    Attributes
    ----------
    check, kind, severity, columns
        The check that found it; a fixed name for programs to use, such as "id-ranges"; "leak" or
        "warning"; and the columns concerned.
    summary, consequence, remedy
        Sentences that say what was found, how it affects a score, and what to do.
    measure, effect
        The name of the effect size, and its value with a 95% confidence interval, if it has one.
    p_value, threshold
        The test's p-value and its significance level, which is a share of the audit's 1%. Both
        are None for a plain count, such as the number of groups on both sides of a split.
    evidence : DataFrame
        The data that `kit.plots.plot_finding` draws. Each row has a `label` and a `value` with
        an interval from `low` to `high`. A share also has `count` and `total`. A range has its
        `first` and `last` value, which are IDs. A source has the `auc` of recognising it, with
        `auc_low` and `auc_high`. If a label omits a value that could identify someone, `exact`
        holds that value.
    axis
        The meaning of `value`, for the axis of a figure.
    features
        The features that reveal a source.
    drop, split
        The remedy for programs: the columns to leave out, and whether to split by "group",
        "source" or "time".
    same_as
        The ID column whose finding already shows these ranges, because both follow the row order.
    may_be_proxy
        Whether the apparent groups may instead be a code that is derived from the target.
    asks, doubtful, families
        Whether this warning is a question for the owner of the data; the columns that may not be
        available at prediction time; and the same columns, divided into the sets that account
        for the score together.
    cell, line
        The place in a notebook, if there is one. Both are counted from 1.
    worth
        The `metric`, with its value `before` and `after` the repair; or None.
    question, answers, accepted
        The question in words; its answers, each with a `text`, the `options` or `arguments` that
        give it, and the resulting `score`; and whether the user has settled this finding.
    inflation
        For related rows, how much a random split raises the score of a model that memorizes.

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
    asks: bool = False
    doubtful: list[str] = field(default_factory=list)
    families: list[list[str]] = field(default_factory=list)
    worth: ScoreChange | None = None
    cell: int | None = None
    line: int | None = None
    question: str = ""
    answers: list[Answer] = field(default_factory=list)
    accepted: bool = False
    inflation: float | None = None
    clause: str = ""
    option_value: str | None = None  # what an answer's option takes, if that is not a column

    @classmethod
    def of(
        cls,
        kind: kinds.Kind,
        table: Table,
        columns: list[str],
        evidence: pd.DataFrame,
        facts: dict[str, Any] | None = None,
        remarks: Iterable[str] = (),
        **fields: Any,
    ) -> Self:
        """Return a finding whose sentences are the kind's templates, filled in with `facts`.

        `remarks` names further templates to add to the summary. By default the finding is a
        warning, it asks if columns are doubtful, and its effect is the first row of its evidence.
        """
        first: dict[Any, Any] = next(iter(evidence.to_dict("records")), {})
        effect = Estimate(first["value"], first["low"], first["high"]) if first else None
        fields.setdefault("effect", effect)
        fields.setdefault("severity", "warning")
        fields.setdefault("asks", bool(fields.get("doubtful")))
        facts, contrast = facts or {}, table.contrast
        units = facts.get("units", table.units.noun)
        verb = "is" if len(columns) == 1 else "are"
        words = {
            "names": format_names(columns, 20),
            "is_are": verb,
            "Is_Are": verb.capitalize(),
            "units": units,
            "positive": contrast or "positive",
            "positives": f"{units} {contrast}" if contrast else f"positive {units}",
            "versus": f" (rows {contrast} against the rest)" if contrast else "",
            "metric": METRIC_NAMES[table.target.metric],
            "value": shlex.quote(fields.get("option_value", "")),
            "auc": fields["effect"] and fields["effect"].value,
            "share": effect and percent(effect.value),
        }
        words = first | words | facts
        texts = {name: kind.texts.get(name, "").format_map(words) for name in _SENTENCES}
        added = [kind.texts[name].format_map(words) for name in remarks if name]
        texts["summary"] = " ".join([texts["summary"], *added]).strip()
        fields |= {"check": kind.texts["check"], "evidence": evidence, **texts}
        return cls(kind=kind, columns=columns, **fields)

    def in_brief(self) -> str:
        """Return the finding as one clause, for use in a summary."""
        return self.clause or self.kind.texts["clause"]

    @property
    def grade(self) -> str:
        """The severity, with warnings divided into "incomplete", "question" and "warning"."""
        if self.kind == kinds.UNCHECKED:
            return "incomplete"
        return "question" if self.asks else self.severity

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as JSON-compatible data."""
        evidence = json.loads(self.evidence.to_json(orient="records"))
        effect = self.effect and {
            "value": self.effect.value,
            "interval": list(self.effect.interval),
        }
        worth = self.worth and self.worth.to_dict()
        stored = vars(self) | {"effect": effect, "evidence": evidence, "worth": worth}
        stored["question"] = self.question if self.asks else ""
        stored["answers"] = [answer.to_dict() for answer in self.answers if self.asks]
        del stored["clause"], stored["option_value"]
        return stored

    def __repr__(self) -> str:
        return display.card_text(display.finding_card(self)).plain

    def _repr_html_(self) -> str:
        return str(display.html().card(display.finding_card(self)))
