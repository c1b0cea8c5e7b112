"""Compare several models' scores for the same held-out rows, with paired bootstrap intervals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kit.arrays import Floats, Ints, as_binary, as_scores, as_vector, check_lengths, number_groups
from kit.data.columns import as_frame
from kit.errors import InputError, did_you_mean
from kit.metrics.bootstrap import (
    SCORERS,
    MetricContext,
    WeightedMetric,
    draw_weights,
    mean_of_defined,
)
from kit.metrics.estimate import Estimate
from kit.metrics.froc import WINDOW, Window

METRIC_NAMES = {
    "froc": "FROC",
    "auc": "AUC",
    "average_precision": "average precision",
    "macro_auc": "mean AUC",
    "r2": "R²",
}
NOT_TESTED = -1  # The fold number of a row that is in no test fold.


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The scores of several models, as returned by `compare_models` or `compare_scores`.

    A model's score is the mean of its scores on the separate folds. The confidence interval comes
    from resampling groups with the fitted models held fixed, and a difference uses the same samples
    for both models. `compare_models` widens the intervals of a cross-validation, because its folds
    are not independent.

    Attributes
    ----------
    baseline : str
        The model against which gains are measured.
    level : float
        The confidence level of the intervals.
    fit_seconds : mapping
        Each model's mean processor time per fit.
    predictions : DataFrame with one column per model
        Each row's held-out score, or NaN if the row was only used for training. For a multiclass
        target, it is the number of the most probable class.
    folds : array of shape (rows,)
        The fold in which each row was tested, or -1.
    fold_scores : DataFrame
        The score on each fold, in the columns `model`, `metric`, `fold` and `value`.

    Examples
    --------
    >>> result = compare_scores({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}, [0, 1, 0, 1])
    >>> result.estimate("b").value, result.difference("b", "a").value
    (1.0, 0.25)
    """

    baseline: str
    predictions: pd.DataFrame
    folds: Ints
    fold_scores: pd.DataFrame
    level: float
    _draws: Mapping[tuple[str, str], Floats]  # Each score, followed by its bootstrap draws.
    fit_seconds: Mapping[str, float] = field(default_factory=dict)
    _width_factors: Mapping[str, float] = field(default_factory=dict)
    _window: Window = WINDOW

    @property
    def models(self) -> list[str]:
        return list(self.predictions.columns)

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for _, metric in self._draws))

    def estimate(self, model: str, *, metric: str | None = None) -> Estimate:
        """Return one model's score with its interval. `metric` defaults to the first metric."""
        draws = self._get_draws(model, metric)
        if model in self._width_factors:
            # Widening must not take the interval beyond the scores that are possible.
            limits = {"r2": (-np.inf, 1), "froc": (0, self._window[1] - self._window[0])}
            draws = np.clip(draws, *limits.get(metric or self.metrics[0], (0, 1)))
        return self._with_interval(draws)

    def difference(
        self, model: str, baseline: str | None = None, *, metric: str | None = None
    ) -> Estimate:
        """Return the score of `model` minus that of `baseline`, with a paired interval."""
        gains = self._get_draws(model, metric) - self._get_draws(baseline or self.baseline, metric)
        return self._with_interval(gains)

    def to_frame(self) -> pd.DataFrame:
        """Return the scores, gains and intervals, with one row per model and metric."""
        rows = []
        for model, metric in self._draws:
            score, gain = self.estimate(model, metric=metric), self.difference(model, metric=metric)
            rows.append([model, metric, score.value, *score.interval, gain.value, *gain.interval])
        columns = ["model", "metric", "value", "low", "high", "gain", "gain_low", "gain_high"]
        frame = pd.DataFrame(rows, columns=columns)
        if self.fit_seconds:
            frame["fit_seconds"] = frame["model"].map(self.fit_seconds)
        return frame

    def table(self, *, digits: int = 4) -> pd.DataFrame:
        """Return a formatted table of each model's scores and its gain on the first metric."""
        rows = {}
        for model in self.models:
            row = {
                METRIC_NAMES[metric]: f"{self.estimate(model, metric=metric).value:.{digits}f}"
                for metric in self.metrics
            }
            gain = f"{self.difference(model):+.{digits}f}" if model != self.baseline else "baseline"
            row[f"gain in {METRIC_NAMES[self.metrics[0]]} ({self.level:.0%} interval)"] = gain
            if model in self.fit_seconds:
                row["fit seconds"] = f"{self.fit_seconds[model]:.1f}"
            rows[model] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def widened(self, factor: float, models: Iterable[str]) -> "Comparison":
        """Return a copy in which these models' intervals and differences are `factor` as wide."""
        return replace(self, _width_factors=dict.fromkeys(models, factor))

    def __repr__(self) -> str:
        return self.table().to_string()

    def _repr_html_(self) -> str:
        return str(self.table().to_html())

    def _with_interval(self, draws: Floats) -> Estimate:
        """Convert a score followed by its bootstrap draws to an `Estimate`."""
        return Estimate.from_draws(draws[0], draws[1:], self.level)

    def _get_draws(self, model: str, metric: str | None) -> Floats:
        """Return a model's score followed by its bootstrap draws, widened if that was requested."""
        metric = metric or self.metrics[0]
        for name, known in ((model, self.models), (metric, self.metrics)):
            if name not in known:
                raise InputError(f"The comparison has no {name!r}.{did_you_mean(name, known)}")
        draws = self._draws[model, metric]
        if model in self._width_factors:
            return draws[0] + self._width_factors[model] * (draws - draws[0])
        return draws


def compare_scores(
    scores: Mapping[str, ArrayLike] | pd.DataFrame,
    y: ArrayLike,
    *,
    patients: ArrayLike | None = None,
    folds: ArrayLike | None = None,
    metrics: Sequence[str] = ("auc",),
    baseline: str | None = None,
    images_per_patient: float | None = None,
    window: Window = WINDOW,
    n_draws: int = 1000,
    level: float = 0.95,
    random_state: int | None = 0,
) -> Comparison:
    """Compare predictions that have already been computed, and return a `Comparison`.

    Parameters
    ----------
    scores : mapping from model name to array of shape (rows,), or a table with one column per model
        Each model's score for every row. A table may be a pandas, polars or Arrow frame.
    y : array of shape (rows,)
        The target.
    folds : array of shape (rows,), optional
        The parts to score separately, such as folds or sources. Rows numbered -1 are left out, and
        so is any part that has only one class.
    patients, metrics, baseline, images_per_patient, window, n_draws, level, random_state
        These are as for `compare_models`.

    Examples
    --------
    >>> scores = {"chance": [0, 0, 0, 0], "model": [1, 2, 3, 4]}
    >>> compare_scores(scores, [0, 1, 0, 1]).difference("model").value
    0.25
    """
    scores = as_frame(scores)
    baseline = check_choices(list(scores), metrics, baseline, images_per_patient)
    labels = labels_for(y, metrics)
    group = np.arange(len(labels)) if patients is None else number_groups(patients)[0]
    fold = np.zeros(len(labels), int) if folds is None else _fold_numbers(folds)
    by_class = "macro_auc" in metrics
    if by_class:
        columns = {name: _class_scores(scores[name], labels.max() + 1) for name in scores}
    else:
        columns = {name: as_vector(scores[name], "The score") for name in scores}
    quoted = {repr(name): column for name, column in columns.items()}
    check_lengths(y=labels, patients=group, folds=fold, **quoted)

    tested = fold != NOT_TESTED
    parts = {k: fold == k for k in np.unique(fold[tested]).tolist()}
    parts = {k: rows for k, rows in parts.items() if labels[rows].min() < labels[rows].max()}
    if not parts:
        raise InputError("No fold can be scored, because none has both positive and negative rows.")
    tested_groups, renumbered = np.unique(group[tested], return_inverse=True)
    group = np.full(len(group), NOT_TESTED)
    group[tested] = renumbered

    context = MetricContext(len(tested_groups), images_per_patient or 1.0, window)

    def score_folds(values: np.ndarray, metric: str) -> list[WeightedMetric]:
        return [
            SCORERS[metric](labels[rows], values[rows], group[rows], context)
            for rows in parts.values()
        ]

    scorers = {(name, m): score_folds(columns[name], m) for name in columns for m in metrics}
    unit_weights = np.ones((len(tested_groups), 1))
    values = {key: [score(unit_weights)[0] for score in scorers[key]] for key in scorers}
    draws = {key: [np.mean(values[key], keepdims=True)] for key in scorers}
    n_corners = 2 * max(rows.sum() for rows in parts.values()) + 2
    rng = np.random.default_rng(random_state)
    for weights in draw_weights(len(tested_groups), n_draws, rng, n_corners=n_corners):
        for key, fold_metrics in scorers.items():
            draws[key].append(mean_of_defined([score(weights) for score in fold_metrics]))

    fold_scores = [(*key, k, v) for key in values for k, v in zip(parts, values[key], strict=True)]
    return Comparison(
        baseline=baseline,
        predictions=pd.DataFrame(
            {n: _most_probable_class(v) if by_class else v for n, v in columns.items()}, dtype=float
        ),
        folds=fold,
        fold_scores=pd.DataFrame(fold_scores, columns=["model", "metric", "fold", "value"]),
        level=level,
        _draws={key: np.concatenate(blocks) for key, blocks in draws.items()},
        _window=window,
    )


def labels_for(y: ArrayLike, metrics: Sequence[str]) -> np.ndarray:
    """Return the target as floats for "r2", class numbers for "macro_auc", or else booleans."""
    if "r2" in metrics:
        return as_scores(y)
    if "macro_auc" in metrics:
        numbers = pd.factorize(as_vector(y, "The label"), sort=True)[0]
        if (numbers < 0).any():
            raise InputError(f"The label at position {numbers.argmin()} is missing.")
        return numbers
    return as_binary(y)


def _class_scores(scores: ArrayLike, n_classes: int) -> np.ndarray:
    """Return scores of shape (rows, classes). For two classes, the second one's scores suffice."""
    array = np.asarray(as_frame(scores))
    if n_classes == 2 and array.ndim == 1:
        array = np.column_stack([-array, array])
    if array.shape[1:] != (n_classes,):
        raise InputError("macro_auc takes a column of scores for each class, in sorted order.")
    return array


def _most_probable_class(scores: Floats) -> Floats:
    """Return the number of each row's highest-scoring class, or NaN for a row without scores."""
    return np.where(np.isnan(scores[:, 0]), np.nan, scores.argmax(axis=1))


def _fold_numbers(folds: ArrayLike) -> Ints:
    """Convert fold labels to integers. Whole numbers keep their value, and missing ones get -1."""
    folds = as_vector(folds, "The fold")
    numbers = pd.Series(folds).infer_objects()
    if numbers.dtype.kind in "iuf" and (numbers.fillna(NOT_TESTED) % 1 == 0).all():
        return numbers.fillna(NOT_TESTED).to_numpy(int)
    return pd.factorize(folds, sort=True)[0]


def check_choices(
    models: list[str], metrics: Sequence[str], baseline: str | None, images: float | None
) -> str:
    """Validate the options of a comparison before any fitting, and return the baseline's name."""
    if not models or not metrics:
        raise InputError("A comparison needs at least one model and one metric.")
    if isinstance(metrics, str) or not set(metrics) <= set(METRIC_NAMES):
        raise InputError(
            f"metrics must be a list of names from {list(METRIC_NAMES)}, not {metrics!r}."
        )
    if len(set(metrics)) > 1 and {"macro_auc", "r2"} & set(metrics):
        raise InputError(
            "macro_auc (for a multiclass target) and r2 (for a numeric target) cannot be "
            "combined with other metrics. Give only one metric."
        )
    if "froc" in metrics and not (images and images > 0):
        raise InputError("FROC counts false alarms per image: give images_per_patient.")
    if baseline is not None and baseline not in models:
        raise InputError(
            f"The baseline {baseline!r} is not one of the models.{did_you_mean(baseline, models)}"
        )
    return baseline or models[0]
