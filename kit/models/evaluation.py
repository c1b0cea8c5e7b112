"""Cross-validate models on a user's table. The audit, its price and the report all score here."""

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning

from kit.arrays import Floats, Ints
from kit.data import encode_table
from kit.errors import InputError
from kit.metrics import Estimate
from kit.models.comparison import Comparison, compare_scores
from kit.models.cross_validation import Variant, fit_over_folds
from kit.models.pipeline import MAX_LEVELS, MIN_LEAF_ROWS, MIN_LEVEL_ROWS, default_pipeline
from kit.models.threads import one_thread
from kit.splits import sample_rows
from kit.table.roles import ROW_ORDER, Role
from kit.table.split import Split
from kit.table.table import Table

BASELINE, LINEAR, BOOSTING = "the base rate", "logistic regression", "gradient boosting"
AVERAGE, RIDGE = "the average", "ridge regression"  # the first two models in regression
OWN_MODEL = "your model"
# The folds share training rows, which makes the true variance about 1.8 times the bootstrap's
# estimate when there is no signal. Intervals are widened by the square root of that.
SHARED_TRAINING = 1.8**0.5
UNBEATABLE = 0.995  # Above this score, another model is not worth fitting.
SMALL_TABLE = 5_000  # rows; up to this size, all three kinds of effort give the same result
MOST_TRAINING_ROWS = 200_000
MOST_COLUMNS, MOST_BOOSTED_COLUMNS = 20_000, 2_000
MIN_COMMON_SHARE = 0.05  # text is free text if less than this share of rows has a common value

# On a large table, "sample" trains and tests on a sample, and "quick" only trains on one.
Effort = Literal["sample", "quick", "full"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The chosen `model` for some columns and a split, with its score and held-out predictions."""

    model: str
    score: Estimate
    predictions: Floats
    split: Split


class Evaluator:
    """Fits and scores models on one table, and remembers the results.

    The model is the user's `estimator`, if there is one. Otherwise it is a linear model, unless
    gradient boosting is significantly better. Evaluators of the same user's table may share a
    `cache`. `n_jobs` is the number of the user's models that are fitted at once.
    """

    def __init__(
        self,
        table: Table,
        effort: Effort,
        estimator: Any = None,
        cache: dict | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.table, self.estimator, self.n_jobs = table, estimator, n_jobs
        self.effort = effort if len(table.y) > SMALL_TABLE else "full"
        self._cache = {} if cache is None else cache
        self.is_regression = table.target.task == "regression"
        self.baseline, self.linear = (AVERAGE, RIDGE) if self.is_regression else (BASELINE, LINEAR)
        self.n_draws = 1000
        if len(table.y) > SMALL_TABLE:
            self.n_draws = 400 if effort == "full" else 200

    @cached_property
    def _encoded(self) -> tuple[pd.DataFrame, list[str]]:
        X, text = encode_table(self.table.frame[list(self.table.columns)])
        # Codes fit in float32. Copying joins the columns into one block, which is faster to index.
        X = X.astype(dict.fromkeys(text, np.float32)).copy()
        X[ROW_ORDER] = self.table.positions
        return X, text

    @property
    def X(self) -> pd.DataFrame:
        """The columns as numbers, followed by the row number."""
        return self._encoded[0]

    @cached_property
    def text(self) -> set[str]:
        """The categorical columns. An ID leaks through its order, so it is given as a number."""
        return set(self._encoded[1]) - set(self.table.identifiers)

    @cached_property
    def _counts(self) -> dict[str, pd.Series]:
        """The frequencies of each column's values, or of its first values if those vary a lot."""
        counts = {}
        for name, values in self.X.items():
            is_varied = name not in self.text and values.iloc[:200].nunique() > 2 * MIN_LEAF_ROWS
            counted = values.iloc[:200] if is_varied else values
            counts[name] = counted.value_counts(dropna=False, sort=False)
        return counts

    def role_if_usable(self, name: str, role: Role) -> Role:
        """Return `role`, unless the column is empty, constant or free text."""
        counts, is_text = self._counts[name], name in self.text
        if len(counts) == 1:
            is_missing = pd.isna(counts.index[0]) or (is_text and counts.index[0] < 0)
            return Role.BLANK if is_missing else Role.CONSTANT
        common = counts[counts >= MIN_LEVEL_ROWS].sum() / counts.sum()
        scattered = not common or (len(counts) > MAX_LEVELS and common < MIN_COMMON_SHARE)
        is_free_text = is_text and scattered and self.estimator is None
        return Role.FREE_TEXT if is_free_text and role in (Role.USED, Role.DOUBTFUL) else role

    def limited(self, split: Split) -> Split:
        """Return the split with as many rows as this evaluator's effort allows."""
        strata = self.table.target.strata
        if self.effort == "sample":
            # An AUC does not depend on the classes' sizes, but R² needs an unbiased sample.
            classes = np.zeros_like(strata) if self.is_regression else strata
            return split.restricted(sample_rows(classes, self.table.fold_units, SMALL_TABLE))
        most = SMALL_TABLE if self.effort == "quick" else MOST_TRAINING_ROWS
        return split.capped(strata, most, self.table.seed)

    def built_in_models(self, columns: Sequence[str]) -> list[str]:
        """Return the names of the kit's models for these columns, the simpler one first."""
        if not columns:
            return [self.baseline]
        return [self.linear, BOOSTING] if len(columns) <= MOST_BOOSTED_COLUMNS else [self.linear]

    def evaluate(self, columns: Sequence[str], split: Split) -> Evaluation:
        """Choose and score a model. Preferring the simpler one keeps the selection bias small."""
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"A score can be computed for at most {MOST_COLUMNS:,} columns.")
        models = self.built_in_models(columns)
        if self.estimator is not None and columns:
            models = [OWN_MODEL]
        key = self._key(models, columns, split)
        if key not in self._cache:
            predictions = {}
            for model in models:
                predictions[model] = self.predict(model, columns, split)
                comparison = self.compare(predictions, split.folds, split.units)
                if comparison.estimate(model).value >= UNBEATABLE:
                    break
            gain, simple = comparison.difference(model), comparison.estimate(models[0])
            # An outlier can ruin a linear model's R², and widen its interval just as much.
            best = model if gain.low > 0 or (simple.value < 0 < gain.value) else models[0]
            self._cache[key] = Evaluation(best, comparison.estimate(best), predictions[best], split)
        return self._cache[key]

    def _key(self, model: object, columns: Sequence[str], split: Split) -> str:
        """Return a digest of everything that a result depends on."""
        text = [name for name in columns if name in self.text]
        words = repr((model, list(columns), text, self.table.roles.missing, self.n_draws))
        digest = hashlib.sha256(words.encode())
        for rows in (self.table.positions, split.units, *chain(*split.pairs)):
            digest.update(rows.astype(np.int64).tobytes() + b"|")
        return digest.hexdigest()

    def predict(self, model: str, columns: Sequence[str], split: Split) -> Floats:
        """Return the named model's held-out predictions, which are NaN for untested rows."""
        key = self._key(model, columns, split)
        if key not in self._cache:
            self._cache[key] = self.fit(model, [columns] * len(split.pairs), split.pairs)
        return self._cache[key]

    def fit(
        self,
        model: str,
        by_fold: Sequence[Sequence[str]],
        pairs: Sequence[tuple[Ints, Ints]],
        frame: pd.DataFrame | None = None,
    ) -> Floats:
        """Return the held-out predictions of a model that has its own columns in each fold.

        `frame` replaces the table's frame, so that a test table's rows can follow its own.
        """
        if model == OWN_MODEL:
            return self._fit_own(self.table.frame if frame is None else frame, by_fold, pairs)
        X = self.X if frame is None else encode_table(frame[list(by_fold[0])])[0]
        variants = {
            names: self._variant(model, X[list(names)]) for names in set(map(tuple, by_fold))
        }
        # Large fits mostly release the GIL, and threads need no imports or copies of the data.
        n_jobs = -1 if len(pairs[0][0]) > SMALL_TABLE else 1
        # The user could not act on a warning that a built-in model has not converged.
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with quiet, joblib.parallel_config("threading"), one_thread():
            return self._fit([variants[tuple(names)] for names in by_fold], pairs, n_jobs)

    def _fit(
        self, variants: list[Variant], pairs: Sequence[tuple[Ints, Ints]], n_jobs: int | None
    ) -> Floats:
        y = self.table.target.values * 1
        return fit_over_folds({"Model": variants}, y, pairs, n_jobs=n_jobs)[0]["Model"]

    def _variant(self, model: str, X: pd.DataFrame) -> Variant:
        """Return the named model's unfitted pipeline, together with the columns that it uses."""
        if model == self.baseline or X.columns.empty:
            guess = DummyRegressor() if self.is_regression else DummyClassifier()
            return Variant(guess, np.zeros((len(X), 1)))
        # A tree cannot split on a nearly constant column, which would only cost time.
        rare = [n for n in X if self._counts[n].sum() - self._counts[n].max() < MIN_LEAF_ROWS]
        if model == BOOSTING and 0 < len(rare) < X.shape[1]:
            X = X.drop(columns=rare)
        pipeline = default_pipeline(
            [name for name in X if name in self.text],
            boosting=model == BOOSTING,
            regression=self.is_regression,
            n_classes=len(self.table.target.classes),
            random_state=self.table.seed,
        )
        return Variant(pipeline, X, probabilities=True)

    def _fit_own(
        self,
        frame: pd.DataFrame,
        by_fold: Sequence[Sequence[str]],
        pairs: Sequence[tuple[Ints, Ints]],
    ) -> Floats:
        """Cross-validate the user's estimator, which gets her values and not the encoded ones."""
        probabilities = hasattr(self.estimator, "predict_proba")

        def fit(tables: list[pd.DataFrame]) -> Floats:
            variants = [Variant(self.estimator, X, probabilities=probabilities) for X in tables]
            return self._fit(variants, pairs, self.n_jobs)

        with suppress(KeyError, TypeError, ValueError):
            return fit([frame[list(names)] for names in by_fold])
        # Her pipeline may be unable to read a text ID, or a date that was given as the time.
        readable = {
            *frame.select_dtypes(["number", "bool"]),
            *(c.name for c in self.table.features),
        }
        if not readable.issuperset(by_fold[0]):
            with suppress(KeyError, TypeError, ValueError):
                return fit([frame[[n for n in names if n in readable]] for names in by_fold])
        # Or it selects a removed column by name. Once shuffled, such a column tells it nothing.
        inputs = frame.drop(columns=self.table.roles.target)
        noise = inputs.sample(frac=1, random_state=0).set_axis(inputs.index)
        try:
            return fit([noise.assign(**{n: frame[n].array for n in names}) for names in by_fold])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"Your model failed on the table's columns ({error}). Give a pipeline that takes a "
                "DataFrame and does its own encoding and imputation."
            ) from error

    def compare(
        self,
        scores: Mapping[str, Floats],
        folds: Ints,
        units: Ints,
        *,
        metrics: Sequence[str] = (),
        not_fitted: Sequence[str] = (),
        baseline: str | None = None,
        images_per_patient: float | None = None,
    ) -> Comparison:
        """Score predictions fold by fold, with intervals from resampling whole units.

        The scores named in `not_fitted` do not come from these folds, so theirs are not widened.
        """
        comparison = compare_scores(
            scores,
            self.table.target.values,
            patients=units,
            folds=folds,
            metrics=metrics or [self.table.target.metric],
            baseline=baseline,
            images_per_patient=images_per_patient,
            n_draws=self.n_draws,
            random_state=self.table.seed,
        )
        fitted = set(scores) - set(not_fitted)
        return comparison.widened(SHARED_TRAINING, fitted) if folds.max() else comparison
