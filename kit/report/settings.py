"""Values as the user gives them: in `-p` options, or in a YAML, JSON or TOML file."""

import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from kit.errors import InputError


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """The values of `-p NAME=VALUE` options, still as text."""
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or not name.strip():
            raise InputError(f"-p takes NAME=VALUE, as in -p seed=1, not {assignment!r}.")
        values[name.strip()] = value
    return values


def read_document(path: Path) -> Any:
    """What a YAML, JSON or TOML file holds."""
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        if path.suffix.lower() == ".toml":
            return tomllib.loads(text)
        if path.suffix.lower() == ".json":
            return json.loads(text)
        # Everything stays text until its type is known: YAML reads 010 as 8 and NO as false.
        return yaml.load(text, yaml.BaseLoader) or {}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {' '.join(str(error).split())}") from None


def read_values(path: Path) -> dict[str, Any]:
    """The names and values in a YAML, JSON or TOML file."""
    values = read_document(path)
    if not isinstance(values, dict):
        raise InputError(f"{path} should hold names and values, one a line, such as 'seed: 1'.")
    return values
