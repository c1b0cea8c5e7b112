"""The notebook audit never calls a score clear that it did not check (and changes no file)."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import SGDClassifier

from kit.leakage import audit_notebook
from tests.notebook_audit.notebooks import Sample

START = """
import joblib, numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
d = pd.read_csv("data.csv")
y, X = d["y"], d[["a", "b"]]
---
"""
SOUND = "cross_val_score(LogisticRegression(), X, y)"
UNSHUFFLED = "all(y == np.genfromtxt('data.csv', delimiter=',')[1:, 3])"
# A model that the audit cannot see into, which memorizes all the rows.
MEMORIZED = """
memory = dict(zip(X["a"], y))
A, B, p, q = train_test_split(X, y, stratify=y)
accuracy_score(q, B["a"].map(memory))"""


def write_table(folder, seed=0, n_rows=300):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    table = table.assign(zip=rng.integers(90, size=n_rows), y=rng.integers(2, size=n_rows))
    table.to_csv(folder / "data.csv", index=False)


def audited(code, folder, target="y"):
    write_table(folder)
    return audit_notebook(Sample("", target, START + code).write(folder), target=target)


def statuses(result):
    return {check.check: check.status for check in result.checks}


@pytest.mark.parametrize(
    "code",
    [
        "cross_val_score(LogisticRegression(), d, y)",
        """
d["rate"] = d.groupby("zip")["y"].transform("mean")
A, B, p, q = train_test_split(d[["a", "rate"]], y, stratify=y)
LogisticRegression().fit(A, p).score(B, q)""",
        """
A, B, p, q = train_test_split(X, y)
model = SGDClassifier().partial_fit(B, q, classes=[0, 1]).partial_fit(A, p)
model.score(B, q)""",
    ],
    ids=["target among the features", "rate of the target", "partial_fit on the test rows"],
)
def test_a_model_that_saw_the_scored_labels_is_a_leak(tmp_path, code):
    assert audited(code, tmp_path).verdict == "leak"


@pytest.mark.parametrize(
    ("code", "check"),
    [
        (MEMORIZED, "rows"),
        (
            """
test = [*np.flatnonzero(y == 1)[:1], *np.flatnonzero(y == 0)[:60]]
model = LogisticRegression().fit(X.drop(test), y.drop(test))
roc_auc_score(y[test], model.predict_proba(X.loc[test])[:, 1])""",
            "shuffle",
        ),
        ('cross_val_score(LinearRegression(), X, X["a"] + d["zip"] / 90)', "shuffle"),
        (f"if {UNSHUFFLED}: {SOUND}", "shuffle"),
        (f"X = X[['a' if {UNSHUFFLED} else 'no column']]\n{SOUND}", "shuffle"),
    ],
    ids=["untraced model", "one positive row", "another label", "not computed", "a step fails"],
)
def test_one_unchecked_score_beside_a_sound_one_makes_the_audit_incomplete(tmp_path, code, check):
    result = audited(f"{SOUND}\n---\n{code}", tmp_path)
    assert result.verdict == "incomplete"
    assert statuses(result)[check] == "skipped"
    assert [f.cell for f in result.findings if f.kind == "unchecked"] == [4]


SAVED = """
A, B, p, q = train_test_split(X, y)
joblib.dump(LogisticRegression().fit({}), "model.pkl")
model = joblib.load("model.pkl")
"""


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        (SAVED.format("A, p") + "model.score(B, q)", "clear"),
        (SAVED.format("X, y") + "model.score(B, q)", "leak"),
        (SAVED.format("X, y") + "(model.predict(B) == q).mean()", "leak"),
    ],
)
def test_a_model_is_still_traced_after_it_is_saved_and_loaded(tmp_path, code, verdict):
    assert audited(f"{SOUND}\n---\n{code}", tmp_path).verdict == verdict


@pytest.mark.parametrize(
    ("estimator", "use"),
    [
        (SGDClassifier(), "(old.predict(B) == q).mean()"),
        (SGDClassifier(), "old.partial_fit(A, p).score(B, q)"),
        (SelectKBest(k=1), "cross_val_score(LogisticRegression(), old.transform(X), y)"),
    ],
    ids=["scored by hand", "trained further", "as a step"],
)
def test_what_was_fitted_in_an_earlier_session_is_never_clear(tmp_path, estimator, use):
    write_table(tmp_path)
    table = pd.read_csv(tmp_path / "data.csv")
    (tmp_path / "old.pkl").write_bytes(pickle.dumps(estimator.fit(table[["a", "b"]], table["y"])))
    code = f'old = joblib.load("old.pkl")\nA, B, p, q = train_test_split(X, y)\n{use}'
    result = audited(f"{SOUND}\n---\n{code}", tmp_path)
    assert result.verdict == "incomplete"
    assert "cell 4, line 1 loads a" in result.findings[0].summary


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (f"def encode(rows):\n    rows['r'] = y.old_method()\nencode(X)\n{SOUND}", 3),
        (f"\n{SOUND}\nprint 'Python 2'", 2),
        (
            "class Own:\n    predict = lambda self, rows: y\n"
            f"{SOUND}\n(Own().predict(X) == y).mean()",
            4,
        ),
    ],
    ids=["failed change in place", "syntax error", "unseen on the next line"],
)
def test_code_that_failed_or_was_not_watched_is_named(tmp_path, code, line):
    result = audited(f"{SOUND}\n---\n{code}", tmp_path)
    assert [(f.grade, f.cell, f.line) for f in result.findings] == [("incomplete", 4, line)]


@pytest.mark.parametrize(
    ("features", "verdict"), [("d.iloc[:, :2]", "clear"), ("d[['malignant']]", "leak")]
)
def test_the_kits_own_tables_are_shuffled_too(tmp_path, features, verdict):
    code = f"""
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from kit.data import load_dataset
d = load_dataset("wisconsin").frame
cross_val_score(LogisticRegression(), {features}, d["malignant"], scoring="roc_auc")"""
    result = audit_notebook(Sample("", "", code).write(tmp_path), target="malignant")
    assert result.verdict == verdict
    assert (result.scores["shuffled"][0] > 0.9) == (verdict == "leak")


def test_no_variable_survives_into_the_next_run(tmp_path):
    code = f"if 'old' not in globals():\n    old = y\ny = old\n{SOUND}"
    assert audited(code, tmp_path).verdict == "clear"


def test_a_model_of_another_column_is_fine_only_beside_a_score_for_the_target(tmp_path):
    other = 'cross_val_score(LinearRegression(), X, d["zip"])'
    assert audited(f"{other}\n---\n{SOUND}", tmp_path).verdict == "clear"
    assert audited(other, tmp_path).verdict == "incomplete"


def test_the_command_fails_on_an_incomplete_audit_unless_told_not_to(tmp_path, run_kit):
    path = Sample("", "y", "x = 1").write(tmp_path)
    assert run_kit("audit", path, "--target", "y").returncode == 1
    done = run_kit("audit", path, "--target", "y", "--fail-on", "never")
    assert done.returncode == 0 and done.stdout.startswith("Verdict: incomplete.")


def test_files_named_by_absolute_path_do_not_change_and_the_notebook_still_runs(
    tmp_path, monkeypatch, own_kernel
):
    monkeypatch.setenv("HOME", str(tmp_path))
    with closing(sqlite3.connect(tmp_path / "log.db")) as database:
        database.execute("create table runs (score)")
    code = f"""
import os, pathlib, sqlite3, sys
assert "nbformat" not in sys.modules  # importing it would nearly double the time to start
root = pathlib.Path({str(tmp_path)!r})
pd.read_csv(root / "data.csv").drop_duplicates().to_csv(root / "data.csv", index=False)
d = pd.read_csv("~/data.csv")
scores = cross_val_score(LogisticRegression(), d[["a", "b"]], d["y"])
joblib.dump(scores, os.path.expanduser("~/model.joblib"))
database = sqlite3.connect(root / "log.db")
pd.DataFrame({{"score": scores}}).to_sql("runs", database, if_exists="append", index=False)
assert database.execute("select count(*) from runs").fetchone() == (5,)
d.to_sql("visits", "postgresql://127.0.0.1:1/clinic", if_exists="replace")"""
    write_table(tmp_path)
    path = Sample("", "y", START + code).write(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = audit_notebook(path, target="y")
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == before
    assert result.verdict == "clear"
    assert "temporary copies" in result.checks[1].reason
    assert "failed" not in result.checks[1].reason
