//! What distributed protocols need: the cloud, crashes, partitions, drift, signals, metrics and logs.

use crate::common::*;
use paceline::Entry;
use paceline::prelude::*;
use paceline::stats::Record;

/// Tells every other node each 10ms.
#[params]
struct Beacon {
    #[serde(skip)]
    ticks: u64,
    #[serde(skip)]
    starts: u64,
    /// A bit for each node that it has heard from.
    #[serde(skip)]
    heard: u32,
}

impl Node for Beacon {
    type Message = Time;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        self.starts += 1;
        cx.set_timer(Timer(0), Time::from_millis(10));
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        self.ticks += 1;
        cx.count("ticks", 1);
        cx.plot("clock", cx.clock());
        cx.log(format_args!("tick {}", self.ticks));
        cx.broadcast(cx.now(), Bytes(1_000));
        cx.set_timer(timer, Time::from_millis(10));
    }

    fn on_message(&mut self, sent: Time, cx: &mut Context<Self>) {
        assert_eq!(
            cx.arrival_port().map(|port| cx.peer(port)),
            Some(cx.sender())
        );
        self.heard |= 1 << cx.sender().0;
        cx.record("delay", cx.now() - sent);
    }

    fn recover(&mut self, crashed: Self) {
        self.starts = crashed.starts;
    }
}

const CLOUD: &str = "
duration: 1005ms
topology: {type: cloud, latency: 2ms}
nodes: {n: {model: beacon, count: 4}}
";
const MESH: [&str; 2] = [
    "topology=",
    "links=[{between: [n, n], pattern: all_to_all, rate: 1Gbps, latency: 2ms}]",
];

fn registry() -> Registry {
    Registry::new().node::<Beacon>("beacon")
}

fn beacons(sets: &[&str]) -> Results {
    run_with(&registry(), CLOUD, sets)
}

fn each<T>(results: &Results, figure: impl Fn(&Beacon) -> T) -> Vec<T> {
    results.nodes().map(|(_, beacon)| figure(beacon)).collect()
}

#[test]
fn latencies_have_their_floor_and_their_shape() {
    let delay = |latency: &str| {
        beacons(&["duration=20s", &format!("topology.latency={latency}")])
            .distribution("delay_s")
            .unwrap()
    };
    let [uniform, exponential, log_normal] = [
        "{min: 1ms, max: 3ms}",
        "{min: 1ms, mean: 3ms}",
        "{min: 1ms, median: 2ms, sigma: 1}",
    ]
    .map(delay);
    assert!(
        [uniform, exponential, log_normal]
            .iter()
            .all(|delay| (1e-3..1.1e-3).contains(&delay.min))
            && uniform.max <= 3e-3
    );
    assert_near(uniform.mean, 2e-3, 0.01);
    assert_near(exponential.p90, 1e-3 + 2e-3 * 10f64.ln(), 0.03);
    assert_near(log_normal.mean, 1e-3 + 1e-3 * 0.5f64.exp(), 0.03);
}

#[test]
fn access_rates_serialise_messages_and_a_buffer_drops_them() {
    // Three messages of 1ms each leave each node together, and three reach it together.
    for rate in ["topology.upload=8Mbps", "topology.download=8Mbps"] {
        let delay = beacons(&[rate]).distribution("delay_s").unwrap();
        assert_eq!((delay.min, delay.max), (3e-3, 5e-3));
        assert_eq!(
            beacons(&[rate, "topology.buffer=1500B"]).summary.drops["queue_full"],
            400
        );
    }
    assert_near(
        beacons(&["duration=20s", "topology.loss=25%"])
            .summary
            .drops["link_loss"] as f64,
        6_000.0,
        0.04,
    );
}

#[test]
fn a_crash_cancels_timers_and_keeps_only_what_is_declared_durable() {
    let events =
        "events=[{at: 305ms, node: n1, set: {up: false}}, {at: 800ms, node: n1, set: {up: true}}]";
    for (results, cause) in [
        (beacons(&[events]), "node_down"),
        (beacons(&[events, MESH[0], MESH[1]]), "link_down"),
    ] {
        assert_eq!(
            each(&results, |beacon| (beacon.starts, beacon.ticks)),
            [(1, 100), (2, 20), (1, 100), (1, 100)]
        );
        assert_eq!(
            (results.counter("ticks"), results.summary.drops[cause]),
            (350, 3 * 49)
        );
    }
}

#[test]
fn a_partition_cuts_both_ways_or_one_until_it_heals() {
    for shape in [&[][..], &MESH] {
        let heard = |events: &str| {
            each(&beacons(&[shape, &[events]].concat()), |beacon| {
                beacon.heard
            })
        };
        assert_eq!(
            heard("events=[{at: 0, partition: [[n0, n1], n2]}]"),
            [0b1010, 0b1001, 0b1000, 0b0111]
        );
        assert_eq!(
            heard("events=[{at: 0, partition: [n0], one_way: true}]"),
            [0b1110, 0b1100, 0b1010, 0b0110]
        );
        let healed = beacons(
            &[
                shape,
                &["events=[{at: 101ms, partition: [n0]}, {at: 205ms, heal: true}]"],
            ]
            .concat(),
        );
        // The beacons of 100ms are under way when it begins.
        assert_eq!(healed.summary.packets.dropped, 6 * 11);
    }
}

#[test]
fn a_drifting_clock_fires_its_timers_early() {
    assert_eq!(
        each(&beacons(&["nodes.n.drift_ppm=100000"]), |beacon| beacon
            .ticks),
        [110; 4]
    );
    let spread = each(
        &beacons(&["nodes.n.drift_ppm=[-500000, 500000]"]),
        |beacon| beacon.ticks,
    );
    assert!(spread.iter().all(|ticks| (50..=151).contains(ticks)) && spread[0] != spread[1]);
}

#[test]
fn metrics_obey_the_warm_up() {
    let results = beacons(&["warmup=505ms"]);
    let counts = ["delay_s", "clock_s"].map(|name| results.distribution(name).unwrap().count);
    assert_eq!((results.counter("ticks"), counts), (200, [600, 200]));
    assert_eq!(
        Vec::from_iter(results.summary.metrics.keys()),
        ["clock_s", "delay_s", "ticks"]
    );
}

#[test]
fn logs_and_series_come_in_one_order_on_any_engines() {
    let records = |engines| {
        let mut experiment = try_build_with(&registry(), CLOUD, &[])
            .unwrap()
            .on_engines(engines);
        let mut records = Vec::new();
        experiment.enable_logs("n2").unwrap();
        experiment.run_observed(&mut records).unwrap();
        records
    };
    let alone = records(1);
    assert!(alone.len() == 500 && alone == records(4));
    assert_eq!(
        alone[3],
        Record {
            time: Time::from_millis(10),
            node: NodeId(2),
            entry: Entry::Log("tick 1".into())
        }
    );
}

#[test]
fn a_signal_reaches_a_node_without_a_link_after_the_signal_delay() {
    #[params]
    struct Relay {}
    impl Node for Relay {
        /// Too large to travel in its event.
        type Message = [u64; 9];

        fn on_start(&mut self, cx: &mut Context<Self>) {
            if cx.index() == 0 {
                self.on_message([0; 9], cx);
            }
        }

        fn on_message(&mut self, hops: [u64; 9], cx: &mut Context<Self>) {
            if hops[8] < 10 {
                cx.signal(
                    cx.group().at((cx.index() + 1) % 3),
                    hops.map(|hops| hops + 1),
                );
            }
        }

        fn ends(&self) -> bool {
            true
        }
    }
    let results = run_with(
        &Registry::new().node::<Relay>("relay"),
        "signal_delay: 3ms\nnodes: {n: {model: relay, count: 3}}",
        &[],
    );
    assert_eq!(
        (results.end_time(), results.summary.packets.sent),
        (Time::from_millis(30), 0)
    );
}

#[test]
fn built_in_traffic_crosses_a_cloud() {
    let sets = [
        "nodes.n.model=host",
        "topology.upload=10Mbps",
        "duration=",
        "traffic={t: {type: tcp, from: n0, to: n1, size: 5MB}}",
    ];
    assert_near(
        beacons(&sets).summary.traffic["t"].goodput_bps,
        10e6 * 1460.0 / 1500.0,
        0.005,
    );
}

#[test]
fn mistakes_in_events_and_models_are_refused() {
    let cases = [
        ("duration=", "needs a `duration`"),
        (
            "events=[{at: 1s, node: n0, set: {rate: 1Mbps}}]",
            "`up` is missing",
        ),
        ("events=[{at: 1s, partition: [n, n0]}]", "one side only"),
        ("events=[{at: 1s, partition: [n]}]", "separate nodes"),
        ("events=[{at: 1s, heal: true}]", "follow a `partition`"),
        ("events=[{at: 1s}]", "one of"),
        (
            "topology.latency={min: 2ms, mean: 1ms}",
            "`mean` must be at least `min`",
        ),
        ("nodes.n.params={ticks: 1}", "unknown key `ticks`"),
    ];
    for (set, cause) in cases {
        let error = try_build_with(&registry(), CLOUD, &[set])
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
