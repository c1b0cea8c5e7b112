"""Ending a command that runs notebooks."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def stopping_cleanly(comfort: str) -> Iterator[None]:
    """Treat a request to end like Ctrl-C, so that the kernels end too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print(f"kit: interrupted. {comfort}", file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
