"""The `words` check: words in a free-text column that reveal the target."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from kit.leakage import kinds, thresholds
from kit.leakage.checks import pure_rows
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.findings import Finding
from kit.leakage.statistics import association_p
from kit.splits import count_minority_units
from kit.table.columns import Column
from kit.table.table import Table
from kit.wording import format_names, percent

MOST_ROWS, MOST_TERMS, MOST_TESTED = 20_000, 5000, 50
WORD = re.compile(r"[^\W\d_]{2,}")


def check(table: Table, alpha: float) -> CheckResult:
    """Test the words of every free-text column for an association with the target."""
    names = [column.name for column in table.features if _is_free_text(column)]
    if not names:
        return CheckResult("No column holds free text.")
    table = table.subset(np.sort(table.rng("words").permutation(len(table.y))[:MOST_ROWS]))
    alpha = alpha / len(names)
    findings = [found for name in names for found in _find_words(table, name, alpha)]
    n_rarer = count_minority_units(table.y, table.units.of_row)
    p_of_a_copy = association_p(table.units, table.y, table.y) * MOST_TERMS
    if not findings and (n_rarer < thresholds.FEWEST_FOR_MODEL or p_of_a_copy > alpha):
        return CheckResult(table.units.too_few, skipped=True)
    return CheckResult(f"No word in {format_names(names)} reveals the target.", findings)


def _is_free_text(column: Column) -> bool:
    """Return whether a column has many different cells of several words each."""
    if column.levels is None or len(column.levels) < thresholds.MANY_LEVELS:
        return False
    return bool(
        np.mean([len(WORD.findall(t)) for t in column.levels[:1000]]) >= thresholds.FEWEST_WORDS
    )


def _find_words(table: Table, name: str, alpha: float) -> list[Finding]:
    """Return a finding if a few terms occur in much of one class and hardly in the other.

    A term is a word or a pair of words, such as "no tumour".
    """
    column = table.columns[name]
    assert column.levels is not None
    used, of_row = np.unique(column.values, return_inverse=True)
    vectorizer = CountVectorizer(
        token_pattern=WORD.pattern, ngram_range=(1, 2), binary=True, max_features=MOST_TERMS
    )
    has_term = vectorizer.fit_transform(np.append(column.levels, "")[used])[of_row].tocsc()
    terms = vectorizer.get_feature_names_out()
    for in_class in sorted((table.y, ~table.y), key=np.sum):
        own, other = (
            rows.astype(int) @ has_term / max(rows.sum(), 1) for rows in (in_class, ~in_class)
        )
        pure = np.flatnonzero(own >= thresholds.PURE_RATIO * other)
        # A word may be a person's name, so only the exact value spells it out.
        candidates = (
            pure_rows.RowSet("", has_term[:, [k]].toarray().ravel() > 0, len(terms), str(terms[k]))
            for k in pure[np.argsort(-own[pure], kind="stable")][:MOST_TESTED]
        )
        found = pure_rows.significant(table, candidates, alpha, thresholds.FEWEST_FOR_MODEL)
        found = [replace(each, label=f"with word {k}") for k, each in enumerate(found[:5], start=1)]
        covered = np.any([each.rows[in_class] for each in found], axis=0).mean()
        if covered >= thresholds.MIN_WORD_COVERAGE:
            evidence = pure_rows.evidence(table, found)
            facts = {"covered": percent(covered), "units": "rows"}
            test: dict[str, Any] = {"p_value": found[0].p_value, "threshold": alpha}
            return [
                Finding.of(kinds.WORDS, table, [name], evidence, facts, doubtful=[name], **test)
            ]
    return []
