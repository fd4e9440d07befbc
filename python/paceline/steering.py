"""A run that stands still at any time, to be read and changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from paceline import _native
from paceline._frames import frame
from paceline.results import Results, conclude

if TYPE_CHECKING:
    from pandas import DataFrame

Quantity: TypeAlias = str | float
"""As a scenario writes it, such as "10ms", or a number of seconds, bits a second or bytes."""

Link: TypeAlias = str | tuple[str, str] | tuple[str, str, int]
"""A link's name, "all", its two ends, or those and an index. An end may be a group."""


class LinkReading(NamedTuple):
    """One direction of a link at one time. Its counts begin at the warm-up."""

    queue_packets: int
    """The packets that wait, without the one on the wire."""
    queue_bytes: int
    """Their bytes."""
    packets: int
    """Packets that have left the queue for the wire."""
    bytes: int
    """Their bytes."""
    drops: int
    """Packets dropped by the queue or lost on the wire."""
    marks: int
    """Packets that were marked."""
    trims: int
    """Packets that were cut down to their headers."""
    busy_s: float
    """The time for which the wire has been taken."""
    paused_s: float
    """The time for which any class has been paused."""
    rate_bps: int
    """Its present rate, or a trace's mean."""
    latency_s: float
    """Its present latency."""
    up: bool
    """Whether it works."""


class FlowReading(NamedTuple):
    """A flow at one time. Its counts begin at the warm-up."""

    status: str
    """How far it has got, in the words of flows.csv."""
    delivered_bytes: int
    """The payload that has been delivered."""
    retransmits: int
    """Packets that were sent again."""
    timeouts: int
    """Retransmission timeouts."""
    delays: int
    """How many delays it has measured: one way for UDP, and otherwise there and back."""
    mean_delay_s: float | None
    """Their mean."""


class Run:
    """A run that goes on only when it is told to. `paceline.start` makes one.

    The same actions at the same times give the same results on any engines. Pausing and reading
    do not affect them. One thread at a time may use it.
    """

    def __init__(self, native: _native.Run) -> None:
        self._run = native
        self._duration = native.duration()
        self._results: Results | None = None

    @property
    def now(self) -> float:
        """The time in seconds: all before has happened, and nothing from then on."""
        if self._results is not None:
            return float(self._results.summary["end_time_s"])
        return self._run.now()

    @property
    def duration(self) -> float | None:
        """The scenario's duration in seconds."""
        return self._duration

    @property
    def is_over(self) -> bool:
        """Whether it has reached its duration, or without one has nothing left to do."""
        return self._results is not None or self._run.is_over()

    def run_until(self, time: Quantity) -> None:
        """Run up to a time, or to the duration if that is sooner. A past time does nothing.

        After Ctrl-C the run stands where it had got to, and can go on.
        """
        self._run.run_until(time)

    def run_for(self, length: Quantity) -> None:
        """Run for so much longer."""
        self._run.run_for(length)

    def link(self, link: Link) -> LinkReading:
        """Read the queue and the counts of one link, from its first end to its second."""
        return LinkReading._make(self._run.link(link))

    def flow(self, flow: str) -> FlowReading:
        """Read one flow: "TRAFFIC/INDEX", or a traffic that has only one."""
        return FlowReading._make(self._run.flow(flow))

    @property
    def links(self) -> DataFrame:
        """The same as `link`, for each direction of every link."""
        return frame(self._run.links())

    @property
    def flows(self) -> DataFrame:
        """The same as `flow`, for every flow."""
        return frame(self._run.flows())

    def set_link(
        self,
        link: Link,
        *,
        rate: Quantity | None = None,
        latency: Quantity | None = None,
        jitter: Quantity | None = None,
        loss: Quantity | None = None,
        up: bool | None = None,
        one_way: bool = False,
    ) -> None:
        """Change links as an event would: in both directions, unless `one_way`.

        Each setting holds until the scenario next changes it.
        """
        if up not in (None, False, True):
            raise _native.InputError(f"`up` must be True or False, and not {up!r}")
        is_up = None if up is None else bool(up)
        self._run.set_link(link, rate, latency, jitter, loss, is_up, one_way)

    def set_ecn(self, link: Link, threshold: str) -> None:
        """Change the `ecn` of links' queues, from their first ends, as to "20 packets"."""
        self._run.set_ecn(link, threshold)

    def set_marking(
        self,
        switches: str | None = None,
        *,
        kmin: Quantity | None = None,
        kmax: Quantity | None = None,
        pmax: Quantity | None = None,
    ) -> None:
        """Change the marking curve of a switch or a group, and by default of all that have one."""
        self._run.set_marking(switches, kmin, kmax, pmax)

    def set_rate(self, flows: str, rate: Quantity | None) -> None:
        """Give a flow, or each of a traffic, a rate with its headers. None takes it away.

        A UDP stream sends at that rate, and a reliable flow at no more.
        """
        self._run.set_rate(flows, rate)

    def finish(self) -> Results:
        """Run to the end, and return the results."""
        results, interruption = self._run.finish()
        self._results = Results(results)
        return conclude(self._results, interruption)

    def stop(self) -> Results:
        """Return the results up to now. Unless it is over, they say that it was interrupted."""
        self._results = Results(self._run.stop())
        return self._results
