"""Test `kit lab`, and a learner's first session in JupyterLab."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import psutil
import pytest
from typer.testing import CliRunner

from kit.cli import app
from kit.course.self_study import open_jupyterlab
from kit.files import write_text
from kit.lesson.catalogue import exercises_in
from kit.lesson.progress import WRITE_HERE, read_progress
from kit.notebook.builtin import lessons
from kit.notebook.cells import lab_id

FIRST, SECOND = (path.name for path in lessons()[:2])


@pytest.fixture
def kit_lab(tmp_path, monkeypatch):
    """Runs `kit lab --no-open`, on the first two lessons."""
    monkeypatch.chdir(tmp_path)
    two = lessons()[:2]
    monkeypatch.setattr("kit.notebook.chapters.lessons", lambda: two)

    def run(*words):
        done = CliRunner().invoke(app, ["lab", "--no-open", *words])
        assert done.exit_code == 0, done.output
        return done.output

    return run


def test_a_copy_holds_no_solutions_and_hides_the_report_calls(kit_lab, tmp_path):
    kit_lab()
    for lesson in lessons()[:2]:
        cells = nbformat.read(tmp_path / "lessons" / lesson.name, 4).cells
        text = "\n".join(cell.source for cell in cells)
        hints = [hint for exercise in exercises_in(lesson).values() for hint in exercise.hints]
        assert hints and not [hint for hint in hints if hint in text]
        assert "SOLUTION" not in text and "hint=" not in text and not any(map(lab_id, cells))
        assert not re.search(r"\b[0-9a-f]{8} [0-9a-f]{8}\b|\brecord\(", text)
        code = [cell for cell in cells if cell.cell_type == "code"]
        seen = "\n".join(cell.source for cell in code if "jupyter" not in cell.metadata)
        assert not [name for name in ("say(", "show(", "claim(", "record(", "alt=") if name in seen]
    assert (tmp_path / "lessons/glossary.md").exists()


def test_a_second_run_restores_what_is_missing_and_overwrites_nothing(kit_lab, tmp_path):
    kit_lab()
    (tmp_path / "lessons" / FIRST).write_text("my work")
    (tmp_path / "lessons" / SECOND).unlink()
    assert ": 1 copied" in kit_lab("lessons")
    assert (tmp_path / "lessons" / FIRST).read_text() == "my work"


def test_inside_the_learners_folder_it_nests_no_copy_and_sets_only_parameters(kit_lab, tmp_path):
    kit_lab("--port", "9000", "--no-browser", "mine")
    os.chdir(tmp_path / "mine")
    before = (tmp_path / "mine" / FIRST).read_text("utf-8").replace("overlap = ...", "overlap = 1")
    (tmp_path / "mine" / FIRST).write_text(before, "utf-8")
    assert "2 given the new values" in kit_lab("-p", "seed=7")
    after = (tmp_path / "mine" / FIRST).read_text("utf-8")
    assert after == before.replace("seed: int = 0", "seed: int = 7")
    assert [path.name for path in tmp_path.rglob("*") if path.is_dir()] == ["mine"]


def test_a_later_run_says_what_is_done_and_what_is_next(kit_lab, tmp_path):
    assert "next" not in kit_lab()
    second = tmp_path / "lessons" / SECOND
    second.write_text(second.read_text("utf-8").replace(WRITE_HERE, "Sensitivity."), "utf-8")
    lines = [" ".join(line.split()) for line in kit_lab().splitlines()]
    assert "00_start_here 0 of 3 done" in lines
    assert any(line.startswith("next 01_scoring_a_screen 1 of 5 done; left: 01-") for line in lines)


def test_the_longest_name_stays_apart_from_its_progress(kit_lab, tmp_path, monkeypatch):
    longest = max(lessons(), key=lambda path: len(path.stem))
    monkeypatch.setattr("kit.notebook.chapters.lessons", lambda: [longest])
    kit_lab()
    copy = tmp_path / "lessons" / longest.name
    copy.write_text(copy.read_text("utf-8").replace(WRITE_HERE, "Because."), "utf-8")
    assert f"{longest.stem}  " in kit_lab()


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot catch a request to terminate.")
def test_killing_the_command_stops_the_server(tmp_path, monkeypatch):
    # This stand-in for JupyterLab kills the command that started it, and then waits.
    server = "import os, time; time.sleep(0.2); os.kill(os.getppid(), 15); time.sleep(20)"
    (tmp_path / "jupyterlab.py").write_text(server)
    monkeypatch.chdir(tmp_path)
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        assert open_jupyterlab(tmp_path, FIRST) == -signal.SIGTERM
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_plain_run_says_that_the_copies_are_still_quick(kit_lab):
    kit_lab("--quick")
    assert "2 lessons are in quick mode" in kit_lab()
    assert "quick mode" not in kit_lab("-p", "quick=false")


def test_a_copy_for_colab_folds_its_cells_and_needs_no_other_file(kit_lab, tmp_path):
    kit_lab("--install", "kit.whl")
    cells = nbformat.read(tmp_path / "lessons" / FIRST, 4).cells
    folded = [cell for cell in cells if "jupyter" in cell.metadata]
    assert folded and all(cell.metadata.cellView == "form" for cell in folded)
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "Runtime ▸ Run all" in text and "## Glossary" in text
    assert not re.findall(r"\]\((?!https:)", text) and 'src="data:image/png' in text


@pytest.fixture
def lab(tmp_path):
    """The address of a running `kit lab`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]
    own = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"], str(tmp_path))
    # The extensions of other installed packages take seconds to load, and a learner has none.
    unused = ["assignment_list", "course_list", "formgrader", "validate_assignment"]
    extensions = {f"nbgrader.server_extensions.{name}": False for name in unused}
    settings = {
        "ServerApp": {"jpserver_extensions": extensions | {"jupyter_lsp": False}},
        "LabApp": {"labextensions_path": []},
    }
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps(settings))
    # By default JupyterLab draws only the cells in sight, so the test could not find the others.
    tracker = "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    write_text(tmp_path / tracker, json.dumps({"windowingMode": "none"}))
    command = [sys.executable, "-m", "kit", "lab", *options, "mes leçons", "--quick"]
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


@pytest.mark.slow
def test_a_learner_works_through_a_lesson_in_jupyterlab(lab, browser, tmp_path):
    page = browser.new_page()
    page.set_default_timeout(90_000)

    def choose(menu, item):
        page.get_by_role("menuitem", name=menu, exact=True).click()
        page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def told(text):
        page.locator(".jp-OutputArea").get_by_text(text).first.wait_for()

    def answer(id, code):
        page.locator(".cm-content", has_text=f"# Answer {id}").click()
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.insert_text(f"# Answer {id}\n{code}")
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")

    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    # The diagrams and the quiz work before anything is run.
    diagram = page.get_by_alt_text("Five fits on a table")
    assert diagram.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000
    text = page.locator(".jp-RenderedMarkdown")
    explanation = text.get_by_text("The test rows were new to the model")
    assert not explanation.is_visible()
    text.get_by_text("C. About 70%").click()
    assert explanation.is_visible()

    # "If it opens, click the blue bar on its left to fold it again."
    setup = page.locator(".jp-Cell", has_text="# Setup. Run it")
    setup.get_by_text("# Setup. Run it").click()
    setup.get_by_text("use_style").first.wait_for()
    setup.locator(".jp-InputCollapser").click()
    setup.get_by_text("use_style").first.wait_for(state="hidden")

    choose("Run", "Run All Cells")
    told("Exercises, as last saved")  # Blank answers stop nothing: the last cell is reached.
    assert page.get_by_text("Not answered yet.").count() == 2

    # She changes one of the lesson's tables in place, and takes one of its names.
    overlap = "test['seen'] = test.pop('id').isin(train.id)\noverlap = y = test.seen.mean()"
    answer("00-overlap", f"{overlap} * 100")
    told("That looks like a percentage")
    told("The lesson also uses test, y")
    answer("00-overlap", overlap)
    told("✓ Right.")
    answer("00-pairs", "def pair_auc(positive, negative):\n    return positive[9]")
    told("Your function raised IndexError")

    # "Click the answer's cell once and press Enter, so that a cursor blinks in it. Type."
    text.get_by_text(WRITE_HERE.strip("*")).click()
    page.keyboard.press("Enter")
    page.locator(".cm-focused", has_text="Answer 00-report").wait_for()
    page.keyboard.type("Split by patient. ")
    page.keyboard.press("Shift+Enter")
    page.locator(".jp-RenderedMarkdown", has_text="Split by patient. ").first.wait_for()

    # A cell of her own, near the top, first asks for a hint and then has a typo.
    page.locator(".cm-content", has_text="quick: bool").click()
    page.keyboard.press("Alt+Enter")
    page.wait_for_function("document.activeElement.matches('.cm-content:not(:has(.cm-line span))')")
    page.keyboard.insert_text('show_hint("00-pairs")\nprnt(1)')
    choose("Run", "Run All Cells")
    told("Use two loops")
    told("NameError")
    page.get_by_text("✓ Right.").wait_for(state="hidden")

    page.keyboard.press("ControlOrMeta+S")
    page.locator(".lm-TabBar-tab.jp-mod-dirty").wait_for(state="hidden")
    assert str(read_progress(tmp_path / "mes leçons")[0]) == "2 of 3 done; left: 00-pairs"
    page.close()
