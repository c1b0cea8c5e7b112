"""Test the simulated screening cohort and the effect of each of its settings."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis, skew
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from kit.errors import InputError
from kit.simulate import make_cohort

EDGES = [0, 20_000, 500_000, 4_870_000, np.inf]


@pytest.fixture(scope="module")
def cohort():
    return make_cohort(random_state=1)


def small(**settings):
    return make_cohort(n_patients=400, random_state=1, **settings)


def by_bin(cohort):
    """Return the number of patients and the number with cancer in each ID bin."""
    has_cancer = cohort.info.groupby("patient")["malignant"].any()
    return (
        has_cancer.groupby(pd.cut(has_cancer.index, EDGES)).agg(["size", "sum"]).to_numpy().tolist()
    )


def linear(X, y):
    return LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)


def test_the_counts_are_the_published_ones(cohort):
    assert (cohort.X.shape, cohort.y.sum()) == ((102_294, 117), 623)
    assert by_bin(cohort) == [[254, 94], [414, 6], [21, 18], [1023, 0]]
    images = cohort.info.groupby("patient")["image"].nunique()
    assert images.max() == 4 and 0.9 < (images == 4).mean() < 1


def test_features_are_normalised_correlated_and_heavy_tailed(cohort):
    X = cohort.X
    assert np.abs(X.mean(axis=0)).max() < 0.2 and np.abs(X.std(axis=0) - 1).max() < 0.25
    assert np.median(kurtosis(X[::3])) > 1 and (skew(X[::3]) > 1).sum() > 10
    assert np.abs(np.corrcoef(X.T)[np.triu_indices(117, 1)]).max() > 0.3


def test_a_lesion_lies_in_one_breast_and_shows_in_both_views(cohort):
    hits = cohort.info.assign(distance=cohort.nipple_distance).query("malignant")
    assert (hits.groupby("patient")[["lesion", "left"]].nunique() == 1).all().all()
    views = hits.pivot_table(index="lesion", columns="mlo", values="distance").dropna()
    assert len(views) > 105 and ((views[True] - views[False]).abs() < 20).mean() > 0.9
    assert not cohort.info.query("not malignant")[["lesion", "image_finding"]].any().any()


def test_the_difficulty_is_calibrated_and_holds_in_the_test_sample(cohort):
    test = make_cohort(sample="test", random_state=1)
    model = LogisticRegression(solver="newton-cholesky").fit(cohort.X, cohort.y)
    assert roc_auc_score(test.y, model.decision_function(test.X)) == pytest.approx(0.935, abs=0.03)
    a, b = (c.take(c.y == 0) for c in (cohort, test))
    bin_4 = linear(a.X, a.patients > EDGES[3]).decision_function(b.X)
    assert roc_auc_score(b.patients > EDGES[3], bin_4) == pytest.approx(0.75, abs=0.02)
    assert not set(test.patients) & set(cohort.patients)


def test_ids_tell_nothing_at_a_new_hospital_or_without_the_leak():
    leaky = small()
    for other in (small(sample="new_hospital"), small(id_leak=0)):
        assert [n for n, _ in by_bin(other)] == [n for n, _ in by_bin(leaky)]
        assert by_bin(other)[3][1] > 8
    assert np.array_equal(other.X, leaky.X)  # Without the leak, only the IDs change.


def test_without_a_shift_the_sources_look_alike():
    a, b = small(source_shift=0), small(source_shift=0, sample="test")
    guess = linear(a.X, a.info["source"] == 4).decision_function(b.X)
    assert roc_auc_score(b.info["source"] == 4, guess) == pytest.approx(0.5, abs=0.04)


def test_clustering_gathers_false_alarms_in_fewer_patients():
    def patients_with_alarms(c):
        scores = linear(c.X, c.y).decision_function(c.X)[c.y == 0]
        return len(set(c.patients[c.y == 0][np.argsort(-scores)[:300]]))

    even, clustered = (patients_with_alarms(small(clustering=c, tail_signal=0)) for c in (0, 0.9))
    assert clustered < 0.7 * even


def test_difficulty_tails_and_location_can_be_varied():
    def spread(c):
        return c.X[c.y == 1].std(axis=0).mean()

    def extreme(c):
        return (c.X[c.y == 1].max(axis=1) > 8).mean()

    def scatter(c):
        return c.info.query("malignant").eval("y - nipple_y").std()

    assert spread(small(difficulty_spread=3)) > 1.1 * spread(small(difficulty_spread=0))
    assert extreme(small(tail_signal=0)) < 0.2 < 0.5 < extreme(small(tail_signal=1))
    assert scatter(small(location_signal=1)) < scatter(small()) / 2


def test_a_seed_of_any_size_fixes_the_cohort():
    a, b, c = (make_cohort(n_patients=60, random_state=2**127 + k) for k in (0, 0, 1))
    assert np.array_equal(a.X, b.X) and a.info.equals(b.info)
    assert not np.array_equal(a.X, c.X)


@pytest.mark.parametrize(
    "setting", [{"n_patients": 5}, {"clustering": 2}, {"sample": "other"}, {"random_state": -1}]
)
def test_impossible_settings_are_refused(setting):
    with pytest.raises(InputError):
        make_cohort(**setting)
