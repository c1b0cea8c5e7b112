"""Test `compare_models` and `compare_scores` against scikit-learn and explicit resampling."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, get_scorer, r2_score, roc_auc_score
from sklearn.model_selection import BaseCrossValidator, KFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from kit.data import encode_table
from kit.errors import InputError
from kit.metrics import froc_score
from kit.models import PairwiseLogisticRegression, Variant, compare_models, compare_scores
from kit.models.pipeline import default_pipeline
from kit.postprocess import odds_rerank, pool_rerank
from kit.splits import PatientKFold, patient_split

rng = np.random.default_rng(0)
PATIENTS = np.repeat(np.arange(80), 5)
Y = ((PATIENTS < 30) & (rng.random(400) < 0.5)).astype(int)
X = rng.normal(size=(400, 6)) + Y[:, None] * [1, 0.5, 0, 0, 0, 0]
compare = partial(compare_models, X=X, y=Y, patients=PATIENTS, n_jobs=1, n_draws=50)


def test_scores_are_scikit_learns_fold_by_fold():
    models = {
        "selected": make_pipeline(SelectKBest(k=2), LogisticRegression()),
        "tied": KNeighborsClassifier(),
    }
    result = compare(models, cv=4, metrics=["auc", "average_precision"])
    cv = PatientKFold(4, random_state=0)
    for name, model in models.items():
        for metric, scoring in (("auc", "roc_auc"), ("average_precision", "average_precision")):
            expected = cross_val_score(model, X, Y, groups=PATIENTS, cv=cv, scoring=scoring)
            assert result.estimate(name, metric=metric).value == pytest.approx(expected.mean())
    frame = result.to_frame().set_index(["model", "metric"])
    gain = frame["value"]["tied"] - frame["value"]["selected"]
    assert frame["gain"]["tied"].tolist() == pytest.approx(gain.tolist())


def test_a_variant_gets_its_columns_rows_and_reranker():
    weights, rerank = np.arange(400) % 7, partial(pool_rerank, pool_size=60)
    variant = Variant(LogisticRegression(), X[:, :2], {"sample_weight": weights}, rerank)
    result = compare({"v": variant}, cv="half", metrics=["froc"], images_per_patient=2)
    train, test = patient_split(Y, PATIENTS, random_state=0)
    model = LogisticRegression().fit(X[train, :2], Y[train], sample_weight=weights[train])
    scores = rerank(model.decision_function(X[test, :2]), PATIENTS[test])
    expected = froc_score(Y[test], scores, PATIENTS[test], images_per_patient=2)
    assert result.estimate("v").value == pytest.approx(expected)
    assert result.predictions["v"].isna().to_numpy().nonzero()[0].tolist() == train.tolist()


@pytest.mark.parametrize("metric", ["auc", "average_precision"])
def test_paired_intervals_agree_with_weighting_patients_by_hand(metric):
    measure = {"auc": roc_auc_score, "average_precision": average_precision_score}[metric]
    a, b, draws = X[:, 0].round(1), X[:, 1], np.random.default_rng(5)
    gains = []
    for _ in range(40):
        weight = np.bincount(draws.integers(80, size=80), minlength=80)[PATIENTS]
        gains.append(measure(Y, a, sample_weight=weight) - measure(Y, b, sample_weight=weight))
    options = {"patients": PATIENTS, "metrics": [metric], "n_draws": 40, "random_state": 5}
    result = compare_scores({"b": b, "a": a}, Y, **options)
    assert result.difference("a").interval == pytest.approx(np.quantile(gains, [0.025, 0.975]))


def test_parts_are_scored_apart_and_one_class_parts_left_out():
    result = compare_scores({"m": [1, 2, 11, 12, 5]}, [0, 1, 0, 1, 0], folds=list("aabbc"))
    assert result.fold_scores["value"].tolist() == [1, 1]


@pytest.mark.parametrize("window", [(0.2, 0.3), (0, 8)])
def test_widening_keeps_a_froc_score_and_stays_within_its_window(window):
    options = {"metrics": ["froc"], "images_per_patient": 0.5, "window": window}
    result = compare({"m": LogisticRegression()}, cv=2, **options)
    area = result.estimate("m")
    assert area.value == pytest.approx(result.fold_scores["value"].mean())
    assert area.low < area.high <= window[1] - window[0] + 1e-9


def test_a_missing_label_is_not_a_class():
    with pytest.raises(InputError, match="position 2 is missing"):
        compare_scores({"m": np.eye(3)}, [0, 1, np.nan], metrics=["macro_auc"])


def test_folds_that_divide_a_patient_get_a_warning():
    with pytest.warns(UserWarning, match="both sides"):
        compare({"plain": LogisticRegression()}, cv=KFold(2, shuffle=True, random_state=0))


def test_a_transductive_model_works_at_the_end_of_a_pipeline():
    rows = {"breasts": PATIENTS, "mlo": np.arange(400) % 2, "nipple_distance": X[:, 5]}
    piped = Pipeline([("nothing", "passthrough"), ("pairs", PairwiseLogisticRegression())])
    models = {
        "bare": Variant(piped[-1], fit_rows=rows, transductive=True),
        "piped": Variant(piped, None, {f"pairs__{k}": v for k, v in rows.items()}, None, True),
    }
    predictions = compare(models, cv=2).predictions
    assert predictions["piped"].equals(predictions["bare"])


@pytest.mark.parametrize("cv", ["half", 3])
@pytest.mark.parametrize(
    ("metric", "y", "model"),
    [
        ("r2", X[:, 0] + X[:, 1] ** 2, LinearRegression()),
        ("r2", Y, LinearRegression()),
        ("macro_auc", np.where(Y, "yes", "no"), LinearSVC()),
        ("macro_auc", Y, KNeighborsClassifier()),
        ("macro_auc", np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1]), KNeighborsClassifier()),
    ],
)
def test_every_kind_of_target_takes_every_kind_of_split(metric, y, model, cv):
    result = compare({"model": model}, y=y, cv=cv, metrics=[metric])
    test = result.folds == 0
    assert not set(PATIENTS[test]) & set(PATIENTS[~test])
    assert test.mean() == pytest.approx(1 / 2 if cv == "half" else 1 / 3, abs=0.03)
    fitted = clone(model).fit(X[~test], y[~test])
    if metric == "r2":
        expected = r2_score(y[test], fitted.predict(X[test]))
    else:
        scorer = get_scorer("roc_auc" if len(set(y)) == 2 else "roc_auc_ovr")
        expected = scorer(fitted, X[test], y[test])
    assert result.fold_scores["value"][0] == pytest.approx(expected)


def test_workers_change_nothing_and_pass_their_warnings_on():
    models = {"unconverged": LogisticRegression(max_iter=1), "plain": LogisticRegression()}
    frames = []
    for n_jobs in (1, 2):
        with pytest.warns(ConvergenceWarning, match="unconverged"):
            frames.append(compare(models, cv=2, n_jobs=n_jobs))
    pd.testing.assert_frame_equal(frames[0].predictions, frames[1].predictions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["froc"]}, "images_per_patient"),
        ({"metrics": "auc"}, "a list of names from"),
        ({"metrics": ["r2"], "cv": 1}, "2 or more"),
        ({"baseline": "plian"}, "Did you mean 'plain'"),
        ({"cv": ShuffleSplit(random_state=0)}, "twice"),
    ],
)
def test_bad_options_are_refused_before_fitting(options, message):
    with pytest.raises(InputError, match=message):
        compare({"plain": None}, **options)


@pytest.mark.parametrize("model", ["linear", "boosting"])
@pytest.mark.parametrize("column", ["number", "blank", "category", "date", "flag"])
def test_the_default_pipeline_learns_from_every_kind_of_column(model, column):
    telling = {
        "number": np.where(Y, 1.0, -1),
        "blank": np.where(Y, np.inf, X[:, 2]),
        "category": pd.Categorical(np.where(Y, "a", None)),
        "date": pd.to_datetime(Y * 86_400 * 300, unit="s", utc=True),
        "flag": pd.array(Y == 1, dtype="boolean"),
    }
    table = pd.DataFrame(
        {"x": telling[column], "empty": np.nan, "id": [f"id{i}" for i in range(400)]}
    )
    table, text = encode_table(table)
    pipeline = default_pipeline(text, boosting=model == "boosting")
    assert compare({"m": pipeline}, X=table, cv=2).estimate("m").value > 0.99


@pytest.mark.parametrize("kind", [float, object, "Float64"])
def test_fold_numbers_keep_their_meaning_whatever_their_type(kind):
    folds = pd.Series([3, 3, 7, 7, -1, -1]).astype(kind)
    result = compare_scores({"m": [2, 5, 0, 1, 9, 0]}, [0, 1, 0, 1, 0, 1], folds=folds)
    assert (result.estimate("m").value, result.folds.tolist()) == (1, [3, 3, 7, 7, -1, -1])


@pytest.mark.parametrize("rerank", [odds_rerank, partial(odds_rerank, tie_break=None)])
def test_reranking_by_odds_gets_probabilities(rerank):
    rng = np.random.default_rng(0)
    X, y, patients = rng.normal(size=(80, 2)), np.arange(80) % 3 == 0, np.arange(80) // 2
    models = {
        "raw": Variant(LogisticRegression(), probabilities=True),
        "odds": Variant(LogisticRegression(), rerank=rerank),
    }
    result = compare_models(models, X, y, patients=patients, n_jobs=1)
    rows = result.folds == 0
    expected = odds_rerank(result.predictions["raw"][rows], patients[rows])
    assert result.predictions["odds"][rows].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="'svm' must give probabilities"):
        compare_models({"svm": Variant(LinearSVC(), rerank=rerank)}, X, y)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("base", [object, BaseCrossValidator])
def test_a_splitter_of_ones_own_gets_the_table_and_the_patients(base):
    class BySign(base):
        def get_n_splits(self, X=None, y=None, groups=None):
            return 1

        def split(self, X, y=None, groups=None):
            tested = np.isin(groups, groups[X[:, 1] > 0])
            yield np.flatnonzero(~tested), np.flatnonzero(tested)

    X = np.column_stack([np.arange(40) % 2, np.arange(40) - 20])
    options = {"patients": np.arange(40) // 4, "n_jobs": 1}
    result = compare_models({"m": LogisticRegression()}, X, X[:, 0], cv=BySign(), **options)
    assert result.folds.tolist() == [-1] * 20 + [0] * 20
    assert compare_models({"m": LogisticRegression()}, X, X[:, 0], cv=KFold(2), **options)
