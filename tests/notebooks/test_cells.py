import pytest

from kit.notebook.cells import only_solution, without_markers, without_solution
from kit.notebook.parameters import read_parameters, with_defaults


@pytest.mark.parametrize("mark", ["### {} SOLUTION", "=== {} SOLUTION ===", "<!-- {} SOLUTION -->"])
def test_every_marker_that_nbgrader_takes_hides_a_solution(mark):
    source = f"before\n{mark.format('BEGIN')}\nsecret\n{mark.format('END')}\nafter"
    assert without_solution(source) == "before\nafter"
    assert only_solution(source) == "secret"
    assert without_markers(source) == "before\nsecret\nafter"


def test_new_defaults_keep_comments_and_magics():
    source = '%load_ext x\n# The site.\nsite: str = "é"; k = [\n  1,\n]  # Folds.\nseed = 0'
    changed = with_defaults(source, {"site": "a#b", "k": [2]})
    assert changed == "%load_ext x\n# The site.\nsite: str = 'a#b'; k = [2]  # Folds.\nseed = 0"
    assert read_parameters(changed)["seed"].meaning == ""
