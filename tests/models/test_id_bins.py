"""Test the search for ranges of IDs that differ in prevalence."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from kit.errors import InputError
from kit.models import IdBinner
from kit.models.id_ranges import find_ranges
from kit.simulate import make_cohort


def penalised_likelihood(y, cuts):
    total = -len(cuts) * np.log(len(y))
    for start, stop in pairwise([0, *cuts, len(y)]):
        part = y[start:stop]
        total += sum(np.log(np.mean(part == value)) for value in part)
    return total


@pytest.mark.parametrize("seed", range(10))
def test_ranges_are_the_best_of_all_ways_to_cut(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(15) < np.repeat(rng.choice([0.05, 0.95], 3), 5)
    ways = [cuts for count in range(4) for cuts in combinations(range(1, 15), count)]
    best = max(penalised_likelihood(y, cuts) for cuts in ways)
    assert penalised_likelihood(y, find_ranges(y)) == pytest.approx(best)


def test_a_narrow_range_in_a_long_sequence_gets_exact_edges():
    y = np.random.default_rng(0).random(50_000) < 0.2
    y[31_234:31_300], y[[31_233, 31_300]] = True, False
    assert find_ranges(y).tolist() == [31_234, 31_300]


@pytest.fixture(scope="module")
def samples():
    """The training and the test patients, each with her benign and her malignant row."""
    cohorts = (make_cohort(n_patients=850, sample=s, random_state=0) for s in ("train", "test"))
    return [cohort.info.drop_duplicates(["patient", "malignant"]) for cohort in cohorts]


@pytest.mark.parametrize("spell", [int, str, "P{}".format, "{:020d}".format])
def test_the_cohorts_bins_carry_over_to_new_patients(samples, spell):
    train, patients = samples[0], samples[1].drop_duplicates("patient")
    binner = IdBinner(encode="ordinal").fit(train[["patient"]].map(spell), train["malignant"])
    bins = binner.transform(patients[["patient"]].map(spell)).ravel()
    assert binner.bins_[0]["patients"].sum() == 850
    assert (bins != patients["source"]).sum() <= 8


def test_prefixes_blanks_and_names():
    ids = pd.DataFrame({"id": [f"{site}-{n}" for site in "AB" for n in range(5, 25)]})
    binner = IdBinner().set_output(transform="pandas").fit(ids, ["no"] * 20 + ["yes"] * 20)
    bins = binner.transform(pd.DataFrame({"id": ["A-900", "B-1", None]}))
    assert bins.to_dict("list") == {"id_bin_1": [1, 0, 0], "id_bin_2": [0, 1, 0]}


def test_many_rows_of_a_patient_are_no_evidence():
    rng = np.random.default_rng(0)
    ids, y = np.repeat(np.arange(300), 50)[:, None], np.repeat(rng.random(300) < 0.2, 50)
    assert len(IdBinner().fit(ids, y).bins_[0]) == 1


@pytest.mark.parametrize(("n_groups", "stated_rate"), [(20, 1 / 5), (80, 1 / 7), (300, 1 / 20)])
def test_chance_boundaries_are_no_more_common_than_stated(n_groups, stated_rate):
    rng = np.random.default_rng(0)
    n_false = sum(len(find_ranges(rng.permutation(n_groups) % 2)) > 0 for _ in range(100))
    assert n_false <= binom.ppf(0.999, 100, stated_rate)


def test_one_class_gives_one_bin_and_three_or_a_blank_are_refused():
    ids = [[1], [2], [3]]
    assert len(IdBinner().fit(ids, [0, 0, 0]).bins_[0]) == 1
    for y, message in [([0, 1, 2], "3 classes"), ([0, np.nan, 0], "position 1 is missing")]:
        with pytest.raises(InputError, match=message):
            IdBinner().fit(ids, y)
