import gymnasium.utils.env_checker
import pytest

import paceline
from common import EXAMPLES, OVERLOAD, files
from paceline.gym import Environment


def test_readings_follow_from_arithmetic():
    run = paceline.start(OVERLOAD)
    run.run_until("100ms")
    link = run.link("wire")
    assert (run.now, link.packets, link.queue_bytes, link.busy_s) == (0.1, 50, 50_000, 0.1)
    assert run.link(("b", "a", 0)).packets == 0
    assert run.flow("t").delivered_bytes == run.flows.delivered_bytes[0] == 44 * 972
    run.set_link("wire", rate=16e6, one_way=True)
    run.set_rate("t/0", "4Mbps")
    assert run.links.rate_bps.tolist() == [16e6, 4e6]
    run.run_for(0.1)
    assert (run.link("wire").packets, run.link("wire").queue_packets) == (150, 0)
    assert not run.is_over
    results = run.stop()
    assert results.summary["end_time_s"] == 0.2
    assert results.notes == ["note: a program steered this run with 2 actions"]
    with pytest.raises(paceline.RunError, match="has ended"):
        run.run_for(1)
    assert (run.is_over, run.now) == (True, 0.2)


def steer(engines, acts, folder):
    run = paceline.start(EXAMPLES / "fat_tree.yaml", {"expect": []}, engines=engines, history=True)
    for step in range(20):
        run.run_for("13.7us")
        queue = run.link(("edge0", "host0")).queue_packets
        if acts:
            run.set_ecn(("edge", "host"), f"{1 + queue // 2} packets")
            run.set_link(("agg0", "core"), up=step % 3 > 0)
            run.set_rate("shuffle/5", 1e9 * (1 + step))
    return files(run.finish().save(folder))


def test_stops_change_nothing_and_actions_do_the_same_on_any_engines(tmp_path):
    paceline.run(EXAMPLES / "fat_tree.yaml", out=tmp_path / "plain")
    assert steer(2, False, tmp_path / "stops") == files(tmp_path / "plain")
    alone = steer(1, True, tmp_path / "one")
    assert alone == steer(3, True, tmp_path / "three") != files(tmp_path / "plain")


def test_a_marking_curve_can_be_changed():
    marks = []
    for kmin in (0, "1MB"):
        traffic = {
            "t": {"type": "roce", "cc": "dcqcn", "from": "host", "to": "host0", "size": "100kB"}
        }
        run = paceline.start(
            {
                "topology": {"type": "star", "hosts": 3},
                "defaults": {"link": {"rate": "100Gbps", "latency": "1us"}},
                "traffic": traffic,
            }
        )
        run.set_marking("hub", kmin=kmin, kmax=kmin, pmax="100%")
        marks.append(run.finish().summary["links"]["marks"])
    assert marks[0] > 150
    assert marks[1] == 0


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda run: run.run_for(-1), "seconds"),
        (lambda run: run.run_for(float("nan")), "seconds"),
        (lambda run: run.run_for("1 parsec"), "parsec"),
        (lambda run: run.link("wyre"), "did you mean `wire`"),
        (lambda run: run.link(("a", "b", 1)), "no index 1"),
        (lambda run: run.link(7), "goes by its name"),
        (lambda run: run.set_link("wire"), "sets nothing"),
        (lambda run: run.set_link("wire", rate=0), "bits a second"),
        (lambda run: run.set_ecn("wire", 20), "with its unit"),
        (lambda run: run.set_ecn("wire", "20 packets"), "no `ecn` threshold"),
        (lambda run: run.set_marking(kmin=0), "no switch has a marking curve"),
        (lambda run: run.set_rate("t", 1e18), "no picosecond"),
    ],
)
def test_a_mistake_leaves_the_run_as_it_was(call, reason):
    run = paceline.start(OVERLOAD)
    with pytest.raises(paceline.InputError, match=reason):
        call(run)
    assert run.finish().summary == paceline.run(OVERLOAD).summary


class Rates(Environment):
    action_space = gymnasium.spaces.Discrete(8)
    observation_space = gymnasium.spaces.Discrete(1001)

    def act(self, run, action):
        run.set_rate("t", 1e6 * (1 + action))

    def observe(self, run):
        return run.link("wire").queue_packets

    def reward(self, run, observation):
        return -observation


def test_the_environment_keeps_to_gymnasiums_rules():
    environment = Rates(OVERLOAD, "100ms", {"traffic.t.arrivals": "poisson"})
    gymnasium.utils.env_checker.check_env(environment, skip_render_check=True)


def test_an_episode_is_truncated_at_the_duration_or_ends_with_its_traffic():
    environment = Rates(OVERLOAD, "500ms")
    environment.reset()
    assert environment.step(7)[:4] == (250, -250, False, False)
    assert environment.step(7)[:4] == (500, -500, False, True)
    environment.reset(options={"duration": None, "traffic.t.count": 3})
    assert environment.step(7)[:4] == (0, 0, True, False)


def test_steps_that_are_no_whole_picoseconds_add_up_and_a_set_seed_holds():
    environment = Rates(OVERLOAD, 1 / 30, {"seed": 7})
    assert environment.reset()[1] == {"seed": 7}
    assert [environment.step(0)[3] for _ in range(30)] == [False] * 29 + [True]
