"""What the benchmarks share: their data and peers, every core, and the cost of a command."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import psutil
from joblib import Parallel, delayed


class Cost(NamedTuple):
    """Of a command and all that it starts."""

    seconds: float
    processor_seconds: float
    gigabytes: float


def real_data(part):
    """A folder of the real data. Without it the benchmark fails, rather than measure less."""
    default = Path(__file__).parents[3] / "shared" / "data"
    folder = Path(os.environ.get("KIT_TEST_DATA", default), part)
    if not folder.is_dir():
        sys.exit(f"There is no {folder}: point KIT_TEST_DATA at the real data (tests/README.md).")
    return folder.resolve()


def peer(distribution):
    """A peer's name and version. Without it the benchmark fails."""
    try:
        return f"{distribution} {metadata.version(distribution)}"
    except metadata.PackageNotFoundError:
        sys.exit(f"The peer {distribution} is not installed: pip install -e '.[bench]'")


def on_every_core(function, jobs):
    """`function(*job)` for each job, in order. For counts and errors, never for times."""
    return Parallel(-1, batch_size=1)(delayed(function)(*job) for job in jobs)


def measured(*commands, **options):
    """Run Python with each list of arguments in turn. `options` go to `Popen`."""
    start, used, peak = time.perf_counter(), {}, 0
    for arguments in commands:
        command = [sys.executable, *map(str, arguments)]
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
            while process.poll() is None:
                with suppress(psutil.Error):
                    root = psutil.Process(process.pid)
                    family = [root, *root.children(recursive=True)]
                    # With their finished children's, which may have lived between two looks.
                    now = sum(sum(member.cpu_times()[:4]) for member in family)
                    used[root.pid] = max(used.get(root.pid, 0), now)
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                _wait(process, 0.25)
            if process.returncode:
                log.seek(0)
                last_words = log.read()[-2000:].decode(errors="replace")
                sys.exit(f"{last_words}\nFailed: {' '.join(command)}")
    return Cost(time.perf_counter() - start, sum(used.values()), peak / 1024**3)


def _wait(process, seconds):
    """Like `process.wait`, whose own steps are too coarse for a command of a tenth of a second."""
    end = time.perf_counter() + seconds
    while process.poll() is None and time.perf_counter() < end:
        time.sleep(0.01)
