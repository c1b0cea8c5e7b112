"""What the reader takes away: the folds, the predictions, and code that gives the headline."""

import inspect
import textwrap
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kit.models.pipeline import boosted_model, linear_model
from kit.study.scores import BOOSTING, Scores


def folds_csv(study: Scores) -> str:
    """`row` from 1, and the `fold` that tests it, or 0. Training rows, unless they are the rest."""
    split = study.split
    rows = np.arange(split.n_rows)
    table = pd.DataFrame({"row": rows + 1, "fold": split.folds + 1})
    if not split.trains_on_the_rest:
        for number, (train, _) in enumerate(split.pairs, start=1):
            table[f"train_{number}"] = np.isin(rows, train).astype(int)
    return str(table.to_csv(index=False, lineterminator="\n"))


def predictions_csv(study: Scores) -> str:
    """Each row's label and held-out score, which is blank where the row is never tested."""
    folds = study.split.folds
    columns = {"row": np.arange(len(folds)) + 1, "fold": folds + 1, "label": 1 * study.y}
    table = pd.DataFrame({**columns, "prediction": study.predictions})
    return str(table.to_csv(index=False, lineterminator="\n"))


def script(study: Scores, file: tuple[Path, dict[str, Any]] | None, beside_report: bool) -> str:
    """Code that prints the headline, from the `file`'s path and the arguments that read it."""
    table, n_folds = study.table, len(study.split.pairs)
    data, arguments = file or (Path("table.csv"), {})
    path = str(data) if beside_report else data.name
    reading = "".join(f", {name}={value!r}" for name, value in arguments.items())
    folds = 'Path(__file__).with_name("folds.csv")' if beside_report else '"folds.csv"'
    train = "folds.fold != k" if study.split.trains_on_the_rest else 'folds[f"train_{k}"] == 1'
    if study.features:
        used = set(study.features)
        others = [name for name in study.roles if name not in used]
        shorter = len(others) < len(used)
        chosen = (
            f"table.drop(columns={_list(others)})" if shorter else f"table[{_list(study.features)}]"
        )
        make = boosted_model if study.model == BOOSTING else linear_model
        imports, definition = _source_of(make)
        imports.append(("sklearn.model_selection", "cross_val_score"))
        seed = f", seed={study.seed % 2**32}" if make is boosted_model else ""
        body = ["# Text becomes codes, and dates seconds.", f"X, text = encode_table({chosen})"]
        if kept_ids := [name for name in study.audit.ids if name in used]:
            body.append(f"text = [name for name in text if name not in {kept_ids!r}]")
        body += [f"model = {make.__name__}(text{seed})"]
        body.append('scores = cross_val_score(model, X, y, cv=cv, scoring="roc_auc")')
    else:
        imports, definition = [("sklearn.metrics", "roc_auc_score")], []
        body = [
            f"ranks = table[{next(iter(table.roles.score))!r}].rank().to_numpy()",
            "scores = np.array([roc_auc_score(y[test], ranks[test]) for _, test in cv])",
        ]
    lines = [
        *(["from pathlib import Path", ""] if beside_report else []),
        "import numpy as np",
        "import pandas as pd",
        *_merged(imports),
        "",
        f"from kit.data import as_labels, {'encode_table, ' if study.features else ''}read_table",
        "",
        *definition,
        f"table = read_table({path!r}{reading})",
        f"y = as_labels(table[{study.audit.target!r}], positive={table.target.positive!r}).y",
        f"folds = pd.read_csv({folds})",
        "cv = [",
        f"    (np.flatnonzero({train}), np.flatnonzero(folds.fold == k))",
        f"    for k in range(1, {n_folds + 1})",
        "]",
        *body,
        'print(f"AUC {scores.mean():.4f}")',
    ]
    return "\n".join(lines) + "\n"


def _source_of(function: Callable[..., Any]) -> tuple[list[tuple[str, str]], list[str]]:
    """The imports that a function needs; and the lines of its constants and of itself."""
    names = [*function.__code__.co_names, function.__annotations__["return"].__name__]
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    imports = [
        (".".join(value.__module__.split(".")[:2]), name)
        for name, value in used.items()
        if callable(value)
    ]
    constants = [f"{name} = {value!r}" for name, value in used.items() if not callable(value)]
    return imports, [*constants, "", "", inspect.getsource(function), ""]


def _merged(imports: list[tuple[str, str]]) -> list[str]:
    by_module = groupby(sorted(imports), key=lambda pair: pair[0])
    return [f"from {module} import {', '.join(n for _, n in each)}" for module, each in by_module]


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
