"""Find and read notebooks, and give each one the parameter values that it declares."""

import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from kit.errors import InputError, did_you_mean
from kit.files import unique_name
from kit.notebook.builtin import lessons, notebooks_folder, table_chapters
from kit.notebook.cells import is_parameters
from kit.notebook.parameters import Parameter, read_parameters, resolve
from kit.notebook.redaction import Redactor


@dataclass(frozen=True)
class Chapter:
    """A notebook that has been read, together with the values that it will run with."""

    name: str  # the file's stem, made unique within a report
    path: Path
    notebook: NotebookNode
    parameters: dict[str, Parameter]
    folder: Path  # the working directory: the notebook's folder, or the current one if built in
    builtin: bool = False  # whether the notebook ships with the kit
    given: dict[str, Any] = field(default_factory=dict)  # the values that the user has set

    @property
    def settings(self) -> Mapping[str, Any]:
        """The `kit` section of the notebook's metadata. docs/report.md lists its keys."""
        return self.notebook.metadata.get("kit", {})

    @property
    def paths(self) -> list[str]:
        """The names of the parameters that the metadata declares to be files or folders."""
        return [*self.settings.get("paths", []), *self.settings.get("folders", [])]

    @property
    def shares_kernel(self) -> bool:
        """Whether the metadata names a kernel to share with other notebooks."""
        return bool(self.settings.get("kernel"))

    @property
    def kernel(self) -> tuple[object, ...]:
        """A key that is equal for the chapters that must run in the same kernel.

        It includes the folder, because a kernel has only one working directory.
        """
        if self.shares_kernel:
            return str(self.settings["kernel"]), self.folder, self.builtin
        return (self.name,)

    @property
    def values(self) -> dict[str, Any]:
        """The value of each parameter, or its source text if only a run can tell its value."""
        source = next((cell.source for cell in self.notebook.cells if is_parameters(cell)), "")
        defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        return defaults | resolve(source, self.given)

    @property
    def title(self) -> str:
        """The notebook's opening heading without its number, or else the name of its file."""
        first = next((c.source for c in self.notebook.cells if c.cell_type == "markdown"), "")
        heading = re.match(r"\s*# +(?:(?:Lesson +)?\d+ *[.:·–—-] +)?(.+)", first)
        return heading[1].strip() if heading else self.path.stem.replace("_", " ")


def redactor_for(chapters: Sequence[Chapter], *more: Mapping[str, Any]) -> Redactor:
    """Return a redactor for the secrets in the chapters' values and defaults, and in `more`."""
    defaults = [replace(chapter, given={}).values for chapter in chapters]
    sets = [*(chapter.values for chapter in chapters), *defaults, *more]
    declared = [name for chapter in chapters for name in chapter.settings.get("secrets", [])]
    return Redactor.of((item for values in sets for item in values.items()), declared)


def choose(wanted: Sequence[str | Path]) -> list[Chapter]:
    """Return a chapter for each wanted notebook, or for every lesson if `wanted` is empty.

    An item is a lesson's number or name, the path of a notebook or a folder, or a glob pattern.
    """
    paths = [path for item in wanted for path in _locate(str(item))] if wanted else lessons()
    if not paths:
        raise InputError(f"There are no lessons in {notebooks_folder()}. Install the kit again.")
    chapters: list[Chapter] = []
    for path in dict.fromkeys(path.resolve() for path in paths):
        name = unique_name(path.stem, (chapter.name for chapter in chapters))
        chapters.append(_load_chapter(name, path))
    return chapters


def _locate(item: str) -> list[Path]:
    """Return the paths of the notebooks that one command-line argument refers to."""
    path, known = Path(item).expanduser(), lessons()
    for lesson in known:
        if item == lesson.stem or (item.isdecimal() and int(item) == int(lesson.name[:2])):
            return [lesson]
    if path.is_file():
        return [path]
    # The shells on Windows do not expand glob patterns, so that is done here.
    found = path.glob("*.ipynb") if path.is_dir() else path.parent.glob(path.name)
    if notebooks := sorted(found):
        return notebooks
    numbers = ", ".join(lesson.name[:2] for lesson in known)
    hint = did_you_mean(path.stem, [lesson.stem for lesson in known])
    raise InputError(f"{item!r} is neither a notebook nor a lesson ({numbers}).{hint}")


def read_notebook(path: Path) -> NotebookNode:
    """Read a notebook of any format version, and return it in the current format.

    Raise InputError if the file cannot be read or is not a valid notebook.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        with warnings.catch_warnings(action="ignore"):  # nbformat warns as it repairs cell IDs.
            saved = nbformat.reader.reads(text)
            notebook = nbformat.v4.upgrade(nbformat.convert(saved, 4))
            notebook = nbformat.validator.normalize(notebook)[1]
            nbformat.validate(notebook, relax_add_props=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{path} is not a Jupyter notebook ({cause}).") from None
    return nbformat.from_dict(json.loads(json.dumps(notebook)))


def _load_chapter(name: str, path: Path) -> Chapter:
    """Read a Python notebook and its parameters cell, and return it as a chapter."""
    notebook = read_notebook(path)
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise InputError(f"{path} is written in {language}. The kit runs only Python notebooks.")
    tagged = [cell for cell in notebook.cells if is_parameters(cell)]
    if len(tagged) > 1:
        raise InputError(f"{path} has {len(tagged)} cells tagged 'parameters'. Join them into one.")
    try:
        parameters = read_parameters(tagged[0].source) if tagged else {}
    except SyntaxError as error:
        raise InputError(f"{path}, parameters cell, line {error.lineno}: {error.msg}.") from None
    builtin = path in (*lessons(), *table_chapters())
    folder = Path.cwd() if builtin else path.parent
    return Chapter(name, path, notebook, parameters, folder, builtin)


def with_values(chapters: Sequence[Chapter], values: Mapping[str, Any]) -> list[Chapter]:
    """Return the chapters, each with those of the `values` that it has a parameter for.

    Raise InputError if no chapter has a parameter for a value, or if a value has the wrong type.
    """
    known = sorted({name for chapter in chapters for name in chapter.parameters})
    for name in values:
        if name not in known:
            listed = ", ".join(known) or "none"
            hint = did_you_mean(name, known) or f" Their parameters are: {listed}."
            raise InputError(f"None of these notebooks has a parameter {name!r}.{hint}")
    ready = []
    for chapter in chapters:
        taken = {name: value for name, value in values.items() if name in chapter.parameters}
        try:
            given = {name: _checked_value(chapter, name, value) for name, value in taken.items()}
        except InputError as error:
            raise InputError(redactor_for(chapters, values).hide(str(error))) from None
        ready.append(replace(chapter, given=given))
    return ready


def _checked_value(chapter: Chapter, name: str, raw: Any) -> Any:
    """Convert a value to its parameter's type, and make a path valid in the chapter's folder."""
    value = chapter.parameters[name].convert(raw)
    if chapter.builtin and name == "seed" and value < 0:
        raise InputError(f"Parameter seed takes a whole number from 0 up, not {value}.")
    if name in chapter.paths and value:
        return _checked_path(chapter, name, str(Path(value).expanduser()))
    # If the notebook declares no paths, any value with a dot or a slash may be one.
    is_path = not chapter.paths and isinstance(value, str) and re.search(r"[./\\]", value)
    return _reachable_path(value, chapter.folder) if is_path else value


def _checked_path(chapter: Chapter, name: str, typed: str) -> str:
    """Return the value of a declared path parameter. Raise InputError if the path is unusable."""
    value = _reachable_path(typed, chapter.folder)
    path = named_path(value, chapter.folder)
    if not path:
        raise InputError(f"Parameter {name}: there is no file or folder {typed!r}.")
    if path.is_dir() and name not in chapter.settings.get("folders", []):
        raise InputError(f"Parameter {name}: {typed!r} is a folder. Name a file in it.")
    return value


def _reachable_path(value: str, folder: Path) -> str:
    """Make a path absolute if it exists and the notebook runs in a different `folder`.

    The user types paths relative to the current folder. Any other value is returned unchanged.
    """
    path = named_path(value, Path.cwd())
    return str(path) if path and folder != Path.cwd() else value


def named_path(value: Any, folder: Path) -> Path | None:
    """Return the existing file or folder that a value names relative to `folder`, or None."""
    if not isinstance(value, str) or not value.strip("/\\ "):
        return None
    # Unlike `Path.exists`, `os.path.exists` accepts text that is too long to be a path.
    return folder / value if os.path.exists(folder / value) else None  # noqa: PTH110
