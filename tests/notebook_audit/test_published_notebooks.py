"""Notebooks as people publish them: foreign paths, old APIs, scripts and other libraries."""
# ruff: noqa: E501

import json
import os
import threading
import time
import zipfile
from _thread import interrupt_main
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest

from kit.leakage import audit_notebook
from tests.notebook_audit import unseen
from tests.notebook_audit.notebooks import Sample

START = """
import numpy as np, pandas as pd
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, make_scorer, precision_score, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score, learning_curve, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
---
"""
READ = 'd = pd.read_csv("t.csv")\ny = d.pop("y")\n'
SPLIT = "A, B, p, q = train_test_split(d, y)\n"
SOUND = "m = LogisticRegression().fit(A, p)\nm.score(B, q)"


def table(n_rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abce"))
    return frame.assign(y=(frame["a"] + frame["c"] + 2 * rng.normal(size=n_rows) > 1.5) * 1)


def audited(code, folder, frame=None, target="y", **options):
    (table() if frame is None else frame).to_csv(folder / "t.csv", index=False)
    return audit_notebook(Sample("", "", START + code).write(folder), target=target, **options)


def blamed(result):
    return [(f.grade, f.kind, f.cell, f.line) for f in result.findings if f.grade != "warning"]


def test_a_messy_but_sound_notebook_is_clear_and_changes_nothing(tmp_path):
    for folder in (".git", "data", "models", "notebooks"):
        (tmp_path / folder).mkdir()
    table().to_csv(tmp_path / "data/visits.csv", index=False)
    code = r"""
from sklearn.metrics import plot_confusion_matrix, roc_auc_score
from google.colab import drive
import joblib, matplotlib.pyplot as plt
from sklearn.inspection import permutation_importance
d = pd.read_csv("C:\\Users\\me\\visits.csv")
d = pd.read_csv("/content/visits.csv")
y = d.pop("y")
d.corr().no_such_method()
---
A, B, p, q = train_test_split(d, y)
m = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, scoring=make_scorer(f1_score), cv=2).fit(A, p)
plot_confusion_matrix(m, B, q)
joblib.dump(m, "../models/search.joblib")
m = joblib.load("../models/search.joblib").best_estimator_.fit(A, p)
print(roc_auc_score(q, m.predict_proba(B)[:, 1]), (m.predict(B) == q).mean())
learning_curve(m, d, y, cv=2, train_sizes=[0.5, 1.0])
permutation_importance(m, d, y, n_repeats=1)
input("Done?")"""
    result = audit_notebook(Sample("", "", START + code).write(tmp_path / "notebooks"))
    assert result.verdict == "clear", result
    assert len([note for note in result.notes if "visits.csv in place of" in note]) == 2
    assert "Took 'y' as the target" in result.notes[-1]
    assert list((tmp_path / "models").iterdir()) == []


@pytest.mark.parametrize("ending", ["raise SystemExit(main())", "exit(main())"])
def test_a_script_that_exits_normally_has_not_failed(tmp_path, ending):
    table().to_csv(tmp_path / "t.csv", index=False)
    code = f"{READ}{SPLIT}def main():\n    print(LogisticRegression().fit(A, p).score(B, q))\n"
    (tmp_path / "analysis.py").write_text(START.replace("---", code + ending))
    assert audit_notebook(tmp_path / "analysis.py", target="y").verdict == "clear"


def test_lines_are_counted_inside_cell_magics(tmp_path):
    code = f"{READ}{SPLIT}---\n%%time\n\n\n{SOUND}\n---\n%%capture\n\n{SOUND}"
    result = audited(code, tmp_path)
    assert result.verdict == "clear"
    assert result.scores[["cell", "line"]].to_numpy().tolist() == [[4, 5], [5, 4]]


def test_a_leak_in_cells_that_fail_is_found_by_reading(tmp_path):
    code = f"{READ}d, y = SMOTE().fit_sample(d, y)\n---\n{SPLIT}{SOUND}"
    result = audited(code, tmp_path)
    assert blamed(result) == [("leak", "resampled", 3, 3), ("incomplete", "unchecked", 3, 3)]


def test_each_distinct_error_and_the_missing_scores_are_named(tmp_path):
    code = f"{READ}d = d.as_matrix()\n{SPLIT}m = LogisticRegression(old=1).fit(A, p)\n---\nm.score(B, q)"
    path = Sample("", "", START + code).write(tmp_path)
    notebook = nbformat.read(path, 4)
    notebook.cells[-1].outputs = [nbformat.v4.new_output("stream", text="Accuracy: 0.8125")]
    nbformat.write(notebook, path)
    table().to_csv(tmp_path / "elsewhere.csv", index=False)
    result = audit_notebook(path, target="y", data=[tmp_path / "elsewhere.csv"])
    assert blamed(result) == [("incomplete", "unchecked", 3, 3), ("incomplete", "unchecked", 3, 5)]
    assert "No score was computed in cell 4, line 1" in result.findings[0].summary
    assert result.scores[["cell", "saved"]].to_numpy().tolist() == [[4, 0.8125]]
    assert "passed" not in [check.status for check in result.checks[1:4]]


def test_a_script_is_audited_with_line_numbers(tmp_path, run_kit):
    table().to_csv(tmp_path / "t.csv", index=False)
    body = f"{READ}d, y = SMOTEENN().fit_resample(d, y)\n{SPLIT}"
    body += "print(KNeighborsClassifier(1).fit(A, p).score(B, q), __file__)"
    code = START.replace("---", "def main():") + "".join(
        f"    {line}\n" for line in body.split("\n")
    )
    (tmp_path / "analysis.py").write_text(f'{code}if __name__ == "__main__":\n    main()\n')
    done = run_kit("audit", tmp_path / "analysis.py", "--target", "y", "--json")
    printed = json.loads(done.stdout)
    (leak,) = [finding for finding in printed["findings"] if finding["severity"] == "leak"]
    assert (done.returncode, leak["cell"], leak["line"]) == (1, None, 12)
    assert printed["scores"][0]["value"] > 0.85 > 0.75 > printed["scores"][0]["repaired"]


@pytest.mark.parametrize(("roles", "grade"), [({"time": "day"}, "leak"), ({}, "question")])
def test_a_random_split_of_a_time_series(tmp_path, roles, grade):
    walks = np.random.default_rng(0).normal(size=(400, 4)).cumsum(axis=0)
    frame = pd.DataFrame(walks, columns=list("abcy")).assign(day=range(400))
    code = f'{READ}d = d.drop(columns="day")\n{SPLIT}KNeighborsRegressor().fit(A, p).score(B, q)'
    result = audited(code, tmp_path, frame, **roles)
    assert (grade, "random-split-in-time", 3, 4) in blamed(result)
    if roles:
        forward = audited(code.replace("(d, y)", "(d, y, shuffle=False)"), tmp_path, frame, **roles)
        assert "random-split-in-time" not in [finding.kind for finding in forward.findings]


@pytest.mark.parametrize(
    ("code", "kind", "advice"),
    [
        (
            "B, q = RandomOverSampler().fit_resample(B, q)\n"
            "precision_score(q, LogisticRegression().fit(A, p).predict(B))",
            "test-resampled",
            "Leave the test rows",
        ),
        (
            "A, p = SMOTE().fit_resample(A, p)\ncross_val_score(KNeighborsClassifier(), A, p)",
            "resampled",
            "Resample inside each fold",
        ),
    ],
)
def test_the_advice_on_resampling_fits_what_was_done(tmp_path, code, kind, advice):
    result = audited(READ + SPLIT + code, tmp_path)
    assert blamed(result) == [("leak", kind, 3, 4)]
    assert result.findings[0].remedy.startswith(advice)


def test_imputing_by_class_is_blamed_where_it_is_done(tmp_path):
    frame = table()
    frame.loc[::2, "b"] = np.nan
    code = f'{READ}d["b"] = d["b"].fillna(d.b.groupby(y).transform("median"))\n---\n{SPLIT}{SOUND}'
    assert blamed(audited(code, tmp_path, frame)) == [("leak", "fitted-on-test", 3, 3)]


def test_duplicates_in_the_table_are_blamed_on_the_split(tmp_path):
    code = f"{READ}{SPLIT}---\nKNeighborsClassifier(1).fit(A, p).score(B, q)"
    result = audited(code, tmp_path, pd.concat([table(200)] * 3).sample(frac=1, random_state=0))
    assert [place[2:] for place in blamed(result) if place[0] == "leak"] == [(3, 3)]


def test_duplicates_do_not_accuse_a_model_that_cannot_memorize_them(tmp_path):
    frame = pd.concat([table(1500), table(1500)[:400]]).sample(frac=1, random_state=0)
    result = audited(f"{READ}cross_val_score(LogisticRegression(), d, y)", tmp_path, frame)
    assert [f.grade for f in result.findings if f.kind == "copies"] == ["warning"]


def test_a_few_natural_duplicates_in_real_spectra_are_no_leak(tmp_path):
    sample = unseen.SOUND["selection on everything for a look, in a pipeline to score"]
    assert audit_notebook(sample.write(tmp_path), target=sample.target).verdict != "leak"


def test_a_late_column_is_found_although_the_notebook_removes_duplicates(tmp_path):
    frame = table().assign(late=lambda rows: rows["y"] * 5 + rows["b"] / 10)
    code = f'd = pd.read_csv("t.csv").drop_duplicates()\ny = d.pop("y")\n{SPLIT}'
    code += "KNeighborsClassifier(1).fit(A, p).score(B, q)"
    result = audited(code, tmp_path, pd.concat([frame] * 3))
    assert [f.drop for f in result.findings if f.grade == "leak"] == [["late"]]
    assert abs(result.scores["shuffled"][0] - result.scores["chance"][0]) < 0.08


def test_one_hot_labels_and_scores_by_hand_are_judged(tmp_path):
    code = f"{READ}y = pd.get_dummies(y)\n{SPLIT}m = KNeighborsClassifier().fit(A, p)\n"
    assert audited(code + "accuracy_score(q, m.predict(B))", tmp_path).verdict == "clear"
    code = f"{READ}{SPLIT}m = KNeighborsClassifier(1).fit(A, p)\n(m.predict(d) == y).mean()"
    result = audited(code, tmp_path)
    assert blamed(result) == [("leak", "scored-on-training", 3, 5)]
    assert result.findings[0].check == "rows"


def test_nothing_is_asked_about_columns_that_no_model_sees(tmp_path):
    frame = table().assign(id=range(400))
    frame["part1"], frame["part2"] = (
        frame["a"] + frame["b"] ** 2,
        np.random.default_rng(1).random(400),
    )
    frame["y"] = frame["part1"] + 4 * frame["part2"]
    code = f'{READ}d = d[["a", "c"]]\n{SPLIT}LinearRegression().fit(A, p).score(B, q)'
    assert audited(code, tmp_path, frame).verdict == "clear"


def test_tables_in_archives_workbooks_and_files_from_the_future_are_seen(tmp_path):
    frame = table()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("inner.csv", frame.to_csv(index=False))
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    frame.to_csv(tmp_path / "future.csv", index=False)
    os.utime(tmp_path / "future.csv", (time.time() + 1e6,) * 2)
    code = """
import zipfile
zipfile.ZipFile("all.zip").extractall()
for d in (pd.read_csv("inner.csv"), pd.ExcelFile("book.xlsx").parse(), pd.read_csv("future.csv")):
    y = d.pop("y")
    cross_val_score(LogisticRegression(), d, y, scoring="roc_auc")"""
    result = audited(code, tmp_path)
    assert result.verdict == "clear"
    assert len(result.scores) == 3 and (result.scores["shuffled"] < 0.56).all()


OTHER_LIBRARIES = {
    "xgboost": "m = xgboost.train({{}}, xgboost.DMatrix({0}), 5)\nout = m.predict(xgboost.DMatrix(B))",
    "lightgbm": "m = lightgbm.train({{'verbose': -1}}, lightgbm.Dataset({0}), 5)\nout = m.predict(B)",
    "catboost": "m = catboost.CatBoostClassifier(5, verbose=0)\ncross_val_score(m, d, y, cv=2)\n"
    "out = m.fit(catboost.Pool({0})).predict(B)",
    "statsmodels.api": "X, t = {0}\nout = statsmodels.api.Logit(t, X).fit().predict(B)",
}


@pytest.mark.parametrize("library", OTHER_LIBRARIES)
def test_the_rows_are_followed_through_other_libraries(tmp_path, library):
    pytest.importorskip(library)
    fits = [
        OTHER_LIBRARIES[library].format(rows) + "\nf1_score(q, out > 0.4)"
        for rows in ("A, p", "d, y")
    ]
    result = audited(f"import {library}\n{READ}{SPLIT}{fits[0]}\n---\n{fits[1]}", tmp_path)
    assert [place[:3] for place in blamed(result)] == [("leak", "scored-on-training", 4)]
    assert result.findings[0].check == "rows"


@pytest.mark.parametrize("cause", ["time limit", "interrupted"])
def test_a_stopped_audit_reports_what_is_known(tmp_path, monkeypatch, shared_kernel, cause):
    stopped = threading.Event()

    def monotonic():
        """Once the last cell hangs, jump past the limit or press Ctrl-C."""
        if not stopped.is_set() and any(shared_kernel.folder.rglob("hanging")):
            stopped.set()
            if cause == "interrupted":
                interrupt_main()
        return time.monotonic() + (600 if stopped.is_set() and cause == "time limit" else 0)

    for module in ("kit.notebook.execute", "kit.leakage.notebook.runner"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=monotonic))
    code = f"{READ}d, y = SMOTE().fit_resample(d, y)\n{SPLIT}{SOUND}\n---\n"
    result = audited(code + "import time\nopen('hanging', 'w')\ntime.sleep(600)", tmp_path)
    assert [place[:2] for place in blamed(result)] == [
        ("leak", "resampled"),
        ("incomplete", "unchecked"),
    ]
    assert result.findings[0].check == "rows"
    assert cause in result.findings[1].summary


def test_a_folder_gets_a_line_for_each_file_and_a_summary(tmp_path, run_kit):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints/old.ipynb").write_text("{}")
    (tmp_path / "broken.ipynb").write_text("not JSON")
    (tmp_path / "leaky.py").write_text(f"{READ}d, y = SMOTE().fit_resample(d, y)\n{SPLIT}{SOUND}")
    (tmp_path / "sound.py").write_text(READ + SPLIT + SOUND)
    done = run_kit("audit", ".", "--no-run", cwd=tmp_path)
    *lines, _, summary = done.stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["error", "broken.ipynb"],
        ["leak", "leaky.py"],
        ["incomplete", "sound.py"],
    ]
    assert "(line 3)" in lines[1] and summary.startswith("Audited 3 of 3 files")
    assert done.returncode == 1
