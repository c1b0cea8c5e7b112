"""Test the functions that lessons call: `record`, `show`, `claim` and `check`."""

import base64
import io
import json
import math
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4
from PIL import Image

from kit.errors import InputError
from kit.lesson import Claim, check, claim, outputs, record, show
from kit.lesson.catalogue import Exercise
from kit.lesson.exercises import same_answer
from kit.lesson.outputs import MIME, to_json
from kit.notebook import builtin

matplotlib.use("Agg")


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(outputs, "display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def test_import_is_light():
    code = "import sys, kit.lesson; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "papermill", "nbformat"} & set(loaded)


def test_record_gives_strict_json(shown):
    frame = pd.DataFrame({"area": [0.5, np.nan]}, index=pd.Index(["a", "b"], name="model"))
    record(n=np.int64(3), ends=np.array([-np.inf, 1]), table=frame, column=frame.area, seed=2**127)
    assert json.loads(json.dumps(shown[0][MIME]["values"], allow_nan=False)) == {
        "n": 3,
        "ends": ["-inf", 1.0],
        "table": [{"model": "a", "area": 0.5}, {"model": "b", "area": None}],
        "column": {"a": 0.5, "b": None},
        "seed": 2**127,
    }
    with pytest.raises(InputError, match="Cannot record model"):
        record(model=object())


def test_table_is_escaped_and_formatted(shown):
    frame = pd.DataFrame(
        {"<b>": [0.08837, np.nan], "rows": [102294, 7], "share": [0.5, -0.25], "ok": [True, False]},
        index=["<script>", "b"],
    )
    show(frame, data="made-up <i>", caption="<u>", formats={"share": ".0%"})
    soup = BeautifulSoup(shown[0]["text/html"], "html.parser")
    assert [[cell.text for cell in row] for row in soup.find_all("tr")] == [
        ["", "<b>", "rows", "share", "ok"],
        ["<script>", "0.0884", "102,294", "50%", "yes"],
        ["b", "–", "7", "−25%", "no"],
    ]
    assert not soup.find_all(["script", "b", "i", "u"])
    show(frame.reset_index(drop=True), data="real")
    assert 'scope="row"' not in shown[1]["text/html"]
    with pytest.raises(InputError, match="Did you mean 'share'"):
        show(frame, data="real", formats={"shares": ".0%"})


def test_figures_axes_and_grids_are_shown_once(shown):
    import matplotlib.pyplot as plt
    import seaborn as sns

    plt.close("all")
    for exhibit in (plt.subplots()[1], plt.subplots(1, 2)[1], sns.displot([1, 2], height=2)):
        show(exhibit, alt="Nothing", data="made-up")
    assert plt.get_fignums() == []
    assert len(shown) == 3
    image = Image.open(io.BytesIO(base64.b64decode(shown[0]["image/png"])))
    assert image.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    with pytest.raises(InputError, match="alt="):
        show(plt.Figure(), data="real")
    with pytest.raises(InputError, match="must start with"):
        show(plt.Figure(), alt="Nothing", data="the cohort")


@pytest.mark.parametrize(
    ("interval", "options", "verdict"),
    [
        ((0.1, 0.3), {}, "agrees"),
        ((0.0, 0.3), {}, "too close to call"),
        ((0.1 + 0.2 - 0.3, 0.3), {}, "too close to call"),
        ((-0.3, -0.1), {}, "disagrees"),
        ((0.1, math.nan), {}, "too close to call"),
        ((0.1, math.inf), {}, "agrees"),
        ((0.1, 0.3), {"expect": "below", "reference": 0.5}, "agrees"),
        ((0.1, 0.3), {"expect": "below"}, "disagrees"),
        ((-0.1, 0.1), {"expect": "within", "margin": 0.2}, "agrees"),
        ((0.1, 0.3), {"expect": "within", "margin": 0.2}, "too close to call"),
        ((-0.4, -0.3), {"expect": "within", "margin": 0.2}, "disagrees"),
    ],
)
def test_verdicts(interval, options, verdict):
    tested = claim("c", "S.", measure="m", effect=0, interval=interval, data="simulated", **options)
    assert (tested.verdict, tested.scope) == (verdict, "in this simulation")
    assert Claim.from_json(to_json(tested)).texts == tested.texts


@pytest.mark.parametrize(
    ("values", "reference", "printed"),
    [
        ((0.02621, 0.0122, 0.04), 0, "+0.0262 (+0.0122 to +0.0400)"),
        ((-0.000004, -0.000266, 0.000132), 0, "0.0000 (−0.0003 to +0.0001)"),
        ((0, 0, 0), 0, "0.0000 (0.0000 to 0.0000)"),
        ((0.003, 0.00002, 0.006), 0, "+0.00300 (+0.00002 to +0.00600)"),  # agrees, and shows why
        ((1, 0.9927, 1), 0.95, "1.000 (0.993 to 1.000)"),
        ((81.84, 76.02, 88.9), 80, "81.8 (76.0 to 88.9)"),
        ((2e-7, 1e-7, 3e-7), 0, "+2.0e-07 (+1.0e-07 to +3.0e-07)"),
    ],
)
def test_claims_print_their_numbers_alike(values, reference, printed):
    effect, *interval = values
    about = {"measure": "m", "data": "real", "reference": reference}
    tested = claim("c", "S.", effect=effect, interval=interval, **about)
    assert "{effect} ({interval})".format(**tested.texts) == printed


def test_formatted_numbers_line_up_and_zero_has_no_sign(shown):
    columns = {"area": ["0.0884", "0.1000"], "gain": ["baseline", "-0.00 (-0.01 to +0.00)"]}
    show(pd.DataFrame({**columns, "code": ["007", "12"]}), data="made-up")
    cells = BeautifulSoup(shown[0]["text/html"], "html.parser").find_all("td")[3:]
    assert [(cell.text, cell["style"].removeprefix("text-align:")) for cell in cells] == [
        ("0.1000", "right"),
        ("0.00 (−0.01 to 0.00)", "right"),
        ("12", "left"),
    ]


@pytest.mark.parametrize(
    "options", [{"expect": "within"}, {"margin": -1}, {"expect": "over"}, {"interval": (1, 0)}]
)
def test_senseless_claims_are_refused(options):
    with pytest.raises(InputError):
        claim("c", "S.", measure="m", effect=0, data="real", **{"interval": (0, 1), **options})


@pytest.fixture
def attempt(shown, tmp_path, monkeypatch):
    """Answer an exercise whose solution prints, and changes the learner's list in place."""
    solution = "print('secret'); scores.sort(); top = scores[-1]\ndef scale(x): return x * top"
    checks = {
        "01-top": "check('01-top', top, hint='Sort <first>.')",
        "01-scale": "check('01-scale', scale, inputs=[1, (2,)])",
    }
    cells = []
    for id, source in checks.items():
        grading = {"grade_id": id, "solution": True}, {"grade_id": f"{id}-check", "grade": True}
        cells.append(v4.new_code_cell(solution, metadata={"nbgrader": grading[0]}))
        cells.append(v4.new_code_cell(source, metadata={"nbgrader": grading[1]}))
    (tmp_path / "01_lesson.ipynb").write_text(json.dumps(v4.new_notebook(cells=cells)))
    monkeypatch.setattr(builtin, "notebooks_folder", lambda: tmp_path)

    def run(source, id="01-top", **variables):
        namespace = {"check": check, **variables}
        exec(f"{source}\n{checks[id]}", namespace)
        return shown[-1][MIME]["status"]

    return run


def test_check_compares_with_the_solution_on_the_learners_data(attempt, shown, capsys):
    scores = [3, 9, 1]
    assert attempt("top = 9.0", scores=scores) == "right"
    assert attempt("top = 9", scores=[3, 8]) == "wrong"
    assert "Sort &lt;first&gt;." in shown[-1]["text/html"]
    assert shown[-1][MIME]["answer"] == 9
    assert (scores, len(shown), capsys.readouterr().out) == ([3, 9, 1], 2, "")
    assert attempt("top = 9") == "unchecked"  # The cell that makes the scores was skipped.


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("scale = lambda x: 2 * x", "right"),
        ("scale = lambda x: x", "wrong"),
        ("scale = lambda x: ...", "blank"),
        ("def scale(x): pass", "blank"),
        ("scale = lambda x: 1 / 0", "raised"),
        ("scale = ...", "blank"),
        ("scale = 3", "misshapen"),
        ("scale = lambda x: object()", "misshapen"),
    ],
)
def test_check_of_a_function(attempt, source, status):
    assert attempt(source, "01-scale", scores=[2]) == status


def test_only_nbgrader_sees_an_exception(attempt, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert attempt("top = 2", scores=[2]) == "right"
    with pytest.raises(AssertionError, match="not judged"):
        check("no-known-solution", 1)
    for source in ("top = 1", "top = ..."):
        with pytest.raises(AssertionError, match="01-top"):
            attempt(source, scores=[2])


def test_same_answer():
    assert same_answer(to_json(pd.Series({"a": 1.0, "b": 2.0})), [1, 2])
    assert same_answer(to_json({10, 9}), [9, 10])
    assert same_answer(101, 100, tolerance=0.02)
    for given, expected in [([1], [1, 2]), ({"a": 1}, {"b": 1}), ("1", 1), (None, 0), (1.001, 1)]:
        assert not same_answer(given, expected)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (0.26, "if you rounded"),
        ("0.26", "Not yet. Give a number.'"),
        (0.4, "Not yet. Mind"),
        (26, "Give a share from 0 to 1: 0.5 for 50%.'"),
        (0.002633, "a hundred times too small"),
    ],
)
def test_a_rounded_or_misshapen_answer_is_told_so(monkeypatch, capsys, answer, said):
    exercise = Exercise("a = 0.2633", "check('q', a)")
    monkeypatch.setattr("kit.lesson.exercises.find_exercise", lambda _: exercise)
    check("q", answer, hint="Mind the sign.")
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(("answer", "direction"), [(0.9, "high"), (0.6, "low")])
def test_a_wrong_estimate_is_told_its_direction(monkeypatch, capsys, answer, direction):
    exercise = Exercise("a = 0.75", "check('q', a)")
    monkeypatch.setattr("kit.lesson.exercises.find_exercise", lambda _: exercise)
    check("q", answer, tolerance=0.08)
    assert f"Your estimate is too {direction}." in capsys.readouterr().out
