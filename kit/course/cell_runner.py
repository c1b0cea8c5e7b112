"""Run the cells of a graded notebook in an IPython shell, without a Jupyter kernel.

This is the code inside the child process that `kit.course.process` starts.
"""

import dataclasses
import gc
import json
import linecache
import multiprocessing
import os
import pickle
import random
import sys
import threading
import traceback
import warnings
import zlib
from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import kit.lesson
from kit.lesson.outputs import MIME
from kit.notebook.isolation import isolate

RESULTS = "results"  # This file gets one line of JSON for each step that finishes.
GENERATORS = "the state of the random generator"  # It can be watched like a variable.


@dataclasses.dataclass(frozen=True)
class CellToRun:
    """One step of a run: a cell's source, and what to record about it.

    `name` identifies the cell in messages, and `asked` holds the IDs of the questions that it
    checks. `watch` holds pairs of a question's ID and a variable's name. A checksum of each such
    variable is recorded before the cell runs.

    `answer_cell` is the ID of the answer cell that this step runs or checks. `echoes` is true for a
    step that may fail merely because an earlier one failed or was left blank.
    """

    source: str
    name: str
    asked: tuple[str, ...] = ()
    watch: tuple[tuple[str, str], ...] = ()
    answer_cell: str = ""
    echoes: bool = False


class _AnswerCollector(DisplayPublisher):
    """A display publisher that keeps the answers from `check` and discards all other output."""

    found: list[dict[str, Any]]

    def publish(self, data: Any, *_: Any, **__: Any) -> None:
        if data.get(MIME, {}).get("kind") == "answer":
            self.found.append(data[MIME])


class _HeadlessShell(InteractiveShell):
    """An IPython shell that opens no windows, prints no tracebacks and ignores `exit`."""

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    showtraceback = showsyntaxerror = enable_gui = ask_exit = _ignore

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"


def run_steps(steps: Sequence[CellToRun], folder: Path, log: Path) -> None:
    """Run the steps in `folder`, write their results into the folder `log`, and end the process.

    Both folders must lie in the same scratch folder. The steps cannot change files outside it.
    """
    gc.freeze()  # Otherwise garbage collection would copy the memory shared with the parent.
    _prepare_process(folder, log)
    shell: Any = _HeadlessShell.instance(
        ipython_dir=str(log),
        display_pub_class=_AnswerCollector,
        config=Config(HistoryManager={"enabled": False}),
    )
    isolate(folder.parent, log / "private", empty_home=True)
    shell.display_formatter.active_types = ["text/plain"]
    with (log / RESULTS).open("w", buffering=1) as results, (log / "stderr").open("rb") as stderr:
        for step in steps:
            inputs = [(id, name, _fingerprint(name, shell.user_ns)) for id, name in step.watch]
            shell.display_pub.found = []
            stderr.seek(0, os.SEEK_END)
            ran = shell.run_cell(step.source, store_history=True)
            error = ran.error_before_exec or ran.error_in_exec
            is_number = isinstance(ran.result, Real | np.bool_)
            result = {
                "inputs": inputs,
                "answers": shell.display_pub.found if step.asked else [],
                "error": None if error is None else [type(error).__name__, str(error)[:2000]],
                "line": "" if error is None or step.asked else _failed_line(error, shell.user_ns),
                "stderr": stderr.read(2000).decode(errors="replace").strip(),
                "value": np.asarray(ran.result).item() if is_number else None,
            }
            print(json.dumps(result, default=float), file=results)
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close("all")  # Jupyter does the same after each cell.
    os._exit(0)  # Do not wait for threads that the notebook has started.


def _failed_line(error: BaseException, variables: dict[str, Any]) -> str:
    """Return the notebook's line at which an error arose, or "" if it is unknown."""
    if isinstance(error, SyntaxError):
        # An unclosed bracket is reported at the cell's last line, which may be only a comment.
        return (error.text or "").strip() if error.msg != "incomplete input" else ""
    lines = [
        linecache.getline(frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is variables
    ]
    return lines[-1].strip() if lines else ""


def _prepare_process(folder: Path, log: Path) -> None:
    """Detach this process from the grader's terminal, working folder and random state."""
    if sys.platform != "win32":
        os.setsid()
    threading.Thread(target=_end_with_grader, daemon=True).start()
    multiprocessing.set_start_method(None, force=True)
    sys.path[:] = [*(path for path in sys.path if Path(path).resolve() != Path.cwd()), ""]
    os.environ.pop("PYTHONSAFEPATH", None)  # The student's scripts may import modules beside them.
    os.chdir(folder)
    for number, name in enumerate(["stdout", "stderr"], 1):
        stream = (log / name).open("a", buffering=1, encoding="utf-8", errors="replace")
        os.dup2(stream.fileno(), number)
        setattr(sys, name, stream)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    kit.lesson.show = lambda *_, **__: None  # Drawing takes much of a lesson's time.


def _end_with_grader() -> None:
    """Wait until the grader's process ends, and then end this one too."""
    if grader := multiprocessing.parent_process():
        grader.join()
        os._exit(1)


def _fingerprint(name: str, variables: dict[str, Any]) -> int:
    """Return a checksum of a variable's value, or 0 if it cannot be computed."""
    shared = (random.getstate(), np.random.get_state())  # noqa: NPY002
    checksum = 0
    try:
        for part in _contents(shared if name == GENERATORS else variables.get(name)):
            checksum = zlib.crc32(part, checksum)
    except (TypeError, RecursionError):  # A column of lists, for example, cannot be hashed.
        return 0
    return checksum


def _contents(value: Any) -> Iterator[Any]:
    """Yield the bytes of plain data or of a generator's state, and otherwise of the type's name."""
    match value:
        case pd.DataFrame() | pd.Series():
            yield pd.util.hash_pandas_object(value).to_numpy()
        case np.ndarray() if value.dtype != object:
            yield value.tobytes()
        case np.random.Generator() | np.random.RandomState() | random.Random():
            yield pickle.dumps(value)
        case dict():
            yield from _contents(list(value.items()))
        case list() | tuple() | set() | np.ndarray():
            for item in value:
                yield from _contents(item)
        case str() | Real():
            yield repr(value).encode()
        case _ if dataclasses.is_dataclass(value):
            yield from _contents([getattr(value, f.name, None) for f in dataclasses.fields(value)])
        case _:
            yield type(value).__name__.encode()
