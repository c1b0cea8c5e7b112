"""Models that releases pickled, and what the first simulated at seed 0. Never regenerate them."""

import json
import pickle

import numpy as np
import pytest
import sklearn

from tests.formats.interface import public_objects
from tests.formats.recipes import HERE, SIMULATIONS, fingerprint, fitted_estimators, outputs

FOLDER = HERE / "python-1"
OUTPUTS, SIMULATED = (
    json.loads((FOLDER / name).read_text("utf-8")) for name in ("outputs.json", "simulated.json")
)


def assert_same(new, old, tolerance):
    for name, values in old.items():
        np.testing.assert_allclose(new[name], values, tolerance, tolerance, err_msg=name)


def test_every_estimator_of_release_1_has_a_pickle():
    released = json.loads((HERE / "interface-1.json").read_text("utf-8"))
    names = {name.split(".")[-2] for name in released if name.endswith(".fit")}
    assert len(names) == 12 and names <= set(OUTPUTS)
    assert names <= {name.rpartition(".")[2] for name in public_objects()}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_pickled_model_loads_and_predicts_as_it_did(name):
    model = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert_same(outputs(model, fitted_estimators()[name][1]), OUTPUTS[name], 1e-6)
    assert sklearn.clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize("path", sorted(HERE.glob("python-2/*.pickle")), ids=lambda p: p.stem)
def test_a_model_of_release_2_loads_and_predicts_as_it_did(path):
    stored = json.loads(path.with_name("outputs.json").read_text("utf-8"))[path.stem]
    X = fitted_estimators()["FilterSVC"][1]
    assert_same(outputs(pickle.loads(path.read_bytes()), X), stored, 1e-6)


# A Markov chain magnifies rounding, which differs between processors.
@pytest.mark.parametrize("name", [n for n in OUTPUTS if n != "BayesianNetworkClassifier"])
def test_the_same_seed_fits_the_same_model(name):
    assert_same(outputs(*fitted_estimators()[name]), OUTPUTS[name], 1e-2)


@pytest.mark.parametrize("name", SIMULATED)
def test_the_same_seed_simulates_the_same_values(name):
    parts = {part: fingerprint(values) for part, values in SIMULATIONS[name]().items()}
    assert_same(parts, SIMULATED[name], 1e-6)
