//! RoCE, NDP, their congestion controls, and load balancing.

use crate::common::*;
use proptest::prelude::*;

const WIRE_BOUND: f64 = 15.0 * 2e6 * 80e-12;

#[test]
fn a_lone_flow_takes_its_ideal_time() {
    for transport in [
        "roce, cc: none",
        "roce, cc: dcqcn",
        "roce, cc: none, recovery: selective_repeat",
        "ndp",
    ] {
        let results = run(
            TWO_LEAVES,
            &[&format!(
                "traffic.t={{from: host0, to: host4, size: 1MB, type: {transport}}}"
            )],
        );
        assert_near(
            results.summary.traffic["t"].slowdown.unwrap().max,
            1.0,
            1e-6,
        );
    }
}

#[test]
fn flows_of_one_host_take_turns_packet_by_packet() {
    let traffic = "traffic={t: {type: roce, from: host1, to: host0, cc: none, size: 10MB}, \
                   u: {type: roce, from: host1, to: host2, cc: none, size: 1MB, start: 100us}}";
    assert_near(
        run(RACK, &[traffic]).summary.traffic["u"]
            .fct_s
            .unwrap()
            .max,
        2_000.0 * 1_048.0 * 80e-12 + 2e-6,
        0.002,
    );
}

#[test]
fn hpcc_holds_its_target_with_an_empty_queue_with_or_without_a_shared_buffer() {
    for switches in ["seed=1", "defaults={link: {rate: 100Gbps, latency: 1us}}"] {
        let endless =
            "traffic.t={type: roce, from: [host1, host2, host3, host4], to: host0, cc: hpcc}";
        let results = run(RACK, &[endless, switches, "duration=1ms", "warmup=200us"]);
        assert_near(
            link(&results, "hub", "host0").utilization(results.outcome.warmup, results.end_time()),
            0.95,
            0.02,
        );
        assert!(mean_queue(&results, "hub", "host0") < 2.0);
    }
}

#[test]
fn dcqcn_stops_the_pauses_that_no_control_lets_go_on() {
    let paused = |cc: &str| {
        let endless =
            format!("traffic.t={{type: roce, from: [host1, host2], to: host0, cc: {cc}}}");
        let results = run(
            RACK,
            &[
                &endless,
                "defaults.switch.buffer=8MB",
                "duration=3ms",
                "warmup=1ms",
            ],
        );
        link(&results, "host1", "hub").paused.as_secs_f64()
    };
    assert_near(paused("none"), 1e-3, 0.02);
    for preset in ["hpcc_repository", "paper", "ns3_rdma"] {
        assert_eq!(paused(&format!("{{type: dcqcn, preset: {preset}}}")), 0.0);
    }
}

#[test]
fn go_back_n_sends_a_round_trip_again_and_selective_repeat_one_packet() {
    const LINK: &str = "
nodes: {a: {model: host}, b: {model: host}}
links: [{between: [a, b], rate: 8384Mbps, latency: 10us, forward: {loss: {every: 500}}}]
traffic: {t: {type: roce, from: a, to: b, cc: none, size: 700kB}}
";
    let retransmits = |set| run(LINK, &[set]).summary.traffic["t"].retransmits.unwrap();
    // The lost one, the one that shows the gap, and those of the 20.06us until the sender hears.
    assert_eq!(retransmits("traffic.t.recovery=go_back_n"), 2 + 21);
    assert_eq!(retransmits("traffic.t.recovery=selective_repeat"), 1);
}

#[test]
fn ndp_trims_an_incast_and_finishes_at_the_wire_bound() {
    let results = run(
        RACK,
        &[
            "traffic.t={type: ndp, from: host, to: host0, size: 2MB}",
            "defaults.switch={buffer: 1MB, trim: 8 packets}",
        ],
    );
    let port = link(&results, "hub", "host0");
    assert_near(last_fct(&results), WIRE_BOUND * 4_064.0 / 4_000.0, 0.005);
    assert!(
        port.trims > 100
            && port.trims == results.summary.traffic["t"].retransmits.unwrap()
            && results.summary.packets.dropped == 0
    );
}

fn uplink_packets(sets: &[&str]) -> [u64; 4] {
    let results = run(
        TWO_LEAVES,
        &[&["traffic.t.recovery=selective_repeat"], sets].concat(),
    );
    assert_eq!(
        (
            results.summary.traffic["t"].retransmits.unwrap(),
            results.summary.traffic["t"].unfinished
        ),
        (0, 0)
    );
    [0, 1, 2, 3].map(|spine| link(&results, "leaf0", &format!("spine{spine}")).packets)
}

#[test]
fn packets_are_spread_by_flow_by_packet_or_by_queue() {
    assert!(uplink_packets(&[]).contains(&1_000));
    assert!(uplink_packets(&["routing.balance=flowlet"]).contains(&1_000));
    for packets in uplink_packets(&["routing.balance=packet"]) {
        assert_near(packets as f64, 250.0, 0.2);
    }
    // Four senders fill all uplinks, which then carry in proportion to their rates.
    let all = [
        "routing.balance=queue",
        "topology.host_link={rate: 200Gbps}",
        "traffic.t.from=[host0, host1, host2, host3]",
        "traffic.t.to=[host4, host5, host6, host7]",
    ];
    let packets = uplink_packets(
        &[
            &all[..],
            &["events=[{at: 0, link: [leaf0, spine0], set: {rate: 20Gbps}}]"],
        ]
        .concat(),
    );
    assert_near(packets[0] as f64, 4_000.0 * 20.0 / 320.0, 0.05);
}

#[test]
fn a_flowlet_ends_at_a_gap() {
    let used = |gap: &str| {
        let pings = "traffic.t={type: ping, from: host0, to: host4, every: 10us, count: 100}";
        let results = run(
            TWO_LEAVES,
            &[
                pings,
                &format!("routing={{balance: flowlet, flowlet_gap: {gap}}}"),
            ],
        );
        (0..4)
            .filter(|spine| link(&results, "leaf0", &format!("spine{spine}")).packets > 0)
            .count()
    };
    assert_eq!((used("11us"), used("9us")), (1, 4));
    assert!(
        error(TWO_LEAVES, &["routing.flowlet_gap=1us"]).contains("must go with `balance: flowlet`")
    );
}

#[test]
fn a_host_with_two_ports_sprays_over_both() {
    let sets = [
        "topology={type: leaf_spine, leaves: 2, spines: 1, hosts_per_leaf: 5, host_ports: 2}",
        "traffic.t.recovery=selective_repeat",
    ];
    let one_port = 1_000.0 * 1_048.0 * 80e-12;
    assert_near(last_fct(&run(TWO_LEAVES, &sets)), one_port + 2.08e-6, 0.001);
    assert_near(
        last_fct(&run(
            TWO_LEAVES,
            &[sets[0], sets[1], "routing.balance=packet"],
        )),
        one_port / 2.0 + 2.08e-6,
        0.001,
    );
}

#[test]
fn a_control_is_refused_where_it_cannot_work() {
    assert!(error(DUMBBELL, &["traffic.t.cc=hpcc"]).contains("this is one for `roce`"));
    assert!(error(RACK, &["traffic.t.cc=bbr"]).contains("only TCP takes"));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_byte_arrives_over_lossy_links_and_through_outages(
        transport in prop::sample::select(&["ndp", "uet", "uet, cc: rccc, spraying: reps", "uet, cc: both, spraying: bitmap", "roce, cc: hpcc", "roce, cc: dctcp, recovery: selective_repeat", "roce, cc: dcqcn", "roce, cc: none, recovery: selective_repeat"][..]),
        balance in prop::sample::select(&["flow", "packet", "flowlet", "queue"][..]),
        switch in prop::sample::select(&["pfc: true", "trim: 4 packets", "alpha: 0.02"][..]),
        size in 1..100_000u64,
        seed: u8,
    ) {
        let sets = [
            format!("traffic.t={{from: host, to: host, pattern: all_to_all, size: {size}B, retries: 30, timeout: 200us, type: {transport}}}"),
            format!("defaults={{link: {{rate: 100Gbps, latency: 1us, loss: 0.5%}}, switch: {{buffer: 1MB, {switch}}}}}"),
            format!("routing={{balance: {balance}, converge: 5us}}"),
            "events=[{at: 3us, node: host1, set: {up: false}}, {at: 9us, node: spine0, set: {up: false}}, {at: 40us, node: host1, set: {up: true}}]".to_owned(),
            format!("seed={seed}"),
        ];
        let results = run(TWO_LEAVES, &sets.each_ref().map(String::as_str));
        prop_assert_eq!((results.summary.traffic["t"].completed, results.summary.traffic["t"].delivered_bytes), (56, 56 * size));
    }
}
