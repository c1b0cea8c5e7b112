"""Thirty students' submissions of lesson 01 at full size, each on her own data."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from kit.lesson.library import lessons, role, without_markers

STUDENTS = 30


def timed(folder, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "kit", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    lesson = nbformat.read(lessons()[1], 4)
    solutions = {cell.id: cell.source for cell in lesson.cells if role(cell) == "solution"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "roster.csv").write_text("id\n" + "".join(f"s{n:03}\n" for n in range(STUDENTS)))
        seconds = {"handout": timed(folder, "handout", "01", "--roster", "roster.csv")}
        for path in folder.glob("build/students/*/*.ipynb"):
            notebook = nbformat.read(path, 4)
            for cell in notebook.cells:
                cell.source = without_markers(solutions.get(cell.id, cell.source))
            nbformat.write(notebook, path)
        for name in ("grade", "grade again"):
            seconds[name] = timed(folder, "grade", "build", "build/students")
        with (folder / "build/gradebook.csv").open(encoding="utf-8-sig") as stream:
            full = sum(row["total"] == row["out of"] for row in csv.DictReader(stream))
    for name, took in seconds.items():
        print(f"kit {name:12}{took:6.0f} s")
    print(f"{full} of {STUDENTS} right submissions got full points")


if __name__ == "__main__":
    main()
