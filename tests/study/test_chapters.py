"""The report on a user's table: once through the command, and on awkward tables in this process."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from kit.cli import app
from kit.notebook.chapters import choose
from kit.notebook.library import table_chapters
from tests.running import run_here, text_of

HOSTILE = ["<script>alert(1)</script>", "$a^{b$ | `c` {d}", "=1+1 *e*", "../"]


@pytest.fixture
def prose_of(tmp_path):
    """Run every chapter's code here, which spares a kernel, and return all that they say."""

    def run(frame, **values):
        frame.to_csv(tmp_path / "t.csv", index=False)
        values |= {"data": str(tmp_path / "t.csv"), "target": "sick", "quick": True}
        chapters = choose(table_chapters())
        prose = " ".join(text_of(run_here(chapter.notebook, values)) for chapter in chapters)
        assert not re.search(r"\bnan\b", prose)
        return prose

    return run


def test_chapters_and_command_agree_on_the_options():
    from typer.main import get_command

    chapters = choose(table_chapters())
    for name in list(chapters[0].parameters)[:-1]:  # the last is its own
        assert all(c.parameters[name] == chapters[0].parameters[name] for c in chapters)
    commands = get_command(app).commands
    report, audit = ({p.name: p.opts for p in commands[c].params} for c in ("report", "audit"))
    assert {name for chapter in chapters for name in chapter.parameters} <= set(report)
    # The report always prices the leaks, draws the figures and writes JSON.
    assert {n for n in audit if audit[n] != report.get(n)} == {
        "table",
        "price",
        "figures",
        "as_json",
        "fail_on",
    }


def test_hostile_text_and_no_ids(visits, tmp_path, run_kit):
    script, dollars, formula, parent = HOSTILE
    visits = visits.sort_values("patient", ignore_index=True)
    visits.loc[:150, "sick"] = "yes"  # so that there is a finding on the IDs
    visits[formula] = (visits["sick"] == "yes") + visits["noise"] / 100
    visits["sick"] = visits["sick"].map({"yes": script, "no": "no"})
    visits["stray"] = [visits["patient"][0], *map(str, range(599))]
    table = tmp_path / "=<b>$x$ {t}|.csv"
    visits.rename(columns={"x": script, "ward": dollars, "sick": parent}).to_csv(table, index=False)
    out = tmp_path / "out"
    options = ["--target", parent, "--positive", script, "--group", "patient", "--predictions"]
    done = run_kit("report", "--data", table, *options, "--author", dollars, "-o", out)
    assert done.returncode == 0, done.stderr

    page = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
    assert not page.select("script, .math, details.code")
    assert all(text in page.get_text() for text in [*HOSTILE, table.name])
    assert [h.get_text() for h in page.select("#summary h3")] == [
        "Can I trust a score on this table?",
        "What is the score?",
    ]
    results = json.loads((out / "results.json").read_text("utf-8"))["notebooks"]
    assert "identifier" in [f["check"] for f in results["2_leakage"]["records"]["findings"]]
    assert list(results["1_the_data"]["files"]) == [str(table)]
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert not re.search(r"P-\d+x", path.read_text("utf-8")), path
    assert len(pd.read_csv(out / "predictions.csv")) == len(visits)

    headline = f"AUC {results['3_modeling']['records']['auc']['value']:.4f}\n"
    (out / table.name).write_bytes(table.read_bytes())
    printed = page.select_one("#chapter-3 pre").get_text()
    for arguments, folder in (([out / "reproduce.py"], tmp_path), (["-c", printed], out)):
        assert (
            subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True) == headline
        )


def test_bad_input_gets_one_line(visits, tmp_path, run_kit):
    visits.to_csv(tmp_path / "t.csv", index=False)
    for options, message in (([], "with --target"), (["--target", "sik"], "Did you mean 'sick'")):
        done = run_kit("report", "--data", "t.csv", *options, "--jobs", "1", cwd=tmp_path)
        assert done.returncode == 2
        assert message in done.stderr
        assert len(done.stderr.strip().splitlines()) == 1  # rich 13 adds empty ones


def test_a_tiny_table_with_more_columns_than_rows(prose_of):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 70))).add_prefix("gene")
    prose = prose_of(wide.assign(sick=[0, 1] * 6))
    assert "too small to tell" in prose
    assert "None of the 70 columns beats the probes" in prose


def test_thousands_of_categories_and_free_text(prose_of):
    rng, n = np.random.default_rng(0), 8000
    shop = np.where(rng.random(n) < 0.4, rng.integers(5, size=n), rng.integers(5000, size=n))
    table = pd.DataFrame({"shop": [f"shop {k}" for k in shop], "empty": None, "same": "a"})
    table["remark"] = [f"called {k} times, no answer" for k in rng.permutation(n)]
    table["sick"] = rng.random(n) < np.where(shop == 0, 0.6, 0.2)
    prose = prose_of(table)
    assert "'remark': text that hardly ever repeats" in prose
    assert "led by 'shop'" in prose


def test_candidates_get_froc_and_rule_out(prose_of, visits):
    visits["mine"] = visits["x"].fillna(0)
    prose = prose_of(visits, group="patient", score=["mine"], images_per_patient=2, show_rows=1)
    assert "FROC area" in prose
    assert "Cutting blind, your 'mine' clears" in prose
    assert "Choosing a threshold" not in prose
    assert visits["patient"][0] in prose


def test_nothing_reassures_while_the_score_hinges_on_a_warning(prose_of, visits):
    filled = (visits["sick"] == "yes") & (np.random.default_rng(1).random(len(visits)) < 0.7)
    visits["bed"] = np.where(filled, "ICU", "")
    prose = prose_of(visits, group="patient", keep=["x"], miss_cost=5)
    lead = re.search(
        r"(?s)Verdict: question.* Is 'bed' known when the prediction is made\? "
        r"The AUC is (.{4}) if so, and (.{4}) if not",
        prose,
    )
    assert float(lead[1]) > float(lead[2]) + 0.05
    for untrue in ("no leak", "little or nothing", "leaks out", "Decide what a", "give `--group`"):
        assert untrue not in prose
    assert "rule “a miss costs 5 false alarms”. Without 'bed', flagging" in prose
    assert "The rates beside it are the rule's" in prose
    assert "does not settle the question on 'bed'" in prose
    assert "tests count patients" in prose
    assert prose.count("of the flags are right") == 1
    screened = prose_of(visits, group="patient", keep=["x"], images_per_patient=2)
    assert "That is if 'bed' is known in time; if not, **" in screened


@pytest.mark.parametrize(
    ("label", "words"),
    [("ward", "The likeliest class is the right one"), ("noise", "a prediction misses by")],
)
def test_many_classes_and_quantities_get_their_own_figures(prose_of, visits, label, words):
    prose = prose_of(visits.drop(columns="sick").rename(columns={label: "sick"}), group="patient")
    assert words in prose
    assert "thresholds are for two classes" in prose


def test_scores_without_features(prose_of, visits):
    prose = prose_of(visits[["day", "sick", "noise"]], score=["noise"], time="day", miss_cost=3)
    assert "no features for another model" in prose
    assert "a miss costs 3 false alarms" in prose
