"""Tests of pure ranges, of codes that determine the target, and of repeated findings."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.datasets import load_breast_cancer

from kit.leakage import audit
from kit.table.columns import Column
from tests.leakage.test_audit import found, plain, status


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    ("usual", "settled", "label"),
    [((0, 0), (5, 99), 0), ((0, 0), (-99, 99), 1), ((0, 50), (50, 99), 1), ((0, 50), (-99, 0), 0)],
)
def test_a_pure_stretch_of_numbers_is_a_pure_level(rng, usual, settled, label):
    frame = plain(rate=0.5)
    paid = (frame["y"] == label) & (rng.random(600) < 0.25)
    z = np.where(paid, rng.uniform(*settled, 600), rng.uniform(*usual, 600))
    result = audit(frame.assign(z=z), target="y")
    assert (found(result), result.doubtful) == ({("warning", "proxy", "z")}, ["z"])
    sets = result.findings[0].evidence[:-1]
    assert sets["total"].sum() == pytest.approx(paid.sum(), abs=5)
    for words, total in zip(sets["label"], sets["total"], strict=True):
        side, cut = re.fullmatch(r"'z' is (\w+) (?:about )?(\S{1,9})", words).groups()
        beyond = {"above": np.greater, "below": np.less}[side](z, float(cut))
        assert beyond.sum() == pytest.approx(total, abs=1)


def test_the_search_for_a_cut_counts_against_it(rng):
    frame = plain()
    paid = (frame["y"] == 1) & (rng.random(600) < 0.3)
    (finding,) = audit(frame.assign(z=rng.random(600) + 9 * paid), target="y").findings
    side = fisher_exact(pd.crosstab(paid, frame["y"]), alternative="greater").pvalue
    assert finding.p_value / side == pytest.approx(2 * 600)


def test_neither_noise_nor_a_measurement_that_fades_into_purity_is_a_finding(rng):
    noise = pd.DataFrame(rng.normal(size=(200, 150))).assign(y=rng.random(200) < 0.5)
    assert found(audit(noise, target="y")) == set()
    large = plain(20_000).assign(z=lambda f: 1.1 * f["y"] + rng.normal(size=20_000))
    assert large.nsmallest(150, "z")["y"].mean() < 0.02
    assert found(audit(large, target="y")) == set()


def test_a_pure_tail_of_dates_and_not_the_tail_of_a_telling_blank(rng):
    frame = plain()
    late = (frame["y"] == 1) & (rng.random(600) < 0.3)
    days = pd.to_timedelta(rng.integers(30, size=600) + 100 * late, "D")
    frame["seen"] = pd.Timestamp("2024-01-01") + days
    frame["size"] = np.where(late, rng.random(600), np.nan)
    result = audit(frame, target="y")
    on_columns = {(f.kind, *f.columns): f for f in result.findings if f.check != "time"}
    assert set(on_columns) == {("pure-level", "seen"), ("pure-blanks", "size")}
    assert "'seen' is after 2024-01-30, all of" in on_columns["pure-level", "seen"].summary


def test_many_strong_columns_are_counted_alike_everywhere():
    frame = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    result = audit(frame, target="target")
    (finding,) = result.findings
    areas = frame.drop(columns="target").rank().groupby(frame["target"]).mean().diff().iloc[1]
    strong = areas.index[areas.abs() / len(frame) >= 0.3]
    assert (finding.grade, finding.columns) == ("warning", list(finding.evidence["label"]))
    assert (set(finding.columns), result.doubtful) == (set(strong), [])
    assert f"In all, {len(strong)} columns" in finding.summary
    assert result.checks[3].reason.endswith(f"and {len(strong) - 5} more.")
    assert all(re.search(rf"\n    {name} +0\.\d+", repr(finding)) for name in strong)


def test_a_long_list_of_columns_says_that_it_is_cut(rng):
    y = rng.random(200) < 0.5
    frame = pd.DataFrame(rng.normal(size=(200, 25)) + 1.8 * y[:, None]).assign(y=y)
    assert "(20 of 25 are shown.)" in repr(audit(frame, target="y"))


@pytest.mark.parametrize("step", [1, -3])
def test_an_id_that_is_the_row_order_is_told_once(rng, step):
    frame = plain().sort_values("y").assign(id=5000 + step * np.arange(600))
    result = audit(frame, target="y")
    assert [status(result, name) for name in ("identifier", "order")] == ["found"] * 2
    assert [finding.same_as for finding in result.findings] == [None, "id"]
    assert all("just the row order" in finding.summary for finding in result.findings)
    assert repr(result).count("range 1") == result._repr_html_().count("range 1") == 1
    other = audit(frame.assign(id=rng.permutation(600) + 1000 * frame["y"]), target="y")
    assert repr(other).count("range 1") == 2
    assert "row order" not in repr(other)


def test_long_fractions_are_rounded_but_ids_and_whole_numbers_are_not(rng):
    frame = plain()
    imputed = (frame["y"] == 1) & (rng.random(600) < 0.3)
    z = np.where(imputed, 21.8748920863309, rng.normal(22, 4, 600))
    finding = audit(frame.assign(z=z), target="y").findings[0]
    assert finding.evidence["exact"][0] == "21.8748920863309"
    assert "21.87" not in finding.summary
    spell = Column("z", "number", z).spell
    values = [123456789012345.0, 0.125, 1234567.891234, 0.000012345678, np.float32(0.1), np.inf]
    spelt = ["123456789012345", "0.125", "1234567.89", "1.235e-05", "0.1", "inf"]
    assert list(map(spell, values)) == spelt
    ids = frame.assign(k=rng.permutation(600) + 1000 * frame["y"] + 0.123456)
    ranges = audit(ids, target="y", ids=["k"]).findings[0].evidence
    assert ranges["first"].str.endswith(".123456").all()
    close = frame.assign(site=np.where(imputed, 1.23456789, 1.23456788))
    assert len(audit(close, target="y", source="site").sources.categories) == 2


@pytest.mark.parametrize(
    ("name", "doubtful"), [("discharge", True), ("diagnosis_id", True), ("patient", False)]
)
def test_a_code_that_fixes_the_label_may_be_a_proxy(rng, name, doubtful):
    code = rng.integers(40, size=600)
    frame = plain().assign(**{name: [f"C{k}" for k in code]}, y=code % 3 == 0)
    result = audit(frame, target="y")
    (finding,) = result.findings
    assert (finding.check, result.doubtful) == ("groups", [name] * doubtful)
    assert ("proxy" in finding.consequence) == doubtful
    assert (["--drop", name] in [answer.options for answer in finding.answers]) == doubtful
