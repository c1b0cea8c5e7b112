"""`python -m tests.benchmarks [NAME...]` runs the benchmarks, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

every = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
failed = []
for name in sys.argv[1:] or every:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
