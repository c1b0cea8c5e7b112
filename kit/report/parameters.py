"""A notebook's parameters: read from its cell, and checked before anything runs."""

import ast
import io
import re
import tokenize
from dataclasses import dataclass
from typing import Any

from kit.errors import InputError
from kit.report.conversion import convert


@dataclass(frozen=True)
class Parameter:
    """One assignment in the cell tagged `parameters`."""

    name: str
    type: str  # as an annotation, such as "list[float]" or "int | None"
    default: Any  # the source text, if the default is computed
    meaning: str

    def convert(self, value: Any) -> Any:
        """The value in this parameter's type, from text or from data read out of a file."""
        try:
            return convert(value, ast.parse(self.type, mode="eval").body)
        except ValueError as wanted:
            raise InputError(f"Parameter {self.name} takes {wanted}, not {value!r}.") from None


def read_parameters(source: str) -> dict[str, Parameter]:
    """The parameters that a cell assigns. Comments above or beside each give its meaning."""
    source = re.sub(r"(?m)^[%!].*", "", source)  # IPython's magics
    statements = ast.parse(source).body
    comments = {
        token.start[0]: token.string.lstrip("#").strip()
        for token in tokenize.generate_tokens(io.StringIO(source).readline)
        if token.type == tokenize.COMMENT and not re.match(r"# *(noqa|type:)", token.string)
    }
    parameters, previous_end = {}, 0
    for statement in statements:
        first, last = statement.lineno, statement.end_lineno or statement.lineno
        while first - 1 > previous_end and first - 1 in comments:
            first -= 1
        previous_end = last
        match statement:
            case ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value):
                declared = ast.unparse(annotation).strip("'")
            case ast.Assign([ast.Name(name)], value):
                declared = ""
            case _:
                continue
        try:
            default = ast.literal_eval(value)
            inferred = _type_of(default)
        except (ValueError, TypeError):
            default, inferred = ast.unparse(value), "Any"
        meaning = " ".join(comments[line] for line in range(first, last + 1) if line in comments)
        parameters[name] = Parameter(name, declared or inferred, default, meaning)
    return parameters


def _type_of(default: Any) -> str:
    if isinstance(default, list | tuple):
        kinds = {_type_of(item) for item in default}
        kinds = {"float"} if kinds == {"int", "float"} else kinds
        return f"list[{kinds.pop() if len(kinds) == 1 else 'Any'}]"
    return "Any" if default is None else type(default).__name__
