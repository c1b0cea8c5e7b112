"""Record what one run of a notebook fitted and predicted, to tell what each score depends on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kit.arrays import Bools, Ints
from kit.leakage.notebook import advice
from kit.leakage.notebook.row_lineage import (
    MANY_SEEN,
    Lineage,
    PipelineStep,
    RowPath,
    Rows,
    distinctive,
    fingerprints,
    share_seen,
)
from kit.leakage.notebook.skill import as_labels, last_column, skill_of
from kit.leakage.notebook.source import Place

MOST_PREDICTIONS = 50  # that wait for a score
MOST_RESAMPLINGS = 10  # to look back over
MATERIAL_MEMORY = 0.02  # of the AUC, when duplicates are left out of the test rows
MANY_SYNTHETIC = 0.05  # of the scored rows
SAME_RANKING = 0.99  # the AUC above which scored values count as a thresholded prediction
# The attribute that holds the number of an estimator's fit. It survives copying and pickling.
FIT_NUMBER = "_kit_fit"


class Metric(NamedTuple):
    """The notebook's own metric: its name, its value, and its function if that is known."""

    name: str
    value: float
    function: Callable[..., Any] | None


@dataclass(frozen=True)
class Fault:
    """The call `name` at `place` saw or made this `share` of the scored rows."""

    advice: advice.Advice
    name: str
    place: Place
    share: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """The `values` that a model predicted for some `rows`."""

    values: np.ndarray
    rows: Rows
    model: int = 0  # identifies the fit; 0 if the fit was not seen
    training: bool = False  # whether these are exactly the rows that the model was fitted on
    faults: tuple[Fault, ...] = ()
    is_duplicate: Bools | None = None  # for each row, whether it equals a training row
    place: Place | None = None


@dataclass(frozen=True, eq=False)
class ObservedSplit:
    """One division into training and test rows, made by the function or splitter `name`.

    `train` and `test` number the rows by their pandas index if they have one, or else by position.
    """

    labels: np.ndarray  # of the test rows
    all_labels: np.ndarray  # before the split
    train: Ints
    test: Ints
    place: Place
    name: str

    @classmethod
    def of(cls, y: Any, train: Ints, test: Ints, place: Place, name: str) -> Self:
        """Describe the split of the labels `y` into these positions."""
        labels = as_labels(y)
        has_index = isinstance(y, pd.Series | pd.DataFrame) and y.index.dtype.kind == "i"
        numbers = y.index.to_numpy() if has_index else np.arange(len(labels))
        return cls(labels[test], labels, numbers[train], numbers[test], place, name)

    @staticmethod
    def keeps_groups(name: str) -> bool:
        """Whether the splitter of this name keeps the rows of a group together."""
        return "Group" in name or name == "PatientKFold"


@dataclass(frozen=True, eq=False)
class Score:
    """One score that the notebook computed.

    `value` and `chance` are in the notebook's `metric`. `skill` is an AUC or a balanced accuracy,
    as `measure` says, with the standard `error` that it would have by chance. `prediction` is None
    if the scored values could not be traced to a model.
    """

    place: Place
    metric: str
    value: float
    chance: float
    measure: str
    skill: float
    error: float
    skill_on_new_rows: float  # without the rows that equal a training row; NaN if unknown
    truth: Ints  # the labels, numbered in sorted order
    prediction: Prediction | None
    split: ObservedSplit | None
    suspect: tuple[str, Place] | None  # the last call that used the labels and is not a model
    loaded: tuple[str, Place] | None  # the last model that was loaded but not fitted by this run
    source: str  # "metric", "folds", "search", "by hand", or "unscored" for a bare prediction

    @property
    def is_traced(self) -> bool:
        """Whether the rows that its model was fitted on are known."""
        return self.prediction is not None and self.prediction.model != 0

    @property
    def gains_from_duplicates(self) -> bool:
        """Whether it is clearly lower without the duplicates of training rows, or may be."""
        return not self.skill - self.skill_on_new_rows < MATERIAL_MEMORY

    def __str__(self) -> str:
        return f"the score in {self.place} ({self.metric} {self.value:.2f})"


@dataclass(frozen=True, eq=False)
class Resampling:
    """A call of a resampler, with the rows that it returned and the sizes of their classes."""

    step: PipelineStep
    returned: Rows
    counts: list[int]
    of_test_rows: bool

    @property
    def synthetic(self) -> Rows:
        return np.setdiff1d(self.returned, self.step.fitted)


@dataclass
class Trace:
    """The calls of one run so far. The hooks report each call as it happens."""

    lineage: Lineage = field(default_factory=Lineage)
    fits: dict[int, PipelineStep] = field(default_factory=dict)  # by `FIT_NUMBER`
    resamplings: list[Resampling] = field(default_factory=list)
    splits: dict[bytes, ObservedSplit] = field(default_factory=dict)  # by test rows
    labels: dict[bytes, np.ndarray] = field(default_factory=dict)  # by rows
    predictions: list[Prediction] = field(default_factory=list)
    suspect: tuple[str, Place] | None = None
    loaded: tuple[str, Place] | None = None
    fit_numbers: count = field(default_factory=lambda: count(1))

    def _key(self, rows: Rows) -> bytes:
        """Identify these rows by what they were before any transformer changed them."""
        return self.lineage.origin(rows).tobytes()

    def fitted(
        self, estimator: Any, rows: Rows, labels: Any, place: Place, adds_to: int | None = None
    ) -> None:
        """Record a fit. It may continue the earlier fit with the number `adds_to`."""
        if adds_to:
            earlier = self.fits.pop(adds_to)
            new = ~np.isin(rows, earlier.fitted)
            rows = np.concatenate([earlier.fitted, rows[new]])
            labels = None if labels is None else np.concatenate([earlier.labels, labels[new]])
        number = vars(estimator)[FIT_NUMBER] = next(self.fit_numbers)
        self.fits[number] = PipelineStep(type(estimator).__name__, place, rows, labels)
        if labels is not None:
            self.labels[self._key(rows)] = labels

    def transformed(self, transformer: Any, before: Rows, after: Rows) -> None:
        self.lineage.add(self.fits[vars(transformer)[FIT_NUMBER]], before, after)

    def are_test_rows(self, X: Any) -> bool:
        return self._key(fingerprints(X)) in self.splits

    def resampled(self, name: str, place: Place, before: Any, after: Any, labels: Any) -> None:
        step = PipelineStep(name, place, fingerprints(before))
        # Without labels this is a plain draw with replacement, which is sound for test rows.
        of_test_rows = len(labels) > 0 and self.are_test_rows(before)
        latest = Resampling(step, fingerprints(after), _class_sizes(labels), of_test_rows)
        self.resamplings = [*self.resamplings[-MOST_RESAMPLINGS:], latest]
        self.suspect = name, place

    def split(self, rows: Rows, test: Ints, split: ObservedSplit) -> None:
        """Record a split of these rows, of which those at the positions `test` are held out."""
        self.splits[self._key(rows[test])] = split
        self.labels[self._key(rows)] = split.all_labels

    def split_of(self, prediction: Prediction) -> ObservedSplit | None:
        """Return the split whose test rows are exactly the predicted rows."""
        return self.splits.get(prediction.rows.tobytes())

    def labels_of(self, prediction: Prediction) -> np.ndarray | None:
        """Return the true labels of the predicted rows, if a fit or a split has shown them."""
        if split := self.split_of(prediction):
            return split.labels
        # Test rows that were changed by hand can still be recognized by their number.
        splits = reversed(self.splits.values())
        same_size = (split.labels for split in splits if len(split.labels) == len(prediction.rows))
        return self.labels.get(prediction.rows.tobytes(), next(same_size, None))

    def predicted(self, model: Any, X: Any, values: Any, place: Place) -> Prediction:
        """Record a prediction, together with the faults that affect its rows."""
        path = self.lineage.back(fingerprints(X))
        rows = path[-1][1]
        prediction = Prediction(np.asarray(values), rows, place=place)
        number = vars(model).get(FIT_NUMBER, 0)
        if fit := self.fits.get(number):
            fitted = self.lineage.origin(fit.fitted)
            training = self._are_training_rows(rows, fitted, path)
            faults = []
            if not training:
                faults = self._overlap(X, rows, fit, fitted) + self.earlier_faults(path, fit.labels)
            prediction = replace(
                prediction,
                model=number,
                training=training,
                faults=tuple(faults),
                is_duplicate=np.isin(rows, fitted),
            )
        self.predictions = [*self.predictions[-MOST_PREDICTIONS:], prediction]
        return prediction

    def _are_training_rows(self, rows: Rows, fitted: Rows, path: RowPath) -> bool:
        """Whether these are exactly the fitted rows, or the rows that were resampled into them."""
        if len(rows) == len(fitted):
            return bool(np.array_equal(np.sort(rows), np.sort(fitted)))
        return any(
            sum(each.counts) == len(fitted) and np.array_equal(each.step.fitted, stage)
            for each in self.resamplings
            for _, stage in path
        )

    def _overlap(self, X: Any, rows: Rows, fit: PipelineStep, fitted: Rows) -> list[Fault]:
        """Return a fault if the model was fitted on many of these rows, or on their duplicates."""
        seen = np.isin(rows, fitted)
        if seen.mean() < MANY_SEEN:
            return []
        if share := share_seen(rows, fitted):
            return [Fault(advice.SCORED_ON_TRAINING, fit.name, fit.place, share)]
        # Duplicates among the training rows make an overlap look like chance, so the values decide.
        share = float(np.mean(seen & distinctive(X, len(fitted))))
        if share < MANY_SEEN:
            return []
        if self.resamplings:
            step = self.resamplings[-1].step
            return [Fault(advice.RESAMPLED, step.name, step.place, share)]
        return [Fault(advice.COPIED, fit.name, fit.place, share)]

    def earlier_faults(self, path: RowPath, training_labels: Any) -> list[Fault]:
        """Return the transformers that were fitted on these rows, and resamplers that made them."""
        faults = []
        for step, rows in path:
            if step and (share := share_seen(rows, step.fitted)):
                kind = advice.SCALED_ON_TEST if step.labels is None else advice.FITTED_ON_TEST
                faults.append(Fault(kind, step.name, step.place, share))
        for each in self.resamplings:
            if found := self._resampling_fault(each, path, training_labels):
                faults.append(Fault(found[0], each.step.name, each.step.place, found[1]))
        return faults

    def _resampling_fault(
        self, resampling: Resampling, path: RowPath, training_labels: Any
    ) -> tuple[advice.Advice, float] | None:
        """Return how a resampler affected these rows, and the share of them, if it did."""
        if resampling.of_test_rows:
            is_scored = any(np.array_equal(stage, resampling.returned) for _, stage in path)
            return (advice.TEST_RESAMPLED, 1) if is_scored else None
        rows = path[-1][1]
        split = self.splits.get(rows.tobytes())
        n_before, n_after = len(resampling.step.fitted), sum(resampling.counts)
        # Where its rows cannot be followed, the sizes of its classes still add up.
        if split and training_labels is not None and n_before != n_after:  # noqa: SIM102
            if _class_sizes([*training_labels, *split.labels]) == resampling.counts:
                if n_after < n_before and not len(resampling.synthetic):
                    return advice.UNDERSAMPLED, 1
                return advice.RESAMPLED, abs(1 - n_before / n_after)
        share = max(np.isin(stage, resampling.synthetic).mean() for _, stage in path)
        rows_are_distinct = len(np.unique(rows)) >= len(rows) / 2
        return (advice.RESAMPLED, share) if share >= MANY_SYNTHETIC and rows_are_distinct else None

    def equal_prediction(self, values: np.ndarray) -> Prediction | None:
        """Return the latest prediction that has exactly these values."""
        for prediction in reversed(self.predictions):
            if np.array_equal(prediction.values.ravel(), values.ravel()):
                return prediction
        return None

    def prediction_behind(self, values: np.ndarray) -> Prediction | None:
        """Return the latest prediction from which these values were thresholded or rescaled."""
        same_ranking = (
            prediction
            for prediction in reversed(self.predictions)
            if len(prediction.values) == len(values)
            and skill_of(last_column(values), prediction.values)[0] > SAME_RANKING
        )
        return self.equal_prediction(values) or next(same_ranking, None) or self._pooled(values)

    def _pooled(self, values: np.ndarray) -> Prediction | None:
        """Return the latest folds' predictions as one, if together they are these values."""
        folds: list[Prediction] = []
        for prediction in (each for each in reversed(self.predictions) if not each.training):
            folds.append(prediction)
            if sum(len(fold.values) for fold in folds) == len(values):
                pieces = np.concatenate([last_column(fold.values) for fold in folds])
                if np.array_equal(np.sort(pieces), np.sort(last_column(values))):
                    return replace(prediction, rows=np.concatenate([fold.rows for fold in folds]))
        return None

    def score(
        self,
        place: Place,
        truth: Any,
        values: np.ndarray,
        prediction: Prediction | None,
        source: str,
        metric: Metric | None = None,
    ) -> Score:
        """Describe a score. Without the notebook's own `metric`, the skill stands in for it."""
        labels = as_labels(truth)
        skill, error = skill_of(labels, values)
        is_ranking = values.dtype.kind == "f" and (values % 1).any()
        measure = "AUC" if is_ranking else "balanced accuracy"
        measure = measure if len(pd.unique(labels)) <= 2 else "mean AUC"
        name, value, chance = measure, skill, 0.5
        if metric:
            name, value, chance = metric.name, metric.value, _chance(metric, truth, values)
        split = self.split_of(prediction) if prediction else None
        if split is None:  # the rows were not recognized, but their labels may be
            splits = reversed(self.splits.values())
            split = next((each for each in splits if np.array_equal(each.labels, labels)), None)
        return Score(
            place=place,
            metric=name,
            value=value,
            chance=chance,
            measure=measure,
            skill=skill,
            error=error,
            skill_on_new_rows=_skill_on_new_rows(labels, values, prediction),
            truth=pd.factorize(labels, sort=True)[0],
            prediction=prediction,
            split=split,
            suspect=self.suspect,
            loaded=self.loaded,
            source=source,
        )


def _skill_on_new_rows(
    labels: np.ndarray, values: np.ndarray, prediction: Prediction | None
) -> float:
    """Return the skill on the scored rows that have no duplicate among the training rows."""
    is_duplicate = prediction.is_duplicate if prediction else None
    if is_duplicate is None or len(is_duplicate) != len(labels) or is_duplicate.all():
        return np.nan
    return skill_of(labels[~is_duplicate], values[~is_duplicate])[0]


def _chance(metric: Metric, truth: Any, values: np.ndarray) -> float:
    """Return what a metric gives for predictions that are unrelated to the labels, or NaN."""
    known = {"roc_auc": 0.5, "r2": 0.0}
    if metric.name not in known and metric.function:
        rng = np.random.default_rng(0)
        plain = values[:, 1] if values.ndim > np.ndim(truth) and values.shape[1] == 2 else values
        with suppress(ValueError):  # a scorer's own options are not known here
            return float(
                np.mean([metric.function(truth, rng.permutation(plain)) for _ in range(3)])
            )
    return known.get(metric.name, np.nan)


def _class_sizes(labels: Any) -> list[int]:
    return sorted(pd.Series(as_labels(labels)).value_counts())
