"""The part of the `duplicates` check that finds synthetic rows.

Oversampling methods such as SMOTE place each new row on the line between two rows of its class.
Weka's version draws a separate position for each column, so its rows lie in a box instead.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from kit.arrays import Bools, Floats, Ints
from kit.errors import InputError
from kit.leakage import kinds, thresholds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.checks.neighbours import Points, blocks, screening_sample
from kit.leakage.findings import Finding
from kit.leakage.statistics import shares
from kit.table.table import Table
from kit.table.target import MOST_CONTRASTS
from kit.wording import percent

UNKNOWN = -1  # the class of a test row that has no label
MOST_DECIMALS = 7
N_PARTNERS = 10  # SMOTE pairs a row with one of its five nearest, but by its own distance


def check(table: Table) -> CheckResult:
    """Find synthetic rows, and return the table without them for the later checks."""
    if (points := Points.of(table)) is None:
        return CheckResult("")  # The search for duplicates reports that.
    classes, n = _classes(table), len(table.y)
    members = [np.flatnonzero(classes == k) for k in range(MOST_CONTRASTS)]
    members = [rows for rows in members if len(rows) >= thresholds.FEWEST_FOR_MODEL]
    is_synthetic, is_endpoint = _on_lines(points, members, np.flatnonzero(classes == UNKNOWN))
    if not is_synthetic.any() and table.target.task != "regression":
        is_synthetic = _in_boxes(points, members)
    if not is_synthetic[:n].any():
        return CheckResult("")

    in_test = (is_synthetic | is_endpoint)[n:]
    kind, remark, facts = kinds.INTERPOLATED, "" if table.test is None else "apart", {}
    if table.test is not None and in_test.mean() >= thresholds.MATERIAL_COPIES:
        kind, remark, facts = kinds.INTERPOLATED_TEST, "tied", {"tied": percent(in_test.mean())}
    evidence = shares(["rows"], [is_synthetic[:n].sum()], [n])
    severity = "warning" if remark == "apart" else "leak"
    finding = Finding.of(kind, table, [], evidence, facts, [remark], severity=severity)
    rows = table.positions[is_synthetic[:n]]
    flagged = pd.DataFrame({"issue": "synthetic", "duplicate_of": -1}, rows)
    real = table.subset(np.flatnonzero(~is_synthetic[:n]))
    return CheckResult("", [finding], settled=real, flagged=flagged)


def _on_lines(points: Points, members: list[Ints], unlabelled: Ints) -> tuple[Bools, Bools]:
    """Return masks of the rows that lie on a line between two of their class, and of those two."""
    pools = [np.union1d(rows, unlabelled) for rows in members]
    # A class that lies on a coarse grid has many rows on lines, so each has its own precision.
    precisions = [_precision(points.values[rows]) for rows in members]
    samples = [screening_sample(rows) for rows in members]
    seen = [_find_endpoints(points, *each) for each in zip(precisions, samples, pools, strict=True)]
    # Oversampling leaves the largest class unchanged, so the lowest share estimates chance.
    chance = min(map(_share_with_endpoints, seen), default=1)

    is_synthetic, is_endpoint = np.zeros((2, len(points.values)), bool)
    for ends, steps, sample, pool in zip(seen, precisions, samples, pools, strict=True):
        share = _share_with_endpoints(ends)
        if share < max(thresholds.OVERSAMPLED, thresholds.ABOVE_CHANCE * chance):
            continue
        # In dense data, a point slightly beside a row also lies on some line. That is the control.
        beside = _share_with_endpoints(_find_endpoints(points, steps, sample, pool, nudged=True))
        if share < thresholds.ABOVE_CHANCE * beside:
            continue
        if _follow_formulas(points, steps, ends[ends[:, 0] >= 0]):
            continue
        # On a crowded line, a row's endpoints are found only after its neighbours are removed.
        while True:
            ends = _find_endpoints(points, steps, pool, pool)
            found = ends[:, 0] >= 0
            if not found.any():
                break
            is_synthetic[pool[found]] = is_endpoint[ends[found]] = True
            pool = pool[~found]
    return is_synthetic, is_endpoint


def _in_boxes(points: Points, members: list[Ints]) -> Bools:
    """Return a mask of the rows with extra decimals, if they were interpolated between others."""
    has_extra = _extra_decimals(points.values)
    is_fine = has_extra.sum(axis=1) > 0
    sides = [(rows[is_fine[rows]], rows[~is_fine[rows]]) for rows in members]
    sides = [pair for pair in sides if min(map(len, pair)) >= thresholds.FEWEST_FOR_MODEL]
    if has_extra.shape[1] < 3 or not sides:
        return np.zeros_like(is_fine)
    # Real rows sometimes lie between two others too, so they serve as the control.
    share, chance = (
        np.concatenate([_lies_in_a_box(points, screening_sample(s[k]), s[1]) for s in sides]).mean()
        for k in (0, 1)
    )
    is_boxed = share >= max(thresholds.IN_A_BOX, thresholds.IN_A_BOX_OVER_CHANCE * chance)
    # Rows that were made from synthetic rows lie in no such box. But unlike finer measurements they
    # keep each value that their parents share, and unlike imputed rows they are not in every class.
    inherit = thresholds.INHERITED <= 1 - has_extra[is_fine].mean() <= 0.5
    by_class = [is_fine[rows].mean() for rows in members]
    spare_a_class = max(by_class) > max(thresholds.PURE_RATIO * min(by_class), thresholds.INHERITED)
    return is_fine & (is_boxed or (inherit and spare_a_class))


def _extra_decimals(values: Floats) -> Bools:
    """Return which cells have two more decimals than the rest, in the columns with both kinds."""

    def decimals(numbers: Floats) -> Ints:
        inexact = [np.round(numbers, digits) != numbers for digits in range(MOST_DECIMALS)]
        return np.sum(inexact, axis=0)

    sample = decimals(values[:: max(len(values) // 2000, 1)])
    plain = sample.max(axis=0) - 2  # By chance, 1% of values end in two zeros.
    columns = np.flatnonzero((sample <= plain).mean(axis=0) >= thresholds.MATERIAL_SHARE)
    return decimals(values[:, columns]) > plain[columns]


def _lies_in_a_box(points: Points, rows: Ints, among: Ints) -> Bools:
    """Return whether each row lies, in every column, between two other rows that are neighbours."""
    one = points.nearest(rows, among)[:, : 2 * N_PARTNERS]
    distinct, place = np.unique(one, return_inverse=True)
    other = points.nearest(distinct, among)[:, 1 : N_PARTNERS + 1][place.reshape(one.shape)]
    own = points.values[rows][:, None, None]
    to_one, to_other = points.values[one][:, :, None] - own, points.values[other] - own
    are_others = to_one.any(axis=3) & to_other.any(axis=3)
    is_inside = np.all(to_one * to_other <= 0, axis=3) & are_others
    return np.asarray(np.any(is_inside, axis=(1, 2)))


def _share_with_endpoints(ends: Ints) -> float:
    """Return the share of rows that have endpoints, counting at least one row."""
    return max(int((ends[:, 0] >= 0).sum()), 1) / len(ends)


def _classes(table: Table) -> Ints:
    """Return the class of each training row and then of each test row."""
    target = table.target
    if table.test is None:
        return target.strata
    test_classes = np.full(len(table.test), UNKNOWN)
    if target.task != "regression":
        with suppress(KeyError, InputError):
            test_classes = target.read(table.test[table.roles.target])
    return np.append(target.strata, test_classes)


def _precision(values: Floats) -> Floats:
    """Return each column's precision: its smallest gap, or five significant digits if coarser."""
    gaps = np.diff(np.sort(values[:: max(len(values) // 20_000, 1)], axis=0), axis=0)
    finest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    finest[np.isinf(finest)] = 1e-9  # The column is constant in these rows.
    return np.maximum(finest, 1e-5 * np.abs(values).max(axis=0))


def _find_endpoints(
    points: Points, steps: Floats, rows: Ints, among: Ints, *, nudged: bool = False
) -> Ints:
    """Return for each row two neighbours between which it lies up to rounding, or (-1, -1).

    With `nudged`, each row is first moved slightly, which shows how often this happens by chance.
    """
    ends = np.full((len(rows), 2), -1)
    for scaled in (True, False):  # The resampler may have been given scaled or unscaled data.
        nearest = points.nearest(rows, among, scaled=scaled)
        for block in blocks(len(rows)):
            near = nearest[block]
            offsets = (points.values[near] - points.values[rows[block], None]) / steps
            if nudged:
                wide = np.abs(offsets).mean(axis=1, keepdims=True) > 3 * thresholds.ROUNDING
                way = np.random.default_rng(0).choice([-3, 3], wide.shape) * thresholds.ROUNDING
                offsets = np.where(offsets.any(axis=2, keepdims=True), offsets + wide * way, 0)
            dots = offsets @ offsets.transpose(0, 2, 1)
            lengths = np.einsum("rii->ri", dots)
            one, other = lengths[:, :, None], lengths[:, None]
            # The squared distance from the line through two neighbours on opposite sides.
            off = (one * other - dots**2) / np.maximum(one + other - 2 * dots, 1e-9)
            best = np.where(dots < 0, off, np.inf).reshape(len(near), -1).argmin(axis=1)
            each, pair = np.arange(len(near)), np.divmod(best, near.shape[1])
            found = _lies_between(offsets[each, pair[0]], offsets[each, pair[1]])
            ends[block][found] = np.column_stack([near[each, end] for end in pair])[found]
    return ends


def _lies_between(a: Floats, b: Floats) -> Bools:
    """Return whether the origin lies between `a` and `b`, too exactly to be chance.

    The coordinates are in units of each column's precision.
    """
    line = b - a
    along = -(a * line).sum(axis=1) / np.maximum((line**2).sum(axis=1), 1e-9)
    exact = np.abs(a + along[:, None] * line).max(axis=1) <= thresholds.ROUNDING
    # One column only fixes the position on the line. Each further column is evidence.
    room = np.log(np.maximum(np.abs(line) / (2 * thresholds.ROUNDING), 1))
    hard = room.sum(axis=1) - room.max(axis=1) >= np.log(thresholds.MIN_OTHER_POSITIONS)
    return exact & hard & ((a * b).sum(axis=1) < 0)


def _follow_formulas(points: Points, steps: Floats, ends: Ints) -> bool:
    """Return whether the lines are parallel or in a plane, as computed columns make them."""
    lines = points.values[ends[:, 1]] - points.values[ends[:, 0]]
    lines = np.where(np.abs(lines) > 2 * thresholds.ROUNDING * steps, lines, 0) / points.scale
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    cosines = np.abs(lines @ lines.T)[np.triu_indices(len(lines), 1)]
    are_parallel = np.sum(cosines > thresholds.PARALLEL) > thresholds.MOST_PARALLEL * len(cosines)
    moving = lines[:, (lines != 0).mean(axis=0) > 0.5]
    variances = np.linalg.svdvals(moving / np.linalg.norm(moving, axis=0)) ** 2
    in_plane = len(variances) > 2 and variances[:2].sum() > thresholds.IN_A_PLANE * variances.sum()
    return bool(are_parallel or in_plane)
