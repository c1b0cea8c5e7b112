"""Test both kinds of challenge, from the public folder to the final leaderboard."""

import json
import re
import shutil
import zipfile
from contextlib import chdir

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.stats import chi2_contingency
from sklearn.datasets import load_breast_cancer

from kit.course.challenge.entries import open_entries
from kit.course.challenge.kdd_tasks import Leak, _shuffle_patients
from kit.data import Entry, load_kdd, load_nips, write_cleared, write_entry, write_scores
from kit.data.archives import DataFiles
from kit.errors import InputError
from kit.simulate import make_cohort
from tests.course.classroom import kit
from tests.running import run_here


@pytest.fixture
def contest(tmp_path):
    """Makes a challenge, and runs its starter notebook as a student would."""

    def make(*arguments):
        assert "Entrants get" not in kit("challenge", "new", *arguments, "-o", tmp_path)
        public = tmp_path / "public"
        seed = json.loads((tmp_path / "private/challenge.json").read_text())["seed"]
        files = [path for path in public.rglob("*") if path.is_file()]
        assert int(seed) > 2**100 and not any(seed.encode() in p.read_bytes() for p in files)
        assert not {p.name for p in files} & {p.name for p in (tmp_path / "private").iterdir()}
        with chdir(public):
            run_here(nbformat.read("starter.ipynb", 4), {})
        return public

    return make


@pytest.fixture
def board(tmp_path):
    def score(*options):
        entries, output = tmp_path / "public/entries", tmp_path / "board"
        kit("challenge", "score", tmp_path, entries, "-o", output, *options)
        return pd.read_csv(output / "leaderboard.csv", index_col="entry")

    return score


def test_the_feature_selection_challenge(contest, board, run_kit, tmp_path):
    entries = contest("features", "--set", "hypercube", "--set", "documents", "--quick") / "entries"
    for name in ("hypercube", "documents"):
        data = load_nips(name, tmp_path / "public/data")
        assert list(data.y) == ["train"] and data.is_probe is None
        valid, test, key = (
            np.loadtxt(tmp_path / f"private/{name}_{part}.labels")
            for part in ("valid", "test", "feat")
        )
        real = Entry.from_scores({"valid": valid, "test": test}, features=key > 0)
        write_entry(real, data, entries / "oracle")
        tuned = Entry.from_scores({"valid": valid, "test": -test}, features=[0])
        write_entry(tuned, data, entries / "=overfit")
    shutil.make_archive(entries / "zipped", "zip", entries / "oracle")
    for name, damage in {"nan": ["nan"], "short": []}.items():
        shutil.copytree(entries / "oracle", entries / f"has {name}")
        for path in (entries / f"has {name}").glob("hypercube_*.resu"):
            path.write_text("\n".join(damage + path.read_text().split()[1:]))

    running, final = board(), board("--final")
    assert running["rank"].dropna().to_dict() == {
        "'=overfit": 1,
        "oracle": 2,
        "zipped": 2,
        "baseline": 4,
    }
    assert final["rank"].dropna().to_dict() == {
        "oracle": 1,
        "zipped": 1,
        "baseline": 3,
        "'=overfit": 4,
    }
    assert "probe fraction" not in running and final["probe fraction"]["oracle"] == 0
    assert "line 1" in final["reason"]["has nan"] and "rows" in final["reason"]["has short"]
    again = run_kit("challenge", "new", "features", "--quick", "-o", tmp_path)
    assert again.returncode == 2 and "exists already" in again.stderr


def test_a_challenge_from_the_instructors_table(contest, board, tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 2**127)
    table = load_breast_cancer(as_frame=True).frame.iloc[::3, [0, 7, 27, 30]]
    table = table.assign(ward=["a", "b", None] * 63 + ["a"], treated=table["target"])
    table.to_csv(tmp_path / "tumours.csv", index_label="id")
    data = ["features", "--data", tmp_path / "tumours.csv", "--target", "target", "--drop", "id"]
    assert "Entrants get 'treated'" in kit("challenge", "new", *data, "-o", tmp_path / "leaky")
    contest(*data, "--drop", "treated")
    names = (tmp_path / "private/table_features.txt").read_text().splitlines()
    assert names.count("(probe)") == 6 and {"mean radius", "ward_b"} < set(names)
    assert board("--final")["BER"]["baseline"] < 0.2


def test_a_single_entry_is_not_taken_for_a_folder_of_entries(tmp_path):
    (tmp_path / "t_valid.resu").write_text("1")
    with pytest.raises(InputError, match="If it is one entry"), open_entries(tmp_path):
        pass


def buckets(cohort, leak):
    """Return each row's bucket, as a team that knew the leak would read it from the files."""
    how, where = re.fullmatch("the (.+) of (?:the )?(.+?)(?: ID)?", leak).groups()
    if where.startswith("feature"):
        numbers, size = np.rint(cohort.X[:, int(where.split()[1]) - 1] * 1000).astype(int), 300
    else:
        numbers, size = cohort.info[where].to_numpy(), 10**6
    return numbers % 10 if how == "last digit" else numbers // size


def test_only_the_drawn_column_leaks_and_not_at_the_new_hospital():
    def tells_source(rows, leak):
        table = pd.crosstab(buckets(cohort, leak)[rows], cohort.info["malignant"][rows])
        return chi2_contingency(table).pvalue < 1e-4

    rng = np.random.default_rng(0)
    assert len({(leak.where, leak.by_last_digit) for leak in map(Leak.draw, rng.spawn(60))}) == 6
    parts = [
        make_cohort(n_patients=500, sample=s, random_state=0) for s in ("train", "new_hospital")
    ]
    everyone, _ = _shuffle_patients(parts, rng)
    sources = [4, 1, 2, 4, 3, 1, 2, 4, 3, 4]
    kinds = [
        Leak(where, by_digit, sources, 7)
        for where in ("patient", "image", "feature")
        for by_digit in (False, True)
    ]
    for leak in kinds:
        planted = leak.plant(everyone, rng)
        assert planted.n_patients == 1000
        assert planted.info["image"].nunique() == everyone.info["image"].nunique()
        firsts = planted.info.sort_values("malignant").drop_duplicates("patient", keep="last")
        cohort = planted.take(firsts.index.to_numpy())
        is_away = (cohort.info["source"] == 5).to_numpy()
        assert (np.take(sources, buckets(cohort, str(leak))) == cohort.info["source"])[
            ~is_away
        ].all()
        assert (leak.buckets_in(cohort) == buckets(cohort, str(leak))).all()
        assert tells_source(~is_away, str(leak)) and not tells_source(is_away, str(leak))
        # What lesson 02 teaches about the contest's IDs.
        assert tells_source(~is_away, str(kinds[0])) == (leak is kinds[0])


def test_the_screening_challenge_shows_who_leaned_on_the_leak(
    contest, board, tmp_path, monkeypatch
):
    monkeypatch.setattr("secrets.randbits", lambda bits: 2**127)
    public = contest("screening", "--patients", 400)
    leak = json.loads((tmp_path / "private/challenge.json").read_text())["leak"]
    train, entries = load_kdd(public / "train"), public / "entries"
    for split in ("valid", "test"):
        cohort, truth = load_kdd(public / split), pd.read_csv(tmp_path / f"private/{split}.csv")
        assert "malignant" not in cohort.info
        scores = pd.read_csv(entries / f"baseline/{split}_scores.csv")["score"]
        is_safe = ~np.isin(buckets(cohort, leak), buckets(train, leak)[train.y == 1])
        write_scores(scores.mask(is_safe, -np.inf), entries / f"leaner/{split}_scores.csv")
        cleared = np.unique(cohort.patients[is_safe])
        write_cleared(cleared, entries / f"leaner/{split}_cleared.csv", patients=cohort.patients)
        write_scores(truth["malignant"], entries / f"oracle/{split}_scores.csv")
        write_cleared(
            cohort.patients, entries / f"oracle/{split}_cleared.csv", patients=cohort.patients
        )
        # One malignant candidate finds a patient, so this entry has the oracle's FROC area.
        firsts = truth["malignant"].mask(truth.duplicated(["patient", "malignant"]), 0)
        write_scores(firsts, entries / f"firsts/{split}_scores.csv")
        write_scores(scores[:-1], entries / f"short/{split}_scores.csv")
    # Neither a patient's place in the file nor the image numbers mark the new hospital.
    patients = truth.assign(image=cohort.info["image"]).drop_duplicates("patient")
    assert abs(patients["new_hospital"].corr(patients["image"])) < 0.2

    running = board()
    assert leak not in (tmp_path / "board/leaderboard.html").read_text("utf-8")
    final = board("--final")
    page = BeautifulSoup((tmp_path / "board/leaderboard.html").read_text("utf-8"), "html.parser")
    assert page.text.count(leak) == 1 and "Did not enter this task: firsts" in page.text
    assert page.select_one(".winner th").text == "oracle ★ Winner"
    fall = final["new hospital: FROC"]["leaner"] - final["FROC"]["leaner"]
    assert f"−{-fall:.3f}" in page.select_one(".falls").text
    kept = pd.read_csv(tmp_path / "board/leaderboard-validation.csv", index_col="entry")
    assert kept.equals(running)
    assert not running.columns.str.contains("hospital").any()
    for table in (running, final):
        assert table["rank"]["oracle"] == 1 and table["FROC"]["oracle"] == pytest.approx(0.1)
        assert (
            np.isnan(table["rank"]["short"]) and "no row for candidate" in table["reason"]["short"]
        )
        assert np.isnan(table["task 2 rank"]["oracle"])
        assert table["FROC"]["firsts"] == pytest.approx(0.1) and table["rank"]["firsts"] > 1
        assert pd.isna(table["task 2 reason"]["firsts"])
    leaner, baseline = final.loc["leaner"], final.loc["baseline"]
    assert leaner["new hospital: FROC"] < baseline["new hospital: FROC"]
    assert leaner["new hospital: cancers missed"] > leaner["cancers missed"]


@pytest.mark.parametrize(
    ("paths", "team"),
    [
        (["lijo_41_7_valid_scores.csv", "lijo_41_8_valid_scores-1.csv"], "lijo"),
        (["lijo_41_7_owls.zip", "lijo_41_8_owls-1.zip"], "lijo"),
        (["Jo Li_5_assignsubmission_file/owls.zip"], "Jo Li"),
        (["HW_jli_attempt_2026-01-05-10-00-00_valid_scores.csv"], "jli"),
        ([f"31-8 - Jo Li - May {day}, 2026 1159 PM/valid_scores.csv" for day in (9, 10)], "Jo Li"),
        (["owls/valid_scores.csv"], "owls"),
        (["entries/owls.zip"], "owls"),
    ],
)
def test_the_latest_entry_is_found_in_an_archive(paths, team, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in paths:
            text = "latest" if path == paths[-1] else "earlier"
            with archive.open(path, "w") as file:
                if path.endswith(".zip"):
                    with zipfile.ZipFile(file, "w") as inner:
                        inner.writestr("owls/valid_scores.csv", text)
                else:
                    file.write(text.encode())
    with open_entries(tmp_path / "all.zip") as entries:
        assert list(entries) == [team]
        assert DataFiles(entries[team], max_bytes=99).lines("valid_scores.csv") == ["latest"]


@pytest.mark.parametrize("path", ["owls/week-2.feat", "lijo_41_7_week-2-1.feat"])
def test_the_number_in_a_data_sets_name_is_not_taken_for_a_copys(path, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr(path, "1")
    with open_entries(tmp_path / "all.zip", ["week-2"]) as entries:
        assert "week-2.feat" in DataFiles(*entries.values(), max_bytes=9)
