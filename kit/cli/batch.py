"""`kit report --batch`: one report for each set of parameters."""

import itertools
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from kit.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from kit.report.index import Entry
    from kit.report.request import Request
    from kit.report.rows import Row


def run_batch(
    request: "Request",
    file: Path,
    output: Path,
    scheduler: str | None,
    *,
    jobs: int | None,
    timeout: float,
    force: bool,
) -> None:
    """Make the reports and their index. The exit status is 1 if any of them failed."""
    rows = _checked_rows(request, file.expanduser())

    from kit.report.batch import build_batch, local_workforce
    from kit.report.cluster import dask_workforce
    from kit.report.request import Layout

    count = itertools.count(1)

    def tell(entry: "Entry", status: str) -> None:
        why = f" ({entry.error})" if entry.error else ""
        sys.stderr.write(f"[{next(count)}/{len(rows)}] {entry.row.folder}: {status}{why}\n")

    layout = Layout(str(request.values.get("title", "")), str(request.values.get("author", "")))
    with (
        dask_workforce(scheduler, output, timeout)
        if scheduler
        else nullcontext(local_workforce(jobs, len(rows), timeout))
    ) as workforce:
        entries = build_batch(
            rows,
            request.prepare,
            output,
            workforce=workforce,
            layout=layout,
            force=force,
            listener=tell,
        )
    print(output / "index.html")
    if failed := sum(bool(entry.error) for entry in entries):
        print(f"kit: {failed} of {len(rows)} reports failed; the index says why.", file=sys.stderr)
        raise typer.Exit(1)


def _checked_rows(request: "Request", file: Path) -> list["Row"]:
    """A misspelt name stops the batch at once. A bad value fails only its own report."""
    from kit.report.rows import NAME, name_rows, read_sets

    def parameters(names: list[str]) -> dict[str, str]:
        chapters = request.chapters({**request.values, **request.respelled(dict.fromkeys(names))})
        return {p.name: p.type for chapter in chapters for p in chapter.parameters.values()}

    def decimals(names: list[str]) -> list[str]:
        return [name for name, kind in parameters(names).items() if kind.startswith("float")]

    sets = [request.respelled(values) for values in read_sets(file, decimals)]
    names = list(dict.fromkeys(name for values in sets for name in values))
    known = [*parameters(names), NAME, "title", "author"]
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" They take: {', '.join(known)}."
            raise InputError(f"{file}: none of these notebooks has a parameter {name!r}.{hint}")
    errors = []
    for values in sets:
        try:
            request.prepare(values)
            return name_rows(sets)
        except InputError as error:
            errors.append(error)
    raise InputError(f"No set in {file} can run. The first: {errors[0]}")
