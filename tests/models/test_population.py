"""Test `compare_on_population` on simulated data whose true scores are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t, ttest_rel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from kit.data import Cohort
from kit.errors import InputError
from kit.metrics import froc_difference, froc_score
from kit.models import compare_across_worlds, compare_on_population, population
from kit.postprocess import pool_rerank
from kit.simulate import make_cohort, make_cohorts

SHIFT = np.array([1.0, 1.0])
IDS = itertools.count()


def toy(n_patients, rng):
    """Return two normal classes. Each patient has three equal rows, which must count as one."""
    sick = rng.permutation(n_patients) < n_patients // 2
    X = rng.standard_normal((n_patients, 2)) + np.outer(sick, SHIFT)
    info = pd.DataFrame({"patient": [next(IDS) for _ in sick], "malignant": sick})
    return Cohort(X, info, "simulated toy").take(np.repeat(range(n_patients), 3))


def true_auc(weights):
    return norm.cdf(weights @ SHIFT / np.linalg.norm(weights, axis=-1) / np.sqrt(2))


def learn(train, new):
    return new.X @ (train.X[train.y == 1].mean(axis=0) - train.X[train.y == 0].mean(axis=0))


@pytest.mark.parametrize(
    ("n_train", "n_new"), [(30, 1000), (600, 200)], ids=["training's luck", "the test's luck"]
)
def test_the_interval_covers_the_true_gain(n_train, n_new, monkeypatch):
    quick = population.compare_scores
    monkeypatch.setattr(population, "compare_scores", lambda *a, **k: quick(*a, **k, n_draws=1))
    rng = np.random.default_rng(0)
    learned = SHIFT + rng.standard_normal((200_000, 2)) * np.sqrt(4 / n_train)
    truth = true_auc(learned).mean() - true_auc(np.array([1.0, 0.0]))
    procedures = {"first": lambda train, new: new.X[:, 0], "learn": learn}
    gains = [
        compare_on_population(
            procedures, [toy(n_train, rng) for _ in range(5)], toy(n_new, rng), metrics=["auc"]
        ).difference("learn")
        for _ in range(100)
    ]
    assert sum(gain.low <= truth <= gain.high for gain in gains) >= 90
    # Nor does it cover by being wide: it is near 1.96 true standard errors to each side.
    reach = np.mean([gain.high - gain.value for gain in gains])
    assert 1.6 < reach / np.std([gain.value for gain in gains]) < 2.8


def test_variation_between_cohorts_gives_a_t_interval():
    """With AUCs of exactly 0 or 1, sampling the test patients adds no variance."""
    rng = np.random.default_rng(0)
    new, signs = toy(100, rng), iter([1, 1, 1, -1])
    procedures = {"coin": lambda train, _: next(signs) * new.y}
    result = compare_on_population(procedures, [toy(10, rng)] * 4, new, metrics=["auc"])
    # The AUCs are 1, 1, 1, 0: a standard error of 0.25, and t = 3.182 at 3 degrees of freedom.
    assert result.estimate("coin").interval == pytest.approx((-0.0456, 1.5456), abs=1e-4)


@pytest.fixture(scope="module")
def world():
    cohorts = make_cohorts(3, n_patients=150, random_state=0)
    return cohorts, make_cohort(sample="test", n_patients=600, random_state=0)


def test_cohorts_have_distinct_patients_from_one_distribution(world):
    cohorts, new = world
    assert len(set(np.concatenate([c.patients for c in [*cohorts, new]]))) == 3 * 150 + 600
    assert sorted(len(set(c.patients[c.y == 1])) for c in cohorts) == [10, 10, 11]
    whole = make_cohort(n_patients=450, random_state=0)
    assert np.array_equal(cohorts[1].X, whole.X[np.isin(whole.patients, cohorts[1].patients)])
    with pytest.raises(InputError, match="at most 30,000"):
        make_cohorts(20)


def test_scores_are_those_of_plain_fits(world):
    cohorts, new = world

    def fit(train, new):
        return LogisticRegression(C=0.01).fit(train.X, train.y).decision_function(new.X)

    def two_ways(train, new):
        scores = fit(train, new)
        return {"plain": scores, "turns": pool_rerank(scores, new.patients, pool_size=2000)}

    procedures = {"model": LogisticRegression(C=0.01), "both": two_ways}
    result = compare_on_population(procedures, cohorts, new, metrics=["froc", "auc"])
    assert result.models == ["model", "plain", "turns"]
    assert result.difference("plain").interval == (0, 0)
    scored = [two_ways(train, new) for train in cohorts]
    areas = [froc_score(new.y, s["turns"], new.patients, images_per_patient=4) for s in scored]
    assert result.estimate("turns").value == pytest.approx(np.mean(areas))
    by_cohort = result.fold_scores.query("model == 'model' and metric == 'auc'")["value"]
    assert list(by_cohort) == pytest.approx([roc_auc_score(new.y, s["plain"]) for s in scored])
    few = np.isin(new.patients, pd.unique(new.patients)[:150])
    assert result.contest.estimate("plain", metric="auc").value == pytest.approx(
        roc_auc_score(new.y[few], scored[0]["plain"][few])
    )
    assert result.table().shape == (3, 3)


def test_fewer_benign_rows_keep_every_cancer_and_the_rate_of_false_alarms(world):
    cohorts, new = world
    whole, thinned = (
        compare_on_population({"learn": learn}, cohorts[:1], new, benign_patients=n)
        for n in (None, 200)
    )
    kept = (new.y == 1) | np.isin(new.patients, pd.unique(new.patients)[:200])
    scores = learn(cohorts[0], new)[kept]
    by_hand = froc_score(new.y[kept], scores, new.patients[kept], n_images=4 * 200)
    assert thinned.estimate("learn").value == pytest.approx(by_hand)
    assert thinned.contest.estimate("learn") == whole.contest.estimate("learn")


@pytest.mark.parametrize("digits", [0, 9], ids=["ties", "no ties"])
def test_one_cohort_gives_the_jackknife_of_the_whole_list(world, digits):
    (train, *_), new = world
    scores = learn(train, new).round(digits)
    patient = pd.factorize(new.patients)[0]
    weights = population._jackknife_weights(np.bincount(patient, new.y) > 0)
    whole, *rest = [
        froc_score(new.y[rows], scores[rows], patient[rows], images_per_patient=4)
        for rows in weights[patient].T > 0
    ]
    reach = t.ppf(0.975, 39) * np.sqrt(39 * np.var(rest))
    found = compare_on_population({"given": lambda *_: scores}, [train], new).estimate("given")
    assert reach > 0 and found.interval == pytest.approx((whole - reach, whole + reach))


@pytest.mark.parametrize(
    ("procedures", "n_cohorts", "message"),
    [
        ({"peek": lambda train, new: new.y}, 2, "no labels"),
        ({"short": lambda train, new: train.X[:, 0]}, 2, "'short'"),
        ({"a": learn, "b": lambda train, new: {"a": new.X[:, 0]}}, 2, "Two procedures"),
        ({"a": learn}, 0, "at least one training"),
    ],
)
def test_mistakes_are_explained(world, procedures, n_cohorts, message):
    with pytest.raises(InputError, match=message):
        compare_on_population(procedures, world[0][:n_cohorts], world[1])


@pytest.mark.parametrize("seed", [1, None, np.random.default_rng(0)])
def test_a_population_of_another_seed_is_refused(world, seed):
    other = make_cohort(sample="test", n_patients=100, random_state=seed)
    with pytest.raises(InputError, match="different seeds"):
        compare_on_population({"learn": learn}, world[0], other.take(np.arange(3000)))
    with pytest.raises(InputError, match="different seeds"):
        compare_on_population({"learn": learn}, [*world[0], other], world[1])


def test_a_population_with_training_patients_is_refused(world):
    cohorts, new = world
    odd = np.arange(len(new)) % 2 == 1
    for training, tested in [(cohorts, cohorts[2]), ([new.take(odd)], new.take(~odd))]:
        with pytest.raises(InputError, match=rf"cohort {len(training)} .* patient IDs in common"):
            compare_on_population({"learn": learn}, training, tested)


def test_fits_side_by_side_give_the_same_numbers():
    rng = np.random.default_rng(0)
    cohorts, new = [toy(40, rng) for _ in range(3)], toy(200, rng)
    procedures = {"learn": learn, "logistic": LogisticRegression()}
    alone, together = (
        compare_on_population(procedures, cohorts, new, metrics=["auc"], n_jobs=n) for n in (1, 3)
    )
    pd.testing.assert_frame_equal(together.fold_scores, alone.fold_scores, check_exact=True)
    assert together.difference("logistic") == alone.difference("logistic")


def test_a_population_drawn_thin_is_scored_as_one_thinned_later():
    settings = {"n_patients": 900, "sample": "test", "random_state": 0}
    whole, thin = make_cohort(**settings), make_cohort(**settings, benign_patients=150)
    first = whole.info["patient"].isin(whole.info["patient"].unique()[:150])
    kept = whole.info[first | whole.info["malignant"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(thin.info.drop(columns="whole"), kept)

    cohorts = make_cohorts(1, n_patients=100, random_state=0)
    by_place = {"place": lambda train, new: new.nipple_distance}  # the features are drawn anew
    a, b = (compare_on_population(by_place, cohorts, p, benign_patients=150) for p in (whole, thin))
    assert a.estimate("place") == b.estimate("place")
    assert a.estimate("place").value > 0


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({}, "only 150 patients"),
        ({"benign_patients": 151}, "only 150 patients, but 151"),
        ({"benign_patients": 150, "contest_patients": 160}, "only 150 patients, but 160"),
        ({"benign_patients": -5}, "whole number"),
        ({"benign_patients": 150, "metrics": ["average_precision"]}, "every benign row"),
    ],
)
def test_benign_rows_that_were_never_drawn_do_not_count_as_free_of_false_alarms(told, message):
    thin = make_cohort(n_patients=900, sample="test", benign_patients=150, random_state=0)
    cohorts = make_cohorts(1, n_patients=100, random_state=0)
    with pytest.raises(InputError, match=message):
        compare_on_population({"place": lambda _, new: new.nipple_distance}, cohorts, thin, **told)


def draw_world(seed, **options):
    train = make_cohort(n_patients=60, random_state=seed)
    return train, make_cohort(n_patients=150, sample="test", random_state=seed, **options)


TWO_MODELS = {"first": lambda train, new: new.X[:, 0], "learn": learn}


def test_across_worlds_the_interval_is_that_of_a_paired_t_test():
    worlds = [draw_world(seed, benign_patients=60) for seed in range(4)]
    scores = [
        [froc_score(new.y, run(train, new), new.patients, n_images=240) for train, new in worlds]
        for run in (learn, TWO_MODELS["first"])
    ]
    result = compare_across_worlds(TWO_MODELS, iter(worlds), n_jobs=2)
    assert result.estimate("learn").value == pytest.approx(np.mean(scores[0]))
    expected = ttest_rel(*scores).confidence_interval()
    assert result.difference("learn").interval == pytest.approx(tuple(expected))


def test_a_single_world_gets_a_bootstrap_interval():
    train, new = draw_world(0)
    gain = compare_across_worlds(TWO_MODELS, [(train, new)]).difference("learn")
    scores = learn(train, new), new.X[:, 0]
    expected = froc_difference(new.y, *scores, new.patients, images_per_patient=4)
    assert gain.value == pytest.approx(expected.value)
    assert gain.interval == pytest.approx(expected.interval, abs=0.01)


def test_worlds_that_would_give_a_false_interval_are_refused():
    first, second = draw_world(0), draw_world(1)
    for worlds, message in [
        ([], "at least one world"),
        ([first, first], "same seed"),
        ([(first[0], second[1])], "different seeds"),
    ]:
        with pytest.raises(InputError, match=message):
            compare_across_worlds(TWO_MODELS, worlds)
    with pytest.raises(KeyError, match="malignant"):
        compare_across_worlds({"cheat": lambda train, new: new.info["malignant"]}, [first])
