"""The whole report by the clock, beside plain papermill and nbconvert on the same notebooks.

With a folder as its argument, it leaves the reports there.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from kit.lesson.library import lessons


def measured(folder, *commands):
    """Seconds, and the peak memory of all processes together."""
    start, peak = time.perf_counter(), 0
    for command in commands:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen([sys.executable, "-m", *map(str, command)], cwd=folder, **quiet)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.25):
                    raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak


def main(keep=None):
    plain = [["papermill", path, path.name, "-p", "quick", "True"] for path in lessons()]
    plain.append(["nbconvert", "--to", "html", *(path.name for path in lessons())])
    jobs = {
        "kit report": [["kit", "report"]],
        "the same, unchanged": [["kit", "report"]],
        "kit report --quick": [["kit", "report", "--quick", "-o", "quick"]],
        "papermill and nbconvert, quick": plain,
        "kit --help": [["kit", "--help"]],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, commands in jobs.items():
            seconds, peak = measured(keep or folder, *commands)
            print(f"{name:32}{seconds:7.2f} s {peak / 1024**3:5.1f} GB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
