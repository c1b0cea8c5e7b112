"""Test how parameters are read from a notebook, converted to their types, and passed on."""

import json
from datetime import date, datetime

import pytest
from typer.testing import CliRunner

from kit.cli import app
from kit.errors import InputError
from kit.notebook.chapters import choose, with_values
from kit.notebook.parameter_values import parse_assignments, read_values
from kit.notebook.parameters import Parameter, read_parameters
from kit.report.build import build_report
from kit.report.request import PageOptions, Request


def test_types_defaults_and_meanings():
    found = read_parameters(
        '# Two lines\n# of meaning.\nseed: int = 0  # And more.\nname = "a=b # c"  # A name.\n'
        "rates = [1, 0.5]\n%matplotlib inline\nwhere = Path('x')"
    )
    assert list(found.values()) == [
        Parameter("seed", "int", 0, "Two lines of meaning. And more."),
        Parameter("name", "str", "a=b # c", "A name."),
        Parameter("rates", "list[float]", [1, 0.5], ""),
        Parameter("where", "Any", "Path('x')", ""),
    ]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("str", "007", "007"),
        ("str", "none", "none"),
        ("bool", "False", False),
        ("int", "010", 10),
        ("int", "888.0", 888),
        ("int", str(2**128 - 1), 2**128 - 1),
        ("float", "1e-3", 0.001),
        ("float", "2", 2.0),
        ("int | None", "none", None),
        ("Optional[int]", "3", 3),
        ("str | None", "007", "007"),
        ("list[float]", "[0.2, 0.3]", [0.2, 0.3]),
        ("list[str]", 'age, "a, b",007', ["age", "a, b", "007"]),
        ("list[str]", "", []),
        ("tuple[int, str]", "1,2", [1, "2"]),
        ("Literal['pool', 'odds']", "odds", "odds"),
        ("dict[str, int]", '{"a": 1}', {"a": 1}),
        ("Any", "007", "007"),
        ("Any", "7", 7),
        ("datetime.date", "2025-03-31", date(2025, 3, 31)),
        ("date | None", "2025-03-31 00:00:00", date(2025, 3, 31)),
        ("list[dt.date]", "2025-03-31, 20250401", [date(2025, 3, 31), date(2025, 4, 1)]),
        ("datetime", "2025-03-31T14:30", datetime(2025, 3, 31, 14, 30)),
    ],
)
def test_conversion(kind, text, value):
    assert repr(Parameter("p", kind, None, "").convert(text)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "text", "wanted"),
    [
        ("int", "1.5", "a whole number"),
        ("int", "1.000", "a whole number"),
        ("date", "01/02/2025", "a date such as"),
        ("date", "2025-03-31T14:30", "a date such as"),
        ("datetime.datetime", "2025", "a date and time"),
        ("bool", "maybe", "true or false"),
        ("float", "nan", "a number"),
        ("int | None", "x", "a whole number or none"),
        ("list[int]", "1,x", "each a whole number"),
        ("tuple[float, float]", "1", "2 values"),
        ("Literal['a', 'b']", "c", "one of a, b"),
    ],
)
def test_refusals(kind, text, wanted):
    with pytest.raises(InputError, match=f"Parameter p takes .*{wanted}"):
        Parameter("p", kind, None, "").convert(text)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("p.yaml", "seed: 010\r\nname: NO\r\ndrop: [a, 007]", "utf-16"),
        ("p.json", '{"seed": 10, "name": "NO", "drop": ["a", "007"]}', "utf-8-sig"),
        ("p.toml", 'seed = 10\nname = "NO"\ndrop = ["a", "007"]', "utf-8"),
    ],
)
def test_files_of_parameters(tmp_path, write_notebook, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    path = write_notebook("n", parameters="seed = 0\nname = ''\ndrop: list[str] = []")
    (chapter,) = with_values(choose([path]), read_values(tmp_path / name))
    assert chapter.given == {"seed": 10, "name": "NO", "drop": ["a", "007"]}


def test_each_notebook_gets_only_its_own(write_notebook):
    paths = [write_notebook("a/n", parameters="seed = 0"), write_notebook("n", parameters="k = 1")]
    chapters = with_values(choose(paths), parse_assignments(["seed=5", "k=2"]))
    assert [(c.name, c.given) for c in chapters] == [("n", {"seed": 5}), ("n-2", {"k": 2})]
    with pytest.raises(InputError, match="Did you mean 'seed'"):
        with_values(chapters, {"sede": "5"})


def test_a_path_is_typed_from_the_current_folder(write_notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").touch()
    chapters = choose([write_notebook("sub/n", parameters="table = ''\nname = ''")])
    (chapter,) = with_values(chapters, {"table": "rows.csv", "name": "sub"})
    assert chapter.given == {"table": str(tmp_path / "rows.csv"), "name": "sub"}


@pytest.mark.parametrize(
    "content", [b"", b"[1]", b"{}", b'{"nbformat": 4, "cells": 3}', b"\xff\x00"]
)
def test_what_is_no_notebook(tmp_path, content):
    (tmp_path / "n.ipynb").write_bytes(content)
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        choose([tmp_path / "n.ipynb"])


def test_only_a_quick_report_of_a_lesson_leaves_out_the_check_of_its_lab(tmp_path):
    def checks(request, **row):
        (chapter,) = request.prepare(row)[0]
        return {c.source.split('"')[1] for c in chapter.notebook.cells if c.source[:6] == "check("}

    lesson = Request(["04"], {}, quick=True)
    quick, full = checks(lesson), checks(lesson, quick=False)
    assert quick and full - quick == {"04-lab-shuffle", "04-lab-estimate"}

    users_copy = tmp_path / "users_copy.ipynb"
    users_copy.write_bytes(choose(["04"])[0].path.read_bytes())
    assert checks(Request([str(users_copy)], {}, quick=True)) == full


def test_a_parameter_that_is_set_twice_is_refused():
    with pytest.raises(InputError, match="sets 'a' more than once"):
        parse_assignments(["a=1", "b=1", "a =2"])


def test_only_the_typed_options_reach_every_chapter_on_a_table(tmp_path, monkeypatch):
    given = []

    def build(chapters, output, **options):
        given.extend(chapter.given for chapter in chapters)
        raise InputError("Stop before anything runs.")

    monkeypatch.setattr("kit.report.build.build_report", build)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").touch()
    options = ["--skip", "1-3,57", "--month-first"]
    CliRunner().invoke(app, ["report", "--data", "t.csv", "--target", "y", *options])
    assert given == [{"data": "t.csv", "target": "y", "skip": "1-3,57", "day_first": False}] * 5


def test_a_date_arrives_as_a_date(write_notebook, tmp_path):
    cell = (
        "from datetime import date, datetime\nday: date = date(2024, 1, 1)\nyear = day.year\n"
        "start = datetime.now()\nborn: date | None = None"
    )
    code = "from kit.lesson import record\nrecord(seen=[day.month, year, start.hour, born.day])"
    chapters = choose([write_notebook("n", code, parameters=cell, secrets=["born"])])
    given = {"day": "2025-03-31", "start": "2025-03-31T14:30", "born": "1961-08-04"}
    out = tmp_path / "out"
    assert not build_report(with_values(chapters, given), out, layout=PageOptions()).failures
    results = json.loads((out / "results.json").read_text())["notebooks"]["n"]
    assert results["records"]["seen"] == [3, 2025, 14, 4]
    assert results["parameters"]["day"] == "2025-03-31"
    for name in ("results.json", "report.html", "executed/n.ipynb"):
        assert "1961-08-04" not in (out / name).read_text(encoding="utf-8")


def test_derived_parameters_follow_the_given_ones(write_notebook, tmp_path):
    cell = (
        "from pathlib import Path\nyear = 2024\nlimit = 1.0\nsource = f'sales_{year}.csv'\n"
        "backup = source + '.bak'\npath = Path('in') / source\nlabel = str(year)\n"
        "if year > 2024:\n    era = 'new'"
    )
    code = "from kit.lesson import record\nrecord(seen=[backup, path.name, label, era, limit > 9])"
    (tmp_path / "sales_2025.csv").touch()
    chapters = choose([write_notebook("n", code, parameters=cell)])
    chapters = with_values(chapters, {"year": "2025", "label": "mine", "limit": "inf"})
    assert not build_report(chapters, tmp_path / "out", layout=PageOptions()).failures
    results = json.loads((tmp_path / "out" / "results.json").read_text())["notebooks"]["n"]
    seen = ["sales_2025.csv.bak", "sales_2025.csv", "mine", "new", True]
    assert results["records"]["seen"] == seen
    assert results["parameters"]["source"] == "sales_2025.csv"
    assert list(results["files"]) == ["sales_2025.csv"]
