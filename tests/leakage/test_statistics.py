"""Tests of the audit's statistics against SciPy, enumeration and simulation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, fisher_exact
from sklearn.metrics import roc_auc_score

from kit.leakage import statistics
from kit.leakage.checks.source_recognition import recognise
from kit.leakage.checks.trends import trend_p
from kit.metrics.delong import auc
from kit.metrics.estimate import proportion
from kit.table.roles import Roles
from kit.table.table import Table, Units


@pytest.mark.parametrize(("count", "total"), [(0, 9), (3, 10), (40, 40)])
def test_proportion_is_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert proportion(count, total).interval == pytest.approx(expected, abs=1e-6)


def test_auc_agrees_with_scikit_learn_and_its_interval_covers_with_repeated_rows():
    rng, covered = np.random.default_rng(0), 0
    patients = np.repeat(np.arange(80), 10)
    y = patients < 20
    for _ in range(200):
        scores = y + 0.9 * rng.normal(size=80)[patients] + np.sqrt(0.19) * rng.normal(size=800)
        area = auc(scores, y, patients=patients)
        covered += area.low <= 0.76025 <= area.high  # the normal distribution at 1 / sqrt(2)
    assert 180 <= covered <= 198
    assert auc(scores.round(), y).value == pytest.approx(roc_auc_score(y, scores.round()))


def test_fisher_p_is_twice_the_smaller_tail():
    flag, y = np.arange(30) < 12, np.isin(np.arange(30), [*range(9), 20, 21])
    expected = 2 * fisher_exact([[9, 3], [2, 16]], alternative="greater").pvalue
    assert statistics.fisher_p(flag, y) == pytest.approx(expected)
    assert statistics.fisher_p(~flag, y) == pytest.approx(expected)


def test_permutation_p_agrees_with_enumeration():
    cells, sick = np.arange(14) // 7, np.isin(np.arange(14), [0, 1, 2, 3, 4, 5, 13])
    exact = np.mean([sum(k < 7 for k in chosen) >= 6 for chosen in combinations(range(14), 7)])
    rng = np.random.default_rng(0)
    p = statistics.permutation_p(lambda k: k[:, :1], cells, 2, sick, cells * 0, 1e-4, rng)
    assert p == pytest.approx(exact, rel=0.2)


def test_the_search_for_ranges_keeps_its_level_where_larger_patients_have_lower_ids():
    """More rows are more chances of a positive one, which is no leak."""
    rng, p_values = np.random.default_rng(0), []
    of_row = np.repeat(np.arange(200), np.repeat([16, 1], 100))
    for _ in range(60):
        patients = Units.of(of_row, rng.random(len(of_row)) < 0.05, "patients", rng)
        p_values.append(trend_p(np.arange(200), patients.positive, patients.strata, 0.02, rng))
    assert 0.35 < np.mean(p_values) < 0.65
    assert np.mean(np.array(p_values) <= 0.05) <= 0.12


def test_recognition_keeps_its_level_on_noise():
    rng, rows, p_values = np.random.default_rng(0), np.arange(100), []
    for seed in range(60):
        frame = pd.DataFrame(rng.normal(size=(100, 4))).assign(y=rows % 2)
        table = Table.of(frame, Roles(target="y"), None, seed)
        p_values.append(recognise(table, rows, (rows < 30) * 1)[1].p_value)
    assert 0.35 < np.mean(p_values) < 0.65
    assert np.mean(np.array(p_values) <= 0.05) <= 0.08
