import html
import json
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import networkx
import numpy
import pandas
import pyarrow
import pytest

import paceline
from common import EXAMPLES, OVERLOAD, ROOT, files

SIM = Path(sysconfig.get_path("scripts")) / "sim"
RECORD = [{"queue": "neck", "every": "100ms"}, {"goodput": "bulk", "every": "1s"}]


def sim(*arguments):
    return subprocess.run([SIM, *map(str, arguments)], capture_output=True, text=True)


def test_the_module_and_the_command_give_the_same_files(tmp_path):
    file = EXAMPLES / "dumbbell.yaml"
    done = sim(
        "run", file, "--seed=3", f"--set=record={json.dumps(RECORD)}", "--out", tmp_path / "sim"
    )
    assert done.returncode == 0
    for engines in (1, 3):
        out = tmp_path / str(engines)
        results = paceline.run(file, set={"record": RECORD}, seed=3, engines=engines, out=out)
        assert files(out) == files(tmp_path / "sim")
        assert results.summary == json.loads((out / "summary.json").read_text())
    assert files(results.save(tmp_path / "again")) == files(out)
    with pytest.raises(paceline.InputError, match="pass replace=True"):
        results.save(out)


@pytest.mark.parametrize("name", ["flows", "links", "series", "cdf", "port_history"])
def test_a_table_is_that_of_its_file_whether_fresh_or_stored(tmp_path, name):
    results = paceline.run(EXAMPLES / "dumbbell.yaml", {"record": RECORD}, out=tmp_path)
    table = results.table(name)
    assert len(table) > 0
    types = table.dtypes.to_dict()
    written = pandas.read_csv(tmp_path / f"{name}.csv", dtype=types, engine="pyarrow")
    pandas.testing.assert_frame_equal(table, written, check_exact=True)
    pandas.testing.assert_frame_equal(table, paceline.load(tmp_path).table(name), check_exact=True)


def test_columns_have_real_types_even_without_rows():
    results = paceline.run(OVERLOAD)
    assert results.links.packets.tolist() == [500, 0]
    assert results.flows.size_bytes.dtype == "Int64"
    assert results.flows.size_bytes.isna().all()
    assert results.series.empty
    assert results.series.time_s.dtype == "float64"
    assert pyarrow.table(results.arrow("flows")).column("from").to_pylist() == ["a"]


def test_results_of_earlier_releases_open():
    for folder in (ROOT / "scenarios/tests/stored").iterdir():
        results = paceline.load(folder)
        assert results.summary == json.loads((folder / "summary.json").read_text())
        assert len(results.flows) == 2
        assert "<h1>" in results.report()


def test_values_of_numpy_and_awkward_text_reach_the_scenario_as_they_are(tmp_path):
    name = '=a "b": #c <script> ü 😀'
    traffic = {name: {**OVERLOAD["traffic"]["t"], "count": numpy.int64(3)}}
    results = paceline.run(OVERLOAD, {"traffic": traffic, "links.wire.loss": 1e-09}, out=tmp_path)
    assert results.summary["packets"]["sent"] == 3
    assert (
        results.flows.traffic.tolist() == paceline.load(tmp_path).flows.traffic.tolist() == [name]
    )
    page = results._repr_html_()
    assert page.count("<") == 2
    assert html.escape(results.report()[:200]) in page


def test_a_graph_is_a_topology_of_routers():
    graph = networkx.grid_2d_graph(2, 2)
    networkx.set_edge_attributes(graph, "2ms", "latency")
    graph.edges[(0, 0), (0, 1)].update(latency="1ms", colour=object(), load=float("nan"))
    ping = {"type": "ping", "from": "(0, 0)", "to": "(1, 1)", "count": 1, "packet_size": "125B"}
    settings = {"defaults.link.rate": "1Mbps", "routing.metric": "latency", "traffic": {"t": ping}}
    results = paceline.run(graph, settings)
    # Four hops of 1ms each, and 3ms of latency each way.
    assert results.flows.rtt_s[0] == pytest.approx(0.010)
    assert len(results.links) == 8


def test_a_mistake_has_the_message_of_the_command():
    file = EXAMPLES / "first.yaml"
    with pytest.raises(paceline.InputError) as raised:
        paceline.run(file, set={"traffic.download.szie": 1})
    done = sim("run", file, "--set", "traffic.download.szie=1")
    assert (done.returncode, done.stderr) == (2, f"error: {raised.value}\n")


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: paceline.run("absent.yaml"), "cannot read absent.yaml"),
        (lambda: paceline.run({"nodes": {1, 2}}), "cannot hold a set"),
        (lambda: paceline.run(OVERLOAD, engines=0), "from 1 to 1024"),
        (lambda: paceline.run(OVERLOAD, seed=-1), "seed"),
        (lambda: paceline.run(OVERLOAD, models={"m": int}), "subclass"),
        (lambda: paceline.run(OVERLOAD).table("flow"), "did you mean `flows`"),
        (lambda: paceline.run(OVERLOAD).table("port_history"), "no `history`"),
        (lambda: paceline.run(OVERLOAD, ["seed=3"]), "must be a dict"),
        (lambda: paceline.sweep(OVERLOAD), "pass over="),
        (lambda: paceline.load(EXAMPLES), "summary.json"),
        (lambda: paceline.sweep(OVERLOAD, {"seed": [1]}, seed=2), "would replace"),
    ],
)
def test_mistakes_are_exceptions(call, reason):
    with pytest.raises(paceline.InputError, match=reason):
        call()


def test_an_unmet_expectation_warns_and_keeps_the_results(tmp_path):
    expect = [{"metric": "packets.sent", "below": 5, "when": {"links.wire.queue": "codel"}}]
    with pytest.warns(paceline.TroubleWarning, match="packets.sent"):
        results = paceline.run(
            OVERLOAD, {"expect": expect, "links.wire.queue": "codel"}, out=tmp_path
        )
    assert results.troubles == paceline.load(tmp_path).troubles
    with pytest.raises(paceline.RunError, match=r"packets\.sent"):
        results.check()


def test_a_sweep_is_that_of_the_command(tmp_path):
    file = EXAMPLES / "first.yaml"
    over = {"links.0.rate": ["10Mbps", "40Mbps"], "seed": range(1, 4)}
    study = paceline.sweep(file, over, set={"expect": []}, out=tmp_path / "own")
    written = "sweep={links.0.rate: [10Mbps, 40Mbps], seed: [1, 2, 3]}"
    assert (
        sim(
            "sweep", file, "--set=expect=[]", "--set", written, "--out", tmp_path / "sim"
        ).returncode
        == 0
    )
    assert files(tmp_path / "own") == files(tmp_path / "sim")
    assert study.runs["links.0.rate_bps"].tolist() == [1e7] * 3 + [4e7] * 3
    assert study.runs.seed.tolist() == [1, 2, 3] * 2
    pandas.testing.assert_frame_equal(study.means, paceline.load(tmp_path / "sim").means)


def test_a_run_of_a_sweep_that_fails_has_that_as_its_status():
    with pytest.warns(paceline.TroubleWarning, match="run 1"):
        study = paceline.sweep(OVERLOAD, {"traffic.t.packet_size": ["100B", "1B"]})
    assert study.runs.status.tolist() == ["done", "failed"]


def press_ctrl_c_once_shown(monkeypatch):
    """It is pressed on another thread, which can run only if the lock is released."""
    is_shown = threading.Event()
    monkeypatch.setattr(paceline._progress.Progress, "__call__", lambda *_: is_shown.set())
    threading.Thread(target=lambda: is_shown.wait() and signal.raise_signal(signal.SIGINT)).start()


ENDLESS = {"duration": "1000000s"}


def test_ctrl_c_stops_a_run_with_the_results_up_to_then(monkeypatch):
    press_ctrl_c_once_shown(monkeypatch)
    with pytest.raises(paceline.Interrupted) as raised:
        paceline.run(OVERLOAD, ENDLESS)
    summary = raised.value.results.summary
    assert summary["interrupted"]
    assert summary["packets"]["sent"] == pytest.approx(summary["end_time_s"] * 1000, abs=1)


def test_ctrl_c_stops_a_sweep(monkeypatch):
    press_ctrl_c_once_shown(monkeypatch)
    with pytest.raises(paceline.Interrupted) as raised:
        paceline.sweep(OVERLOAD, {"seed": [1, 2]}, set=ENDLESS)
    assert raised.value.results.runs.status.tolist() == ["not_run"] * 2


def test_the_bar_shows_how_far_a_run_has_got(monkeypatch, capsys):
    monkeypatch.setattr(paceline._progress, "_SHOWN_AFTER_S", 0)
    with paceline._progress.Progress(True, "s") as bar:
        bar(0.25, 2.0)
    assert "0.25 of 2 s" in capsys.readouterr().err


def test_the_command_starts_without_pandas():
    code = "import sys, paceline.__main__; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_stored_results_that_have_been_replaced_say_so(tmp_path):
    first = paceline.run(OVERLOAD, out=tmp_path / "run")
    stored = paceline.load(tmp_path / "run")
    assert files(stored.save(tmp_path / "copy")) == files(tmp_path / "run")
    paceline.run(OVERLOAD, {"duration": "2s"}, out=tmp_path / "run", replace=True)
    assert stored.summary == first.summary
    with pytest.raises(paceline.InputError, match="have been replaced"):
        stored.table("flows")


def test_results_can_be_pickled_again_and_again():
    results = paceline.run(EXAMPLES / "dumbbell.yaml", {"record": RECORD})
    study = paceline.sweep(OVERLOAD, {"seed": [1, 2]})
    copies = [paceline.Interrupted(results), study]
    for _ in range(2):
        copies = pickle.loads(pickle.dumps(copies))
    assert copies[0].results.summary == results.summary
    pandas.testing.assert_frame_equal(copies[0].results.series, results.series)
    pandas.testing.assert_frame_equal(copies[1].runs, study.runs)


def test_a_graph_keeps_its_keys_its_models_and_the_proportions_of_its_weights():
    graph = networkx.Graph()
    graph.add_weighted_edges_from([("a", "b", 0.1), ("b", "c", 0.1), ("a", "c", 0.4)])
    graph.nodes["a"]["name"] = "Aachen"
    settings = {
        "defaults.link": {"rate": "1Mbps", "latency": "1ms"},
        "routing.metric": "weight",
        "traffic": {"t": {"type": "udp", "from": "a", "to": "c", "rate": "1Mbps", "count": 1}},
    }
    assert paceline.run(graph, settings).summary["packets"]["hops"] == 2
    graph.nodes["b"]["model"] = "host"
    assert paceline.run(graph, settings).summary["packets"]["hops"] == 1
    for key, reason in (("latency", "without a unit"), ("queue", "belongs under")):
        graph.edges["a", "b"].clear()
        graph.edges["a", "b"][key] = 0.005
        with pytest.raises(paceline.InputError, match=reason):
            paceline.run(graph, settings)


def test_a_scenario_can_be_its_text_and_a_value_the_text_of_a_number():
    text = (EXAMPLES / "first.yaml").read_text()
    results = paceline.run(text, {"traffic.probe.count": "3", "expect": "[]"})
    assert results.summary["traffic"]["probe"]["rtt_s"]["count"] == 3
