"""Start a process for each run of a graded notebook, and stop it if it exceeds its limits.

On Linux the process is forked from a server that has already imported the libraries, since
importing takes most of a small notebook's time. The server has run no notebook, and holds nothing
from the key.
"""

import json
import math
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from kit.course.cell_runner import RESULTS, CellToRun, run_steps
from kit.notebook.kernel import MB, ProcessTree, reproducible_environment
from kit.notebook.run_result import INTERRUPTED

CRASH = "the kernel died (out of memory, a crash, or a call to exit)"
# Only these are preloaded. Importing them has no side effects, whereas another module may be one of
# the notebook's own files.
_LIBRARIES = {"imblearn", "kit", "matplotlib", "numpy", "pandas", "scipy", "seaborn", "sklearn"}
_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
# PYTHONSAFEPATH keeps a file such as random.py in the instructor's folder from hiding a library.
_SETTINGS = {"MPLBACKEND": "agg", "PYTHONSAFEPATH": "1"}
_STARTING = threading.Lock()


@dataclass(frozen=True)
class RunLimits:
    """The limits and input files that apply to every run.

    The limits are checked periodically, so they stop accidents but not attacks.
    """

    files: Path  # This folder's contents are copied beside the notebook, if it exists.
    timeout: float = 1800  # In seconds. The defaults are for the instructor's solutions.
    memory: float = math.inf  # In megabytes, as is the next.
    output: float = math.inf  # What the cells print, plus the files that they write.
    # Setting this event interrupts all runs.
    stop: threading.Event = field(default_factory=threading.Event)
    labs: Path | None = None  # The folder that `draw_lab_data` filled. Without it, no lab is run.


def preload(modules: Iterable[str]) -> None:
    """Import the known libraries among these modules once for all runs. Call it before `run`."""
    known = sorted(name for name in modules if name.partition(".")[0] in _LIBRARIES)
    # IPython imports its completer only when a shell starts, which would be once for each run.
    _CONTEXT.set_forkserver_preload([run_steps.__module__, "IPython.core.completerlib", *known])


def run(steps: Sequence[CellToRun], limits: RunLimits) -> tuple[list[dict[str, Any]], str]:
    """Run the steps in a new process and scratch folder.

    Return the result of each step that finished, and the reason why the next one did not. The
    reason is "" if all the steps finished.
    """
    with tempfile.TemporaryDirectory(prefix="kit-", ignore_cleanup_errors=True) as scratch:
        processes = ProcessTree(Path(scratch, "work"), Path(scratch, "log"))
        processes.folder.mkdir()
        processes.log.mkdir()
        if limits.files.is_dir():
            shutil.copytree(limits.files, processes.folder, dirs_exist_ok=True)
        included_size = _size_of(processes)  # The included files do not count as output.
        process = _start(steps, processes)
        deadline, cause = time.monotonic() + limits.timeout, ""
        try:
            processes.look(process.pid)
            while not cause and not wait([process.sentinel], 0.25):
                processes.look(process.pid)
                if limits.stop.is_set():
                    cause = INTERRUPTED
                elif time.monotonic() > deadline:
                    seconds = f"{limits.timeout:g} seconds"
                    cause = f"still running after {seconds} (--timeout allows more)"
                elif processes.memory() > limits.memory * MB:
                    cause = f"it used more than {limits.memory:,.0f} MB of memory"
                elif _size_of(processes) - included_size > limits.output * MB:
                    cause = f"it printed or wrote more than {limits.output:,.0f} MB"
        finally:
            processes.kill()
            process.join()
        written = processes.log / RESULTS
        lines = written.read_text().split("\n")[:-1] if written.exists() else []
    results = [json.loads(line) for line in lines]
    return results, "" if len(results) == len(steps) else cause or CRASH


def _size_of(processes: ProcessTree) -> int:
    """Return the bytes in a run's folders. Files may disappear during the count."""
    total = 0
    for folder in (processes.folder, processes.log):
        with suppress(OSError):
            for file in folder.rglob("*"):
                total += file.lstat().st_size
    return total


def _start(steps: Sequence[CellToRun], processes: ProcessTree) -> Any:
    """Start the child process with the environment variables for grading, and return it."""
    process = _CONTEXT.Process(target=run_steps, args=(steps, processes.folder, processes.log))
    with _STARTING:  # multiprocessing can pass on only this process's own environment.
        ours, theirs = dict(os.environ), reproducible_environment(cores=1) | _SETTINGS
        try:
            _set_environment(theirs)
            process.start()
        finally:
            _set_environment(ours)
    return process


def _set_environment(variables: dict[str, str]) -> None:
    """Replace all the environment variables of this process."""
    os.environ.update(variables)
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
