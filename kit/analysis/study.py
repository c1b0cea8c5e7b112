"""One table's study: the audit, the split, the models and their scores, each computed once."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from kit.analysis.models import BASELINE, BOOSTING, LINEAR, fit_and_predict
from kit.analysis.shared import Shared
from kit.analysis.split import FEWEST, MOST_SOURCES, Split, choose_split, rarer_class, shuffled
from kit.analysis.table import FEATURES, REPAIRED, Options, Role, load
from kit.arrays import Floats, Ints
from kit.data import as_labels
from kit.data.columns import find_column
from kit.data.encoding import encode_table
from kit.errors import InputError
from kit.metrics import Estimate
from kit.models import Comparison, compare_scores
from kit.wording import listed

MOST_TRAINING_ROWS, QUICK_TRAINING_ROWS = 200_000, 5_000
LARGE = 2_000_000  # cells; a larger table gets fewer side comparisons and draws
MOST_SOURCES_SCORED = 20
SLIGHT = 0.01  # of AUC; a smaller difference is not worth a reader's worry
MOST_ONE_BY_ONE = 6  # doubtful columns that are also left out singly


@dataclass(frozen=True)
class Step:
    """One way to score the table. `change` is its paired difference from the headline."""

    label: str
    model: str
    auc: Estimate
    change: Estimate | None = None


class Study:
    """The report's findings on one table. The arguments are the chapters' parameters.

    `.table.audit` is the audit, `.split` the folds, `.comparison` the models' held-out scores,
    `.model` the one chosen, and `.headline` its AUC. Each is computed when first asked for.

    >>> import tempfile
    >>> from sklearn.datasets import load_breast_cancer
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load_breast_cancer(as_frame=True).frame.to_csv(f"{folder}/t.csv", index=False)
    ...     study = Study(data=f"{folder}/t.csv", target="target")
    >>> study.split.kind
    'rows'
    """

    def __init__(self, **options: Any) -> None:
        self.options = Options(**options)
        self.seed = self.options.seed
        self.shared = Shared(repr(self.options))
        self.table = self.shared.get("table", partial(load, self.options))
        self.label = f"real, {Path(self.options.data).name}"
        self.features = self.table.named(*FEATURES)
        self.doubtful = self.table.named(Role.DOUBTFUL)
        self.is_large = self.table.X.size > LARGE
        self.n_draws = 200 if self.options.quick else 400 if self.is_large else 1000
        self.split = self.shared.get("split", self._choose_split)

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """From a chapter's variables."""
        return cls(**{field.name: parameters[field.name] for field in fields(Options)})

    def _choose_split(self) -> Split:
        times = None
        if self.options.time:
            column = self.table.frame[[find_column(self.table.frame, self.options.time)]]
            times = encode_table(column)[0].iloc[:, 0].to_numpy()
        return self._capped(choose_split(self.table, times, self.seed))

    def _capped(self, split: Split) -> Split:
        most = QUICK_TRAINING_ROWS if self.options.quick else MOST_TRAINING_ROWS
        return split.capped(self.table.y, most, self.seed)

    def predict(
        self, wanted: Mapping[str, tuple[str, Sequence[list[str]]]], split: Split
    ) -> dict[str, Floats]:
        """Held-out probabilities by name, for a model and its columns in each fold."""
        table, jobs, parts = self.table, {}, []
        for label, (model, by_fold) in wanted.items():
            for columns, rows in zip(by_fold, split.pairs, strict=True):
                key = repr((model, columns, _digest(*rows)))
                arguments = model, table.X, columns, table.text, table.y, rows, self.seed
                jobs[key] = partial(fit_and_predict, *arguments)
                parts.append((label, rows[1], key))
        done = self.shared.get_all(jobs)
        scores = {label: np.full(split.n_rows, np.nan) for label in wanted}
        for label, test, key in parts:
            scores[label][test] = done[key]
        return scores

    def compare(
        self, scores: Mapping[str, Floats], folds: Ints, metrics: Sequence[str] = ("auc",)
    ) -> Comparison:
        """Score fold by fold, with intervals from resampling whole groups."""
        compute = partial(
            compare_scores,
            scores,
            self.table.y,
            patients=self.table.units,
            folds=folds,
            metrics=metrics,
            n_draws=self.n_draws,
            random_state=self.seed,
        )
        key = repr((list(scores), metrics, _digest(folds, *scores.values())))
        return self.shared.get(key, compute)

    def _fit(self, models: Sequence[str], columns: list[str], split: Split) -> dict[str, Floats]:
        return self.predict({m: (m, [columns] * len(split.pairs)) for m in models}, split)

    @cached_property
    def own_scores(self) -> dict[str, Floats]:
        """The user's scores, by the name that the report gives them."""
        return {f"your '{name}'": values for name, values in self.table.scores.items()}

    @cached_property
    def comparison(self) -> Comparison:
        """The base rate, both models and the user's own scores, on the same test rows."""
        models = [BASELINE, *([LINEAR, BOOSTING] if self.features else [])]
        scores = self._fit(models, self.features, self.split) | self.own_scores
        return self.compare(scores, self.split.folds, ("auc", "average_precision"))

    @cached_property
    def model(self) -> str:
        """The model behind the headline; the user's own, if the table has no features."""
        return _chosen(self.comparison) if self.features else next(iter(self.own_scores))

    @property
    def headline(self) -> Estimate:
        return self.comparison.estimate(self.model)

    @property
    def predictions(self) -> Floats:
        """The headline model's held-out scores; NaN for rows that are never tested."""
        return np.where(self.split.folds < 0, np.nan, self.comparison.predictions[self.model])

    @cached_property
    def before_repair(self) -> list[Step]:
        """The score with nothing repaired, and then with only the columns repaired."""
        table, by_row = self.table, self.split.kind == "rows"
        every = table.named(*FEATURES, *REPAIRED)
        if not self.features or (by_row and every == self.features):
            return []
        rows = np.arange(len(table.y))
        split = self.split if by_row else self._capped(shuffled(table.y, rows, self.seed))
        hasty = self.compare(self._fit([LINEAR, BOOSTING], every, split), split.folds)
        model = _chosen(hasty)
        steps = [Step("rows shuffled, no repair", model, hasty.estimate(model))]
        if every == self.features:
            return [Step("rows shuffled", model, steps[0].auc)]
        if not by_row and not self.is_large:
            cleaned = self.compare(self._fit([model], self.features, split), split.folds)
            label = f"rows shuffled, without {listed(table.named(*REPAIRED), 2)}"
            steps.append(Step(label, model, cleaned.estimate(model)))
        return steps

    @cached_property
    def without_doubtful(self) -> list[Step]:
        """The headline's model without all the columns under a warning, then without each."""
        if not self.doubtful:
            return []
        sets = {f"without {listed(self.doubtful, 2)}": self.doubtful}
        if 1 < len(self.doubtful) <= MOST_ONE_BY_ONE and not self.is_large:
            sets |= {f"without only {listed([name])}": [name] for name in self.doubtful}
        n_folds = len(self.split.pairs)
        return self.beside_headline(
            {
                label: [[name for name in self.features if name not in gone]] * n_folds
                for label, gone in sets.items()
            }
        )

    @property
    def hinges(self) -> bool:
        """Whether the columns under a warning are worth so much that nothing may reassure."""
        if not self.doubtful:
            return False
        return self.headline.value - self.without_doubtful[0].auc.value >= SLIGHT

    @cached_property
    def predictions_without_doubtful(self) -> Floats:
        sure = [name for name in self.features if name not in self.doubtful]
        return self._fit([self.model], sure, self.split)[self.model]

    def beside_headline(self, columns: Mapping[str, Sequence[list[str]]]) -> list[Step]:
        """The headline's model and split, on other columns in each fold."""
        scores = self.predict({k: (self.model, v) for k, v in columns.items()}, self.split)
        both = self.compare({self.model: self.predictions, **scores}, self.split.folds)
        return [Step(k, self.model, both.estimate(k), both.difference(k)) for k in columns]

    @cached_property
    def within_sources(self) -> Step | None:
        """The headline's predictions, judged within each source, if the folds mix the sources."""
        table, sources, folds = self.table, self.table.audit.sources, self.split.folds
        differ = any(finding.check == "source" for finding in table.audit.findings)
        if sources is None or not differ:
            return None
        if self.split.kind == "sources" and len(sources.categories) <= MOST_SOURCES:
            return None  # each fold is one source
        codes = np.where(folds < 0, -1, sources.codes).astype(int)
        largest = pd.Series(codes[codes >= 0]).value_counts().index[:MOST_SOURCES_SCORED]
        enough = [
            code
            for code in largest
            if rarer_class(table.y[codes == code], table.units[codes == code]) >= 2 * FEWEST
        ]
        parts = np.where(np.isin(codes, enough), codes * len(self.split.pairs) + folds, -1)
        try:
            scored = self.compare({self.model: self.predictions}, parts)
        except InputError:  # no part has both classes
            return None
        named = any(f.columns for f in table.audit.findings if f.check == "source")
        label = "within each source" if named else "within each stretch of the file"
        return Step(label, self.model, scored.estimate(self.model))

    @cached_property
    def on_test_table(self) -> Estimate | str:
        """The AUC on the test table of the model fitted to all rows; or why there is none."""
        table, test = self.table, self.table.test
        if test is None or not self.features:
            return "there is no test table" if test is None else "no model was fitted"
        try:
            names = [find_column(test, name) for name in (table.audit.target, *self.features)]
            y = as_labels(test[names[0]], positive=table.positive).y
        except InputError:
            return "it lacks the label or a column of the model, or a label is blank"
        units = np.arange(len(test))
        if self.options.group:
            codes = pd.factorize(test[find_column(test, self.options.group)])[0]
            units = np.where(codes < 0, -1 - units, codes)
        if rarer_class(y, units) < FEWEST:
            return f"it has fewer than {FEWEST} cases of one class"

        def score() -> Estimate:
            theirs = test[names[1:]].set_axis(self.features, axis=1)
            X, text = encode_table(
                pd.concat([table.frame[self.features], theirs], ignore_index=True)
            )
            rows = np.arange(len(table.y)), np.arange(len(table.y), len(X))
            text = [name for name in text if name not in table.audit.ids]
            found = fit_and_predict(self.model, X, self.features, text, table.y, rows, self.seed)
            scored = compare_scores({"test": found}, y, patients=units, random_state=self.seed)
            return scored.estimate("test")

        return self.shared.get("test table", score)


def _chosen(comparison: Comparison) -> str:
    """The simpler model unless the other wins beyond chance, so that the choice gains little."""
    return BOOSTING if comparison.difference(BOOSTING, LINEAR).low > 0 else LINEAR


def _digest(*arrays: np.ndarray) -> list[str]:
    return [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
