"""One thread a fit: sums then round alike, however many cores there are."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    """Within this context, BLAS and OpenMP use a single thread."""
    return _pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes as long as a small fit, and only an import brings new ones."""
    return ThreadpoolController()
