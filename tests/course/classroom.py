"""Helpers that write an instructor's notebook, edit students' copies and read the gradebook."""

import csv
import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import nbformat
import pytest
from nbformat import v4
from typer.main import get_command

from kit.cli import app
from kit.errors import InputError
from kit.lesson.progress import WRITE_HERE

COMMAND = get_command(app)  # Building it takes as long as most of the tests' commands.
SUM, DOUBLE = "total = sum(sorted(numbers))", "return x + x  # twofold"
MODEL_ANSWER, HIDDEN = "Since addition commutes.", "assert double(-21) == -42"
CELLS = [
    ("markdown", "# Sums"),
    ("parameters", "seed: int = 0  # Whose numbers."),
    ("code", "import random\nfrom pathlib import Path\n\nfrom kit.lesson import check"),
    ("code", "size = int(Path('size.txt').read_text())\nrandom.seed(seed)"),
    ("code", "numbers = [random.randrange(10**9) for _ in range(size)]"),
    ("markdown", "### Exercise: add\n\nAdd them up."),
    ("code", f"### BEGIN SOLUTION\n{SUM}\n### END SOLUTION"),
    ("code", "check('sum', total, hint='Use every number.')"),
    ("code", f"def double(x):\n    ### BEGIN SOLUTION\n    {DOUBLE}\n    ### END SOLUTION"),
    ("code", "check('double', double, inputs=numbers[:2])"),
    ("code", f"### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS"),
    ("markdown", "### Exercise: why\n\nWhy does the order not matter?"),
    ("markdown", f"### BEGIN SOLUTION\n{MODEL_ANSWER}\n### END SOLUTION"),
    ("markdown", "## The end"),
    ("code", "print(len(numbers))"),
]
WRITTEN = "sums-3"


def write_master(folder, cells=CELLS):
    """Write sums.ipynb and the data file that it reads, and return the notebook's path."""
    made = [
        v4.new_markdown_cell(source)
        if kind == "markdown"
        else v4.new_code_cell(
            source,
            outputs=[v4.new_output("stream", text="AN OLD OUTPUT")],
            metadata={"tags": [kind]} if kind == "parameters" else {},
        )
        for kind, source in cells
    ]
    nbformat.write(v4.new_notebook(cells=made), folder / "sums.ipynb")
    (folder / "size.txt").write_text("5")
    return folder / "sums.ipynb"


def exercise(name, solution):
    """Return the source of an answer cell that assigns `solution` to the variable `name`."""
    return f"{name} = ...\n### BEGIN SOLUTION\n{name} = {solution}\n### END SOLUTION"


def write(*cells):
    """Write hw.ipynb in the current folder, with a parameters cell followed by these cells."""
    first = v4.new_code_cell("seed: int = 0", metadata={"tags": ["parameters"]})
    made = [v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(v4.new_notebook(cells=[first, *made]), "hw.ipynb")


def kit(*arguments, status=0):
    """Run a command in this process, check its exit status, and return its output."""
    output = StringIO()
    with redirect_stdout(output), redirect_stderr(output), pytest.raises(SystemExit) as ended:
        COMMAND.main(list(map(str, arguments)), "kit")
    assert ended.value.code == status, output.getvalue()
    return output.getvalue()


def refusal(message, *arguments):
    """Assert that a command raises an `InputError` that matches `message`."""
    with pytest.raises(InputError, match=message):
        kit(*arguments)


class Copy:
    """A student's notebook as plain JSON, with methods that edit it."""

    def __init__(self, path):
        self.data = json.loads(path.read_text("utf-8"))
        self.cells = self.data["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])

    def find(self, text):
        return next(cell for cell in self.cells if text in cell["source"])

    def edit(self, old, new):
        cell = self.find(old)
        cell["source"] = cell["source"].replace(old, new)
        return self

    def answered(self, total="sum(numbers)", double="2 * x", why=None):
        """Fill in the three answers of sums.ipynb. By default the coded ones are right."""
        self.edit("total = ...", f"total = {total}").edit(
            "...  # Your code here", f"return {double}"
        )
        return self.edit(WRITE_HERE, why or "")

    def add(self, source, *, before):
        self.cells.insert(self.cells.index(self.find(before)), v4.new_code_cell(source))
        return self

    def __str__(self):
        return json.dumps(self.data)


def write_rows(folder, rows):
    """Save these rows, given by ID, over the gradebook."""
    header = list(dict.fromkeys(name for row in rows.values() for name in row))
    with (folder / "gradebook.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, header)
        writer.writeheader()
        writer.writerows(rows.values())


def type_in(folder, **changes):
    """Change some cells of the gradebook. Each keyword is a student's ID."""
    rows = read_gradebook(folder)
    write_rows(folder, {id: row | changes.get(id, {}) for id, row in rows.items()})


def read_gradebook(folder):
    with (folder / "gradebook.csv").open(encoding="utf-8-sig", newline="") as stream:
        return {row["id"]: row for row in csv.DictReader(stream)}
