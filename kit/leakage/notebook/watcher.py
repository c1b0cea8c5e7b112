"""Runs inside the notebook's kernel: starts each run, and watches which tables it reads."""

import importlib
import inspect
import os
import pickle
import random
import sqlite3
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ipykernel.compiler import get_file_name

from kit.data.columns import name_key
from kit.leakage.notebook.data_files import FileFinder
from kit.leakage.notebook.events import CodeError, Plan
from kit.leakage.notebook.shuffle import shuffled
from kit.leakage.notebook.source import Place
from kit.leakage.notebook.trace import Trace
from kit.notebook.isolation import isolate

Function = Callable[..., Any]


class Watcher:
    """The state of a run, and the hooks for reading tables.

    A hook takes the real function and then its arguments. It passes on the arguments and the
    result unchanged, except where the `Plan` asks for a change.
    """

    depth = 0  # of nested hooks

    def start(self, plan: Plan) -> None:
        """Forget the previous run, and prepare this process for the next."""
        self.plan, self.trace = plan, Trace()
        self.finder = FileFinder(plan.path.parent, plan.data)
        self.depth, self.cell_index = 0, -1
        self.files: dict[str, tuple[int, int]] = {}  # each cell's number, and its skipped lines
        self.target_read_at: float | None = None
        os.chdir(plan.folder)
        scratch = plan.private.parent
        isolate(scratch, plan.private)
        sys.argv = [plan.path.name]
        # One of the user's own modules could remember the previous run's table.
        ours, libraries = (
            (str(scratch), str(plan.path.parent)),
            {"kit", *sys.stdlib_module_names},
        )
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            is_library = "site-packages" in file or name.partition(".")[0] in libraries
            if file.startswith(ours) and not is_library:
                del sys.modules[name]
        importlib.invalidate_caches()
        # A notebook without seeds must do the same in every run.
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002

    def before_cell(self, info: Any) -> None:
        """Note which cell starts, and under which file name Python will know its lines."""
        source, cells = info.raw_cell, self.plan.cells
        later = (i for i in range(self.cell_index + 1, len(cells)) if cells[i][1] == source)
        self.cell_index = next(later, self.cell_index)
        self.cell, whole = cells[max(self.cell_index, 0)]
        # IPython removes the blank lines at the start, and runs a cell magic's body by itself.
        parts = {get_file_name(source): source}
        if source.lstrip().startswith("%%time"):
            parts["<timed exec>"] = source.lstrip().partition("\n")[2]
        for name, part in parts.items():
            self.files[name] = self.cell, whole.count("\n", 0, whole.find(part.strip()))

    def after_cell(self, result: Any) -> None:
        """Record an error that stopped a whole cell, such as a syntax error."""
        if error := result.error_before_exec or result.error_in_exec:
            _, skipped = self.files[get_file_name(result.info.raw_cell)]
            place = Place(self.cell, (getattr(error, "lineno", None) or 1) + skipped)
            self.write("failures", CodeError(place, _describe(error), "cell"))

    def on_error(self, error: BaseException) -> None:
        """Record the exception that a statement has raised. `sys.exit(0)` is no failure."""
        if not isinstance(error, SystemExit) or error.code:
            self.write("failures", CodeError(self.place(), _describe(error), "statement"))

    def place(self) -> Place:
        """Return the innermost line of the notebook that is running."""
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename not in self.files:
            frame = frame.f_back
        if frame is None:
            return Place(self.cell, 1)
        cell, skipped = self.files[frame.f_code.co_filename]
        return Place(cell, frame.f_lineno + skipped)

    def write(self, field: str, *items: object) -> None:
        """Add items to a field of this run's `RunRecord`."""
        with self.plan.log.open("ab") as file:
            pickle.dump((field, items), file)

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Switch the hooks off, so that only the notebook's outermost call is recorded."""
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    @contextmanager
    def bookkeeping(self, *, scoring: bool = False) -> Iterator[None]:
        """Do the audit's own work without changing the notebook's random state or stopping it."""
        state = np.random.get_state()  # noqa: NPY002
        try:
            with self.inside(), warnings.catch_warnings(action="ignore"):
                yield
        except Exception:
            if scoring:
                self.write("not_understood", self.place())
        np.random.set_state(state)  # noqa: NPY002

    def unwatched(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for diagnostics such as `learning_curve`, whose scores are not results."""
        with self.inside():
            return real(*arguments, **options)

    def open_file(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for reading a path. If that fails, it tries another file of the same name."""
        try:
            return self.unwatched(real, *arguments, **options)
        except OSError:
            wanted = arguments[0] if arguments else None
            used = self.finder.find(str(wanted)) if isinstance(wanted, str | Path) else None
            if used is None:
                raise
        self.write("replaced", (str(wanted), used))
        return self.unwatched(real, str(used), *arguments[1:], **options)

    def read(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for pandas' readers."""
        result = self.open_file(real, *arguments, **options)
        if not (arguments and self._is_derived(arguments[0])):
            for frame in result.values() if isinstance(result, dict) else [result]:
                if isinstance(frame, pd.DataFrame):
                    self._take(frame)
        return result

    def _is_derived(self, source: Any) -> bool:
        """Whether this run wrote the file after it read the target, which is shuffled already."""
        if self.target_read_at is None or not isinstance(source, str | Path):
            return False
        path = os.path.expanduser(source)  # noqa: PTH111
        exists = os.path.isfile(path)  # noqa: PTH113 (Path raises for text that is no path)
        return exists and self.target_read_at <= Path(path).stat().st_mtime <= time.time()

    def _take(self, frame: pd.DataFrame) -> None:
        """Record a table that was read, and shuffle the planned columns in place."""
        names = {name_key(str(name)): name for name in frame.columns}
        target = name_key(self.plan.target or "")
        self.write("columns", *map(str, frame.columns))
        if (self.plan.target is None or target in names) and not self.plan.shuffle:
            self.write("tables", frame)
        if target in names and self.target_read_at is None:
            self.target_read_at = self.plan.log.stat().st_mtime  # by the file system's own clock
        columns = [names[name] for name in map(name_key, self.plan.shuffle) if name in names]
        # Duplicates with different labels would survive `drop_duplicates`, and hide a leak.
        removes_duplicates = any("drop_duplicates" in source for _, source in self.plan.cells)
        if columns and target in map(name_key, self.plan.shuffle) and not removes_duplicates:
            frame[names[target]] = shuffled(frame[names[target]], self.plan.seed)
        elif columns:
            _shuffle_distinct_rows(frame, columns, self.plan.seed)

    def load_dataset(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for the kit's own tables, which are cached and renamed after they are read."""
        dataset = self.unwatched(real, *arguments, **options)
        self._take(dataset.frame)
        return dataset

    def load_bunch(self, real: Function, *arguments: Any, **options: Any) -> Any:
        """The hook for scikit-learn's own tables, whose label is called "target"."""
        result = self.unwatched(real, *arguments, **options)
        with self.bookkeeping():
            X, y = result if isinstance(result, tuple) else (result.data, result.target)
            label = getattr(y, "name", "target")
            names = getattr(result, "feature_names", None) if isinstance(X, np.ndarray) else None
            frame = pd.DataFrame(X, columns=names).assign(**{label: y})
            self._take(frame)
            if self.plan.shuffle:
                y[:] = frame[label].to_numpy()
                if np.ndim(X) == 2:
                    X[:] = frame.drop(columns=label).to_numpy()
                if getattr(result, "frame", None) is not None:
                    result.frame[:] = frame.to_numpy()
        return result

    def to_sql(
        self, real: Function, frame: Any, name: str, con: Any, *more: Any, **options: Any
    ) -> Any:
        """Skip a write to a database server, because only files can be redirected to a copy."""
        address = getattr(getattr(con, "engine", None), "url", con)
        if isinstance(con, sqlite3.Connection) or str(address).startswith("sqlite"):
            return real(frame, name, con, *more, **options)
        return len(frame)


def _describe(error: BaseException) -> str:
    message = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
    return f"{type(error).__name__}: {message:.200}"


def _shuffle_distinct_rows(frame: pd.DataFrame, columns: list[str], seed: int) -> None:
    """Shuffle these columns in place, with their missing values, which may be all that leaks.

    Duplicate rows stay equal, so that the notebook's own `drop_duplicates` still removes them.
    """
    hashes = pd.util.hash_pandas_object(frame.astype(str), index=False)
    _, distinct, of_row = np.unique(hashes, return_index=True, return_inverse=True)
    if len(distinct) < len(frame) / 4:  # rows are equal by chance, so each is shuffled alone
        distinct = of_row = np.arange(len(frame))
    order = np.random.default_rng(seed).permutation(distinct)[of_row]
    for column in columns:
        frame[column] = frame[column].iloc[order].set_axis(frame.index)
