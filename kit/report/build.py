"""Build a report: run the chapters that have changed, then write the page and the results."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from kit.errors import InputError
from kit.lesson.outputs import FILE_NAME, MIME, payloads, to_json
from kit.notebook.chapters import Chapter, redactor_for
from kit.notebook.run_result import Failure, Run
from kit.notebook.scheduling import Listener, Runner, by_kernel, run_chapters
from kit.report import provenance
from kit.report.cache import RunCache, cache_key
from kit.report.markup import OMITTED
from kit.report.output_folder import PAGE, PDF, RESULTS, OutputFolder
from kit.report.page import render_page
from kit.report.pdf import print_to_pdf
from kit.report.request import PageOptions
from kit.wording import count, format_names

FORMAT = 1  # the format version of results.json
_LABELLED_KINDS = ("figure", "table", "claim", "finding")  # These outputs name their data.
_RENDER_LOCK = threading.Lock()  # ziamath, which draws formulas, has global settings.


@dataclass(frozen=True)
class BuildResult:
    """The outcome of building a report.

    `runs` has the run of each chapter. `page` is the path of the page, or None if a chapter failed.
    """

    runs: dict[str, Run]
    page: Path | None = None
    notes: list[str] = field(default_factory=list)  # sentences for the user

    @property
    def failures(self) -> dict[str, Failure]:
        """The failure of each chapter that failed, by the chapter's name."""
        return {name: run.failure for name, run in self.runs.items() if run.failure}


def build_report(
    chapters: Sequence[Chapter],
    output: Path,
    *,
    layout: PageOptions,
    timeout: float = math.inf,
    jobs: int | None = None,
    force: bool = False,
    listener: Listener = lambda name, share, run: None,
    runner: Runner | None = None,
) -> BuildResult:
    """Run the chapters, and write the page, the results and the executed notebooks in `output`.

    Built-in chapters that have not changed are loaded from the cache, unless `force` is true. If a
    chapter fails, an earlier report is left as it is. If a `runner` is given, it runs the chapters,
    and `jobs` and `timeout` are ignored.
    """
    folder = OutputFolder(output)
    executed = [f"executed/{chapter.name}.ipynb" for chapter in chapters]
    folder.reserve([PAGE, RESULTS, *executed])
    if layout.pdf:
        folder.reserve([PDF])
    cache = RunCache(folder.records / "cache")
    known: dict[Path, str] = {}
    data = {c.name: provenance.data_digests(c, output, known) for c in chapters}
    # A user's notebook may read any file, so only built-in notebooks are cached.
    keys = {c.name: cache_key(c, data[c.name]) for c in chapters if c.builtin}

    runs = {}
    for name, key in keys.items():
        if not force and (run := cache.load(name, key)):
            runs[name] = run
            listener(name, 1, run)

    def expected_seconds(chapter: Chapter) -> float:
        """Return the duration of the chapter's last run, or else the estimate in its metadata."""
        measured = cache.last_seconds(chapter.name) if chapter.builtin else None
        return measured or chapter.settings.get("seconds", 0)

    def cache_and_notify(name: str, share: float, run: Run | None) -> None:
        """Cache a run as soon as it ends, so that a later failure or interruption keeps it."""
        if run and name in keys and not run.failure:
            cache.store(name, keys[name], run)
        listener(name, share, run)

    waiting = [chapter for chapter in chapters if chapter.name not in runs]
    if waiting:
        # Start the longest first, so that no long chapter runs alone at the end.
        kernels = sorted(by_kernel(waiting), key=lambda each: -sum(map(expected_seconds, each)))
        waiting = [chapter for series in kernels for chapter in series]
        runner = runner or partial(run_chapters, jobs=jobs, timeout=timeout)
        runs |= runner(waiting, cache_and_notify)
    runs = {chapter.name: runs[chapter.name] for chapter in chapters if chapter.name in runs}

    failed = {f"failed/{name}.ipynb": run for name, run in runs.items() if run.failure}
    if failed:
        copies = {f: _notebook_bytes(run) for f, run in failed.items() if folder.is_free(f)}
        folder.write(copies, remove_others=False)
        return BuildResult(runs, notes=[f"The outputs so far are in {output / f}" for f in copies])

    results = collect_results(chapters, runs, data)
    text = json.dumps(results, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    with _RENDER_LOCK:
        page = render_page(chapters, runs, results, layout).encode(errors="replace")
    files = {PAGE: page, RESULTS: text.encode(errors="replace"), **_attachments(runs)}
    files |= dict(zip(executed, map(_notebook_bytes, runs.values()), strict=True))
    notes = []
    if n_omitted := page.count(OMITTED.encode()):
        notes.append(f"Not included: {count(n_omitted, 'interactive output')}. The page says why.")
    pdf_error = None
    if layout.pdf:
        try:
            files[PDF] = print_to_pdf(page, output)
        except InputError as error:
            pdf_error = error
    notes += _replace_report(folder, files)
    if pdf_error:
        raise InputError(" ".join([str(pdf_error), *notes]))
    return BuildResult(runs, page=output / PAGE, notes=notes)


def _replace_report(folder: OutputFolder, files: Mapping[str, bytes]) -> list[str]:
    """Write a report's files, and return notes on what became of the earlier report's others."""
    notes = []
    folder.reserve(files)
    if PDF not in files and (name := folder.set_aside(PDF)):
        notes.append(f"{PDF} showed the earlier report, so it is now called {name}.")
    if removed := folder.write(files, remove_others=True):
        notes.append(f"Removed files of the earlier report: {format_names(removed)}.")
    return notes


def collect_results(
    chapters: Sequence[Chapter], runs: Mapping[str, Run], files: Mapping[str, Mapping[str, str]]
) -> dict[str, Any]:
    """Return the contents of results.json: records, claims, parameters, data and versions.

    `files` has the digests of the data files of each chapter.
    """
    notebooks, hide = {}, redactor_for(chapters).hide
    for chapter in chapters:
        cells = runs[chapter.name].notebook.cells
        labelled = [payload for kind in _LABELLED_KINDS for payload in payloads(cells, kind)]
        notebooks[chapter.name] = {
            "title": chapter.title,
            "parameters": {
                name: hide(_json_value(value)) for name, value in chapter.values.items()
            },
            "data": list(dict.fromkeys(payload["data"] for payload in labelled)),
            "files": hide(files[chapter.name]),
            "records": {k: v for p in payloads(cells, "record") for k, v in p["values"].items()},
            "claims": payloads(cells, "claim"),
            "findings": payloads(cells, "finding"),
            "seconds": round(runs[chapter.name].seconds, 2),
        }
    return {"format": FORMAT, "notebooks": notebooks, "versions": provenance.versions()}


def _json_value(value: Any) -> Any:
    """Return a parameter's value as JSON data, or its `repr` if it has no JSON form."""
    try:
        return to_json(value)
    except TypeError:  # a default such as b"" or ...
        return repr(value)


def _attachments(runs: Mapping[str, Run]) -> dict[str, bytes]:
    """Return the contents of the files that the notebooks attached, by file name.

    If a name is already taken, the chapter's name is put in front of it.
    """
    files, taken = {}, {PAGE, PDF, RESULTS}
    for chapter, run in runs.items():
        attached = {p["name"]: p["text"] for p in payloads(run.notebook.cells, "file")}
        for name, text in attached.items():
            if not FILE_NAME.fullmatch(name):
                raise InputError(f"{chapter} attaches {name!r}, which is not a plain file name.")
            while name.casefold() in taken:
                name = f"{chapter}-{name}"
            taken.add(name.casefold())
            files[name] = text.encode(errors="replace")
    return files


def _notebook_bytes(run: Run) -> bytes:
    """Return the executed notebook as a file's contents, without the files that it attached."""

    def without_attachments(cell: NotebookNode) -> dict[str, object]:
        if "outputs" not in cell:
            return dict(cell)
        kinds = [out.get("data", {}).get(MIME, {}).get("kind") for out in cell.outputs]
        kept = [out for out, kind in zip(cell.outputs, kinds, strict=True) if kind != "file"]
        return {**cell, "outputs": kept}

    notebook = {**run.notebook, "cells": [without_attachments(cell) for cell in run.notebook.cells]}
    return json.dumps(notebook, indent=1).encode() + b"\n"
