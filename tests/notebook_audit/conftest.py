from contextlib import nullcontext

import pytest

from kit.notebook.kernel import Kernel


@pytest.fixture(scope="session")
def shared_kernel():
    with Kernel() as kernel:
        yield kernel


@pytest.fixture(autouse=True)
def use_shared_kernel(shared_kernel, monkeypatch):
    """Let the audits take turns in one kernel, since importing would take most of their time."""
    monkeypatch.setattr("kit.notebook.kernel.Kernel", lambda: nullcontext(shared_kernel))


@pytest.fixture
def own_kernel(use_shared_kernel, monkeypatch):
    """Let each audit start its kernel, as it does for a user."""
    monkeypatch.setattr("kit.notebook.kernel.Kernel", Kernel)
