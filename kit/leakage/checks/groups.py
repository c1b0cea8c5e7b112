"""The `groups` check: find groups of related rows that the user did not declare."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from scipy.stats import t as student

from kit.arrays import Bools, Floats, Ints
from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.equal_rows import first_equal_row
from kit.leakage.findings import Finding
from kit.leakage.statistics import if_significant, shares
from kit.metrics.estimate import proportion
from kit.table.columns import ID_PART, Column
from kit.table.table import Grouping, Table
from kit.wording import joined, percent

MOST_CANDIDATES = 40
PREFIXES = (-1, -2, 1)  # an ID without its last part or two, and only its first part
MAX_GROUPS, PAIRS_PER_GROUP, MAX_COMPARED_COLUMNS = 1000, 4, 30


@dataclass(frozen=True)
class GroupSimilarity:
    """How much more similar rows with the same value are than rows with adjacent values.

    `features` and `label` range from 0 (no more similar, or not significantly) to 1 (identical).
    """

    features: float
    label: float
    p_value: float
    # The intraclass correlation of the target, which is not tested for significance, and how often
    # the majority class changes from one value to the next. For a measurement, that is rare.
    label_correlation: float
    label_changes: int


def _measure_similarity(
    table: Table, name: str, rows: Ints, codes: Ints, alpha: float
) -> GroupSimilarity:
    """Measure whether the rows that share a code resemble each other, as a group's rows do.

    Rows of equal age are similar too, but no more so than rows one year apart. Each pair of rows
    with the same code is therefore compared with a pair that has adjacent codes. The column `name`,
    from which the codes come, is left out.
    """
    rng = table.rng("likeness")
    rows, codes = rows[codes >= 0], codes[codes >= 0]
    compared = sorted(
        (c for c in table.features if c.name != name), key=lambda c: c.name.casefold()
    )
    compared = compared[:: max(ceil(len(compared) / MAX_COMPARED_COLUMNS), 1)]
    label = Column(table.roles.target, "text", table.y.view(np.int8))
    # Compare features within a class, or any column that predicts the target would pass.
    within_class = codes + (codes.max() + 1) * table.y[rows]
    features, p_features = _closeness(compared, rows[_sample_triples(within_class, rng)], rng)
    labels, p_label = _closeness([label], rows[_sample_triples(codes, rng)], rng)
    return GroupSimilarity(
        features if p_features <= alpha else 0.0,
        labels if p_label <= alpha else 0.0,
        min(p_features, p_label),
        *_label_clustering(codes, table.y[rows]),
    )


def _label_clustering(codes: Ints, y: Bools) -> tuple[float, int]:
    """Return the target's intraclass correlation, and how often the majority changes."""
    codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    rates = np.bincount(codes, y) / sizes
    together = y[sizes[codes] > 1]
    if min(together.sum(), (~together).sum()) < 6:
        return 0.0, 0
    within = (sizes * rates * (1 - rates)).sum() / (len(y) - len(sizes))
    return float(1 - within / together.var()), int(np.count_nonzero(np.diff(rates > 0.5)))


def _sample_triples(codes: Ints, rng: np.random.Generator) -> Ints:
    """Sample triples of a row, another row of its group, and a row of the next group.

    The result has the shape (3, groups, triples per group).
    """
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    starts = sizes.cumsum() - sizes
    groups = np.flatnonzero(sizes[:-1] > 1)
    groups = rng.choice(groups, min(len(groups), MAX_GROUPS), replace=False)[:, None]
    shape = (len(groups), PAIRS_PER_GROUP if len(groups) > 200 else 4 * PAIRS_PER_GROUP)
    one = rng.integers(sizes[groups], size=shape)
    other = (one + rng.integers(1, sizes[groups], size=shape)) % sizes[groups]
    neighbour = starts[groups + 1] + rng.integers(sizes[groups + 1], size=shape)
    return order[np.stack([starts[groups] + one, starts[groups] + other, neighbour])]


def _closeness(
    columns: list[Column], triples: Ints, rng: np.random.Generator
) -> tuple[float, float]:
    """Return how much closer the rows of a group are, and the p-value of that difference.

    The difference is a share of the distance between unrelated rows.
    """
    n_groups = triples.shape[1]
    if n_groups < 5:
        return 0.0, 1.0
    gains: list[Floats] = []
    for column in columns:
        values = column.values[triples]
        if column.kind != "text":
            values = rankdata(np.nan_to_num(values, nan=-np.inf)).reshape(values.shape)
        one, other, neighbour = values
        gaps = np.abs([one - other, one - neighbour, one - rng.permutation(neighbour)])
        same, near, far = gaps > 0 if column.kind == "text" else gaps
        # A column that hardly varies would give its few differences a huge weight.
        if (far > 0).mean() >= 0.01:
            gains.append((near.mean(axis=1) - same.mean(axis=1)) / max(far.mean(), near.mean()))
    if not gains:
        return 0.0, 1.0
    gain = np.mean(gains, axis=0)
    # Neighbouring groups share rows, so only about half of them count as independent.
    error = gain.std(ddof=1) / np.sqrt(n_groups / 2) + 1e-9
    return float(gain.mean()), float(student.sf(gain.mean() / error, n_groups - 1))


@dataclass(frozen=True)
class _GroupCandidate:
    """A column, or a prefix of an ID, whose repeated values may define groups."""

    column: Column
    parts: int | None  # for a prefix, the argument of `Column.prefix`
    named: str  # "person" or "id" if its name or the user marks it as an identifier, else ""
    codes: Ints  # the group of each examined row, or -1 if the value is missing
    sizes: Ints

    @property
    def is_prefix(self) -> bool:
        return self.parts is not None

    @property
    def n_grouped_rows(self) -> int:
        """The number of rows that share their group with another row."""
        return int(self.sizes[self.sizes > 1].sum())


def check(table: Table, alpha: float) -> CheckResult:
    """Test the candidate columns, and make the best one the table's groups if it qualifies."""
    if table.roles.no_groups:
        return CheckResult(
            "You confirmed with --no-groups that no rows belong together.", skipped=True
        )
    # If groups were declared, look for larger groups that contain them, such as families.
    declared = table.units.grouped
    rows = np.sort(table.units.rows) if declared else np.arange(len(table.y))
    candidates = list(islice(_candidates(table, rows), MOST_CANDIDATES))
    alpha = alpha / 2 / max(len(candidates), 1)
    found = []
    # Duplicates share every value, so they would make any column look like a group.
    compared = [column.values[rows] for column in table.features] if candidates else []
    distinct = first_equal_row(compared) == np.arange(len(rows)) if compared else slice(None)
    for candidate in candidates:
        seen = slice(None) if candidate.named or candidate.is_prefix else distinct
        similarity = _measure_similarity(
            table, candidate.column.name, rows[seen], candidate.codes[seen], alpha
        )
        if candidate.named or _behaves_like_group(candidate, similarity, declared):
            found.append((candidate, similarity))
    reason = f"No {'other ' if declared else ''}column or prefix of an ID puts rows in groups."
    if not found and len(rows) < thresholds.FEWEST_FOR_GROUPS:
        return CheckResult(f"There are too few {table.units.noun} to find groups.", skipped=True)
    if not found and len(candidates) == MOST_CANDIDATES:
        reason = f"Only the {MOST_CANDIDATES} likeliest columns were tested, and none forms groups."
        return CheckResult(reason, skipped=True)
    if not found:
        return CheckResult(reason)

    def plausibility(pair: tuple[_GroupCandidate, GroupSimilarity]) -> tuple[object, ...]:
        """Return a sort key that is highest for the most plausible grouping."""
        candidate, similarity = pair
        score = round(similarity.features + max(similarity.label_correlation, 0) / 2, 1)
        score += _is_consecutive(candidate) / 2
        return candidate.named == "person", score, bool(candidate.named), not candidate.is_prefix

    whole = {len(candidate.sizes) for candidate, _ in found if not candidate.is_prefix}
    found = [
        (c, similarity) for c, similarity in found if not (c.is_prefix and len(c.sizes) in whole)
    ]
    found.sort(key=plausibility, reverse=True)
    best, similarity = found[0]
    small = len(rows) <= thresholds.SMALL_GROUP * len(best.sizes)
    # A few large groups scattered through the file would only reduce the other tests' power.
    adopt = (
        best.named == "person" or small or _is_consecutive(best) or _determines_target(similarity)
    )
    adopt |= best.is_prefix and similarity.label_correlation >= thresholds.CLUSTERED
    if adopt and not declared:
        # Some groups, such as shops, may legitimately be on both sides of a split.
        certain = best.named == "person" or best.is_prefix or _determines_target(similarity)
        certain |= bool(best.named) and small
        table = table.grouped_by(Grouping(best.column, certain, best.parts))
    shown = [found[0], *[pair for pair in found[1:] if pair[0].named][:2]]
    unit = f"declared {table.units.noun}" if declared else "rows"
    findings = [_finding(table, *pair, unit, alpha, pair[0] is best) for pair in shown]
    codes = best.column.codes()
    related = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    return CheckResult(reason, findings, settled=table, related=related)


def _candidates(table: Table, rows: Ints) -> Iterator[_GroupCandidate]:
    """Yield the columns and ID prefixes that have many repeated values, the likeliest first."""
    names = [n for n in table.identifiers if n != table.roles.group or not table.units.grouped]
    columns = [*map(table.columns.__getitem__, names), *table.features]
    columns.sort(key=lambda c: (c.named_as != "person", c.named_as != "id", c.kind != "text"))
    for column in columns:
        if not column.is_discrete:
            continue
        named = column.named_as if column.named_as in ("person", "id") else ""
        named = named or ("id" if column.name in table.roles.ids else "")
        yield from _candidate_if_plausible(column, rows, named, None)
        if column.levels is None or column.name not in names or not len(column.levels):
            continue
        n_parts = np.quantile([len(ID_PART.findall(text)) for text in column.levels[:500]], 0.1)
        # With few parts, some of the prefixes are the same as others.
        for parts in PREFIXES[: max(int(n_parts) - 1, 0)]:
            yield from _candidate_if_plausible(column.prefix(parts), rows, "", parts)


def _candidate_if_plausible(
    column: Column, rows: Ints, named: str, parts: int | None
) -> Iterator[_GroupCandidate]:
    """Yield the column as a candidate if the number and sizes of its groups are plausible."""
    fewest, largest, min_grouped_share = thresholds.GROUP_SHAPE["prefix" if parts else named]
    sample = column.values[rows[:: max(len(rows) // 2000, 1)]]
    if len(pd.unique(sample)) < fewest:
        return
    values = column.values[rows]
    blank = column.blank(values)
    if blank.mean() > thresholds.MOST_BLANK:
        return
    codes = np.full(len(rows), -1)
    codes[~blank] = pd.factorize(values[~blank], sort=True)[0]
    candidate = _GroupCandidate(column, parts, named, codes, np.bincount(codes[~blank]))
    many = len(candidate.sizes) >= fewest and candidate.sizes.max() <= largest * len(rows)
    if many and candidate.n_grouped_rows >= max(
        min_grouped_share * len(rows), thresholds.MIN_GROUPED_ROWS
    ):
        yield candidate


def _is_consecutive(candidate: _GroupCandidate) -> bool:
    """Return whether the rows of each group are nearly always consecutive in the file."""
    codes = candidate.codes[candidate.codes >= 0]
    return bool(
        (np.diff(codes) == 0).sum() >= thresholds.NEARLY_ALL * (len(codes) - len(candidate.sizes))
    )


def _behaves_like_group(
    candidate: _GroupCandidate, similarity: GroupSimilarity, declared: bool
) -> bool:
    """Return whether a column whose name suggests no ID nevertheless behaves like a group."""
    if _is_consecutive(candidate):
        # In a table sorted by age, equal ages are consecutive too, but the values are monotonic.
        steps = np.diff(candidate.codes[candidate.codes >= 0])
        in_order = (
            max((steps > 0).sum(), (steps < 0).sum()) >= thresholds.NEARLY_ALL * (steps != 0).sum()
        )
        if (
            candidate.column.kind == "text"
            or not in_order
            or similarity.features
            or similarity.label
        ):
            return True
    # Rows with the same survey weight have similar features, but not a similar target. A column
    # with a few very frequent values, such as the day of the month, is a category.
    many = len(candidate.sizes) ** 2 >= len(candidate.codes)
    if similarity.features >= thresholds.ALIKE and (
        candidate.is_prefix or (many and similarity.label > 0)
    ):
        return True
    return not declared and _determines_target(similarity)


def _determines_target(similarity: GroupSimilarity) -> bool:
    """Return whether the groups nearly determine the target, other than by a threshold."""
    return (
        similarity.label_correlation >= thresholds.FIXES_LABEL
        and similarity.label_changes > thresholds.MOST_THRESHOLDS
    )


def _finding(
    table: Table,
    found: _GroupCandidate,
    similarity: GroupSimilarity,
    members: str,
    alpha: float,
    is_best: bool,
) -> Finding:
    """Return the finding about one candidate grouping. Only the best one asks a question."""
    name, sizes, n = found.column.name, found.sizes, len(found.codes)
    signs = {
        "lie together in the file": _is_consecutive(found),
        "have similar features": similarity.features,
        "tend to have the same target": similarity.label or _determines_target(similarity),
    }
    facts = {
        "subject": f"the beginning of {name!r}" if found.is_prefix else repr(name),
        "members": members,
        "groups": len(sizes),
        "largest": sizes.max(),
        "share": percent(found.n_grouped_rows / n),
        "signs": joined([sign for sign, holds in signs.items() if holds]),
    }
    # A name such as diagnosis_id does not prove that the values identify individuals.
    is_id = found.named == "person" or name in (*table.roles.ids, *table.roles.keep)
    is_id = is_id or found.is_prefix or name.lower() == "id"
    may_be_proxy = similarity.label_correlation >= thresholds.FIXES_LABEL and not is_id
    kind = kinds.PREFIX_GROUPS if found.is_prefix else kinds.GROUPS
    bands = np.searchsorted([2, 3, 6, 21], sizes, "right")
    labels = ["alone", "in groups of 2", "of 3 to 5", "of 6 to 20", "of over 20"]
    counts = np.bincount(bands, sizes).astype(int)
    is_adopted = table.grouping is not None and table.grouping.column is found.column
    return Finding.of(
        kinds.GROUP_OR_PROXY if may_be_proxy else kind,
        table,
        [name],
        shares(labels[: len(counts)], counts, n),
        facts,
        ["signs"] if facts["signs"] else [],
        effect=proportion(found.n_grouped_rows, n),
        split="group" if is_adopted else None,
        may_be_proxy=may_be_proxy,
        asks=may_be_proxy or is_best,
        doubtful=[name] if may_be_proxy else [],
        option_value=f"{name}:{found.parts}" if found.is_prefix else name,
        **if_significant(similarity.p_value, alpha),
    )
