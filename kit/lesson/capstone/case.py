"""A case as the learner receives it, and the answers against which her review is judged."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbformat import v4
from sklearn.metrics import roc_auc_score

from kit.errors import InputError
from kit.lesson.capstone.analysis import describe, explain, write_code
from kit.lesson.capstone.design import FAULTS, draw_design, simulate_table, simulate_use

_READ_TABLE = 'import pandas as pd\n\ntable = pd.read_csv("table.csv")'


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """A table, its `description` in Markdown, and the `cells` of a colleague's analysis.

    The cells expect the data in a variable called `table`. A case holds none of the answers.

    Examples
    --------
    >>> case = make_case(0)
    >>> case.target in case.table
    True
    """

    seed: int
    table: pd.DataFrame
    target: str
    description: str
    cells: tuple[str, ...]

    @property
    def code(self) -> str:
        """The whole analysis as one script."""
        return "\n\n".join(self.cells)

    def reported_auc(self) -> float:
        """Run the colleague's analysis, and return its score."""
        return float(_run(self.code, self.table)["auc"])

    def save(self, folder: str | Path) -> Path:
        """Write `table.csv` and `analysis.ipynb` into a new folder, and return the notebook's path.

        Nothing is overwritten, since the notebook may hold the learner's repairs. If the folder
        already has this case, it is left as it is. Any other existing folder is refused.
        """
        folder, csv = Path(folder), self.table.to_csv(index=False).encode()
        path, table_path = folder / "analysis.ipynb", folder / "table.csv"
        if path.is_file() and table_path.is_file() and table_path.read_bytes() == csv:
            return path
        if folder.exists():
            raise InputError(f"{folder} already exists. Choose a new name for this case's folder.")
        folder.mkdir(parents=True)
        table_path.write_bytes(csv)
        cells = [v4.new_markdown_cell(f"# Predicting `{self.target}`\n\n{self.description}")]
        cells += [v4.new_code_cell(source) for source in (_READ_TABLE, *self.cells)]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        return path

    def __repr__(self) -> str:
        return f"<simulated case: {len(self.table):,} rows, {self.table.shape[1]:,} columns>"


@dataclass(frozen=True)
class AnswerKey:
    """The answers to a case. Print it to read them.

    `faults` says for each kind of leakage whether the analysis has it. `true_auc` is the AUC on new
    rows of the repaired model, fitted on the whole table.

    Examples
    --------
    >>> list(answer_key(make_case(0)).faults) == list(FAULTS)
    True
    """

    faults: dict[str, bool]
    true_auc: float
    explanation: str
    repaired_code: str

    def __str__(self) -> str:
        return (
            f"{self.explanation}\n\nOn new cases, the repaired model has an AUC of "
            f"{self.true_auc:.3f}. A correct analysis:\n\n{self.repaired_code}"
        )


def make_case(seed: int) -> Case:
    """Return the case of a seed, which may be any integer that is not negative.

    Examples
    --------
    >>> case = make_case(2**100)
    >>> case.target in case.table and "model" in case.code
    True
    """
    design = draw_design(seed)
    cells = tuple(write_code(design, design.faults))
    return Case(seed, simulate_table(design, seed), design.story.target, describe(design), cells)


def answer_key(case: Case) -> AnswerKey:
    """Return the answers to a case. They follow from its seed, even if its table was edited.

    Examples
    --------
    >>> sum(answer_key(make_case(0)).faults.values()) <= 2
    True
    """
    design = draw_design(case.seed)
    faults = {fault: fault in design.faults for fault in FAULTS}
    repaired = "\n\n".join(write_code(design, frozenset()))
    return AnswerKey(faults, _true_auc(case.seed), explain(design), repaired)


@lru_cache
def _true_auc(seed: int) -> float:
    """Fit the repaired model on a seed's whole table, and score it on new rows."""
    design = draw_design(seed)
    preparation, model, _ = write_code(design, frozenset())
    made = _run(f"{preparation}\n{model}\nmodel.fit(X, y)", simulate_table(design, seed))
    new = simulate_use(design, seed)
    scores = made["model"].predict_proba(new[made["features"]])[:, 1]
    return float(roc_auc_score(new[design.story.target], scores))


def _run(code: str, table: pd.DataFrame) -> dict[str, Any]:
    """Run an analysis on a table without printing, and return its variables."""
    variables = {"table": table}
    with redirect_stdout(io.StringIO()):
        exec(code, variables)
    return variables
