"""Several notebook runs at once. Threads are enough: each only waits for its kernel."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

from joblib import cpu_count

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    stop: threading.Event,
    workers: int | None = None,
    on_done: Callable[[], None] = lambda: None,
) -> list[Result]:
    """The results in the jobs' order. On an error or Ctrl-C, `stop` ends the runs under way."""
    pool = ThreadPoolExecutor(workers or cpu_count())
    try:
        futures = [pool.submit(work, job) for job in jobs]
        running = set(futures)
        while running:
            # On Windows, Ctrl-C does not end a wait that has no time limit.
            done, running = wait(running, timeout=0.25, return_when=FIRST_COMPLETED)
            for future in done:
                future.result()
                on_done()
        return [future.result() for future in futures]
    except BaseException:
        stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
