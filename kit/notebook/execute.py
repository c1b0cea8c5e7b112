"""Run one notebook with papermill, under a time limit, and describe any failure."""

import copy
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode, v4
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from kit.notebook.cells import INJECTED, is_parameters, tags
from kit.notebook.kernel import Kernel
from kit.notebook.parameters import names_read, to_source, with_defaults
from kit.notebook.redaction import Redactor
from kit.notebook.run_result import INTERRUPTED, Failure, Run

# The client's log is silenced, because errors are reported as a `Failure`.
_QUIET = logging.Logger("kit.notebook.kernel", logging.CRITICAL)
# The objects that survive the reset belong to libraries. Freezing them saves garbage collection.
_RESET = """
import gc, os, IPython
os.chdir({folder!r})
IPython.get_ipython().reset(new_session=False)
gc.freeze()
"""


class _StartupClient(PapermillNotebookClient):
    """A papermill client that silently runs the code in `startup` before the first cell."""

    startup = ""

    def papermill_execute_cells(self) -> None:
        if self.startup:
            # Unlike a cell, an expression is not rewritten by an earlier notebook's transformers.
            expressions = {"startup": f"exec({self.startup!r}, {{}})"}
            request = self.kc.execute("", silent=True, user_expressions=expressions)
            reply = self.wait_for_reply(request)["content"]["user_expressions"]["startup"]
            if reply["status"] != "ok":
                raise RuntimeError(f"its start-up code raised {reply['ename']}: {reply['evalue']}")
        super().papermill_execute_cells()


def run_notebook(
    notebook: NotebookNode,
    values: Mapping[str, Any],
    kernel: Kernel,
    *,
    timeout: float,
    startup: str = "",
    on_progress: Callable[[float], None] = lambda share: None,
    stop: threading.Event | None = None,
) -> Run:
    """Run a copy of the notebook with the given parameter values, and return the result.

    The kernel is killed after `timeout` seconds, or when `stop` is set. An error in the notebook is
    not raised, but is returned as the `failure` of the result. Before each cell, `on_progress`
    receives the fraction of the cells that have run.

    The `startup` code runs first, and leaves no cell, output or variable behind. If the kernel has
    run a notebook before, its variables are cleared but its modules stay imported. Several threads
    may call this function at once, each with its own kernel.
    """
    notebook = _with_parameters(notebook, values)
    manager = NotebookExecutionManager(notebook, progress_bar=False, autosave_cell_every=0)
    started, finished = time.monotonic(), threading.Event()
    current, cause = -1, ""
    reply: dict[str, Any] = {}  # the kernel's answer to the last cell

    def on_cell_start(cell: NotebookNode, cell_index: int) -> None:
        """Remember which code cell is running, and report the progress."""
        nonlocal current
        if cell.cell_type == "code":
            current = cell_index
        on_progress(cell_index / len(notebook.cells))

    def on_cell_executed(execute_reply: dict[str, Any], **_: object) -> None:
        """Keep the kernel's reply, and record any process that the cell has started."""
        nonlocal reply
        reply = execute_reply["content"]
        kernel.track_processes()

    def enforce_limits() -> None:
        """Kill the kernel when the time is up or the user has interrupted the run."""
        nonlocal cause
        while not finished.wait(0.25):
            kernel.track_processes()
            if stop and stop.is_set():
                cause = INTERRUPTED
            elif time.monotonic() - started > timeout:
                cause = f"still running after {timeout:g} seconds (--timeout allows more)"
            if cause:
                kernel.kill()

    client = _StartupClient(
        manager,
        km=kernel.manager,
        log=_QUIET,
        startup_timeout=300,
        extra_arguments=[f"--InteractiveShellApp.ignore_cwd={kernel.builtin}"],
        on_cell_start=on_cell_start,
        on_cell_executed=on_cell_executed,
    )
    client.kc = kernel.channels
    client.startup = (_RESET.format(folder=str(kernel.folder)) if kernel.channels else "") + startup
    watcher = threading.Thread(target=enforce_limits, daemon=True)
    watcher.start()
    manager.notebook_start()
    crash = ""
    try:
        client.execute(**kernel.launch_options)
    except DeadKernelError:
        crash = "the kernel died (out of memory, a crash, or a call to exit)"
    except (RuntimeError, OSError) as error:
        last_line = kernel.log.read_text(errors="replace").strip().rpartition("\n")[2]
        crash = f"the kernel failed: {error}. {last_line}".strip()
    finally:
        finished.set()
        watcher.join()
        kernel.channels = client.kc
    if crash or cause:
        kernel.renew()
    manager.notebook_complete()
    # Without a crash the notebook reached its end, even if the time ran out at that moment.
    cause = (cause or crash) if crash else ""
    failure = _describe_failure(notebook, current, cause, reply)
    if failure and not failure.interrupted:  # Every caller prints the cause, so hide secrets here.
        failure = replace(failure, cause=Redactor.of(values.items()).hide(failure.cause))
    return Run(notebook, time.monotonic() - started, failure)


def _with_parameters(source: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    """Return a copy of the notebook with a cell that assigns `values`, as papermill adds one.

    papermill's own function is not used, because it turns a date into text.
    """
    notebook = v4.upgrade(copy.deepcopy(source))
    notebook.metadata.papermill = {"parameters": json.loads(json.dumps(dict(values), default=str))}
    # A notebook that papermill has run before still has a cell with the values of that run.
    notebook.cells = [cell for cell in notebook.cells if INJECTED not in tags(cell)]
    position = 0
    for index, cell in enumerate(notebook.cells):
        cell.metadata.setdefault("tags", [])
        if values and is_parameters(cell):
            position = index + 1
            # The added cell comes too late for parameters that are derived from the values.
            if names_read(cell.source) & values.keys():
                cell.source = with_defaults(cell.source, values)
    if values:
        lines = [f"{name} = {to_source(value)}\n" for name, value in values.items()]
        code = "# Parameters\n" + "".join(lines)
        notebook.cells.insert(position, v4.new_code_cell(code, metadata={"tags": [INJECTED]}))
    return notebook


def _describe_failure(
    notebook: NotebookNode, index: int, cause: str, reply: Mapping[str, Any]
) -> Failure | None:
    """Return the failure of a run, or None if it succeeded.

    `index` is the last code cell that started, and `reply` is the kernel's last reply. `cause` is
    empty unless the kernel crashed or was killed.
    """
    # papermill's client only records a cell's exception, and its own check accepts sys.exit(0).
    name = ""
    if not cause and notebook.metadata.papermill["exception"]:
        # The reply names every error, also those that leave no output, such as an unknown magic.
        name, message = reply.get("ename", "Error"), reply.get("evalue", "")
        cause = {
            "SystemExit": f"it called sys.exit({message}) before the notebook's end",
            "InputError": message,
        }.get(name, f"{name}: {message}".removesuffix(": "))
    if not cause:
        return None
    if index < 0:
        return Failure(cause)
    number = sum(INJECTED not in tags(cell) for cell in notebook.cells[: index + 1])
    return Failure(cause, number, notebook.cells[index].source, bad_input=name == "InputError")
