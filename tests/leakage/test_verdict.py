"""Tests of the verdict, and of the checks that use a model, nearest neighbours or words."""

import json

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE
from typer.testing import CliRunner

from kit.cli import app
from kit.leakage import audit, price_of_leak
from tests.leakage import tables
from tests.leakage.test_audit import plain


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def kinds(result):
    return [finding.kind for finding in result.findings]


def noise(rng, n=500, width=8):
    frame = pd.DataFrame(rng.normal(size=(n, width)) * np.arange(1, width + 1)).add_prefix("x")
    return frame.assign(y=(rng.random(n) < 0.2) * 1)


def test_the_exit_status_follows_the_verdict_and_the_answers(rng, tmp_path):
    frame = plain()
    frame.assign(stay=2 * frame["y"] + rng.normal(size=600)).to_csv(tmp_path / "t.csv", index=False)

    def run(*options):
        arguments = ["audit", str(tmp_path / "t.csv"), "--target", "y", "--json", *options]
        done = CliRunner().invoke(app, arguments)
        return json.loads(done.stdout)["verdict"], done.exit_code

    assert run() == ("question", 0)
    assert run("--fail-on", "question") == ("question", 1)
    assert run("--fail-on", "question", "--keep", "stay") == ("clear", 0)
    assert run("--fail-on", "question", "--drop", "stay") == ("clear", 0)
    frame.assign(bill=frame["y"]).to_csv(tmp_path / "t.csv", index=False)
    assert (run(), run("--fail-on", "never")) == (("leak", 1), ("leak", 0))


def test_a_pair_that_tells_only_together_is_one_family(rng):
    frame = plain()
    start = rng.uniform(0, 50, 600)
    paired = frame.assign(start=start, end=start + 5 + 15 * frame["y"] + rng.random(600))
    result = audit(paired, target="y")
    assert [sorted(family) for family in result.findings[0].families] == [["end", "start"]]
    assert result.worth.before > 0.97 > 0.75 > result.worth.after
    assert audit(paired, target="y", keep=["start"]).doubtful == ["end"]


def test_a_small_difference_of_two_columns_is_found_in_a_small_table(rng):
    frame = noise(rng, 150)
    start = rng.uniform(0, 300, 150)
    paired = frame.assign(start=start, end=start + 10 * frame["y"] + rng.normal(size=150))
    assert audit(paired, target="y").doubtful == ["start", "end"]


def test_a_good_score_is_asked_about_if_no_part_of_its_pair_tells(rng):
    frame, coin = plain(1500, rate=0.5).drop(columns=["x1", "x2"]), rng.random(1500) < 0.5
    other = coin ^ frame["y"].astype(bool) ^ (rng.random(1500) < 0.16)
    result = audit(frame.assign(a=coin, b=other), target="y")
    assert (sorted(result.doubtful), result.worth.before < 0.9) == (["a", "b"], True)


def test_columns_that_hide_one_another_are_all_found(rng):
    frame = plain()
    late = {name: 2.5 * frame["y"] + rng.normal(size=600) for name in "abcd"}
    assert sorted(audit(frame.assign(**late), target="y").doubtful) == [*"abcd"]


@pytest.mark.parametrize(
    ("sampler", "digits"), [(SMOTE, 15), (SMOTE, 2), (ADASYN, 4), (BorderlineSMOTE, 4)]
)
def test_interpolated_rows_are_found_one_by_one(rng, sampler, digits):
    frame = noise(rng)
    X, y = sampler(random_state=0).fit_resample(frame.drop(columns="y"), frame["y"])
    made = X.assign(y=y).round(digits).sample(frac=1, random_state=0)
    result = audit(made, target="y")
    assert (result.verdict, kinds(result)[0]) == ("leak", "interpolated")
    assert np.mean(result.real == (made.index < 500)) > 0.97
    assert result.findings[0].worth.before > 0.75 > 0.6 > result.findings[0].worth.after


def test_heavy_oversampling_is_a_leak_even_beside_a_few_duplicates(rng):
    frame = noise(rng).assign(y=np.arange(500) % 40 == 1)
    X, y = SMOTE(random_state=0).fit_resample(frame.drop(columns="y"), frame["y"])
    result = audit(pd.concat([X.assign(y=y), frame[frame["y"] == 0][:1]]), target="y")
    assert [finding.kind for finding in result.leaks] == ["interpolated"]


def test_rows_that_differ_in_any_of_many_columns_are_not_near_duplicates(rng):
    case = np.repeat(np.arange(60), 4)
    frame = noise(rng, 60, 45).iloc[case].assign(visit=np.arange(240) % 4 / 100)
    assert audit(frame, target="y").flagged_rows.empty


def test_a_score_that_needs_many_of_the_columns_is_no_question(rng):
    frame = noise(rng, 800, 9).drop(columns="y") / np.arange(1, 10)
    y = frame[["x0", "x1", "x2", "x3"]].sum(axis=1) + rng.normal(size=800) / 2
    assert audit(frame.assign(y=y), target="y").verdict == "clear"


def test_oversampling_is_a_leak_only_before_the_split(rng):
    frame, smote = noise(rng, 700), SMOTE(random_state=0)

    def oversampled(rows):
        X, y = smote.fit_resample(rows.drop(columns="y"), rows["y"])
        return X.assign(y=y).sample(frac=1, random_state=0)

    after = audit(oversampled(frame[:500]), target="y", test=frame[500:])
    assert (after.verdict, kinds(after)) == ("clear", ["interpolated"])
    mixed = oversampled(frame)
    before = audit(mixed[:800], target="y", test=mixed[800:].drop(columns="y"))
    assert "interpolated-in-test" in [finding.kind for finding in before.leaks]


def test_columns_that_are_multiples_or_a_grid_are_not_interpolated(rng):
    y = rng.random(800) < 0.5
    celsius = rng.normal(size=800)
    lines = pd.DataFrame({"c": celsius, "f": np.where(y, 1.8 * celsius, rng.normal(size=800))})
    grid = pd.DataFrame(np.mgrid[:10, :10, :8].reshape(3, -1).T)
    amounts = rng.lognormal(size=(800, 3)) * np.eye(3)[rng.integers(3, size=800)]
    sums = pd.DataFrame(np.c_[amounts, 0.6 * amounts, amounts.sum(axis=1)])
    sums[~y] = rng.lognormal(size=((~y).sum(), 7))
    day, born = rng.integers(700, size=(2, 800))
    dates = pd.DataFrame(np.c_[born, day, day + 1, day + 30, 900 - day, day - born])
    dates[~y] += rng.integers(300, size=((~y).sum(), 6))
    for frame in (lines, grid, sums, dates):
        assert audit(frame.assign(y=y), target="y").real.all()


@pytest.mark.parametrize(
    "change",
    [
        lambda rows, rng: rows.round(1),
        lambda rows, rng: rows.astype("float32").astype(float),
        lambda rows, rng: rows + 0.05 * rows.std().to_numpy() * rng.normal(size=rows.shape),
    ],
    ids=["rounded", "float32", "jittered"],
)
def test_near_copies_within_a_table_and_across_the_split(rng, change):
    frame = noise(rng)
    copies = change(frame[:100].drop(columns="y"), rng).assign(y=frame["y"][:100])
    within = audit(pd.concat([frame, copies]), target="y")
    assert (within.verdict, kinds(within)) == ("leak", ["near-copies"])
    assert np.mean(within.patients[:100] == within.patients[500:]) > 0.95
    across = audit(frame, target="y", test=pd.concat([copies[:30], noise(rng, 170)]))
    assert (across.verdict, kinds(across)) == ("leak", ["copies-in-test"])
    assert across.findings[0].effect.value == pytest.approx(0.15, abs=0.01)


def test_copies_that_add_nothing_are_no_leak(rng):
    frame = noise(rng).assign(y=lambda f: f["x0"] > 0)
    result = audit(pd.concat([frame, frame[:15]]), target="y", keep=["x0"])
    assert (result.verdict, "copies" in kinds(result)) == ("clear", True)


def test_words_that_give_the_label_away(rng):
    frame, filler = plain(), ["seen", "in", "clinic", "left", "mild", "pain", "today"]
    notes = pd.Series([" ".join(words) for words in rng.choice(filler, (600, 5))])
    assert audit(frame.assign(note=notes), target="y").verdict == "clear"
    told = notes.mask((frame["y"] == 1) & (rng.random(600) < 0.6), notes + ", Chemo begun")
    result = audit(frame.assign(note=told), target="y")
    assert (result.verdict, result.doubtful, kinds(result)) == ("question", ["note"], ["words"])
    word = result.findings[0].evidence["exact"][0]
    assert word in ("begun", "chemo", "chemo begun")
    assert word in repr(result) and word not in result.findings[0].summary


def test_a_test_table_in_other_units_is_a_question_that_names_the_columns():
    both = plain(900).assign(town=[f"new town {k}" for k in range(900)])
    train, test = both[:600], both[600:]
    assert "shift" not in kinds(audit(train, target="y", test=test))
    test = test.assign(x0=test["x0"] * 10, x2=test["x2"] + 2)
    result = audit(train, target="y", test=test)
    assert (result.verdict, sorted(result.findings[0].columns)) == ("question", ["x0", "x2"])
    assert audit(train, target="y", test=test, keep=["x0", "x2"]).verdict == "clear"


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_other_targets_have_leaks_too_and_blank_labels_are_counted(rng, task):
    frame = noise(rng).drop(columns="y")
    amount = frame["x0"] + 2 * rng.normal(size=500)
    y = amount if task == "regression" else pd.qcut(amount, 4, [*"abcd"]).astype(str)
    frame["y"] = y.mask(frame.index < 20)
    clean = audit(frame, target="y")
    told = json.loads(json.dumps(clean.to_dict(), allow_nan=False))
    assert [told[key] for key in ("verdict", "task", "rows", "unlabelled")] == [
        "clear",
        task,
        480,
        20,
    ]
    leaky = frame.assign(bill=np.exp(amount / 4), id=(amount + rng.normal(size=500)).rank())
    result = audit(leaky, target="y")
    assert {(f.kind, *f.columns) for f in result.leaks} >= {
        ("gives-label", "bill"),
        ("id-ranges", "id"),
    }
    prices = price_of_leak(leaky, result, n_jobs=1).estimates
    assert prices["with the leak"].low > prices["without the column"].high


def test_one_wild_value_does_not_ruin_the_score(rng):
    frame = noise(rng, 300, 3).assign(y=lambda f: f["x0"] + rng.normal(size=300))
    frame.loc[7, "x0"] = 5000
    assert audit(frame, target="y").score.value > 0.2


def test_a_strong_predictor_of_a_quantity_is_a_question_and_no_leak(rng):
    frame = noise(rng).assign(y=lambda f: f["x0"] + rng.normal(size=500) / 8)
    result = audit(frame, target="y")
    assert (result.verdict, result.doubtful) == ("question", ["x0"])


@pytest.mark.parametrize("name", ["case_id", "Fallnummer"])
def test_an_id_leaks_under_any_name(rng, name):
    i = np.arange(200)
    frame = pd.DataFrame({name: 1000 + 37 * i, "y": np.where(i < 70, i % 10 < 7, i % 10 < 1)})
    assert audit(frame.sample(frac=1, random_state=0), target="y").verdict == "leak"
    scattered = frame.assign(**{name: np.sort(rng.choice(10**5, 200, replace=False))})
    result = audit(scattered.sample(frac=1, random_state=0), target="y")
    assert result.verdict == ("leak" if name == "case_id" else "question")
    assert result.verdict == "leak" or "--id" in repr(result)


def test_a_borderline_id_is_never_passed_by_one_seed_and_a_leak_by_another():
    rng, i = np.random.default_rng(3), np.arange(200)
    frame = pd.DataFrame({"id": i, "y": rng.random(200) < np.where(i < 70, 0.5, 0.2)})
    shuffled = frame.sample(frac=1, random_state=0)
    verdicts = {audit(shuffled, target="y", random_state=seed).verdict for seed in range(3)}
    assert "clear" not in verdicts


def test_undeclared_patients_are_a_question_with_two_scores_and_two_answers(rng):
    patient = rng.permutation(600) // 4
    frame = noise(rng, 600, 3).assign(patient=patient, y=(rng.random(150) < 0.4)[patient])
    result = audit(frame, target="y")
    assert result.verdict == "question"
    new_groups, same_groups = result.findings[0].answers
    assert same_groups.score > 0.6 > new_groups.score
    assert audit(frame, target="y", group="patient").verdict == "clear"
    assert audit(frame.drop(columns="x0"), target="y", no_groups=True).groups is None


def test_clear_says_what_a_small_table_could_hide():
    assert kinds(audit(plain(24), target="y")) == ["too-few-rows"]
    assert audit(plain(24), target="y", accept=["too-few-rows"]).verdict == "clear"
    assert "With only 400 rows, the audit can also miss a moderate leak" in " ".join(
        repr(audit(plain(400), target="y")).split()
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_small_table_with_many_noisy_copies_is_not_clear(seed):
    frame, _ = tables.with_fault_in_rows("jittered copies", seed, n_patients=100)
    result = audit(frame, target="y")
    assert result.verdict != "clear"
    assert result.findings[0].kind == "near-copies"


def test_equal_rows_with_targets_of_their_own_are_no_leak(rng):
    frame = noise(rng, 400).drop(columns="y")
    frame = pd.concat([frame, frame[:60]], ignore_index=True)
    frame["y"] = frame["x0"] + rng.normal(size=460)
    assert audit(frame, target="y").verdict != "leak"
