"""The checks that need a notebook to run, and how their findings combine with those of reading."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kit.data.columns import find_column, name_key
from kit.errors import InputError, did_you_mean
from kit.leakage import kinds
from kit.leakage.checks.check_result import CheckResult
from kit.leakage.findings import Finding, ScoreChange
from kit.leakage.notebook import advice, failures, null_scores, score_findings
from kit.leakage.notebook.code_findings import Suspicion, code_result, suspicions
from kit.leakage.notebook.dataflow import DataFlow
from kit.leakage.notebook.events import RunRecord
from kit.leakage.notebook.result import NotebookAudit
from kit.leakage.notebook.runner import INTERRUPTED, Runner
from kit.leakage.notebook.score_table import score_table
from kit.leakage.notebook.table_findings import table_findings
from kit.leakage.results import Audit
from kit.leakage.table_audit import audit
from kit.wording import count, format_names

FIRST_SHUFFLES, MOST_SHUFFLES = 3, 6
_RESAMPLING = (advice.RESAMPLED.kind, advice.UNDERSAMPLED.kind, advice.TEST_RESAMPLED.kind)
# If a score was traced, the run shows for certain whether it has one of these faults.
_SETTLED_BY_RUNNING = (*_RESAMPLING, advice.SCORED_ON_TRAINING.kind)


class RunChecks:
    """Runs a notebook as it is, and then as often as its checks need."""

    def __init__(self, runner: Runner, flow: DataFlow, roles: dict[str, Any], seed: int) -> None:
        self.runner, self.flow, self.roles, self.seed = runner, flow, roles, seed
        self.first = runner.run("Running the notebook")
        self.nulls: list[RunRecord] = []
        self.null_tests: list[null_scores.NullTest] = []
        self.repaired: score_findings.Scores = {}
        self.table: Audit | None = None
        replaced = dict.fromkeys(self.first.replaced)
        self.notes = [f"Read {used} in place of {wanted}." for wanted, used in replaced]

    def audit(self) -> NotebookAudit:
        """Make all the checks, and return the result."""
        self._settle_target()
        rows, shuffle, table = self._rows(), self._shuffle(), self._table()
        if any(f.kind == kinds.COPIES and f.grade != "warning" for f in table.findings):
            # The duplicates came with the table, whose audit has measured their effect.
            others = [finding for finding in rows.findings if finding.kind != advice.COPIED.kind]
            rows = CheckResult("The table's duplicates are reported above.", others, skipped=True)
        code = self._code(rows.findings, shuffle.findings)
        shuffle = _explained(shuffle, [*rows.findings, *code.findings])
        results = {"code": code, "run": self._run(), "rows": rows, "shuffle": shuffle}
        nulls = [run.scores for run in self.nulls]
        scores = score_table(self.runner.cells, self.flow, self.first.scores, nulls, self.repaired)
        result = NotebookAudit.of(results | {"table": table}, scores, self.table, self.notes)
        return replace(result, interrupted=self.runner.stopped == INTERRUPTED)

    def _settle_target(self) -> None:
        """Refuse a target that no table has, or find the target if none was given."""
        target, columns = self.runner.target, self.first.columns
        if target is None:
            self.runner.target = target = self._find_target()
            self.first.tables = [t for t in self.first.tables if target in t.rename(columns=str)]
            if target is not None:
                self.notes.append(f"Took {target!r} as the target. Use --target to name another.")
        elif columns and not self.first.tables and not self.first.failures:
            hint = did_you_mean(target, columns)
            hint = hint or f" Its columns are {format_names(dict.fromkeys(columns), 8)}."
            raise InputError(
                f"No table that {self.runner.chapter.path.name} reads has a column {target!r}."
                f"{hint} Give the name that the target has when the table is read."
            )

    def _find_target(self) -> str | None:
        """Return the column that the code takes its labels from, or that equals its labels."""
        columns = {name_key(name): name for name in self.first.columns}
        for score in reversed(self.flow.scores):
            if score.fit.y and name_key(score.fit.y.column or "") in columns:
                return columns[name_key(score.fit.y.column or "")]
        for each in reversed(self.first.scores.values()):
            codes = pd.factorize(each.split.all_labels if each.split else each.truth)[0]
            for table in self.first.tables:
                for name, column in table.items():
                    if np.array_equal(pd.factorize(column)[0], codes):
                        return str(name)
        return None

    def _run(self) -> CheckResult:
        if self.runner.stopped:
            remedy = "Audit it again with more time (--timeout), or with a smaller search."
            if self.runner.stopped == INTERRUPTED:
                remedy = "Audit it again, and let it finish."
            return CheckResult("", [advice.unchecked("run", self.runner.stopped, remedy)])
        first = self.first
        reason = f"The notebook ran, and gave {count(len(first.scores), 'score')}."
        if first.failures:
            reason += f" {count(len(first.failures), 'statement')} failed without affecting them."
        if first.redirected:
            names = format_names(first.redirected)
            reason += f" It was given temporary copies to write in place of {names}."
        return CheckResult(reason, list(failures.run_findings(first, self.runner.cells, self.flow)))

    def _rows(self) -> CheckResult:
        scores = self.first.scores
        if not scores:
            return CheckResult("There is no score whose rows could be followed.", skipped=True)
        findings = self._with_repaired_score(list(score_findings.row_faults(scores)))
        findings += [*score_findings.best_of_many(scores), *score_findings.untraced(scores)]
        return CheckResult("No scored row was used for training, or made by a resampler.", findings)

    def _with_repaired_score(self, findings: list[Finding]) -> list[Finding]:
        """Add the score that results when a resampler is applied only to each fit's rows."""
        early = [
            finding
            for finding in findings
            if finding.kind in _RESAMPLING
            and finding.grade != "warning"
            and advice.place_of(finding) in self.first.samplers
        ]
        if not early:
            return findings
        places = tuple(map(advice.place_of, early))
        self.repaired = self.runner.run("Running it with the leak repaired", postpone=places).scores
        pair = score_findings.largest_fall(self.first.scores, self.repaired)
        if pair is None:
            return findings
        # Accuracy would mislead here, since it rises when the classes become imbalanced again.
        whose = "With the classes weighted equally, the notebook's"
        change = ScoreChange(pair[0].measure, pair[0].skill, pair[1].skill, whose=whose)
        return [replace(each, worth=change) if each in early else each for each in findings]

    def _shuffle(self) -> CheckResult:
        first, target = self.first, self.runner.target
        scores = score_findings.held_out(first.scores)
        if not scores:
            return CheckResult(
                "No held-out score was computed, so none could be tested.", skipped=True
            )
        if target is None or not first.tables:
            summary = "No table with the target was seen being read, so it could not be shuffled."
            remedy = "Read the table with pandas, and name its target column with --target."
            return CheckResult("", [advice.unchecked("shuffle", summary, remedy)])
        while len(self.nulls) < FIRST_SHUFFLES or (
            len(self.nulls) < MOST_SHUFFLES and null_scores.in_doubt(self.null_tests)
        ):
            seed = self.seed * MOST_SHUFFLES + len(self.nulls)
            purpose = f"Running it on shuffled labels ({len(self.nulls) + 1})"
            self.nulls.append(self.runner.run(purpose, shuffle=(target,), seed=seed))
            self.null_tests = null_scores.collect(first.scores, [run.scores for run in self.nulls])
        tests = self.null_tests
        findings = list(null_scores.above_chance(tests))
        if self.runner.stopped:
            return CheckResult(self.runner.stopped, findings, skipped=True)
        # A model of another column, such as one that imputes it, says nothing about the target.
        unshuffled = {test.score.place for test in tests if test.has_other_labels}
        on_target = {
            key: score
            for key, score in scores.items()
            if not (
                score.place in unshuffled and null_scores.other_column(score, first.tables, target)
            )
        }
        findings += self._failed_on_shuffles() or null_scores.untested(on_target or scores, tests)
        lowest = max(null_scores.detectable(tests).values(), default=1)
        return CheckResult(
            f"On {len(self.nulls)} shuffles of the labels, no score for the target is above "
            f"chance. The test can miss a leak that gives random labels an AUC below "
            f"{lowest:.2f}.",
            findings,
        )

    def _failed_on_shuffles(self) -> list[Finding]:
        """Report needed code that mostly fails on shuffled labels, since it may hold the leak."""
        known = {failure.place for failure in self.first.failures}
        failed = []
        for run in self.nulls:
            relevant = failures.relevant_failures(run, self.runner.cells, self.flow)
            failed += [failure for failure in relevant if failure.place not in known][:1]
        if len(failed) <= len(self.nulls) / 2:
            return []
        place, error = failed[0].place, failed[0].error.rstrip(".")
        summary = f"With shuffled labels, the code in {place} failed: {error}."
        return [advice.unchecked("shuffle", summary, null_scores.RUN_ON_RANDOM_LABELS, place)]

    def _table(self) -> CheckResult:
        """Audit the largest table. Another with the same columns is taken as its test table."""
        if self.runner.stopped:
            return CheckResult(self.runner.stopped, skipped=True)
        if not self.first.tables or self.runner.target is None:
            return CheckResult("No table with the target was read.", skipped=True)
        self.runner.progress("Auditing the table")
        tables = [table.rename(columns=str) for table in self.first.tables]
        frame, *others = sorted(tables, key=len, reverse=True)
        labels = find_column(frame, self.runner.target)
        alike = (
            other
            for other in others
            if list(other) == list(frame) and not other[labels].equals(frame[labels][: len(other)])
        )
        options = {"target": self.runner.target, "test": next(alike, None), **self.roles}
        try:
            self.table = audit(frame, random_state=self.seed, **options)
        except KeyboardInterrupt:
            self.runner.stopped = INTERRUPTED
            return CheckResult(INTERRUPTED, skipped=True)
        except InputError as error:
            if any(self.roles.values()):
                raise
            summary = f"The table could not be audited: {error}"
            return CheckResult("", [advice.unchecked("table", summary, "Audit it on its own.")])
        findings = list(table_findings(self.runner, self.first, self.table))
        return CheckResult("Nothing in the table inflates this notebook's scores.", findings)

    def _code(self, row_findings: list[Finding], shuffle_findings: list[Finding]) -> CheckResult:
        """Keep what reading found, unless the run has reported it or has shown it to be wrong."""
        reported = {
            advice.place_of(finding) for finding in row_findings if finding.grade != "incomplete"
        }
        above_chance = any(finding.kind == advice.ABOVE_CHANCE.kind for finding in shuffle_findings)
        kept = []
        for suspicion in suspicions(self.flow):
            finding = suspicion.finding
            if finding.kind == advice.FITTED_ON_TEST.kind and above_chance:
                finding = replace(finding, severity="leak", asks=False)
            elif self._is_overruled(suspicion, above_chance):
                continue
            is_repeat = any(
                other.kind == finding.kind and other.cell == finding.cell for other in row_findings
            )
            if not is_repeat and advice.place_of(finding) not in reported:
                kept.append(finding)
        return code_result(self.flow, self.runner.cells, kept)

    def _is_overruled(self, suspicion: Suspicion, above_chance: bool) -> bool:
        """Whether the suspected score was computed and checked, and so the run knows better."""
        first, finding = self.first, suspicion.finding
        in_cell = [s for s in first.scores.values() if s.place.cell == suspicion.score.cell]
        if failures.relevant_failures(first, self.runner.cells, self.flow) or not in_cell:
            return False
        if finding.kind in _SETTLED_BY_RUNNING:
            is_plain_copy = finding.kind in _RESAMPLING and not first.samplers
            # Rows that are copied by hand are hard to tell from chance, so the shuffle decides.
            return all(score.is_traced for score in in_cell) and not (
                is_plain_copy and above_chance
            )
        tested = null_scores.detectable(self.null_tests)
        at_chance = not above_chance and all(
            s.place in tested
            for s in in_cell
            if s.source != "search" and not (s.prediction and s.prediction.training)
        )
        if finding.kind == advice.TARGET_IN_FEATURES.kind:
            return at_chance and bool(tested)
        return finding.kind == advice.FITTED_ON_TEST.kind and finding.asks and at_chance


def _explained(shuffle: CheckResult, causes: list[Finding]) -> CheckResult:
    """Turn a score above chance into mere evidence, if another finding has shown its cause."""
    cause = next((finding for finding in causes if finding.severity == "leak"), None)
    if cause is None:
        return shuffle
    remedy = f"Fix the leak in {advice.place_of(cause)} first."
    findings = [
        replace(f, severity="warning", asks=False, remedy=remedy)
        if f.kind == advice.ABOVE_CHANCE.kind
        else f
        for f in shuffle.findings
    ]
    return replace(shuffle, findings=findings)
