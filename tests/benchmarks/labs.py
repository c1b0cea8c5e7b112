"""Measure on twenty seeds whether labs pass right solutions and explain wrong ones correctly.

Give lesson numbers as arguments to run only those lessons, and `seeds=5` to try fewer seeds.
"""

import sys

import pandas as pd

from kit.lesson.catalogue import exercises_in
from kit.notebook.builtin import lessons
from tests.benchmarks._common import on_every_core
from tests.notebooks.attempts import run_learner_copy, try_lab

FIRST_SEED = 1000  # The labs' tables and thresholds were tuned on lower seeds.


def try_on_seeds(path, seeds):
    """Return pairs of a seed and a result, for each attempt at each step of a lesson's lab."""
    labs = [id for id, exercise in exercises_in(path).items() if exercise.lab]
    settings, _ = run_learner_copy(path, 0)
    return [
        (seed, told)
        for id in labs
        for seed in range(FIRST_SEED, FIRST_SEED + seeds)
        for told in try_lab(path, id, *settings[id], seed)
    ]


def main(*arguments):
    numbers = [word for word in arguments if not word.startswith("seeds=")]
    seeds = next((int(word[6:]) for word in arguments if word not in numbers), 20)
    paths = [path for path in lessons() if not numbers or path.name[:2] in numbers]
    jobs = [(p, seeds) for p in paths if any(each.lab for each in exercises_in(p).values())]
    if not jobs:
        sys.exit("These lessons have no lab.")
    runs = on_every_core(try_on_seeds, jobs) if len(jobs) > 1 else [try_on_seeds(*jobs[0])]
    rows = []
    for seed, told in (pair for run in runs for pair in run):
        expected = " or ".join(told.expected)
        rows.append(
            (told.id, told.name, expected, told.told == "right", told.is_as_expected, told.seconds)
        )
        if not told.is_as_expected:
            print(f"{told.id}, {told.name}, seed {seed}: {told.told}. {told.message}")
    frame = pd.DataFrame(
        rows, columns=["lab", "attempt", "expected", "passed", "as expected", "seconds"]
    )
    groups = frame.groupby(["lab", "attempt", "expected"], sort=False)
    table = groups.agg({"passed": "sum", "as expected": "sum", "seconds": "max"})
    print(table.round(1).to_string())
    worst = table["as expected"].min()
    print(f"Each attempt got the expected feedback on at least {worst} of {seeds} seeds.")
    print("Seconds are the processor's, on the slowest seed, without drawing the tables.")


if __name__ == "__main__":
    main(*sys.argv[1:])
