"""Calls of public names whose results release 1 left in `python-1/` and `lessons-1/`.

Add calls here for a later release's samples, but change none: the stored values came from these.
"""

import ast
import contextlib
import io
import json
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from kit import models, selection, simulate
from kit.data import encode_table
from kit.metrics import froc_scorer
from kit.splits import PatientKFold

HERE = Path(__file__).parent
METHODS = ("predict", "decision_function", "predict_proba", "transform", "get_support")


@cache
def fitted_estimators():
    """By name: each estimator, fitted, and the table to try it on."""
    table = pd.read_csv(HERE / "python-1/table.csv")
    y, patients = table["sick"].to_numpy(), table["patient"].to_numpy()
    X = table.filter(regex=r"^x\d").to_numpy()
    counts = sparse.csr_array(np.where(X > 1.6, X.round(), 0))
    binned = np.column_stack([table["ward"] == "east", X])
    encoded, text = encode_table(table[["x0", "x1", "ward"]])
    views = {"breasts": patients, "mlo": np.arange(len(y)) % 2, "nipple_distance": 10 * X[:, 5]}
    unfitted = {
        "IdBinner": (models.IdBinner(), table[["patient", "chart"]]),
        "MultivariateSVC": (models.MultivariateSVC("roc_auc"), X),
        "PerBinClassifier": (models.PerBinClassifier(LogisticRegression()), binned),
        "QuartileClipper": (models.QuartileClipper(reach=0.5), X),
        "bagged_svm": (models.bagged_svm(n_bags=2), X),
        "downsampled": (models.downsampled(LogisticRegression(), keep=0.5), X),
        "default_pipeline": (models.default_pipeline(text), encoded),
        "default_pipeline-boosting": (models.default_pipeline(text, boosting=True), encoded),
        "AllFeaturesSVC": (selection.AllFeaturesSVC(cv=2), X),
        "AutoSelectClassifier": (selection.AutoSelectClassifier(cv=2, n_best=3), X),
        "BayesianNetworkClassifier": (
            selection.BayesianNetworkClassifier(hidden=(3,), n_samples=5, n_leaps=5),
            X,
        ),
        "FilterSVC": (selection.FilterSVC(cv=2), X),
        "FilterSVC-sparse": (selection.FilterSVC(cv=2), counts),
        "LambdaClassifier": (selection.LambdaClassifier(3), X),
        "RelevanceKernelClassifier": (selection.RelevanceKernelClassifier(), X),
        "ProbeSelector": (selection.ProbeSelector(), X),
    }
    for ranker in (selection.relieff, selection.signal_to_noise, selection.weston_score):
        unfitted[f"ProbeSelector-{ranker.__name__}"] = selection.ProbeSelector(ranker), X
    found = {name: (model.fit(rows, y), rows) for name, (model, rows) in unfitted.items()}
    found["PairwiseLogisticRegression"] = models.PairwiseLogisticRegression().fit(X, y, **views), X
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = froc_scorer(images_per_patient=4)
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring, cv=PatientKFold(2))
        found["froc_scorer"] = search.fit(X, y, groups=patients), X
    return found


def outputs(model, X):
    """What each of the model's methods gives for every tenth row."""
    found = {}
    for name in (name for name in METHODS if hasattr(model, name)):
        arguments = () if name == "get_support" else (X[::10],)
        found[name] = np.asarray(getattr(model, name)(*arguments), dtype=float).tolist()
    return found


def _cohort(**options):
    cohort = simulate.make_cohort(n_patients=60, random_state=0, **options)
    return {"X": cohort.X, **{name: column.to_numpy() for name, column in cohort.info.items()}}


def _parts(data):
    tables = {f"X_{split}": X for split, X in data.X.items()}
    return tables | {f"y_{split}": y for split, y in data.y.items()} | {"columns": data.columns}


def _stand_in(name):
    return _parts(simulate.make_stand_in(name, rows=0.05, features=0.05, random_state=0))


def _challenge(**options):
    return _parts(simulate.make_challenge(GRID, GRID[:, 0] > 4, random_state=0, **options))


GRID = np.arange(320.0).reshape(80, 4) ** 2 % 13
PAIRS = np.arange(80) // 2
SIMULATIONS = {
    **{f"cohort-{s}": lambda s=s: _cohort(sample=s) for s in ("train", "test", "new_hospital")},
    "cohort-turned": lambda: _cohort(id_leak=0.5, clustering=0.6, location_signal=0.5),
    **{f"stand-in-{name}": lambda name=name: _stand_in(name) for name in simulate.STAND_INS},
    **{
        f"challenge-{p}": lambda p=p: _challenge(probes=p) for p in ("permuted", "zipf", "products")
    },
    "challenge-groups": lambda: _challenge(groups=PAIRS),
    "probes": lambda: {
        "permuted": simulate.permuted_probes(GRID, random_state=0),
        "by patient": simulate.permuted_probes(GRID, 6, groups=PAIRS, random_state=0),
        "sparse": simulate.permuted_probes(sparse.csr_array(GRID), random_state=0),
        "products": simulate.product_probes(GRID, 6, random_state=0),
        "zipf": simulate.zipf_probes(GRID, 6, random_state=0),
    },
}


def fingerprint(values):
    """An array's shape, its first values, and a sum that any changed or moved value changes."""
    values = np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=float)
    flat = values.ravel()
    return [*values.shape, *flat[:5].tolist(), float(flat @ np.sqrt(np.arange(1, flat.size + 1)))]


def code_cells(path):
    """A notebook's code, by nbgrader's id where a cell has one and else by its place."""
    cells = json.loads(path.read_text("utf-8"))["cells"]
    return {
        cell["metadata"].get("nbgrader", {}).get("grade_id", place): "".join(cell["source"])
        for place, cell in enumerate(cells)
        if cell["cell_type"] == "code"
    }


def judge_attempts(lesson):
    """What `check` says to each exercise's solution, to a blank and to a wrong answer.

    The check cells are those of the learner's copy. Small variables stand in for the lesson's.
    """
    folder = HERE / "lessons-1"
    learner, solved = (code_cells(folder / kind / lesson) for kind in ("learner", "solved"))
    variables = tomllib.loads((folder / "variables.toml").read_text("utf-8"))
    mistakes = tomllib.loads((folder / "wrong.toml").read_text("utf-8"))
    lesson_variables = {}
    exec(variables["all"] + variables[lesson[:2]], lesson_variables)
    found = {}
    for id in (id for id in learner if f"{id}-check" in learner):
        attempts = {
            "solution": solved[id],
            "blank": learner[id],
            "mistake": f"{learner[id]}\n{mistakes[id]}",
        }
        for name, source in attempts.items():
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(f"{source}\n{learner[f'{id}-check']}", dict(lesson_variables))
            # Outside a kernel, an output is printed as a dictionary by MIME type.
            shown = ast.literal_eval(printed.getvalue())
            found[f"{id} {name}"] = shown["application/vnd.challenge-kit.v1+json"]
    return found
