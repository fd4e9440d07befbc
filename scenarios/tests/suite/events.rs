//! Links that change, fail and lose packets, and routes that follow.

use crate::common::*;
use paceline::Status;

const DETOUR: &str = "
defaults: {link: {rate: 1Gbps, latency: 1ms}}
nodes: {a: {model: host}, b: {model: host}, s: {model: switch, count: 4}}
links:
  - {between: [a, s0]}
  - {name: direct, between: [s0, s1], latency: 20ms}
  - {between: [s2, [s0, s3]]}
  - {between: [s1, [s3, b]]}
routing: {converge: 100ms}
traffic: {t: {type: udp, from: a, to: b, rate: 8Mbps, packet_size: 1000B, count: 3000}}
events:
  - {at: 1s, link: direct, set: {up: false}}
  - {at: 2s, link: [s1, s0], set: {up: true}}
";

#[test]
fn packets_on_a_failed_link_are_lost_until_routes_follow() {
    let results = run(DETOUR, &[]);
    assert_eq!(
        (
            results.summary.drops["link_down"],
            link(&results, "s0", "s2").packets
        ),
        (20 + 100, 1_000)
    );
    assert_eq!(link(&results, "s0", "s1").drops, 120);
}

#[test]
fn a_failure_of_the_other_direction_loses_nothing() {
    assert_eq!(
        run(DETOUR, &["events.0.set={reverse: {up: false}}"])
            .summary
            .packets
            .dropped,
        0
    );
    assert_eq!(
        run(
            DETOUR,
            &[
                "events.0.link=[s1, s0]",
                "events.0.set={reverse: {up: false}}"
            ]
        )
        .summary
        .packets
        .dropped,
        120
    );
}

#[test]
fn a_failed_node_takes_its_links_with_it() {
    let results = run(
        DETOUR,
        &["events=[{at: 1s, node: s1, set: {up: false}}, {at: 2s, node: s1, set: {up: true}}]"],
    );
    assert_eq!(
        (
            results.summary.drops["link_down"],
            results.summary.drops["no_route"]
        ),
        (121, 1_000)
    );
}

#[test]
fn an_outage_empties_the_queue_and_does_not_keep_the_run_alive() {
    let events = "events=[{at: 10.5ms, link: wire, set: {up: false}}, {at: 1h, link: wire, set: {up: true}}]";
    let results = run(
        PAIR,
        &["traffic.t.rate=1Gbps", "traffic.t.count=50", events],
    );
    assert_eq!(
        (
            results.summary.packets.delivered,
            results.summary.drops["link_down"],
            results.summary.end_time_s
        ),
        (9, 41, 0.01)
    );
}

#[test]
fn a_rate_changes_from_the_next_packet_and_a_latency_may_fall_to_nothing() {
    let burst = ["traffic.t.rate=1Gbps", "traffic.t.count=20"];
    let slower = run(
        PAIR,
        &[
            burst[0],
            burst[1],
            "events=[{at: 9.5ms, link: wire, set: {rate: 4Mbps}}]",
        ],
    );
    assert_eq!(slower.summary.end_time_s, 0.031);
    let sooner = run(
        PAIR,
        &[
            burst[0],
            burst[1],
            "links.wire.latency=1s",
            "events=[{at: 9.5ms, link: wire, set: {latency: 0}}]",
        ],
    );
    assert_eq!(
        (
            sooner.summary.traffic["t"].latency_s.unwrap().min,
            sooner.summary.end_time_s
        ),
        (0.011 - 80e-6, 1.01)
    );
}

#[test]
fn static_routes_override_and_a_hop_limit_drops() {
    let detour = "routing.static=[{at: s0, to: b, via: s2}, {at: s2, to: b, via: s3}]";
    assert_eq!(
        run(DETOUR, &["events=", detour]).summary.packets.hops,
        5 * 3_000
    );
    assert_eq!(
        run(DETOUR, &["events=", detour, "routing.hop_limit=4"])
            .summary
            .drops["hop_limit"],
        3_000
    );
    assert_eq!(
        run(DETOUR, &["events=", detour, "routing.hop_limit=5"])
            .summary
            .packets
            .dropped,
        0
    );
    assert!(error(DETOUR, &[detour, "routing.static.1.via=s0"]).contains("the routes form a loop"));
    assert!(error(DETOUR, &[detour, "routing.static.1.via=s1"]).contains("`s2` has no link"));
}

#[test]
fn the_route_command_shows_each_period() {
    let (folder, _) = file("s.yaml", DETOUR);
    let short = "a > s0 > s1 > b  (3 hops, 22ms)";
    let long = "a > s0 > s2 > s3 > s1 > b  (5 hops, 5ms)";
    assert_eq!(
        sim(folder.path(), "route s.yaml a b").1,
        format!("from 0s:\n{short}\nfrom 1.1s:\n{long}\nfrom 2.1s:\n{short}\n")
    );
    assert_eq!(
        sim(folder.path(), "route s.yaml s0 s3 --set events=")
            .1
            .lines()
            .count(),
        2
    );
    assert_eq!(sim(folder.path(), "route s.yaml a s").0, 2);
    let cut = sim(
        folder.path(),
        "route s.yaml a b --set 'events=[{at: 1s, link: [a, s0], set: {up: false}}]'",
    )
    .1;
    assert!(
        cut.ends_with("from 1.1s:\na  (its link is down)\n"),
        "{cut}"
    );
}

#[test]
fn the_outcome_says_which_nodes_are_down() {
    let outcome = run(PAIR, &["events=[{at: 1ms, node: b, set: {up: false}}]"]).outcome;
    assert_eq!(
        [0, 1].map(|node| outcome.is_down(paceline::NodeId(node))),
        [false, true]
    );
}

#[test]
fn patterns_of_loss_have_their_rates() {
    let lost = |loss: &str| {
        run(
            PAIR,
            &["traffic.t.count=100000", &format!("links.wire.loss={loss}")],
        )
        .summary
        .packets
        .dropped
    };
    assert_eq!(lost("{every: 7}"), 100_000 / 7);
    // A share enter / (enter + leave) of the time is spent in bursts.
    assert_near(
        lost("{enter: 5%, leave: 20%, bad: 50%, good: 1%}") as f64,
        100_000.0 * (0.2 * 0.5 + 0.8 * 0.01),
        0.04,
    );
}

#[test]
fn a_trace_grants_bytes_at_its_instants_and_repeats() {
    let with_trace = |trace: &str, sets: &[&str]| {
        let (_folder, path) = file("link.trace", trace);
        run(
            PAIR,
            &[
                &[
                    "links.wire.rate=",
                    "traffic.t.rate=1Gbps",
                    &format!("links.wire.trace={path:?}"),
                ],
                sets,
            ]
            .concat(),
        )
    };
    // Nine packets take six grants, which come at 3, 3, 10, 13, 13 and 20ms.
    assert_eq!(
        with_trace("3\r\n3\r\n\r\n10\r\n", &["traffic.t.count=9"])
            .summary
            .end_time_s,
        0.021
    );
    // Grants that nobody uses are lost.
    assert_eq!(
        with_trace("3\n3\n10\n", &["traffic.t.count=2", "traffic.t.start=14ms"])
            .summary
            .end_time_s,
        0.024
    );
    let full = with_trace(
        "1\n",
        &[
            "traffic.t.count=",
            "traffic.t.rate=20Mbps",
            "duration=3s",
            "warmup=1s",
        ],
    );
    assert_eq!(link(&full, "a", "b").bytes, 2 * 1_500_000);

    let (_folder, path) = file("link.trace", "5\n4\n");
    assert!(
        error(
            PAIR,
            &["links.wire.rate=", &format!("links.wire.trace={path:?}")]
        )
        .contains("link.trace:2:1")
    );
}

#[test]
fn datagrams_that_a_stop_or_a_crash_kept_back_leave_their_flow_unfinished() {
    let status = |sets: &[&str]| {
        run(PAIR, sets)
            .flows()
            .map(|flow| flow.status)
            .collect::<Vec<_>>()
    };
    let crash =
        "events=[{at: 5ms, node: a, set: {up: false}}, {at: 9ms, node: a, set: {up: true}}]";
    assert_eq!(status(&["traffic.t.count=9", crash]), [Status::Incomplete]);
    assert_eq!(
        status(&["traffic.t.start=6ms", crash]),
        [Status::Incomplete]
    );
    assert_eq!(status(&["traffic.t.start=9ms", crash]), [Status::Completed]);
    assert_eq!(
        status(&["traffic.t.count=9", "traffic.t.stop=5ms"]),
        [Status::Stopped]
    );
    let staggered = "traffic.t={type: ping, from: a, to: b, parallel: 2, stagger: 2s, stop: 1s}";
    assert_eq!(status(&[staggered]), [Status::Completed, Status::Stopped]);
}

#[test]
fn slowdown_is_against_the_best_that_the_path_was_during_the_flow() {
    let slowdown = |set: &str| {
        let results = run(
            PAIR,
            &["traffic.t={type: tcp, from: a, to: b, size: 1MB}", set],
        );
        results.summary.traffic["t"]
            .slowdown
            .map(|ratio| ratio.mean)
    };
    let faster_at = |at| {
        slowdown(&format!(
            "events=[{{at: {at}, link: wire, set: {{rate: 80Mbps}}}}]"
        ))
    };
    assert_near(faster_at("1ms").unwrap(), 1.05, 0.04);
    assert_eq!(faster_at("10s"), slowdown("seed=1"));
    let (_folder, trace) = file("trace", "1\n");
    assert_eq!(
        slowdown(&format!(
            "links.wire={{between: [a, b], latency: 1ms, trace: {trace:?}}}"
        )),
        None
    );
}

#[test]
fn a_transfer_without_a_slowdown_still_shows_its_completion_time() {
    let (_folder, trace) = file("trace", "1\n");
    let link = format!("links.wire={{between: [a, b], latency: 1ms, trace: {trace:?}}}");
    let text = run(
        PAIR,
        &["traffic.t={type: tcp, from: a, to: b, size: 1MB}", &link],
    )
    .to_string();
    assert!(
        text.contains("completion") && !text.contains("slowdown"),
        "{text}"
    );
}

#[test]
fn word_for_a_waiting_flow_outlives_its_hosts_crash() {
    let sets = [
        "traffic={t: {type: roce, from: host0, to: host1, size: 1MB}, u: {type: roce, from: host2, to: host3, size: 1kB, after: t}}",
        "events=[{at: 10us, node: host2, set: {up: false}}, {at: 5ms, node: host2, set: {up: true}}]",
    ];
    let results = run(RACK, &sets);
    let second = results.flows().last().unwrap();
    assert_eq!(
        (second.status, second.start),
        (
            paceline::Status::Completed,
            Some(paceline::Time::from_millis(5))
        )
    );
}

#[test]
fn some_links_of_a_tier_are_chosen_in_order_or_at_random() {
    let unused = |pick: &str, seed: u32, later: &str| {
        let links = format!("{{between: [leaf, spine], count: 3, pick: {pick}}}");
        let later = later.replace("LINKS", &links.replace("leaf, spine", "spine, leaf"));
        let sets = [
            "topology={type: leaf_spine, leaves: 4, spines: 8, hosts_per_leaf: 1}",
            "traffic.t={type: roce, from: host, to: host, pattern: all_to_all, size: 100kB, start: 2us}",
            "routing={balance: packet, converge: 0}",
            &format!("events=[{{at: 0, link: {links}, set: {{up: false}}}}, {later}]"),
            &format!("seed={seed}"),
        ];
        let results = run(TWO_LEAVES, &sets);
        let is_unused = |&(leaf, spine): &(u32, u32)| {
            link(&results, &format!("leaf{leaf}"), &format!("spine{spine}")).packets == 0
        };
        Vec::from_iter(
            (0..32)
                .map(|index| (index / 8, index % 8))
                .filter(is_unused),
        )
    };
    assert_eq!(unused("in_order", 1, ""), [(0, 0), (0, 1), (0, 2)]);
    let drawn = [1, 2].map(|seed| unused("random", seed, ""));
    assert!(drawn[0] != drawn[1] && drawn.iter().all(|links| links.len() == 3));
    assert_eq!(
        unused("random", 1, "{at: 1us, link: LINKS, set: {up: true}}"),
        []
    );
    let too_many = "events=[{at: 0, link: {between: [leaf, spine], count: 9}, set: {up: false}}]";
    assert!(error(TWO_LEAVES, &[too_many]).contains("there are 8 links"));
}

#[test]
fn an_outage_cuts_the_busy_time_of_a_port_that_is_never_used_again() {
    let failure = "events=[{at: 400us, link: wire, set: {up: false}}]";
    let results = run(PAIR, &[failure, "duration=2ms"]);
    let utilization =
        link(&results, "a", "b").utilization(results.outcome.warmup, results.end_time());
    assert_near(utilization, 0.2, 1e-9);
}
