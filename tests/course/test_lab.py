import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import psutil
import pytest

from kit.notebook.cells import only_solution, role
from kit.notebook.library import lessons


def lesson_00_solutions():
    cells = nbformat.read(lessons()[0], 4).cells
    return {cell.id: only_solution(cell.source) for cell in cells if role(cell) == "solution"}


def test_a_second_run_restores_what_is_missing_and_overwrites_nothing(run_kit, tmp_path):
    assert run_kit("lab", "--no-open", cwd=tmp_path).returncode == 0
    first, second = sorted((tmp_path / "lessons").iterdir())[:2]
    cells = nbformat.read(first, 4).cells
    for solution in lesson_00_solutions().values():
        assert not [cell for cell in cells if solution in cell.source]
    first.write_text("my work")
    second.unlink()
    assert ": 1 copied" in run_kit("lab", "lessons", "--no-open", cwd=tmp_path).stdout
    assert first.read_text() == "my work" and second.exists()


@pytest.fixture
def lab(tmp_path):
    """The address of a running `kit lab`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]
    own = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"], str(tmp_path))
    command = [sys.executable, "-m", "kit", "lab", "mes leçons", "--quick", *options]
    server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | own)
    try:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert server.poll() is None
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/?token=t"
    finally:
        with suppress(psutil.Error):
            for child in psutil.Process(server.pid).children(recursive=True):
                child.kill()
        server.kill()
        server.wait()


def test_a_learner_answers_an_exercise_in_jupyterlab(lab, browser):
    page = browser.new_page(viewport={"width": 1300, "height": 9000})
    page.set_default_timeout(180_000)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    # Blank answers stop nothing: the last check is reached too.
    page.get_by_text("Not answered yet.").nth(1).wait_for()

    page.locator(".cm-content", has_text="# Answer 00-marks").click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.insert_text(f"\n{lesson_00_solutions()['00-marks']}")
    page.keyboard.press("Shift+Enter")
    page.keyboard.press("Shift+Enter")
    page.get_by_text("✓ Right.").wait_for()
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    page.close()
