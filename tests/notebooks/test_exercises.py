"""Run a learner's copy of each lesson, and try every exercise and lab on one seed.

`test_lessons.py` runs the lessons on simulated data, so here they get files in the contest's format
where they take them. The benchmarks `exercises` and `labs` use twenty seeds.
"""

import pytest

from kit.data import write_kdd
from kit.data.contests.kdd import SIMULATED_MARK
from kit.lesson.catalogue import exercises_in
from kit.notebook.chapters import choose
from kit.simulate import make_cohort
from tests.notebooks.attempts import listed_attempts, run_learner_copy, try_exercise, try_lab
from tests.notebooks.test_conventions import each_lesson

SEED = 2**127 + 1  # A class roster gives seeds this large, which most libraries would refuse.
NEED_THE_SIMULATOR = {"05", "06", "07", "08", "14"}


@pytest.fixture(scope="module")
def kdd_folder(tmp_path_factory):
    """Write files that look like a user's: from another seed, and not marked as simulated."""
    folder = tmp_path_factory.mktemp("kdd") / "training data"
    write_kdd(make_cohort(n_patients=250, random_state=2008), folder)
    (folder / SIMULATED_MARK).unlink()
    return folder


@each_lesson
def test_every_exercise_has_another_right_answer_and_wrong_ones(path):
    coded = {id: exercise for id, exercise in exercises_in(path).items() if exercise.check}
    assert set(listed_attempts(path)) == set(coded)
    for id, attempts in listed_attempts(path).items():
        right = sum(attempt["expect"] == "right" for attempt in attempts)
        assert right >= 1 and len(attempts) - right >= (2 if coded[id].lab else 1), id


@pytest.mark.slow
@each_lesson
def test_a_learners_copy_runs_and_every_attempt_gets_the_expected_feedback(path, kdd_folder):
    settings, labels = run_learner_copy(path, SEED, kdd_data=str(kdd_folder))
    if "kdd_data" in choose([path])[0].parameters:
        # A figure may draw on several data sets.
        assert any("real KDD Cup 2008 data" in label for label in labels)
    if path.name[:2] in NEED_THE_SIMULATOR:
        assert any(label.startswith("simulated") for label in labels)
    assert sorted(file.name for file in kdd_folder.iterdir()) == ["Features.txt", "Info.txt"]

    exercises, told = exercises_in(path), []
    for id, setting in settings.items():
        if exercises[id].lab:  # `test_lessons.py` has run the lab's own solution.
            told += try_lab(path, id, *setting, seed=0, with_solution=False)
        else:
            told += try_exercise(path, id, *setting)
    assert {t.id for t in told} == {id for id, exercise in exercises.items() if exercise.check}
    if misses := [t for t in told if not t.is_as_expected]:
        pytest.fail("\n".join(f"{t.id}, {t.name}: {t.told}. {t.message}" for t in misses))
