"""The price of a leak: one model's score as the leak is closed, step by step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from kit.arrays import Ints
from kit.data import encode_table
from kit.data.columns import find_column
from kit.errors import InputError
from kit.leakage.results import Audit
from kit.metrics import Estimate
from kit.models import Comparison, IdBinner, Variant, compare_models, compare_scores
from kit.models.pipeline import default_pipeline
from kit.wording import listed

WITH, WITHOUT = "with the leak", "without the column"
WITHIN, UNSEEN = "within sources", "on an unseen source"
MIN_PATIENTS = 5  # of each class, for a source to be scored
MOST_FITS = 5  # more sources than this are left out several at a time


@dataclass(frozen=True, eq=False, repr=False)
class Price:
    """The result of `price_of_leak`.

    Attributes
    ----------
    estimates
        The score, with its 95% interval, "with the leak", "without the column", "within sources"
        and "on an unseen source", as far as these apply. `kit.plots.plot_estimates` draws them.
    comparison
        The first two as a `Comparison`, for their paired difference and held-out scores.
    notes
        What was left out and why, in sentences.
    """

    estimates: dict[str, Estimate]
    comparison: Comparison
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """One row a step: `value`, `low` and `high`."""
        steps = pd.Index(list(self.estimates), name="step")
        return pd.DataFrame(map(vars, self.estimates.values()), index=steps)

    def __repr__(self) -> str:
        lines = [f"{step:<21}{estimate:.4f}" for step, estimate in self.estimates.items()]
        return "\n".join([*lines, *self.notes])


def price_of_leak(
    frame: pd.DataFrame,
    result: Audit,
    *,
    columns: Iterable[str] = (),
    model: Any = None,
    cv: Any = 5,
    metric: str = "auc",
    images_per_patient: float | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
) -> Price:
    """Score one model with the leaks that an audit of `frame` found, and without them.

    With the leak, the model also gets the columns that the remedies drop, any further `columns`,
    and learned bins of a leaking ID or row order. Within sources, the model without them is scored
    in each source, so that telling sources apart earns nothing. Last, each source is scored by a
    model trained on the others. Sources are averaged with equal weight, and every split is by the
    audit's groups. `model` gets a data frame; by default it is the report's logistic regression.
    `compare_models` describes the other options.

    Examples
    --------
    >>> from kit.leakage import audit
    >>> table = pd.DataFrame({"id": range(100), "x": [0, 1] * 50, "sick": [1] * 30 + [0] * 70})
    >>> price = price_of_leak(table, audit(table, target="sick"), n_jobs=1)
    >>> price.estimates["with the leak"].low > 0.9 > price.estimates["without the column"].high
    True
    """
    if len(frame) != result.rows:
        raise InputError(f"The audit saw {result.rows:,} rows, but this table has {len(frame):,}.")
    frame = frame.rename(columns=str).reset_index(drop=True)
    extra = [
        find_column(frame, name) for name in ([columns] if isinstance(columns, str) else columns)
    ]
    if result.target in extra:
        raise InputError(f"{result.target!r} is the target; it cannot be priced as a leak.")
    binned = [name for f in result.findings if f.check == "identifier" for name in f.columns]
    leaking = list(dict.fromkeys([*(name for f in result.findings for name in f.drop), *extra]))
    honest = [name for name in result.features if name not in leaking]
    features = frame[[*honest, *leaking]]
    features, text = encode_table(features) if model is None else (features, [])
    ids = frame[binned]  # as written, since their order is what leaks
    if any(finding.check == "order" for finding in result.leaks):
        free_name = "row" + "_" * max(map(len, frame.columns))
        ids = ids.assign(**{free_name: np.arange(len(frame))})

    def model_of(names: Iterable[str], prefix: str = "") -> Any:
        categories = [prefix + name for name in names if name in text]
        return default_pipeline(categories) if model is None else model

    plain = Variant(DummyClassifier(), result.y[:, None])
    if honest:
        plain = Variant(model_of(honest), features[honest])
    models, notes = {WITHOUT: plain}, []
    if len(ids.columns):
        rest = features.drop(columns=binned)
        bins = make_column_transformer((IdBinner(), list(ids)), remainder="passthrough")
        with_bins = make_pipeline(
            bins.set_output(transform="pandas"), model_of(rest, prefix="remainder__")
        )
        models = {WITH: Variant(with_bins, rest.join(ids)), **models}
    elif leaking:
        models = {WITH: Variant(model_of(features), features), **models}
    else:
        notes.append("No column was found to leak, so there is no score with one.")
    patients = np.arange(len(frame)) if result.patients is None else result.patients
    options: dict[str, Any] = {
        "patients": patients,
        "metrics": [metric],
        "images_per_patient": images_per_patient,
        "random_state": random_state,
    }
    comparison = compare_models(
        models, None, result.y, cv=cv, baseline=WITHOUT, n_jobs=n_jobs, **options
    )
    estimates = {name: comparison.estimate(name) for name in models}
    if WITH in models:
        what = [listed(leaking)] * bool(leaking) + ["the row order"] * (
            len(ids.columns) > len(binned)
        )
        gains = comparison.difference(WITH).low > 0
        notes.append(
            f"With the leak, the model also gets {', and '.join(what)}."
            + " That does not clearly raise its score." * (not gains)
        )
    source = _scorable_sources(result, patients, notes)
    if source is None:
        return Price(estimates, comparison, notes)

    def by_part(scores: pd.DataFrame, part: Ints) -> Estimate:
        return compare_scores(scores[[WITHOUT]], result.y, folds=part, **options).estimate(WITHOUT)

    folds = comparison.folds
    parts = np.where((source < 0) | (folds < 0), -1, source * (folds.max() + 1) + folds)
    estimates[WITHIN] = by_part(comparison.predictions, parts)
    turn = np.where(source < 0, -1, source % MOST_FITS)
    splits = [
        (np.flatnonzero(~np.isin(patients, patients[turn == k])), np.flatnonzero(turn == k))
        for k in range(turn.max() + 1)
    ]
    if any(len(np.unique(result.y[train])) < 2 for train, _ in splits):
        notes.append("No source can be left out: the others would lack a class to train on.")
    else:
        unseen = compare_models(
            {WITHOUT: plain}, None, result.y, cv=splits, n_draws=1, n_jobs=n_jobs, **options
        )
        estimates[UNSEEN] = by_part(unseen.predictions, source)
    return Price(estimates, comparison, notes)


def _scorable_sources(result: Audit, patients: Ints, notes: list[str]) -> Ints | None:
    """Each row's source from 0, or -1 where that source has too few of a class."""
    if result.sources is None:
        notes.append("No source was declared or found, so there are no scores by source.")
        return None
    codes, names = np.asarray(result.sources.codes), result.sources.categories
    counts = pd.Series(patients).groupby([codes, result.y]).nunique().unstack(fill_value=0)
    enough = counts.index[(counts.min(axis=1) >= MIN_PATIENTS) & (counts.index >= 0)]
    if few := [repr(name) for code, name in enumerate(names) if code not in enough]:
        which = ", ".join(few) if len(few) <= 5 else f"{len(few):,} sources"
        notes.append(f"Not scored, with fewer than {MIN_PATIENTS} cases of a class: {which}.")
    return enough.get_indexer(codes) if len(enough) else None
