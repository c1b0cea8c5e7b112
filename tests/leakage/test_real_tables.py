"""Tests on public tables that are known to have particular faults, or to have none."""

import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from kit.data import encode_table, read_table
from kit.leakage import audit


@pytest.fixture
def run(real_data):
    def run(name, *, header=True, **options):
        result = audit(read_table(real_data / "tables" / name, header=header), **options)
        return result, {(f.check, *f.columns): f for f in result.findings}

    return run


def test_titanic_boat_and_body(run):
    _, found = run("titanic3.csv", target="survived")
    assert found["missingness", "boat"].severity == "leak"
    assert found["missingness", "body"].effect.value == 0


def test_bank_order_and_duration(run):
    result, found = run("bank-additional-full.csv.gz", target="y")
    assert (result.verdict, result.doubtful) == ("question", ["duration"])
    assert found["order",].effect.value == pytest.approx(0.77, abs=0.03)
    assert found["proxy", "duration"].effect.value == pytest.approx(0.82, abs=0.01)


@pytest.mark.parametrize(
    ("name", "target", "named", "honest"),
    [
        ("support2.csv.gz", "hospdead", {"death", "d.time", "slos", "sfdm2"}, 0.87),
        ("taxis.csv", "generous", {"total", "fare"}, 0.86),
        ("cervical.csv", "Biopsy", {"Schiller", "Hinselmann", "Cytology"}, 0.70),
        ("heart-failure.csv", "DEATH_EVENT", {"time"}, 0.74),
        ("ai4i.csv", "Machine failure", {"TWF", "HDF", "PWF", "OSF"}, None),
        ("bike-hour.csv.gz", "cnt", {"casual", "registered"}, None),
    ],
)
def test_columns_that_follow_from_the_outcome_are_asked_about(
    real_data, name, target, named, honest
):
    frame = read_table(real_data / "tables" / name)
    if name == "taxis.csv":
        frame[target] = frame.pop("tip") >= frame["fare"] / 5
    result = audit(frame, target=target)
    assert named <= {*result.doubtful, *result.drop}
    assert result.groups is None
    if honest:
        X, _ = encode_table(frame.drop(columns=[target, *result.drop, *result.doubtful]))
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        model = HistGradientBoostingClassifier(max_iter=40)
        scores = cross_val_score(model, X, result.y, cv=folds, scoring="roc_auc")
        assert scores.mean() == pytest.approx(honest, abs=0.06)


def test_inflated_heart_patients_are_copies_and_no_groups(run):
    result, found = run("heart-1025.csv", target="target")
    assert (result.verdict, list(found)) == ("leak", [("duplicates",)])
    worth = found["duplicates",].worth
    assert (worth.before, worth.after) == pytest.approx((0.997, 0.89), abs=0.02)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("banknote.csv", "5"),
        ("sonar.csv", "61"),
        ("adult.csv.gz", "15"),
        ("insurance.csv", "charges"),
    ],
)
def test_easy_or_sorted_tables_have_no_leak_and_no_group(run, name, target):
    result, _ = run(name, header=not target.isdecimal(), target=target)
    assert (result.leaks, result.groups) == ([], None)
    assert result.verdict == "clear" or name in ("sonar.csv", "insurance.csv")


def test_heart_hospitals(run):
    result, found = run("heart_four_hospitals.csv", target="disease", source="hospital")
    assert result.leaks == [found["source", "hospital"]]
    hospitals = found["source", "hospital"].evidence
    assert hospitals["value"].agg(["min", "max"]).round(2).tolist() == [0.36, 0.93]
    assert hospitals["auc"].min() > 0.9


def test_musk_names_and_order(run):
    result, found = run("musk_clean1.data", header=False, target="169", group="1")
    assert result.groups == 92
    assert result.leaks == [found["identifier", "1"]]
    assert found["order",].effect.value > 0.9


def test_parkinsons_people(run):
    result, found = run("parkinsons.csv", target="status")
    assert (result.groups, list(found)) == (32, [("groups", "name")])


def test_parkinsons_split_by_row_has_people_on_both_sides(real_data):
    frame = read_table(real_data / "tables" / "parkinsons.csv")
    test = frame.sample(frac=0.2, random_state=0)
    (leak,) = audit(frame.drop(test.index), target="status", test=test).leaks
    assert (leak.check, leak.effect.value) == ("overlap", 1)


def test_diabetes_patients_and_deaths(run):
    _, found = run("diabetic_data.csv.gz", target="readmitted", positive="<30")
    assert ("groups", "patient_nbr") in found
    assert "is 11, none of" in found["proxy", "discharge_disposition_id"].summary


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("titanic_kaggle_train.csv", "Survived"),
        ("Telco-Customer-Churn.csv", "Churn"),
        ("UCI_Credit_Card.csv", "default.payment.next.month"),
    ],
)
def test_honest_tables_have_no_leak_even_across_a_random_split(real_data, name, target):
    frame = read_table(real_data / "tables" / name)
    assert audit(frame, target=target).verdict == "clear"
    test = frame.sample(frac=0.25, random_state=0)
    assert audit(frame.drop(test.index), target=target, test=test).leaks == []


def test_a_copy_of_the_label_is_a_leak_even_among_strong_features():
    frame = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    assert audit(frame.assign(biopsy=1 - frame["target"]), target="target").drop == ["biopsy"]


def test_an_easy_tables_pure_tails_add_no_warning_but_a_refund_does():
    frame = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    paid = (frame["target"] == 0) & (frame.index % 2 == 0)
    amount = frame.index.to_series() + 0.5
    refunded = frame.assign(refund=paid * amount, stay=paid * 5000 + amount * 37 % 101)
    findings = audit(refunded, target="target").findings
    assert [f.columns for f in findings if f.kind == "pure-level"] == [["refund"], ["stay"]]
