"""Cross-validate several models on the same folds, so that their scores can be compared."""

import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import track
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.parallel import Parallel, delayed

from kit.arrays import Floats, Ints, check_lengths, number_groups
from kit.data.columns import as_frame
from kit.errors import InputError
from kit.metrics.froc import WINDOW, Window
from kit.models.comparison import NOT_TESTED, Comparison, check_choices, compare_scores, labels_for
from kit.models.threads import one_thread
from kit.postprocess import odds_rerank
from kit.splits import PatientKFold, group_folds, patient_split
from kit.validation import check_count

# The factor by which a cross-validation's intervals are widened. Each of two folds is training data
# for the other, so a chance similarity between them raises both scores. Without signal this doubles
# the variance, which a bootstrap of fixed predictions does not capture.
CV_WIDENING_FACTOR = 2**0.5


@dataclass(frozen=True)
class Variant:
    """An estimator for `compare_models`, with its own features, fit arguments or postprocessing.

    Attributes
    ----------
    estimator : scikit-learn estimator
        The model to clone and fit in each fold.
    X : table, optional
        Features to use instead of the common ones, for the same rows.
    fit_rows : mapping, optional
        Keyword arguments of `fit` that have one value per row. Each fold gets its own rows of them.
    rerank : function of (scores, groups), optional
        A function that is applied to the scores of each test fold.
    transductive : bool
        Whether `fit` also receives the test rows, without their labels and marked by the argument
        `unlabelled`. In a pipeline only the last step gets that argument, so the earlier steps must
        not use the labels.
    probabilities : bool
        Whether to use `predict_proba` even if the estimator has a `decision_function`. This is
        implied if `rerank` is `odds_rerank`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> models = {"one column": Variant(GaussianNB(), X[:, [1]]), "all": GaussianNB()}
    >>> compare_models(models, X, y, n_jobs=1).difference("all").low > 0
    True
    """

    estimator: Any
    X: Any = None
    fit_rows: Mapping[str, ArrayLike] = field(default_factory=dict)
    rerank: Callable[[Floats, np.ndarray], ArrayLike] | None = None
    transductive: bool = False
    probabilities: bool = False


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    patients: ArrayLike | None = None,
    cv: Any = 5,
    metrics: Sequence[str] = ("auc",),
    baseline: str | None = None,
    images_per_patient: float | None = None,
    window: Window = WINDOW,
    n_draws: int = 1000,
    level: float = 0.95,
    n_jobs: int | None = -1,
    progress: bool | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Fit each model on the same training folds, and score it on the same held-out rows.

    Every model is cloned and fitted inside each fold, so put all preprocessing in its pipeline.

    Parameters
    ----------
    models : mapping from name to estimator or `Variant`
    X : table of shape (rows, features)
        Any table that the models accept. A polars or Arrow frame is converted to pandas.
    y : array of shape (rows,)
        The target. Binary labels are booleans, 0/1 or -1/+1, and the models receive them as 0/1.
    patients : array of shape (rows,), optional
        Each row's group. Folds keep a group together, and the bootstrap resamples whole groups. By
        default each row is its own group.
    cv : "half", a number of folds, a scikit-learn splitter, or a list of (train, test) positions
        "half" is a single split into two halves by group, as in the KDD report. No row may be
        tested twice. Folds that divide a group cause a warning.
    metrics : list of "froc", "auc" and "average_precision"
        Alternatively, give only "macro_auc" for a multiclass target, or only "r2" for regression.
    baseline : str, optional
        The model against which gains are measured. It defaults to the first one.
    images_per_patient, window
        The settings of `froc_score`. "froc" requires `images_per_patient`.
    n_draws, level
        The number of bootstrap samples, and the confidence level of the intervals.
    n_jobs : int
        The number of parallel fits, by default one per core. The results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown only in a terminal.
    random_state : int or None
        The seed of the split and of the bootstrap.

    Returns
    -------
    A `Comparison`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> models = {"guess": DummyClassifier(), "Bayes": GaussianNB()}
    >>> compare_models(models, X, y, n_jobs=1).difference("Bayes").low > 0.4
    True
    """
    check_choices(list(models), metrics, baseline, images_per_patient)
    X = as_frame(X)
    labels = labels_for(y, metrics)
    if labels.dtype == bool:
        labels = labels.astype(int)
    ids = np.arange(len(labels)) if patients is None else np.asarray(patients)
    check_lengths(y=labels, patients=number_groups(ids)[0])
    variants = {name: _as_variant(name, model, X, labels) for name, model in models.items()}
    splits = make_splits(cv, next(iter(variants.values())).X, labels, ids, random_state)
    folds = np.full(len(labels), NOT_TESTED)
    for number, (train, test) in enumerate(splits):
        if (folds[test] != NOT_TESTED).any():
            raise InputError("The folds test a row twice. Use folds whose test rows are distinct.")
        if len(np.unique(labels[train])) < 2:
            raise InputError(f"Fold {number + 1} has only one class to train on. Use other folds.")
        folds[test] = number
    if any(pd.Index(ids[test]).isin(ids[train]).any() for train, test in splits):
        warnings.warn(
            "These folds put rows of one group on both sides of a split, which can inflate every "
            "score. Set cv to a number of folds, or to a splitter that keeps groups together.",
            stacklevel=2,
        )

    by_fold = {name: [variant] * len(splits) for name, variant in variants.items()}
    predictions, seconds = fit_over_folds(
        by_fold, labels, splits, patients=ids, n_jobs=n_jobs, progress=progress
    )
    comparison = compare_scores(
        predictions,
        labels,
        patients=ids,
        folds=folds,
        metrics=metrics,
        baseline=baseline,
        images_per_patient=images_per_patient,
        window=window,
        n_draws=n_draws,
        level=level,
        random_state=random_state,
    )
    if len(splits) > 1:
        comparison = comparison.widened(CV_WIDENING_FACTOR, models)
    return replace(comparison, fit_seconds=seconds)


def fit_over_folds(
    variants: Mapping[str, Sequence[Variant]],
    y: np.ndarray,
    splits: Sequence[tuple[Ints, Ints]],
    *,
    patients: np.ndarray | None = None,
    n_jobs: int | None,
    progress: bool | None = False,
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Fit and score every model on every split, in parallel.

    `variants` maps each model's name to one `Variant` per split, with its `X` set. Return two dicts
    by name: the held-out scores, which are NaN for rows that are never tested, and the mean
    processor seconds per fit. Warnings from the fits are issued again with the model's name.
    """
    # There may be test rows beyond the end of `y`, because they need no label.
    n_rows = max(len(y), *(test.max(initial=0) + 1 for _, test in splits))
    patients = np.arange(n_rows) if patients is None else patients
    tasks = [
        (name, variant, *rows)
        for name, per_split in variants.items()
        for variant, rows in zip(per_split, splits, strict=True)
    ]
    results = Parallel(n_jobs=n_jobs if len(tasks) > 1 else 1, return_as="generator")(
        delayed(_fit_and_score)(variant, y, patients, train, test)
        for _, variant, train, test in tasks
    )
    if progress or (progress is None and sys.stderr.isatty()):
        # Rich's Jupyter display needs ipywidgets, but its terminal display works there too.
        console = Console(stderr=True, force_jupyter=False, force_terminal=True)
        results = track(results, "Fitting", total=len(tasks), console=console, transient=True)

    predictions: dict[str, Floats] = {}
    seconds = dict.fromkeys(variants, 0.0)
    raised: dict[str, type[Warning]] = {}
    for (name, *_, test), (scores, fit_time, caught) in zip(tasks, results, strict=True):
        if name not in predictions:
            predictions[name] = np.full((n_rows, *np.shape(scores)[1:]), np.nan)
        predictions[name][test] = scores
        seconds[name] += fit_time / len(splits)
        raised |= {f"{name}: {message}": category for message, category in caught}
    for message, category in raised.items():
        warnings.warn(message, category, stacklevel=3)
    return predictions, seconds


def _as_variant(name: str, model: Any, X: Any, labels: Ints) -> Variant:
    """Return `model` as a validated `Variant` whose `X` and `fit_rows` can be indexed by row."""
    variant = model if isinstance(model, Variant) else Variant(model)
    rerank = getattr(variant.rerank, "func", variant.rerank)  # Unwrap a functools.partial.
    if rerank is odds_rerank:
        variant = replace(variant, probabilities=True)
    if variant.probabilities and not hasattr(variant.estimator, "predict_proba"):
        raise InputError(
            f"{name!r} must give probabilities, but has no predict_proba. Wrap it in "
            "scikit-learn's CalibratedClassifierCV."
        )
    table = X if variant.X is None else as_frame(variant.X)
    table, *per_row, _ = indexable(table, *map(as_frame, variant.fit_rows.values()), labels)
    return replace(variant, X=table, fit_rows=dict(zip(variant.fit_rows, per_row, strict=True)))


def make_splits(
    cv: Any, X: Any, y: Ints, patients: np.ndarray, seed: int | None
) -> list[tuple[Ints, Ints]]:
    """Convert the `cv` argument of `compare_models` to a list of (train, test) positions."""
    is_binary = y.dtype.kind != "f" and y.max() <= 1
    if isinstance(cv, str):
        if cv != "half":
            raise InputError(f"cv must be 'half', a number of folds or a splitter, not {cv!r}.")
        if is_binary:
            return [patient_split(y, patients, random_state=seed)]
        return make_splits(2, X, y, patients, seed)[:1]
    if isinstance(cv, int | np.integer):
        check_count("cv", cv, 2)
        if not is_binary:
            strata = np.zeros(len(y), int) if y.dtype.kind == "f" else y
            rng = np.random.default_rng(seed)
            return group_folds(strata, number_groups(patients)[0], rng, int(cv))
        cv = PatientKFold(int(cv), shuffle=True, random_state=seed)
    if not hasattr(cv, "split"):
        rows = np.arange(len(y))  # Indexing these converts masks to positions.
        return [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    # Those of scikit-learn's splitters that ignore groups warn when they receive them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn.model_selection")
        return list(cv.split(X, y, patients))


def predict_scores(model: Any, X: Any, y: np.ndarray, *, probabilities: bool) -> Floats:
    """Return a fitted model's scores for `X`, in the form that suits the target `y`.

    A numeric or binary target gets one score per row, and a multiclass target one column per class.
    """
    if y.dtype.kind == "f":
        return model.predict(X)
    by_margin = hasattr(model, "decision_function") and not probabilities
    scores = model.decision_function(X) if by_margin else model.predict_proba(X)
    if y.max() <= 1:
        return scores if by_margin else scores[:, 1]
    # The training rows may have lacked a class.
    all_classes = np.full((len(scores), y.max() + 1), -np.inf if by_margin else 0.0)
    all_classes[:, model.classes_] = (
        scores if scores.ndim == 2 else np.column_stack([-scores, scores])
    )
    return all_classes


def _fit_and_score(
    variant: Variant, y: Ints, patients: np.ndarray, train: Ints, test: Ints
) -> tuple[ArrayLike, float, list[tuple[str, type[Warning]]]]:
    """Fit one variant on one split, and return its test scores, fitting time and warnings.

    The warnings are returned because those issued in a worker process would be lost.
    """
    fit_positions = np.concatenate([train, test]) if variant.transductive else train
    labels = np.pad(y[train], (0, len(fit_positions) - len(train)))
    per_row = {
        name: _safe_indexing(values, fit_positions) for name, values in variant.fit_rows.items()
    }
    if variant.transductive:
        steps = getattr(variant.estimator, "steps", None)
        prefix = ""
        if steps and not get_config()["enable_metadata_routing"]:
            prefix = f"{steps[-1][0]}__"
        per_row[f"{prefix}unlabelled"] = np.arange(len(fit_positions)) >= len(train)
    X_train, X_test = _safe_indexing(variant.X, fit_positions), _safe_indexing(variant.X, test)
    with one_thread(), warnings.catch_warnings(record=True) as caught:
        start = time.process_time()
        model = clone(variant.estimator).fit(X_train, labels, **per_row)
        fit_time = time.process_time() - start
        scores = predict_scores(model, X_test, y, probabilities=variant.probabilities)
    if variant.rerank is not None:
        scores = np.asarray(variant.rerank(scores, patients[test]))
    return scores, fit_time, [(str(warning.message), warning.category) for warning in caught]
