"""The `kit report` command, which runs notebooks and combines them into one HTML page."""

import inspect
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kit.cli import options
from kit.cli.options import option, stopping_cleanly
from kit.errors import InputError

if TYPE_CHECKING:
    from kit.notebook.chapters import Chapter
    from kit.notebook.run_result import Run
    from kit.notebook.scheduling import Listener
    from kit.report.build import BuildResult
    from kit.report.request import Request


def report(
    context: typer.Context,
    notebooks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NOTEBOOK]...",
            help="A lesson's number, or the path of any notebook. Without one: every lesson.",
        ),
    ] = None,
    parameter: options.Parameters = None,
    params: Annotated[
        Path | None, option("FILE", "Parameters in a YAML, JSON or TOML file.")
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="List the notebooks and their parameters; run nothing.")
    ] = False,
    quick: options.Quick = False,
    code: Annotated[
        bool | None,
        typer.Option("--code/--no-code", help="Show the code. Default: yes, but not with --data."),
    ] = None,
    pdf: Annotated[
        bool, typer.Option("--pdf", help="Also write report.pdf; needs Chromium, Chrome or Edge.")
    ] = False,
    title: Annotated[str | None, option("TEXT", "The report's title.")] = None,
    author: Annotated[str | None, option("TEXT", "Its author.")] = None,
    seed: Annotated[int | None, option("N", "The same as -p seed=N.")] = None,
    batch: Annotated[
        Path | None, option("FILE", "One report for each row of a table or item of a YAML list.")
    ] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run the batch on this Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, option("N", "Notebooks at once. Default: one a core.", "--jobs", "-j")
    ] = None,
    timeout: Annotated[float, option("SECONDS", "The longest that one notebook may run.")] = 1800,
    force: Annotated[bool, typer.Option("--force", help="Run what is unchanged too.")] = False,
    output: options.Output = Path("build"),
    # From here on each option sets the parameter of its name, in the chapters on a user's table.
    data: Annotated[
        str | None, option("TABLE", "Report on your own table. The options below go with this.")
    ] = None,
    target: Annotated[str | None, options.TARGET] = None,
    positive: options.Positive = None,
    group: options.Group = None,
    ids: options.Ids = None,
    source: options.Source = None,
    time: options.Time = None,
    test: Annotated[str | None, options.TEST] = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    no_groups: options.NoGroups = False,
    task: options.Task = None,
    accept: options.Accept = None,
    missing: options.Missing = None,
    score: Annotated[
        list[str] | None, option("COL", "Your own model's scores; repeatable.")
    ] = None,
    miss_cost: Annotated[
        float | None, option("X", "How many false alarms one missed positive is worth.")
    ] = None,
    images: options.Images = None,
    images_per_patient: options.ImagesPerPatient = None,
    lesion: options.Lesion = None,
    positives: options.Positives = None,
    all_patients: options.AllPatients = None,
    window: Annotated[tuple[float, float] | None, options.WINDOW] = None,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Write the out-of-fold predictions.")
    ] = False,
    show_rows: Annotated[
        int | None, option("N", "Show the first N rows, and the IDs in findings.")
    ] = None,
    no_header: options.NoHeader = False,
    skip: options.Skip = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = None,
) -> None:
    """Run notebooks and bind them into one page, or report on your own table.

    Writes report.html, results.json and the executed notebooks. --list shows every parameter
    with its meaning. For a table: kit report --data visits.xlsx --target outcome --group patient
    """
    from kit.notebook.parameter_values import parse_assignments, read_values
    from kit.report.output_folder import PAGE, OutputFolder
    from kit.report.request import Request

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    if not timeout > 0:
        raise InputError(f"--timeout must be more than 0 seconds, not {timeout:g}.")
    if scheduler and not batch:
        raise InputError("--scheduler runs the reports of a batch. Give --batch too.")
    arguments = list(inspect.signature(report).parameters)
    names = ["title", "author", "seed", *arguments[arguments.index("data") :]]
    sources = {name: context.get_parameter_source(name) for name in names}
    given = {n: context.params[n] for n, s in sources.items() if s and s.name == "COMMANDLINE"}
    values: dict[str, Any] = read_values(params) if params else {}
    values |= parse_assignments(parameter or [])
    for name in set(options.LISTS) & set(values) & set(given):
        given[name] = [*options.listed(name, values[name]), *given[name]]
    values |= given
    request = Request(notebooks or [], values, quick=quick, code=code, pdf=pdf)
    if listing:
        print(_describe_notebooks(request.chapters(values)))
        return
    if pdf:
        from kit.report.pdf import find_browser

        find_browser()
    output = output.expanduser()
    if batch:
        with stopping_cleanly("The same command makes the missing reports."):
            _run_batch(request, batch, output, scheduler, jobs=jobs, timeout=timeout, force=force)
        return

    chapters, layout = request.prepare({})

    from kit.report.cache import report_key

    # A user's notebook may read any file, so only a report on built-in notebooks can be kept.
    folder, key = OutputFolder(output), report_key(chapters, layout, output, {})
    if not force and all(chapter.builtin for chapter in chapters) and folder.is_finished(key):
        options.print_notes(f"{chapter.name}: unchanged" for chapter in chapters)
        print(output / PAGE)
        return
    from kit.report.build import build_report

    with (
        stopping_cleanly("Finished lessons will not run again."),
        folder.locked(),
        _progress(chapters) as listener,
    ):
        outcome = build_report(
            chapters,
            output,
            layout=layout,
            jobs=jobs,
            timeout=timeout,
            force=force,
            listener=listener,
        )
    if outcome.page:
        folder.mark_finished(key)
    _print_outcome(outcome, named=not chapters[0].shares_kernel)


def _run_batch(
    request: "Request",
    file: Path,
    output: Path,
    scheduler: str | None,
    *,
    jobs: int | None,
    timeout: float,
    force: bool,
) -> None:
    """Build the reports of a batch and their index. Exit with status 1 if any report failed."""
    from kit.report.batch import build_batch, dask_workers, local_workers
    from kit.report.batch_file import read_batch
    from kit.report.output_folder import OutputFolder

    def note(text: str) -> None:
        sys.stderr.write(f"{text}\n")  # A single write keeps lines from several threads apart.

    rows = read_batch(request, file.expanduser(), note)
    with OutputFolder(output).locked(), ExitStack() as stack:
        if scheduler:
            workers = stack.enter_context(dask_workers(scheduler, output, timeout))
        else:
            workers = local_workers(jobs, len(rows), timeout)
        entries = build_batch(rows, request, output, workers, force=force, note=note)
    print(output / "index.html")
    if failed := sum(bool(entry.error) for entry in entries):
        print(f"kit: {failed} of {len(rows)} reports failed; the index says why.", file=sys.stderr)
        raise typer.Exit(1)


@contextmanager
def _progress(chapters: Sequence["Chapter"]) -> Iterator["Listener"]:
    """Yield a listener that shows the progress of the chapters.

    On a terminal, it draws a bar for each chapter. Otherwise it prints a line when a chapter ends.
    """
    from kit.notebook.scheduling import progress_bars

    bars = progress_bars()
    tasks = {c.name: bars.add_task(c.name, total=1, start=False, state="waiting") for c in chapters}

    def listener(name: str, share: float, run: "Run | None") -> None:
        state = run.state if run else "running"
        bars.start_task(tasks[name])
        bars.update(tasks[name], completed=share, state=state)
        if run and bars.disable and not (run.failure and run.failure.bad_input):
            duration = "" if run.cached else f" ({run.seconds:.0f} s)"
            sys.stderr.write(f"{name}: {state}{duration}\n")

    with bars:
        yield listener


def _describe_notebooks(chapters: Sequence["Chapter"]) -> str:
    """Return the text for --list: the notebooks, and then their parameters with their meanings."""
    from kit.notebook.chapters import redactor_for

    hide = redactor_for(chapters).hide
    lines = ["Notebooks", *(f"  {chapter.name}: {chapter.title}" for chapter in chapters)]
    lines += ["", "Parameters (set one with -p NAME=VALUE)"]
    chapters_by_signature: dict[str, list[Chapter]] = {}
    meanings: dict[str, str] = {}
    for chapter in chapters:
        for p in chapter.parameters.values():
            signature = f"{p.name}: {p.type} = {hide(p.default)!r}"
            chapters_by_signature.setdefault(signature, []).append(chapter)
            meanings.setdefault(signature, p.meaning)
    for signature, chapters_using in chapters_by_signature.items():
        names = ", ".join(chapter.name for chapter in chapters_using)
        lines.append(
            f"  {signature}" + ("" if len(chapters_using) == len(chapters) else f"  ({names})")
        )
        lines += textwrap.wrap(
            meanings[signature], 88, initial_indent=" " * 6, subsequent_indent=" " * 6
        )
    return "\n".join(lines if chapters_by_signature else [*lines, "  none"])


def _print_outcome(outcome: "BuildResult", *, named: bool) -> None:
    """Print the path of the page, or report the failures and exit with a nonzero status.

    If `named` is true, the message about bad input names the chapter that rejected it. That is not
    useful for chapters that share a kernel, because they all have the same input.
    """
    if outcome.page:
        options.print_notes(outcome.notes)
        print(outcome.page)
        return
    failures = outcome.failures
    if all(failure.bad_input for failure in failures.values()):
        name, failure = next(iter(failures.items()))
        raise InputError(f"{name}: {failure.cause}" if named else failure.cause)
    options.print_notes(f"kit: {name}, {failure}" for name, failure in failures.items())
    options.print_notes(outcome.notes)
    print("No report was written; an earlier one is left as it was.", file=sys.stderr)
    raise typer.Exit(1)
