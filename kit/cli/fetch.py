"""`kit fetch`: download the NIPS 2003 data sets."""

import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kit.cli import options


def fetch(
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="arcene, dexter, dorothea, gisette, madelon, or all."),
    ],
    output: options.Output = Path("build"),
    mirror: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="KIT_NIPS_MIRROR",
            help="An address that holds NAME.zip, instead of the UCI repository.",
        ),
    ] = None,
) -> None:
    """Download and verify data sets of the NIPS 2003 feature-selection challenge."""
    from kit.data.contests.fetch import address, fetch_nips
    from kit.data.contests.nips import NIPS_NAMES

    asked = [name.strip().lower() for name in names]
    wanted = dict.fromkeys(n for name in asked for n in (NIPS_NAMES if name == "all" else [name]))
    for name in wanted:
        address(name, mirror)  # refuse a misspelt name before any download
    # Leaving by an exception removes the unfinished file, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for name in wanted:
        print(fetch_nips(name, output, mirror=mirror))
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    print("Next: kit report 09 10 -p", join([f"nips_data={output}"]), file=sys.stderr)
