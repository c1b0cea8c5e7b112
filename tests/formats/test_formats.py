"""What users stored with an earlier kit must still open. Never regenerate these samples."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from kit.cli import app
from kit.lesson import Claim
from tests.formats.interface import keys_of

HERE = Path(__file__).parent


def test_a_handout_still_grades_on_the_same_seed_and_keeps_its_marks(run_kit, tmp_path):
    folder = shutil.copytree(HERE / "handout-1", tmp_path / "handout")
    done = run_kit("grade", folder, folder / "students", "-o", folder)
    assert done.returncode == 0, done.stderr
    row = pd.read_csv(folder / "gradebook.csv").iloc[0]
    assert (row["total"], row["status"]) == (1.5, "graded")


def test_a_handout_with_a_lab_and_a_platforms_roster_gives_the_same_upload(run_kit, tmp_path):
    folder = shutil.copytree(HERE / "handout-2", tmp_path / "handout")
    (folder / "upload.csv").unlink()
    done = run_kit("grade", folder, folder / "students", "-o", folder)
    assert done.returncode == 0, done.stderr
    for name in ("upload.csv", "gradebook.csv"):
        assert pd.read_csv(folder / name).equals(pd.read_csv(HERE / "handout-2" / name))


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


def test_a_later_format_is_refused_by_name(run_kit, tmp_path):
    (tmp_path / "key.json").write_text('{"format": 99}')
    done = run_kit("grade", tmp_path, tmp_path)
    assert done.returncode == 2 and "later version" in done.stderr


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
