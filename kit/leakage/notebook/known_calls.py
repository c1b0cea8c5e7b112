"""What the calls of pandas, scikit-learn and similar libraries do to the values that they get.

Calls are recognized by name alone, so this also reads code for versions that no longer install.
An unknown call returns some of the rows of its first argument, with the history of all of them.
"""

import ast
import re
from dataclasses import dataclass, replace

from kit.leakage.notebook.source import Place
from kit.leakage.notebook.values import (
    Action,
    Columns,
    Fit,
    Operation,
    RowSet,
    ScoredPrediction,
    Value,
    combined_history,
    select,
)

METRIC = re.compile(
    r"(?!cross_val|silhouette|calinski|davies|consensus|permutation|get_).+_(score|error|loss)"
    r"|classification_report|confusion_matrix|matthews_corrcoef|(roc|precision_recall)_curve"
)
CROSS_VALIDATION = {"cross_val_score", "cross_validate", "cross_val_predict"}
PREDICT = {"predict", "predict_proba", "predict_classes", "decision_function"}
BY_HAND = "computed by hand"
_LEARNS_LABELS = re.compile(
    r"Select(KBest|Percentile|F\w+)|RFE(CV)?|\w+FeatureSelector|GenericUnivariateSelect|Boruta\w*"
    r"|LinearDiscriminantAnalysis|(Target|WOE|CatBoost|MEstimate|JamesStein|Mean)Encoder"
)
# These return all the rows and columns of their data; the second set may change the columns.
_CONVERSIONS = {"copy", "astype", "to_numpy", "array", "asarray", "replace", "map"}
_CONVERSIONS |= {"reset_index", "ravel", "reshape", "flatten", "round", "toarray", "as_matrix"}
_KEEP_ROWS = {"DataFrame", "get_dummies", "add_constant", "scale", "normalize", "argmax", "where"}
_KEEP_ROWS |= {"DMatrix", "Dataset", "Pool", "select_dtypes", "log", "log1p", "exp", "expm1"}
_VALIDATION_OPTIONS = ("eval_set", "validation_data", "valid_sets", "evals")


@dataclass(frozen=True)
class Call:
    """A call of a function or method. The `owner` of a function is a module."""

    name: str
    place: Place
    owner: Value
    arguments: list[Value]
    options: dict[str, Value]
    node: ast.Call

    def get(self, position: int, *names: str) -> Value | None:
        """Return the argument at this position, or else the one with any of these names."""
        if position < len(self.arguments):
            return self.arguments[position]
        return next((self.options[name] for name in names if name in self.options), None)

    def flag(self, name: str) -> object:
        """Return the literal value of a keyword argument, or None if it was not given."""
        return self.options[name].constant if name in self.options else None

    @property
    def data(self) -> Value:
        """The owner of a method, or the first argument of a function."""
        return (self.get(0, "X", "data") or Value()) if self.owner.is_module else self.owner

    @property
    def history(self) -> frozenset[Operation]:
        return combined_history([self.owner, *self.arguments, *self.options.values()])


class KnownCalls:
    """The effects of calls and operators. A subclass reads the code, and calls these methods."""

    def __init__(self) -> None:
        self.scores: list[ScoredPrediction] = []
        self.tuned_thresholds: list[tuple[Place, Operation]] = []  # where each is applied
        self.has_split = False
        self.certain = True

    def operation(self, action: Action, name: str, place: Place, rows: RowSet) -> Operation:
        return Operation(action, name, place, rows, self.certain)

    def known_call(self, call: Call) -> Value:
        """Return the result of a call, and record it if it computes a score."""
        name, owner, X = call.name, call.owner, call.get(0, "X", "x")
        if name == "train_test_split" or (name == "split" and X and X.constant is ...):
            return self.split(call)
        if name in ("fit_resample", "fit_sample") and X:
            rows = select(X.rows, "resampled")
            made = self.operation("resample", owner.name or name, call.place, rows)
            y = call.get(1, "y") or Value()
            return Value(items=[replace(v, rows=rows, history=v.history | {made}) for v in (X, y)])
        if name in ("fit", "partial_fit", "fit_transform", "train"):
            return self.fit(call)
        if name == "transform" and X and owner.grouped_by is None:
            return Value(X.rows, X.history | owner.history, column=X.column)
        fit = owner.fit
        if name in PREDICT and not fit:  # such as a model that was loaded from a file
            fit = Fit("", call.place, Value(), Value(), certain=False)
        if name in (*PREDICT, "score", "evaluate") and X and fit and fit.y:
            prediction = Value(X.rows, X.history, predicted_by=(fit, call.place))
            return prediction if name in PREDICT else self.score(prediction, name, call.place)
        if name in CROSS_VALIDATION and (X := call.get(1, "X")):
            model = call.get(0, "estimator") or Value()
            fit = Fit(model.name, call.place, replace(X), call.get(2, "y"), self.certain)
            self.scores.append(ScoredPrediction(call.place, name, fit, fit.X, self.certain, True))
            return Value()
        if METRIC.fullmatch(name) or name == "crosstab":
            for value in [*call.arguments, *call.options.values()]:
                if value.predicted_by:
                    return self.score(value, BY_HAND if name == "crosstab" else name, call.place)
            self.has_split = True  # an unknown prediction may well be a held-out one
        result = self.table_call(call)
        if "early" in " ".join([name, *call.options]).lower() or name.startswith("CatBoost"):
            result.history |= {self.operation("stop early", name, call.place, result.rows)}
        return result

    def split(self, call: Call) -> Value:
        """Return the parts that `train_test_split` makes, or the one fold that `split` yields."""
        self.has_split = True
        parts = [select((), "train")[0], select((), "test")[0]]
        if call.name == "split":
            return Value(items=[Value(items=[Value(selects=part) for part in parts])])
        arrays = call.arguments
        return Value(items=[replace(a, rows=(*a.rows, part)) for a in arrays for part in parts])

    def fit(self, call: Call) -> Value:
        model = call.owner
        if call.name == "train":  # XGBoost's and LightGBM's own interface
            model, X = Value(name="train"), call.get(1, "dtrain", "train_set")
            y = X
        elif call.arguments or "X" in call.options or "x" in call.options:
            X, y = call.get(0, "X", "x"), call.get(1, "y")
        else:  # statsmodels takes the data first, as in OLS(y, X).fit()
            y, X = [*(model.items or []), None, None][:2]
        if X is None:
            return Value(history=call.history)
        watched: list[RowSet] = []
        if any(operation.action == "stop early" for operation in call.history):
            for option in filter(None, map(call.options.get, _VALIDATION_OPTIONS)):
                last = (option.items or [option])[-1]
                watched.append((last.items or [last])[0].rows)
        certain = self.certain and call.name != "partial_fit"
        model.fit = Fit(model.name, call.place, replace(X), y, certain, tuple(watched))
        if y is not None:
            model.history = frozenset(o for o in model.history if o.action != "learn labels")
            if _LEARNS_LABELS.fullmatch(model.name):
                model.history |= {self.operation("learn labels", model.name, call.place, X.rows)}
        if call.name == "fit_transform":
            return Value(X.rows, X.history | model.history, column=X.column)
        return model

    def score(self, prediction: Value, metric: str, place: Place) -> Value:
        """Record a score. A choice that is made from its value depends on the scored rows."""
        assert prediction.predicted_by is not None
        fit, predicted_at = prediction.predicted_by
        self.scores.append(
            ScoredPrediction(place, metric, fit, prediction, self.certain, False, predicted_at)
        )
        return Value(
            history=frozenset({self.operation("evaluate", metric, place, prediction.rows)})
        )

    def operator(self, node: ast.expr, operands: list[Value], place: Place) -> Value:
        """Return the result of arithmetic or a comparison, which may be a score by hand."""
        variables = [value for value in operands if value.constant is ...]
        predictions = [value for value in variables if value.predicted_by]
        first = [*predictions, *variables, Value()][0]
        operator = node.ops[0] if isinstance(node, ast.Compare) else getattr(node, "op", None)
        if len(predictions) == 1 and len(variables) == 2:
            if isinstance(operator, ast.Eq | ast.NotEq | ast.Sub):
                return self.score(first, BY_HAND, place)
            self.tuned_thresholds += [
                (place, operation)
                for value in variables
                for operation in value.history
                if isinstance(node, ast.Compare)
                and value is not first
                and (operation.action, operation.rows) == ("evaluate", first.rows)
            ]
        history = combined_history(operands)
        column = first.column if len(variables) == 1 else None
        if column and isinstance(operator, ast.Eq):
            comparison = self.operation("compare", "", place, first.rows)
            history |= {replace(comparison, inputs=frozenset([column]))}
        return Value(first.rows, history, column=column, predicted_by=first.predicted_by)

    def table_call(self, call: Call) -> Value:
        """Return the result of a call that neither fits nor scores a model."""
        name, data, first = call.name, call.data, call.get(0, "by", "labels", "columns", "objs")
        if name.startswith("read_"):
            return Value(columns=Columns())
        if name == "drop" and first and ("columns" in call.options or call.get(1, "axis")):
            return self.without(data, first)
        if name == "pop" and first:
            column = Value(data.rows, column=first.constant if first.names() else None)
            data.become(self.without(data, first))
            return column
        if name == "groupby" and first:
            keys = first.names() or frozenset([first.column or ""])
            return replace(data, grouped_by=keys, name="")
        if data.grouped_by is not None:
            return self.group_statistic(call, data)
        if name in ("items", "values") and data.keys and data.items:
            pairs = [Value(items=list(pair)) for pair in zip(data.keys, data.items, strict=True)]
            return Value(items=pairs if name == "items" else data.items)
        if name == "enumerate" and data.items:
            return Value(items=[Value(items=[Value(), item]) for item in data.items])
        if name == "append" and first and data.items is not None:
            data.become(Value(history=call.history, items=[*data.items, first]))
        elif name in ("remove", "extend", "insert", "update"):
            data.items = data.keys = None
        if name in ("concat", "concatenate", "vstack", "hstack") and first and first.items:
            return self.concatenate(first.items)
        if name == "fillna":
            return replace(data, history=call.history | self.imputed(data, call.history), name="")
        if name in _CONVERSIONS:
            return replace(data, history=call.history, name="", constant=...)
        if name[:1].isupper() and name not in _KEEP_ROWS:  # an estimator, or another object
            return Value(history=call.history, name=name, items=call.arguments)
        rows, history = data.rows, call.history
        if name not in _KEEP_ROWS:
            rows = select(rows, "subset")
        with_replacement = call.flag("replace") is True or (
            name == "resample" and call.owner.is_module and "replace" not in call.options
        )
        if name in ("sample", "resample") and with_replacement:
            history |= {self.operation("resample", name, call.place, rows)}
        columns = data.columns if name in ("dropna", "drop_duplicates", "sample") else None
        predicted_by = data.predicted_by if name in _KEEP_ROWS else None
        return Value(rows, history, name, columns=columns, predicted_by=predicted_by)

    def imputed(self, table: Value, history: frozenset[Operation]) -> frozenset[Operation]:
        """Treat a comparison that selects the imputed values, as in `y == 1`, as a grouping."""
        comparisons = (o for o in history - table.history if o.action == "compare")
        return frozenset(replace(o, action="group mean") for o in comparisons)

    def without(self, table: Value, dropped: Value) -> Value:
        """Return the table without these columns."""
        names = dropped.names()
        if names is None:
            return table.with_unknown_columns(dropped)
        known = table.columns or Columns()
        return table.with_columns(replace(known, dropped=known.dropped | names))

    def store(self, table: Value, key: object, value: Value) -> None:
        """Record `table[key] = value`, so that the value's history goes with that column."""
        column = key if isinstance(key, str) else None
        if value.predicted_by and column is None:  # the folds' predictions, gathered in one array
            table.become(value)
        table.history |= {replace(o, column=column) for o in value.history - table.history}

    def group_statistic(self, call: Call, groups: Value) -> Value:
        """Return a statistic by group. It is a leak if it later turns out to involve the target."""
        history = groups.history
        # A statistic of earlier rows only is how a time series is encoded properly.
        uses_own_row = not re.search("shift|lag|diff", ast.unparse(call.node))
        if call.name in ("transform", "mean", "median", "agg") and groups.column and uses_own_row:
            operation = self.operation("group mean", "groupby", call.place, groups.rows)
            inputs = frozenset([groups.column, *(groups.grouped_by or ())])
            history |= {replace(operation, inputs=inputs)}
        return Value(groups.rows, history)

    def concatenate(self, parts: list[Value]) -> Value:
        """Join tables. Whatever was resampled in one part now counts as part of the whole."""
        rows = parts[0].rows
        if any(part.rows != rows for part in parts):
            rows = select((), "source")
        history = frozenset(
            replace(operation, rows=rows) if operation.action == "resample" else operation
            for operation in combined_history(parts)
        )
        return Value(rows, history)
