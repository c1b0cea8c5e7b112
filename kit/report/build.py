"""From chapters to a finished report: run what has changed, in parallel, then write it all."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from kit.report import provenance
from kit.report.chapters import Chapter
from kit.report.folder import OutputFolder
from kit.report.page import Layout, render_page
from kit.report.results import collect
from kit.report.running import Run, run_notebook

PAGE, RESULTS = "report.html", "results.json"
# Called with a chapter's name, the share of its cells that have run, and at the end its Run.
Listener = Callable[[str, float, Run | None], None]


@dataclass(frozen=True)
class Outcome:
    """Each chapter's run. There is a `page` only if none failed."""

    runs: dict[str, Run]
    page: Path | None = None
    failed_copies: dict[str, Path] = field(default_factory=dict)


def build_report(
    chapters: Sequence[Chapter],
    output: Path,
    *,
    layout: Layout,
    timeout: float,
    jobs: int | None = None,
    force: bool = False,
    listener: Listener = lambda name, share, run: None,
) -> Outcome:
    """Write the page, the results and the executed notebooks, or leave the old ones as they are."""
    folder = OutputFolder(output)
    folder.reserve([PAGE, RESULTS, *(f"executed/{chapter.name}.ipynb" for chapter in chapters)])
    known: dict[Path, str] = {}
    data = {c.name: provenance.data_digests(c, output, known) for c in chapters}
    kit = provenance.kit_digest()
    # Other people's notebooks may read anything, so nothing shows that they are unchanged.
    keys = {c.name: provenance.cache_key(c, data[c.name], kit) for c in chapters if c.packaged}

    runs = {}
    for name, key in keys.items():
        if not force and (run := folder.recall(name, key)):
            runs[name] = run
            listener(name, 1, run)
    waiting = [chapter for chapter in chapters if chapter.name not in runs]
    runs |= _run_all(waiting, folder, keys, jobs, timeout, listener)
    runs = {chapter.name: runs[chapter.name] for chapter in chapters}

    if failed := [name for name, run in runs.items() if run.failure]:
        copies = {name: f"failed/{name}.ipynb" for name in failed}
        copies = {name: file for name, file in copies.items() if folder.is_free(file)}
        folder.write({f: _saved(runs[name]) for name, f in copies.items()}, remove_others=False)
        return Outcome(runs, failed_copies={name: output / file for name, file in copies.items()})

    results = collect(chapters, runs, data)
    text = json.dumps(results, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    files = {
        PAGE: render_page(chapters, runs, results, layout).encode(errors="replace"),
        RESULTS: text.encode(errors="replace"),
        **{f"executed/{name}.ipynb": _saved(run) for name, run in runs.items()},
    }
    folder.write(files, remove_others=True)
    return Outcome(runs, page=output / PAGE)


def _saved(run: Run) -> bytes:
    return json.dumps(run.notebook, indent=1).encode() + b"\n"


def _cores() -> int:
    # joblib also knows a container's quota, but takes a while to import.
    from joblib import cpu_count

    return cpu_count()


def _run_all(
    chapters: Sequence[Chapter],
    folder: OutputFolder,
    keys: Mapping[str, str],
    jobs: int | None,
    timeout: float,
    listener: Listener,
) -> dict[str, Run]:
    if not chapters:
        return {}
    cores, stop = _cores(), threading.Event()
    workers = min(jobs or cores, len(chapters))

    def expected_seconds(chapter: Chapter) -> float:
        measured = folder.last_seconds(chapter.name) if chapter.packaged else None
        return measured or chapter.notebook.metadata.get("kit", {}).get("seconds", 0)

    def run_one(chapter: Chapter) -> Run:
        listener(chapter.name, 0, None)
        run = run_notebook(
            chapter.notebook,
            chapter.given,
            folder=chapter.folder,
            timeout=timeout,
            cores=max(1, cores // workers),
            import_from_folder=not chapter.packaged,
            on_progress=lambda share: listener(chapter.name, share, None),
            stop=stop,
        )
        # Stored at once, so that neither another's failure nor an interruption loses it.
        if chapter.name in keys and not run.failure:
            folder.remember(chapter.name, keys[chapter.name], run)
        listener(chapter.name, 1, run)
        return run

    # The longest first, or the last to start would keep one core busy and the others idle.
    order = sorted(chapters, key=expected_seconds, reverse=True)
    pool = ThreadPoolExecutor(workers)
    try:
        futures = {chapter.name: pool.submit(run_one, chapter) for chapter in order}
        return {name: future.result() for name, future in futures.items()}
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
