"""A learner's own copy of the lessons, and JupyterLab on it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import nbformat

from kit.course.blanks import for_practice
from kit.course.questions import as_master
from kit.files import write_text
from kit.notebook.chapters import Chapter
from kit.notebook.kernel import THIS_PYTHON


def copy_lessons(lessons: Sequence[Chapter], folder: Path) -> list[Path]:
    """Write the lessons that the folder lacks, and return them. Nothing there is touched."""
    written = []
    for lesson in lessons:
        path = folder / lesson.path.name
        if not os.path.lexists(path):
            notebook = for_practice(as_master(lesson.notebook, lesson.name), lesson.given)
            write_text(path, nbformat.writes(notebook) + "\n")
            written.append(path)
    return written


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
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *options,
    ]
    with tempfile.TemporaryDirectory(prefix="kit-") as scratch:
        # Another environment's `python3` kernel, which has no kit, must not win over this one.
        write_text(Path(scratch, "kernels", "python3", "kernel.json"), THIS_PYTHON.to_json())
        paths = os.pathsep.join(filter(None, [scratch, os.environ.get("JUPYTER_PATH")]))
        server = subprocess.Popen(command, env=os.environ | {"JUPYTER_PATH": paths})
        while server.poll() is None:
            with suppress(KeyboardInterrupt):  # the server gets Ctrl-C too, and asks what to do
                server.wait()
        return server.returncode
