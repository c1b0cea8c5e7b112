"""Every public estimator passes all of scikit-learn's checks."""

from functools import partial

import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from kit import models, selection
from tests.formats.interface import public_objects

BIG = 2**127  # a seed
NETWORK = selection.BayesianNetworkClassifier(hidden=(), n_samples=5, n_leaps=2)
TREES = selection.DiffusionTreeClassifier(n_sweeps=1, n_chains=1, random_state=BIG)
RANKERS = [selection.relieff, models.MultivariateSVC()]
ESTIMATORS = [
    models.IdBinner(),
    *map(models.MultivariateSVC, ["error", "roc_auc", "recall_at_k"]),  # one of each loss class
    models.PairwiseLogisticRegression(),
    models.PerBinClassifier(LogisticRegression()),
    models.QuartileClipper(),
    selection.AllFeaturesSVC(cv=2, random_state=BIG),
    selection.AutoSelectClassifier(cv=2, n_best=3, max_features=12, random_state=BIG),
    selection.BayesianNetworkClassifier(8, n_samples=10, n_leaps=3, random_state=BIG),
    selection.BayesianNetworkClassifier(8, n_components=3, n_samples=10, n_leaps=3),
    selection.FilterSVC(cv=2, random_state=BIG),
    TREES,
    selection.NetworkTreeClassifier(NETWORK, TREES, random_state=BIG),
    selection.SmallNetworkClassifier(NETWORK, fdr=0.7, random_state=BIG),
    selection.LambdaClassifier(8),
    selection.RelevanceKernelClassifier(8, random_state=BIG),
    selection.ProbeSelector(n_rounds=2),
    *[selection.ProbeSelector(ranker, fdr=0.7) for ranker in RANKERS],
]


def test_no_public_estimator_is_left_out():
    classes = [thing for thing in public_objects().values() if isinstance(thing, type)]
    assert {cls for cls in classes if issubclass(cls, BaseEstimator)} == set(map(type, ESTIMATORS))


@pytest.mark.filterwarnings("ignore")  # fits to noise collapse
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_no_check_fails(estimator, monkeypatch):
    # The checks fit some eighty times, so the search gets one recipe of each SVM.
    recipes = selection.AutoSelectClassifier._recipes

    def few(self, n_features):
        return list({r.model: r for r in recipes(self, n_features) if "SVM" in r.model}.values())

    monkeypatch.setattr(selection.AutoSelectClassifier, "_recipes", few)
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 30
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_the_selector_takes_many_classes_where_its_ranker_does():
    assert get_tags(selection.ProbeSelector(selection.relieff)).classifier_tags is None
    assert get_tags(selection.ProbeSelector(LogisticRegression())).classifier_tags.multi_class
    for ranker in (selection.fisher_score, partial(selection.weston_score, penalty=1)):
        assert not get_tags(selection.ProbeSelector(ranker)).classifier_tags.multi_class
