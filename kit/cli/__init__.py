"""The `kit` command: parse, call, print.

Each command imports what it needs inside its function, so that `kit --help` stays quick.
"""

import io
import sys
from typing import Annotated

import typer

from kit import __version__
from kit.cli.audit import audit
from kit.cli.challenge import challenge, fetch
from kit.cli.course import grade, handout, lab
from kit.cli.froc import froc
from kit.cli.report import report
from kit.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"challenge-kit {__version__}")
        raise typer.Exit


@app.callback()
def kit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Lessons and reports on leakage, modeling, postprocessing and feature selection."""


app.command()(report)
app.command()(audit)
app.command()(froc)
app.command()(fetch)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab)
app.command()(handout)
app.command()(grade)
app.add_typer(challenge, name="challenge")


def main() -> None:
    """Run the command line. Bad input gets one message and exit status 2."""
    # Redirected on Windows, the output has a code page that lacks most letters in users' names.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")
    # Where JupyterLab has installed it, nbformat would spend over a second on loading this checker
    # of web addresses, which no notebook needs. None makes it pass for absent.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        app(prog_name="kit")
    except InputError as error:
        print(f"kit: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # such as a folder that cannot be written, or a file open in Excel
        place = error.filename2 or error.filename  # a full disk names no file
        print(f"kit: {f'{place}: ' if place else ''}{error.strerror or error}.", file=sys.stderr)
        sys.exit(2)
