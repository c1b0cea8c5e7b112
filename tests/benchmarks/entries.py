"""The entries on the real 2003 sets, and `AutoSelectClassifier` beside peers on other tables.

python tests/benchmarks/entries.py [auto] [others] [tables]
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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

DATA = Path(os.environ.get("KIT_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
SETS = ["arcene", "dexter", "dorothea", "madelon"]  # our GISETTE has no training rows


def auto_on(name):
    data = load_nips(name, DATA / "nips2003")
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
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # so that each has its own peak
        table = pd.DataFrame(fresh.map(auto_on, SETS), SETS)
    print(table.round(1).to_string())
    print(f"mean BER {table['BER %'].mean():.2f} +/- {np.linalg.norm(table['error bar']) / 4:.2f}")


def others():
    table = {}
    for name in SETS:
        data = load_nips(name, DATA / "nips2003")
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
        table[name] = {
            entry: balanced_error(data.y_valid, m.fit(*data.split("train")).predict(data.X_valid))
            for entry, m in models.items()
        }
    print((100 * pd.DataFrame(table)).round(1).to_string())


def tables():
    def read(file, target, positive, drop):
        frame = pd.read_csv(DATA / "tables" / file)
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
    how = {"cv": StratifiedShuffleSplit(3, test_size=0.3, random_state=0)}
    how["scoring"] = "balanced_accuracy"
    table = {
        name: {
            problem: 1 - cross_val_score(m, *xy, **how).mean() for problem, xy in problems.items()
        }
        for name, m in models.items()
    }
    print((100 * pd.DataFrame(table)).round(1).to_string())


def main():
    if not DATA.is_dir():
        sys.exit("No real data: point KIT_TEST_DATA at it (see docs/data.md).")
    for part in (auto, others, tables):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with threadpool_limits(1):
                part()


if __name__ == "__main__":
    main()
