"""The report's first screen, as Markdown: can I trust it, what is the score, and what next?"""

from collections.abc import Iterator

import pandas as pd

from kit.leakage import Finding, kinds
from kit.leakage.results import Verdict
from kit.lesson import literal
from kit.metrics import Estimate
from kit.splits import rarer_class
from kit.study import findings
from kit.study.probes import Selection
from kit.study.scores import Scores
from kit.study.wording import names
from kit.table.roles import REPAIRED, Role
from kit.wording import count, percent

FEW = 30  # cases of the rarer class; with fewer, a bootstrap interval is itself unreliable
_MOST_CLAUSES, _MOST_STEPS = 3, 4


def tested_on(study: Scores) -> str:
    """What the headline is a score for."""
    audit, kind = study.audit, study.split.kind
    if kind == "sources":
        columns = next(finding.columns for finding in audit.findings if finding.split == "source")
        part = "value" if study.table.roles.source else "range"
        return f"a {part} of {names(columns)} that the model has not seen"
    new = "new groups" if study.grouped and audit.groups else "new rows"
    return f"{new} in a later period" if kind == "time" else f"{new} like these"


def _rarer(study: Scores) -> int:
    tested = study.split.folds >= 0
    return rarer_class(study.y[tested], study.units[tested])


def _clauses(found: list[Finding]) -> str:
    clauses = list(dict.fromkeys(map(findings.in_brief, found)))
    more = len(clauses) - _MOST_CLAUSES
    return "; ".join(clauses[:_MOST_CLAUSES]) + (f"; and {more} more" if more > 0 else "")


def condition(study: Scores) -> str:
    """The condition on which the headline holds."""
    verb = "is" if len(study.doubtful) == 1 else "are"
    return f"if {names(study.doubtful)} {verb} known in time"


def if_not(study: Scores) -> str:
    return "if not" if len(study.doubtful) == 1 else "if none of them is"


def caveat(study: Scores, what: str) -> str:
    """For a passage whose numbers use the columns under a warning, if these matter."""
    if not study.hinges:
        return ""
    return (
        f"**{what} only {condition(study)}.** Without {_it(study.doubtful)} the AUC of "
        f"{study.model} is {study.without_doubtful[0].score.value:.3f}."
    )


def _question(study: Scores, leaks: list[Finding], warnings: list[Finding]) -> str:
    """The verdict when the headline hinges on the columns under a warning."""
    lead = "Not as it stands, and even after repair it" if leaks else "It"
    verb, they = ("is", "it") if len(study.doubtful) == 1 else ("are", "they")
    text = (
        f"**{lead} depends on one question: {verb} {names(study.doubtful)} known when the "
        f"prediction is made?** The AUC is **{study.headline.value:.3f}** if so, and "
        f"**{study.without_doubtful[0].score.value:.3f}** {if_not(study)}. The audit warns that "
        f"{they} may follow from the outcome, which only someone who knows the data can settle."
    )
    if leaks:
        text += f" It found {count(len(leaks), 'leak')}: {_clauses(leaks)}."
    if others := [f for f in warnings if not findings.is_about(f, study.doubtful)]:
        text += f" It also warns that {_clauses(others)}."
    return text


def _standing(study: Scores) -> list[Finding]:
    """The findings, worst first, but for those on columns that the user vouches for."""
    kept = study.named(Role.KEPT)
    return [found for found in findings.worst_first(study) if not findings.is_about(found, kept)]


def verdict(study: Scores) -> Verdict:
    """Whether a leak is proven, a question is open, or nothing was found."""
    severities = {finding.severity for finding in _standing(study)}
    if "leak" in severities:
        return Verdict.LEAK
    return Verdict.QUESTION if severities else Verdict.CLEAR


def on_trust(study: Scores) -> str:
    """Can I trust a score on this table?"""
    audit = study.audit
    standing = _standing(study)
    leaks = [finding for finding in standing if finding.severity == "leak"]
    warnings = standing[len(leaks) :]
    ran = sum(check.status != "skipped" for check in audit.checks)
    scope = f"the {ran} of the audit's {len(audit.checks)} checks that could run"
    if study.hinges:
        verdict = _question(study, leaks, warnings)
    elif leaks:
        verdict = f"**Not as it stands.** The audit found {count(len(leaks), 'leak')}: "
        verdict += f"{_clauses(leaks)}."
        verdict += f" Chapter 2 adds {count(len(warnings), 'warning')}." * bool(warnings)
    elif warnings:
        verdict = f"**With care.** The audit found no leak, but warns that {_clauses(warnings)}."
    elif audit.findings:
        verdict = f"**Yes, on your word.** Nothing else was found by {scope}."
    elif _rarer(study) < FEW:
        verdict = f"**It is too small to tell.** Nothing was found by {scope}, but a leak can hide."
    else:
        verdict = f"**Yes, as far as the table can show.** Nothing was found by {scope}."

    parts = [verdict]
    if any(f.check == "order" for f in leaks) and study.split.kind in ("rows", "groups"):
        parts.append(
            "The folds here are shuffled, which is too kind if that order is time or place."
        )
    if kept := study.named(Role.KEPT):
        leaking = [name for name in kept if name in audit.drop]
        against = f", though the audit would leave out {names(leaking)}" * bool(leaking)
        parts.append(f"You vouch for {names(kept)}{against}.")
    if study.before_repair:
        before = study.before_repair[0].score.value
        dropped = study.named(Role.DROPPED)
        but = f" but {names(dropped)}, which you dropped" * bool(dropped)
        hasty = (
            f"A hasty test, on shuffled rows and every column{but}, shows an AUC of {before:.3f}"
        )
        if before - study.headline.value >= study.slight:
            parts.append(
                f"{hasty}."
                if study.hinges
                else f"{hasty}; the score below is taken with more care."
            )
        elif audit.findings and not study.hinges:
            repairs = "the further repairs" if dropped else "the repairs"
            parts.append(f"{hasty}, so here {repairs} cost little or nothing.")
    return " ".join(parts)


def on_score(study: Scores) -> str:
    """What is the honest score?"""
    best = study.headline
    text = f"**AUC {best.value:.3f}** (95% interval {best.low:.3f} to {best.high:.3f})"
    if study.hinges:
        other = study.without_doubtful[0].score
        text += (
            f" {condition(study)}, and **{other.value:.3f}** ({other.low:.3f} to {other.high:.3f}) "
            f"{if_not(study)}. The first is called the headline here. It is measured"
        )
    if study.features:
        gone = sorted(study.named(*REPAIRED), key=lambda name: study.roles[name] != Role.LEAK)
        gone += study.named(Role.FREE_TEXT, Role.CONSTANT, Role.BLANK)
        text += (
            f" on {tested_on(study)}, from {study.model} on {count(len(study.features), 'column')}"
        )
        text += f", without {names(gone)}." if gone else "."
    else:
        text += f" for {literal(study.model)}. The table has no features for another model."
    if study.doubtful and not study.hinges:
        text += (
            f" That includes {names(study.doubtful)}, under a warning; **without "
            f"{_it(study.doubtful)} the AUC is {study.without_doubtful[0].score.value:.3f}**."
        )
    text += (
        f" The AUC is the chance that a row where {names([study.audit.target])} is "
        f"{names([study.table.target.positive])} ranks above one where it is not; "
        "guessing gives 0.5"
    )
    text += ", and **the headline is not clearly above that**." if best.low <= 0.5 else "."
    return " ".join([text, *_qualifications(study)])


def _qualifications(study: Scores) -> Iterator[str]:
    comparison, split = study.comparison, study.split
    if split.kind in ("time", "sources") and len(split.pairs) > 1:
        folds = comparison.fold_scores.query("metric == 'auc'")
        values = folds["value"][folds["model"] == study.model]
        parts = "periods" if split.kind == "time" else "the sources left out"
        yield f"Between {parts} the headline varies from {values.min():.2f} to {values.max():.2f}."
    if split.kind == "sources" and (untested := (split.folds < 0).mean()) > 0.1:
        yield f"Sources with too few of one class, {untested:.0%} of the rows, are not tested."
    if within := study.within_sources:
        yield (
            f"Judged {within.label}, where their different rates earn nothing, the headline's "
            f"model has **{within.score.value:.3f}**."
        )
    if split.unmet:
        yield (
            f"**A split by {split.unmet} was not possible**, since too few parts have both "
            "classes, so the score may be too high."
        )
    if (rarer := _rarer(study)) < FEW:
        noun = "groups" if study.grouped else "rows"
        yield f"With only {rarer} {noun} in the rarer class, even the interval is unsure."
    for name in study.own_scores:
        if name != study.model:
            yield f"On the same rows, {literal(name)} has {comparison.estimate(name):.3f}."
    if study.own_scores:
        yield "Your scores are honest only if your model never learned from these rows."
    if isinstance(tested := study.on_test_table, Estimate):
        spoilt = _spoils_the_test(study)
        doubt = ", but that table is not independent of this one" * spoilt
        yield f"On your test table the headline's model has {tested:.3f}{doubt}."


def _spoils_the_test(study: Scores) -> bool:
    return any(finding.kind in kinds.SPOIL_THE_TEST for finding in study.audit.findings)


def _it(columns: list[str]) -> str:
    return "it" if len(columns) == 1 else "them"


def on_flags(study: Scores, cuts: pd.DataFrame, cuts_without: pd.DataFrame | None) -> str:
    """The first rule of `decisions.thresholds`; without the columns under a warning, if given."""

    def outcome(table: pd.DataFrame) -> str:
        shares = table.iloc[0][["rows flagged", "positives found", "flags that are right"]]
        flagged, found, right = (share.value for share in shares)
        if not flagged:
            return "the rule flags nothing"
        return (
            f"flagging {percent(flagged)} of the rows finds {percent(found)} of the positives, "
            f"and {percent(right)} of the flags are right"
        )

    over = {"sources": " over all sources", "time": " over all periods"}.get(study.split.kind, "")
    rule = (
        f"To turn scores into flags, chapter 4 sets a threshold{over} by the rule "
        f"“{cuts.index[0]}”."
    )
    chance = f"At random, {percent(study.y[study.split.folds >= 0].mean())} would be right."
    if cuts_without is None:
        return f"{rule} With the headline model, {outcome(cuts)}. {chance}"
    return (
        f"{rule} Without {names(study.doubtful)}, {outcome(cuts_without)}. {chance} That chapter "
        f"also has the rates that hold {condition(study)}."
    )


def next_steps(
    study: Scores, selection: Selection | None = None, miss_cost: float | None = None
) -> list[str]:
    """What do I do next? The most pressing comes first."""
    steps = [*_on_findings(study), *_on_the_score(study, selection, miss_cost)][:_MOST_STEPS]
    start = "Start from `reproduce.py`, which gives the headline."
    return [*steps, f"{start} Confirm it on later data: the audit has seen all of these rows."]


def _on_findings(study: Scores) -> Iterator[str]:
    options, audit = study.table.roles, study.audit
    leaking = {name for f in audit.leaks if f.check != "source" for name in f.drop}
    if gone := [name for name in study.named(*REPAIRED) if name in leaking]:
        yield f"Keep {names(gone)} out of your models, and distrust scores that used {_it(gone)}."
    if study.split.kind == "sources":
        yield (
            "Test your own models on a source that they have not seen, as `folds.csv` does. "
            "Dropping the source's column is not enough."
        )
    if study.doubtful:
        each = " each of" * (len(study.doubtful) > 1)
        yield (
            f"Ask whether{each} {names(study.doubtful)} is known when the prediction is made. "
            "Run again with `--drop` if not, and with `--keep` if so."
        )
    if _spoils_the_test(study):
        yield "Make a new test table: chapter 2 says what is wrong with the present one."
    if any(f.check == "order" for f in audit.leaks) and not (options.time or options.source):
        yield (
            "Ask what the file is sorted by. If by date or site, run again with that column as "
            "`--time` or `--source`."
        )
    if grouping := next((f for f in audit.findings if f.check == "groups"), None):
        column = names(grouping.columns)
        if grouping.kind == kinds.PREFIX_GROUPS:
            column = f"a prefix of {column}"
        if grouping.split:
            yield f"Check the groups found in {column}, and split by them in your own tests too."
        else:
            yield f"If new cases will be new to {column}, run again with that as `--group`."
    elif study.split.kind in ("groups", "time"):
        by = study.split.kind.removesuffix("s")
        yield f"Split by {by} in your own tests too; `folds.csv` has the folds used here."


def _on_the_score(
    study: Scores, selection: Selection | None, miss_cost: float | None
) -> Iterator[str]:
    if _rarer(study) < FEW:
        yield "Collect more cases of the rarer class before you rely on any score."
    elif study.headline.low <= 0.5:
        yield "Look for other columns before you try other models."
    else:
        if miss_cost is None:
            yield "Decide what a miss and a false alarm cost you, then choose a cut with chapter 4."
        if selection and 0 < len(selection.kept) < len(study.features):
            change = selection.score.change
            if change and change.low > -study.slight:
                yield _on_fewer_columns(study, selection)


def _on_fewer_columns(study: Scores, selection: Selection) -> str:
    text = (
        f"Consider using fewer columns: chapter 5 keeps {len(selection.kept):,} of the "
        f"{len(study.features):,}. When each fold makes its own choice in that way, the AUC is "
        f"{selection.score.score.value:.3f}."
    )
    if warned := [name for name in selection.kept if name in study.doubtful]:
        how = "are led by" if warned[0] == selection.kept[0] else "include"
        shown = warned[:1] if how == "are led by" else warned
        text += f" But those kept {how} {names(shown)}, under a warning: settle that first."
    return text
