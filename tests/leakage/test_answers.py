"""Each evaluation has one score, each question can be ended, and related rows share a fold."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from kit.cli import app
from kit.errors import InputError
from kit.leakage import audit, price_of_leak
from kit.study import study
from tests.leakage.test_audit import plain


def noise(rng, n, width=5):
    """Return features that are unrelated to the binary target `y`."""
    frame = pd.DataFrame(rng.normal(size=(n, width))).add_prefix("x")
    return frame.assign(y=rng.integers(2, size=n))


# Each function returns a table with one fault, and the sets of rows that must share a fold.
def late_column(rng):
    frame = noise(rng, 200)
    return frame.assign(stay=2 * frame["y"] + rng.normal(size=200)), None


def replicates(rng):
    case = np.repeat(np.arange(70), 4)
    frame = noise(rng, 70, 8).iloc[case].reset_index(drop=True)
    return frame + rng.normal(size=frame.shape) * 0.4 * (frame.columns != "y"), None


def named_replicates(rng):
    frame = replicates(rng)[0]
    frame["file"] = [f"scan_{row // 4}_{row % 4}" for row in frame.index]
    frame = frame.sample(frac=1, random_state=rng)
    return frame, frame.index // 4


def equal_answers(rng):
    """A survey in which the same answers were entered repeatedly, a few with another outcome."""
    frame = noise(rng, 110, 4).gt(0).add(noise(rng, 110, 4).gt(0.3) * 2).astype(int)
    frame = frame.assign(y=rng.integers(2, size=110)).sample(500, replace=True, random_state=rng)
    frame["y"] ^= rng.random(500) < 0.08
    return frame, frame.groupby(list(frame)[:-1]).ngroup()


def random_walk(rng):
    day = pd.date_range("2021", periods=200)
    return noise(rng, 200, 2).assign(day=day, y=rng.normal(size=200).cumsum()), None


def coded_gaps(rng):
    frame = noise(rng, 200, 3).assign(y=rng.normal(size=200))
    frame.loc[rng.random(200) < 0.1, ["x0", "y"]] = -999
    return frame, None


def sum_of_items(rng):
    items = noise(rng, 300, 6).drop(columns="y").gt(0).astype(int)
    return items.assign(age=rng.normal(size=300), y=items.sum(axis=1) >= 3), None


def gaps_together(rng):
    frame = noise(rng, 300, 10)
    gaps = rng.random((300, 10)) < 0.15 + 0.3 * frame[["y"]].to_numpy()
    return frame.drop(columns="y").mask(gaps).assign(age=rng.normal(size=300), y=frame["y"]), None


def tiny(rng):
    return noise(rng, 24).assign(y=[0, 1] * 12).sample(frac=1, random_state=rng), None


QUESTIONS = {
    late_column: {"carriers", "strong-column"},
    replicates: {"neighbours"},
    named_replicates: {"prefix-groups"},
    equal_answers: {"copies"},
    random_walk: {"time-series"},
    coded_gaps: {"missing-code"},
    sum_of_items: {"formula"},
    gaps_together: {"blanks-together"},
    tiny: {"too-few-rows"},
}


def run(path, *options):
    return CliRunner().invoke(app, ["audit", str(path), "--target", "y", *map(str, options)])


@pytest.mark.parametrize(("seed", "make"), list(enumerate(QUESTIONS)))
def test_an_answer_ends_its_question_and_gives_the_score_that_was_announced(seed, make, tmp_path):
    make(np.random.default_rng(seed))[0].to_csv(path := tmp_path / "t.csv", index=False)
    first = json.loads(run(path, "--json").stdout)
    questions = [finding for finding in first["findings"] if finding["asks"]]
    assert questions[0]["kind"] in QUESTIONS[make]
    for question in questions:
        assert question["answers"]
        for answer in question["answers"]:
            then = json.loads(run(path, "--json", *answer["options"]).stdout)
            assert then["score"]["value"] == answer["score"], answer
            asked = [(f["kind"], f["columns"]) for f in then["findings"] if f["asks"]]
            assert (question["kind"], question["columns"]) not in asked, answer


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [named_replicates, equal_answers, replicates, random_walk])
def test_the_folds_keep_related_rows_together_and_never_train_on_the_future(make, seed):
    frame, related = make(np.random.default_rng([seed, 5]))
    frame.index = [f"row {number}" for number in range(len(frame))]
    result = study(frame, target="y")
    X, y, cv = result.repaired()
    assert X.index.equals(frame.index) and y.index.equals(frame.index)
    for train, test in cv:
        if make is random_walk:
            assert "day" not in X and frame["day"].iloc[train].max() < frame["day"].iloc[test].min()
        elif related is not None:
            assert not set(np.asarray(related)[train]) & set(np.asarray(related)[test])
    if make is not random_walk:  # The target is noise, so a model that memorizes gains nothing.
        model = KNeighborsClassifier(1)
        assert cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean() < 0.66


def test_the_audit_the_price_and_the_study_give_one_score():
    frame = named_replicates(np.random.default_rng(0))[0].assign(bill=lambda f: 9.5 * f["y"])
    result = audit(frame, target="y", group="file:-1")
    assert (result.groups, result.drop) == (70, ["file", "bill"])
    assert study(frame, target="y", group="file:2").headline == result.score
    assert price_of_leak(frame, result).estimates["without the column"] == result.score
    steps = [step.score.value for step in result.scores]
    assert [result.leaks[0].worth.before, result.leaks[0].worth.after] == steps[:2]


def test_a_large_table_is_scored_on_a_sample_and_says_so():
    result = audit(plain(6000), target="y")
    assert "from a sample" in result.to_dict()["notes"][-1]
    assert result.score.low < 0.730 < result.score.high  # the normal CDF at sqrt(3 / 8)


@pytest.mark.parametrize("names_columns", [False, True])
def test_her_own_model_is_scored_naively_and_honestly(names_columns):
    frame = named_replicates(np.random.default_rng(0))[0].assign(bill=lambda f: 9.5 * f["y"])
    model = ExtraTreesClassifier(10, random_state=0)
    if names_columns:
        chosen = make_column_transformer(("passthrough", ["x0", "x1", "bill"]))
        model = make_pipeline(chosen, model)
    result = study(frame, target="y", model=model)
    assert result.before_repair[0].score.value > 0.99 > 0.7 > result.headline.value
    if not names_columns:
        X, y, cv = result.repaired()
        expected = cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
        assert result.headline.value == pytest.approx(expected)


def test_flagged_rows_have_her_index():
    frame = plain(200).rename(index="case {}".format)
    copies = frame[:60].rename(index=lambda name: f"copy of {name}")
    flagged = audit(pd.concat([frame, copies]), target="y").flagged_rows
    assert flagged["duplicate_of"].to_dict() == dict(zip(copies.index, frame.index, strict=False))
    assert set(flagged["issue"]) == {"duplicate"}
    assert audit(frame, target="y").flagged_rows.empty


def test_rows_with_their_own_position_in_each_column_are_synthetic_but_sensor_readings_are_not():
    rng = np.random.default_rng(0)
    real = (noise(rng, 240, 7) * 10).round().assign(y=np.arange(240) % 2)
    X, made = real.to_numpy()[:, :-1], []
    for row in rng.integers(240, size=400):
        same_class = X[row % 2 :: 2]
        other = same_class[np.argsort(((same_class - X[row]) ** 2).sum(axis=1))[rng.integers(1, 6)]]
        made.append([*(X[row] + rng.random(7) * (other - X[row])).round(6), row % 2])
    both = pd.concat([real, pd.DataFrame(made, columns=real.columns)], ignore_index=True)
    flagged = audit(both.sample(frac=1, random_state=0), target="y").flagged_rows
    assert sorted(flagged.index[flagged["issue"] == "synthetic"]) == list(range(240, 640))
    finer = (noise(rng, 400, 7) * 10).round(6).assign(y=np.arange(400) % 2)
    assert audit(pd.concat([real, finer]), target="y").leaks == []


def test_rows_made_from_synthetic_rows_are_found_but_imputed_rows_are_not():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.integers(4, size=(300, 8))).assign(y=np.arange(300) < 40)
    rows = list(real[:40].to_numpy(float)[:, :-1])
    for _ in range(260):  # Weka's filter, applied to its own output again and again
        one = rows[rng.integers(len(rows))]
        other = rows[np.argsort(((np.array(rows) - one) ** 2).sum(axis=1))[rng.integers(1, 6)]]
        rows.append((one + rng.random(8) * (other - one)).round(6))
    both = pd.concat([real, pd.DataFrame(rows[40:]).assign(y=True)], ignore_index=True)
    assert list(np.flatnonzero(~audit(both, target="y").real)) == list(range(300, 560))
    gaps = (rng.random((300, 1)) < 0.5) & (rng.random((300, 9)) < 0.7) & (real.columns != "y")
    imputed = (real * 1.0).mask(gaps, rng.uniform(1, 2, (300, 9)))
    assert audit(imputed, target="y").real.all()


def test_an_exact_formula_is_a_leak_until_its_honest_terms_are_confirmed():
    frame = noise(np.random.default_rng(0), 200).abs().add(1)
    frame["y"] = frame["x0"] / frame["x1"] ** 2
    assert audit(frame, target="y").drop == ["x0", "x1"]
    assert audit(frame, target="y", keep=["x1"]).drop == ["x0"]


def test_an_accepted_leak_is_listed_and_repaired_but_does_not_decide_the_verdict():
    frame = plain(200).assign(bill=lambda f: 9.5 * f["y"])
    result = audit(frame, target="y", accept=["gives-label:Bill"], drop=["gone_upstream"])
    assert (result.verdict, result.drop, result.findings[0].accepted) == ("clear", ["bill"], True)
    assert audit(frame, target="y", accept=["gives-label:x0"]).verdict == "leak"
    for options in ({"accept": ["gives-lable"]}, {"drop": ["bil"]}):
        with pytest.raises(InputError, match="Did you mean"):
            audit(frame, target="y", **options)


def test_a_sorted_file_has_no_source_and_its_saved_index_is_no_leak():
    frame = plain(300).assign(y=np.repeat([*"abc"], 100), x0=np.repeat([0, 2, 4], 100))
    frame["x0"] += frame.pop("x1")
    assert [f.kind for f in audit(frame.assign(id=frame.index), target="y").leaks] == ["id-ranges"]
    assert audit(frame.assign(**{"Unnamed: 0": frame.index}), target="y").verdict == "question"


def test_advice_can_be_pasted_and_a_code_that_lowers_the_score_is_a_question():
    rng = np.random.default_rng(0)
    frame = plain(300).assign(**{"Patient No": np.arange(300) // 2})
    frame["x0"] = (frame["x0"] + frame["y"] / 2).mask(rng.random(300) < 0.1, -99)
    found = {finding.kind: finding for finding in audit(frame, target="y").findings}
    assert "--group 'Patient No'" in found["groups"].remedy
    assert found["missing-code"].answers[0].options == ["--missing", "-99"]


def test_a_group_column_without_repeats_does_not_hide_the_groups():
    frame = named_replicates(np.random.default_rng(0))[0]
    (question,) = [f for f in audit(frame, target="y", group="file").findings if f.asks]
    assert question.answers[0].options == ["--group", "file:-1"]


def test_params_the_printed_commands_and_the_repaired_file(tmp_path):
    frame = named_replicates(np.random.default_rng(0))[0].assign(bill=lambda f: 9.5 * f["y"])
    frame.assign(fold=1).to_csv(path := tmp_path / "my table.csv", index=False)
    (params := tmp_path / "answers.yml").write_text("drop: [x0]\nfail_on: never\ntitle: Visits\n")
    out = tmp_path / "out.csv"
    done = run(path, "--params", params, "--drop", "x1", "--repaired", out)
    assert done.exit_code == 0
    repaired = pd.read_csv(out)
    assert list(repaired) == ["row", "fold", *list(frame)[2:-1], "fold (original)"]
    assert repaired.groupby(frame.index // 4)["fold"].nunique().max() == 1

    command = next(line for line in done.stdout.splitlines() if line.endswith("--group file:-1"))
    then = json.loads(CliRunner().invoke(app, [*shlex.split(command)[1:], "--json"]).stdout)
    assert not any(finding["asks"] for finding in then["findings"])
    assert f"The score is then {then['score']['value']:.2f}" in done.stdout
    assert "exists already" in str(run(path, "--repaired", out).exception)
    params.write_text("dorp: x0")
    assert "Did you mean 'drop'" in str(run(path, "--params", params).exception)
