"""Give each question its answers, and withdraw it if they would lead to nearly the same score."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kit.leakage import kinds, statistics, thresholds
from kit.leakage.findings import Answer, Finding, ScoreChange
from kit.leakage.scoring import Scoring, Stage
from kit.table.roles import Roles
from kit.wording import format_names

# The other kinds ask about things that the kit's models do not see, such as words or a test table.
_MEASURABLE = {kinds.MAY_BE_ID, kinds.MISSING_CODE, kinds.NEIGHBOURS, kinds.TIME_SERIES}
_MEASURABLE |= kinds.ON_COLUMNS | kinds.ON_RELATED_ROWS


def select_questions(findings: list[Finding], scoring: Scoring) -> list[Finding]:
    """Return the findings, with the questions that do not matter turned into warnings."""
    features = {column.name for column in scoring.table.features} - scoring.table.leaking
    # A code for missing values makes its columns look strong, so that question comes first.
    for finding in with_answers(findings, scoring):
        is_code = finding.kind == kinds.MISSING_CODE and finding.asks
        if is_code and _matters(finding, findings, scoring, len(features)):
            features -= set(finding.columns)

    def select(is_asked: Callable[[Finding], bool]) -> list[Finding]:
        narrowed = []
        for finding in findings:
            if finding.kind in kinds.ON_COLUMNS:
                doubtful = [n for n in finding.doubtful if n in features and is_asked(finding)]
                finding = replace(finding, doubtful=doubtful, asks=bool(doubtful))
            narrowed.append(finding)
        selected = []
        for finding in with_answers(narrowed, scoring):
            if not finding.asks or _matters(finding, narrowed, scoring, len(features)):
                selected.append(finding)
            elif finding.kind != kinds.CARRIERS:
                selected.append(replace(finding, asks=False, doubtful=[]))
        return selected

    # Ask about the columns that explain the score, or else about those that decide some rows.
    # Merely being strong is the weakest sign of a leak, so it comes last.
    explained = [f for f in findings if f.check == "carriers" and (f.asks or f.accepted)]
    named = {name for finding in explained for name in finding.columns}
    selected = select(lambda f: f.kind != kinds.STRONG_COLUMN and not named.isdisjoint(f.columns))
    if not _doubtful(selected):
        selected = select(lambda f: f.kind != kinds.STRONG_COLUMN)
    is_settled = any(finding.accepted for finding in explained)
    return selected if _doubtful(selected) or is_settled else select(lambda f: True)


def _matters(finding: Finding, findings: list[Finding], scoring: Scoring, n_features: int) -> bool:
    """Return whether the answers to a finding's question lead to scores that differ enough."""
    if finding.kind not in _MEASURABLE or finding.may_be_proxy:
        return True
    # The kit's models tell apart only a few of a column's groups, but hers may know them all.
    if finding.check == "groups" and (finding.inflation or 0) >= thresholds.LARGE_INFLATION:
        return True
    least = thresholds.WORTH_ASKING
    if finding.kind in kinds.ON_COLUMNS:
        asking = {f.kind for f in findings if f.asks and f.kind in kinds.ON_COLUMNS}
        most = thresholds.MOST_COLUMNS
        if asking == {kinds.STRONG_COLUMN} and scoring.table.target.task == "multiclass":
            most = thresholds.FEW_COLUMNS  # Each of them only separates one class.
        is_pattern = asking & {kinds.FORMULA, kinds.BLANKS_TOGETHER}
        if not is_pattern and len(_doubtful(findings)) > max(most * n_features, 1):
            return False  # If so many of the columns are strong, the task is easy.
        if asking <= {kinds.PURE_LEVEL, kinds.PURE_BLANKS}:
            return _pure_rows_matter([f for f in findings if f.asks and f.kind in asking], scoring)
        is_nearly_perfect = finding.effect and finding.effect.value >= thresholds.ALMOST_PROXY_AUC
        if finding.kind == kinds.STRONG_COLUMN and is_nearly_perfect:
            least = thresholds.MATERIAL_GAIN  # Close to a perfect score, that is many errors.
        elif asking <= {kinds.STRONG_COLUMN, kinds.CARRIERS}:
            least = thresholds.WORTH_ASKING_IF_STRONG
    scores = [answer.score for answer in finding.answers]
    if None in scores:
        return True
    values = np.array(scores)  # The first answer about columns keeps them.
    difference = values[0] - values[-1] if finding.kind in kinds.ON_COLUMNS else np.ptp(values)
    return bool(difference >= least)


def _pure_rows_matter(findings: list[Finding], scoring: Scoring) -> bool:
    """Return whether values decide most of the rarer class, or one of them raises the score.

    Dropping their columns would overstate the effect, because the other values may be honest.
    """
    sets, whole = pd.concat(f.evidence[:-1] for f in findings), findings[0].evidence.iloc[-1]
    positives = sets["count"] / whole["count"]
    negatives = (sets["total"] - sets["count"]) / (whole["total"] - whole["count"])
    if (positives if whole["value"] < 0.5 else negatives).sum() >= 0.5:
        return True
    # On the other rows, the error is larger by the factor 1 / (1 - decided).
    decided, error = max(positives.max(), negatives.max()), 1 - scoring.value()
    return not error * decided < thresholds.WORTH_ASKING * (1 - decided)  # NaN if there is no score


def _doubtful(findings: list[Finding]) -> list[str]:
    """Return the columns of the one question about when columns are recorded."""
    asking = (f for f in findings if f.asks and f.kind in kinds.ON_COLUMNS)
    return list(dict.fromkeys(name for finding in asking for name in finding.doubtful))


def with_answers(findings: list[Finding], scoring: Scoring) -> list[Finding]:
    """Return the findings with their answers, whose scores `scoring` computes when asked to."""
    # Such columns can stand in for one another, so they are kept or dropped together.
    doubtful, answered = _doubtful(findings), []
    for finding in findings:
        columns = doubtful if finding.kind in kinds.ON_COLUMNS else finding.columns
        answers = []
        for options, text in finding.kind.texts["answers"].items() if finding.asks else ():
            arguments: dict[str, Any] = {}
            for option in options.split():
                arguments |= _argument(option, finding, columns, scoring.table.roles)
            answers.append(Answer(text, arguments, partial(scoring.value, "main", arguments)))
        if finding.asks and finding.kind in kinds.ON_COLUMNS and columns != finding.columns:
            template = kinds.CARRIERS.texts["question"]
            verb = "Is" if len(columns) == 1 else "Are"
            question = template.format(Is_Are=verb, names=format_names(columns, 10))
            finding = replace(finding, question=question)
        answered.append(replace(finding, answers=answers))
    return answered


def _argument(option: str, finding: Finding, columns: list[str], roles: Roles) -> dict[str, Any]:
    """Return the argument of `audit` that gives this kind of answer to a finding."""
    value = finding.option_value
    if option == "accept" or (option == "no_groups" and roles.group):
        is_one = len(finding.columns) == 1 and finding.kind != kinds.HIDDEN_SOURCE
        return {"accept": [f"{finding.kind}:{columns[0]}" if is_one else str(finding.kind)]}
    if option == "no_groups":
        return {option: True}
    if option in ("group", "time"):
        return {option: value}
    if option == "missing" or not columns:
        return {option: [value]}
    return {option: [name for name in columns if option != "drop" or name not in roles.keep]}


def with_scores(findings: list[Finding], scoring: Scoring) -> list[Finding]:
    """Return the findings with the score before and after each one's repair."""

    def change(before: Stage, after: Stage, arguments: dict[str, Any] | None = None) -> ScoreChange:
        scores = partial(scoring.value, before), partial(scoring.value, after, arguments)
        return ScoreChange(scoring.table.target.metric, *scores)

    def scored(finding: Finding) -> Finding:
        kind = finding.kind
        if kind == kinds.CARRIERS:
            drop = {"drop": _doubtful(findings) or finding.columns}
            return _with_evidence(
                replace(finding, worth=change("main", "main", drop)), scoring, drop
            )
        if kind in (kinds.INTERPOLATED, kinds.INTERPOLATED_TEST):
            return replace(finding, worth=change("naive", "real rows"))
        if kind in kinds.ON_COLUMNS and finding.drop:
            return replace(finding, worth=change("real rows", "features"))
        if finding.inflation is not None and finding.split and finding.grade != "warning":
            stage: Stage = "features" if scoring.table.leaking else "real rows"
            return replace(finding, worth=change(stage, "main"))
        return finding

    return list(map(scored, with_answers(findings, scoring)))


def _with_evidence(finding: Finding, scoring: Scoring, drop: dict[str, Any]) -> Finding:
    """Add the main score with and without the dropped columns as the finding's evidence."""
    if np.isnan(scoring.value("main", drop) + scoring.value()):
        return finding
    before, after = scoring.at("main").score, scoring.after(drop).at("main").score
    labels = {"with these columns": before, f"without {format_names(drop['drop'], 3)}": after}
    return replace(finding, effect=after, evidence=statistics.scores(labels))
