"""Follow the flow of data through a notebook's code without running it.

The reader walks through the statements once, as an interpreter would, but with a `Value` in place
of each object. A loop's body is read once, or once for each item of a literal list. Both branches
of a condition are read, and what happens in them is marked as uncertain.
"""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from kit.leakage.notebook.known_calls import Call, KnownCalls
from kit.leakage.notebook.source import Cell, Place
from kit.leakage.notebook.values import Columns, Value, combined_history, select

MOST_NESTED_CALLS = 3
MOST_ITERATIONS = 12
RETURNED = "<returned>"
_IS_MAIN = re.compile(r"__name__ == .__main__.")


class DataFlow(KnownCalls):
    """Reads the cells, and collects their `scores`."""

    def __init__(self, cells: list[Cell]) -> None:
        super().__init__()
        self.variables: ChainMap[str, Value] = ChainMap()
        self.cell_of = {node: cell.number for cell in cells for node in ast.walk(cell.tree)}
        for cell in cells:
            self.run(cell.tree.body)

    def place(self, node: ast.expr) -> Place:
        # Python attributes a method call that spans lines to the line of the method's name.
        method = node.func if isinstance(node, ast.Call) else None
        line = method.end_lineno if isinstance(method, ast.Attribute) else None
        return Place(self.cell_of[node], line or node.lineno)

    @contextmanager
    def under_condition(self, condition: Value) -> Iterator[None]:
        """Read a branch that may not be taken. What it assigns also depends on the condition."""
        was_certain, before = self.certain, dict(self.variables)
        self.certain = False
        yield
        self.certain = was_certain
        scores = frozenset(o for o in condition.history if o.action == "evaluate")
        for name, value in self.variables.maps[0].items():
            if value is not before.get(name):
                self.variables[name] = replace(value, history=value.history | scores, constant=...)

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.execute(statement)

    def execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import(names) | ast.ImportFrom(_, names):
                for alias in names:
                    name = alias.asname or alias.name.partition(".")[0]
                    self.variables[name] = Value(name=alias.name, is_module=True)
            case ast.Assign(targets, expression):
                value = self.evaluate(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.AnnAssign(target, _, ast.expr() as expression):
                self.assign(target, self.evaluate(expression))
            case ast.AugAssign(target, _, expression):
                parts = [self.evaluate(target), self.evaluate(expression)]
                self.assign(target, Value(history=combined_history(parts)))
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        table = self.evaluate(target.value)
                        table.become(self.without(table, self.evaluate(target.slice)))
            case ast.FunctionDef(name):
                self.variables[name] = Value(function=statement)
            case ast.Return(ast.expr() as expression):
                self.variables[RETURNED] = self.evaluate(expression)
            case ast.Expr(expression):
                self.evaluate(expression)
            case ast.For(target, iterable, body):
                for item in _elements(self.evaluate(iterable)):
                    self.assign(target, item)
                    self.run(body)
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                condition = self.evaluate(test)
                if _IS_MAIN.fullmatch(ast.unparse(test)):
                    self.run(body)
                elif condition.constant is not ...:
                    self.run(body if condition.constant else orelse)
                else:
                    with self.under_condition(condition):
                        self.run(body + orelse)
            case ast.With(_, body) | ast.Try(body):
                self.run(body)

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                items = value.items or []
                if len(items) != len(targets):
                    items = [Value(select(value.rows, "subset"), value.history) for _ in targets]
                for each, item in zip(targets, items, strict=True):
                    self.assign(each, item)
            case ast.Subscript(ast.Attribute(owner, "loc" | "iloc"), ast.Tuple([rows, key])):
                table = self.evaluate(owner)
                if re.search("isna|isnull", ast.unparse(rows)):
                    imputed = self.imputed(table, self.evaluate(rows).history)
                    value = replace(value, history=value.history | imputed)
                self.store(table, self.evaluate(key).constant, value)
            case ast.Subscript(owner, key):
                self.store(self.evaluate(owner), self.evaluate(key).constant, value)
            case ast.Attribute(owner, "columns"):
                self.evaluate(owner).columns = None
            case ast.Attribute(owner, name):
                self.store(self.evaluate(owner), name, value)

    def evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(constant):
                return Value(constant=constant)
            case ast.Name(name):
                # An unknown name is a built-in function, or comes from `import *`.
                return self.variables.get(name) or Value(name=name, is_module=True)
            case ast.List(elements) | ast.Tuple(elements):
                items = [self.evaluate(element) for element in elements]
                return Value(history=combined_history(items), items=items)
            case ast.Dict(keys, elements) if all(keys):
                items = [self.evaluate(element) for element in elements]
                names = [self.evaluate(key) for key in keys if key]
                return Value(history=combined_history(items), items=items, keys=names)
            case ast.Lambda():
                return Value(function=node)
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                return self.comprehension(element, loops)
            case ast.Attribute(owner, name):
                return self.attribute(self.evaluate(owner), name)
            case ast.Subscript(owner, key):
                return self.subscript(self.evaluate(owner), key)
            case ast.Call():
                return self.call(node)
        operands = [self.evaluate(n) for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
        return self.operator(node, operands, self.place(node))

    def comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> Value:
        """Return one value that stands for all the elements, and lists them if they are known."""
        self.variables = self.variables.new_child()
        sources, items = self.evaluate(loops[0].iter), []
        for source in _elements(sources):
            self.assign(loops[0].target, source)
            for loop in loops[1:]:
                self.assign(loop.target, _elements(self.evaluate(loop.iter))[0])
            items.append(self.evaluate(element))
        self.variables = self.variables.parents
        is_complete = (
            len(loops) == 1 and not loops[0].ifs and len(sources.items or []) == len(items)
        )
        return replace(items[-1], constant=..., items=items if is_complete else None)

    def attribute(self, owner: Value, name: str) -> Value:
        if owner.is_module:
            return Value(name=name, is_module=True)
        if name in ("values", "loc", "iloc"):
            return replace(owner, name=name)
        if name in ("best_estimator_", "model"):
            return owner
        if name in ("shape", "size"):
            return Value()
        # A column, or what an estimator has learned.
        return Value(owner.rows, owner.history, column=name, grouped_by=owner.grouped_by)

    def subscript(self, owner: Value, key: ast.expr) -> Value:
        """Read `owner[key]`, where the key may select rows, columns or both."""
        if isinstance(key, ast.Tuple) and len(key.elts) == 2:
            return self.take_columns(self.take_rows(owner, key.elts[0]), self.evaluate(key.elts[1]))
        index = self.evaluate(key)
        if owner.items and not owner.keys and index.constant in range(len(owner.items)):
            return owner.items[index.constant]
        if owner.name != "loc" and index.names() is not None:
            return self.take_columns(owner, index)
        return self.take_rows(owner, key)

    def take_rows(self, owner: Value, key: ast.expr) -> Value:
        if ast.unparse(key) == ":":
            return owner
        index = self.evaluate(key)
        rows = (*owner.rows, index.selects) if index.selects else select(owner.rows, "subset")
        if not (index.selects or isinstance(key, ast.Compare)):  # it may be a list of columns
            owner = owner.with_unknown_columns(index)
        return replace(owner, rows=rows, history=owner.history | index.history, items=None, name="")

    def take_columns(self, owner: Value, key: Value) -> Value:
        names = key.names()
        if names is None:
            return owner.with_unknown_columns(key)
        taken = replace(owner.with_columns(Columns(kept=names)), name="", column=None)
        if isinstance(key.constant, str):
            taken.column = key.constant
        return taken

    def call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute):
            owner, name, callee = self.evaluate(node.func.value), node.func.attr, None
        else:
            callee = self.evaluate(node.func)
            owner, name = Value(is_module=True), callee.name
        arguments = [self.evaluate(argument) for argument in node.args]
        options = {k.arg or "": self.evaluate(k.value) for k in node.keywords}
        if callee and callee.function:
            return self.call_function(callee.function, arguments, options)
        if "key" in options and (key := options["key"].function):  # as in max(values, key=...)
            options["key"] = self.call_function(key, [Value()], {})
        call = Call(name, self.place(node), owner, arguments, options, node)
        result = self.known_call(call)
        if call.flag("inplace") is True and isinstance(node.func, ast.Attribute):
            owner.become(result)
            self.assign(node.func.value, result)  # it may be one column of a table
        return result

    def call_function(
        self,
        function: ast.FunctionDef | ast.Lambda,
        arguments: list[Value],
        options: dict[str, Value],
    ) -> Value:
        """Read the body of one of the notebook's own functions, with these arguments."""
        if len(self.variables.maps) > MOST_NESTED_CALLS:
            return Value()
        names = [parameter.arg for parameter in function.args.args]
        defaults = [self.evaluate(default) for default in function.args.defaults]
        local = {name: Value() for name in names}
        local |= dict(zip(reversed(names), reversed(defaults), strict=False))
        local |= dict(zip(names, arguments, strict=False)) | options | {RETURNED: Value()}
        self.variables = self.variables.new_child(local)
        if isinstance(function, ast.Lambda):
            local[RETURNED] = self.evaluate(function.body)
        else:
            self.run(function.body)
        self.variables = self.variables.parents
        return local[RETURNED]


def _elements(iterable: Value) -> list[Value]:
    """Return the values for which the body of a loop is read."""
    known = iterable.keys or iterable.items
    return known[:MOST_ITERATIONS] if known else [Value(history=iterable.history)]
