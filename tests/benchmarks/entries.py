"""The entries on the real 2003 sets, and `AutoSelectClassifier` beside peers on other tables.

Its arguments choose among the parts `auto`, `others` and `tables`.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from kit import selection
from kit.data import load_nips
from kit.metrics import balanced_error, balanced_error_bar
from tests.benchmarks._common import on_every_core, real_data

SETS = ["arcene", "dexter", "dorothea", "madelon"]  # our GISETTE has no training rows


def auto_on(name):
    data = load_nips(name, real_data("nips2003"))
    with threadpool_limits(1):
        start = time.process_time()
        model = selection.AutoSelectClassifier().fit(*data.split("train"))
        predicted = model.predict(data.X_valid)
    return {
        "BER %": 100 * balanced_error(data.y_valid, predicted),
        "error bar": 100 * balanced_error_bar(data.y_valid, predicted),
        "features": model.get_support().sum(),
        "seconds": time.process_time() - start,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def auto():
    # One at a time, since they are timed, and each in a fresh process for its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        table = pd.DataFrame(fresh.map(auto_on, SETS), SETS)
    print(table.round(1).to_string())
    print(f"mean BER {table['BER %'].mean():.2f} +/- {np.linalg.norm(table['error bar']) / 4:.2f}")


def others_on(name):
    data = load_nips(name, real_data("nips2003"))
    # The slides say that MADELON's features work only together.
    size, ranker = (20, "relieff") if name == "madelon" else (100, "correlation")
    models = {
        "lambda": selection.LambdaClassifier(),
        "linear SVM": selection.AllFeaturesSVC(),
        "filter + SVM": selection.FilterSVC(ranker=ranker.replace("correlation", "fisher")),
        "relevance kernel": selection.RelevanceKernelClassifier(size, ranker=ranker),
        "network, selected": selection.BayesianNetworkClassifier(size, ranker=ranker),
        "network, components": selection.BayesianNetworkClassifier(None, n_components=30),
    }
    return {
        entry: balanced_error(data.y_valid, m.fit(*data.split("train")).predict(data.X_valid))
        for entry, m in models.items()
    }


def others():
    table = pd.DataFrame(on_every_core(others_on, [[name] for name in SETS]), SETS).T
    print((100 * table).round(1).to_string())


def tables():
    def read(file, target, positive, drop):
        frame = pd.read_csv(real_data("tables") / file)
        X = pd.get_dummies(frame.drop(columns=[target, *drop])).astype(float)
        return X, frame[target] == positive

    digits = datasets.load_digits()
    problems = {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digit 3 or not": (digits.data, digits.target == 3),
        "heart": read("heart_four_hospitals.csv", "disease", 1, ["hospital"]),
        "churn": read("Telco-Customer-Churn.csv", "Churn", "Yes", ["customerID", "TotalCharges"]),
        "simulated, 5% positive": datasets.make_classification(
            1500, 60, n_informative=6, weights=[0.95], random_state=1
        ),
    }
    linear = LogisticRegression(class_weight="balanced", max_iter=1000)
    models = {
        "auto": selection.AutoSelectClassifier(),
        "logistic": make_pipeline(SimpleImputer(), StandardScaler(), linear),
        "boosting": HistGradientBoostingClassifier(class_weight="balanced", random_state=0),
    }
    splits = StratifiedShuffleSplit(3, test_size=0.3, random_state=0)

    def error(model, X, y):
        return 1 - cross_val_score(model, X, y, cv=splits, scoring="balanced_accuracy").mean()

    errors = on_every_core(error, [(m, *xy) for xy in problems.values() for m in models.values()])
    table = pd.DataFrame(np.reshape(errors, (len(problems), -1)), list(problems), list(models))
    print((100 * table).round(1).to_string())


def main(*names):
    parts = {"auto": auto, "others": others, "tables": tables}
    for name in names or parts:
        with threadpool_limits(1):
            parts[name]()


if __name__ == "__main__":
    main(*sys.argv[1:])
