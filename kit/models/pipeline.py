"""The default linear and gradient boosting pipelines that the kit fits to a user's table."""

from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from kit.data.numeric_columns import MAX_MAGNITUDE

MAX_LEVELS = 30  # The largest number of levels of a categorical column. Rarer levels are merged.
MIN_LEVEL_ROWS = 5  # Levels with fewer rows than this are merged too.
MIN_LEAF_ROWS = 20  # The default `min_samples_leaf` of scikit-learn's gradient boosting.


def default_pipeline(
    text: list[str],
    *,
    boosting: bool = False,
    regression: bool = False,
    n_classes: int = 2,
    random_state: int = 0,
) -> Pipeline:
    """Return an unfitted linear or gradient boosting pipeline for the output of `encode_table`.

    A categorical column is reduced to at most 30 levels by merging the rarest ones. The linear
    model imputes missing numbers with the median, adds indicators for them, and standardises.

    Parameters
    ----------
    text : list of str
        The names of the categorical columns.
    boosting : bool
        Whether to use gradient boosting instead of a linear model.
    regression : bool
        Whether the target is numeric. The linear model is then ridge instead of logistic
        regression.
    n_classes : int
        The number of classes. Boosting grows a tree for each class in every round, so with many
        classes it takes fewer and larger steps.
    random_state : int
        The seed for gradient boosting.

    Examples
    --------
    >>> import pandas as pd
    >>> from kit.data import encode_table
    >>> X, text = encode_table(pd.DataFrame({"age": [30, None, 70, 80], "ward": [*"abab"]}))
    >>> default_pipeline(text).fit(X, [0, 0, 1, 1]).predict(X)
    array([0, 0, 1, 1])
    """
    if boosting:
        trees = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
        return boosted_model(text, trees, random_state % 2**32, boosting_rounds(n_classes))
    return linear_model(text, Ridge if regression else LogisticRegression)


def boosting_rounds(n_classes: int) -> int:
    """Return the number of boosting rounds, which is halved if there are many classes."""
    return 50 if n_classes <= 4 else 25


# The report exports the source of the next two functions, so that they can be run without kit.
def linear_model(text: list[str], model: type) -> Pipeline:
    """Return a linear `model` with one-hot encoding, median imputation and standardisation."""
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=MIN_LEVEL_ROWS,
        max_categories=MAX_LEVELS,
    )
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    numbers = make_pipeline(fill, StandardScaler())
    columns = make_column_transformer((levels, text), remainder=numbers)
    return make_pipeline(columns, model(max_iter=2000))


def boosted_model(text: list[str], model: type, seed: int, rounds: int) -> Pipeline:
    """Return a gradient boosting `model` that treats the `text` columns as categories."""
    # Native categorical splits are many times faster than splits on one-hot columns.
    levels = OrdinalEncoder(
        handle_unknown="use_encoded_value",
        unknown_value=-1,
        min_frequency=MIN_LEVEL_ROWS,
        max_categories=MAX_LEVELS,
    )
    numbers = SimpleImputer(
        strategy="constant", fill_value=-MAX_MAGNITUDE, keep_empty_features=True
    )
    trees = model(
        categorical_features=list(range(len(text))),
        max_iter=rounds,
        learning_rate=10 / rounds,
        max_leaf_nodes=15,
        max_bins=63,
        l2_regularization=10,
        early_stopping=False,  # Its validation rows would share groups with the training rows.
        random_state=seed,
    )
    return make_pipeline(make_column_transformer((levels, text), remainder=numbers), trees)
