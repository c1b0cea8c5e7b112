"""Build one report for each parameter set of a batch, locally or on a Dask cluster.

A cluster receives notebooks and parameters, and returns executed notebooks. All files are written
by the process that runs the command.
"""

import itertools
import json
import logging
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count

from kit.errors import InputError
from kit.files import write_text
from kit.notebook.chapters import Chapter
from kit.notebook.run_result import Run
from kit.notebook.scheduling import Listener, in_parallel, run_chapters
from kit.report import provenance
from kit.report.batch_file import ParameterSet
from kit.report.build import build_report
from kit.report.cache import report_key
from kit.report.index import INDEX_FILES, IndexEntry, render_index
from kit.report.output_folder import RESULTS, OutputFolder
from kit.report.request import FRONT_MATTER, Request

# The number of reports that run at a time, and a `Runner` that also takes a `stop` event.
Workers = tuple[int, Callable[..., dict[str, Run]]]
_CONNECT_SECONDS = 20  # how long to wait for the scheduler to answer
_MIN_SUBMITTED = 64  # reports submitted at a time, unless twice the cluster's threads is more
_STOP_EVENTS: dict[str, threading.Event] = {}  # used on a worker, with one for each task's token


def local_workers(jobs: int | None, n_rows: int, timeout: float) -> Workers:
    """Return workers that share `jobs` kernels and this machine's cores among `n_rows` reports."""
    cores = cpu_count()
    jobs = jobs or cores
    n_reports = min(jobs, n_rows)
    runner = partial(
        run_chapters, timeout=timeout, jobs=jobs // n_reports, cores=max(cores // n_reports, 1)
    )
    return n_reports, runner


def build_batch(
    rows: Sequence[ParameterSet],
    request: Request,
    output: Path,
    workers: Workers,
    *,
    force: bool = False,
    note: Callable[[str], None] = lambda text: None,
) -> list[IndexEntry]:
    """Write each row's report in its own folder, and return the entries of the index.

    The index is written even if the batch is interrupted. `note` receives a line of progress for
    each row. With `force`, every report is built again.

    A finished report on built-in notebooks is kept while its inputs are unchanged. A user's
    notebook may read files that no parameter names, so a finished report on one is kept only when
    an interrupted or partly failed batch is resumed.
    """
    title, author = (str(request.values.get(name, "")) for name in FRONT_MATTER)
    batch_folder = OutputFolder(output)
    batch_folder.reserve(INDEX_FILES)
    n_workers, run = workers
    stop = threading.Event()
    counter = itertools.count(1)
    digests: dict[Path, str] = {}
    entries = {row.folder: IndexEntry(row) for row in rows}

    # This file holds a random ID from the start of a batch until all its reports have succeeded.
    unfinished = batch_folder.records / "unfinished-batch"
    if force or not unfinished.is_file():
        write_text(unfinished, secrets.token_hex())
    batch_id = provenance.file_digest(unfinished)

    def build_row(row: ParameterSet) -> tuple[IndexEntry, str]:
        """Build one report unless it can be kept, and return its entry and its status."""
        chapters, layout = request.prepare(row.given)
        folder = OutputFolder(output / row.folder)
        key = report_key(chapters, layout, output, digests)
        status = "unchanged"
        if not all(chapter.builtin for chapter in chapters):
            key += batch_id
            status = "finished earlier (--force runs it again)"
        if force or not folder.is_finished(key):
            runner = partial(run, stop=stop)
            result = build_report(chapters, folder.path, layout=layout, force=force, runner=runner)
            for text in result.notes:
                note(f"{row.folder}: {text}")
            if result.failures:
                name, failure = next(iter(result.failures.items()))
                where = "" if failure.bad_input else f"{name}, {failure.place}: "
                return IndexEntry(row, error=where + failure.cause), "failed"
            folder.mark_finished(key)
            status = "done"
        results = json.loads((folder.path / RESULTS).read_text(encoding="utf-8"))
        featured = [name for chapter in chapters for name in chapter.settings.get("compare", [])]
        return IndexEntry(row, results=results, pdf=layout.pdf, featured=featured), status

    def attempt_row(row: ParameterSet) -> None:
        """Build one report and record the outcome. No error here stops the other reports."""
        try:
            entry, status = build_row(row)
        except Exception as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            entry, status = IndexEntry(row, error=f"{kind}{error}"), "failed"
        if status == "failed" and stop.is_set():
            return  # The row was interrupted, so the index lists it as not run.
        entries[row.folder] = entry
        reason = f" ({entry.error})" if entry.error else ""
        note(f"[{next(counter)}/{len(rows)}] {row.folder}: {status}{reason}")

    try:
        in_parallel(attempt_row, rows, stop=stop, workers=n_workers)
    finally:
        if all(entry.results for entry in entries.values()):
            unfinished.unlink(missing_ok=True)
        index = render_index(list(entries.values()), title, author)
        batch_folder.write(index, remove_others=False)
    return list(entries.values())


@contextmanager
def dask_workers(address: str, output: Path, timeout: float) -> Iterator[Workers]:
    """Connect to a Dask scheduler, and yield workers that run notebooks on its cluster.

    Raise InputError if the cluster does not answer, has no workers, or has another version of the
    kit.
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'challenge-kit[dask]'.") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://HOST:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout)
            versions = set(client.run(provenance.kit_version).values())
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from None
        except ImportError as error:
            raise InputError(f"Install challenge-kit on every worker ({error}).") from None
        for version in versions:
            _check_version(version, provenance.kit_version())
        size = max(2 * sum(client.nthreads().values()), _MIN_SUBMITTED)
        yield size, partial(_submit, client, output, timeout)


def _check_version(worker_version: str, client_version: str) -> None:
    """Raise InputError if a worker's version of the kit differs from the client's."""
    if worker_version != client_version:
        raise InputError(
            f"A worker has challenge-kit {worker_version}, but this command uses "
            f"{client_version}. Install the same version on every worker, and restart the workers."
        )


def _submit(
    client: Any,
    output: Path,
    timeout: float,
    chapters: Sequence[Chapter],
    listener: Listener,
    stop: threading.Event,
) -> dict[str, Run]:
    """Run the chapters of one report as a Dask task, and wait for their runs."""
    data = [provenance.data_digests(chapter, output, {}) for chapter in chapters]
    token = secrets.token_hex()
    # The arguments are wrapped in a partial, because Dask would search them for tasks.
    task = partial(_run_on_worker, chapters, data, output, timeout, token, provenance.kit_version())
    future = client.submit(task, pure=False)
    while not future.done():
        if stop.is_set():
            future.cancel()
            client.run(_stop_on_worker, token)  # Cancelling does not stop a running task.
            raise InputError("interrupted")
        time.sleep(0.1)
    runs: dict[str, Run] = future.result()
    for name, run in runs.items():
        listener(name, 1, run)
    return runs


def _stop_on_worker(token: str) -> None:
    """Tell the task with this token to kill its kernels. This runs on a Dask worker."""
    _STOP_EVENTS.setdefault(token, threading.Event()).set()


def _run_on_worker(
    chapters: Sequence[Chapter],
    data: Sequence[dict[str, str]],
    output: Path,
    timeout: float,
    token: str,
    version: str,
) -> dict[str, Run]:
    """Run the chapters on a Dask worker, and return their runs.

    `data` has the client's digests of each chapter's files. Raise InputError unless the worker
    finds the same files under the same paths.
    """
    _check_version(provenance.kit_version(), version)  # A worker may have joined the batch late.
    for chapter, expected in zip(chapters, data, strict=True):
        found = provenance.data_digests(chapter, output, {})
        if unseen := [path for path in expected if found.get(path) != expected[path]]:
            raise InputError(
                f"A worker lacks {unseen[0]}, or has another version of it. Put the data where "
                "every worker finds it under the same path."
            )
    with tempfile.TemporaryDirectory(prefix="kit-", ignore_cleanup_errors=True) as empty:
        folder = None if all(chapter.folder.is_dir() for chapter in chapters) else Path(empty)
        stop = _STOP_EVENTS.setdefault(token, threading.Event())
        try:
            return run_chapters(chapters, timeout=timeout, cores=1, folder=folder, stop=stop)
        finally:
            del _STOP_EVENTS[token]
