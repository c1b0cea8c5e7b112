"""Decide whether a run or a report is up to date, and store runs for reuse."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import nbformat

from kit.files import write_text
from kit.notebook.chapters import Chapter, redactor_for
from kit.notebook.run_result import Run
from kit.report.provenance import data_digests, json_digest, kit_digest, path_digest
from kit.report.request import PageOptions

_RUNS_KEPT = 3  # for each lesson, so that switching --quick on and off needs no new run


def cache_key(chapter: Chapter, data: dict[str, str]) -> str:
    """Return a key that changes whenever running the chapter again could give other outputs.

    `data` has the digests of the chapter's data files.
    """
    kit = kit_digest()
    key = json_digest([chapter.notebook.cells, chapter.values, data, kit])
    if redactor_for([chapter]).secrets:
        # The key is stored, so use a slow hash that makes guessing the secret expensive.
        return hashlib.scrypt(key.encode(), salt=kit.encode(), n=2**14, r=8, p=1).hex()
    return key


def report_key(
    chapters: Sequence[Chapter], layout: PageOptions, output: Path, known: dict[Path, str]
) -> str:
    """Return a key that changes whenever the report's files could change, apart from the date."""
    templates = path_digest(Path(__file__).with_name("templates"), output)
    keys = [(c.name, cache_key(c, data_digests(c, output, known))) for c in chapters]
    return json_digest([keys, vars(layout), templates])


class RunCache:
    """The latest runs of the built-in notebooks, stored as JSON files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _stored_runs(self, name: str) -> list[Path]:
        """Return the files of a chapter's stored runs, the latest first."""
        runs = self._folder.glob(f"{name}.*.json")
        return sorted(runs, key=lambda path: path.stat().st_mtime_ns, reverse=True)

    @staticmethod
    def _read_run(path: Path) -> Run | None:
        """Return the run in a file, or None if the file is missing or damaged."""
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            return Run(nbformat.from_dict(stored["notebook"]), stored["seconds"], cached=True)
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def load(self, name: str, key: str) -> Run | None:
        """Return the chapter's stored run with this key, or None if there is none."""
        return self._read_run(self._folder / f"{name}.{key[:32]}.json")

    def last_seconds(self, name: str) -> float | None:
        """Return the duration of the chapter's latest run, or None if there is none."""
        run = next(map(self._read_run, self._stored_runs(name)), None)
        return run.seconds if run else None

    def store(self, name: str, key: str, run: Run) -> None:
        """Store a run under its key, and delete the chapter's oldest runs."""
        stored = {"seconds": run.seconds, "notebook": run.notebook}
        with suppress(OSError):  # The report does not depend on the cache.
            write_text(self._folder / f"{name}.{key[:32]}.json", json.dumps(stored))
            for path in self._stored_runs(name)[_RUNS_KEPT:]:
                path.unlink()
