"""Runs inside the notebook's kernel: wraps the libraries' functions and methods in the hooks."""

import builtins
import functools
import pickle
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from IPython import get_ipython
from sklearn import base, datasets, inspection, metrics, model_selection, utils

import kit.data
from kit.leakage.notebook.hooks import ModelHooks
from kit.leakage.notebook.known_calls import CROSS_VALIDATION, METRIC
from kit.leakage.notebook.statements import ON_ERROR, RunEachStatement
from kit.leakage.notebook.watcher import Function

HOOKS = ModelHooks()
_SAVED_HERE = "_kit_saved"  # marks the state of each estimator that a run has pickled
_METHODS: dict[str, Function] = {
    **dict.fromkeys(["fit", "fit_transform", "partial_fit"], HOOKS.fit),
    **dict.fromkeys(["predict", "predict_proba", "decision_function"], HOOKS.predict),
    "transform": HOOKS.transform,
    "fit_resample": HOOKS.fit_resample,
    "score": HOOKS.score,
}


def start(plan_file: str) -> None:
    """Begin a run, following the `Plan` that is pickled in this file."""
    plan = pickle.loads(Path(plan_file).read_bytes())
    HOOKS.start(plan)
    _install()
    # These libraries are optional and slow to import, so only those that the code names are hooked.
    for library in ("xgboost", "lightgbm", "catboost", "statsmodels"):
        if any(library in source for _, source in plan.cells):
            with suppress(ImportError):
                _hook_library(library)
    variables = get_ipython().user_ns
    variables["exit"] = variables["quit"] = sys.exit  # IPython's own would end the kernel
    if plan.path.suffix.lower() == ".py":
        variables["__file__"] = str(plan.folder / plan.path.name)


@functools.cache
def _install() -> None:
    """Install the hooks. This must precede the first cell, which imports the wrapped names."""
    _hook_pandas_and_scikit_learn()
    _hook_pickling()
    joblib.parallel_config(backend="sequential")  # other processes would not be watched
    shell = get_ipython()
    shell.events.register("pre_run_cell", HOOKS.before_cell)
    shell.events.register("post_run_cell", HOOKS.after_cell)
    shell.ast_transformers.append(RunEachStatement())
    shell.display_formatter.active_types = ["text/plain"]  # so that no figure is rendered
    setattr(builtins, ON_ERROR, HOOKS.on_error)


def _hook_pandas_and_scikit_learn() -> None:
    readers = [name for name in pd.__all__ if name.startswith("read_")]
    loaders = [name for name in datasets.__all__ if name.startswith(("load_", "fetch_"))]
    scores = [name for name in metrics.__all__ if METRIC.fullmatch(name)]
    diagnostics = ["learning_curve", "validation_curve", "permutation_test_score"]
    _hook_functions(pd, readers, HOOKS.read)
    _hook_functions(np, ["load", "loadtxt", "genfromtxt"], HOOKS.open_file)
    _hook_functions(kit.data, ["read_table"], HOOKS.read)
    _hook_functions(kit.data, ["load_dataset"], HOOKS.load_dataset)
    _hook_functions(datasets, loaders, HOOKS.load_bunch)
    _hook_functions(metrics, scores, HOOKS.metric)
    _hook_functions(model_selection, sorted(CROSS_VALIDATION), HOOKS.cross_validate)
    _hook_functions(model_selection, ["train_test_split"], HOOKS.train_test_split)
    _hook_functions(model_selection, diagnostics, HOOKS.unwatched)
    _hook_functions(inspection, ["permutation_importance", "partial_dependence"], HOOKS.unwatched)
    _hook_functions(utils, ["resample"], HOOKS.sample)
    _hook_methods(pd.DataFrame, {"sample": HOOKS.sample, "to_sql": HOOKS.to_sql})
    _hook_methods(pd.ExcelFile, {"parse": HOOKS.read})
    _hook_methods(base.BaseEstimator, _METHODS)
    for splitter in (model_selection.BaseCrossValidator, model_selection.BaseShuffleSplit):
        _hook_methods(splitter, {"split": HOOKS.split})

    def on_new_estimator_class(cls: type, **options: Any) -> None:
        super(base.BaseEstimator, cls).__init_subclass__(**options)
        _hook_methods(cls, _METHODS)

    base.BaseEstimator.__init_subclass__ = classmethod(on_new_estimator_class)


def _hook_pickling() -> None:
    """Report each estimator that is unpickled, unless this run has pickled it."""
    get_state, set_state = base.BaseEstimator.__getstate__, base.BaseEstimator.__setstate__

    def load(estimator: Any, state: dict[str, Any]) -> None:
        is_saved_here = state.pop(_SAVED_HERE, False)
        set_state(estimator, state)
        if not is_saved_here:
            HOOKS.loaded(estimator)

    base.BaseEstimator.__getstate__ = lambda estimator: {**get_state(estimator), _SAVED_HERE: True}
    base.BaseEstimator.__setstate__ = load


@functools.cache
def _hook_library(library: str) -> None:
    """Hook a library's own interface. Its scikit-learn estimators need nothing more."""
    module = import_module(library)
    if library == "statsmodels":
        import_module("statsmodels.api")  # which defines the subclasses
        fits: dict[str, Function] = dict.fromkeys(["fit", "fit_regularized"], HOOKS.fit_statsmodels)
        _hook_methods(module.base.model.Model, fits | {"predict": HOOKS.predict_statsmodels})
    elif library == "catboost":
        _hook_methods(module.Pool, {"__init__": HOOKS.container})
        _hook_methods(module.CatBoost, _METHODS)
    else:
        container = module.DMatrix if library == "xgboost" else module.Dataset
        _hook_methods(container, {"__init__": HOOKS.container})
        _hook_methods(module.Booster, {"predict": HOOKS.predict})
        _hook_functions(module, ["train"], HOOKS.train)


def _hook_functions(module: Any, names: list[str], hook: Function) -> None:
    for name in names:
        wrapper = _wrapped(getattr(module, name), hook)
        wrapper.__module__ = module.__name__  # where pickle will find this very object
        setattr(module, name, wrapper)


def _wrapped(real: Function, hook: Function) -> Function:
    @functools.wraps(real)
    def call(*arguments: Any, **options: Any) -> Any:
        return real(*arguments, **options) if HOOKS.depth else hook(real, *arguments, **options)

    return call


def _hook_methods(cls: type, hooks: dict[str, Function]) -> None:
    """Hook these methods wherever a class, its parents or its subclasses define them."""
    for parent in cls.__mro__[:-1]:
        for name, hook in hooks.items():
            real = vars(parent).get(name)
            if real and not isinstance(real, _HookedMethod | staticmethod | property):
                with suppress(TypeError):  # a compiled class cannot be changed
                    setattr(parent, name, _HookedMethod(real, hook))
    children: list[type] = cls.__subclasses__()
    for child in children:
        _hook_methods(child, hooks)


class _HookedMethod:
    """Wraps a method without hiding that a pipeline has it only if its last step does."""

    def __init__(self, real: Any, hook: Function) -> None:
        self.real, self.hook = real, hook

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        bound = self.real.__get__(instance, owner)
        if instance is None:
            return bound

        @functools.wraps(bound)
        def call(*arguments: Any, **options: Any) -> Any:
            if HOOKS.depth:
                return bound(*arguments, **options)
            unbound = functools.wraps(bound)(lambda _, *a, **o: bound(*a, **o))
            return self.hook(unbound, instance, *arguments, **options)

        return call
