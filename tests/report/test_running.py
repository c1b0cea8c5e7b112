"""Test running notebooks: failures, kernels, the cache and the output folder."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest
from typer.testing import CliRunner

from kit.cli import app
from kit.errors import InputError
from kit.lesson.outputs import payloads
from kit.notebook import builtin, chapters, scheduling
from kit.notebook.chapters import choose, with_values
from kit.notebook.execute import run_notebook
from kit.notebook.kernel import Kernel
from kit.notebook.run_result import Failure, Run
from kit.report import provenance
from kit.report.build import build_report
from kit.report.output_folder import OutputFolder
from kit.report.request import PageOptions

# Two children: one in the kernel's process group, one that has left it.
START_CHILDREN = """
import os, pathlib, subprocess, sys, time
nap = [sys.executable, "-S", "-c", "import time; time.sleep(300)"]
pids = [subprocess.Popen(nap, start_new_session=alone).pid for alone in (False, True)]
pathlib.Path("pids.tmp").write_text(" ".join(map(str, [os.getpid(), *pids])))
os.rename("pids.tmp", "pids")
"""


def survivors(folder):
    def alive(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids, deadline = (folder / "pids").read_text().split(), time.monotonic() + 5
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(alive, pids))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_errors_are_named(write_notebook, tmp_path):
    causes = {"%%nosuch\n1": "Cell magic `%%nosuch` not found", "sys.exit(0)": "sys.exit(0)"}
    with Kernel(tmp_path) as kernel:
        for source, cause in causes.items():
            (chapter,) = choose([write_notebook("n", "import sys", source, "1")])
            failure = run_notebook(chapter.notebook, {}, kernel, timeout=300).failure
            assert cause in failure.cause and (failure.cell, failure.source) == (2, source)


def test_failures_are_named_and_leave_no_process(write_notebook, tmp_path):
    causes = {
        START_CHILDREN + "1 / 0": "ZeroDivisionError: division by zero",
        "%%nosuch\n1": "Cell magic `%%nosuch` not found",
        "import sys; sys.exit(0)": "sys.exit(0)",
    }
    with Kernel(tmp_path) as kernel:
        for source, cause in causes.items():
            (chapter,) = choose([write_notebook("n", source, "1", parameters="seed = 0")])
            failure = run_notebook(chapter.notebook, {"seed": 1}, kernel, timeout=300).failure
            assert cause in failure.cause
            assert (failure.cell, failure.source) == (2, source)
    assert survivors(tmp_path) == []


@pytest.mark.parametrize(
    ("source", "cause"),
    [("os._exit(1)", "the kernel died"), ("time.sleep(300)", "still running after 60 seconds")],
)
def test_a_crash_or_a_timeout_is_named_and_leaves_no_process(
    write_notebook, tmp_path, monkeypatch, source, cause
):
    (chapter,) = choose([write_notebook("n", START_CHILDREN, source, "1", parameters="seed = 0")])

    class Clock:
        """Jumps past the limit once the hanging cell runs, however slow the machine."""

        ahead = 0

        def monotonic(self):
            return time.monotonic() + self.ahead

        def on_progress(self, share):
            self.ahead = 60 if share >= 3 / 5 and "sleep" in source else 0

    clock = Clock()
    monkeypatch.setattr("kit.notebook.execute.time", clock)
    with Kernel(tmp_path) as kernel:
        run = run_notebook(
            chapter.notebook, {"seed": 1}, kernel, timeout=60, on_progress=clock.on_progress
        )
    assert cause in run.failure.cause
    assert (run.failure.cell, run.failure.source) == (3, source)
    assert survivors(tmp_path) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_terminating_the_command_ends_its_kernels(write_notebook, tmp_path):
    path = write_notebook("n", START_CHILDREN + "time.sleep(300)")
    with subprocess.Popen([sys.executable, "-m", "kit", "report", path], cwd=tmp_path) as command:
        while not (tmp_path / "pids").exists() and command.poll() is None:
            time.sleep(0.1)
        command.send_signal(signal.SIGTERM)
        assert command.wait(60) == 130
    assert survivors(tmp_path) == []


def test_the_command_from_end_to_end(write_notebook, run_kit, tmp_path, monkeypatch):
    startup = tmp_path / "ipython" / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "mine.py").write_text("intruder = 1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    source = """
import os, random, sys
from kit.lesson import record
assert "intruder" not in globals() and seed != 13
record(name=name, quick=quick, seed=seed, draw=random.Random(seed).random(),
       order=list(set("abcdef")), python=sys.executable,
       threads=os.environ["OMP_NUM_THREADS"])
"""
    parameters = "seed = 0\nname = ''\nquick = True"
    paths = [write_notebook(name, source, parameters=parameters) for name in ("{a} é", "b")]
    out = tmp_path / "{out}"
    options = ["-p", "name=007", "-p", "quick=false", "-p", f"seed={2**127 + 1}", "-o", out]

    def results(jobs):
        done = run_kit("report", *paths, *options, "--jobs", jobs, "--title", "<Mine>")
        assert (done.returncode, done.stdout.strip()) == (0, str(out / "report.html")), done.stderr
        assert "b: done" in done.stderr  # other people's notebooks always run
        found = json.loads((out / "results.json").read_text(encoding="utf-8"))
        for notebook in found["notebooks"].values():
            del notebook["seconds"]
        return found

    first = results(1)
    assert first == results(2)
    expected = {"name": "007", "quick": False, "seed": 2**127 + 1, "python": sys.executable}
    assert first["notebooks"]["{a} é"]["records"].items() >= {**expected, "threads": "1"}.items()
    assert "<h1>&lt;Mine&gt;</h1>" in (out / "report.html").read_text(encoding="utf-8")

    before = {path: data for path, data in contents(out).items() if path.name != "written.json"}
    failed = run_kit("report", paths[1], "-p", "seed=13", "-o", out)
    assert failed.returncode == 1
    assert "b, cell 2: AssertionError" in failed.stderr
    assert contents(out).items() >= before.items()
    assert (out / "failed" / "b.ipynb").exists()


def test_a_second_command_keeps_out_of_a_folder_in_use(write_notebook, run_kit, tmp_path):
    with OutputFolder(tmp_path / "out").locked():
        done = run_kit("report", write_notebook("n", "1"), "-o", tmp_path / "out")
    assert (done.returncode, "Another command is writing" in done.stderr) == (2, True)


def test_bad_input_inside_a_notebook_is_one_message(write_notebook, run_kit, tmp_path):
    path = write_notebook("n", "from kit.errors import *\nraise InputError('No column x.')")
    done = run_kit("report", path, cwd=tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, "kit: n: No column x.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-p", "sede=5"], "Did you mean 'seed'?"),
        (["-p", "seed"], "NAME=VALUE"),
        (["--params", "absent.yaml"], "Cannot read absent.yaml"),
        (["--jobs", "0"], "1 or more"),
        (["99"], "neither a notebook nor a lesson"),
    ],
)
def test_bad_options_stop_it_before_anything_runs(
    write_notebook, run_kit, tmp_path, options, message
):
    done = run_kit("report", write_notebook("n", parameters="seed = 0"), *options, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr
    assert not (tmp_path / "build").exists()


def test_the_kits_notebooks_take_turns_in_a_kernel_and_others_get_a_new_one(write_notebook):
    code = """
import os
from kit.lesson import record
record(pid=os.getpid(), inherited="mine" in globals())
mine = 1
"""
    chosen = choose([write_notebook(name, code) for name in "abcd"])
    ours = [replace(chapter, builtin=chapter.name != "c") for chapter in chosen]
    runs = scheduling.run_chapters(ours, timeout=300, jobs=1)
    a, b, c, d = (payloads(runs[name].notebook.cells, "record")[0]["values"] for name in "abcd")
    assert a == b and not b["inherited"]
    assert len({a["pid"], c["pid"], d["pid"]}) == 3


def test_notebooks_that_name_one_kernel_share_its_modules_but_no_variables(write_notebook):
    count = """
import random
from kit.lesson import record
random.runs = getattr(random, "runs", 0) + 1
record(runs=random.runs, inherited="mine" in globals())
mine = 1
"""
    ends = {
        "first": "",
        "raises": "1 / 0",
        "dies": "import os; os._exit(1)",
        "refuses": "from kit.errors import InputError; raise InputError('No column x.')",
        "never": "",
    }
    paths = [write_notebook(name, count, end, kernel="one") for name, end in ends.items()]
    paths.insert(1, write_notebook("alone", count))
    runs = scheduling.run_chapters(choose(paths), timeout=300, jobs=1)

    seen = {name: payloads(run.notebook.cells, "record")[0]["values"] for name, run in runs.items()}
    counts = {name: values["runs"] for name, values in seen.items()}
    assert counts == {"first": 1, "raises": 2, "dies": 3, "refuses": 1, "alone": 1}
    assert not any(values["inherited"] for values in seen.values())
    assert {name: run.failure.cause[:15] for name, run in runs.items() if run.failure} == {
        "raises": "ZeroDivisionErr",
        "dies": "the kernel died",
        "refuses": "No column x.",
    }


def test_startup_code_runs_first_and_leaves_no_trace(write_notebook, tmp_path):
    source = "import random; print(random.mark, 'secret' in globals())"
    (chapter,) = choose([write_notebook("n", source)])
    startup = "import random; random.mark = secret = 7; print('unseen')"
    with Kernel(tmp_path) as kernel:
        run = run_notebook(chapter.notebook, {}, kernel, timeout=300, startup=startup)
        broken = run_notebook(chapter.notebook, {}, kernel, timeout=300, startup="1 / 0")
    (cell,) = run.notebook.cells
    assert "".join(output.text for output in cell.outputs) == "7 False\n"
    assert broken.failure.cell == 0 and "ZeroDivisionError" in broken.failure.cause


def test_a_notebook_says_which_parameters_are_paths(write_notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("t.csv", "a.b"):
        (tmp_path / name).write_text("a")
    cell = "table = ''\nimages = ''\ncolumn = ''"
    chosen = choose([write_notebook("own/n", parameters=cell, paths=["table"], folders=["images"])])
    (chapter,) = with_values(chosen, {"table": "t.csv", "images": "own", "column": "a.b"})
    table, images = str(tmp_path / "t.csv"), str(tmp_path / "own")
    assert chapter.given == {"table": table, "images": images, "column": "a.b"}
    assert list(provenance.data_digests(chapter, tmp_path / "out", {})) == [table]
    for value, message in [("absent.csv", "no file or folder"), ("own", "is a folder")]:
        with pytest.raises(InputError, match=message):
            with_values(chosen, {"table": value})


def test_listing(write_notebook, run_kit):
    listed = run_kit("report", write_notebook("n", parameters="k = 3  # Folds."), "--list").stdout
    assert "k: int = 3\n      Folds." in listed


@pytest.fixture
def rebuild(write_notebook, tmp_path, monkeypatch):
    """Build a report of two stand-in lessons, without kernels; returns those that had to run."""
    for module in (builtin, chapters):
        monkeypatch.setattr(module, "notebooks_folder", lambda: tmp_path / "notebooks")
    write_notebook("notebooks/01_a", "'a'", parameters="seed = 0")
    write_notebook(
        "notebooks/02_b", "'b'", parameters="seed = 0\nkdd_data = ''", folders=["kdd_data"]
    )

    def run(force=False, **values):
        ran = []

        def pretend(notebook, given, kernel, **_):
            ran.append(notebook.cells[1].source.strip("' "))
            failure = Failure("unlucky") if given.get("seed") == 13 and ran[-1] == "a" else None
            return Run(notebook, {"a": 1, "b": 9}[ran[-1]], failure)

        monkeypatch.setattr(scheduling, "run_notebook", pretend)
        chosen = with_values(choose([]), values)
        build_report(chosen, tmp_path / "out", layout=PageOptions(), timeout=9, jobs=1, force=force)
        return "".join(ran)

    return run


def test_only_what_changed_runs_again(rebuild, write_notebook, tmp_path, monkeypatch):
    assert [rebuild(), rebuild(), rebuild(seed=0)] == ["ab", "", ""]
    assert rebuild(force=True) == "ba"  # the longer one first
    assert [rebuild(seed=13), rebuild(seed=13), rebuild()] == ["ba", "a", ""]

    data = tmp_path / "data"
    with pytest.raises(InputError, match="no file or folder"):
        rebuild(kdd_data=data)
    data.mkdir()
    for text, ran in [("1", "b"), ("1", ""), ("2", "b")]:
        (data / "Info.txt").write_text(text)
        assert rebuild(kdd_data=data) == ran

    write_notebook("notebooks/01_a", "'a' ", parameters="seed = 0")
    assert rebuild(kdd_data=data) == "a"
    for path in (tmp_path / "out" / ".kit-report" / "cache").glob("02_*"):
        path.write_text("{")
    assert rebuild(kdd_data=data) == "b"
    monkeypatch.setattr("kit.report.cache.kit_digest", lambda: "another kit")
    assert sorted(rebuild(kdd_data=data)) == ["a", "b"]


def test_an_unchanged_report_is_left_alone_until_something_changes(rebuild, tmp_path):
    def is_rewritten(*options):
        before = page.exists() and page.stat().st_ino
        done = CliRunner().invoke(app, ["report", "-o", str(page.parent), *options])
        assert (done.exit_code, done.stdout) == (0, f"{page}\n")
        return page.stat().st_ino != before

    page = tmp_path / "out/report.html"
    rebuild()
    assert [is_rewritten(), is_rewritten(), is_rewritten("--force")] == [True, False, True]
    assert [is_rewritten("--title", "New"), is_rewritten("--title", "New")] == [True, False]
    assert [is_rewritten("--seed", "1"), is_rewritten()] == [True, True]
    (tmp_path / "out/executed/01_a.ipynb").unlink()
    assert is_rewritten() and (tmp_path / "out/executed/01_a.ipynb").exists()


def test_a_rerun_keeps_an_outdated_pdf_under_another_name_and_says_what_it_removed(
    rebuild, run_kit, tmp_path, monkeypatch
):
    def report(*options, printed=None):
        def print_to_pdf(html, folder):
            if not printed:
                raise InputError("No PDF.")
            return printed

        monkeypatch.setattr("kit.report.build.print_to_pdf", print_to_pdf)
        done = run_kit("report", *options, "-o", tmp_path / "out")
        return done.stderr, {path.name: path.read_bytes() for path in tmp_path.glob("out/*.pdf")}

    monkeypatch.setenv("KIT_BROWSER", sys.executable)
    rebuild()
    assert report("--pdf", printed=b"1")[1] == {"report.pdf": b"1"}
    notes, pdfs = report("1")
    assert pdfs == {"earlier-report.pdf": b"1"} and "now called earlier-report.pdf" in notes
    assert "Removed files of the earlier report: 'executed/02_b.ipynb'" in notes
    report("--pdf", printed=b"2")
    notes, pdfs = report("--pdf", "--title", "The browser fails")
    assert pdfs == {"earlier-report.pdf": b"1", "earlier-report-2.pdf": b"2"}
    assert "No PDF" in notes and "now called earlier-report-2.pdf" in notes
    assert "The browser fails" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_output_in_a_small_code_page_escapes_what_it_lacks(write_notebook, run_kit):
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}  # as when redirected on Windows
    notebook = write_notebook("n", parameters="k = 3  # Łódź")
    done = run_kit("report", notebook, "--list", errors="ignore", env=environment)
    assert done.returncode == 0 and "\\u0141" in done.stdout


def test_the_kits_code_and_the_libraries_are_part_of_the_key(tmp_path, monkeypatch):
    monkeypatch.setattr("kit.__file__", str(tmp_path / "__init__.py"))
    # The functions are unwrapped, because they remember their first result.
    monkeypatch.setattr(provenance, "kit_version", provenance.kit_version.__wrapped__)
    digest = provenance.kit_digest.__wrapped__
    (tmp_path / "froc.py").write_text("a = 1")
    first = digest()
    (tmp_path / "froc.py").write_text("a = 2")
    second = digest()
    monkeypatch.setattr(provenance, "versions", lambda: {"numpy": "99"})
    assert len({first, second, digest()}) == 3


def test_nobodys_files_are_overwritten_or_deleted(tmp_path):
    folder = OutputFolder(tmp_path)
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match=r"mine\.html would be overwritten"):
        folder.write({"page": b"1", "mine.html": b"1"}, remove_others=True)
    assert not (tmp_path / "page").exists()

    folder.write({"page": b"1", "old/kept": b"1", "old/stale": b"1"}, remove_others=True)
    (tmp_path / "old" / "kept").write_text("my notes")
    with pytest.raises(InputError, match="changed since"):
        folder.reserve(["old/kept"])
    assert folder.write({"page": b"2"}, remove_others=True) == ["old/stale"]
    left = {path.name: data for path, data in contents(tmp_path).items() if path.suffix != ".json"}
    assert left == {"mine.html": b"mine", "kept": b"my notes", "page": b"2"}


def test_a_folder_that_cannot_be_made_gets_one_message(write_notebook, tmp_path, run_kit):
    (tmp_path / "file").touch()
    done = run_kit("report", write_notebook("n", "1"), "-o", tmp_path / "file" / "out")
    assert done.returncode == 2
    assert done.stderr.startswith("kit: ") and len(done.stderr.splitlines()) == 1


def test_a_quick_report_does_not_claim_that_rows_were_left_out(write_notebook, run_kit, tmp_path):
    notebook = write_notebook("n", "1", parameters="quick = False")
    run_kit("report", notebook, "--quick", "-o", tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "made in quick mode" in page and "less data" not in page
