"""`kit report`: run notebooks and bind them into one page."""

import signal
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kit.errors import InputError

if TYPE_CHECKING:
    from kit.report.build import Listener, Outcome
    from kit.report.chapters import Chapter
    from kit.report.running import Run


def report(
    notebooks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NOTEBOOK]...",
            help="A lesson's number, or the path of any notebook. Without one: every lesson.",
        ),
    ] = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter", "-p", metavar="NAME=VALUE", help="Set a parameter. Repeatable."
        ),
    ] = None,
    params: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Parameters in a YAML, JSON or TOML file.")
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="List the notebooks and their parameters; run nothing.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Less data and fewer draws.")] = False,
    no_code: Annotated[bool, typer.Option("--no-code", help="Leave the code out.")] = False,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The report's title.")] = "",
    author: Annotated[str, typer.Option(metavar="TEXT", help="Its author.")] = "",
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", help="Notebooks at once. Default: one a core."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest that one notebook may run.")
    ] = 1800,
    force: Annotated[bool, typer.Option("--force", help="Run unchanged lessons too.")] = False,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write in.")
    ] = Path("build"),
) -> None:
    """Run notebooks and bind them into one page.

    Writes report.html, results.json and the executed notebooks. --list shows every parameter
    with its meaning.
    """
    from kit.report.chapters import choose, with_values
    from kit.report.parameters import parse_assignments, read_values

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    if not timeout > 0:
        raise InputError(f"--timeout must be more than 0 seconds, not {timeout:g}.")
    chapters = choose(notebooks or [])
    if listing:
        print(_listing(chapters))
        return

    taken = {name for chapter in chapters for name in chapter.parameters}
    values: dict[str, Any] = read_values(params) if params else {}
    values |= parse_assignments(parameter or [])
    values |= {"quick": True} if quick and "quick" in taken else {}
    values |= {name: text for name, text in {"title": title, "author": author}.items() if text}
    # The page takes these two, whether or not a notebook does.
    front = {name: str(values.get(name, "")) for name in ("title", "author")}
    chapters = with_values(
        chapters, {n: v for n, v in values.items() if n in taken or n not in front}
    )

    from kit.report.build import build_report
    from kit.report.page import Layout

    layout = Layout(front["title"], front["author"], code=not no_code)
    with _stopping_cleanly(), _progress(chapters) as listener:
        outcome = build_report(
            chapters,
            output.expanduser(),
            layout=layout,
            jobs=jobs,
            timeout=timeout,
            force=force,
            listener=listener,
        )
    _conclude(outcome)


def _listing(chapters: Sequence["Chapter"]) -> str:
    lines = ["Notebooks", *(f"  {chapter.name}: {chapter.title}" for chapter in chapters)]
    lines += ["", "Parameters (set one with -p NAME=VALUE)"]
    users: dict[str, list[Chapter]] = {}
    meanings: dict[str, str] = {}
    for chapter in chapters:
        for p in chapter.parameters.values():
            head = f"{p.name}: {p.type} = {p.default!r}"
            users.setdefault(head, []).append(chapter)
            meanings.setdefault(head, p.meaning)
    for head, takers in users.items():
        names = ", ".join(chapter.name for chapter in takers)
        lines.append(f"  {head}" + ("" if len(takers) == len(chapters) else f"  ({names})"))
        lines += textwrap.wrap(
            meanings[head], 88, initial_indent=" " * 6, subsequent_indent=" " * 6
        )
    return "\n".join(lines if users else [*lines, "  none"])


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat a request to end like Ctrl-C, so that the kernels end too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print("kit: interrupted. Finished lessons will not run again.", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _progress(chapters: Sequence["Chapter"]) -> Iterator["Listener"]:
    """A bar for each notebook on a terminal; elsewhere a line as each one ends."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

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
        bars.start_task(tasks[name])
        bars.update(tasks[name], completed=share, state=state)
        if run and not console.is_terminal:
            sys.stderr.write(f"{name}: {state}{'' if run.cached else f' ({run.seconds:.0f} s)'}\n")

    if console.is_terminal:
        with bars:
            yield listener
    else:
        yield listener


def _conclude(outcome: "Outcome") -> None:
    if outcome.page:
        print(outcome.page)
        return
    failures = {name: run.failure for name, run in outcome.runs.items() if run.failure}
    if all(failure.bad_input for failure in failures.values()):
        name, failure = next(iter(failures.items()))
        raise InputError(f"{name}: {failure.cause}")
    for name, failure in failures.items():
        print(f"kit: {name}, {failure}", file=sys.stderr)
        if name in outcome.failed_copies:
            print(f"  Its outputs so far: {outcome.failed_copies[name]}", file=sys.stderr)
    print("No report was written; an earlier one is left as it was.", file=sys.stderr)
    raise typer.Exit(1)
