"""Notebooks run in the test's own process, which spares a kernel and its imports."""

import copy
import threading
from contextlib import contextmanager
from unittest.mock import patch

import matplotlib.pyplot as plt
import sklearn
from nbformat import v4

from kit.lesson import outputs
from kit.notebook.cells import is_parameters

_TURN = threading.RLock()  # a batch calls from several threads, and pyplot's state is global


@contextmanager
def _collected():
    """The outputs of `kit.lesson`'s calls, as a notebook would store them."""
    found = []

    def display(data, raw, metadata):
        found.append(v4.new_output("display_data", data, metadata=metadata))

    with patch.object(outputs, "display", display):
        yield found


def run_code(source, variables):
    """Run one cell's code on these variables, and return what it showed through `kit.lesson`."""
    with _collected() as found:
        exec(source, variables)
    return found


def run_here(notebook, values, *, pictures=True, instead=lambda cell, variables: False):
    """A copy of the notebook with its outputs. A cell's exception is raised here.

    `values` replace the parameters' defaults. Drawing is most of a notebook's time, so without
    `pictures`, `show` does nothing. A cell is skipped if `instead` says that it has dealt with it.
    """
    notebook, variables = copy.deepcopy(notebook), {"__name__": "__main__"}
    with _TURN, sklearn.config_context(), plt.rc_context({"backend": "agg"}):
        try:
            for cell in notebook.cells:
                if cell.cell_type != "code" or instead(cell, variables):
                    continue
                cell.outputs = run_code(cell.source, variables)
                if is_parameters(cell):
                    variables |= values
                if not pictures:
                    variables["show"] = lambda *_, **__: plt.close("all")
        finally:
            plt.close("all")
    return notebook


def starts_a_kernel(cell):
    """Such a cell is slow, and `test_lessons.py` runs it."""
    return "audit_notebook(" in cell.source


def text_of(notebook):
    """All that an executed notebook says, on one line."""
    shown = (output.data for cell in notebook.cells for output in cell.get("outputs", []))
    return " ".join(" ".join(data["text/plain"] for data in shown).split())
