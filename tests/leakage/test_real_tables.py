"""Public tables whose faults, or lack of them, are known."""

import pytest
from sklearn.datasets import load_breast_cancer, load_wine

from kit.data import read_table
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
    _, found = run("bank-additional-full.csv.gz", target="y")
    assert found["order",].severity == "leak"
    assert found["order",].effect.value == pytest.approx(0.77, abs=0.03)
    assert found["proxy", "duration"].effect.value == pytest.approx(0.82, abs=0.01)
    shuffled, found = run("bank-additional.csv", target="y")
    assert (list(found), shuffled.leaks) == ([("proxy", "duration")], [])


def test_heart_hospitals(run):
    result, found = run("heart_four_hospitals.csv", target="disease", source="hospital")
    assert result.leaks == [found["source", "hospital"]]
    hospitals = found["source", "hospital"].evidence
    assert hospitals["value"].agg(["min", "max"]).round(2).tolist() == [0.36, 0.93]
    assert hospitals["auc"].min() > 0.9


def test_musk_names_and_order(run):
    result, found = run("musk_clean1.data", header=False, target="169", group="1")
    assert result.groups == 92
    assert result.leaks == [found["identifier", "1"], found["order",]]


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
    assert audit(frame, target=target).leaks == []
    test = frame.sample(frac=0.25, random_state=0)
    assert audit(frame.drop(test.index), target=target, test=test).leaks == []


def test_breast_cancers_strong_features_are_a_question_but_a_copy_of_the_label_is_a_leak():
    frame = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
    assert [f.severity for f in audit(frame, target="target").findings] == ["warning"]
    assert audit(frame.assign(biopsy=1 - frame["target"]), target="target").drop == ["biopsy"]


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_an_easy_tables_pure_tails_add_no_warning_but_a_refund_does(load):
    frame = load(as_frame=True).frame.sample(frac=1, random_state=0)
    frame["target"] = frame["target"] == 0
    assert len(audit(frame, target="target").findings) == 1
    paid = frame["target"] & (frame.index % 2 == 0)
    amount = frame.index.to_series() + 0.5
    refunded = frame.assign(refund=paid * amount, stay=paid * 5000 + amount * 37 % 101)
    assert audit(refunded, target="target").doubtful[-2:] == ["refund", "stay"]
