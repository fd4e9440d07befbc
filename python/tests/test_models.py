import signal
import threading

import pytest

import paceline
from common import EXAMPLES, files

RING = {
    "topology": {
        "type": "ring",
        "count": 6,
        "models": {"node": {"model": "flood", "params": {"size": 125}}},
    },
    "defaults": {"link": {"rate": "1Mbps", "latency": "2ms"}},
}


class Flood(paceline.Node):
    ends = True

    def __init__(self, size):
        self.size = size
        self.path = None

    def on_start(self, cx):
        cx.record("draw", cx.random())
        if cx.index == 0:
            cx.set_timer(3, "1s")

    def on_timer(self, timer, cx):
        self.on_message([timer], cx)

    def on_message(self, message, cx):
        cx.count("messages")
        if self.path is None:
            self.path = message
            cx.plot("hops", len(message) - 1)
            cx.broadcast([*message, cx.name], self.size)


def test_a_flood_crosses_each_link_in_its_time_on_any_engines(tmp_path):
    for engines in (1, 3):
        results = paceline.run(
            RING, models={"flood": Flood}, engines=engines, out=tmp_path / str(engines)
        )
    assert files(tmp_path / "1") == files(tmp_path / "3")
    assert results.series.value.tolist() == [0, 1, 1, 2, 2, 3]
    assert results.series.time_s.tolist() == pytest.approx(1 + 0.003 * results.series.value)
    assert results.summary["metrics"]["messages"] == 1 + 12
    assert results.nodes["node2"].path == [3, "node0", "node1"]


class Reno(paceline.CongestionControl):
    def __init__(self):
        self.credit = 0

    def on_ack(self, ack, window):
        if ack.may_grow:
            slow_start = min(ack.acked, max(window.threshold - window.size, 0))
            window.size += slow_start
            self.credit += ack.acked - slow_start
            if self.credit >= window.size:
                self.credit -= window.size
                window.size += window.segment

    def on_congestion(self, sign, now, window):
        self.credit = 0
        super().on_congestion(sign, now, window)


@pytest.mark.parametrize("engines", [1, 2])
def test_reno_in_python_is_the_built_in_one(engines):
    file = EXAMPLES / "dumbbell.yaml"
    own = paceline.run(file, {"traffic.bulk.cc": "own"}, models={"own": Reno}, engines=engines)
    assert own.summary == paceline.run(file, {"traffic.bulk.cc": "reno"}).summary


def test_an_exception_in_a_model_names_the_node_and_the_time_and_is_the_cause():
    class Broken(Flood):
        def on_timer(self, timer, cx):
            raise KeyError("lost")

    class Greedy(paceline.CongestionControl):
        def on_ack(self, ack, window):
            window.size = -1

    with pytest.raises(paceline.RunError, match=r"node0.*1s.*KeyError") as raised:
        paceline.run(RING, models={"flood": Broken})
    assert isinstance(raised.value.__cause__, KeyError)
    with pytest.raises(paceline.RunError, match=r"server.*expected bytes"):
        paceline.run(
            EXAMPLES / "first.yaml", {"traffic.download.cc": "own"}, models={"own": Greedy}
        )


def test_a_wrong_parameter_is_a_mistake_at_its_place():
    with pytest.raises(paceline.InputError, match=r"(?s)unexpected keyword argument 'sise'.*--set"):
        paceline.run(RING, {"topology.models.node.params": {"sise": 1}}, models={"flood": Flood})


def test_a_context_is_of_no_use_after_its_call():
    class Hoarder(Flood):
        def on_start(self, cx):
            self.cx = cx

    results = paceline.run(RING, models={"flood": Hoarder})
    with pytest.raises(paceline.RunError, match="only during the call"):
        results.nodes["node0"].cx.random()


def test_a_sweep_with_models_never_takes_up_earlier_runs(tmp_path):
    study = paceline.sweep(RING, {"topology.count": [3, 5]}, models={"flood": Flood}, out=tmp_path)
    assert study.runs["metrics.messages"].tolist() == [7, 11]
    with pytest.raises(paceline.InputError, match="whether the models have changed"):
        paceline.sweep(RING, {"topology.count": [3, 5]}, models={"flood": Flood}, out=tmp_path)


def test_a_window_keeps_parts_of_a_byte():
    sizes = []

    class Creeping(paceline.CongestionControl):
        def on_ack(self, ack, window):
            sizes.append(window.size)
            window.size += 0.25

    settings = {"traffic.download.cc": "own", "traffic.download.size": "100kB", "expect": []}
    paceline.run(EXAMPLES / "first.yaml", settings, models={"own": Creeping})
    assert sizes[-1] - sizes[0] == 0.25 * (len(sizes) - 1) > 5


def test_a_model_that_would_never_be_called_is_pointed_out():
    with pytest.warns(paceline.TroubleWarning, match="model `own`"):
        paceline.run(RING, models={"flood": Flood, "own": Reno})
    with pytest.raises(TypeError, match="did you mean `on_message`"):
        type("Misspelt", (paceline.Node,), {"on_mesage": None})


@pytest.mark.parametrize(
    "simulate",
    [
        lambda models: paceline.run(RING, models=models, engines=2),
        lambda models: paceline.start(RING, models=models).run_for(1),
        lambda models: paceline.sweep(RING, {"seed": [1]}, models=models),
    ],
)
def test_ctrl_c_stops_models_that_never_return(simulate):
    is_stuck = threading.Event()

    class Stuck(Flood):
        def on_start(self, cx):
            is_stuck.set()
            while True:
                pass

    threading.Thread(target=lambda: is_stuck.wait() and signal.raise_signal(signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        simulate({"flood": Stuck})
