import pytest
from joblib import parallel_config

from kit.notebook.library import lessons
from tests.notebooks.attempts import try_exercises


# test_lessons.py runs seed 0, and tests/benchmarks/exercises.py twenty more.
@pytest.mark.parametrize("seed", [1_234_567_891, 2**100 + 1])
@pytest.mark.parametrize("path", lessons(), ids=lambda path: path.stem)
def test_every_check_tells_right_from_blank_and_wrong(path, seed):
    with parallel_config("sequential"):
        outcomes = try_exercises(path, seed)
    assert outcomes
    assert [key for key, outcome in outcomes.items() if outcome["status"] != key[1]] == []
