"""Test the pairing of views and the pairwise logistic regression."""

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.optimize import approx_fprime, minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_validate

from kit.errors import InputError
from kit.models import PairwiseLogisticRegression, Variant, compare_models, pairwise, view_pairs


def candidates(seed=0, n=120):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.3).astype(int)
    views = {
        "breasts": rng.choice(list("abcdefgh"), n),
        "mlo": rng.random(n) < 0.5,
        "nipple_distance": 10.0 * rng.integers(12, size=n),  # many gaps of exactly 20
    }
    return rng.standard_normal((n, 3)) + y[:, None], y, views


def slow_pairs(breasts, mlo, nipple_distance, max_gap=20):
    near = np.abs(nipple_distance[:, None] - nipple_distance) < max_gap
    return np.argwhere(near & (breasts[:, None] == breasts) & mlo[:, None] & ~mlo)


@pytest.mark.parametrize("max_gap", [0, 20, 35.5])
def test_pairs_match_a_search_of_all_rows(max_gap):
    views = candidates()[2]
    views["nipple_distance"][:5] = np.nan
    found = view_pairs(**views, max_gap=max_gap)
    assert sorted(found.tolist()) == slow_pairs(**views, max_gap=max_gap).tolist()


def test_the_gradient_matches_finite_differences():
    X, y, views = candidates()
    sign = (2.0 * y - 1) * (np.arange(len(y)) < 90)
    rest, at = (X, sign, view_pairs(**views), 0.7, 0.5), np.array([0.5, -1, 2, 0.3])
    numeric = approx_fprime(at, lambda weights: pairwise.objective(weights, *rest)[0])
    np.testing.assert_allclose(pairwise.objective(at, *rest)[1], numeric, atol=1e-6)


@pytest.mark.parametrize("table", [np.asarray, sparse.csr_array])
def test_the_fit_minimises_equation_1_as_written(table):
    X, y, views = candidates()
    first, second = slow_pairs(**views).T

    def equation_1(v):
        f = X @ v[:3] + v[3]
        labelled, d = np.log(1 + np.exp(-(2 * y - 1) * f))[:80], f[first] - f[second]
        both_sides = np.log(1 + np.exp(d)) + np.log(1 + np.exp(-d))
        return labelled.mean() + 2 * both_sides.mean() + v[:3] @ v[:3] / (2 * 0.5 * 80)

    model = PairwiseLogisticRegression(mu=2, C=0.5)
    model.fit(table(X), y, **views, unlabelled=np.arange(len(y)) >= 80)
    expected = minimize(equation_1, np.zeros(4)).x
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), expected, atol=1e-3)


def test_without_pairs_it_is_logistic_regression():
    X, y, views = candidates()
    peer = LogisticRegression(C=0.3, tol=1e-10).fit(X, y).predict_proba(X)
    for mu, rows in [(1, {}), (1, views | {"mlo": np.ones(len(y), bool)}), (0, views)]:
        model = PairwiseLogisticRegression(C=0.3, mu=mu).fit(X, y, **rows)
        np.testing.assert_allclose(model.predict_proba(X), peer, atol=1e-5)
        assert (model.n_pairs_ == 0) == (mu == 1)


def test_minus_one_is_benign_and_hidden_labels_are_never_read():
    X, y, views = candidates()
    hidden = np.arange(len(y)) % 3 == 0
    fits = [
        PairwiseLogisticRegression().fit(X, labels, **views, unlabelled=hidden).coef_
        for labels in (y, 2 * y - 1, *(np.where(hidden, blank, y) for blank in (np.nan, None, 7)))
    ]
    np.testing.assert_array_equal(fits, [fits[0]] * 5)


def test_cross_validation_builds_each_folds_pairs_from_its_own_rows():
    X, y, views = candidates()
    for routing in (False, True):
        with sklearn.config_context(enable_metadata_routing=routing):
            result = cross_validate(
                PairwiseLogisticRegression(), X, y, cv=KFold(3), params=views, return_estimator=True
            )
        for model, (train, _) in zip(result["estimator"], KFold(3).split(X), strict=True):
            assert model.n_pairs_ == len(slow_pairs(**{k: v[train] for k, v in views.items()}))


def test_a_transductive_variant_sees_the_test_rows_but_not_their_labels():
    X, y, views = candidates()
    seen = []

    class Spy(PairwiseLogisticRegression):
        def fit(self, X, y, **rows):
            seen.append(y[rows["unlabelled"]])
            return super().fit(X, y, **rows)

    test = np.arange(len(y)) % 2 == 0
    variants = {"all rows": Variant(Spy(), fit_rows=views, transductive=True)}
    cv = [(~test, test)]  # Masks serve as well as positions.
    scores = compare_models(variants, X, y, cv=cv, n_draws=5).predictions["all rows"]
    direct = PairwiseLogisticRegression().fit(X, y, **views, unlabelled=test)
    np.testing.assert_allclose(scores[test], direct.decision_function(X[test]), atol=1e-5)
    assert seen[0].tolist() == [0] * test.sum()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mlo": None}, "Pairs also need mlo"),
        ({"mlo": ["CC"] * 120}, "mlo must be True or False"),
        ({"breasts": [1, 2]}, "breasts has 2"),
        ({"unlabelled": np.ones(120, bool)}, "nothing to learn"),
        ({"unlabelled": np.arange(120)}, "unlabelled must be True or False"),
        ({"y": np.zeros(120)}, "only one class"),
        ({"y": np.full(120, np.nan)}, "NaN"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, views = candidates()
    with pytest.raises(ValueError, match=message):
        PairwiseLogisticRegression().fit(X, **{"y": y} | views | change)


def test_too_many_pairs_are_refused_before_they_are_built():
    with pytest.raises(InputError, match="25,000,000 pairs"):
        view_pairs(np.zeros(10_000), np.arange(10_000) % 2, np.zeros(10_000))


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning):
        PairwiseLogisticRegression(max_iter=1).fit(*candidates()[:2])
