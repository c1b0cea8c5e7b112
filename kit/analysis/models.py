"""The report's models. `takeaways` spells the same ones out for the reader."""

import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from kit.data.vectors import Bools, Floats, Ints
from kit.leakage.columns import Column
from kit.models.pipeline import MAX_LEVELS, MIN_LEVEL_ROWS

BASELINE, LINEAR, BOOSTING = "the base rate", "logistic regression", "gradient boosting"
LARGEST = 1e30  # beyond this, squares and sums of a column overflow


def encode(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table as numbers, and the names of the columns that were text.

    Dates become seconds, and infinities blanks. Text becomes each value's place in alphabetical
    order, whatever its letter case, with -1 for a blank. This only renames values and learns
    nothing, so it may come before a split. Encode together all rows that one model will see.

    >>> X, text = encode(pd.DataFrame({"age": [30, None, 70], "ward": ["b", "A", "a"]}))
    >>> X["ward"].tolist(), text
    ([1.0, 0.0, 0.0], ['ward'])
    """
    columns, text = {}, []
    for name, series in table.items():
        column = Column.of(str(name), series, None, is_id=False)
        values = column.values.astype(float)
        if column.levels is not None:
            places = column.levels.str.casefold().argsort().argsort()
            values = np.append(places, -1.0)[column.values]
            text.append(column.name)
        columns[column.name] = np.where(np.isinf(values), np.nan, values).clip(-LARGEST, LARGEST)
    return pd.DataFrame(columns, index=table.index), text


def make_model(name: str, text: list[str], seed: int) -> Pipeline:
    """A model for encoded columns, of which those in `text` are categories."""
    levels = {"min_frequency": MIN_LEVEL_ROWS, "max_categories": MAX_LEVELS}
    if name == LINEAR:
        categories = OneHotEncoder(handle_unknown="infrequent_if_exist", **levels)
        fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        numbers, model = make_pipeline(fill, StandardScaler()), LogisticRegression(max_iter=2000)
    else:
        # The trees split on categories themselves, which is many times faster than on one-hot
        # columns. Early stopping is off: it would validate on rows of the training groups.
        categories = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, **levels)
        numbers = SimpleImputer(strategy="constant", fill_value=-LARGEST, keep_empty_features=True)
        model = HistGradientBoostingClassifier(
            categorical_features=list(range(len(text))),
            max_leaf_nodes=15,
            l2_regularization=10,
            early_stopping=False,
            random_state=seed % 2**32,
        )
    return make_pipeline(make_column_transformer((categories, text), remainder=numbers), model)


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
    model = make_model(name, [column for column in columns if column in text], seed)
    # A fit that stopped early is still scored as it is, and the reader can do nothing about it.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
