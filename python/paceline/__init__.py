"""Paceline, a fast and exactly repeatable network simulator.

`run` simulates a scenario, `sweep` varies it, `start` begins a run that can be steered,
and `load` opens stored results.
"""

from paceline._native import (
    VERSION,
    Ack,
    Context,
    InputError,
    RunError,
    Window,
)
from paceline.models import CongestionControl, Node
from paceline.results import Interrupted, Results, SweepResults, TroubleWarning, load
from paceline.running import run, start, sweep
from paceline.steering import FlowReading, LinkReading, Run

__version__ = VERSION

__all__ = [
    "Ack",
    "CongestionControl",
    "Context",
    "FlowReading",
    "InputError",
    "Interrupted",
    "LinkReading",
    "Node",
    "Results",
    "Run",
    "RunError",
    "SweepResults",
    "TroubleWarning",
    "Window",
    "load",
    "run",
    "start",
    "sweep",
]
