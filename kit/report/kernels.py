"""A private kernel of this interpreter, and the end of every process that it starts."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)
THIS_PYTHON = KernelSpec(
    argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    language="python",
    display_name="Python 3",
)
_LONGEST_SOCKET_PATH = 90  # the system's limit is a little over 100, and exceeding it hangs


class _ThisPython(AsyncKernelManager):
    """Ignores the installed kernels, whose `python3` may be another environment's."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return THIS_PYTHON


class Kernel:
    """One run's kernel. It keeps its files in `scratch`, and may use `cores` for joblib."""

    def __init__(self, scratch: Path, cores: int) -> None:
        self.manager = _ThisPython(connection_file=str(scratch / "kernel.json"))
        if os.name == "posix" and len(os.fsencode(scratch / "socket")) < _LONGEST_SOCKET_PATH:
            self.manager.transport, self.manager.ip = "ipc", str(scratch / "socket")
        self.environment = {
            **os.environ,
            # Sums depend on how many threads share them, and results must not depend on --jobs.
            **dict.fromkeys(_THREAD_SETTINGS, "1"),
            "LOKY_MAX_CPU_COUNT": str(cores),
            "PYTHONHASHSEED": "0",
            "IPYTHONDIR": str(scratch / "ipython"),  # none of the user's startup files
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        }
        for name in ("PYTHONSTARTUP", "NBGRADER_EXECUTION"):
            self.environment.pop(name, None)
        self._root: psutil.Process | None = None
        self._seen: set[psutil.Process] = set()

    def look(self) -> None:
        """Note the kernel's descendants now: once it has died, nothing leads to them."""
        with suppress(psutil.Error):
            if self._root is None and (pid := getattr(self.manager.provisioner, "pid", None)):
                self._root = psutil.Process(pid)
            if self._root:
                self._seen |= {self._root, *self._root.children(recursive=True)}

    def memory(self) -> int:
        """The bytes that the kernel and its descendants hold now."""
        total = 0
        for process in list(self._seen):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def kill(self) -> None:
        """End the kernel and whatever it started."""
        self.look()
        if self._root and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._root.pid, signal.SIGKILL)  # the kernel leads a group of its own
        for process in list(self._seen):
            with suppress(psutil.Error):
                process.kill()
