"""The whole report by the clock, beside plain papermill and nbconvert on the same notebooks.

Lessons' numbers as arguments choose only those.
"""

import sys
import tempfile

from kit.notebook.library import lessons
from tests.benchmarks._common import measured


def plain(paths, *parameters):
    """What one would type without the kit: a notebook at a time, then a page for each."""
    runs = [["-m", "papermill", path, path.name, *parameters] for path in paths]
    return [*runs, ["-m", "nbconvert", "--to", "html", *(path.name for path in paths)]]


def main(*numbers):
    paths = [path for path in lessons() if not numbers or path.name[:2] in numbers]
    report = ["-m", "kit", "report", *numbers]
    jobs = {
        "kit report": [report],
        "the same, unchanged": [report],
        "papermill and nbconvert": plain(paths),
        "kit report --quick": [[*report, "--quick", "-o", "quick"]],
        "papermill and nbconvert, quick": plain(paths, "-p", "quick", "True"),
        "kit --help": [["-m", "kit", "--help"]],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, commands in jobs.items():
            cost = measured(*commands, cwd=folder)
            print(f"{name:32}{cost.seconds:7.2f} s {cost.gigabytes:5.1f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
