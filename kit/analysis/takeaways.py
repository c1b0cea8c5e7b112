"""What the reader takes away: the folds, the predictions, and code that gives the headline."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from kit.analysis.models import BOOSTING, LINEAR
from kit.analysis.study import Study

_IMPORTS = {
    LINEAR: """\
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler""",
    BOOSTING: """\
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder""",
}
_MODELS = {
    LINEAR: """\
levels = OneHotEncoder(
    handle_unknown="infrequent_if_exist", min_frequency=5, max_categories=30
)
numbers = make_pipeline(
    SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
    StandardScaler(),
)
columns = make_column_transformer((levels, text), remainder=numbers)
model = make_pipeline(columns, LogisticRegression(max_iter=2000))""",
    BOOSTING: """\
levels = OrdinalEncoder(
    handle_unknown="use_encoded_value", unknown_value=-1,
    min_frequency=5, max_categories=30,
)
numbers = SimpleImputer(
    strategy="constant", fill_value=-1e30, keep_empty_features=True
)
trees = HistGradientBoostingClassifier(
    categorical_features=list(range(len(text))), max_leaf_nodes=15,
    l2_regularization=10, early_stopping=False, random_state={seed},
)
columns = make_column_transformer((levels, text), remainder=numbers)
model = make_pipeline(columns, trees)""",
}


def folds_csv(study: Study) -> str:
    """`row` from 1, and the `fold` that tests it, or 0. Training rows, unless they are the rest."""
    split = study.split
    rows = np.arange(split.n_rows)
    table = pd.DataFrame({"row": rows + 1, "fold": split.folds + 1})
    if not split.trains_on_the_rest:
        for number, (train, _) in enumerate(split.pairs, start=1):
            table[f"train_{number}"] = np.isin(rows, train).astype(int)
    return str(table.to_csv(index=False, lineterminator="\n"))


def predictions_csv(study: Study) -> str:
    """Each row's label and held-out score, which is blank where the row is never tested."""
    folds = study.split.folds
    columns = {"row": np.arange(len(folds)) + 1, "fold": folds + 1, "label": 1 * study.table.y}
    table = pd.DataFrame({**columns, "prediction": study.predictions})
    return str(table.to_csv(index=False, lineterminator="\n"))


def snippet(study: Study, *, as_script: bool = False) -> str:
    """Code that prints the headline. A script finds its files from any folder."""
    table, data, n_folds = study.table, Path(study.options.data), len(study.split.pairs)
    path = str(data.resolve()) if as_script else data.name
    reading = "".join(f", {name}={value!r}" for name, value in study.options.reading.items())
    folds = 'Path(__file__).with_name("folds.csv")' if as_script else '"folds.csv"'
    train = "folds.fold != k" if study.split.trains_on_the_rest else 'folds[f"train_{k}"] == 1'
    if study.features:
        used = set(study.features)
        others = [name for name in table.roles if name not in used]
        shorter = len(others) < len(used)
        chosen = (
            f"table.drop(columns={_list(others)})" if shorter else f"table[{_list(study.features)}]"
        )
        imports = f"{_IMPORTS[study.model]}\n"
        body = ["# Text becomes codes, and dates seconds.", f"X, text = encode_table({chosen})"]
        if kept_ids := [name for name in table.audit.ids if name in used]:
            body.append(f"text = [name for name in text if name not in {kept_ids!r}]")
        body += ["", _MODELS[study.model].format(seed=study.seed % 2**32)]
        body.append('scores = cross_val_score(model, X, y, cv=cv, scoring="roc_auc")')
    else:
        imports = "from sklearn.metrics import roc_auc_score\n"
        body = [
            f"ranks = table[{next(iter(table.scores))!r}].rank().to_numpy()",
            "scores = np.array([roc_auc_score(y[test], ranks[test]) for _, test in cv])",
        ]
    lines = [
        *(["from pathlib import Path", ""] if as_script else []),
        "import numpy as np",
        "import pandas as pd",
        imports,
        f"from kit.data import as_labels, {'encode_table, ' * bool(study.features)}read_table",
        "",
        f"table = read_table({path!r}{reading})",
        f"y = as_labels(table[{table.audit.target!r}], positive={table.positive!r}).y",
        f"folds = pd.read_csv({folds})",
        "cv = [",
        f"    (np.flatnonzero({train}), np.flatnonzero(folds.fold == k))",
        f"    for k in range(1, {n_folds + 1})",
        "]",
        *body,
        'print(f"AUC {scores.mean():.4f}")',
    ]
    return "\n".join(lines) + "\n"


def _list(names: list[str]) -> str:
    """A list as Python, broken only between its items."""
    if len(repr(names)) <= 40:
        return repr(names)
    lines = [""]
    for item in map(repr, names):
        if lines[-1] and len(lines[-1]) + len(item) > 74:
            lines.append("")
        lines[-1] += f"{item}, "
    return "[\n" + textwrap.indent("\n".join(map(str.rstrip, lines)), "    ") + "\n]"
