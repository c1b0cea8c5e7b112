"""Test that blank answers earn nothing, that marks are fair, and that secrets stay hidden."""

import base64
import io
import json
import sys
from contextlib import nullcontext
from unittest.mock import patch

import nbformat
import pytest
from nbformat import v4
from PIL import Image

from kit.notebook.builtin import lessons
from tests.course.classroom import Copy, exercise, kit, read_gradebook, refusal, write

SQUARE = "def sq(x):\n    ### BEGIN SOLUTION\n    return x * x\n    ### END SOLUTION"
STUB = "...  # Your code here"
DATA = """import numpy as np
from kit.lesson import check
rng = np.random.default_rng(seed)
x = rng.normal(size=20)"""
PARTIAL = "score = 0\nif sq(2) == 4: score += 1\nif sq(-3) == 9: score += 1\n"
UNITTEST = """import unittest
class T(unittest.TestCase):
    def test(self): self.assertEqual(sq(3), 9)
unittest.main(argv=[''], exit=False)"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, preloaded):
    monkeypatch.chdir(tmp_path)


def graded(source, id="t"):
    grading = {"grade": True, "grade_id": id, "points": 2}
    return v4.new_code_cell(source, metadata={"nbgrader": grading})


def handed_out(tmp_path, *options, validate=True):
    """Hand out hw.ipynb, and return a function that opens a fresh copy of it."""
    skipping = patch("kit.course.handout.validate_by_running", return_value={})
    with nullcontext() if validate else skipping:
        kit("handout", "hw.ipynb", "-o", "h", *options)
    return lambda: Copy(tmp_path / "h/students/hw.ipynb")


def grade(tmp_path, **copies):
    for name, copy in copies.items():
        (tmp_path / "s" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "s" / name / "hw.ipynb").write_text(str(copy), "utf-8")
    kit("grade", "h", "s", "-o", "g")
    return read_gradebook(tmp_path / "g")


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("### AUTOTEST sq(3)", "cell 3: nbgrader's AUTOTEST"),
        ("### HASHED AUTOTEST sq(4)", "cell 3: nbgrader's AUTOTEST"),
        (UNITTEST, "cell 3: .* standard error"),
        (
            f"open('m.py', 'w').write(f'assert {{sq(3)}} == 9')\n!\"{sys.executable}\" m.py",
            r"would earn points in cell 3 \(t\)",
        ),
        ("for e in sq(3) and [0] or []: assert e % 2 == 0", "would earn points in cell 3"),
        ("print(sq(3) == 9)", "would earn points in cell 3"),
        ("1 + (sq(3) == 9)", "would earn points in cell 3"),
        ("sq(3)", "the solution gets 9 of 2"),
        ("assert sq(3) == 10", "cell 3: its own solution fails t. AssertionError"),
        ("%%bash\ntrue", "cell 3: a test cannot begin with the cell magic %%bash"),
        ("%time check('a', sq(3))", "behind the magic %time"),
        ("if True:\n    check('a', sq(3))", "inside another statement"),
    ],
)
def test_a_test_that_cannot_be_trusted_is_refused(test, message, tmp_path):
    write(SQUARE, graded(test))
    refusal(message, "handout", "hw.ipynb", "-o", "h")
    assert not (tmp_path / "h").exists()


def test_nbgraders_rules_for_errors_and_partial_credit(tmp_path):
    tests = {
        "partial": f"{PARTIAL}score",
        "numpy": f"import numpy as np\n{PARTIAL}np.float64(score)",
        "stderr": "import sys\nif sq(3) != 9: print('wrong', file=sys.stderr)",
        "timed": "%%time\nassert sq(3) == 9",
        "captured": "%%capture\nassert sq(3) == 9",
        "raising": "if sq(3) != 9: raise ValueError('no')",
        "truth": "sq(3) + 0 == 9",
        "drawing": "%matplotlib inline\nimport matplotlib.pyplot as p\np.bar(0, sq(3) + 0)\n"
        "p.show()\nassert sq(3) == 9",
    }
    write(SQUARE, *(graded(source, id) for id, source in tests.items()))
    copy = handed_out(tmp_path)
    right, wrong = (copy().edit(STUB, f"return {body}") for body in ("x ** 2", "2 * x"))
    book = grade(tmp_path, blank=copy(), right=right, wrong=wrong)
    points = {id: "".join(row[test] for test in tests) for id, row in book.items()}
    assert points == {"blank": "00000000", "right": "22222222", "wrong": "11000000"}
    assert {row["status"] for row in book.values()} == {"graded"}


def test_a_key_that_was_never_tried_blank_gives_nothing_for_a_test_that_the_blank_passes(tmp_path):
    write(SQUARE, graded("assert sq(3) == 9"), graded("assert sq(2) == 4", "noisy"))
    copy, file = handed_out(tmp_path, validate=False), tmp_path / "h/private/key.json"
    key = json.loads(file.read_text("utf-8"))
    hw = key["assignments"]["hw"]
    del key["roster"], hw["packaged"], hw["blank_fails"]
    hw["master"]["cells"][2]["source"] = "### AUTOTEST sq(3)"
    hw["master"]["cells"][3]["source"] += "\nimport warnings; warnings.warn('old'); sq(5)"
    file.write_text(json.dumps(key), "utf-8")
    blank, right = (copy().edit("assert sq(3) == 9", "### AUTOTEST sq(3)") for _ in range(2))
    book = grade(tmp_path, blank=blank, right=right.edit(STUB, "return x * x"))
    marks = {id: (row["t"], row["noisy"], row["status"]) for id, row in book.items()}
    assert marks == {"blank": ("0", "0", "graded"), "right": ("", "2", "needs a look")}


@pytest.mark.parametrize(
    ("begin", "end", "meant"),
    [
        ("### Begin Solution", "### End Solution", "BEGIN SOLUTION"),
        ("# BEGIN_SOLUTION", "# END_SOLUTION", "BEGIN SOLUTION"),
        ("### BEGIN  SOLUTION", "### END  SOLUTION", "BEGIN SOLUTION"),
        ("### BEGIN SOLUTON", "### END SOLUTON", "BEGIN SOLUTION"),
        ("# solution start", "# solution end", "BEGIN SOLUTION"),
        ("### begin solution (a)", "### end solution (a)", "BEGIN SOLUTION"),
        ("### BEGIN HIDDEN TEST", "### END HIDDEN TEST", "BEGIN HIDDEN TESTS"),
        ("# === Begin markscheme ===", "# === End markscheme ===", "BEGIN MARK SCHEME"),
    ],
)
def test_a_marker_that_is_nearly_right_is_refused(begin, end, meant):
    write(SQUARE, graded("assert sq(3) == 9"), f"{begin}\nu = 1\n{end}")
    refusal(f"cell 4: .* Write ### {meant}", "handout", "hw.ipynb")


def test_an_extra_line_never_silently_costs_a_later_question(tmp_path):
    extras = {"w": "print(rng.choice(x))", "x": "x.sort()", "the state of": "np.random.rand()"}
    answer = "w.sum() + x @ np.arange(20) + np.random.rand()"
    given = "w = rng.normal(size=20)", exercise("s", answer), "%matplotlib inline\ncheck('s', s)"
    write(f"{DATA}\nnp.random.seed(seed)", exercise("m", "x.mean()"), "check('m', m)", *given)
    copy = handed_out(tmp_path)
    works = {
        changed: copy().edit("m = ...", f"m = x.mean()\n{extra}").edit("s = ...", f"s = {answer}")
        for changed, extra in extras.items()
    }
    bob = copy().edit("m = ...", "m = x.mean()").edit("s = ...", "s = 12345")
    book = grade(tmp_path, bob=bob, **works)
    for changed in extras:
        assert [book[changed][c] for c in ("m", "s", "status")] == ["1", "", "needs a look"]
        assert f"but so did {changed}" in book[changed]["notes"]
    assert [book["bob"][c] for c in ("m", "s", "status")] == ["1", "0", "graded"]


FOREST = "RandomForestRegressor(3).fit(x[:, None], np.sin(9 * x)).predict(x[:, None]).sum()"


@pytest.mark.parametrize("in_function", [False, True])
def test_a_model_without_a_seed_never_silently_costs_the_points(in_function, tmp_path):
    value = f"lambda k: k * {FOREST}" if in_function else FOREST
    setup = f"{DATA}\nfrom sklearn.ensemble import RandomForestRegressor"
    write(setup, exercise("s", value), f"check('s', s{', inputs=[1]' if in_function else ''})")
    copy = handed_out(tmp_path)
    book = grade(
        tmp_path,
        same=copy().edit("s = ...", f"s = {value}"),
        above=copy().add(FOREST, before="s = ...").edit("s = ...", f"s = {value}"),
        within=copy().edit("s = ...", f"{FOREST}\ns = {value}"),
        wrong=copy().edit("s = ...", "s = abs" if in_function else "s = 12345"),
    )
    marks = {id: (row["s"], row["status"]) for id, row in book.items()}
    open_marks = dict.fromkeys(["above", "within"], ("", "needs a look"))
    assert marks == {"same": ("1", "graded"), "wrong": ("0", "graded"), **open_marks}


@pytest.mark.parametrize("value", ["np.random.default_rng().normal()", "time.time_ns()"])
def test_a_solution_that_changes_from_run_to_run_is_refused(value):
    write(f"{DATA}\nimport time", exercise("s", value), "check('s', s)")
    refusal("cell 4: the solution of s is not reproducible", "handout", "hw.ipynb")


def test_an_edited_module_that_may_have_cost_points_is_flagged(tmp_path):
    (tmp_path / "tools.py").write_text("base = 3\n")
    write("import tools\nfrom kit.lesson import check", exercise("s", "6"), "check('s', s)")
    copy = handed_out(tmp_path, "--include", "tools.py", validate=False)
    modules = {"ann/tools.py": b"base = 6\n", "bob/tools.py": b"base = 3\r\n"}
    modules |= {"cyd/tools.py": b"base = 3  # Mine.\n", "dot/code/tools (1).py": b"base = 6"}
    for name, content in modules.items():
        (tmp_path / "s" / name).parent.mkdir(parents=True)
        (tmp_path / "s" / name).write_bytes(content)
    wrong, right = (copy().edit("s = ...", f"s = {n} * tools.base") for n in (1, 2))
    book = grade(tmp_path, ann=wrong, bob=wrong, cyd=right, dot=wrong)
    assert [row["status"] for row in book.values()] == [
        "needs a look",
        *["graded"] * 2,
        "needs a look",
    ]
    assert "ann/tools.py was edited" in book["ann"]["notes"]


def test_a_date_and_the_parameters_derived_from_it_reach_the_graded_run(tmp_path):
    parameters = "seed: int = 0\nday: date = date(2020, 1, 1)\nmonth = day.month"
    cells = [
        v4.new_code_cell("from datetime import date\nfrom kit.lesson import check"),
        v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        *map(v4.new_code_cell, [exercise("s", "[day.day, month]"), "check('s', s)"]),
    ]
    nbformat.write(v4.new_notebook(cells=cells), "hw.ipynb")
    copy = handed_out(tmp_path, "-p", "day=2025-03-31")
    assert grade(tmp_path, ann=copy().edit("s = ...", "s = [31, 3]"))["ann"]["s"] == "1"


def test_a_function_that_ignores_its_argument_is_told_so(tmp_path):
    write("from kit.lesson import check", SQUARE, "check('sq', sq, inputs=[3], hint='Multiply.')")
    copy = handed_out(tmp_path, validate=False)
    grade(tmp_path, ann=copy().edit(STUB, "return 4"), ben=copy().edit(STUB, "return x"))
    ann, ben = (next(tmp_path.glob(f"g/feedback/{id}*")).read_text("utf-8") for id in "ab")
    assert "sq never uses its argument x" in ann and "never uses" not in ben and "Multiply." in ben


def picture(colour):
    file = io.BytesIO()
    Image.new("RGB", (2, 2), colour).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def test_nothing_hidden_reaches_a_student_and_pasted_pictures_reach_the_instructor(tmp_path):
    def hidden(source):
        return f"### BEGIN HIDDEN TESTS\n{source}\n### END HIDDEN TESTS"

    scheme = (
        "=== BEGIN MARK SCHEME ===\n# Larkfield\n![](attachment:k.png)\n=== END MARK SCHEME ==="
    )
    prompt = v4.new_markdown_cell(f"## Wards\n![](attachment:a%20map.png)\n{scheme}")
    prompt.attachments = {
        name: {"image/png": picture(colour)}
        for name, colour in {"a map.png": "white", "k.png": "black"}.items()
    }
    write(
        "from kit.lesson import check",
        prompt,
        exercise("wards", "['Larkfield', 'Moss']"),
        hidden("assert wards.index('Larkfield') == 0"),
        hidden("check('first', wards.index('Larkfield'))"),
        exercise("f", "len"),
        hidden("check('f', f, inputs=['Larkfield'])"),
        v4.new_markdown_cell("### BEGIN SOLUTION\nIt rises.\n### END SOLUTION"),
    )
    ann = handed_out(tmp_path)()
    assert picture("white") in str(ann) and picture("black") not in str(ann)
    assert "Larkfield" not in str(ann)
    ann.edit("wards = ...", "wards = ['Moss']").edit("f = ...", "f = float")
    words = ann.find("Click here once, press Enter")
    words["source"] += (
        "\nSee ![image.png](attachment:image.png), ![x](attachment:x.svg), ![](plot.png) and "
        f"![c](data:image/png;base64,{picture('blue')})"
    )
    words["attachments"] = {
        "image.png": {"image/png": picture("red")},
        "x.svg": {"image/png": base64.b64encode(b"<svg/>").decode()},
    }
    row = grade(tmp_path, ann=ann)["ann"]
    assert (row["total"], row["status"]) == ("0", "to mark")
    assert "Larkfield" in row["notes"] and "cannot be shown: x.svg, plot.png" in row["notes"]
    page = (tmp_path / "g/feedback/ann.html").read_text("utf-8")
    assert "Larkfield" not in page and page.count("The test did not pass") == 3
    written = (tmp_path / "g/written.html").read_text("utf-8")
    assert written.count("<img") == 2 and picture("red") in written and picture("blue") in written


def test_the_first_cell_installs_the_kit_only_where_it_is_missing(tmp_path, monkeypatch):
    write(SQUARE, graded("assert sq(3) == 9"))
    spec, commands = "git+https://example.org/it's kit", []
    ann = handed_out(tmp_path, "--install", spec, validate=False)().edit(STUB, "return x * x")
    assert grade(tmp_path, ann=ann)["ann"]["total"] == "2"
    monkeypatch.setattr("kit.notebook.chapters.lessons", lambda: lessons()[:2])
    kit("lab", "mine", "--no-open", "--install", spec)
    first = ann.cells[0]["source"]
    assert {Copy(path).cells[0]["source"] for path in tmp_path.glob("mine/*.ipynb")} == {first}
    monkeypatch.setattr("subprocess.run", lambda command, check: commands.append(command[-1]))
    exec(first, {})
    assert commands == []
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    exec(first, {})
    assert commands == [spec]
