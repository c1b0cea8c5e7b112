"""Score an audited table: naively, after each repair, and under each answer to a question."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from kit.arrays import Floats
from kit.errors import InputError
from kit.leakage import kinds
from kit.leakage.inspection import Inspection, find_repairs
from kit.metrics import Estimate
from kit.models.evaluation import Effort, Evaluation, Evaluator
from kit.table.roles import FEATURES, REPAIRED, Role
from kit.table.split import Split, choose_split, shuffled
from kit.wording import format_names, joined

# All rows and columns, split at random; without synthetic rows; without leaks; with honest folds
Stage = Literal["naive", "real rows", "features", "main"]


@dataclass(frozen=True)
class RepairStep:
    """The score of one variant of the evaluation, and its paired `change` from the main score."""

    label: str
    model: str
    score: Estimate
    change: Estimate | None = None
    predictions: Floats | None = field(default=None, repr=False)


class Scoring:
    """The columns and the folds that follow from an inspection, with their scores on demand."""

    def __init__(
        self, inspection: Inspection, effort: Effort, estimator: Any, cache: dict[str, Any]
    ) -> None:
        self.inspection, self.table = inspection, inspection.table
        self._settings = effort, estimator, cache
        self.evaluator = Evaluator(self.table, effort, estimator, cache)
        self._stages: dict[Stage, Evaluation] = {}
        self._answered: dict[str, Scoring] = {}

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The role of every column."""
        table, keep = self.table, self.table.roles.keep
        # Later assignments override earlier ones.
        inferred = dict.fromkeys(table.columns, Role.GROUP)
        inferred |= dict.fromkeys((column.name for column in table.features), Role.USED)
        inferred |= {name: Role.LEAK for name in table.leaking if inferred[name] == Role.USED}
        inferred |= {table.time.name: Role.TIME} if table.time else {}
        inferred |= dict.fromkeys(table.ids, Role.ID) | dict.fromkeys(keep, Role.KEPT)
        declared = {name: role for name, role in table.roles.declared().items() if name not in keep}
        return {
            name: declared.get(name) or self.evaluator.role_if_usable(name, inferred[name])
            for name in table.frame
        }

    def named(self, *roles: Role) -> list[str]:
        """Return the names of the columns that have one of these roles."""
        return [name for name, role in self.roles.items() if role in roles]

    @property
    def naive_columns(self) -> list[str]:
        """The columns that a naive model uses. An ID that predicts nothing would only add noise."""
        suspected = {name for finding in self.inspection.findings for name in finding.columns}
        harmless = set(self.named(Role.ID)) - suspected
        return [name for name in self.named(*FEATURES, *REPAIRED) if name not in harmless]

    @cached_property
    def split(self) -> Split:
        """The honest folds for all rows. Raises `InputError` if there are too few cases."""
        table, found = self.table, self.inspection.results["source"]
        times = table.time.values.astype(float) if table.time else None
        sources = None
        if found.sources and any(finding.split == "source" for finding in found.findings):
            sources = pd.Categorical.from_codes(found.sources.of_row, found.sources.names)
        return choose_split(table.target.strata, table.fold_units, times, sources, table.seed)

    def at(self, stage: Stage) -> Evaluation:
        """Return the evaluation at one stage of the repair."""
        if stage not in self._stages:
            evaluator, split = self.evaluator, self.split
            if stage == "naive" and len(self.inspection.given.y) > len(self.table.y):
                evaluator = Evaluator(self.inspection.given, *self._settings)
            if stage != "main":
                strata = evaluator.table.target.strata
                split = shuffled(strata, np.arange(len(strata)), self.table.seed)
            is_naive = stage in ("naive", "real rows")
            columns = self.naive_columns if is_naive else self.named(*FEATURES)
            self._stages[stage] = evaluator.evaluate(columns, evaluator.limited(split))
        return self._stages[stage]

    def value(self, stage: Stage = "main", arguments: dict[str, Any] | None = None) -> float:
        """Return the score at a stage, with further arguments of `audit`; NaN if there is none."""
        try:
            return self.after(arguments or {}).at(stage).score.value
        except InputError:
            return np.nan

    def after(self, arguments: dict[str, Any]) -> "Scoring":
        """Return the scoring that further arguments of `audit` would give.

        The checks are run again, because without a column they may find other repairs.
        """
        changes = {name: value for name, value in arguments.items() if name != "accept"}
        if set(changes.get("keep", ())) <= set(self.named(*FEATURES)):
            changes.pop("keep", None)  # Confirming a column that is in use changes no score.
        if not changes:
            return self
        key, cache = repr(changes), self._settings[2]
        if key not in cache:
            cache[key] = find_repairs(self.inspection.given.with_arguments(changes))
        if key not in self._answered:
            self._answered[key] = Scoring(cache[key], *self._settings)
        return self._answered[key]

    @cached_property
    def steps(self) -> list[RepairStep]:
        """The scores from the naive one to the main one, which is the last."""
        labels: dict[Stage, str] = {"naive": "Random split, all columns"}
        if self.named(Role.DROPPED):
            labels["naive"] += " except those dropped"
        if n_synthetic := len(self.inspection.given.y) - len(self.table.y):
            labels["real rows"] = f"... without the {n_synthetic:,} synthetic rows"
        removed = [name for name in self.naive_columns if self.roles[name] not in FEATURES]
        is_random = self.split.kind == "rows"
        # A column that only defines the folds is removed in the same step in which it does so.
        if removed and (is_random or not self.table.leaking.isdisjoint(removed)):
            labels["features"] = f"... without {format_names(removed, 3)}"
        if not is_random:
            labels["main"] = f"... {self._describe_split()}"
        evaluations = {label: self.at(stage) for stage, label in labels.items()}
        return [RepairStep(label, each.model, each.score) for label, each in evaluations.items()]

    def _describe_split(self) -> str:
        """Return a phrase that says how the honest folds differ from random ones."""
        if self.split.kind == "time":
            return "tested on later periods"
        if self.split.kind == "sources":
            return "tested on an unseen source"
        if any(finding.kind == kinds.NEIGHBOURS for finding in self.inspection.findings):
            return "with neighbouring rows in the same fold"
        related = ["each group"] if self.table.grouping else []
        if self.inspection.results["duplicates"].related is not None:
            related.append("duplicate rows")
        return f"with {joined(related)} in the same fold"
