"""Time and memory of the report on each real table, beside scikit-learn's own cross-validation."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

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


def measured(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak gigabytes of Python and all that it starts."""
    start, used, peak = time.monotonic(), {}, 0
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as root:
        while root.poll() is None:
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                used |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.2)
    if root.returncode:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.monotonic() - start, sum(used.values()), peak / 1e9


def main() -> None:
    folder = Path(os.environ.get("KIT_TEST_DATA", "../shared/data"), "tables")
    print("table | rows | AUC | wall s | processor s | GB | reproduce.py, processor s")
    for name in sys.argv[1:] or TABLES:
        with tempfile.TemporaryDirectory() as out:
            options = ["--data", folder / name, "--target", *TABLES[name].split(), "-o", out]
            wall, processor, memory = measured("-m", "kit", "report", *options)
            alone = measured(Path(out, "reproduce.py"))[1]
            chapters = json.loads(Path(out, "results.json").read_text("utf-8"))["notebooks"]
        rows, auc = (
            chapters["1_the_data"]["records"]["rows"],
            chapters["3_modeling"]["records"]["auc"],
        )
        print(f"{name} | {rows:,} | {auc['value']:.3f} | {wall:.0f} | {processor:.0f}", end=" | ")
        print(f"{memory:.1f} | {alone:.0f}", flush=True)


if __name__ == "__main__":
    main()
