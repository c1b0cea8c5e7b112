"""`python -m tests.benchmarks [NAME [ARGUMENT...]]...` runs the benchmarks, one at a time.

Without a name it runs them all. Each has a process of its own, so a failure stops no other.
"""

import subprocess
import sys
import time
from pathlib import Path

EVERY = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))


def chosen(words):
    """Each benchmark's name, followed by its own arguments."""
    commands = []
    for word in words or EVERY:
        if word in EVERY:
            commands.append([word])
        elif commands:
            commands[-1].append(word)
        else:
            sys.exit(f"There is no benchmark {word!r}. Choose from: {', '.join(EVERY)}.")
    return commands


def main(words):
    runs = []
    for name, *arguments in chosen(words):
        print(f"\n== {name}", *arguments, flush=True)
        start = time.monotonic()
        done = subprocess.run([sys.executable, "-u", "-m", f"{__package__}.{name}", *arguments])
        runs.append((name, time.monotonic() - start, done.returncode))
    print("\n== Seconds by the clock")
    for name, seconds, status in runs:
        print(f"{name:14}{seconds:6.0f}{'  failed' if status else ''}")
    print(f"{'all':14}{sum(seconds for _, seconds, _ in runs):6.0f}", flush=True)
    if failed := [name for name, _, status in runs if status]:
        sys.exit(f"Failed: {', '.join(failed)}. The reason is under each one's heading.")


if __name__ == "__main__":
    main(sys.argv[1:])
