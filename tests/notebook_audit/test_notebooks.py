"""A few of the sample notebooks, end to end. The benchmark `audit_notebooks` takes them all."""

import json

import numpy as np
import pandas as pd
import pytest
from nbformat import v4

from kit.errors import InputError
from kit.leakage import audit_notebook
from tests.notebook_audit import later
from tests.notebook_audit.notebooks import LEAKY, SOUND, Sample


def audited(sample, folder, **options):
    return audit_notebook(sample.write(folder), target=sample.target, **options)


def test_early_smote_is_blamed_and_repaired_and_no_file_changes(tmp_path, run_kit):
    sample = LEAKY["smote, then split"]
    sample.write(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run_kit("audit", tmp_path / "analysis.ipynb", "--target", "deny", "--json")
    told = json.loads(done.stdout)
    assert (done.returncode, told["verdict"]) == (1, "leak")
    first = told["findings"][0]
    assert (first["kind"], first["cell"], first["line"]) == ("resampled", *sample.blamed)
    assert first["worth"]["before"] > 0.85 > 0.75 > first["worth"]["after"]
    assert told["scores"][0]["shuffled"] > 0.8 > 0.55 > told["scores"][0]["chance"]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("target encoding in pandas", "fitted-on-test"),
        ("a column from afterwards", "blanks-give-label"),
    ],
)
def test_leaks_that_no_call_shows(tmp_path, name, kind):
    result = audited(LEAKY[name], tmp_path)
    assert (result.verdict, result.findings[0].kind) == ("leak", kind)


def test_a_selector_is_blamed_though_its_choice_and_the_folds_are_applied_by_hand(tmp_path):
    sample = later.LEAKY["biomarkers ranked by rfe"]
    first = audited(sample, tmp_path).findings[0]
    assert (first.severity, first.cell, first.line) == ("leak", *sample.blamed)


def test_equal_rows_accuse_nobody_and_the_hooks_change_no_score(tmp_path, monkeypatch, capsys):
    sample = SOUND["a few categories, scaled early"]
    result = audited(sample, tmp_path)
    assert result.verdict == "clear"
    monkeypatch.chdir(tmp_path)
    exec(sample.code.replace("\n---\n", "\n"), {})
    assert list(result.scores["value"]) == list(map(float, capsys.readouterr().out.split()))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("x = 1\n---\n1 / 0\n---\nx = 2", "The code in cell 3, line 1 failed: ZeroDivisionError"),
        ("x = 1", "No score was seen"),
    ],
)
def test_what_was_not_seen_is_never_clear(tmp_path, code, words):
    result = audited(Sample("", "y", code), tmp_path)
    assert result.verdict == "incomplete"
    assert result.findings[0].summary.startswith(words)


@pytest.mark.parametrize(("features", "verdict"), [("'x', 'late'", "leak"), ("'x'", "clear")])
def test_a_column_given_as_drop_must_be_out_of_the_notebook_too(tmp_path, features, verdict):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    table = pd.DataFrame({"x": rng.normal(y / 2), "late": rng.normal(2 * y), "y": y})
    table.to_csv(tmp_path / "data.csv", index=False)
    code = f"""
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
table = pd.read_csv("data.csv")
cross_val_score(GaussianNB(), table[[{features}]], table["y"], scoring="roc_auc")"""
    result = audited(Sample("", "y", code), tmp_path, drop=["late"])
    assert result.verdict == verdict
    assert ("uses-dropped" in [finding.kind for finding in result.findings]) == (verdict == "leak")


def test_an_error_does_not_quote_a_secret_parameter(tmp_path):
    cells = [v4.new_code_cell("token = ''", metadata={"tags": ["parameters"]})]
    cells.append(v4.new_code_cell("int(token)"))
    (tmp_path / "n.ipynb").write_text(json.dumps(v4.new_notebook(cells=cells)))
    result = audit_notebook(tmp_path / "n.ipynb", parameters={"token": "plum"})
    assert "cell 2, line 1 failed: ValueError" in repr(result) and "plum" not in repr(result)


def test_a_misspelt_target_gets_one_message(tmp_path):
    sample = Sample("AER/HMDA", "denny", "import pandas as pd\npd.read_csv('data.csv')")
    with pytest.raises(InputError, match="Did you mean 'deny'"):
        audited(sample, tmp_path)
