"""The report's models. `takeaways` spells the same ones out for the reader."""

import warnings

import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from kit.arrays import Bools, Floats, Ints
from kit.models.pipeline import default_pipeline

BASELINE, LINEAR, BOOSTING = "the base rate", "logistic regression", "gradient boosting"


def fit_and_predict(
    name: str,
    X: pd.DataFrame,
    columns: list[str],
    text: list[str],
    y: Bools,
    rows: tuple[Ints, Ints],
    seed: int,
) -> Floats:
    """The test rows' probabilities, from a model of `columns` that saw only the training rows."""
    (train, test), X = rows, X[columns]
    if name == BASELINE or not columns:
        return DummyClassifier().fit(train, y[train]).predict_proba(test)[:, 1]
    text = [column for column in columns if column in text]
    model = default_pipeline(text, boosting=name == BOOSTING, random_state=seed)
    # A fit that stopped early is still scored as it is, and the reader can do nothing about it.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
