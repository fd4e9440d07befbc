"""Prints what the Python package costs. The argument is the `sim` that cargo has built."""

import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import paceline

ROOT = Path(__file__).parents[2]
PERMUTATION = ROOT / "benches/scenarios/permutation.yaml"
DUMBBELL = ROOT / "benches/scenarios/dumbbell.yaml"
ROUNDS = 5

MILLION_FLOWS = {
    "topology": {"type": "fat_tree", "k": 8},
    "defaults": {"link": {"rate": "100Gbps", "latency": "1us"}},
    "traffic": {
        "t": {
            "type": "roce",
            "from": "host",
            "to": "host",
            "pattern": "random",
            "size": "2kB",
            "load": "20%",
            "stop": "6.3ms",
        }
    },
}

TINY = {"traffic.download.size": "100kB", "traffic.probe.count": 1, "expect": []}


class Echo(paceline.Node):
    """Sends each message back."""

    def on_start(self, cx: paceline.Context) -> None:
        """Begin an exchange with each neighbour."""
        cx.broadcast(0, 100)

    def on_message(self, message: Any, cx: paceline.Context) -> None:
        """Answer."""
        cx.send(cx.arrival_port or 0, message + 1, 100)


class Aimd(paceline.CongestionControl):
    """A segment more in each round trip."""

    def on_ack(self, ack: paceline.Ack, window: paceline.Window) -> None:
        """Grow the window."""
        if ack.may_grow:
            window.size += window.segment * ack.acked / window.size


def seconds(work: Callable[[], object]) -> float:
    """Time some work once."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_seconds(work: Callable[[], object]) -> float:
    """Time it in each round."""
    return statistics.median(seconds(work) for _ in range(ROUNDS))


def median_ratio(work: Callable[[], object], reference: Callable[[], object], rounds: int) -> float:
    """Time two pieces of work in turn."""
    return statistics.median(seconds(work) / seconds(reference) for _ in range(rounds))


def steps_a_second(interval_s: float, changes_rate: bool) -> float:
    """Step through an episode of the example that tunes ECN thresholds."""
    environment = runpy.run_path(str(ROOT / "python/examples/tune_ecn.py"))["Thresholds"](
        interval_s
    )
    steps = 20_000

    def episode() -> None:
        environment.reset(seed=1, options={"duration": f"{steps * interval_s}s"})
        for step in range(steps):
            if changes_rate:
                environment.run.set_link("bottleneck", rate=1e9 - 1e6 * (step % 100))
            environment.step(step % 7)

    return steps / median_seconds(episode)


def main(sim: str) -> None:
    """Print a table of the figures."""
    print("| figure | median |\n|---|---|")
    for engines in (1, 2):
        command = [sim, "run", str(PERMUTATION), "--quiet", f"--engines={engines}"]
        ratio = median_ratio(
            partial(paceline.run, PERMUTATION, engines=engines, progress=False),
            partial(subprocess.run, command, check=True),
            3 * ROUNDS,
        )
        print(f"| the time at k=16 over the command's, `engines={engines}` | {ratio:.2f} |")
    results = paceline.run(MILLION_FLOWS, progress=False)
    taken = median_seconds(partial(results.table, "flows"))
    print(f"| {len(results.flows):,} flows as a data frame | {taken:.2f} s |")
    first = ROOT / "scenarios/examples/first.yaml"
    taken = median_seconds(lambda: [paceline.run(first, TINY).summary for _ in range(1_000)])
    print(f"| runs a second of a 100 kB download | {1_000 / taken:,.0f} |")
    for interval_s, changes_rate, step in (
        (1e-4, False, "100 us"),
        (1e-3, False, "1 ms"),
        (1e-4, True, "100 us, with a new rate for the link in each"),
    ):
        rate = steps_a_second(interval_s, changes_rate)
        print(f"| environment steps a second on a 1 Gbit/s dumbbell: {step} | {rate:,.0f} |")
    ring = {
        "duration": "20ms",
        "topology": {"type": "ring", "count": 8, "models": {"node": {"model": "echo"}}},
        "defaults": {"link": {"rate": "1Gbps", "latency": "1us"}},
    }
    echoes = partial(paceline.run, ring, models={"echo": Echo}, progress=False)
    each = median_seconds(echoes) / echoes().summary["packets"]["delivered"]
    print(f"| a message that a node in Python takes and answers | {each * 1e6:.1f} us |")
    dumbbell = partial(paceline.run, DUMBBELL, engines=1, progress=False)
    ratio = median_ratio(
        partial(dumbbell, {"traffic.bulk.cc": "aimd"}, models={"aimd": Aimd}),
        partial(dumbbell, {"traffic.bulk.cc": "reno"}),
        ROUNDS,
    )
    print(
        f"| the time of a dumbbell under a congestion control in Python over Reno's | {ratio:.1f} |"
    )


if __name__ == "__main__":
    main(sys.argv[1])
