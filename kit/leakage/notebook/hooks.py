"""Runs inside the notebook's kernel: the hooks that record splits, fits, predictions and scores."""

import functools
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import base, metrics, utils
from sklearn.feature_selection import SelectorMixin, VarianceThreshold

from kit.leakage.notebook.events import Plan
from kit.leakage.notebook.row_lineage import fingerprints
from kit.leakage.notebook.skill import as_labels
from kit.leakage.notebook.trace import FIT_NUMBER, Metric, ObservedSplit, Prediction
from kit.leakage.notebook.watcher import Function, Watcher

_CONTENTS = "_kit_contents"  # the attribute in which a library's data container keeps its X and y


class ModelHooks(Watcher):
    """The hooks for estimators, resamplers, splitters and metrics."""

    def start(self, plan: Plan) -> None:
        super().start(plan)
        self.folds: list[Prediction] | None = None  # collected during a cross-validation
        self.postponed: Any = None  # the resampler that is applied at each fit

    def _rows(self, X: Any) -> Any:
        """Return the fingerprints of the rows, or None if `X` is not a table."""
        with self.bookkeeping():
            return fingerprints(X)
        return None

    def fit(self, real: Function, model: Any, *arguments: Any, **options: Any) -> Any:
        """The hook for `fit`, `fit_transform` and `partial_fit`."""
        X, y = _data(arguments, options)
        if self.postponed is not None and _is_classifier(model) and len(arguments) == 2:
            with self.inside():
                arguments = base.clone(self.postponed).fit_resample(X, y)
        before = self._rows(X)  # now, since a step may change its input
        earlier = vars(model).pop(FIT_NUMBER, None)  # in case this fit cannot be recorded
        result = self.unwatched(real, model, *arguments, **options)
        with self.bookkeeping():
            assert before is not None
            labels = as_labels(y) if y is not None and _learns_labels(model) else None
            adds_to = earlier if real.__name__ == "partial_fit" else None
            self.trace.fitted(model, before, labels, self.place(), adds_to)
            if hasattr(model, "best_estimator_"):
                vars(model.best_estimator_)[FIT_NUMBER] = vars(model)[FIT_NUMBER]
            if real.__name__ == "fit_transform":
                self.trace.transformed(model, before, fingerprints(result))
            elif isinstance(model, SelectorMixin):  # its choice may be applied by hand
                self.trace.transformed(model, before, fingerprints(model.transform(X)))
            if hasattr(model, "cv_results_"):
                self._searched(model, X, y)
            elif labels is not None and (
                isinstance(model, SelectorMixin) or not hasattr(model, "predict")
            ):
                self.trace.suspect = type(model).__name__, self.place()
        return result

    def _searched(self, search: Any, X: Any, y: Any) -> None:
        """Record the best score of a hyperparameter search."""
        path = self.trace.lineage.back(fingerprints(X))
        faults = tuple(self.trace.earlier_faults(path, None))
        prediction = Prediction(np.zeros(len(y)), path[-1][1], faults=faults)
        score = self.trace.score(self.place(), y, prediction.values, prediction, "search")
        best = float(search.best_score_)
        self.write("computed", replace(score, metric="best_score_", value=best, chance=np.nan))

    def loaded(self, estimator: Any) -> None:
        """Note an estimator from a file that this run did not write, if it has learned labels."""
        with self.bookkeeping():
            if any(name.endswith("_") for name in vars(estimator)) and _learns_labels(estimator):
                self.trace.loaded = type(estimator).__name__, self.place()

    def container(self, real: Function, container: Any, *arguments: Any, **options: Any) -> None:
        """The hook for making XGBoost's `DMatrix`, LightGBM's `Dataset` or CatBoost's `Pool`."""
        self.unwatched(real, container, *arguments, **options)
        given = dict(zip(("data", "label"), arguments, strict=False)) | options
        setattr(container, _CONTENTS, (given.get("data"), given.get("label")))

    def train(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for XGBoost's and LightGBM's `train`, which return the fitted model."""
        model = self.unwatched(real, *arguments, **options)
        with self.bookkeeping():
            container = (
                arguments[1] if arguments[1:] else options.get("dtrain", options.get("train_set"))
            )
            X, y = _data((container,), {})
            self.trace.fitted(model, fingerprints(X), as_labels(y), self.place())
        return model

    def fit_statsmodels(self, real: Function, model: Any, *arguments: Any, **options: Any) -> Any:
        """The hook for fitting a model of statsmodels, which holds its data already."""
        result = self.unwatched(real, model, *arguments, **options)
        with self.bookkeeping():
            self.trace.fitted(model, fingerprints(model.exog), as_labels(model.endog), self.place())
        return result

    def predict_statsmodels(
        self, real: Function, model: Any, *arguments: Any, **options: Any
    ) -> Any:
        """The hook for `predict(params, exog)`, which a result calls after applying its formula."""
        result = self.unwatched(real, model, *arguments, **options)
        with self.bookkeeping():
            X = arguments[1] if arguments[1:] else options.get("exog")
            self._predicted(model, model.exog if X is None else X, result)
        return result

    def transform(self, real: Function, step: Any, *arguments: Any, **options: Any) -> Any:
        before = self._rows(_data(arguments, options)[0])
        result = self.unwatched(real, step, *arguments, **options)
        with self.bookkeeping():
            self.trace.transformed(step, before, fingerprints(result))
        return result

    def fit_resample(self, real: Function, sampler: Any, *arguments: Any, **options: Any) -> Any:
        X, y = _data(arguments, options)
        if self.place() in self.plan.postpone:
            if not self.trace.are_test_rows(X):
                self.postponed = sampler
            return X, y
        result = self.unwatched(real, sampler, *arguments, **options)
        with self.bookkeeping():
            self.write("samplers", self.place())
            self.trace.resampled(type(sampler).__name__, self.place(), X, *result[:2])
        return result

    def sample(self, real: Function, rows: Any, *arguments: Any, **options: Any) -> Any:
        """The hook for `sklearn.utils.resample` and `DataFrame.sample`, which may copy rows."""
        result = self.unwatched(real, rows, *arguments, **options)
        if options.get("replace", real.__name__ == "resample"):
            with self.bookkeeping():
                self.trace.resampled(real.__name__, self.place(), rows, rows, [])
        return result

    def predict(self, real: Function, model: Any, *arguments: Any, **options: Any) -> Any:
        result = self.unwatched(real, model, *arguments, **options)
        with self.bookkeeping():
            self._predicted(model, _data(arguments, options)[0], result)
        return result

    def _predicted(self, model: Any, X: Any, values: Any) -> None:
        """Record a prediction. It is also scored now, in case the notebook scores it by hand."""
        place = self.place()
        prediction = self.trace.predicted(model, X, values, place)
        if self.folds is not None:
            self.folds.append(prediction)
            return
        is_scored = place in self.plan.scored_predictions
        labels = self.trace.labels_of(prediction)
        if labels is not None and (is_scored or self.trace.split_of(prediction)):
            source = "by hand" if is_scored else "unscored"
            self._score(labels, prediction.values, prediction, source)

    def _score(self, *details: Any) -> None:
        """Record a score on the running line. The arguments are those of `Trace.score`."""
        self.write("computed", self.trace.score(self.place(), *details))

    def score(self, real: Function, model: Any, *arguments: Any, **options: Any) -> Any:
        result = self.unwatched(real, model, *arguments, **options)
        with self.bookkeeping(scoring=True):
            X, y = _data(arguments, options)
            assert y is not None
            prediction = self.trace.predicted(model, X, model.predict(X), self.place())
            if self.folds is not None:
                self.folds.append(prediction)
            else:
                metric = _metric(getattr(model, "scoring", None), model, result)
                self._score(y, prediction.values, prediction, "metric", metric)
        return result

    def metric(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for the functions of `sklearn.metrics`."""
        result = self.unwatched(real, *arguments, **options)
        if self.folds is not None:
            return result
        with self.bookkeeping(scoring=True):
            given = list(inspect.signature(real).bind(*arguments, **options).arguments.items())
            truth, values = (np.asarray(value) for _, value in given[:2])
            if self.trace.equal_prediction(truth) and not self.trace.equal_prediction(values):
                truth, values = values, truth  # the arguments were given in the wrong order
            metric = None
            if isinstance(result, float):
                function = functools.partial(real, **dict(given[2:]))
                metric = Metric(real.__name__.removesuffix("_score"), float(result), function)
            prediction = self.trace.prediction_behind(values)
            self._score(truth, values, prediction, "metric", metric)
        return result

    def cross_validate(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """Watch the folds' fits and predictions as if the notebook had made them, and pool them."""
        if self.folds is not None:
            return real(*arguments, **options)
        self.folds = []
        try:
            result = real(*arguments, **options)
        finally:
            folds, self.folds = self.folds, None
        with self.bookkeeping(scoring=True):
            given = inspect.signature(real).bind(*arguments, **options).arguments
            self._pool(folds, real.__name__, given, result)
        return result

    def _pool(self, folds: list[Prediction], name: str, given: dict, result: Any) -> None:
        """Record one score for all the test folds of the cross-validation function `name`."""
        tested = {p.rows.tobytes(): p for p in folds if self.trace.split_of(p) and not p.training}
        predictions = list(tested.values())
        splits = [self.trace.splits[rows] for rows in tested]
        values = np.concatenate([prediction.values for prediction in predictions])
        rows = np.concatenate([prediction.rows for prediction in predictions])
        truth = np.concatenate([split.labels for split in splits])
        known = [p.is_duplicate for p in predictions if p.is_duplicate is not None]
        is_duplicate = np.concatenate(known) if known else None
        pooled, metric = replace(predictions[0], rows=rows, is_duplicate=is_duplicate), None
        if name == "cross_val_predict":
            in_order = self.trace.lineage.origin(fingerprints(given["X"]))
            whole = replace(pooled, values=np.asarray(result), rows=in_order, is_duplicate=None)
            self.trace.predictions.append(whole)
        elif name == "cross_val_score" or "test_score" in result:
            value = np.mean(result["test_score"] if isinstance(result, dict) else result)
            metric = _metric(given.get("scoring"), given["estimator"], value)
        source = "by hand" if name == "cross_val_predict" else "folds"
        score = self.trace.score(self.place(), truth, values, pooled, source, metric)
        # The folds train on one another, and repeating them adds no rows.
        error = score.error * np.sqrt(2 * max(len(truth) / len(given["y"]), 1))
        self.write("computed", replace(score, error=error, split=splits[0]))

    def train_test_split(self, real: Function, *arrays: Any, **options: Any) -> Any:
        # One more array reveals the positions of the rows, and does not change the split.
        positions = np.arange(
            np.shape(arrays[0])[0] if hasattr(arrays[0], "shape") else len(arrays[0])
        )
        *parts, train, test = self.unwatched(real, *arrays, positions, **options)
        with self.bookkeeping():
            y = arrays[1] if arrays[1:] else arrays[0][self.plan.target]
            split = ObservedSplit.of(y, train, test, self.place(), "train_test_split")
            self.trace.split(fingerprints(arrays[0]), test, split)
        return parts

    def split(self, real: Function, splitter: Any, *arguments: Any, **options: Any) -> Any:
        """The hook for the `split` method of a cross-validation splitter."""
        folds, (X, y) = real(splitter, *arguments, **options), _data(arguments, options)
        place, name = self.place(), type(splitter).__name__
        if ObservedSplit.keeps_groups(name):
            self.write("group_splits", place)

        def watched() -> Iterator[Any]:
            rows = self._rows(X)
            for train, test in folds:
                with self.bookkeeping():
                    self.trace.split(rows, test, ObservedSplit.of(y, train, test, place, name))
                yield train, test

        return folds if y is None else watched()


def _data(arguments: tuple, options: dict[str, Any]) -> tuple[Any, Any]:
    """Return the X and y among a method's arguments, unpacking a library's data container."""
    given = dict(zip("Xy", arguments, strict=False)) | options
    X = given.get("X", given.get("data"))
    if not isinstance(X, pd.DataFrame) and hasattr(X, _CONTENTS):
        return getattr(X, _CONTENTS)
    return X, given.get("y")


def _is_classifier(model: Any) -> bool:
    if isinstance(model, base.BaseEstimator):
        return base.is_classifier(model)
    return "Classifier" in type(model).__name__


def _learns_labels(estimator: Any) -> bool:
    """Whether an estimator uses its labels. A scaler may be given them too, but ignores them."""
    return hasattr(estimator, "predict") or any(
        utils.get_tags(part).target_tags.required
        or (isinstance(part, SelectorMixin) and not isinstance(part, VarianceThreshold))
        for part in [estimator, *estimator.get_params().values()]
        if isinstance(part, base.BaseEstimator)
    )


def _metric(scoring: Any, model: Any, value: Any) -> Metric:
    """Return the metric that a `scoring` parameter, or else the model's default, stands for."""
    name = scoring if isinstance(scoring, str) else "score"
    if scoring is None:
        name = "accuracy" if _is_classifier(model) else "r2"
    return Metric(name, float(value), getattr(metrics, f"{name}_score", None))
