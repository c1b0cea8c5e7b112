"""Start and stop a private Jupyter kernel, and track the processes that a notebook starts."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.util import run_sync

MB = 1024**2
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
_MALLOC_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_")
THIS_PYTHON = KernelSpec(
    argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    language="python",
    display_name="Python 3",
)
_LONGEST_SOCKET_PATH = 90  # The system's limit is about 100 bytes, and a longer path hangs.


class _CurrentPythonManager(AsyncKernelManager):
    """A kernel manager that always starts the current Python interpreter.

    It ignores the installed kernels, whose `python3` may belong to another environment.
    """

    @property
    def kernel_spec(self) -> KernelSpec:
        return THIS_PYTHON


def reproducible_environment(*, cores: int) -> dict[str, str]:
    """Return this process's environment, adjusted so that a notebook's results are reproducible.

    `cores` is the number of cores that joblib may use.
    """
    unwanted = ("PYTHONSTARTUP", "NBGRADER_EXECUTION")
    return {
        **{name: value for name, value in os.environ.items() if name not in unwanted},
        # Rounding errors depend on the number of threads, and results must not depend on --jobs.
        **dict.fromkeys(_THREAD_VARIABLES, "1"),
        "LOKY_MAX_CPU_COUNT": str(cores),
        "PYTHONHASHSEED": "0",
    }


class ProcessTree:
    """The process that runs a notebook, and all its descendants.

    `folder` is their working directory, and `log` is the file that receives what they print.
    """

    def __init__(self, folder: Path, log: Path) -> None:
        self.folder, self.log = folder, log
        self._root: psutil.Process | None = None
        self._seen: set[psutil.Process] = set()

    def look(self, pid: int | None = None) -> None:
        """Record the current descendants of the root process, whose `pid` the first call gives.

        Call this regularly, because the descendants cannot be found after the root has died.
        """
        with suppress(psutil.Error):
            if self._root is None and pid:
                self._root = psutil.Process(pid)
            if self._root:
                self._seen |= {self._root, *self._root.children(recursive=True)}

    def memory(self) -> int:
        """Return the resident memory of all the recorded processes, in bytes."""
        total = 0
        for process in list(self._seen):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> None:
        """Kill the root process, its process group and every recorded descendant."""
        self.look()
        if self._root and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._root.pid, signal.SIGKILL)  # The root leads its own group.
        for process in list(self._seen):
            with suppress(psutil.Error):
                process.kill()


class Kernel:
    """A context manager for a kernel that works in `folder` and lets joblib use `cores` cores.

    The first notebook that runs on the kernel starts it. When the block ends, for any reason, the
    kernel and every process that it started are stopped.

    Without a `folder`, it works in a temporary one. A kernel for `builtin` notebooks imports no
    modules from the folder. Both get only a second to shut down, because they have no files worth
    waiting for.
    """

    def __init__(
        self, folder: Path | None = None, *, cores: int = 1, builtin: bool = False
    ) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="kit-", ignore_cleanup_errors=True)
        self._scratch = Path(self._temporary.name).resolve()
        self.folder, self.cores, self.builtin = folder or self._scratch, cores, builtin
        self._waits_for_exit = folder is not None and not builtin
        self.log = self._scratch / "log"

    def __enter__(self) -> Self:
        self._stderr = self.log.open("wb")
        self._create_manager()
        return self

    def __exit__(self, *_: object) -> None:
        with self._temporary, self._stderr:
            self._shut_down()

    def renew(self) -> None:
        """Discard the process after a crash or a kill. The next notebook starts a new one."""
        self._shut_down()
        self._create_manager()

    def _create_manager(self) -> None:
        """Prepare a kernel that has not started yet. It uses Unix sockets where possible."""
        self.manager = _CurrentPythonManager(connection_file=str(self._scratch / "kernel.json"))
        socket = self._scratch / "socket"
        if os.name == "posix" and len(os.fsencode(socket)) < _LONGEST_SOCKET_PATH:
            self.manager.transport, self.manager.ip = "ipc", str(socket)
        if not self._waits_for_exit:  # ipykernel sometimes hangs while shutting down.
            self.manager.shutdown_wait_time = 1
        self.channels: Any = None  # the kernel's client, once a notebook has connected
        self.processes = ProcessTree(self.folder, self.log)

    def _shut_down(self) -> None:
        """Ask the kernel to exit, so that it flushes any open files, and then kill what is left."""
        self.processes.look(self._pid)
        try:
            if run_sync(self.manager.is_alive)():
                run_sync(self.manager.shutdown_kernel)()
        finally:
            self.kill()
            if self.channels:
                self.channels.stop_channels()
            run_sync(self.manager.cleanup_resources)()

    @property
    def launch_options(self) -> dict[str, Any]:
        """The keyword arguments with which the kernel's process is started."""
        environment = {
            **reproducible_environment(cores=self.cores),
            "IPYTHONDIR": str(self._scratch / "ipython"),  # Skip the user's startup files.
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        }
        if self.builtin:
            # Let glibc reuse the memory of large arrays, instead of asking the system each time.
            # This roughly halves the system time of a lesson that works on large arrays.
            environment |= dict.fromkeys(_MALLOC_SETTINGS, str(256 * MB))
            environment["MALLOC_ARENA_MAX"] = "1"  # Share that memory between threads.
        streams = {"stdout": subprocess.DEVNULL, "stderr": self._stderr}
        return {"cwd": str(self.folder), "env": environment, **streams}

    def track_processes(self) -> None:
        """Record the processes that the kernel has started, so that they can be killed later.

        Built-in notebooks do not need this, because their processes stay in the kernel's group.
        """
        if not self.builtin:
            self.processes.look(self._pid)

    @property
    def _pid(self) -> int | None:
        """The ID of the kernel's process, or None if it has not started."""
        return getattr(self.manager.provisioner, "pid", None)

    def kill(self) -> None:
        """Kill the kernel and every process that it started."""
        self.processes.look(self._pid)
        self.processes.kill()
