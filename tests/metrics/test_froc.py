"""Test the FROC curve, its area and its scikit-learn scorer."""

import inspect
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from kit.errors import InputError
from kit.metrics import (
    froc_band,
    froc_curve,
    froc_difference,
    froc_interval,
    froc_score,
    froc_scorer,
)
from kit.simulate import make_cohort
from kit.splits import PatientKFold
from tests import oracles


def curve(rows, **counts):
    """Return the FROC curve of rows given as (patient, label, score)."""
    patients, y, scores = zip(*rows, strict=True)
    return froc_curve(y, scores, patients, **counts)


def points(froc):
    return list(zip(froc.rate, froc.sensitivity, strict=True))


def test_a_healthy_patients_alarm_counts():
    rows = [("A", 1, 0.9), ("B", 0, 0.95)]
    assert points(curve(rows, n_images=8)) == [(0, 0), (1 / 8, 0), (1 / 8, 1)]


@pytest.mark.parametrize(
    "counts",
    [
        {"n_images": 12},
        {"images_per_patient": 4, "n_patients": 3},
        {"images_per_patient": {"C": 4, "B": 6, "A": 2}},
    ],
)
def test_images_without_rows_count(counts):
    assert points(curve([("A", 1, 0.9), ("B", 0, 0.95)], **counts))[-1] == (1 / 12, 1)


def test_a_benign_candidate_of_a_cancer_patient_is_no_hit():
    froc = curve([("A", 0, 0.9), ("A", 1, 0.8)], n_images=1)
    assert (froc.sensitivity_at(0.5), froc.sensitivity_at(1)) == (0, 1)


def test_a_second_hit_is_neither_gain_nor_alarm():
    rows = [("A", 1, 0.95), ("A", 1, 0.1), ("B", 0, 0.5)]
    assert points(curve(rows, n_images=8)) == [(0, 0), (0, 1), (1 / 8, 1)]


@pytest.mark.parametrize("step", [1, -1])
def test_ties_form_one_segment(step):
    assert curve([("A", 1, 0.5), ("B", 0, 0.5)][::step], n_images=1).area() == pytest.approx(0.025)


def test_ids_that_only_look_alike_are_different_patients():
    assert curve([("007", 1, 3), ("07", 1, 2), ("7", 1, 1)], images_per_patient=4).n_images == 12


@pytest.mark.parametrize("seed", range(150))
def test_agrees_with_counting_at_every_threshold(seed):
    y, scores, patients = oracles.random_screen(seed)
    rng = np.random.default_rng([seed, 1])
    lesions = rng.integers(2, size=len(y)) if seed % 2 else None
    targets = list(patients if lesions is None else zip(patients, lesions, strict=True))
    n_images = int(rng.integers(1, 30))
    n_positives = len({t for t, hit in zip(targets, y, strict=True) if hit}) + seed % 3
    slow = oracles.froc_points(y, scores, targets, n_images, n_positives)

    order = rng.permutation(len(y))
    fast = froc_curve(
        np.where(y, 1, -1)[order],
        scores[order],
        patients[order],
        n_images=n_images,
        n_positives=n_positives,
        lesions=None if lesions is None else lesions[order],
    )
    for window in [(0.2, 0.3), (0, 50), tuple(np.sort(rng.uniform(0, 2, 2)))]:
        assert fast.area(window) == pytest.approx(oracles.area(slow, *window))
    for rate in [Fraction(k, 2 * n_images) for k in range(12)]:
        assert fast.sensitivity_at(float(rate)) == pytest.approx(oracles.height(slow, rate))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_true": [0, 0]}, "sensitivity is undefined"),
        ({"y_true": [], "y_score": [], "patients": []}, "sensitivity is undefined"),
        ({"y_true": ["yes", "no"]}, "Labels must be"),
        ({"y_true": [1, 2]}, "Labels must be"),
        ({"y_true": pd.array([True, None], dtype="boolean")}, "Labels must be"),
        ({"y_score": [0.5, np.nan]}, "position 1 is NaN"),
        ({"y_score": [[0, 1], [1, 0]]}, "one value per row"),
        ({"patients": ["A", None]}, "position 1 is missing"),
        ({"patients": ["A"]}, "patients has 1"),
        ({"n_images": None}, "give n_images or images_per_patient"),
        ({"images_per_patient": 4}, "give n_images or images_per_patient"),
        ({"n_images": 0}, "above zero"),
        ({"n_images": None, "images_per_patient": {"A": 4}}, "lacks patient B"),
        ({"n_images": None, "images_per_patient": pd.Series(4, list("AAB"))}, "exactly once"),
        ({"n_images": None, "images_per_patient": {"A": 4, "B": 4}, "n_patients": 3}, "every"),
        ({"n_positives": 0}, "rows show 1 cancer patient"),
        ({"n_positives": 3, "n_patients": 2}, "cannot be 3 patients with cancer among 2"),
        ({"n_patients": 1}, "rows show 2"),
        ({"lesions": [None, None]}, "has no lesion"),
        ({"window": (0.3, 0.2)}, "window"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"y_true": [1, 0], "y_score": [2, 1], "patients": ["A", "B"], "n_images": 8}
    with pytest.raises(InputError, match=message):
        froc_score(**good | change)


@pytest.mark.parametrize(
    "function", [froc_curve, froc_score, froc_interval, froc_difference, froc_band]
)
def test_signatures_list_their_keywords(function):
    parameters = inspect.signature(function).parameters
    for name in ["n_images", "images_per_patient", "n_patients", "lesions", "n_positives"]:
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters.values())


def test_patients_reach_the_scorer_and_the_inner_splitter():
    cohort = make_cohort(n_patients=150, random_state=0)
    X, y, patients = cohort.X[:, :20], cohort.y, cohort.patients

    def by_hand(model, rows):
        scores = model.decision_function(X[rows])
        return froc_score(y[rows], scores, patients[rows], images_per_patient=4)

    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": PatientKFold(2), "scoring": froc_scorer(images_per_patient=4)}
        search = GridSearchCV(LogisticRegression(), {"C": [0.01]}, **options)
        keep = {"return_estimator": True, "return_indices": True}
        result = cross_validate(search, X, y, params={"groups": patients}, **options, **keep)

    fitted, train, test = result["estimator"][0], *(i[0] for i in result["indices"].values())
    assert result["test_score"][0] == by_hand(fitted, test)
    inner = [
        by_hand(LogisticRegression(C=0.01).fit(X[train[a]], y[train[a]]), train[b])
        for a, b in PatientKFold(2).split(train, y[train], patients[train])
    ]
    assert fitted.best_score_ == pytest.approx(np.mean(inner))


def test_the_scorer_refuses_to_exist_where_it_could_only_give_nan():
    with pytest.raises(InputError, match="enable_metadata_routing"):
        froc_scorer(images_per_patient=4)
