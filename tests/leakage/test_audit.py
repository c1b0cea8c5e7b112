"""Tests of each check of the table audit, of its arguments, and of `price_of_leak`."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from kit.errors import InputError
from kit.leakage import audit, price_of_leak
from kit.simulate import make_cohort
from tests.leakage.tables import PLANTERS, leaky_table


def found(result):
    """Return the findings as a set of (severity, check, *columns) tuples."""
    return {(finding.severity, finding.check, *finding.columns) for finding in result.findings}


def status(result, name):
    """Return the status of the named check."""
    return next(check.status for check in result.checks if check.check == name)


def plain(n=600, *, rate=0.3, seed=0):
    """Return a table with three weak features and no leak."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < rate).astype(int)
    return pd.DataFrame({f"x{k}": rng.normal(size=n) + y / 2 for k in range(3)}).assign(y=y)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_the_cohorts_four_bins_and_the_source_behind_them():
    result = audit(make_cohort(random_state=0).to_frame(), target="malignant", group="patient")
    assert found(result) == {("leak", "identifier", "patient"), ("leak", "source", "patient")}
    ranges = result.findings[0].evidence
    assert ranges["total"].tolist() == pytest.approx([254, 414, 21, 1023], abs=3)
    assert ranges["count"].tolist() == pytest.approx([94, 6, 18, 0], abs=1)
    assert (result.groups, result.drop, result.findings[1].split) == (1712, ["patient"], "source")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"source_shift": 0}, {("leak", "identifier")}),
        ({"id_leak": 0}, {("warning", "source")}),
        ({"id_leak": 0, "source_shift": 0}, set()),
    ],
)
def test_each_mechanism_of_the_cohort_shows_in_its_own_check(settings, expected):
    frame = make_cohort(n_patients=1000, random_state=1, **settings).to_frame()
    result = audit(frame, target="malignant", group="patient")
    # One honest feature is strong enough for a question in this world.
    assert {finding[:2] for finding in found(result)} - {("warning", "proxy")} == expected


def test_the_test_tables_columns_are_matched_whatever_their_case():
    frame = plain()
    test = frame[:100].rename(columns=lambda name: f" {name.upper()}")
    result = audit(frame, target="y", test=test)
    assert [finding.kind for finding in result.leaks] == ["copies-in-test"]
    assert len(result.notes) == 1


@pytest.mark.parametrize("check", PLANTERS)
def test_a_planted_fault_is_found_with_its_evidence(check):
    frame, options = leaky_table(check, 3, n_patients=400)
    result = audit(frame, **options)
    finding = next(finding for finding in result.findings if finding.check == check)
    assert finding.severity == ("warning" if check in ("groups", "time", "order") else "leak")
    assert finding.effect.low <= finding.effect.value <= finding.effect.high
    assert finding.p_value is None or finding.p_value <= finding.threshold < 0.01
    assert status(result, check) == "found"
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == len(frame)


def test_ids_leak_through_many_ranges_or_a_letter_but_a_measurement_is_no_id(rng):
    frame, ids = plain(1000), rng.permutation(1000)
    striped = frame.assign(k=ids, y=rng.random(1000) < np.where(ids // 50 % 2, 0.5, 0.1))
    assert found(audit(striped, target="y")) == {("leak", "identifier", "k")}
    lettered = [f"{number:04d}-{'BM'[y]}" for number, y in zip(ids, frame["y"], strict=True)]
    assert found(audit(frame.assign(k=lettered), target="y")) == {("leak", "identifier", "k")}
    income = rng.lognormal(11 + 0.5 * frame["y"], 0.6).astype(int)
    assert found(audit(frame.assign(k=income), target="y")) == set()
    price = (rng.uniform(2e6, 7e6, 1000) + 1e6 * frame["y"]).round(-2)
    assert audit(frame.assign(k=price)[:150], target="y").ids == []


def test_runs_that_no_feature_shows_and_a_sorted_file_are_warnings(rng):
    runs = plain(2000).assign(y=np.repeat(rng.random(100) < 0.3, 20))
    result = audit(runs, target="y")
    assert (found(result), result.verdict) == ({("warning", "order")}, "clear")
    named = runs.assign(k=np.repeat(np.arange(100), 20))
    assert found(audit(named, target="y")) == {("warning", "groups", "k")}
    result = audit(plain().sort_values("y"), target="y")
    assert (found(result), result.verdict) == ({("warning", "order")}, "clear")
    by_age = plain().assign(age=rng.integers(20, 80, 600)).sort_values("age")
    assert found(audit(by_age, target="y")) == set()


def test_a_few_shuffled_patients_are_found_by_their_labels_alone(rng):
    patient = rng.permutation(np.repeat(np.arange(30), 20))
    frame = plain().assign(k=patient, age=rng.normal(size=30)[patient], y=patient % 7 == 3)
    result = audit(frame, target="y")
    assert (found(result), result.groups) == ({("warning", "groups", "k")}, 30)
    graded = audit(frame.drop(columns="age").assign(y=patient > 20), target="y")
    assert found(graded) == {("leak", "proxy", "k")}  # a scale with a threshold is no group


def test_a_source_leaks_only_if_it_differs_in_prevalence_and_shows(rng):
    frame = plain(1000)
    tilted, random = rng.random(1000) < 0.2 + 0.4 * frame["y"], rng.random(1000) < 0.5

    def run(site, x2):
        return audit(frame.assign(site=site, x2=x2), target="y", source="site")

    assert found(run(tilted, frame["x2"])) == {("warning", "source", "site")}
    assert found(run(random, frame["x2"] + random)) == set()
    for shown in (frame["x2"] + tilted, frame["x2"] * (1 + tilted)):
        (finding,) = run(tilted, shown).findings
        assert (finding.severity, finding.features[0]) == ("leak", "x2")
    undeclared = frame.assign(site=tilted, x2=frame["x2"] + tilted)
    assert status(audit(undeclared, target="y"), "source") == "skipped"


def test_columns_that_give_the_label_away(rng):
    frame = plain()
    y, noise = frame["y"], rng.normal(size=600)

    def run(**columns):
        return audit(frame.assign(**columns), target="y")

    assert found(run(z=np.where(y, noise, np.nan))) == {("leak", "missingness", "z")}
    folded = run(z=np.where(y, noise / 10, 2 * np.sign(noise)))
    assert folded.drop + folded.doubtful == ["z"]
    assert run(z=y + noise / 10, w=np.where(y, "a", "b")).drop == ["w", "z"]
    strong = run(z=1.6 * y + noise)
    assert (strong.verdict, strong.doubtful, strong.drop) == ("question", ["z"], [])
    assert "Is 'z' available when the prediction is made?" in repr(strong)
    pure = run(z=np.where((y == 0) & (noise > 1), "died", rng.choice(["home", "ward"], 600)))
    assert "'z' is 'died', none of" in pure.findings[0].summary


def test_a_proxy_is_seen_within_a_few_large_groups(rng):
    frame = plain().assign(g=rng.integers(6, size=600), z=lambda f: f["y"] + f["x0"] / 10)
    result = audit(frame, target="y", group="g")
    assert found(result) == {("leak", "proxy", "z")}
    assert status(result, "order") == "skipped"


def test_copies_are_told_from_rows_that_match_by_chance(rng):
    coarse = pd.DataFrame(rng.integers(4, size=(2000, 10))).assign(y=rng.integers(2, size=2000))
    assert found(audit(coarse, target="y")) == set()
    copied = pd.concat([coarse, coarse[:200]]).sample(frac=1, random_state=0)
    result = audit(copied[:1500], target="y", test=copied[1500:].drop(columns="y"))
    assert {finding.kind for finding in result.leaks} == {"copies", "copies-in-test"}
    party = rng.integers(2, size=2000)
    votes = pd.DataFrame(rng.random((2000, 16)) < 0.1 + 0.8 * party[:, None]).assign(y=party)
    assert audit(votes[:1500], target="y", test=votes[1500:]).verdict == "clear"


def test_the_split_is_checked_by_id_and_time():
    train, test = plain().assign(id=range(600), t=range(600)), plain(100, seed=1)

    def run(first_id, first_time):
        ids, times = np.arange(100) + first_id, np.arange(100) + first_time
        return found(audit(train, target="y", time="t", test=test.assign(ID=ids, t=times)))

    assert run(600, 599) == run(0, 600) == set()  # each table may number its own rows
    assert run(550, 600) == {("leak", "overlap", "id")}
    assert run(600, 500) == {("leak", "time", "t")}


def test_ids_stay_text():
    frame = pd.DataFrame({"g": ["007", "07", "7", "7 "], "y": [0, 1, 0, 0]})
    assert audit(frame, target="y", group="g").groups == 3


def test_a_tiny_table_is_skipped_not_passed():
    result = audit(plain(6), target="y")
    assert result.verdict == "question"
    assert [status(result, name) for name in ("order", "source", "proxy")] == ["skipped"] * 3
    assert all(check.reason for check in result.checks)


@pytest.mark.filterwarnings("error")
def test_odd_columns_are_harmless_and_the_table_is_untouched(rng):
    frame = plain().assign(
        blank=None,
        constant="a",
        infinite=np.where(rng.random(600) < 0.1, np.inf, 1),
        counts=pd.array(rng.choice([1, 2, None], 600), dtype="Int64"),
        mixed=rng.choice(np.array([1, "a", None], dtype=object), 600),
        zoned=pd.date_range("2020", periods=600, tz="Europe/Paris"),
        category=pd.cut(rng.random(600), 4),
    )
    before = frame.copy()
    assert found(audit(frame, target="y", ids=["blank"], source="constant", time="zoned")) == set()
    pd.testing.assert_frame_equal(frame, before)


def test_the_target_may_be_given_as_values():
    frame = plain(200).assign(bill=lambda f: 9.5 * f["y"])
    X, y = frame.drop(columns="y"), frame["y"]
    for table, target in ((X, y), (X, y.to_numpy()), (frame, y), (X, y.rename("x0"))):
        result = audit(table, target=target)
        assert (result.drop, result.features) == (["bill"], list(X))


def test_names_stay_text():
    name = "<script>\x1b[2J$x$"
    result = audit(plain().assign(**{name: lambda f: f["y"]}), target="y")
    assert result.drop == [name]
    assert "<script>" not in result._repr_html_()
    assert "\x1b" not in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x0", "task": "binary"}, "continuous"),
        ({"target": "y", "task": "ranking"}, "binary, multiclass or regression"),
        ({"target": "y", "group": "x0", "no_groups": True}, "Leave out --group"),
        ({"target": "one"}, "one class"),
        ({"target": [0, 1]}, "one value for each of the 600 rows"),
        ({"target": plain()["y"][::-1]}, "different index"),
        ({"target": "y", "group": plain()["x0"]}, "name of a column, not a Series"),
        ({"target": "y", "group": "Y"}, "two roles"),
        ({"target": "y", "group": "x1", "drop": ["x1"]}, "two roles"),
        ({"target": "y", "source": "x11"}, "Did you mean 'x1'"),
        ({"target": "y", "time": "word"}, "'soon' in row 1"),
        ({"target": "y", "test": pd.DataFrame({"a": [1]})}, "none of the table's columns"),
        ({"target": "y", "group": "x0", "test": plain()[["x1"]]}, "In the test table"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        audit(plain().assign(one=1, word="soon"), **options)


def test_the_price_falls_to_guessing_where_only_the_source_predicts(rng):
    site = rng.integers(3, size=900)
    frame = pd.DataFrame(
        {
            "id": 10**6 * site + rng.choice(10**5, 900, replace=False),
            "machine": site + rng.normal(size=900),
            "y": rng.random(900) < np.array([0.1, 0.4, 0.8])[site],
        }
    )
    price = price_of_leak(frame, audit(frame, target="y"), n_jobs=1)
    leaky, without, within, unseen = price.estimates.values()
    assert price.comparison.difference("with the leak").low > 0.05
    assert leaky.value > without.low > 0.6
    assert within.low < 0.5 < within.high
    assert unseen.low < 0.5 < unseen.high
    assert list(price.to_frame().index)[-1] == "on an unseen source"


def test_a_clean_table_has_one_price_and_a_doubtful_column_two():
    frame = plain()
    result = audit(frame, target="y")
    assert list(price_of_leak(frame, result, n_jobs=1).estimates) == ["without the column"]
    assert len(price_of_leak(frame, result, columns=["X0"], n_jobs=1).estimates) == 2
    with pytest.raises(InputError, match="600 rows"):
        price_of_leak(frame[:10], result)


def test_the_price_reads_text_as_categories_and_names_the_leak(rng):
    y = np.arange(300) < 100
    # Alphabetical codes would put the positive ward in the middle, where a linear model cannot find
    # it.
    ward = np.where(y & (rng.random(300) < 0.6), "b", rng.choice(["a", "c"], 300))
    frame = pd.DataFrame({"id": [f"P{n}" for n in range(300)], "ward": ward, "y": y})
    price = price_of_leak(frame, audit(frame, target="y"), n_jobs=1)
    assert price.estimates["with the leak"].value > 0.9
    assert price.estimates["without the column"].value > 0.7
    assert price.notes[0] == "With the leak, the model also gets 'id'."


def test_arrow_tables_give_the_same_audit_and_price_as_pandas():
    frame = plain(300).assign(bill=lambda rows: 9.5 * rows["y"])
    train, test = frame[:200], frame[150:].reset_index(drop=True)
    expected = audit(train, target="y", test=test)
    arrow = pa.Table.from_pandas(train)
    result = audit(arrow, target="y", test=pa.Table.from_pandas(test))
    assert result.drop == ["bill"]
    assert result.to_dict() == expected.to_dict()
    assert audit(arrow.drop_columns("y"), target=arrow["y"]).drop == ["bill"]
    prices = price_of_leak(arrow, result, n_jobs=1), price_of_leak(train, expected, n_jobs=1)
    assert prices[0].estimates == prices[1].estimates
