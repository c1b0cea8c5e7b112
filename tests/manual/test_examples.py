"""The manual's command lines run as written, and write and print what it says."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

from kit.data import read_cleared, read_scores
from kit.errors import InputError
from kit.notebook import chapters
from kit.report import request
from kit.report.pdf import find_browser
from tests.manual import reader
from tests.manual.pages import PAGES, blocks, first_column, mentions, section, shell_lines

NOT_RUN = {
    "make report": "It installs from the network, and then runs `kit report`.",
    "make site": "It installs from the network. tests/notebooks/test_site.py builds the site.",
    "make test": "It is this suite.",
}
# The commands in these pages' sentences are not examples for the reader to run.
ON_OTHER_RUNS = ("benchmarks.md", "architecture.md")


def bare(line):
    return line.partition("#")[0].strip()


def examples(page):
    """A page's shell blocks, and then the commands in its text that are more than a name."""
    inline = [
        line
        for line in mentions(page, "kit")
        if page not in ON_OTHER_RUNS
        and re.search(r" -|\.", line)
        and not re.search(r"\b[A-Z_]{3,}\b", line)  # a placeholder
    ]
    return [*shell_lines(page), *inline]


def to_run(page):
    """The README repeats lines of the other pages, which are run there."""
    others = [line for other in PAGES if other != page for line in examples(other)]
    left_out = {*NOT_RUN, *map(bare, others if page == "README.md" else [])}
    return [line for line in examples(page) if bare(line) not in left_out]


def promised(line):
    """What docs/commands.md and the line's own comment say that it writes."""
    words = shlex.split(line, comments=True)
    folder = words[words.index("-o") + 1] if "-o" in words else "build"
    report = ["report.html", "results.json", "executed/*.ipynb"]
    report += ["report.pdf"] * ("--pdf" in words)
    match words[1:]:
        case ["report", *rest] if "--list" in rest:
            names = []
        case ["report", *rest] if "--batch" in rest:
            names = ["index.html", "index.csv", *(f"*/{name}" for name in report)]
        case ["report", *rest]:
            names = report + ["folds.csv", "reproduce.py"] * ("--data" in rest)
        case ["audit" | "froc" | "--version", *_]:
            names = []
        case ["fetch", *_]:
            names = ["arcene.zip", "madelon.zip"]
        case ["lab", *_]:
            folder, names = "lessons", ["00_*.ipynb", "10_*.ipynb"]
        case ["handout", *rest] if "--update" in rest:
            names = ["private/key.json"]
        case ["handout", *rest] if "--shared" in rest:
            names = ["private/key.json", "students/*.ipynb"]
        case ["handout", *rest]:
            names = ["private/key.json", f"students/{'*/' * ('--roster' in rest)}*.ipynb"]
        case ["grade", *_]:
            names = ["gradebook.csv", "feedback/*.html"]
        case ["challenge", "new", *_]:
            names = ["public/RULES.md", "public/starter.ipynb", "private/challenge.json"]
        case ["challenge", "score", *_]:
            names = ["leaderboard.html", "leaderboard.csv"]
        case _:
            pytest.fail(f"Say here what {line!r} writes.")
    in_comment = re.findall(r"[\w/]*(?:/|\w\.[a-z]{3,4}\b)", line.partition("#")[2])
    names += [name.removeprefix(f"{folder}/").rstrip("/") for name in in_comment]
    return [f"{folder}/{name}" for name in names]


def rows(path):
    with Path(path).open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def results():
    return json.loads(Path("build/results.json").read_text("utf-8"))


def check_contents(line, printed):
    """What the pages say of an outcome, beyond the names of its files."""
    if line.startswith("kit grade"):
        marks = [(row["mean-age"], row["status"]) for row in rows("week1/gradebook.csv")]
        assert marks == [("1", "graded"), ("", "missing")]
    if line.startswith("kit challenge score"):
        (team,) = rows("cup/leaderboard.csv")
        assert (team["rank"], "new hospital: FROC" in team) == ("1", "--final" in line)
    if "--list" in line:
        assert all(f"  {name}: " in printed for name in ("positives", "lesion", "all_lesions"))
    if "--data" in line:
        assert 0.5 < results()["notebooks"]["3_modeling"]["records"]["auc"]["value"] < 1
        assert ("FROC area" in Path("build/report.html").read_text("utf-8")) == ("--images" in line)


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)])
def test_a_pages_commands_run_in_order(page, shell):
    if any("--pdf" in line for line in to_run(page)):
        try:
            find_browser()
        except InputError as reason:
            pytest.skip(str(reason))
    for line in to_run(page):
        before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
        printed = shell(line)
        assert printed, line
        for pattern in promised(line):
            written = [p for p in Path().glob(pattern) if p.stat().st_mtime_ns != before.get(p)]
            assert written, f"{line!r} wrote no {pattern}"
        check_contents(line, printed)


def test_every_reason_not_to_run_a_line_is_still_needed():
    assert set(NOT_RUN) <= {bare(line) for page in PAGES for line in examples(page)}


def example(page, command):
    return next(bare(line) for line in shell_lines(page) if line.startswith(command))


def test_the_json_of_kit_froc_is_as_shown(shell):
    printed = json.loads(shell(f"{example('commands.md', 'kit froc')} --json"))
    shown = re.search(r"`--json` \| `(.*)`", section("commands.md", "`kit froc`"))[1]
    assert re.findall(r'"(\w+)"', shown) == [*printed, *printed["sensitivity"][0]]


def test_the_json_of_kit_audit_is_as_described(shell):
    visits = reader.visits()
    visits.assign(fever=visits["pressure"] + 12 * (visits["outcome"] == "yes")).to_csv(
        "visits.csv", index=False
    )
    printed = json.loads(shell(f"{example('audit.md', 'kit audit')} --json --price"))
    described, _, of_a_finding = section("audit.md", "For programs").partition("### A finding")
    assert set(printed) == set(first_column(described))
    assert set(printed["findings"][0]) == set(first_column(of_a_finding))
    row = re.search(r"(?m)^\| `checks` \|(.*)", described)[1]
    assert set(printed["checks"][0]) == set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", row)))
    checks = first_column(section("audit.md", "The checks"))
    assert [check["check"] for check in printed["checks"]] == checks


def test_results_json_is_as_described(shell):
    shell(example("report.md", "kit report 1 7"))
    keys = first_column(section("report.md", "`results.json`"))
    assert set(results()) == {key.partition(".")[0] for key in keys if key[0] != "."}
    lesson = results()["notebooks"]["07_postprocessing"]
    assert set(lesson) == {key.rpartition(".")[2] for key in keys if "." in key}
    assert (lesson["parameters"]["seed"], lesson["parameters"]["quick"]) == (3, True)


def test_the_batch_file_that_is_shown_is_understood(shell, monkeypatch):
    # The first chapter reads the table with the row's options, which is all that differs.
    monkeypatch.setattr(request, "table_chapters", lambda: chapters.table_chapters()[:1])
    Path("sites.csv").write_text(blocks("report.md", "text")[0])
    reader.visits().to_csv("north.csv", index=False)
    reader.visits().rename(columns={"outcome": "readmitted"}).to_excel("south.xlsx", index=False)
    shell("kit report --batch sites.csv")
    assert [path.parent.name for path in sorted(Path().glob("build/*/report.html"))] == [
        "north",
        "south",
    ]


def test_the_entries_that_are_shown_are_read(tmp_path):
    side_by_side = (line.split() for line in blocks("data.md", "text")[0].splitlines())
    for name, lines in zip("12", zip(*side_by_side, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(lines))
    assert read_scores(tmp_path / "1", n_candidates=2).tolist() == [-4.25, float("inf")]
    assert read_cleared(tmp_path / "2", patients=[14280, 5100342]).tolist() == [5100342]
