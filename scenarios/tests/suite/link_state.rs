//! Link-state routing: its routes are those of shortest paths, and its timers say when.

use crate::common::*;
use crate::ranks::among;
use paceline::prelude::*;
use paceline::{Side, Stream};
use proptest::prelude::*;

/// Messages take 1ms on each link, and next to nothing to be sent.
const RING: &str = "
duration: 3s
topology: {type: ring, count: 8}
defaults: {link: {rate: 1000Gbps, latency: 1ms}}
routing: {type: link_state, hello: 100ms}
traffic: {t: {type: udp, from: node0, to: node2, rate: 8Mbps, packet_size: 1000B, stop: 2900ms}}
events: [{at: 1s, link: [node1, node2], set: {up: false}}]
";

/// When the first router and the last worked out their routes, and how many runs there were.
fn spf_times(results: &Results) -> (f64, f64, u64) {
    let times = results.distribution("link_state_spf_at_s").unwrap();
    (times.min, times.max, times.count)
}

#[test]
fn a_failure_is_mended_after_the_flooding_and_the_spf_delay() {
    let results = run(RING, &[]);
    // The farthest router is three links from the nearer end of the failed one.
    let (first, last, runs) = spf_times(&results);
    assert_near(first, 1.050, 1e-9);
    assert_near(last, 1.053, 1e-7);
    assert_eq!(runs, 8);
    // A packet goes each millisecond. Those that reach the link while it is down and still in use are lost.
    assert_eq!(results.summary.drops, [("link_down".into(), 51)].into());
}

#[test]
fn a_silent_failure_is_found_by_the_dead_interval() {
    for seed in 1..6 {
        for silence in ["routing.carrier=false", "events.0.set={loss: 100%}"] {
            let (first, ..) = spf_times(&run_once(RING, &[&format!("seed={seed}"), silence]));
            // The last hello came up to one interval before the failure.
            assert!((1.35..=1.451).contains(&first), "{silence}: {first}");
        }
    }
}

#[test]
fn a_link_that_comes_back_is_used_after_a_round_trip_of_hellos() {
    let events = "events=[{at: 1s, link: {between: [node1, node2], index: 1}, set: {up: true}}]";
    let down = "links=[{between: [node1, node2], up: false}]";
    let (first, last, _) = spf_times(&run(RING, &[down, events]));
    assert_near(first, 1.052, 1e-7);
    assert_near(last, 1.055, 1e-7);
}

#[test]
fn nothing_happens_in_a_converged_network_and_a_cold_one_needs_the_hold_time_too() {
    let quiet = run(RING, &["events=[]"]);
    assert!(quiet.distribution("link_state_spf_at_s").is_none() && quiet.summary.drops.is_empty());
    let cold = run(RING, &["events=[]", "routing.start=cold"]);
    // Neighbours are found after 2ms, one just after the other, so the second advertisement is held back.
    let (first, last, _) = spf_times(&cold);
    assert_near(first, 0.052, 1e-6);
    assert_near(last, 0.252, 1e-6);
    assert!((52..=253).contains(&cold.summary.drops["no_route"]));
}

#[test]
fn tcp_gets_through_a_crash_on_its_path_and_ranks_agree() {
    let text = "
duration: 2s
topology: {type: fat_tree, k: 4}
defaults: {link: {rate: 100Mbps, latency: 10us}}
routing: {type: link_state, hello: 50ms}
traffic: {t: {type: tcp, from: host, to: host, pattern: permutation, size: 1MB}}
events: [{at: 20ms, node: [agg0, core3], set: {up: false}}, {at: 500ms, node: agg0, set: {up: true}}]
";
    let results = run(text, &[]);
    assert!(last_fct(&results) < 1.0 && results.summary.drops["link_down"] > 0);
    assert!(files(&among(3, || build(text, &[])).unwrap()) == files(&results));
}

/// A ring with chords, parallel links and weights, hosts with one link and with two, and links and routers that fail.
fn random_network(stream: &mut Stream) -> String {
    let count = 4 + stream.below(10);
    let mut links = Vec::new();
    let mut events = Vec::new();
    for index in 0..2 * count {
        let from = index % count;
        let to = (from
            + if index < count {
                1
            } else {
                1 + stream.below(count - 1)
            })
            % count;
        let weight = 1 + stream.below(3);
        let latency = 1 + stream.below(4);
        links.push(format!(
            "{{name: l{index}, between: [r{from}, r{to}], weight: {weight}, latency: {latency}ms}}"
        ));
        for _ in 0..stream.below(8).saturating_sub(5) {
            let change = ["up: false", "up: true", "latency: 2ms"][stream.below(3) as usize];
            events.push(format!(
                "{{at: {}ms, link: l{index}, set: {{{change}}}}}",
                stream.below(900)
            ));
        }
    }
    for host in [0, 1, 1, 2] {
        links.push(format!("{{between: [h{host}, r{}]}}", stream.below(count)));
    }
    for up in [false, true] {
        events.push(format!(
            "{{at: {}ms, node: r{}, set: {{up: {up}}}}}",
            stream.below(900),
            stream.below(2)
        ));
    }
    // Loss makes flooding repeat itself, and ends in time for the last routes to be right.
    events.push("{at: 1s, link: all, set: {loss: 0%}}".into());
    let mut one_of =
        |choices: &[&'static str]| choices[stream.below(choices.len() as u64) as usize];
    format!(
        "duration: 2s
nodes: {{r: {{model: {}, count: {count}}}, h: {{model: host, count: 3}}}}
defaults: {{link: {{rate: 1Gbps, latency: 1ms, loss: {}}}}}
routing: {{type: link_state, hello: 50ms, metric: {}, start: {}, carrier: {}}}
links: [{}]
events: [{}]",
        one_of(&["router", "switch"]),
        one_of(&["0%", "30%"]),
        one_of(&["hops", "latency", "weight"]),
        one_of(&["cold", "converged"]),
        one_of(&["true", "false"]),
        links.join(", "),
        events.join(", "),
    )
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_router_ends_with_the_routes_of_shortest_paths(seed: u64) {
        let text = random_network(&mut Stream::from_hash(seed));
        let results = run(&text, &[]);
        let oracle = build(&text, &[]);
        let topology = oracle.network().topology();
        let end = results.end_time();
        for (at, switch) in results.switches().filter(|(at, _)| !results.outcome.is_down(*at)) {
            for to in topology.nodes().filter(|&to| to != at) {
                let routes = oracle.routes().next_hops(at, to, end);
                prop_assert_eq!(switch.next_hops(to, end), routes, "from {:?} to {:?} in {}", at, to, text);
            }
        }
    }
}

#[test]
fn static_routes_hold_and_a_trace_shows_the_protocol() {
    let sets = [
        "routing.static=[{at: node1, to: node2, via: node2}, {at: node0, to: node2, via: node1}]",
        "record=[{trace: [node0, node1]}]",
    ];
    let results = run(RING, &sets);
    assert!(results.summary.drops["link_down"] > 1_890);
    let kinds = std::collections::BTreeSet::from_iter(
        rows(&files(&results)["trace.csv"])
            .into_iter()
            .map(|row| row["kind"].clone()),
    );
    assert_eq!(
        Vec::from_iter(kinds),
        ["datagram", "hello", "ls_ack", "ls_update"]
    );
    // A hello is 68 bytes, and there is one every 100ms.
    let hellos = results.outcome.link(paceline::LinkId(4), Side::Forward);
    assert!((30..40).contains(&hellos.packets) && hellos.bytes >= 30 * 68);
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    for (set, cause) in [
        ("duration=null", "needs a `duration`"),
        ("routing.dead=100ms", "longer than `hello`"),
        ("routing.hello=0s", "from 1us"),
        ("routing.converge=1ms", "converge"),
    ] {
        assert!(error(RING, &[set]).contains(cause), "{set}");
    }
    let cloud = "duration: 1s\ntopology: {type: cloud, latency: 1ms}\nnodes: {h: {model: host, count: 2}}\nrouting: link_state";
    assert!(error(cloud, &[]).contains("needs links"));
}

#[test]
fn sim_route_says_what_it_cannot_know() {
    let (folder, _) = file("s.yaml", RING);
    let (_, output, _) = sim(folder.path(), "route s.yaml node0 node2");
    assert!(
        output.contains("from 1.05s at the earliest:\nnode0 > node7")
            && output.contains("Only a run shows"),
        "{output}"
    );
}
