"""Measure on twenty seeds whether each check tells right answers from blank and wrong ones.

Labs are left out. Give lesson numbers as arguments to run only those lessons. The last column
counts the distinct answers over the seeds.
"""

import json
import sys

import pandas as pd

from kit.lesson.catalogue import exercises_in
from kit.notebook.builtin import lessons
from tests.benchmarks._common import on_every_core
from tests.notebooks.attempts import run_learner_copy, try_exercise

SEEDS = range(1, 21)


def try_lesson(path, seed):
    """Return a row for each attempt at each of a lesson's exercises, on one seed."""
    return [
        (id, told.name, told.is_as_expected, json.dumps(told.answer))
        for id, setting in run_learner_copy(path, seed)[0].items()
        if not exercises_in(path)[id].lab
        for told in try_exercise(path, id, *setting)
    ]


def main(*numbers):
    paths = [path for path in lessons() if not numbers or path.name[:2] in numbers]
    jobs = [(path, seed) for path in paths if exercises_in(path) for seed in SEEDS]
    rows = [row for run in on_every_core(try_lesson, jobs) for row in run]
    frame = pd.DataFrame(rows, columns=["exercise", "attempt", "as expected", "answers"])
    groups = frame.groupby(["exercise", "attempt"], sort=False)
    print(groups.agg({"as expected": "sum", "answers": "nunique"}).to_string())
    exercises, n_as_expected = frame["exercise"].nunique(), frame["as expected"].sum()
    print(f"{exercises} exercises; {n_as_expected} of {len(frame)} attempts judged correctly")


if __name__ == "__main__":
    main(*sys.argv[1:])
