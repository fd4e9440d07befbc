import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, final

_Path: TypeAlias = str | os.PathLike[str]
_Quantity: TypeAlias = str | float
_Link: TypeAlias = str | tuple[str, str] | tuple[str, str, int]
_Show: TypeAlias = Callable[[float, float | None], None] | None

__all__ = [
    "VERSION",
    "Ack",
    "Context",
    "InputError",
    "Run",
    "RunError",
    "RunResults",
    "Scenario",
    "SweepResults",
    "Table",
    "Window",
    "command",
    "load",
    "seconds",
]

VERSION: str

def command(arguments: list[str], code: _Path) -> int: ...
def seconds(time: _Quantity) -> float: ...
def load(folder: _Path) -> RunResults | SweepResults: ...

class InputError(ValueError):
    """A scenario, a file or an argument is at fault."""

class RunError(RuntimeError):
    """A model or an expectation failed, or the results could not be written."""

@final
class Table:
    """A table that pyarrow, pandas and polars can take."""
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

@final
class Scenario:
    def __new__(
        cls,
        file: _Path | None,
        text: str,
        sets: list[str],
        files: dict[str, str],
        nodes: list[tuple[str, type]],
        controls: list[tuple[str, type]],
    ) -> Scenario: ...
    def run(
        self, engines: str, history: bool, out: _Path | None, replace: bool, show: _Show
    ) -> tuple[RunResults, BaseException | None]: ...
    def unused_models(self) -> list[str]: ...
    def start(self, engines: str, history: bool) -> Run: ...
    def sweep(
        self,
        out: _Path,
        jobs: int | None,
        engines: str,
        keep: bool,
        replace: bool,
        command: list[str] | None,
        code: _Path | None,
        show: _Show,
    ) -> tuple[SweepResults, BaseException | None]: ...

@final
class RunResults:
    def summary_json(self) -> str: ...
    def text(self) -> str: ...
    def table(self, name: str) -> Table: ...
    def report(self) -> str: ...
    def remarks(self) -> list[str]: ...
    def troubles(self) -> list[str]: ...
    def models(self) -> list[tuple[str, Any]]: ...
    def save(self, folder: _Path, replace: bool) -> Path: ...

@final
class SweepResults:
    def runs(self) -> Table: ...
    def means(self) -> Table: ...
    def save(self, folder: _Path) -> Path: ...
    def extremes(self) -> list[str]: ...
    def troubles(self) -> list[str]: ...
    def report(self) -> str: ...

@final
class Run:
    def now(self) -> float: ...
    def duration(self) -> float | None: ...
    def is_over(self) -> bool: ...
    def run_until(self, time: _Quantity) -> None: ...
    def run_for(self, length: _Quantity) -> None: ...
    def link(self, name: _Link) -> tuple[Any, ...]: ...
    def flow(self, name: str) -> tuple[Any, ...]: ...
    def links(self) -> Table: ...
    def flows(self) -> Table: ...
    def set_link(
        self,
        name: _Link,
        rate: _Quantity | None,
        latency: _Quantity | None,
        jitter: _Quantity | None,
        loss: _Quantity | None,
        up: bool | None,
        one_way: bool,
    ) -> None: ...
    def set_ecn(self, name: _Link, threshold: str) -> None: ...
    def set_marking(
        self,
        switches: str | None,
        kmin: _Quantity | None,
        kmax: _Quantity | None,
        pmax: _Quantity | None,
    ) -> None: ...
    def set_rate(self, name: str, rate: _Quantity | None) -> None: ...
    def finish(self) -> tuple[RunResults, BaseException | None]: ...
    def stop(self) -> RunResults: ...

@final
class Context:
    """A node's view of the simulation while it handles one event."""
    @property
    def now(self) -> float:
        """The true simulated time."""
    @property
    def clock(self) -> float:
        """The time on the node's own clock, which may drift."""
    @property
    def name(self) -> str:
        """The node's name."""
    @property
    def index(self) -> int:
        """Its index in its group: 2 for `server2`."""
    @property
    def port_count(self) -> int:
        """How many ports it has: one for each link, and in a cloud one for each other node."""
    @property
    def sender(self) -> str:
        """The neighbour that the message in hand came from."""
    @property
    def arrival_port(self) -> int | None:
        """The port through which it came."""
    def peer(self, port: int) -> str:
        """Return the node at the far end of a port."""
    def group(self, name: str) -> list[str]:
        """Return the nodes of a group."""
    def queue_length(self, port: int) -> int:
        """Return how many packets wait at a port."""
    def random(self) -> float:
        """Draw a number from 0 to 1 from the node's own stream."""
    def send(self, port: int, message: Any, size: _Quantity) -> None:
        """Send a message of so many bytes through a port."""
    def send_to(self, node: str, message: Any, size: _Quantity) -> None:
        """Send one to a neighbour, or to any node of a cloud."""
    def broadcast(self, message: Any, size: _Quantity) -> None:
        """Send a copy through every port."""
    def set_timer(self, timer: int, delay: _Quantity) -> None:
        """Set a timer, numbered from 0 to 65535, in place of any earlier setting."""
    def cancel_timer(self, timer: int) -> None:
        """Keep a timer from firing."""
    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter that all nodes share."""
    def record(self, name: str, value: float) -> None:
        """Add a sample to a distribution that all nodes share."""
    def plot(self, name: str, value: float) -> None:
        """Add a point to this node's line of a time series."""

@final
class Ack:
    """What one acknowledgement has shown. All sizes are bytes of payload."""
    @property
    def now(self) -> float:
        """The simulated time."""
    @property
    def acked(self) -> int:
        """What it newly acknowledged."""
    @property
    def marked(self) -> bool:
        """Whether it echoes an ECN mark."""
    @property
    def lost(self) -> int:
        """What was newly found to be lost."""
    @property
    def in_flight(self) -> int:
        """What is in flight after it."""
    @property
    def rtt(self) -> float | None:
        """The round trip that it measured."""
    @property
    def smoothed_rtt(self) -> float:
        """The smoothed round trip."""
    @property
    def new_round(self) -> bool:
        """Whether all that was in flight at the start of the round is acknowledged."""
    @property
    def recovering(self) -> bool:
        """Whether the flow is in fast recovery, or has just reduced its window for a mark."""
    @property
    def may_grow(self) -> bool:
        """Whether the window has held the flow back and it is not recovering."""
    @property
    def delivery_bps(self) -> float | None:
        """The delivery rate, for a control that `needs_delivery_rate`."""

@final
class Window:
    """What a congestion control steers, during one call. All sizes are bytes of payload."""

    size: float
    """How much may be in flight. At least one segment always may."""
    threshold: float
    """Below this the flow is in slow start."""
    pacing_bps: float | None
    """The rate at which to space packets out."""
    @property
    def segment(self) -> int:
        """The payload of a full segment."""
    @property
    def in_slow_start(self) -> bool:
        """Whether the size is below the threshold."""
    def reduce(self, share: float) -> None:
        """Set the size and the threshold to a share of the size, but at least two segments."""
