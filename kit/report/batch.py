"""Many reports at once. Each stands alone, and a finished one is not made again."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from joblib import cpu_count

from kit.errors import InputError
from kit.notebook.chapters import Chapter
from kit.notebook.scheduling import Runner, in_parallel, run_chapters
from kit.report import provenance
from kit.report.build import build_report
from kit.report.folder import RESULTS, OutputFolder
from kit.report.index import INDEX_FILES, IndexEntry, render_index
from kit.report.request import PageOptions
from kit.report.rows import ParameterSet

# From one row's values to its chapters and its page's layout. It may raise an InputError.
Preparer = Callable[[Mapping[str, Any]], tuple[list[Chapter], PageOptions]]
Status = Literal["done", "unchanged", "failed"]


@dataclass(frozen=True)
class Workforce:
    """Who runs the notebooks, and for how many reports at a time."""

    size: int
    runner: Callable[[threading.Event], Runner]  # given the signal to stop


def local_workforce(jobs: int | None, n_rows: int, timeout: float) -> Workforce:
    cores = cpu_count()
    size = min(jobs or cores, n_rows)
    jobs, cores = (max(total // size, 1) for total in (jobs or cores, cores))
    run = partial(run_chapters, timeout=timeout, jobs=jobs, cores=cores)
    return Workforce(size, lambda stop: partial(run, stop=stop))


def build_batch(
    rows: Sequence[ParameterSet],
    prepare: Preparer,
    output: Path,
    *,
    workforce: Workforce,
    layout: PageOptions,
    force: bool = False,
    listener: Callable[[IndexEntry, Status], None] = lambda entry, status: None,
) -> list[IndexEntry]:
    """Write each row's report in a folder of its own, and the index, even if interrupted."""
    top = OutputFolder(output)
    top.reserve(INDEX_FILES)
    stop, kit = threading.Event(), provenance.kit_digest()
    digests: dict[Path, str] = {}
    entries = {row.folder: IndexEntry(row) for row in rows}

    def make(row: ParameterSet) -> tuple[IndexEntry, Status]:
        chapters, page = prepare(row.values)
        folder = OutputFolder(output / row.folder)
        key = provenance.report_key(chapters, page, output, kit, digests)
        status: Status = "unchanged"
        if force or not folder.is_finished(key):
            runner = workforce.runner(stop)
            outcome = build_report(chapters, folder.path, layout=page, force=force, runner=runner)
            if outcome.failures:
                name, failure = next(iter(outcome.failures.items()))
                where = "" if failure.bad_input else f"{name}, {failure.place}: "
                return IndexEntry(row, error=where + failure.cause), "failed"
            folder.mark_finished(key)
            status = "done"
        results = json.loads((folder.path / RESULTS).read_text(encoding="utf-8"))
        featured = [name for chapter in chapters for name in chapter.settings.get("compare", [])]
        return IndexEntry(row, results=results, pdf=page.pdf, featured=featured), status

    def attempt(row: ParameterSet) -> None:
        try:
            entry, status = make(row)
        except Exception as error:  # whatever it was, the other reports go on
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            entry, status = IndexEntry(row, error=f"{kind}{error}"), "failed"
        if status != "failed" or not stop.is_set():
            entries[row.folder] = entry
            listener(entry, status)

    try:
        in_parallel(attempt, rows, stop=stop, workers=workforce.size)
    finally:
        top.write(render_index([*entries.values()], layout), remove_others=False)
    return [*entries.values()]
