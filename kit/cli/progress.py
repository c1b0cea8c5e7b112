"""Showing how far each notebook of a report has got."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kit.report.chapters import Chapter
    from kit.report.runs import Run
    from kit.report.scheduling import Listener


@contextmanager
def report_progress(chapters: Sequence["Chapter"]) -> Iterator["Listener"]:
    """A bar for each notebook on a terminal; elsewhere a line as each one ends."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from kit.report.runs import INTERRUPTED

    console = Console(stderr=True)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[state]}"),
        console=console,
        refresh_per_second=4,
    )
    tasks = {c.name: bars.add_task(c.name, total=1, start=False, state="waiting") for c in chapters}

    def listener(name: str, share: float, run: "Run | None") -> None:
        state = "running"
        if run:
            state = "failed" if run.failure else "unchanged" if run.cached else "done"
        if run and run.failure and run.failure.cause == INTERRUPTED:
            state = "stopped"
        bars.start_task(tasks[name])
        bars.update(tasks[name], completed=share, state=state)
        if run and not console.is_terminal and not (run.failure and run.failure.bad_input):
            sys.stderr.write(f"{name}: {state}{'' if run.cached else f' ({run.seconds:.0f} s)'}\n")

    if console.is_terminal:
        with bars:
            yield listener
    else:
        yield listener
