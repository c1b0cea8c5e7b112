"""Run a notebook under the hooks several times, each time in a new copy of its folder."""

import pickle
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kit.errors import InputError
from kit.leakage.notebook.data_files import is_ignored
from kit.leakage.notebook.events import CodeError, Plan, RunRecord
from kit.leakage.notebook.source import SCRIPT, Cell, Place
from kit.notebook.cells import tags
from kit.notebook.chapters import Chapter, redactor_for
from kit.notebook.execute import run_notebook
from kit.notebook.isolation import redirected_files
from kit.notebook.kernel import Kernel
from kit.notebook.scheduling import in_parallel

LARGEST_FOLDER = 2000 * 1024**2  # bytes
LINKED_LEVELS = 2  # how far above its folder a notebook can reach with relative paths
INTERRUPTED = "The audit was interrupted."


@dataclass
class Runner:
    """Runs one notebook. The runs share a kernel, so that the libraries are imported only once.

    After `timeout` seconds in all, or after Ctrl-C, `stopped` says why, and runs return nothing.
    """

    kernel: Kernel  # whose folder is the scratch folder
    chapter: Chapter
    cells: list[Cell]
    target: str | None
    data: tuple[Path, ...]
    scored_predictions: frozenset[Place]
    timeout: float
    progress: Callable[[str], None]
    stopped: str = ""

    def __post_init__(self) -> None:
        self.deadline = time.monotonic() + self.timeout
        for cell in self.chapter.notebook.cells:  # later cells may still have a score to show
            cell.metadata["tags"] = [*tags(cell), "raises-exception"]

    def run(self, purpose: str, **changes: Any) -> RunRecord:
        """Run the notebook once. `changes` are fields of its `Plan`, and `purpose` is shown."""
        if self.stopped:
            return RunRecord()
        self.progress(purpose)
        private = Path(tempfile.mkdtemp(dir=self.kernel.folder))
        plan = Plan(
            folder=self._copy_folder(private),
            path=self.chapter.path,
            private=private,
            cells=[(cell.number, cell.source) for cell in self.cells],
            target=self.target,
            data=self.data,
            scored_predictions=self.scored_predictions,
            **changes,
        )
        plan.log.touch()
        crashes = self._execute(plan)
        record = RunRecord(redirected=redirected_files(private))
        # The last entry may be cut short if the kernel was killed.
        with plan.log.open("rb") as log, suppress(EOFError, pickle.UnpicklingError):
            while True:
                name, items = pickle.load(log)
                getattr(record, name).extend(items)
        shutil.rmtree(private, ignore_errors=True)
        hide = redactor_for([self.chapter]).hide
        record.failures = [replace(f, error=hide(f.error)) for f in record.failures + crashes]
        return record

    def _execute(self, plan: Plan) -> list[CodeError]:
        """Run the cells, and return the crash that ended them early, if there was one."""
        plan_file, stop = plan.private / "plan", threading.Event()
        plan_file.write_bytes(pickle.dumps(plan))
        run = partial(
            run_notebook,
            values=self.chapter.given,
            kernel=self.kernel,
            timeout=self.deadline - time.monotonic(),
            startup=f"from {__package__}.install_hooks import start; start({str(plan_file)!r})",
            stop=stop,
        )
        try:
            (done,) = in_parallel(run, [self.chapter.notebook], stop=stop)
        except KeyboardInterrupt:
            self.stopped = INTERRUPTED
            return []
        if time.monotonic() > self.deadline:
            self.stopped = f"The audit reached its time limit of {self.timeout:g} seconds."
        if self.stopped or not done.failure:
            return []
        cell = SCRIPT if self.chapter.path.suffix.lower() == ".py" else done.failure.cell or 1
        return [CodeError(Place(cell, 1), done.failure.cause, "run")]

    def _copy_folder(self, destination: Path) -> Path:
        """Copy the notebook's folder, and link to what lies around it. Return the copy."""
        home, bytes_left = self.chapter.path.parent, LARGEST_FOLDER

        def copy_file(source: str, target: str) -> None:
            nonlocal bytes_left
            with suppress(OSError):  # such as a socket, or a file that is not ours to read
                bytes_left -= Path(source).stat().st_size
                if bytes_left < 0:
                    raise InputError(
                        f"{home} holds over {LARGEST_FOLDER // 1024**2:,} MB, which is too much to "
                        "copy. Put the notebook and its files in a folder of their own."
                    )
                shutil.copy2(source, target)

        def ignore(folder: str, names: list[str]) -> list[str]:
            return [n for n in names if is_ignored(n) or Path(folder, n) == self.kernel.folder]

        around = list(home.parents)[:LINKED_LEVELS]
        copy = destination.joinpath("files", *home.parts[len(home.parts) - len(around) :])
        with suppress(shutil.Error):  # a subfolder that cannot be read
            shutil.copytree(home, copy, ignore=ignore, copy_function=copy_file)
        # A write through one of these links leaves the scratch folder, so it is redirected.
        for original, copied in zip(around, copy.parents, strict=False):
            with suppress(OSError):  # Windows allows links only to some users
                for entry in original.iterdir():
                    if not (copied / entry.name).exists():
                        (copied / entry.name).symlink_to(entry)
        return copy
