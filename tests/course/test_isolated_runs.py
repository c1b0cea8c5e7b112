"""A graded run sees an empty home folder, and changes nothing of the instructor's."""

from kit.course.cell_runner import CellToRun
from kit.course.process import RunLimits, run
from tests.course.classroom import CELLS, refusal, write_master


def test_students_share_no_files_with_the_instructor_or_each_other(
    preloaded, tmp_path, monkeypatch
):
    home = preloaded
    monkeypatch.setenv("HOME", str(home))  # Where runs are not forked, each one reads it anew.
    (home / "Downloads").mkdir(parents=True)
    (home / "Downloads/ann-lee.ipynb").write_text("{}")
    (home / "results.csv").write_text("the instructor's")
    cells = [
        "import os, pathlib, tempfile, pandas as pd\nhome = pathlib.Path.home()",
        "assert not list(home.glob('Downloads/*'))",
        "pd.DataFrame({'x': [1]}).to_csv('~/results.csv')",
        f"open({str(home / 'results.csv')!r}, 'w').write('a student')",
        f"!echo a student > {home / 'results.csv'}",
        "for folder in (home, pathlib.Path(tempfile.gettempdir())):\n"
        "    assert not (folder / 'cache.pkl').exists()\n"
        "    (folder / 'cache.pkl').write_text('mine')",
    ]
    for _student in range(2):
        results, cause = run([CellToRun(cell, "cell") for cell in cells], RunLimits(tmp_path))
        assert not cause and not any(result["error"] for result in results), (cause, results)
    assert sorted(path.name for path in home.iterdir()) == ["Downloads", "results.csv"]
    assert (home / "results.csv").read_text() == "the instructor's"


def test_a_secret_parameter_is_not_written_into_a_handout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [("parameters", "seed: int = 0\ndb_password: str = ''"), *CELLS[2:]]
    master = write_master(tmp_path, cells)
    refusal("looks like a secret", "handout", master, "-p", "db_password=plum-tree", "-o", "out")
    assert not (tmp_path / "out").exists()
