"""What running a notebook leaves: its outputs, and where and why it failed."""

from dataclasses import dataclass

from nbformat import NotebookNode

INTERRUPTED = "interrupted"  # the cause, if the user stopped it


@dataclass(frozen=True)
class Failure:
    """Why a notebook stopped. `cell` counts all cells of the source from 1; 0 is before any."""

    cause: str
    cell: int = 0
    source: str = ""
    bad_input: bool = False  # the notebook raised an InputError

    @property
    def interrupted(self) -> bool:
        return self.cause == INTERRUPTED

    @property
    def place(self) -> str:
        return f"cell {self.cell}" if self.cell else "at the start"

    def __str__(self) -> str:
        lines = self.source.splitlines()
        excerpt = "".join(f"\n    {line}" for line in lines[:6] + ["..."] * (len(lines) > 6))
        return f"{self.place}: {self.cause}{excerpt}"


@dataclass(frozen=True)
class Run:
    """A notebook with its outputs, as far as it got."""

    notebook: NotebookNode
    seconds: float
    failure: Failure | None = None
    cached: bool = False

    @property
    def state(self) -> str:
        """One word for the user."""
        if self.failure:
            return "stopped" if self.failure.interrupted else "failed"
        return "unchanged" if self.cached else "done"
