"""The output and exit status of the command `kit audit`."""

import json

import pytest

from tests.leakage.tables import clean_table, leaky_table

OPTIONS = ["--target", "y", "--group", "patient", "--source", "site", "--time", "date", "--json"]


def test_a_table_saved_another_way_gives_the_same_findings(run_kit, tmp_path):
    frame, _ = leaky_table("missingness", 0, n_patients=150)
    frame.to_csv(tmp_path / "clean.csv", index=False)
    saved = frame.assign(y=frame["y"].map({0: "No", 1: " YES"})).rename(columns={"y": "Y "})
    style = {"sep": ";", "decimal": ",", "na_rep": "?", "date_format": "%d.%m.%Y"}
    text = "Export of visits\n\n" + saved.to_csv(index=False, **style)
    (tmp_path / "saved.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))

    runs = [
        run_kit("audit", tmp_path / name, *OPTIONS, "--price")
        for name in ("clean.csv", "saved.csv")
    ]
    assert [run.returncode for run in runs] == [1, 1]
    clean, other = (json.loads(run.stdout) for run in runs)
    assert (clean["findings"], clean["checks"]) == (other["findings"], other["checks"])
    assert (clean["rows"], clean["positives"], clean["groups"]) == (len(frame), frame.y.sum(), 150)
    first = clean["findings"][0]
    assert (first["check"], first["severity"], first["columns"]) == (
        "missingness",
        "leak",
        ["size"],
    )
    assert len(clean["checks"]) == 12
    assert {tuple(step) for step in clean["price"]} == {("step", "value", "low", "high")}
    assert "decimal comma" in runs[1].stderr


def test_text_price_and_figures_then_a_folder_in_use(run_kit, tmp_path):
    clean_table(0, n_patients=60, prevalence=0.3)[0].to_parquet(tmp_path / "t.parquet")
    arguments = ["audit", "t.parquet", "--target", "y", "--price", "--figures", "out"]
    run = run_kit(*arguments, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    for expected in (
        "No leak is proven",
        "QUESTION  Rows come in groups: patient",
        "skipped",
        "without the column",
    ):
        assert expected in run.stdout
    assert any(path.name.endswith("-groups.png") for path in (tmp_path / "out").iterdir())
    again = run_kit(*arguments, cwd=tmp_path)
    assert (again.returncode, "new or empty" in again.stderr) == (2, True)


@pytest.mark.parametrize(("target", "message"), [("day", "holds dates"), ("kind", "--positive")])
def test_a_bad_target_gets_one_message(run_kit, tmp_path, target, message):
    (tmp_path / "t.csv").write_text("day,kind\n2024-01-01,a\n2024-01-02,b\n2024-01-03,c\n")
    run = run_kit("audit", tmp_path / "t.csv", "--target", target)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert message in run.stderr
