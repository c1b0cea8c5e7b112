"""Every exercise on twenty seeds: does its check tell right from blank and wrong?

Lessons' numbers as arguments choose only those. The last column counts different right answers.
"""

import json
import sys

import pandas as pd
from joblib import parallel_config

from kit.lesson.library import lessons
from tests.notebooks.attempts import try_exercises

SEEDS = range(1, 21)


def main(numbers=()):
    for path in (path for path in lessons() if not numbers or path.name[:2] in numbers):
        with parallel_config("sequential"):
            rows = [
                (id, attempt, outcome["status"] == attempt, json.dumps(outcome["answer"]))
                for seed in SEEDS
                for (id, attempt), outcome in try_exercises(path, seed).items()
            ]
        frame = pd.DataFrame(rows, columns=["exercise", "attempt", "told", "answer"])
        table = frame.pivot_table("told", "exercise", "attempt", "sum")
        table["answers"] = frame.query("attempt == 'right'").groupby("exercise")["answer"].nunique()
        print(table.to_string(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
