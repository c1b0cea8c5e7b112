"""What programs may rely on, as data. `python -m tests.formats.interface` prints it."""

import dataclasses
import importlib
import inspect
import json
import re
from pathlib import Path

import typer

from kit.cli import app

MODULES = "data errors leakage lesson metrics models plots postprocess selection simulate splits"
PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
# Users construct these. The other data classes are results.
CONSTRUCTED = {"ChallengeData", "Cohort", "Entry", "Estimate", "Variant"}


def public_objects():
    modules = [importlib.import_module(f"kit.{name}") for name in MODULES.split()]
    return {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}


def arguments(function):
    """The names that can be given by position, in order, and each argument's default."""
    parameters = inspect.signature(function).parameters.values()
    return {
        "positional": [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD],
        "defaults": {p.name: _default(p) for p in parameters},
    }


def _default(parameter):
    if parameter.default is parameter.empty:
        return "any" if parameter.kind == parameter.VAR_KEYWORD else "required"
    return getattr(parameter.default, "__name__", repr(parameter.default))


def _members(cls):
    """A data class's fields and methods that the page lists beside it."""
    name = cls.__name__
    lines = " ".join(line for line in PAGE.splitlines() if re.search(rf"\b{name}\b", line))
    members = dict.fromkeys([*(field.name for field in dataclasses.fields(cls)), *vars(cls)])
    is_json = name in ("Finding", "Check")  # every field is a key of the JSON
    return [m for m in members if m[0] != "_" and (is_json or re.search(rf"\.{m}\b", lines))]


def python_interface():
    found = {}
    for name, thing in public_objects().items():
        is_result = dataclasses.is_dataclass(thing) and thing.__name__ not in CONSTRUCTED
        takes_arguments = callable(thing) and not is_result and not name.endswith("Error")
        found[name] = arguments(thing) if takes_arguments else {}
        for member in _members(thing) if dataclasses.is_dataclass(thing) else []:
            value = getattr(thing, member, None)
            found[f"{name}.{member}"] = arguments(value) if callable(value) else {}
        if hasattr(thing, "fit"):
            found[f"{name}.fit"] = arguments(thing.fit)
    return found


def command_interface(command=None, path="kit"):
    """The same for each command: its arguments in order, and each flag's default."""
    command = command or typer.main.get_command(app)
    flags = {
        flag: "required" if option.required else str(option.default)
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("-")
    }
    places = [p for p in command.params if p.param_type_name == "argument"]
    names = [f"argument {number}" for number, _ in enumerate(places, 1)]
    flags |= {
        n: "required" if p.required else str(p.default) for n, p in zip(names, places, strict=True)
    }
    found = {path: {"positional": names, "defaults": flags}}
    for name, inner in getattr(command, "commands", {}).items():
        found |= command_interface(inner, f"{path} {name}")
    return found


def interface():
    return python_interface() | command_interface()


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in interface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
