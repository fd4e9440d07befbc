"""Steered runs as Gymnasium environments. It needs the extra `paceline[gym]`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import gymnasium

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
    ) -> None:
        self._scenario = scenario
        self._interval = interval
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
        """Start a run with this seed, or one that is drawn. `options` are set on top of `set`."""
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**63))
        self._run = start(
            self._scenario,
            {**self._settings, **(options or {})},
            seed=seed,
            engines=self._engines,
            models=self._models,
        )
        return self.observe(self._run), {"seed": seed}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act, run for the interval, and observe."""
        run = self.run
        self.act(run, action)
        run.run_for(self._interval)
        observation = self.observe(run)
        reward = self.reward(run, observation)
        is_over = run.is_over
        is_truncated = is_over and run.duration is not None
        return observation, reward, is_over and not is_truncated, is_truncated, {"time_s": run.now}

    def close(self) -> None:
        """Give up the present run."""
        self._run = None
