"""Copy the lessons into a learner's folder, and open them in JupyterLab."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import nbformat

from kit.course.questions import as_master
from kit.course.student_copy import GLOSSARY, for_practice
from kit.errors import InputError
from kit.files import write_text
from kit.lesson.progress import forget_results
from kit.notebook.builtin import lessons as packaged_lessons
from kit.notebook.builtin import notebooks_folder
from kit.notebook.cells import is_parameters
from kit.notebook.chapters import Chapter, read_notebook
from kit.notebook.kernel import THIS_PYTHON
from kit.notebook.parameters import read_parameters, with_defaults

# These settings open the glossary as a rendered page, and turn off the pop-up about news.
_SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
}


def own_folder() -> Path:
    """Return the default folder for the copies: this one if it holds some, or else ``lessons``."""
    holds_copies = any(Path(lesson.name).exists() for lesson in packaged_lessons())
    return Path() if holds_copies and Path.cwd() != notebooks_folder() else Path("lessons")


def split_arguments(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """Split command-line words into the learner's folder, if any, and JupyterLab's options.

    >>> split_arguments(["--port", "9000", "--no-browser", "mine"])
    ('mine', ['--port', '9000', '--no-browser'])
    """
    folders: list[str] = []
    options: list[str] = []
    before = ""
    for word in words:
        if word.startswith("-") or _takes_value(before):
            options.append(word)
        else:
            folders.append(word)
        before = word
    if len(folders) > 1:
        raise InputError(f"kit lab takes one folder, not {' and '.join(map(repr, folders))}.")
    return next(iter(folders), None), options


def _takes_value(word: str) -> bool:
    """Return whether a word is an option of JupyterLab whose value is the next word."""
    if not word.startswith("-") or "=" in word:
        return False
    from jupyterlab.labapp import LabApp  # This import is slow and seldom needed.

    return word.lstrip("-") not in LabApp.flags


def copy_lessons(
    lessons: Sequence[Chapter], folder: Path, install: str | None = None
) -> list[Path]:
    """Write the lessons that the folder lacks, and return their paths. No file is overwritten."""
    written = []
    for lesson in lessons:
        path = folder / lesson.path.name
        if not os.path.lexists(path):
            master = as_master(lesson.notebook, lesson.name)
            notebook = for_practice(master, lesson.given, install=install)
            forget_results(path)
            write_text(path, nbformat.writes(notebook) + "\n")
            written.append(path)
    if not os.path.lexists(folder / GLOSSARY):
        write_text(folder / GLOSSARY, (notebooks_folder() / GLOSSARY).read_text(encoding="utf-8"))
    return written


def set_parameters(lessons: Sequence[Chapter], folder: Path) -> list[Path]:
    """Write the given parameter values into existing copies, and return the paths that changed.

    Nothing else in a copy changes. If any copy lacks one of the parameters, no copy is changed.
    """
    changed = {}
    for lesson in lessons:
        if not lesson.given or not (path := folder / lesson.path.name).exists():
            continue
        notebook = read_notebook(path)
        cell = next(filter(is_parameters, notebook.cells), None)
        try:
            known = read_parameters(cell.source) if cell else {}
        except SyntaxError:
            known = {}
        if cell is None or not set(lesson.given) <= set(known):
            names = ", ".join(name for name in lesson.given if name not in known)
            raise InputError(f"{path} has no parameter {names}. Move it away to get a fresh copy.")
        if any(known[name].default != value for name, value in lesson.given.items()):
            cell.source = with_defaults(cell.source, lesson.given)
            changed[path] = nbformat.writes(notebook) + "\n"
    for path, text in changed.items():
        write_text(path, text)
    return list(changed)


def quick_copies(folder: Path) -> list[Path]:
    """Return the copies in the folder whose parameter `quick` is set."""
    found = []
    for lesson in packaged_lessons():
        with suppress(InputError, SyntaxError, KeyError):  # A copy may be missing or damaged.
            cells = filter(is_parameters, read_notebook(folder / lesson.name).cells)
            if any(read_parameters(cell.source)["quick"].default for cell in cells):
                found.append(folder / lesson.name)
    return found


def open_jupyterlab(folder: Path, first: str, options: Sequence[str] = ()) -> int:
    """Run JupyterLab until the learner stops it, and return its exit status."""
    command = [
        *(sys.executable, "-m", "jupyterlab"),
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{first}",
        # JupyterLab would otherwise ask the network for news, updates and extensions.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    command += options
    with tempfile.TemporaryDirectory(prefix="kit-") as scratch:
        # This kernel takes precedence over another environment's `python3`, which may lack the kit.
        write_text(Path(scratch, "kernels", "python3", "kernel.json"), THIS_PYTHON.to_json())
        write_text(Path(scratch, "overrides.json"), json.dumps(_SETTINGS))
        command.append(f"--LabApp.app_settings_dir={scratch}")
        paths = os.pathsep.join(filter(None, [scratch, os.environ.get("JUPYTER_PATH")]))
        server = subprocess.Popen(command, env=os.environ | {"JUPYTER_PATH": paths})
        # `kill` reaches only this process. On SIGTERM the server shuts down its kernels too.
        before = signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        while server.poll() is None:
            with suppress(KeyboardInterrupt):  # The server also gets Ctrl-C, and asks what to do.
                server.wait()
        signal.signal(signal.SIGTERM, before)
        return server.returncode
