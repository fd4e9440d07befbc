"""An agent learns the ECN threshold at which DCTCP fills a link with the shortest queue."""

from typing import Any

import gymnasium
import numpy
from numpy.typing import NDArray

import paceline
from paceline.gym import Environment

THRESHOLDS = [1, 2, 4, 8, 16, 32, 64]
QUEUE_LIMIT = 100

SCENARIO = {
    "duration": "2s",
    "topology": {
        "type": "dumbbell",
        "pairs": 2,
        "bottleneck": {
            "rate": "1Gbps",
            "latency": "200us",
            "queue": {"limit": f"{QUEUE_LIMIT} packets", "ecn": "64 packets"},
        },
    },
    "defaults": {"link": {"rate": "10Gbps", "latency": "10us"}},
    "traffic": {
        "bulk": {
            "type": "tcp",
            "cc": "dctcp",
            "from": "sender",
            "to": "receiver",
            "pattern": "pairs",
        }
    },
}

Observation = NDArray[numpy.float64]


class Thresholds(Environment[Observation, Any]):
    """An action picks a threshold. An observation is the link's use in the step, and its queue."""

    def __init__(self, interval_s: float = 0.02) -> None:
        super().__init__(SCENARIO, interval_s)
        self.action_space = gymnasium.spaces.Discrete(len(THRESHOLDS))
        self.observation_space = gymnasium.spaces.Box(0, 1, (2,), numpy.float64)
        self.interval_s = interval_s
        self.busy_s = 0.0

    def act(self, run: paceline.Run, action: Any) -> None:
        run.set_ecn("bottleneck", f"{THRESHOLDS[action]} packets")

    def observe(self, run: paceline.Run) -> Observation:
        link = run.link("bottleneck")
        use = (link.busy_s - self.busy_s) / self.interval_s
        self.busy_s = link.busy_s
        return numpy.array([min(max(use, 0), 1), link.queue_packets / QUEUE_LIMIT])

    def reward(self, run: paceline.Run, observation: Observation) -> float:
        use, queue = observation
        return float(use - queue)


def learn(episodes: int = 6) -> dict[int, float]:
    """Return each threshold's mean reward, found by an agent that explores a third of the time."""
    environment = Thresholds()
    random = numpy.random.default_rng(1)
    means = numpy.zeros(len(THRESHOLDS))
    counts = numpy.zeros(len(THRESHOLDS))
    for episode in range(episodes):
        environment.reset(seed=episode)
        is_over = False
        while not is_over:
            explores = random.random() < 1 / 3
            action = random.integers(len(THRESHOLDS)) if explores else means.argmax()
            _, reward, _, is_over, _ = environment.step(action)
            counts[action] += 1
            means[action] += (reward - means[action]) / counts[action]
    return dict(zip(THRESHOLDS, means.tolist(), strict=True))


if __name__ == "__main__":
    for threshold, mean in learn().items():
        print(f"{threshold:3} packets: a mean reward of {mean:.3f}")
