"""Test the probes, `make_challenge` and the stand-in data sets."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kit.data.contests.nips import NIPS_NAMES
from kit.errors import InputError
from kit.metrics import balanced_error
from kit.metrics.feature_scores import fisher_score
from kit.simulate import STAND_INS, make_challenge, make_stand_in, permuted_probes, zipf_probes

X, Y = load_breast_cancer(return_X_y=True)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def test_sparse_probes_keep_each_column_s_values_and_use_all_rows_evenly():
    table = np.zeros((40, 3000))
    table[:4, :2000], table[:30, 2000:] = np.arange(1, 5)[:, None], 7
    probes = permuted_probes(sparse.csr_array(table), random_state=0)
    assert sparse.issparse(probes)
    assert np.array_equal(np.sort(probes.toarray(), axis=0), np.sort(table, axis=0))
    for value in (1, 4, 7):
        assert stats.chisquare((probes.toarray() == value).sum(axis=1)).pvalue > 0.001


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_probes_by_group_stay_constant_within_a_patient_if_their_feature_is(form):
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 9, 60)))
    table = np.c_[patient, rng.normal(size=len(patient))]
    probes = dense(permuted_probes(form(table), groups=patient.astype(str), random_state=0))
    assert len(set(zip(patient, probes[:, 0], strict=True))) == len(set(probes[:, 0])) == 60
    assert np.mean(probes[:, 0] == patient) < 0.3
    assert len(set(probes[:, 1])) > 0.8 * len(patient)


def test_zipf_probes_follow_their_law_at_the_table_s_density():
    table = sparse.random_array((4000, 500), density=0.005, format="csr", rng=0)
    counts = (zipf_probes(table, 500, random_state=0) != 0).sum(axis=0)
    assert counts.sum() == pytest.approx(table.nnz, rel=0.05)
    assert np.polyfit(np.log(np.arange(3, 101)), np.log(counts[2:100]), 1)[0] == (
        pytest.approx(-0.9, abs=0.08)
    )


@pytest.mark.parametrize("probes", ["permuted", "zipf", "products"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_key_leads_back_to_the_table_and_the_probes_say_nothing(probes, form):
    data = make_challenge(form(X), Y, probes=probes, n_probes=45, random_state=2**127)
    rows = np.concatenate(list(data.origins.values()))
    table, y = np.vstack([*map(dense, data.X.values())]), np.concatenate([*data.y.values()])
    assert sorted(rows) == list(range(569))
    assert np.array_equal(y > 0, Y[rows])
    assert (table.min(), table.max(), np.any(table % 1)) == (0, 999, False)
    for place in np.flatnonzero(~data.is_probe):
        assert np.corrcoef(table[:, place], X[rows, data.columns[place]])[0, 1] > 0.999
    assert data.is_probe.sum() == 45
    assert 0 < data.is_probe[:30].sum() < 30
    assert fisher_score(table, y)[data.is_probe].max() < 0.06
    assert np.ptp([np.mean(labels > 0) for labels in data.y.values()]) < 0.02


def test_the_test_set_follows_the_rule_of_thumb_where_rows_allow():
    rng = np.random.default_rng(0)
    table, y = rng.random((2000, 3)) < 0.5, rng.random(2000) < 0.1
    data = make_challenge(table, y, error_rate=0.15, random_state=0)
    assert [len(labels) for labels in data.y.values()] == [1000, 333, 667]
    assert data.notes == ("Telling entries apart at 15.0% errors calls for 667 test rows.",)
    assert set(data.X_train.ravel()) == {0, 1}


def test_an_arrow_table_gives_the_same_challenge_and_probes_as_an_array():
    table = pa.table({f"feature {j}": column for j, column in enumerate(X.T)})
    data = make_challenge(table, pa.array(Y), error_rate=0.1, random_state=0)
    expected = make_challenge(X, Y, error_rate=0.1, random_state=0)
    assert np.array_equal(data.X_test, expected.X_test)
    assert np.array_equal(
        permuted_probes(table, random_state=0), permuted_probes(X, random_state=0)
    )


def test_a_patient_stays_in_one_split():
    patient = np.arange(569) // 3
    data = make_challenge(X, Y, groups=patient, random_state=0)
    assert sum(len(set(patient[rows])) for rows in data.origins.values()) == len(set(patient))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "Madelon"}, "real 2003 sets"),
        ({"probes": "noise"}, "'permuted', 'zipf' or 'products'"),
        ({"error_rate": 15}, "share"),
        ({"n_probes": -1}, "0 or more, not -1"),
        ({"groups": np.arange(569) % 5}, "8 groups of each class"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_challenge(X, Y, **options)


@pytest.mark.parametrize(
    ("name", "shape", "positive", "zeros", "probes"),
    [
        ("spectra", ["dense", 10_000, 100, 100, 700], 0.44, 0.5, 3000),
        ("documents", ["sparse integer", 20_000, 300, 300, 2000], 0.5, 0.995, 10_053),
        ("molecules", ["sparse binary", 100_000, 800, 350, 800], 0.097, 0.99, 50_000),
        ("digits", ["dense", 5000, 600, 100, 650], 0.5, 0.87, 2500),
        ("hypercube", ["dense", 500, 2000, 600, 1800], 0.5, 0, 480),
    ],
)
def test_stand_ins_have_the_published_statistics(name, shape, positive, zeros, probes):
    data = make_stand_in(name, rows=0.1 if name == "digits" else 1, random_state=0)
    figures = data.describe()
    assert figures[:5].tolist() == shape
    assert figures["positive"] == pytest.approx(positive, abs=0.005)
    assert 1 - figures["zeros"] == pytest.approx(1 - zeros, rel=0.15)
    assert data.is_probe.sum() == probes
    assert data.label.startswith("simulated")
    assert name not in NIPS_NAMES
    if name == "digits":
        assert sum(len(set(images)) for images in data.origins.values()) <= 361
        assert not set(data.origins["train"]) & set(data.origins["test"])
    if name == "hypercube":  # the organisers' figure is 10%
        useful = np.isin(data.columns, range(5))
        model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
        model.fit(data.X_train[:, useful], data.y_train)
        assert 0.04 < balanced_error(data.y_test, model.predict(data.X_test[:, useful])) < 0.14
    if name == "documents":  # the organisers' figure is 5.8%
        model = SVC(kernel="linear").fit(data.X_train / 999, data.y_train)
        assert 0.03 < balanced_error(data.y_test, model.predict(data.X_test / 999)) < 0.1


@pytest.mark.parametrize("name", STAND_INS)
def test_the_smallest_stand_ins_work_and_every_bit_of_the_seed_counts(name):
    first, again, other = (
        dense(make_stand_in(name, rows=0.02, features=0.02, random_state=seed).X_test)
        for seed in (2**127, 2**127, 2**126)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_real_set_s_name_points_to_its_stand_in():
    with pytest.raises(InputError, match="'hypercube'"):
        make_stand_in("MADELON")
