"""`audit_notebook`: read a notebook's code, watch it run, and give a verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kit.errors import InputError
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.notebook.result import NotebookAudit


def audit_notebook(
    path: str | Path,
    *,
    target: str | None = None,
    run: bool = True,
    data: Iterable[str | Path] = (),
    parameters: Mapping[str, Any] | None = None,
    timeout: float = 600,
    progress: Callable[[str], None] = lambda message: None,
    random_state: int = 0,
    positive: Any = None,
    group: str | None = None,
    ids: Sequence[str] = (),
    source: str | None = None,
    time: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    no_groups: bool = False,
    task: str | None = None,
    accept: Sequence[str] = (),
    missing: Sequence[str | float] = (),
) -> NotebookAudit:
    """Find the leaks in a notebook or a Python script, and in the table that it reads.

    The code is first read, and then run several times, with your rights, in a copy of its folder.
    Files that it writes elsewhere go to temporary copies, so your own files do not change.

    Parameters
    ----------
    path : str or Path
        An ``.ipynb`` or ``.py`` file.
    target : str, optional
        The name of the target column when the table is read. By default it is the column that
        the notebook's labels come from.
    run : bool
        If False, only read the code. That needs no data, and cannot give the verdict "clear".
    data : paths
        Files to read in place of paths that do not exist on this computer.
    parameters : dict, optional
        Values for the notebook's parameters cell.
    timeout : float
        Seconds for all runs together. After that, the audit reports what it knows.
    progress : callable
        Called with a short message before each step.
    random_state : int
        The seed of the shuffles and of the table's audit.
    positive, group, ids, source, time, drop, keep, no_groups, task, accept, missing
        The roles of the table's columns, as for `audit`.

    Returns
    -------
    NotebookAudit
        The verdict, findings and scores. It displays itself in a notebook.

    Examples
    --------
    >>> import tempfile
    >>> script = Path(tempfile.mkdtemp(), "analysis.py")
    >>> _ = script.write_text('''X, y = SMOTE().fit_resample(X, y)
    ... cross_val_score(model, X, y)''')
    >>> result = audit_notebook(script, run=False)
    >>> str(result.verdict), result.findings[0].line
    ('leak', 1)
    """
    # These imports load Jupyter's libraries, which the audit of a table does not need.
    from kit.leakage.notebook.advice import unchecked
    from kit.leakage.notebook.code_findings import code_result, suspicions
    from kit.leakage.notebook.dataflow import DataFlow
    from kit.leakage.notebook.score_table import score_table
    from kit.leakage.notebook.source import load

    if not timeout > 0:
        raise InputError(f"--timeout must be more than 0 seconds, not {timeout:g}.")
    files = tuple(Path(file).expanduser().resolve() for file in data)
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no file {file}, which was given with --data.")
    chapter, cells = load(Path(path))
    flow = DataFlow(cells)
    if not run:
        not_run = unchecked(
            "run",
            "The code was only read, not run, so its scores were not checked.",
            "Audit it without --no-run to check them.",
        )
        findings = [each.finding for each in suspicions(flow)]
        results = {
            "code": code_result(flow, cells, findings),
            "run": CheckResult(not_run.summary, [] if findings else [not_run], skipped=True),
        }
        return NotebookAudit.of(results, score_table(cells, flow, {}, [], {}))

    from kit.leakage.notebook.run_checks import RunChecks
    from kit.leakage.notebook.runner import Runner
    from kit.notebook.chapters import with_values
    from kit.notebook.kernel import Kernel

    (chapter,) = with_values([chapter], parameters or {})
    roles = {"positive": positive, "group": group, "ids": ids, "source": source, "time": time}
    roles |= {"drop": drop, "keep": keep, "no_groups": no_groups, "task": task}
    roles |= {"accept": accept, "missing": missing}
    predictions = frozenset(score.predicted_at for score in flow.scores if score.predicted_at)
    with Kernel() as kernel:
        runner = Runner(kernel, chapter, cells, target, files, predictions, timeout, progress)
        return RunChecks(runner, flow, roles, random_state).audit()
