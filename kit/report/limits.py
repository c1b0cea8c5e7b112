"""Limits on a run's memory and output. They are polled, so they stop accidents, not attacks."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from papermill.clientwrap import PapermillNotebookClient

from kit.report.kernels import Kernel

MB = 1024**2


class CountingClient(PapermillNotebookClient):
    """Keeps count of what the kernel sends."""

    bytes_received = 0

    def process_message(self, msg: Any, cell: Any, cell_index: int) -> Any:
        self.bytes_received += len(str(msg["content"]))
        return super().process_message(msg, cell, cell_index)


@dataclass(frozen=True)
class Limits:
    """In megabytes. Output is what the cells show, plus the files in their folder."""

    memory: float
    output: float

    def exceeded(self, kernel: Kernel, shown: int, written: Iterable[Path]) -> str:
        """Which limit has been passed, as the cause of a failure; or nothing."""
        if kernel.memory() > self.memory * MB:
            return f"it used more than {self.memory:,.0f} MB of memory"
        if shown + sum(map(size_of, written)) > self.output * MB:
            return f"it printed or wrote more than {self.output:,.0f} MB"
        return ""


def size_of(path: Path) -> int:
    """The bytes in a file, or in a folder whose files may come and go."""
    total = 0
    with suppress(OSError):
        for file in path.rglob("*") if path.is_dir() else [path]:
            total += file.lstat().st_size
    return total
