"""Test that files stored by earlier versions still open. Never regenerate these samples."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from kit.cli import app
from kit.lesson import Claim
from tests.course.classroom import Copy, kit, read_gradebook, refusal, type_in
from tests.formats.interface import keys_of

HERE = Path(__file__).parent


@pytest.fixture
def copy_of(tmp_path, preloaded):
    """A function that copies a sample handout, and returns the copy's folder."""
    return lambda name: shutil.copytree(HERE / name, tmp_path / "handout")


def regrade(folder, submissions="students"):
    kit("grade", folder, folder / submissions, "-o", folder)
    return read_gradebook(folder)


def summary(book):
    return {id: (row["total"], row["status"]) for id, row in book.items()}


CLASS = {"Ann": ("1.75", "graded"), "Ben": ("0.25", "graded"), "Cyd": ("0", "graded")}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("handout-1", {"s01": ("1.5", "graded")}),
        ("handout-2", {"4101": ("1.5", "graded")}),  # It has a lab and a Canvas roster.
        ("handout-3", CLASS),  # It has a Moodle roster, and zeros for missing work.
        ("handout-4", {"s01": ("2.5", "graded")}),  # It is a built-in lesson.
        ("handout-5", CLASS),  # Its store has format 2.
    ],
)
def test_a_handout_grades_on_the_same_seeds_and_keeps_what_was_typed(name, expected, copy_of):
    book = regrade(folder := copy_of(name))
    assert summary(book) == expected
    for id, before in read_gradebook(HERE / name).items():
        kept = before.keys() - {"total", "status", "row version"}
        assert {column: book[id][column] for column in kept} == {c: before[c] for c in kept}
    if name == "handout-2":
        upload = pd.read_csv(folder / "upload.csv")
        assert upload.equals(pd.read_csv(HERE / name / "upload.csv"))


def test_a_shared_and_updated_handout_takes_the_marks_that_its_page_saved(copy_of):
    folder = copy_of("handout-6")
    kit("grade", folder, folder / "half-marks.json")
    assert summary(read_gradebook(folder)) == {"ann": ("1.5", "graded"), "ben": ("0", "missing")}
    assert list(pd.read_csv(folder / "upload.csv")["half"]) == [7.5, 0]


@pytest.mark.parametrize("name", ["handout-3", "handout-5"])
def test_a_late_file_adds_to_a_stored_gradebook(name, copy_of):
    folder = copy_of(name)
    stale = (folder / "gradebook.csv").read_bytes()
    late = Copy(folder / "students/ben/half.ipynb").edit("seed / 3", "seed / 2")
    late.edit("seed: int = ", "seed: int = 0  # ").data["metadata"] = {}
    (folder / "late").mkdir()
    (folder / "late/cyd.ipynb").write_text(str(late), "utf-8")
    book = regrade(folder, "late")
    assert summary(book) == CLASS | {"Cyd": ("1", "needs a look")}
    assert (book["Ann"]["comment"], book["Ben"]["lab group"]) == ("Très bien", "B")
    assert "It is &lt;half&gt; of it." in (folder / "written.html").read_text("utf-8")

    type_in(folder, Ann={"half-2": "1"}, Cyd={"status": "graded"})
    regrade(folder, "late")
    (folder / "gradebook.csv").write_bytes(stale)
    assert summary(regrade(folder)) == CLASS | {"Ann": ("2", "graded"), "Cyd": ("1", "graded")}


@pytest.mark.parametrize("change", [("It is <half> of it.", "It is not."), ("* 0.5", "* 5")])
def test_marks_of_format_1_do_not_pass_silently_to_new_work(change, copy_of):
    folder = copy_of("handout-3")
    path = folder / "students/ann/half.ipynb"
    path.write_text(str(Copy(path).edit(*change)), "utf-8")
    assert regrade(folder)["Ann"]["status"] == "needs a look"


def test_a_key_without_moodles_comments_cannot_erase_them(copy_of):
    regrade(folder := copy_of("handout-3"))
    assert set(pd.read_csv(folder / "upload.csv")["Last modified (grade)"]) == {"-"}


def test_pages_that_were_written_without_a_list_are_replaced(copy_of, tmp_path):
    folder = copy_of("handout-3")
    shutil.rmtree(folder / ".kit-feedback")
    for name in ("class.html", "upload.csv"):  # These have always been listed.
        (folder / name).unlink()
    assert summary(regrade(folder)) == CLASS

    score = ["challenge", "score", HERE / "features-1", HERE / "features-1/entries", "--final"]
    kit(*score, "-o", tmp_path)
    shutil.rmtree(tmp_path / ".kit-board")
    for path in tmp_path.glob("leaderboard-final.*"):  # These have always been listed.
        path.unlink()
    (tmp_path / "leaderboard.csv").write_text("entry\nold\n")
    kit(*score, "-o", tmp_path)
    assert list(pd.read_csv(tmp_path / "leaderboard.csv")["entry"]) == ["team"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("features-1", {"BER": 0.25, "probe fraction": 0.5}),
        ("screening-1", {"FROC": 0.1, "new hospital: cancers missed": 1, "task 2 rank": 1}),
    ],
)
def test_a_challenge_still_scores(run_kit, tmp_path, name, expected):
    folder = HERE / name
    done = run_kit("challenge", "score", folder, folder / "entries", "--final", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "leaderboard.csv").loc[0, list(expected)].to_dict() == expected


def test_a_later_format_is_refused_by_name(tmp_path):
    (tmp_path / "key.json").write_text('{"format": 99}')
    refusal("later version", "grade", tmp_path, tmp_path)


def test_results_keep_their_keys_and_claims_their_verdicts(run_kit, tmp_path):
    key = json.loads((HERE / "handout-1/private/key.json").read_text("utf-8"))
    (tmp_path / "count.ipynb").write_text(json.dumps(key["assignments"]["count"]["master"]))
    assert run_kit("report", "count.ipynb", cwd=tmp_path).returncode == 0
    old, new = (
        json.loads(path.read_text("utf-8"))["notebooks"]["count"]
        for path in (HERE / "report-1/results.json", tmp_path / "build/results.json")
    )
    del old["seconds"]
    new["claims"] = [{key: claim[key] for key in old["claims"][0]} for claim in new["claims"]]
    assert {name: new[name] for name in old} == old
    assert Claim.from_json(old["claims"][0]).verdict == "agrees"


@pytest.mark.parametrize(
    "command",
    [
        "audit --target sick --group patient --drop score",
        "froc --label sick --score score --patient patient --images 400",
    ],
)
def test_printed_json_keeps_its_keys(command):
    name, *options = command.split()
    done = CliRunner().invoke(app, [name, str(HERE / "json-1/table.csv"), *options, "--json"])
    old, new = (
        json.loads((HERE / f"json-1/{name}.json").read_text("utf-8")),
        json.loads(done.stdout),
    )
    assert new["format"] == old["format"] == 1
    assert keys_of(old) - keys_of(new) == set()
