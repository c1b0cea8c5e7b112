"""Test batches of reports: reading the batch file, resuming, the index, and Dask clusters."""

import csv
import json
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from bs4 import BeautifulSoup

from kit.errors import InputError
from kit.notebook import scheduling
from kit.notebook.chapters import choose
from kit.notebook.run_result import Failure, Run
from kit.report import provenance
from kit.report.batch import _run_on_worker, build_batch, dask_workers, local_workers
from kit.report.batch_file import name_rows, read_batch
from kit.report.request import Request

HOSTILE = "=<script>alert(1)</script> $a$ | {b} ../../c"
DRAW = """
import pathlib, random
from kit.lesson import claim, record
with pathlib.Path("ran.txt").open("a") as log:
    log.write(f"{seed}\\n")
draw = random.Random(seed).random()
record(draw=draw, site=site, inverse=1 / (seed + 1))
claim("high", "It is high.", measure="draw", effect=draw, interval=(draw - 0.1, draw + 0.1),
      reference=0.5, data="made-up draws")
"""


@pytest.fixture
def notebook(write_notebook):
    return write_notebook("draw", DRAW, parameters='seed = 0\nsite = "north"\nrate = 0.5')


def as_given(value):
    return value


def index_rows(folder):
    with (folder / "index.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def records(folder):
    return json.loads((folder / "results.json").read_text())["notebooks"]["draw"]["records"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
@pytest.mark.slow
def test_a_batch_is_interrupted_and_finished(notebook, tmp_path, run_kit):
    (tmp_path / "sets.csv").write_text("seed\n" + "".join(f"{n}\n" for n in range(6)))
    out = tmp_path / "out"
    arguments = ["report", notebook, "--batch", tmp_path / "sets.csv", "-o", out, "--jobs", "2"]
    command = [sys.executable, "-m", "kit", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(list(out.glob("*/.kit-report/finished.json"))) < 2:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == 130
    before = {row["folder"]: row for row in index_rows(out) if row["status"] == "done"}
    assert 2 <= len(before) < 6
    assert {row["status"] for row in index_rows(out)} == {"done", "not run"}

    (tmp_path / "ran.txt").unlink()
    assert run_kit(*arguments).returncode == 0
    ran = {f"seed-{seed}" for seed in (tmp_path / "ran.txt").read_text().split()}
    assert ran == {f"seed-{n}" for n in range(6)} - set(before)
    after = {row["folder"]: row for row in index_rows(out)}
    assert all(after[name] == row for name, row in before.items())
    for seed in range(6):
        expected = random.Random(seed).random()
        assert records(out / f"seed-{seed}")["draw"] == expected
        assert float(after[f"seed-{seed}"]["draw.draw"]) == expected


def test_failures_stop_nothing_and_text_stays_text(notebook, tmp_path, run_kit):
    sets = [{"seed": -1}, {"seed": "many"}, {"name": HOSTILE, "site": HOSTILE, "author": HOSTILE}]
    (tmp_path / "sets.yaml").write_text(json.dumps(sets))
    out = tmp_path / "deep" / "out"
    done = run_kit("report", notebook, "--batch", tmp_path / "sets.yaml", "-o", out)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    crashed, refused, fine = index_rows(out)
    assert "ZeroDivisionError" in crashed["error"]
    assert "whole number" in refused["error"]
    assert fine["name"] == fine["site"] == fine["draw.site"] == "'" + HOSTILE
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    assert records(out / fine["folder"])["site"] == HOSTILE
    for path in (out / "index.html", out / fine["folder"] / "report.html"):
        page = BeautifulSoup(path.read_text(), "html.parser")
        assert not page.find("script")
        assert HOSTILE in page.get_text()
    page = BeautifulSoup((out / "index.html").read_text(), "html.parser")
    assert all((out / link["href"]).is_file() for link in page("a"))


@pytest.fixture
def batch(notebook, tmp_path, monkeypatch):
    """Run a batch without kernels, and return the seeds that had to run."""

    def run(*seeds, failing=None, force=False):
        ran = []

        def pretend(source, values, kernel, **options):
            ran.append(values["seed"])
            return Run(source, 0.0, Failure("failed") if values["seed"] == failing else None)

        monkeypatch.setattr(scheduling, "run_notebook", pretend)
        rows = name_rows([{"seed": seed} for seed in seeds], as_given)
        request = Request([str(notebook)], {})
        build_batch(rows, request, tmp_path / "out", local_workers(1, 1, 60), force=force)
        return ran

    return run


def test_a_rerun_of_lessons_makes_what_is_changed_or_missing(
    batch, notebook, tmp_path, monkeypatch
):
    def rebuilt(*seeds, **options):
        def pages():
            return {p.parent.name: p.stat().st_ino for p in tmp_path.glob("out/*/report.html")}

        before = pages()
        batch(*seeds, **options)
        after = pages()
        return [seed for seed in seeds if after[f"seed-{seed}"] != before.get(f"seed-{seed}")]

    monkeypatch.setattr("kit.notebook.chapters.table_chapters", lambda: [notebook.resolve()])
    assert rebuilt(1, 2) == [1, 2]
    assert rebuilt(3, 2, 1) == [3]
    (tmp_path / "out" / "seed-2" / "report.html").unlink()
    assert rebuilt(1, 2) == [2]
    assert batch(1, 2, force=True) == [1, 2]
    notebook.write_text(notebook.read_text().replace("0.1", "0.2"))
    assert batch(1, 2) == [1, 2]


def test_a_users_notebook_is_skipped_only_when_a_batch_is_resumed(batch, notebook):
    assert batch(1, 2) == [1, 2]
    assert batch(1, 2) == [1, 2]  # It may read a file that no parameter names.
    assert batch(1, 2, 3, failing=2) == [1, 2, 3]
    assert batch(1, 2) == [2]
    assert batch(1, 2, 3, failing=2) == [1, 2, 3]
    assert batch(1, 2, 3, failing=2, force=True) == [1, 2, 3]
    notebook.write_text(notebook.read_text().replace("0.1", "0.2"))
    assert batch(1, 2, 3) == [1, 2, 3]


def test_a_misspelt_heading_stops_the_batch_at_once(notebook, tmp_path, run_kit):
    (tmp_path / "sets.csv").write_text("sede,site\n1,a\n")
    done = run_kit("report", notebook, "--batch", tmp_path / "sets.csv", "-o", tmp_path / "out")
    assert done.returncode == 2
    assert "Did you mean 'seed'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_cells_stay_text_but_for_fractions_and_guesses_are_told(notebook, tmp_path):
    request, notes = Request([str(notebook)], {}), []
    table = "Site;Rate;seed\n007;0,5;1\nNA;;2\nZürich;;3\n"
    (tmp_path / "sets.csv").write_bytes(table.encode("cp1252"))
    assert [row.given for row in read_batch(request, tmp_path / "sets.csv", notes.append)] == [
        {"site": "007", "rate": 0.5, "seed": "1"},
        {"site": "NA", "seed": "2"},
        {"site": "Zürich", "seed": "3"},
    ]
    assert any("1252" in note for note in notes)
    (tmp_path / "sets.yaml").write_text("seed: 1")
    with pytest.raises(InputError, match="list of parameter sets"):
        read_batch(request, tmp_path / "sets.yaml", notes.append)


def test_folders_are_distinct_and_safe():
    names = ["North", "north", "../north", "NUL", "..", "x" * 300]
    folders = [row.folder for row in name_rows([{"name": name} for name in names], as_given)]
    assert folders == ["north", "north-2", "north-3", "nul-2", "report", "x" * 60]
    assert name_rows([{"name": "Zu\u0308rich"}], as_given)[0].folder == "zürich"
    sets = [{"data": "in/a.csv", "seed": 1}, {"data": "b.csv.gz", "seed": 1}, {"data": "b.csv.gz"}]
    assert [row.folder for row in name_rows(sets, as_given)] == ["a", "b-seed-1", "b"]


@pytest.mark.slow
def test_a_dask_cluster_brings_the_results_back(notebook, tmp_path, run_kit):
    from distributed import LocalCluster

    (tmp_path / "sets.csv").write_text("seed\n1\n-1\n2\n")
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path / "there"),
    ) as cluster:
        options = ["--batch", "../sets.csv", "--scheduler", cluster.scheduler_address, "-o", "out"]
        done = run_kit("report", notebook, *options, cwd=tmp_path / "here")
        tasks = sum(p.state_counts["memory"] for p in cluster.scheduler.task_prefixes.values())
    assert done.returncode == 1, done.stderr
    assert tasks == 3
    # The worker has another current folder, so it cannot have written these.
    out = tmp_path / "here" / "out"
    assert [row["status"] for row in index_rows(out)] == ["done", "failed", "done"]
    assert records(out / "seed-2")["draw"] == random.Random(2).random()


@pytest.mark.slow
def test_an_interruption_ends_the_kernel_on_a_worker(write_notebook, tmp_path):
    from distributed import LocalCluster

    pid, stop = tmp_path / "pid", threading.Event()
    code = f"import os, time\nprint(os.getpid(), file=open({str(pid)!r}, 'w'), flush=True)"
    chapters = choose([write_notebook("n", code, "time.sleep(200)")])

    def interrupt():
        while not (pid.exists() and pid.read_text()):
            time.sleep(0.1)
        stop.set()

    threading.Thread(target=interrupt, daemon=True).start()
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet
        ) as cluster,
        dask_workers(cluster.scheduler_address, tmp_path, 300) as (_, run),
    ):
        with pytest.raises(InputError, match="interrupted"):
            run(chapters, lambda *_: None, stop=stop)
        with suppress(psutil.NoSuchProcess):
            psutil.Process(int(pid.read_text())).wait(60)


def test_a_worker_without_the_data_says_so(write_notebook, tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    request = Request([str(write_notebook("n", "1", parameters='table = "t.csv"'))], {})
    chapters, data = request.prepare({})[0], [{"t.csv": "another digest"}]
    with pytest.raises(InputError, match=r"worker lacks t\.csv, or has another version"):
        _run_on_worker(chapters, data, tmp_path / "out", 60, "", provenance.kit_version())


def test_a_worker_with_other_code_is_refused(tmp_path, monkeypatch):
    from distributed import LocalCluster

    def version():
        is_client = threading.current_thread().name == client_thread
        return "ours" if is_client else "theirs"

    client_thread = threading.current_thread().name
    monkeypatch.setattr(provenance, "kit_version", version)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs=quiet, **local) as cluster,
        pytest.raises(InputError, match="challenge-kit theirs, but this command uses ours"),
        dask_workers(cluster.scheduler_address, tmp_path, 60),
    ):
        pass


def test_a_worker_that_joins_later_checks_its_own_version(tmp_path):
    with pytest.raises(InputError, match=r"but this command uses 9\.0"):
        _run_on_worker([], [], tmp_path, 60, "", "9.0")
