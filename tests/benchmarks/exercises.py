"""Every exercise on twenty seeds: does its check tell right from blank and wrong?

Lessons' numbers as arguments choose only those. The last column counts different right answers.
"""

import json
import sys

import pandas as pd
from joblib import parallel_config

from kit.notebook.library import lessons
from tests.benchmarks._common import on_every_core
from tests.notebooks.attempts import try_exercises

SEEDS = range(1, 21)


def attempts(path, seed):
    with parallel_config("sequential"):
        outcomes = try_exercises(path, seed, to_the_end=False)
    return [
        (id, attempt, outcome["status"] == attempt, json.dumps(outcome["answer"]))
        for (id, attempt), outcome in outcomes.items()
    ]


def main(*numbers):
    paths = [path for path in lessons() if not numbers or path.name[:2] in numbers]
    runs = on_every_core(attempts, [(path, seed) for path in paths for seed in SEEDS])
    rows = [row for run in runs for row in run]
    frame = pd.DataFrame(rows, columns=["exercise", "attempt", "told", "answer"])
    table = frame.pivot_table("told", "exercise", "attempt", "sum")
    table["answers"] = frame.query("attempt == 'right'").groupby("exercise")["answer"].nunique()
    print(table.to_string())
    print(f"{len(table)} exercises; {frame['told'].sum()} of {len(frame)} attempts told rightly")


if __name__ == "__main__":
    main(*sys.argv[1:])
