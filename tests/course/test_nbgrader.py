"""Test that a built-in lesson works as a source notebook of nbgrader."""

import os
import sqlite3
import sys
from contextlib import closing

import nbformat
import pytest
from traitlets.config import Config

from kit.notebook.builtin import lessons
from kit.notebook.cells import grade_id, is_parameters, role, without_markers
from kit.notebook.parameters import with_defaults


@pytest.mark.slow
def test_a_lesson_goes_through_nbgrader_as_it_is(tmp_path, monkeypatch):
    from nbgrader.converters import Autograde, GenerateAssignment
    from nbgrader.coursedir import CourseDirectory

    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", os.path.split(sys.executable)[0], prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    course = CourseDirectory(root=str(tmp_path), course_id="c", assignment_id="week1")

    lesson = lessons()[0]
    (tmp_path / "source/week1").mkdir(parents=True)
    # Other tests run the whole lesson. After its first exercise, only the exercises are kept.
    notebook = nbformat.read(lesson, 4)
    for cell in filter(is_parameters, notebook.cells):
        cell.source = with_defaults(cell.source, {"quick": True})
    first_check = [role(cell) for cell in notebook.cells].index("check")
    solved = [cell for cell in notebook.cells[:first_check] if role(cell) == "solution"][-1]
    points = notebook.cells[first_check].metadata.nbgrader.points
    later = [cell for cell in notebook.cells[first_check + 1 :] if role(cell)]
    notebook.cells[first_check + 1 :] = later
    n_graded = sum(bool(c.metadata.get("nbgrader", {}).get("grade")) for c in notebook.cells)
    nbformat.write(notebook, tmp_path / "source/week1" / lesson.name)
    GenerateAssignment(coursedir=course).start()
    released = nbformat.read(tmp_path / "release/week1" / lesson.name, 4)
    assert "BEGIN SOLUTION" not in nbformat.writes(released)
    for cell in released.cells:
        if role(cell) == "solution" and grade_id(cell) == grade_id(solved):
            cell.source = without_markers(solved.source)  # the other exercises stay blank
    (tmp_path / "submitted/ann/week1").mkdir(parents=True)
    nbformat.write(released, tmp_path / "submitted/ann/week1" / lesson.name)

    Autograde(coursedir=course, config=Config(Execute={"timeout": 300})).start()
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as database:
        scores = [score for (score,) in database.execute("select auto_score from grade")]
    assert (sum(filter(None, scores)), len(scores)) == (points, n_graded)
