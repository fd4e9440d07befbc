"""The three ways to simulate a scenario."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Literal, TypeAlias

from paceline import _native
from paceline._progress import Progress, in_notebook
from paceline._scenario import FilePath, Models, Scenario, Settings, entries, file_of, read
from paceline.results import Results, SweepResults, TroubleWarning, conclude
from paceline.steering import Run

Engines: TypeAlias = int | Literal["auto"]


def _engines(engines: Engines | None, models: Models | None) -> str:
    # Engines would only take turns at the interpreter's lock.
    default = 1 if models else "auto"
    return str(default if engines is None else engines)


def _warn_of_unused_models(scenario: _native.Scenario) -> None:
    for name in scenario.unused_models():
        warnings.warn(f"nothing in the scenario uses the model `{name}`", TroubleWarning, 3)


def run(
    scenario: Scenario,
    set: Settings | None = None,
    *,
    seed: int | None = None,
    engines: Engines | None = None,
    models: Models | None = None,
    history: bool | None = None,
    out: FilePath | None = None,
    replace: bool = False,
    progress: bool | None = None,
) -> Results:
    """Simulate a scenario, as `sim run` does.

    Args:
        scenario: A YAML file or its text, a dict with the same keys, or a networkx graph.
        set: Values by their paths, as in `{"traffic.bulk.cc": "reno"}`.
        seed: A seed in place of the scenario's.
        engines: How many threads to use; the results are the same for any. By default "auto",
            and 1 with `models`.
        models: Subclasses of `Node` and `CongestionControl`, by the scenario's names for them.
        history: Whether to keep what the report plots over time. By default that is done in a
            notebook and with `out`.
        out: A folder for the result files.
        replace: Whether those may replace an earlier run's.
        progress: Whether to show a bar. By default that is done on a terminal and in a notebook.

    Raises:
        InputError: The scenario or an argument is at fault.
        RunError: A model has failed, or the results could not be written.
        Interrupted: Ctrl-C has stopped it. The exception has the results up to then.
    """
    if replace and out is None:
        raise _native.InputError("`replace` goes with `out`")
    if history is None:
        history = out is not None or in_notebook()
    native = read(scenario, set, seed, models)
    with Progress(progress, "s") as bar:
        results, interruption = native.run(_engines(engines, models), history, out, replace, bar)
    _warn_of_unused_models(native)
    return conclude(Results(results), interruption)


def start(
    scenario: Scenario,
    set: Settings | None = None,
    *,
    seed: int | None = None,
    engines: Engines | None = None,
    models: Models | None = None,
    history: bool | None = None,
) -> Run:
    """Start a run that can be steered. It stands at time zero. The arguments are those of `run`."""
    if history is None:
        history = in_notebook()
    native = read(scenario, set, seed, models)
    started = native.start(_engines(engines, models), history)
    _warn_of_unused_models(native)
    return Run(started)


def sweep(
    scenario: Scenario,
    over: Settings | None = None,
    set: Settings | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    engines: Engines = 1,
    models: Models | None = None,
    out: FilePath | None = None,
    keep: bool = False,
    replace: bool = False,
    progress: bool | None = None,
) -> SweepResults:
    """Make a run for each combination of some values, as `sim sweep` does.

    Args:
        scenario: As for `run`, as are `set`, `seed`, `models` and `progress`.
        over: Paths with their values, in place of the scenario's `sweep`.
        jobs: How many runs go at once. By default as many as there are cores, and 1 with `models`.
        engines: How many threads each run uses.
        out: A folder for the results. A sweep that was cut short goes on from what it holds.
        keep: Whether each run's own result files are kept there.
        replace: Whether to forget the runs that it holds.

    Raises:
        InputError: The scenario or an argument is at fault. A run that fails only for its own
            values has that as its status.
        Interrupted: Ctrl-C has stopped it. The exception has the runs that had ended.
    """
    import tempfile

    if (keep or replace) and out is None:
        raise _native.InputError("`keep` and `replace` go with `out`")
    settings = dict(entries(set, "set"))
    if over is not None:
        settings["sweep"] = over
    native = read(scenario, settings, seed, models)
    file = file_of(scenario)
    with tempfile.TemporaryDirectory() as temporary, Progress(progress, "runs") as bar:
        results, interruption = native.sweep(
            out=os.fspath(temporary if out is None else out),
            jobs=1 if models and jobs is None else jobs,
            engines=str(engines),
            keep=keep,
            replace=replace,
            command=None if file is None or models else ["sim", "run", file],
            code=None if models or out is None else Path(_native.__file__),
            show=bar,
        )
    if interruption is None:
        _warn_of_unused_models(native)
    return conclude(SweepResults(results), interruption)
