"""The commands ``kit challenge new``, ``kit challenge score`` and ``kit fetch``."""

import shlex
import subprocess
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from kit.cli import options
from kit.cli.options import option
from kit.errors import InputError

challenge = Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a contest for a class.")


class ChallengeKind(StrEnum):
    """The kinds of challenge that ``kit challenge new`` can create."""

    features = "features"
    screening = "screening"


@challenge.command()
def new(
    context: Context,
    kind: Annotated[
        ChallengeKind, Argument(help="Feature selection as in 2003, or both KDD Cup tasks.")
    ],
    sets: Annotated[
        list[str] | None,
        option(
            "NAME",
            "features: spectra, documents, molecules, digits or hypercube. Default: all five.",
            "--set",
        ),
    ] = None,
    data: Annotated[Path | None, option("TABLE", "features: your own table instead.")] = None,
    target: Annotated[str | None, options.TARGET] = None,
    positive: options.Positive = None,
    group: options.Group = None,
    drop: options.Drop = None,
    name: Annotated[str, option("TEXT", "The stem of the table's files.")] = "table",
    patients: Annotated[
        int | None, option("N", "screening: training patients. Default: 800.", min=100, max=10_000)
    ] = None,
    quick: options.Quick = False,
    output: options.Output = Path("build"),
    no_header: options.NoHeader = False,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    encoding: options.Encoding = None,
    skip: options.Skip = None,
) -> None:
    """Write a public folder to hand out, and a private one with the labels."""
    misplaced = (sets or data) if kind == ChallengeKind.screening else patients
    if misplaced:
        raise InputError("--set and --data go with 'features', and --patients with 'screening'.")
    if (data and (sets or not target)) or (not data and (target or positive or group or drop)):
        raise InputError("Give either --set, or --data with --target and the table's options.")

    from kit.course.challenge import contest, feature_selection, kdd_tasks
    from kit.data import read_table
    from kit.files import write_text

    def make_features(public: Path, private: Path, seed: int) -> dict[str, Any]:
        if not (data and target):
            simulated = feature_selection.stand_ins(sets or [], seed, quick=quick)
            return feature_selection.publish(simulated, public, private)
        table = read_table(data, text=[group] if group else [], **options.reading(context))
        made, names, notes = feature_selection.from_table(
            table, seed, name=name, target=target, positive=positive, group=group, drop=drop or []
        )
        write_text(private / f"{made.name}_features.txt", "\n".join(names) + "\n")
        options.print_notes([*table.attrs["notes"], *notes])
        return feature_selection.publish([made], public, private)

    default_patients = 200 if quick else 800
    make_screening = partial(kdd_tasks.publish, n_patients=patients or default_patients)
    make = make_features if kind == ChallengeKind.features else make_screening
    record = contest.create(output, kind, make)
    options.print_notes(record["notes"])
    print(f"Hand out:     {output / contest.PUBLIC}")
    print(f"Keep private: {output / contest.PRIVATE}")


@challenge.command()
def score(
    place: Annotated[Path, Argument(metavar="CHALLENGE_DIR", help="What kit challenge new wrote.")],
    entries: Annotated[
        Path,
        Argument(metavar="ENTRIES", help="A folder or zip of entries, or a platform's archive."),
    ],
    final: Annotated[
        bool, Option("--final", help="Score the test set, which ends the contest.")
    ] = False,
    output: options.Output = Path("build"),
) -> None:
    """Write the leaderboard, as a page and a CSV file: on validation data unless --final."""
    from kit.course.challenge import contest, feature_selection, kdd_tasks
    from kit.course.challenge.entries import open_entries

    private, record = contest.open_challenge(place)
    with open_entries(entries, record.get("sets", [])) as found:
        if record["kind"] == ChallengeKind.features:
            board = feature_selection.score(private, record["sets"], found, final)
        else:
            board = kdd_tasks.score(private, found, final, record["leak"])
    for section in board.sections:
        unranked = section.unranked.items()
        options.print_notes(f"{section.title}: {name} is unranked. {why}" for name, why in unranked)
    print(contest.write_board(board, output, final=final, data=record["data"]))


def fetch(
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="arcene, dexter, dorothea, gisette, madelon, or all."),
    ],
    output: options.Output = Path("build"),
    mirror: Annotated[
        str | None,
        option(
            "URL",
            "An address that holds NAME.zip, instead of the UCI repository.",
            envvar="KIT_NIPS_MIRROR",
        ),
    ] = None,
) -> None:
    """Download and verify data sets of the NIPS 2003 feature-selection challenge."""
    from kit.data.contests.fetch import address, fetch_nips
    from kit.data.contests.nips import NIPS_NAMES

    asked = [name.strip().lower() for name in names]
    wanted = dict.fromkeys(n for name in asked for n in (NIPS_NAMES if name == "all" else [name]))
    for name in wanted:
        address(name, mirror)  # This refuses a misspelled name before anything is downloaded.
    with options.stopping_cleanly("The unfinished file was removed."):
        for name in wanted:
            print(fetch_nips(name, output, mirror=mirror))
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    print("Next: kit report 09 10 -p", join([f"nips_data={output}"]), file=sys.stderr)
