"""Running a report's chapters on this computer, and sharing out its cores."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from joblib import cpu_count

from kit.report.chapters import Chapter
from kit.report.parallel import in_parallel
from kit.report.running import run_notebook
from kit.report.runs import Run

# Called with a chapter's name, the share of its cells that have run, and at the end its Run.
Listener = Callable[[str, float, Run | None], None]
# Runs the chapters, starting them in the order given, and tells the listener.
Runner = Callable[[Sequence[Chapter], Listener], dict[str, Run]]


def run_chapters(
    chapters: Sequence[Chapter],
    listener: Listener = lambda name, share, run: None,
    *,
    timeout: float,
    jobs: int | None = None,
    cores: int | None = None,
    folder: Path | None = None,
    stop: threading.Event | None = None,
) -> dict[str, Run]:
    """Run `jobs` chapters at a time on `cores`, each in its own folder unless one is given.

    Chapters about one table stop at the first that refuses it, and the rest get no Run.
    """
    cores, stop = cores or cpu_count(), stop or threading.Event()
    workers = min(jobs or cores, len(chapters))
    runs: dict[str, Run] = {}

    def run_one(chapter: Chapter, shared: str) -> None:
        if chapter.own_data and any(r.failure and r.failure.bad_input for r in [*runs.values()]):
            return
        listener(chapter.name, 0, None)
        runs[chapter.name] = run_notebook(
            chapter.notebook,
            chapter.given,
            folder=folder or chapter.folder,
            timeout=timeout,
            cores=max(1, cores // workers),
            import_from_folder=not chapter.packaged,
            on_progress=lambda share: listener(chapter.name, share, None),
            stop=stop,
            environment={"KIT_SHARED": shared},
        )
        listener(chapter.name, 1, runs[chapter.name])

    # Where one report's notebooks leave results for each other. Only this user can enter it.
    with tempfile.TemporaryDirectory(prefix="kit-shared-", ignore_cleanup_errors=True) as shared:
        in_parallel(partial(run_one, shared=shared), chapters, stop=stop, workers=workers)
    return runs
