"""Several notebook runs at once, with a progress bar."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from joblib import cpu_count
from rich.console import Console
from rich.progress import track

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    description: str,
    *,
    stop: threading.Event,
    workers: int | None = None,
) -> list[Result]:
    """The results in the jobs' order. On an error or Ctrl-C, `stop` ends the runs under way."""
    console = Console(stderr=True)
    # Threads are enough: each only waits for its kernel.
    pool = ThreadPoolExecutor(workers or cpu_count())
    try:
        futures = [pool.submit(work, job) for job in jobs]
        quiet = not console.is_terminal
        for future in track(
            as_completed(futures), description, len(jobs), console=console, disable=quiet
        ):
            future.result()
        return [future.result() for future in futures]
    except BaseException:
        stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
