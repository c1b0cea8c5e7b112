"""Decide which statements of a notebook matter for its scores, and run them one at a time."""

import ast
from collections.abc import Iterator

from kit.leakage.notebook.known_calls import CROSS_VALIDATION, METRIC, PREDICT
from kit.leakage.notebook.source import Cell, Place

ON_ERROR = "_kit_statement_failed"  # the built-in name of the function that records a failure
_MODEL_CALLS = {"fit", "score", "evaluate", *PREDICT, *CROSS_VALIDATION}
_CHANGING_CALLS = {"fit", "partial_fit", "fit_transform", "pop", "insert", "append", "add"}
_PLOTTING_MODULES = {"plt", "sns", "px", "msno", "pyplot", "seaborn"}
_PLOTTING_METHODS = {"plot", "hist", "boxplot", "show", "savefig", "scatter_matrix"}


def _called_names(node: ast.AST) -> Iterator[str]:
    """Yield the name of every function and method that is called inside a node."""
    for call in ast.walk(node):
        if isinstance(call, ast.Call):
            yield getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _calls(node: ast.AST, functions: set[str]) -> bool:
    """Whether a metric, or one of these functions or methods, is called inside a node."""
    return any(name in functions or METRIC.fullmatch(name) for name in _called_names(node))


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _changed_in_place(statement: ast.stmt, by_function: dict[str, set[str]]) -> set[str]:
    """Return the variables that a statement may change. `by_function` says so for each function."""
    changed: set[str] = set()
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(owner, _, context) | ast.Attribute(owner, _, context):
                if not isinstance(context, ast.Load):
                    changed |= _names(owner)
            case ast.Call(ast.Attribute(owner, method), _, keywords):
                if method in _CHANGING_CALLS or any(k.arg == "inplace" for k in keywords):
                    changed |= _names(owner)
            case ast.Call(ast.Name(name)) if by_function.get(name):
                changed |= by_function[name] | _names(node)  # it may change its arguments
    return changed


def _assigned_names(statement: ast.stmt) -> set[str]:
    """Return the variables that a statement assigns.

    Imports do not count. If a failed import matters, a needed statement fails as well.
    """
    assigned = set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                assigned.add(name)
    return assigned


def _overwritten_names(statement: ast.stmt) -> set[str]:
    """Return the variables whose earlier value a plain assignment makes irrelevant."""
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return {target.id for target in targets if isinstance(target, ast.Name)}


def _read_names(statement: ast.stmt) -> set[str]:
    """Return the variables that a statement reads, apart from its own loop variables."""
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    loops = [node for node in ast.walk(statement) if isinstance(node, ast.For | ast.comprehension)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    return read.difference(*(_names(loop.target) for loop in loops))


def needed_for_scores(cells: list[Cell], known_scores: list[Place]) -> set[Place]:
    """Return the top-level statements on which some score depends, by their first line.

    This works backwards from the scores, and adds each statement that changes a variable which a
    needed statement reads.
    """
    statements = [(cell.number, each) for cell in cells for each in cell.tree.body]
    scorers = {"score", "evaluate", *CROSS_VALIDATION}
    by_function: dict[str, set[str]] = {}
    for function in (each for _, each in statements if isinstance(each, ast.FunctionDef)):
        # What it creates itself, such as a figure, it may change freely.
        own = _assigned_names(function) - {parameter.arg for parameter in function.args.args}
        by_function[function.name] = _changed_in_place(function, by_function) - own
        if _calls(function, scorers):
            scorers.add(function.name)
    needed: set[Place] = set()
    variables: set[str] = set()
    for number, statement in reversed(statements):
        lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
        scores = not isinstance(statement, ast.FunctionDef) and (
            _calls(statement, scorers)
            or any(place.cell == number and place.line in lines for place in known_scores)
        )
        changed = _assigned_names(statement) | _changed_in_place(statement, by_function)
        if scores or changed & variables:
            needed.add(Place(number, statement.lineno))
            variables -= _overwritten_names(statement)
            variables |= _read_names(statement)
    return needed


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """Divide an import, so that one name which no longer exists does not lose the others."""
    if not isinstance(statement, ast.ImportFrom):
        return [statement]
    parts = [ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names]
    return [ast.copy_location(part, statement) for part in parts]


class RunEachStatement(ast.NodeTransformer):
    """Rewrites a cell so that it skips drawing, and continues after a statement that fails."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """Replace a statement that only draws, since nobody sees the audit's figures."""
        draws = _names(node) & _PLOTTING_MODULES or set(_called_names(node)) & _PLOTTING_METHODS
        if draws and not _calls(node, _MODEL_CALLS):
            return ast.copy_location(ast.Pass(), node)
        return node

    def visit_Module(self, node: ast.Module) -> ast.Module:
        """Wrap each top-level statement in a `try` that records its error."""
        self.generic_visit(node)
        node.body = [part for statement in node.body for part in _one_name_each(statement)]
        for index, statement in enumerate(node.body):
            if getattr(statement, "module", None) == "__future__":  # it must come first, unwrapped
                continue
            template = f"try: pass\nexcept (Exception, SystemExit) as _error: {ON_ERROR}(_error)"
            (wrapper,) = ast.parse(template).body
            assert isinstance(wrapper, ast.Try)
            for part in ast.walk(wrapper):
                ast.copy_location(part, statement)
            wrapper.body = [statement]
            node.body[index] = wrapper
        return node
