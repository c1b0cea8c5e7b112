"""Compare procedures on simulated patients, within one simulated world or across several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import stdtrit
from sklearn import config_context
from sklearn.base import clone

from kit.arrays import Bools, Floats, Ints, as_scores, check_lengths
from kit.data.cohort import Cohort
from kit.errors import InputError
from kit.metrics.bootstrap import SCORERS, MetricContext
from kit.metrics.estimate import Estimate, tails
from kit.metrics.froc import WINDOW, Window
from kit.models.comparison import Comparison, check_choices, compare_scores
from kit.models.cross_validation import predict_scores
from kit.models.threads import one_thread
from kit.validation import check_count

# The jackknife leaves out this many groups of patients in turn. That is enough for a stable
# variance, and far cheaper than leaving out each patient.
N_JACKKNIFE_GROUPS = 40
BLOCK_ROWS = 20_000  # Scoring in blocks saves memory, because a pipeline copies its input.
# The columns of a cohort's `info` that reveal the labels, and are hidden from the procedures.
LABEL_COLUMNS = ["malignant", "image_finding", "lesion"]


@dataclass(frozen=True, eq=False, repr=False)
class PopulationComparison(Comparison):
    """The result of `compare_on_population`: a `Comparison` whose folds are training cohorts.

    A score is the mean over the cohorts. Its interval covers the sampling variation of both the
    training cohorts and the test population. `predictions` come from the fits on the first cohort.

    Attributes
    ----------
    contest : Comparison
        The result that a single contest would have given. It scores the fits on the first cohort on
        a small part of the population.

    Examples
    --------
    >>> from kit.simulate import make_cohort, make_cohorts
    >>> cohorts = make_cohorts(2, n_patients=60, random_state=0)
    >>> new = make_cohort(sample="test", n_patients=600, random_state=0)
    >>> result = compare_on_population({"f1": lambda train, new: new.X[:, 0]}, cohorts, new)
    >>> len(result.contest.predictions) < len(result.predictions) / 5
    True
    """

    contest: Comparison = field(kw_only=True)

    def _with_interval(self, draws: Floats) -> Estimate:
        """Return the mean score with a t interval from the cohort and jackknife variances.

        `draws` has one row per cohort, which holds its score on the whole population and then its
        scores with each jackknife group left out.
        """
        by_cohort, without_group = draws[:, 0], draws[:, 1:].mean(axis=0)
        freedom = np.array([len(by_cohort), len(without_group)]) - 1
        freedom = freedom.clip(min=1)  # A single cohort adds no variance.
        variances = np.array([by_cohort.var() / freedom[0], without_group.var() * freedom[1]])
        degrees = 1.0
        if variances.any():
            # Satterthwaite's degrees of freedom are low if a few cohorts dominate the variance.
            degrees = 1 / ((variances / variances.sum()) ** 2 / freedom).sum()
        return _t_interval(by_cohort.mean(), variances.sum(), degrees, self.level)


def compare_on_population(
    procedures: Mapping[str, Any],
    cohorts: Sequence[Cohort],
    population: Cohort,
    *,
    metrics: Sequence[str] = ("froc",),
    baseline: str | None = None,
    images_per_patient: float = 4,
    window: Window = WINDOW,
    contest_patients: int | None = None,
    benign_patients: int | None = None,
    level: float = 0.95,
    n_jobs: int | None = 1,
) -> PopulationComparison:
    """Train every procedure on each of several cohorts, and score it on one separate population.

    Parameters
    ----------
    procedures : mapping from name to classifier or function
        A classifier is cloned and fitted on a cohort's features. A function receives the training
        cohort and the population without its labels, and returns one score per population row. To
        report several results of one fit, it can return a mapping from name to scores, and those
        names then replace its own.
    cohorts, population : sequence of Cohort, and Cohort
        The training cohorts, and other patients from the same distribution in random order. Give
        `make_cohorts` and `make_cohort(sample="test")` the same seed. A population that has another
        seed, or that shares a patient ID with a cohort, is refused. With a single cohort, such as
        one half of a real data set, the intervals leave out the variation due to training.
    metrics, baseline, images_per_patient, window, level
        These are as for `compare_models`.
    contest_patients : int, optional
        The number of test patients in `.contest`. It defaults to the size of the first cohort.
    benign_patients : int, optional
        Keep the benign rows of only this many patients, but at least those of the contest. Benign
        rows take most of the time and add little sampling variation. Use this only with procedures
        that score each row independently.
    n_jobs : int
        The number of parallel fits, or -1 for one per core. The fits run in threads that share the
        population, so a function must not modify shared objects. Let it fit a `clone`.

    Returns
    -------
    A `PopulationComparison`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from kit.simulate import make_cohort, make_cohorts
    >>> cohorts = make_cohorts(3, n_patients=200, random_state=0)
    >>> population = make_cohort(sample="test", n_patients=600, random_state=0)
    >>> models = {"guess": DummyClassifier(), "Bayes": GaussianNB()}
    >>> compare_on_population(models, cohorts, population).difference("Bayes").low > 0
    True
    """
    check_choices(list(procedures), metrics, None, images_per_patient)
    _check_population(cohorts, population)
    if benign_patients is not None:
        check_count("benign_patients", benign_patients)
    n_contest = contest_patients or cohorts[0].n_patients
    n_whole = min(max(benign_patients or population.n_patients, n_contest), population.n_patients)
    if n_whole < population.n_patients:
        is_whole = pd.factorize(population.patients)[0] < n_whole
        population = population.take(is_whole | (population.y == 1))
    positive, patient = population.y == 1, pd.factorize(population.patients)[0]
    weights = _jackknife_weights(np.bincount(patient, positive) > 0)
    if "whole" in population.info and not population.info["whole"][patient < n_whole].all():
        n_drawn = len(set(patient[population.info["whole"]]))
        raise InputError(
            f"The population has the benign rows of only {n_drawn:,} patients, but {n_whole:,} are "
            f"to be scored. Set benign_patients and contest_patients to {n_drawn:,} or fewer."
        )
    context = _metric_context(len(weights), n_whole, metrics, images_per_patient, window)

    first, *others = _run_procedures(procedures, cohorts, population, n_jobs)
    check_choices(list(first), metrics, baseline, images_per_patient)
    draws: dict[tuple[str, str], list[Floats]] = {}
    for scored in [first, *others]:
        if scored.keys() != first.keys():
            raise InputError("A procedure must return the same names for every cohort.")
        for name, metric in product(scored, metrics):
            score = SCORERS[metric](positive, scored[name], patient, context)
            draws.setdefault((name, metric), []).append(score(weights))

    predictions = pd.DataFrame(first)
    in_contest = patient < n_contest
    contest = compare_scores(
        predictions[in_contest],
        positive[in_contest],
        patients=patient[in_contest],
        metrics=metrics,
        baseline=baseline,
        images_per_patient=images_per_patient,
        window=window,
        level=level,
    )
    by_cohort = [(*key, k, row[0]) for key in draws for k, row in enumerate(draws[key])]
    return PopulationComparison(
        baseline=contest.baseline,
        predictions=predictions,
        folds=np.zeros(len(population), int),
        fold_scores=pd.DataFrame(by_cohort, columns=["model", "metric", "fold", "value"]),
        level=level,
        _draws={key: np.array(rows) for key, rows in draws.items()},
        contest=contest,
    )


@dataclass(frozen=True, eq=False, repr=False)
class WorldComparison(Comparison):
    """The result of `compare_across_worlds`: a `Comparison` whose folds are simulated worlds."""

    def _with_interval(self, draws: Floats) -> Estimate:
        """Return the mean of `draws`, which holds one score per world, with its t interval."""
        return _t_interval(draws.mean(), draws.var(ddof=1) / len(draws), len(draws) - 1, self.level)


def compare_across_worlds(
    procedures: Mapping[str, Any],
    worlds: Iterable[tuple[Cohort, Cohort]],
    *,
    metrics: Sequence[str] = ("froc",),
    baseline: str | None = None,
    images_per_patient: float = 4,
    window: Window = WINDOW,
    level: float = 0.95,
    n_jobs: int | None = 1,
) -> Comparison:
    """Return a comparison of procedures that are trained and tested in several simulated worlds.

    Each seed of `make_cohort` defines a world, in which the features relate to cancer in their own
    way. A score is the mean over the worlds. Its t interval covers the variation of the worlds, of
    the training patients and of the test patients. `predictions` come from the first world.

    Parameters
    ----------
    procedures, metrics, baseline, images_per_patient, window, level, n_jobs
        These are as for `compare_on_population`.
    worlds : iterable of (Cohort, Cohort)
        The training and the test cohort of each world. A generator saves memory. A test cohort may
        be drawn with `benign_patients`, if the procedures score each row independently. Given a
        single pair, such as the two halves of a real data set, the interval comes from a bootstrap
        of the test patients, and leaves out the variation due to training.

    Examples
    --------
    >>> from kit.simulate import make_cohort
    >>> worlds = (
    ...     [make_cohort(n_patients=60, sample=s, random_state=seed) for s in ("train", "test")]
    ...     for seed in range(3)
    ... )
    >>> result = compare_across_worlds({"f1": lambda train, new: new.X[:, 0]}, worlds)
    >>> result.fold_scores["fold"].tolist()
    [0, 1, 2]
    """
    check_choices(list(procedures), metrics, None, images_per_patient)
    rows, seen = [], set()
    for number, (train, test) in enumerate(worlds):
        _check_population([train], test)
        world = getattr(train, "world", number)
        if world in seen:
            raise InputError("Two worlds have the same seed. Give each world its own random_state.")
        seen.add(world)
        (scored,) = _run_procedures(procedures, [train], test, n_jobs)
        patient = pd.factorize(test.patients)[0]
        n_patients = patient.max() + 1
        n_whole = len(set(patient[test.info["whole"]])) if "whole" in test.info else n_patients
        context = _metric_context(n_patients, n_whole, metrics, images_per_patient, window)
        if number == 0:
            baseline = check_choices(list(scored), metrics, baseline, images_per_patient)
            predictions, labels, patients = pd.DataFrame(scored), test.y, patient
            first_images = context.images_per_patient
        if list(scored) != list(predictions):
            raise InputError("A procedure must return the same names in every world.")
        for name, metric in product(scored, metrics):
            score = SCORERS[metric](test.y == 1, scored[name], patient, context)
            rows.append((name, metric, number, score(np.ones((n_patients, 1)))[0]))

    if not seen:
        raise InputError("A comparison needs at least one world.")
    if len(seen) == 1:
        return compare_scores(
            predictions,
            labels,
            patients=patients,
            metrics=metrics,
            baseline=baseline,
            images_per_patient=first_images,
            window=window,
            level=level,
        )
    scores = pd.DataFrame(rows, columns=["model", "metric", "fold", "value"])
    by_model = scores.groupby(["model", "metric"], sort=False)["value"]
    return WorldComparison(
        baseline=str(baseline),
        predictions=predictions,
        folds=np.zeros(len(predictions), int),
        fold_scores=scores,
        level=level,
        _draws={key: values.to_numpy() for key, values in by_model},
    )


def _check_population(cohorts: Sequence[Cohort], population: Cohort) -> None:
    """Refuse a population whose scores would not estimate the performance on new patients."""
    if not cohorts:
        raise InputError("A comparison needs at least one training cohort.")
    # Only simulated cohorts have a `world`, which identifies the distribution that they came from.
    worlds = {getattr(cohort, "world", None) for cohort in (*cohorts, population)}
    if len(worlds - {None}) > 1:
        raise InputError(
            "The cohorts and the population were simulated with different seeds, so their "
            "features mean different things. Give make_cohorts and make_cohort(sample='test') "
            "the same integer as random_state."
        )
    for number, cohort in enumerate(cohorts, 1):
        shared = set(pd.unique(cohort.patients)) & set(pd.unique(population.patients))
        if shared:
            raise InputError(
                f"Training cohort {number} and the population have {len(shared):,} patient IDs in "
                "common, which would inflate the scores. Use other patients, such as those of "
                "make_cohort(sample='test'), and give different patients different IDs."
            )


def _metric_context(
    n_patients: int, n_whole: int, metrics: Sequence[str], images_per_patient: float, window: Window
) -> MetricContext:
    """Return the settings for scoring patients of whom only `n_whole` have their benign rows."""
    if n_whole < n_patients and "average_precision" in metrics:
        raise InputError(
            "Average precision depends on the share of malignant rows, so it needs every benign "
            "row. Leave out benign_patients, or choose another metric."
        )
    # Only the images of patients with benign rows can produce false alarms.
    return MetricContext(n_patients, images_per_patient * (n_whole / n_patients), window)


def _t_interval(value: float, variance: float, degrees: float, level: float) -> Estimate:
    """Return `value` with Student's confidence interval."""
    half_width = stdtrit(degrees, tails(level)[1]) * np.sqrt(variance)
    return Estimate.rounded(value, value - half_width, value + half_width)


def _jackknife_weights(is_positive: Bools) -> Floats:
    """Return the weights of a grouped jackknife, with shape (patients, 1 + groups).

    The first column includes every patient, and each further column leaves out one group.
    """
    n_groups = min(N_JACKKNIFE_GROUPS, is_positive.sum())
    if n_groups < 2:
        raise InputError("The population needs at least two patients with a positive row.")
    # Assign patients to groups in rotation, sorted by class, so that the groups are stratified.
    group: Ints = np.argsort(np.argsort(is_positive, kind="stable")) % n_groups
    return (group[:, None] != np.arange(-1, n_groups)).astype(float)


def _run_procedures(
    procedures: Mapping[str, Any], cohorts: Sequence[Cohort], test: Cohort, n_jobs: int | None
) -> list[dict[str, Floats]]:
    """Train every procedure on each cohort, and return its scores for `test` by result name."""
    new = replace(test, info=test.info.drop(columns=LABEL_COLUMNS, errors="ignore"))

    def run(number: int, name: str) -> dict[str, Floats]:
        procedure, train = procedures[name], cohorts[number]
        is_model = hasattr(procedure, "fit")
        result = _fit_and_score(procedure, train, new) if is_model else procedure(train, new)
        parts = result if isinstance(result, Mapping) else {name: result}
        # The scores are copied, because a procedure may reuse its array.
        return {part: as_scores(scores).copy() for part, scores in parts.items()}

    tasks = list(product(range(len(cohorts)), procedures))
    with one_thread():
        runs = Parallel(n_jobs, require="sharedmem")(delayed(run)(*task) for task in tasks)
    by_cohort: list[dict[str, Floats]] = [{} for _ in cohorts]
    for (number, _), results in zip(tasks, runs, strict=True):
        for name, scores in results.items():
            if name in by_cohort[number]:
                raise InputError(f"Two procedures return scores called {name!r}.")
            check_lengths(**{"the population": new.patients, repr(name): scores})
            by_cohort[number][name] = scores
    return by_cohort


def _fit_and_score(estimator: Any, train: Cohort, new: Cohort) -> Floats:
    """Fit a clone of `estimator` on `train`, and score the `new` rows in blocks."""
    model = clone(estimator).fit(train.X, train.y)
    blocks = np.array_split(new.X, 1 + len(new) // BLOCK_ROWS)
    # Checking the input for NaN takes as long as scoring it, and NaN scores are refused later.
    with config_context(assume_finite=True):
        scores = [predict_scores(model, X, train.y, probabilities=False) for X in blocks]
    return np.concatenate(scores)
