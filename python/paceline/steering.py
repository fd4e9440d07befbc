"""A run that stands still at any time, to be read and changed."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from paceline import _native
from paceline._frames import frame
from paceline.results import Results, conclude

if TYPE_CHECKING:
    from pandas import DataFrame

Quantity: TypeAlias = str | float
"""As a scenario writes it, such as "10ms", or a number of seconds, bits a second or bytes."""

Link: TypeAlias = str | tuple[str, str] | tuple[str, str, int]
"""A link's name, "all", its two ends, or those and an index. An end may be a group."""


class Run:
    """A run that goes on only when it is told to. `paceline.start` makes one.

    The same actions at the same times give the same results on any engines, and to stop or to
    read changes nothing. After Ctrl-C it stands where it had got to, and can go on.
    """

    def __init__(self, native: _native.Run) -> None:
        self._native = native

    @property
    def now(self) -> float:
        """The time in seconds: all before has happened, and nothing from then on."""
        return self._native.now()

    @property
    def duration(self) -> float | None:
        """The scenario's duration in seconds."""
        return self._native.duration()

    @property
    def is_over(self) -> bool:
        """Whether it has reached its duration, or without one has nothing left to do."""
        return self._native.is_over()

    def run_until(self, time: Quantity) -> None:
        """Run up to a time, or to the duration if that is sooner. A past time does nothing."""
        self._native.run_until(time)

    def run_for(self, length: Quantity) -> None:
        """Run for so much longer."""
        self._native.run_for(length)

    def link(self, link: Link) -> _native.LinkReading:
        """Read the queue and the counts of one link, from its first end to its second."""
        return self._native.link(link)

    def flow(self, flow: str) -> _native.FlowReading:
        """Read one flow: "TRAFFIC/INDEX", or a traffic that has only one."""
        return self._native.flow(flow)

    @property
    def links(self) -> DataFrame:
        """The same as `link`, for each direction of every link."""
        return frame(self._native.links())

    @property
    def flows(self) -> DataFrame:
        """The same as `flow`, for every flow."""
        return frame(self._native.flows())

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
        self._native.set_link(link, rate, latency, jitter, loss, up, one_way)

    def set_ecn(self, link: Link, threshold: str) -> None:
        """Change the `ecn` of links' queues, from their first ends, as to "20 packets"."""
        self._native.set_ecn(link, threshold)

    def set_marking(
        self,
        switches: str | None = None,
        *,
        kmin: Quantity | None = None,
        kmax: Quantity | None = None,
        pmax: Quantity | None = None,
    ) -> None:
        """Change the marking curve of a switch or a group, and by default of all that have one."""
        self._native.set_marking(switches, kmin, kmax, pmax)

    def set_rate(self, flows: str, rate: Quantity | None) -> None:
        """Give a flow, or each of a traffic, a rate with its headers. None takes it away.

        A UDP stream sends at that rate, and a reliable flow at no more.
        """
        self._native.set_rate(flows, rate)

    def finish(self) -> Results:
        """Run to the end, and return the results."""
        results, interruption = self._native.finish()
        return conclude(Results(results), interruption)

    def stop(self) -> Results:
        """Return the results up to now. Unless it is over, they say that it was interrupted."""
        return Results(self._native.stop())
