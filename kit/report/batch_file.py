"""Read a batch file, which gives one set of parameter values for each report, and name the sets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from kit.errors import InputError, did_you_mean
from kit.files import unique_name
from kit.notebook.chapters import redactor_for
from kit.notebook.parameter_values import read_document
from kit.report.request import FRONT_MATTER, NAME, Request

MAX_ROWS = 10_000


@dataclass(frozen=True)
class ParameterSet:
    """The name, the folder and the parameter values of one report in a batch."""

    name: str  # as the index shows it
    folder: str  # unique within the batch, and a valid name on every operating system
    values: dict[str, Any]  # as the index shows them, without secrets
    given: dict[str, Any]  # as the notebooks receive them


def read_batch(request: Request, file: Path, note: Callable[[str], None]) -> list[ParameterSet]:
    """Return the parameter sets in a batch file.

    Raise InputError if a heading is not a parameter, or if no set is valid. Otherwise an invalid
    value fails only its own report, later. `note` receives each guess about the file's format.
    """
    written, notes = read_sets(request, file)
    headings = dict.fromkeys(heading for values in written for heading in values)
    known = [*_parameter_types(request, headings), NAME, *FRONT_MATTER]
    names = {heading: _parameter_name(heading, known) for heading in headings}
    sets = [{names[heading]: value for heading, value in values.items()} for values in written]
    hide = redactor_for(request.chapters({**request.values, **sets[0]}), request.values, *sets).hide
    for text in notes:
        note(hide(f"{file}: {text}"))
    for name in names.values():
        if name not in known:
            hint = did_you_mean(name, known) or f" Their parameters are: {', '.join(known)}."
            raise InputError(f"{file}: none of these notebooks has a parameter {name!r}.{hint}")
    errors = []
    for values in sets:
        try:
            request.prepare(values)
            return name_rows(sets, hide)
        except InputError as error:
            errors.append(error)
    raise InputError(f"No set in {file} can run. The error in the first set is: {errors[0]}")


def _parameter_types(request: Request, headings: Iterable[str]) -> dict[str, str]:
    """Return the type of each parameter in the notebooks that a row with these headings runs."""
    hints = {_parameter_name(name, ["data", "target"]): None for name in headings}
    chapters = request.chapters({**request.values, **hints})
    return {p.name: p.type for chapter in chapters for p in chapter.parameters.values()}


def read_sets(request: Request, path: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the sets in a table or in a YAML or JSON list, and the table reader's notes.

    Missing values are left out. Cells stay text until their type is known. The exception is
    floats, which may have a decimal comma that the table reader must interpret.
    """
    notes = []
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        sets = read_document(path)
        if not isinstance(sets, list) or not all(isinstance(item, dict) for item in sets):
            raise InputError(
                f"{path} should hold a list of parameter sets, with lines such as '- seed: 1'."
            )
    else:
        from kit.data import read_table

        first = read_table(path)
        types = _parameter_types(request, first)
        floats = [name for name in types if types[name].startswith("float")]
        text = [heading for heading in first if _parameter_name(heading, types) not in floats]
        # A float column that contains a word stays text, so that the error names the parameter.
        table = read_table(path, text=[*text, *first.attrs["strays"]], verbatim=True)
        notes = table.attrs["notes"]
        sets = table.astype(object).where(table.notna(), None).to_dict("records")
    if not 0 < len(sets) <= MAX_ROWS:
        raise InputError(f"{path} has {len(sets):,} parameter sets; a batch takes 1 to 10,000.")
    filled = [{str(k): v for k, v in item.items() if v not in (None, "")} for item in sets]
    return filled, notes


def _parameter_name(heading: str, known: Collection[str]) -> str:
    """Return the known name that a heading such as "Images per patient" means, or the heading."""
    if heading in known:
        return heading
    by_key = {name.casefold(): name for name in known}
    if "ids" in known:
        by_key.setdefault("id", "ids")  # The command-line option is spelled --id.
    return by_key.get(re.sub(r"[\s_-]+", "_", heading.strip(" -")).casefold(), heading)


def name_rows(given: Sequence[dict[str, Any]], hide: Callable[[Any], Any]) -> list[ParameterSet]:
    """Give each parameter set a name and a folder.

    The name is the set's `name` or `title`, or else as many of its values as distinguish it from
    the other sets. Its position is not used, so a report keeps its folder when rows are added or
    sorted. `hide` removes the secrets from a value.
    """
    sets = [{name: hide(value) for name, value in values.items()} for values in given]
    varying = varying_parameters(sets)
    labels = [[_label(key, values) for key in varying or values] for values in sets]
    prefix_counts = Counter(tuple(parts[: n + 1]) for parts in labels for n in range(len(parts)))
    rows: list[ParameterSet] = []
    taken = {"executed", "failed"}  # A single report in the same folder uses these names.
    for values, with_secrets, parts in zip(sets, given, labels, strict=True):
        prefixes = (tuple(parts[:n]) for n in range(1, len(parts)))
        unique = next((prefix for prefix in prefixes if prefix_counts[prefix] == 1), ())
        description = ", ".join(filter(None, unique)) or ", ".join(filter(None, parts))
        name = str(values.get(NAME) or values.get("title") or description or "defaults")
        name = unicodedata.normalize("NFC", name)  # A combining accent would become a dash.
        stem = re.sub(r"[\W_]+", "-", name.casefold())[:60].strip("-") or "report"
        folder = unique_name(stem, taken)
        taken.add(folder)
        rows.append(ParameterSet(name, folder, values, with_secrets))
    return rows


def varying_parameters(sets: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the names of the parameters whose values are not the same in every set."""
    names = dict.fromkeys(name for values in sets for name in values if name != NAME)
    return [name for name in names if any(s.get(name) != sets[0].get(name) for s in sets)]


def format_value(value: Any) -> str:
    """Return a value as text, with commas between the items of a list."""
    return ", ".join(map(format_value, value)) if isinstance(value, list) else str(value)


def _label(key: str, values: Mapping[str, Any]) -> str:
    """Return the part of a report's name for one parameter, such as "seed 3" or a table's name."""
    if key not in values:
        return ""
    text = format_value(values[key])
    return PurePath(text.removesuffix(".gz")).stem if key == "data" else f"{key} {text}"
