"""Results that the chapters of one report compute once and share.

`kit report` gives its kernels a private folder. A chapter that needs several results first takes
those that nobody is working on, and only then waits, so that the kernels divide the work.
"""

import hashlib
import os
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from kit.files import written_whole

T = TypeVar("T")


class Shared:
    """Results by name, within a `scope` that says what they depend on."""

    def __init__(self, scope: str) -> None:
        self._scope, self._folder = scope, os.environ.get("KIT_SHARED")
        self._known: dict[str, Any] = {}

    def get(self, name: str, compute: Callable[[], T]) -> T:
        return self.get_all({name: compute})[name]

    def get_all(self, jobs: Mapping[str, Callable[[], T]]) -> dict[str, T]:
        for patience in (0, -1):  # none, then endless
            for name, compute in jobs.items():
                if name not in self._known:
                    with suppress(Timeout):
                        self._known[name] = self._fetch(name, compute, patience)
        return {name: self._known[name] for name in jobs}

    def _fetch(self, name: str, compute: Callable[[], T], patience: float) -> T:
        if not self._folder:
            return compute()
        path = Path(self._folder, hashlib.sha256(repr((self._scope, name)).encode()).hexdigest())
        # The system frees the lock if its kernel dies, and the next one does the work.
        with FileLock(path.with_suffix(".lock"), timeout=patience):
            if path.exists():
                return pickle.loads(path.read_bytes())
            result = compute()
            with written_whole(path) as scratch:
                scratch.write_bytes(pickle.dumps(result))
            return result
