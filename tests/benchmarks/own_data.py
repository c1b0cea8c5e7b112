"""Time and memory of the report on a real table, beside scikit-learn's own cross-validation.

Its arguments are the tables' file names, or `all`. Without any it takes the largest.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks._common import measured, real_data

TABLES = {
    "parkinsons.csv": "status",
    "musk_clean1.data": "169 --no-header --group 1",
    "titanic_kaggle_train.csv": "Survived",
    "heart_four_hospitals.csv": "disease --source hospital",
    "titanic3.csv": "survived",
    "bank-additional.csv": "y",
    "Telco-Customer-Churn.csv": "Churn",
    "UCI_Credit_Card.csv": "default.payment.next.month",
    "bank-additional-full.csv.gz": "y",
    "diabetic_data.csv.gz": "readmitted --positive <30 --group patient_nbr",
}


def main(*names):
    folder = real_data("tables")
    print("table | rows | AUC | wall s | processor s | GB | reproduce.py, processor s")
    for name in TABLES if "all" in names else names or ["diabetic_data.csv.gz"]:
        with tempfile.TemporaryDirectory() as out:
            options = ["--data", folder / name, "--target", *TABLES[name].split(), "-o", out]
            wall, processor, memory = measured(["-m", "kit", "report", *options])
            alone = measured([Path(out, "reproduce.py")]).processor_seconds
            chapters = json.loads(Path(out, "results.json").read_text("utf-8"))["notebooks"]
        rows, auc = (
            chapters["1_the_data"]["records"]["rows"],
            chapters["3_modeling"]["records"]["auc"],
        )
        print(f"{name} | {rows:,} | {auc['value']:.3f} | {wall:.0f} | {processor:.0f}", end=" | ")
        print(f"{memory:.1f} | {alone:.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
