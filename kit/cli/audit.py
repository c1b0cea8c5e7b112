"""The command `kit audit`, which looks for leakage in a table or a notebook."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from kit.cli import options
from kit.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from kit.leakage import Audit


class FailOn(StrEnum):
    """The mildest verdict for which the command exits with status 1."""

    LEAK = "leak"
    QUESTION = "question"
    NEVER = "never"

    def status(self, verdict: str) -> int:
        """Return the exit status for a verdict: 1 if it counts as a failure, and otherwise 0."""
        if self == FailOn.NEVER:
            return 0
        return 1 if verdict in ("leak", "incomplete", "error", self.value) else 0


def _read_params(context: Context, path: Path | None) -> Path | None:
    """Make the values in a --params file the defaults of the other options."""
    if path is None:
        return None
    from kit.cli.report import report
    from kit.notebook.parameter_values import read_values

    values, own = read_values(Path(path)), [each.name or "" for each in context.command.params]
    # The same file may serve `kit report`, whose further options mean nothing here.
    known = [*own, *report.__annotations__]
    if unknown := [name for name in values if name not in known]:
        hint = did_you_mean(str(unknown[0]), known)
        raise InputError(f"{path} sets {unknown[0]!r}, which is not an option.{hint}")
    context.meta["lists"] = {n: options.listed(n, values[n]) for n in options.LISTS if n in values}
    others = set(own) - {*options.LISTS, "paths", "params", "data", "parameter"}
    context.default_map = {n: v for n, v in values.items() if n in others and v not in ("", None)}
    return path


def audit(
    context: Context,
    paths: Annotated[
        list[Path], Argument(metavar="FILE...", help="A table; or notebooks, scripts and folders.")
    ],
    target: Annotated[str | None, options.TARGET] = None,
    positive: options.Positive = None,
    group: options.Group = None,
    ids: options.Ids = None,
    source: options.Source = None,
    time: options.Time = None,
    test: Annotated[Path | None, options.TEST] = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    no_groups: options.NoGroups = False,
    task: options.Task = None,
    accept: options.Accept = None,
    missing: options.Missing = None,
    params: Annotated[
        Path | None,
        options.option(
            "FILE", "Options in a YAML, JSON or TOML file.", is_eager=True, callback=_read_params
        ),
    ] = None,
    repaired: Annotated[
        Path | None, options.option("OUT.csv", "Write the table without its leaks, with folds.")
    ] = None,
    fail_on: Annotated[
        FailOn, Option(help="The mildest verdict that gives exit status 1.")
    ] = FailOn.LEAK,
    price: Annotated[
        bool, Option("--price", help="Also score a model with the leaks and without them.")
    ] = False,
    parameter: options.Parameters = None,
    no_run: Annotated[
        bool, Option("--no-run", help="Only read a notebook's code. This needs no data.")
    ] = False,
    data: Annotated[
        list[Path] | None,
        options.option("FILE", "Read this file where a notebook's path is missing."),
    ] = None,
    timeout: Annotated[
        float, options.option("SECONDS", "The longest that the audit of one notebook may take.")
    ] = 600,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Save each finding's figure in this new folder.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = None,
    skip: options.Skip = None,
) -> None:
    """Look for leakage in a table, or in what a notebook does with one.

    A notebook is run several times, with your rights, in a copy of its folder. The exit status is 1
    if there is a leak, or if a notebook's scores could not all be checked.
    """
    role_options: dict[str, Any] = {
        "positive": positive,
        "group": group,
        "ids": ids or [],
        "source": source,
        "time": time,
        "drop": drop or [],
        "keep": keep or [],
        "no_groups": no_groups,
        "task": task,
        "accept": accept or [],
        "missing": missing or [],
    }
    for name, stored in context.meta.get("lists", {}).items():
        role_options[name] = [*stored, *role_options[name]]
    table = paths[0]
    if all(path.is_dir() or path.suffix.lower() in (".ipynb", ".py") for path in paths):
        if test or price or figures or repaired:
            raise InputError("--test, --price, --figures and --repaired are only for a table.")
        from kit.cli.audit_notebooks import audit_many, audit_one, find_notebooks
        from kit.notebook.parameter_values import parse_assignments

        arguments = {"target": target, "run": not no_run, "data": data or [], **role_options}
        arguments |= {"timeout": timeout, "random_state": seed}
        arguments["parameters"] = parse_assignments(parameter or [])
        with options.stopping_cleanly("Your files are as they were."):
            if len(paths) == 1 and not table.is_dir():
                verdicts = audit_one(table, arguments, as_json=as_json)
            else:
                verdicts = audit_many(find_notebooks(paths), arguments, as_json=as_json)
        raise Exit(max(map(fail_on.status, verdicts)))
    if len(paths) > 1:
        raise InputError("Audit one table at a time. To give its test table, use --test.")
    if parameter or no_run or data:
        raise InputError("-p, --no-run and --data are for a notebook, and this is a table.")
    if target is None:
        raise InputError("Name the column to predict with --target.")
    if figures and figures.exists() and (not figures.is_dir() or any(figures.iterdir())):
        raise InputError(f"{figures} is in use. Give --figures a new or empty folder.")
    if repaired and repaired.suffix.lower() != ".csv":
        raise InputError(f"--repaired writes a CSV file, so end {repaired.name!r} with .csv.")
    if repaired and repaired.exists():
        raise InputError(f"{repaired} exists already. Give --repaired a new file.")

    from rich.console import Console

    from kit import leakage
    from kit.leakage.table_audit import run_checks
    from kit.models.comparison import METRIC_NAMES
    from kit.table.reading import read_arguments, read_train_and_test
    from kit.table.roles import Roles
    from kit.table.table import Table

    roles = Roles(target=target, **role_options)
    frame, held_out = read_train_and_test(
        table, test, read_arguments(roles, **options.reading(context))
    )
    options.print_notes(frame.attrs["notes"])
    if held_out is not None:
        options.print_notes(f"Test table: {note}" for note in held_out.attrs["notes"])
    console = Console()
    width = max(min(console.width, 100), 50) if console.is_terminal else 100
    with Console(stderr=True).status("Reading the columns") as status:
        try:
            result = run_checks(Table.of(frame, roles, held_out, seed), progress=status.update)
        except InputError as error:
            raise InputError(f"{table}: {error}") from None
        status.update("Scoring the table before and after each repair")
        as_dict = result.to_dict() if as_json else {}
        screen = None if as_json else result.styled(width, _command(context))
    options.print_notes(result.notes)

    inflation = None
    if price:
        try:
            inflation = leakage.price_of_leak(frame, result, random_state=seed)
            as_dict["price"] = inflation.to_frame().reset_index().to_dict("records")
        except InputError as error:  # The findings are still worth printing.
            options.print_notes([f"No price: {error}"])
    if figures:
        _save_figures(result, figures)
    if repaired:
        _save_repaired(result, repaired)
    if as_json:
        print(json.dumps(as_dict, indent=2))
    else:
        # If Rich itself wrote to a closed pipe, it would exit with the status of a leak.
        with console.capture() as captured:
            console.print(screen, soft_wrap=True)
        print(captured.get(), end="", flush=True)
        if inflation:
            measure = METRIC_NAMES[inflation.comparison.metrics[0]]
            print(f"\n{measure}, with its 95% confidence interval\n{inflation}")
    raise Exit(fail_on.status(result.verdict))


def _command(context: Context) -> str:
    """Return the command as it was typed, without the options that write files."""
    words = ["kit", "audit", *map(str, context.params["paths"])]
    for option in context.command.params:
        name = option.name or ""
        source = context.get_parameter_source(name)
        if name in ("paths", "figures", "repaired") or not source or source.name != "COMMANDLINE":
            continue
        given = context.params[name]
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, bool):
                words.append(option.opts[0] if value else option.secondary_opts[0])
            else:
                words += [option.opts[0], str(value)]
    return shlex.join(words)


def _save_repaired(result: "Audit", path: Path) -> None:
    """Write the table without its leaking columns and synthetic rows, with each row's fold."""
    import pandas as pd

    from kit.files import write_new
    from kit.table.roles import FEATURES, Role
    from kit.wording import format_names

    scoring, table = result.scoring, result.table
    removed = {*table.leaking, *scoring.named(Role.DROPPED)} - set(table.roles.keep)
    kept = table.frame[[name for name in table.frame if name not in removed]]
    added = scoring.split.to_frame()
    added.insert(0, "row", table.positions + 1)
    renamed = kept.rename(columns={name: f"{name} (original)" for name in added})
    both = pd.concat([added, renamed.reset_index(drop=True)], axis=1)
    try:
        with write_new(path) as (scratch,):
            both.to_csv(scratch, index=False, lineterminator="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    others = [name for name in kept if scoring.roles[name] not in (*FEATURES, Role.TARGET)]
    notes = [f"Wrote {path}. Do not use {format_names([*added, *others], 12)} as features."]
    if result.doubtful:
        notes.append(f"It still has {format_names(result.doubtful)}: see the open question.")
    options.print_notes(notes)


def _save_figures(result: "Audit", folder: Path) -> None:
    """Save a PNG figure of each finding in a folder."""
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    from kit.files import atomic_write
    from kit.plots import plot_finding, use_style

    use_style()
    for number, finding in enumerate(result.findings, start=1):
        if finding.evidence.empty:
            continue
        plot_finding(finding)
        try:
            with atomic_write(folder / f"{number}-{finding.check}.png") as scratch:
                plt.savefig(scratch, dpi=150)
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
        plt.close()
    options.print_notes([f"Saved {len(result.findings)} figure(s) in {folder}."])
