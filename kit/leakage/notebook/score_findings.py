"""Turn the scores that were traced in one run of a notebook into findings."""

from collections import Counter
from collections.abc import Iterator

from kit.leakage.findings import Finding
from kit.leakage.notebook import advice
from kit.leakage.notebook.source import Place
from kit.leakage.notebook.trace import Fault, Score

Scores = dict[tuple[Place, int], Score]  # by place, and by the number of the call at that place
MANY_TRIES = 8  # models scored by one line on the same rows; fewer are a plain comparison
_OVERLAPS = (advice.SCORED_ON_TRAINING, advice.COPIED)


def by_call(scores: list[Score]) -> Scores:
    """Index the scores, so that they can be matched between runs.

    A prediction counts as a score of its own only if it was not passed to a metric as well. One
    that the code does not seem to score at all counts only if there is no other score.
    """
    with_metric = {s.prediction.place for s in scores if s.source == "metric" and s.prediction}
    results = [
        score
        for score in scores
        if score.source != "unscored"
        and not (score.source == "by hand" and score.place in with_metric)
    ]
    calls: Counter[Place] = Counter()
    indexed = {}
    for score in results or scores:
        indexed[score.place, calls[score.place]] = score
        calls[score.place] += 1
    return indexed


def held_out(scores: Scores) -> Scores:
    """Return the scores that are meant as a test, leaving out searches and training scores."""
    return {
        key: score
        for key, score in scores.items()
        if score.source != "search" and not (score.prediction and score.prediction.training)
    }


def largest_fall(scores: Scores, other: Scores) -> tuple[Score, Score] | None:
    """Return the held-out score that is most reduced in another run, and what it becomes."""
    pairs = [(score, other[key]) for key, score in held_out(scores).items() if key in other]
    return max(pairs, key=lambda pair: pair[0].skill - pair[1].skill, default=None)


def _faults(score: Score) -> list[Fault]:
    """Return a score's faults, without an overlap that a resampler explains."""
    faults = list(score.prediction.faults) if score.prediction else []
    if any(fault.advice == advice.RESAMPLED for fault in faults):
        return [fault for fault in faults if fault.advice not in _OVERLAPS]
    return faults


def row_faults(scores: Scores) -> Iterator[Finding]:
    """Report scored rows that a fit had seen or a resampler had made. Each call is blamed once."""
    tests = list(held_out(scores).values())
    searches = [score for score in scores.values() if score.source == "search"]
    fair = [s for s in tests if all(f.advice == advice.SCALED_ON_TEST for f in _faults(s))]
    blamed = set()
    for score in tests + searches:
        for fault in _faults(score):
            if fault.place not in blamed:
                blamed.add(fault.place)
                yield _report(fault, score, fair)
    training = [score for score in scores.values() if score.source != "search"]
    if training and not tests:
        last = training[-1]
        grade = "question" if searches or last.source == "unscored" else "leak"
        yield advice.ONLY_TRAINING_SCORE.finding("rows", grade, last.place, score=last)


def _report(fault: Fault, score: Score, fair: list[Score]) -> Finding:
    """Grade one fault of a score. `fair` are the notebook's held-out scores that have none."""
    wording, grade, place = fault.advice, "leak", fault.place
    is_harmless = wording == advice.SCALED_ON_TEST or (
        wording == advice.COPIED and not score.gains_from_duplicates
    )
    if is_harmless or (score.source == "search" and fair):
        grade = "warning"
    elif fault.name == "RandomUnderSampler" and wording == advice.UNDERSAMPLED:
        grade = "question"  # an AUC survives it, although accuracy and precision do not
    if wording == advice.SCORED_ON_TRAINING and score.prediction:
        if any(s.prediction and s.prediction.model == score.prediction.model for s in fair):
            grade = "question"  # the model also has a fair score, which may be the reported one
        if fault.share < 1:  # the fit did hold out some rows, so the score is at fault
            place = score.place
    in_folds = score.source == "search" or (score.split and score.split.name != "train_test_split")
    if wording == advice.RESAMPLED and in_folds:
        wording = advice.RESAMPLED_BEFORE_FOLDS
    return wording.finding("rows", grade, place, name=fault.name, score=score)


def untraced(scores: Scores) -> Iterator[Finding]:
    """Report each place where a score comes from a model whose training rows are unknown."""
    for name, place in dict.fromkeys(s.loaded for s in scores.values() if s.loaded):
        yield advice.unchecked(
            "rows",
            f"The code in {place} loads a {name} that was fitted elsewhere, so the audit cannot "
            "tell whether it has seen the scored rows.",
            "Fit it in this notebook, on the training rows.",
            place,
        )
    unknown = {s.place: s for s in scores.values() if not s.is_traced and s.source != "search"}
    for place, score in unknown.items():
        yield advice.unchecked(
            "rows",
            f"The audit could not trace {score} to a fitted model, so it cannot tell whether the "
            "scored rows were also used for training.",
            "Check this yourself, or fit the model through its scikit-learn interface.",
            place,
        )


def best_of_many(scores: Scores) -> Iterator[Finding]:
    """Report a search, or a loop over hyperparameters, that no score on other rows follows."""
    tests = list(held_out(scores).values())
    results = [score for score in scores.values() if score.source == "search" or score in tests]
    if results and results[-1].source == "search":
        name = "the scores of a hyperparameter search"
        yield advice.BEST_OF_MANY.finding("rows", "question", results[-1].place, name=name)
        return
    tried = [
        (s.place, s.prediction.rows.tobytes(), s.prediction.model) for s in tests if s.prediction
    ]
    models = Counter((place, rows) for place, rows, _ in set(tried))
    for (place, rows), count in sorted(models.items()):
        if count >= MANY_TRIES and rows == tried[-1][1]:
            name = f"{count} models that are scored on the same rows"
            yield advice.BEST_OF_MANY.finding("rows", "question", place, name=name)
            return
