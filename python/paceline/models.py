"""The classes that models written in Python derive from.

A model gets its parameters in the scenario as keyword arguments. Times are in seconds. Its runs
repeat exactly if it keeps to its own state and takes random numbers from `Context.random`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal

from paceline._native import Ack, Context, Window


def _check_hooks(model: type, base: type) -> None:
    """Refuse a method that is nearly one of the base's, as it would never be called."""
    import difflib

    hooks = [name for name in vars(base) if name.startswith("on_")]
    for name in vars(model):
        if (
            name.startswith("on")
            and name not in hooks
            and (meant := difflib.get_close_matches(name, hooks, 1, 0.9))
        ):
            raise TypeError(f"{model.__name__} has `{name}`; did you mean `{meant[0]}`?")


class Node:
    """The model of a node: a state machine that is handed messages and timers, one at a time.

    A message is anything that can be pickled, and its receiver gets a copy.
    """

    ends: bool = False
    """Whether it stops setting timers and sending by itself, so that a run needs no duration."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _check_hooks(cls, Node)

    def on_start(self, cx: Context) -> None:
        """The run begins, or the node has restarted as a new object."""

    def on_message(self, message: Any, cx: Context) -> None:
        """A message arrives."""

    def on_timer(self, timer: int, cx: Context) -> None:
        """A timer fires."""

    def on_link(self, port: int, is_up: bool, cx: Context) -> None:
        """The link out of a port has gone up or down."""


class CongestionControl(ABC):
    """A congestion control for TCP or RoCE. Each flow gets an object of its own."""

    echo: Literal["never", "until_heard", "each_packet"] = "until_heard"
    """How its receiver echoes ECN marks: not at all, as in RFC 3168, or as for DCTCP."""

    needs_delivery_rate: bool = False
    """Whether acknowledgements are to have a `delivery_bps`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _check_hooks(cls, CongestionControl)

    @abstractmethod
    def on_ack(self, ack: Ack, window: Window) -> None:
        """An acknowledgement has arrived."""

    def on_congestion(
        self, sign: Literal["loss", "mark", "timeout"], now: float, window: Window
    ) -> None:
        """The path is congested, which is told once for each window. By default that is halved."""
        window.reduce(0.5)

    def on_start(self, now: float, rtt: float, window: Window) -> None:  # noqa: B027
        """The handshake is done, and has measured a round trip."""

    def on_recovered(self, window: Window) -> None:  # noqa: B027
        """Every loss since the last `on_congestion` has been repaired."""
