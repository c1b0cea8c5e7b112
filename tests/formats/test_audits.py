"""Release 1's audits of made-up tables, one for each kind of finding. Never regenerate them."""

import contextlib
import json
from functools import cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kit.cli import app
from tests.formats.interface import keys_of

FOLDER = Path(__file__).with_name("audit-1")
COMMANDS = json.loads((FOLDER / "commands.json").read_text("utf-8"))
# Where a later version has corrected a severity or a sentence: {table: {check: {key: value}}}.
CORRECTED = {
    "row-order": {"order": {"severity": "warning"}},
    "copies-within": {"duplicates": {"severity": "leak"}},
}

each_table = pytest.mark.parametrize("name", COMMANDS)
pytestmark = pytest.mark.xdist_group("audits of release 1")


@cache
def then_and_now(name):
    with contextlib.chdir(FOLDER):
        done = CliRunner().invoke(app, ["audit", *COMMANDS[name].split(), "--json"])
    assert done.exit_code in (0, 1), done.output
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8")), json.loads(done.stdout)


def paired_findings(name):
    checks = {check["check"] for check in then_and_now(name)[0]["checks"]}
    old, new = (
        sorted(
            (finding for finding in result["findings"] if finding["check"] in checks),
            key=lambda finding: (finding["check"], finding["columns"]),
        )
        for result in then_and_now(name)
    )
    assert [finding["check"] for finding in new] == [finding["check"] for finding in old]
    return zip(old, new, strict=True)


def test_the_samples_hold_a_finding_of_every_check():
    stored = [json.loads((FOLDER / f"{name}.json").read_text("utf-8")) for name in COMMANDS]
    found = {finding["check"] for result in stored for finding in result["findings"]}
    assert found == {check["check"] for check in stored[0]["checks"]}


@each_table
def test_keys_and_their_types_remain(name):
    old, new = then_and_now(name)
    assert new["format"] == old["format"]
    assert keys_of(old) - keys_of(new) == set()


@each_table
def test_the_same_checks_find_the_same_effects(name):
    old, new = then_and_now(name)
    for key in ("rows", "positives", "groups", "drop"):
        assert new[key] == old[key], key
    statuses = {check["check"]: check["status"] for check in new["checks"]}
    assert [statuses[c["check"]] for c in old["checks"]] == [c["status"] for c in old["checks"]]
    for before, now in paired_findings(name):
        for key in ("columns", "drop", "split", "features", "same_as"):
            assert now[key] == before[key], key
        # The score of ranges is now the mean over several deals of the folds.
        slack = 0.02 if now["check"] in ("identifier", "order", "time") else 1e-4
        assert now["effect"]["value"] == pytest.approx(before["effect"]["value"], abs=slack)
        assert now["effect"]["interval"] == pytest.approx(before["effect"]["interval"], abs=slack)


def test_the_price_is_the_same():
    old, new = then_and_now("price")
    assert len(old["price"]) > 1
    for before, now in zip(old["price"], new["price"], strict=True):
        assert {key: now[key] for key in before} == pytest.approx(before, abs=1e-3)


@each_table
def test_severities_and_sentences_change_only_on_purpose(name):
    """These are no promise. To correct one, enter its new value in `CORRECTED`."""
    for before, now in paired_findings(name):
        expected = before | CORRECTED.get(name, {}).get(before["check"], {})
        for key in ("severity", "summary", "measure"):
            assert now[key] == expected[key], key
