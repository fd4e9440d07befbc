//! Ultra Ethernet: its controls, its spraying, its recovery and the switches that it gets.

use crate::common::*;
use paceline::{Registry, Results};

/// The built-in's source, compiled outside its crate.
#[path = "../../../models/src/transport/uet/mod.rs"]
#[allow(unused_imports, dead_code)]
mod copy;

const FABRIC: &str = "
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
defaults: {link: {rate: 100Gbps, latency: 1us}}
traffic: {t: {type: uet, from: host0, to: host4, size: 4086kB}}
";
const ACROSS: [&str; 2] = [
    "traffic.t.from=[host0, host1, host2, host3]",
    "traffic.t.to=[host4, host5, host6, host7]",
];
const INCAST: [&str; 2] = ["topology={type: star, hosts: 16}", "traffic.t.from=host"];
const CONTROLS: [&str; 3] = ["nscc", "rccc", "both"];
/// The time of a flow's 1,000 packets of 4,150B on one link.
const FLOW_TIME: f64 = 1_000.0 * 4_150.0 * 80e-12;

fn with(common: [&str; 2], sets: &[&str]) -> Results {
    run(FABRIC, &[&common, sets].concat())
}

#[test]
fn a_lone_flow_has_its_link_and_an_ack_for_every_four_packets() {
    for cc in CONTROLS {
        let results = run(FABRIC, &[&format!("traffic.t.cc={cc}")]);
        // Credits are for 99% of the link.
        let margin = if cc == "nscc" { 1e-9 } else { 0.03 };
        let last_packet = 3.0 * 4_150.0 * 80e-12 + 4e-6;
        assert_near(last_fct(&results), FLOW_TIME + last_packet, margin);
        assert_eq!(link(&results, "host0", "leaf0").bytes, 4_150_000);
    }
    let acks = |set| link(&run(FABRIC, &[set]), "host4", "leaf1").packets;
    assert_near(acks("seed=1") as f64, 250.0, 0.01);
    assert_eq!(acks("traffic.t.ack_every=1B"), 1_000);
}

#[test]
fn a_lone_flow_has_its_link_however_little_the_path_holds() {
    for gbps in [1, 10, 25, 40, 100, 400] {
        for nanos in [10, 100, 1_000, 5_000] {
            let link = format!("defaults.link={{rate: {gbps}Gbps, latency: {nanos}ns}}");
            let results = run(FABRIC, &[&link, INCAST[0]]);
            let packet_s = 4_150.0 * 8e-9 / f64::from(gbps);
            let expected = 1_001.0 * packet_s + 2e-9 * f64::from(nanos);
            assert_near(last_fct(&results), expected, 0.01);
        }
    }
}

#[test]
fn an_initial_window_is_all_that_is_sent_before_an_answer() {
    for cc in CONTROLS {
        let traffic = format!(
            "traffic.t={{type: uet, from: host0, to: host4, cc: {cc}, initial_window: 7 packets}}"
        );
        let results = run(FABRIC, &[&traffic, "duration=8us"]);
        assert_eq!(link(&results, "host0", "leaf0").packets, 7, "{cc}");
    }
}

#[test]
fn an_incast_finishes_near_the_wire_bound_and_repeats_only_what_was_trimmed() {
    for cc in CONTROLS {
        let results = with(INCAST, &[&format!("traffic.t.cc={cc}")]);
        assert_near(last_fct(&results), 15.0 * FLOW_TIME * 1.02, 0.02);
        let figures = &results.summary.traffic["t"];
        let trims = link(&results, "hub", "host4").trims;
        assert!(trims > 0);
        assert_eq!(
            (figures.retransmits.unwrap(), figures.timeouts),
            (trims, Some(0)),
            "{cc}"
        );
    }
}

#[test]
fn nscc_keeps_the_queue_near_its_target() {
    let delay_us = |target: &str| {
        let traffic = format!(
            "traffic.t={{type: uet, from: [host0, host1, host2, host3], to: host4, target_delay: {target}}}"
        );
        let switch = "defaults.switch={trim: 200 packets, ecn: {kmin: 4kB, kmax: 8kB, pmax: 100%, at: 100Gbps}}";
        let results = with(INCAST, &[&traffic, switch, "duration=2ms", "warmup=1ms"]);
        mean_queue(&results, "hub", "host4") * 4_150.0 * 80e-6
    };
    assert_near(delay_us("4us"), 4.0, 0.3);
    assert_near(delay_us("10us"), 10.0, 0.3);
}

#[test]
fn the_switches_follow_from_the_longest_round_trip() {
    // Four links each way take 9.35us, in which 28.2 packets are sent.
    let said = |sets: &[&str]| build(FABRIC, sets).assumptions().join("\n");
    assert!(said(&[]).contains("switches trim above 29 packets"));
    assert!(said(&[]).contains("switches mark from 24.9kB to 99.6kB at 100Gbps,"));
    assert!(said(&["traffic.t.cc=rccc"]).contains("but not towards hosts"));
    assert!(said(&["defaults.switch.trim=false"]).contains("switches drop above 145 packets"));
}

#[test]
fn the_queue_of_trimmed_headers_is_bounded() {
    let sets = [
        "topology={type: star, hosts: 400}",
        "traffic.t={type: uet, from: host, to: host0, size: 100kB}",
    ];
    let results = run(FABRIC, &sets);
    let port = link(&results, "hub", "host0");
    // There are 15 packets of data, and as many bytes of headers.
    assert!(port.queue_max_packets <= 2 * 15 * 4_150 / 64 + 16);
    assert!(results.summary.packets.dropped > 0);
    assert_eq!(results.summary.traffic["t"].completed, 399);
}

#[test]
fn reordering_alone_makes_it_repeat_nothing() {
    let longer = "events=[{at: 0, link: [leaf0, spine0], set: {latency: 4us}}]";
    for switch in ["{}", "{trim: false}", "{pfc: true}"] {
        let results = run(FABRIC, &[longer, &format!("defaults.switch={switch}")]);
        assert_eq!(
            results.summary.traffic["t"].retransmits.unwrap(),
            0,
            "{switch}"
        );
    }
}

#[test]
fn without_trimming_it_repeats_what_was_dropped_and_mostly_without_a_timeout() {
    let sets = [
        "defaults.switch.trim=false",
        "events=[{at: 0, link: [host0, leaf0], set: {forward: {loss: {every: 100}}}}]",
    ];
    let results = run(FABRIC, &sets);
    let figures = &results.summary.traffic["t"];
    assert_eq!((figures.retransmits.unwrap(), figures.completed), (10, 1));
    assert!(figures.timeouts.unwrap() <= 1);
}

#[test]
fn all_but_oblivious_spraying_steer_away_from_a_slow_link() {
    let slow = "events=[{at: 0, link: [leaf0, spine0], set: {rate: 25Gbps}}]";
    let time = |spraying| {
        last_fct(&with(
            ACROSS,
            &[slow, &format!("traffic.t.spraying={spraying}")],
        ))
    };
    let bound = FLOW_TIME * 400.0 / 325.0;
    // These times are those of uet-htsim.
    for (spraying, peer) in [
        ("oblivious", 946e-6),
        ("bitmap", 457e-6),
        ("reps", 518e-6),
        ("mixed", 444e-6),
    ] {
        assert_near(time(spraying), peer, 0.2);
    }
    assert_near(time("mixed"), 1.05 * bound, 0.05);
}

#[test]
fn a_dead_path_is_left_before_routing_knows_of_it() {
    let lost = |spraying| {
        let sets = [
            "events=[{at: 20us, link: [spine0, leaf1], set: {up: false}}]",
            "routing.converge=1s",
            &format!("traffic.t.spraying={spraying}"),
            "traffic.t.size=20MB",
        ];
        let results = run(FABRIC, &sets);
        assert!(last_fct(&results) < 0.5);
        results.summary.traffic["t"].retransmits.unwrap()
    };
    // A quarter of all copies are lost, so at least a third of the 4,895 packets are repeated.
    assert!(lost("oblivious") > 1_500);
    for spraying in ["bitmap", "reps", "mixed"] {
        assert!(lost(spraying) < 490, "{spraying}");
    }
}

#[test]
fn a_long_queue_makes_for_a_long_timeout() {
    let sets = ["defaults.switch.trim=500 packets", "traffic.t.size=400kB"];
    let results = with(INCAST, &sets);
    assert!(link(&results, "hub", "host4").queue_max_packets > 200);
    assert_eq!(results.summary.traffic["t"].timeouts, Some(0));
}

#[test]
fn one_entropy_value_is_one_path() {
    let results = run(FABRIC, &["traffic.t.entropies=1"]);
    let packets =
        [0, 1, 2, 3].map(|spine| link(&results, "leaf0", &format!("spine{spine}")).packets);
    assert!(packets.contains(&1_000));
}

#[test]
fn receivers_back_off_in_an_oversubscribed_fabric() {
    let repeats = |set| {
        let results = with(ACROSS, &["topology.spines=1", "traffic.t.cc=rccc", set]);
        results.summary.traffic["t"].retransmits.unwrap()
    };
    assert!(4 * repeats("seed=1") < repeats("traffic.t.receiver_backoff=false"));
}

#[test]
fn a_sender_gives_up_on_a_host_that_is_gone() {
    for cc in CONTROLS {
        let sets = [
            "events=[{at: 20us, node: host4, set: {up: false}}]",
            &format!("traffic.t.cc={cc}"),
            "traffic.t.retries=2",
        ];
        let results = run(FABRIC, &sets);
        assert_eq!(results.summary.traffic["t"].completed, 0);
        assert!(results.end_time().as_secs_f64() < 0.01);
    }
}

#[test]
fn a_key_that_would_do_nothing_is_refused() {
    for (sets, message) in [
        (["traffic.t.entropies=6", "seed=1"], "be a power of two"),
        (
            ["traffic.t.receiver_backoff=true", "seed=1"],
            "go with `rccc`",
        ),
        (
            ["traffic.t.target_delay=1us", "traffic.t.cc=rccc"],
            "go with `nscc`",
        ),
    ] {
        assert!(error(FABRIC, &sets).contains(message));
    }
}

#[test]
fn it_needs_only_the_public_api() {
    let registry = Registry::new().protocol::<copy::Uet>("copy");
    let sets = [
        INCAST[0],
        INCAST[1],
        "traffic.t.cc=both",
        "traffic.t.type=copy",
    ];
    let copied = files(&run_with(&registry, FABRIC, &sets));
    assert!(copied["links.csv"] == files(&run(FABRIC, &sets[..3]))["links.csv"]);
}
