"""Running one notebook through papermill."""

import copy
import logging
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import NotebookExecutionManager
from papermill.parameterize import parameterize_notebook

from kit.report.kernels import Kernel
from kit.report.limits import CountingClient, Limits
from kit.report.runs import INTERRUPTED, Failure, Run

INJECTED = "injected-parameters"
_QUIET = logging.Logger("kit.report.kernel", logging.CRITICAL)  # a Failure says it better


def run_notebook(
    notebook: NotebookNode,
    values: Mapping[str, Any],
    *,
    folder: Path,
    timeout: float,
    cores: int = 1,
    import_from_folder: bool = True,
    on_progress: Callable[[float], None] = lambda share: None,
    stop: threading.Event | None = None,
    limits: Limits | None = None,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Run a copy of the notebook in `folder`, for at most `timeout` seconds or until `stop` is set.

    Safe to call from several threads. Whatever happens, no process is left behind.
    """
    notebook = _prepared(notebook, values)
    book = NotebookExecutionManager(notebook, progress_bar=False, autosave_cell_every=0)
    started, finished = time.monotonic(), threading.Event()
    current, cause = -1, ""

    def on_cell_start(cell: NotebookNode, cell_index: int) -> None:
        nonlocal current
        if cell.cell_type == "code":
            current = cell_index
        on_progress(cell_index / len(notebook.cells))

    def watch() -> None:
        nonlocal cause
        while not finished.wait(0.25):
            kernel.look()
            if stop and stop.is_set():
                cause = INTERRUPTED
            elif time.monotonic() - started > timeout:
                cause = f"still running after {timeout:g} seconds (--timeout allows more)"
            elif limits:
                cause = cause or limits.exceeded(kernel, client.bytes_received, [folder, log])
            if cause:
                kernel.kill()

    with tempfile.TemporaryDirectory(prefix="kit-", ignore_cleanup_errors=True) as scratch:
        kernel, log = Kernel(Path(scratch), cores), Path(scratch, "log")
        client = CountingClient(
            book,
            km=kernel.manager,
            log=_QUIET,
            startup_timeout=300,
            extra_arguments=[f"--InteractiveShellApp.ignore_cwd={not import_from_folder}"],
            on_cell_start=on_cell_start,
            on_cell_executed=lambda **_: kernel.look(),
        )
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        book.notebook_start()
        try:
            with log.open("wb") as stderr:
                client.execute(
                    cwd=str(folder),
                    env={**kernel.environment, **(environment or {})},
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                    cleanup_kc=True,
                )
            cause = ""  # it finished, even if the time ran out while the kernel shut down
        except DeadKernelError:
            cause = cause or "the kernel died (out of memory, a crash, or a call to exit)"
        except (RuntimeError, OSError) as error:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            cause = cause or f"the kernel failed: {error}. {last_words}".strip()
        finally:
            finished.set()
            watcher.join()
            kernel.kill()
        book.notebook_complete()
    return Run(notebook, time.monotonic() - started, _failure(notebook, current, cause))


def _prepared(source: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    notebook = copy.deepcopy(source)
    notebook.metadata.papermill = {"parameters": {}}
    # A notebook that papermill has run before still holds that run's values.
    notebook.cells = [c for c in notebook.cells if INJECTED not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    if not values:
        return notebook
    return parameterize_notebook(notebook, dict(values), kernel_name="python3", language="python")


def _failure(notebook: NotebookNode, index: int, cause: str) -> Failure | None:
    # papermill raises nothing here for a cell's exception, and elsewhere forgives sys.exit(0).
    name = ""
    if not cause and notebook.metadata.papermill["exception"]:
        errors = [out for out in notebook.cells[index].outputs if out.output_type == "error"]
        name, message = (errors[-1].ename, errors[-1].evalue) if errors else ("Error", "unknown")
        cause = {
            "SystemExit": f"it called sys.exit({message}) before the notebook's end",
            "InputError": message,
        }.get(name, f"{name}: {message}".removesuffix(": "))
    if not cause:
        return None
    if index < 0:
        return Failure(cause)
    number = sum(INJECTED not in cell.metadata.tags for cell in notebook.cells[: index + 1])
    return Failure(cause, number, notebook.cells[index].source, bad_input=name == "InputError")
