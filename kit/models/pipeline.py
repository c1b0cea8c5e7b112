"""One default pipeline for a table of mixed columns."""

from typing import Literal

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from kit.errors import InputError

MAX_LEVELS = 30  # of a category; the rarer ones share a column
MIN_LEVEL_ROWS = 5


def default_pipeline(
    model: Literal["linear", "boosting"] = "linear", *, random_state: int | None = 0
) -> Pipeline:
    """Logistic regression or gradient boosting on numbers, categories, dates and blanks.

    Dates become days and infinities blanks. A category gets a column for each of its commonest
    levels and one for the rest; blank is a level. The linear model fills blank numbers with the
    median, marks them, and standardises; boosting takes them as they are.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [30, None, 70, 80], "ward": ["a", "b", None, "b"]})
    >>> default_pipeline().fit(table, [0, 0, 1, 1]).predict(table)
    array([0, 0, 1, 1])
    """
    if model == "linear":
        fill = SimpleImputer(strategy="median", add_indicator=True)
        numbers, classifier = (
            make_pipeline(fill, StandardScaler()),
            LogisticRegression(max_iter=2000),
        )
    elif model == "boosting":
        # The penalty keeps leaves with very few positives from taking wild values. Early stopping
        # is off because it would validate on rows of the patients that it trains on.
        seed = None if random_state is None else random_state % 2**32
        numbers, classifier = (
            "passthrough",
            HistGradientBoostingClassifier(
                l2_regularization=10, max_leaf_nodes=15, early_stopping=False, random_state=seed
            ),
        )
    else:
        raise InputError(f"model must be 'linear' or 'boosting', not {model!r}.")
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=MIN_LEVEL_ROWS,
        max_categories=MAX_LEVELS,
        sparse_output=False,
    )
    columns = ColumnTransformer(
        [
            ("numbers", numbers, _filled_numbers),
            ("categories", levels, make_column_selector(dtype_exclude="number")),
        ]
    )
    steps = [("types", FunctionTransformer(numbers_and_text)), ("columns", columns)]
    return Pipeline([*steps, ("model", classifier)])


def numbers_and_text(table: pd.DataFrame | np.ndarray) -> pd.DataFrame:
    """The same table with every column either floats or text."""
    frame = pd.DataFrame(table)
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":
            column = column - pd.Timestamp(0, tz=column.dt.tz)
        if column.dtype.kind == "m":
            column = column / pd.Timedelta(days=1)
        if column.dtype.kind in "biuf":
            values = column.to_numpy(dtype=float, na_value=np.nan)
            columns[str(name)] = np.where(np.isinf(values), np.nan, values)
        else:
            columns[str(name)] = column.astype("str").fillna("").to_numpy(dtype=object)
    return pd.DataFrame(columns, index=frame.index)


def _filled_numbers(table: pd.DataFrame) -> list[str]:
    """The numeric columns that hold anything: neither model can take an empty one."""
    return list(table.select_dtypes("number").dropna(axis=1, how="all").columns)
