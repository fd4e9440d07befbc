//! A host's own queue, and its timing noise.

use crate::common::*;

const OWN_LINK: &str = "
duration: 8s
warmup: 1s
nodes: {a: {model: host}, b: {model: host}}
links: [{name: wire, between: [a, b], rate: 48Mbps, latency: 50us}]
traffic:
  t: {type: tcp, from: a, to: b}
  probe: {type: ping, from: a, to: b, every: 70ms}
  voice: {type: udp, from: a, to: b, rate: 64kbps, packet_size: 200B}
";

#[test]
fn each_socket_keeps_only_a_little_in_its_hosts_queue() {
    for (flows, cc) in [(1, "cubic"), (8, "cubic"), (3, "reno"), (3, "bbr")] {
        let results = run(
            OWN_LINK,
            &[
                &format!("traffic.t.parallel={flows}"),
                &format!("traffic.t.cc={cc}"),
            ],
        );
        let traffic = &results.summary.traffic;
        assert_eq!(
            (results.summary.packets.dropped, traffic["probe"].loss),
            (0, Some(0.0))
        );
        // A packet takes 250us. The queue is short up to 1ms, and each socket adds two packets to that.
        assert!(
            traffic["probe"].rtt_s.unwrap().max < 0.0016 + 0.0005 * f64::from(flows),
            "{flows} {cc}"
        );
        assert_near(traffic["t"].goodput_bps, 48e6 * 1460.0 / 1500.0, 0.03);
    }
}

#[test]
fn a_full_queue_drops_the_hosts_own_tcp_and_udp_alike() {
    let results = run(
        OWN_LINK,
        &["traffic.t.parallel=12", "links.wire.queue.limit=10p"],
    );
    let traffic = &results.summary.traffic;
    assert!(traffic["t"].retransmits.unwrap() > 0 && traffic["voice"].loss.unwrap() < 0.7);
    assert!(traffic["t"].goodput_bps > 0.9 * 48e6);
}

#[test]
fn dctcp_needs_no_marks_at_its_own_port() {
    let results = run(OWN_LINK, &["traffic.t.cc=dctcp", "traffic.t.parallel=2"]);
    assert!(link(&results, "a", "b").marks == 0 && mean_queue(&results, "a", "b") < 9.0);
}

const TWO_SENDERS: &str = "
duration: 120s
warmup: 10s
defaults: {link: {rate: 80Mbps, latency: 1ms}}
nodes: {near: {model: host}, far: {model: host}, sink: {model: host}, hub: {model: switch}}
links:
  - {between: [near, hub]}
  - {name: longer, between: [far, hub]}
  - {between: [hub, sink], rate: 8Mbps, latency: 20ms, queue: {limit: 25 packets}}
traffic: {t: {type: tcp, from: [near, far], to: sink, cc: reno, stagger: 150ms}}
";

#[test]
fn equal_flows_share_at_every_phase_unless_noise_is_off() {
    let least_fairness = |noise: &str| {
        let fairness = |micros| {
            let results = run_once(
                TWO_SENDERS,
                &[&format!("links.longer.latency={micros}us"), noise],
            );
            results.summary.traffic["t"].jain.unwrap()
        };
        // The round trip changes by twice that, which covers the bottleneck's packet time of 1.5ms.
        (1_000..1_750)
            .step_by(125)
            .map(fairness)
            .fold(1.0, f64::min)
    };
    assert!(least_fairness("defaults.host.noise=true") > 0.95);
    assert!(least_fairness("defaults.host.noise=false") < 0.9);
}

#[test]
fn a_flow_that_fills_its_own_link_locks_no_other_out() {
    let sets = [
        "topology={type: dumbbell, pairs: 2}",
        "defaults.link={rate: 200Mbps, latency: 40us, queue: {limit: 200p}}",
    ];
    let results = run(
        DUMBBELL,
        &[
            &sets[..],
            &["traffic.t.stagger=500ms", "warmup=2s", "duration=15s"],
        ]
        .concat(),
    );
    assert!(results.summary.traffic["t"].jain.unwrap() > 0.9);
}

#[test]
fn seeds_change_tcp_through_the_noise_alone_and_leave_datagrams_exact() {
    let depends_on_seed = |text: &str, sets: &[&str]| {
        let [first, second] =
            ["seed=1", "seed=2"].map(|seed| files(&run(text, &[sets, &[seed]].concat())));
        first["flows.csv"] != second["flows.csv"]
    };
    assert!(depends_on_seed(TWO_SENDERS, &["duration=15s"]));
    assert!(!depends_on_seed(
        TWO_SENDERS,
        &["duration=15s", "defaults.host.noise=false"]
    ));
    assert!(!depends_on_seed(
        PAIR,
        &["traffic.t.count=50", "traffic.t.rate=20Mbps"]
    ));
}
