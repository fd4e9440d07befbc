"""Steered runs as Gymnasium environments. It needs the extra `paceline[gym]`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import gymnasium

from paceline._native import InputError, seconds
from paceline._scenario import Models, Scenario, Settings
from paceline.running import Engines, start
from paceline.steering import Quantity, Run

Observation = TypeVar("Observation")
Action = TypeVar("Action")


class Environment(gymnasium.Env[Observation, Action], ABC):
    """An episode is a run, and a step is an action and then so much simulated time.

    A subclass sets `observation_space` and `action_space`, and has `act`, `observe` and `reward`.
    An episode is truncated at the scenario's duration. Without one it terminates with its traffic.
    """

    def __init__(
        self,
        scenario: Scenario,
        interval: Quantity,
        set: Settings | None = None,
        *,
        engines: Engines = 1,
        models: Models | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError("nothing is rendered; `run.stop()` gives an episode's report")
        self._interval_s = seconds(interval)
        if self._interval_s == 0:
            raise InputError("`interval` must be above zero")
        # A number keeps its last digits, so that thirty steps of 1/30 s are one second.
        if not isinstance(interval, str):
            self._interval_s = float(interval)
        self._steps = 0
        self._scenario = scenario
        self._settings = dict(set or {})
        self._engines: Engines = engines
        self._models = models
        self._run: Run | None = None

    @abstractmethod
    def act(self, run: Run, action: Action) -> None:
        """Change the run as an action says."""

    @abstractmethod
    def observe(self, run: Run) -> Observation:
        """Read the run: at time zero, and after each step."""

    @abstractmethod
    def reward(self, run: Run, observation: Observation) -> float:
        """Judge the step that has led to an observation."""

    @property
    def run(self) -> Run:
        """The present episode's run, whose `stop` gives its results."""
        if self._run is None:
            raise gymnasium.error.ResetNeeded("there is no run before `reset`")
        return self._run

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a run. `options` are set on top of `set`. A seed is drawn unless one is given."""
        super().reset(seed=seed)
        settings = {**self._settings, **(options or {})}
        if seed is None:
            seed = settings.get("seed", int(self.np_random.integers(2**63)))
        self._steps = 0
        self._run = start(
            self._scenario, settings, seed=seed, engines=self._engines, models=self._models
        )
        return self.observe(self._run), {"seed": seed}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act, run for the interval, and observe."""
        run = self.run
        self.act(run, action)
        self._steps += 1
        run.run_until(self._steps * self._interval_s)
        observation = self.observe(run)
        reward = self.reward(run, observation)
        is_over = run.is_over
        is_truncated = is_over and run.duration is not None
        return observation, reward, is_over and not is_truncated, is_truncated, {"time_s": run.now}

    def close(self) -> None:
        """Give up the present run."""
        self._run = None
