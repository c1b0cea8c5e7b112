"""The models that the kit fits to a user's table."""

from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from kit.data.encoding import LARGEST

MAX_LEVELS = 30  # of a category; the rarer ones count as one
MIN_LEVEL_ROWS = 5


def default_pipeline(text: list[str], *, boosting: bool = False, random_state: int = 0) -> Pipeline:
    """Logistic regression, or gradient boosting, for what `encode_table` returns.

    The columns named in `text` are categories, of which the 30 commonest are told apart. The linear
    model fills blank numbers with the median, marks them, and standardises.

    Examples
    --------
    >>> import pandas as pd
    >>> from kit.data import encode_table
    >>> X, text = encode_table(pd.DataFrame({"age": [30, None, 70, 80], "ward": [*"abab"]}))
    >>> default_pipeline(text).fit(X, [0, 0, 1, 1]).predict(X)
    array([0, 0, 1, 1])
    """
    levels = {"min_frequency": MIN_LEVEL_ROWS, "max_categories": MAX_LEVELS}
    if not boosting:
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
            random_state=random_state % 2**32,
        )
    return make_pipeline(make_column_transformer((categories, text), remainder=numbers), model)
