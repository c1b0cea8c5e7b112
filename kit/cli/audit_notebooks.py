"""`kit audit` on notebooks and scripts: one in full, or many with a line for each."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from kit.errors import InputError
from kit.leakage import NotebookAudit, audit_notebook
from kit.leakage.notebook.advice import place_of
from kit.leakage.notebook.data_files import is_ignored

UNREADABLE = "error"  # stands in for the verdict of a file that could not be audited


def find_notebooks(paths: list[Path]) -> list[Path]:
    """Return these files, and the notebooks and scripts in these folders that are not hidden."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        for file in sorted(path.rglob("*")):
            is_code = file.suffix.lower() in (".ipynb", ".py")
            if is_code and not any(map(is_ignored, file.relative_to(path).parts)):
                found.append(file)
    if not found:
        raise InputError(f"There is no notebook (.ipynb) or script (.py) in {paths[0]}.")
    return found


def _audit(path: Path, label: str, options: dict[str, Any]) -> NotebookAudit:
    """Audit one file, showing each step on standard error if that is a terminal."""
    with Console(stderr=True).status(label) as status:
        return audit_notebook(
            path, progress=lambda step: status.update(Text(f"{label}: {step}")), **options
        )


def audit_one(path: Path, options: dict[str, Any], *, as_json: bool) -> list[str]:
    """Print the full audit of one file, and return its verdict in a list."""
    result = _audit(path, "Audit", options)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        console = Console()
        width = max(min(console.width, 100), 50) if console.is_terminal else 100
        # If Rich itself wrote to a closed pipe, it would exit with the status of a leak.
        with console.capture() as captured:
            console.print(result.styled(width), soft_wrap=True)
        print(captured.get(), end="", flush=True)
    if result.interrupted:
        raise KeyboardInterrupt
    return [result.verdict]


def audit_many(paths: list[Path], options: dict[str, Any], *, as_json: bool) -> list[str]:
    """Print one line for each file and then a summary, also after Ctrl-C. Return the verdicts."""
    records: list[dict[str, Any]] = []
    try:
        for number, path in enumerate(paths, start=1):
            result = None
            try:
                result = _audit(path, f"{number} of {len(paths)}", options)
                record, reason = result.to_dict(), _main_finding(result)
            except InputError as error:
                record, reason = {"verdict": UNREADABLE, "error": str(error)}, str(error)
            records.append({"path": str(path), **record})
            if not as_json:
                print(f"{record['verdict']:<12}{path}  {reason}".rstrip(), flush=True)
            if result and result.interrupted:
                raise KeyboardInterrupt
    finally:
        verdicts = [record["verdict"] for record in records]
        totals = ", ".join(f"{n} {verdict}" for verdict, n in Counter(verdicts).most_common())
        summary = f"\nAudited {len(records)} of {len(paths)} files: {totals or 'none'}."
        print(json.dumps(records, indent=2) if as_json else summary)
    return verdicts


def _main_finding(result: NotebookAudit) -> str:
    """Return the finding that decides the verdict, as one sentence with its place."""
    if result.verdict == "clear":
        return ""
    finding = result.findings[0]
    place = place_of(finding)
    return f"({place}) {finding.summary}" if place else finding.summary
