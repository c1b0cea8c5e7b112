"""Report what kept a notebook's scores from being computed, or from being understood."""

from collections.abc import Iterator

from kit.leakage.findings import Finding
from kit.leakage.notebook.advice import unchecked
from kit.leakage.notebook.dataflow import DataFlow
from kit.leakage.notebook.events import CodeError, RunRecord
from kit.leakage.notebook.source import Cell, Place
from kit.leakage.notebook.statements import needed_for_scores

MOST_ERRORS = 5
_HOW_TO_SCORE = "Compute it with sklearn.metrics, model.score or cross_val_score."


def relevant_failures(run: RunRecord, cells: list[Cell], flow: DataFlow) -> list[CodeError]:
    """Return the failures on which some score depends. A failed plot, say, is left out."""
    needed = needed_for_scores(cells, [score.place for score in flow.scores])

    def matters(failure: CodeError) -> bool:
        if failure.stopped == "statement":
            return failure.place in needed
        if failure.stopped == "cell":
            return any(place.cell == failure.place.cell for place in needed)
        return any(place.cell >= failure.place.cell for place in needed)

    return [failure for failure in run.failures if matters(failure) or not run.scores]


def unreached_scores(run: RunRecord, flow: DataFlow) -> list[Place]:
    """Return the places where the code computes a score, but the run recorded none."""
    reached = {score.place for score in run.scores.values()}
    reached |= {
        s.prediction.place for s in run.scores.values() if s.prediction and s.prediction.place
    }
    missing = [
        score.place
        for score in flow.scores
        if score.certain and not {score.place, score.predicted_at} & reached
    ]
    return list(dict.fromkeys(missing))


def run_findings(run: RunRecord, cells: list[Cell], flow: DataFlow) -> Iterator[Finding]:
    """Yield one finding for each distinct error that matters, or for a score that was not seen."""
    failures, unreached = relevant_failures(run, cells, flow), unreached_scores(run, flow)
    if failures:
        yield from _distinct_errors(failures, run.failures, unreached)
    elif unseen := [*run.not_understood, *unreached]:
        summary = f"The audit could not interpret the score in {unseen[0]}."
        yield unchecked("run", summary, _HOW_TO_SCORE, unseen[0])
    elif all(score.source == "unscored" for score in run.scores.values()):
        yield unchecked("run", "No score was seen.", _HOW_TO_SCORE)


def _distinct_errors(
    failures: list[CodeError], everything: list[CodeError], unreached: list[Place]
) -> Iterator[Finding]:
    """Report each error once, leaving out those that only follow from an earlier one."""
    undefined = " ".join(f.error for f in failures if f.error.startswith("NameError"))
    failed_imports = [
        failure
        for failure in everything
        if undefined and failure.error.startswith(("ImportError", "ModuleNotFoundError"))
    ]
    distinct: dict[str, CodeError] = {}
    for failure in sorted({*failures, *failed_imports}, key=lambda failure: failure.place):
        kind = failure.error.partition(":")[0]
        follows = distinct and kind in ("NameError", "NotFittedError")
        repeats = any(
            other.place.cell == failure.place.cell and other.error.startswith(kind)
            for other in distinct.values()
        )
        if not (follows or repeats):
            distinct.setdefault(failure.error, failure)
    missing = ""
    if unreached:
        missing = f" No score was computed in {'; '.join(map(str, unreached[:MOST_ERRORS]))}."
    for failure in list(distinct.values())[:MOST_ERRORS]:
        remedy = "Fix the error, and audit the notebook again."
        if failure.error.startswith(("FileNotFoundError", "URLError")):
            remedy = "Give the file with --data, and audit the notebook again."
        summary = f"The code in {failure.place} failed: {failure.error.rstrip('.')}.{missing}"
        yield unchecked("run", summary, remedy, failure.place)
        missing = ""
