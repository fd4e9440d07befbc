//! Real protocols on random networks give the same bytes whatever the partition, the step and the timing.

use crate::common::*;
use paceline::engines::Engines;
use paceline::network::Placement;
use paceline::{Options, Time};
use proptest::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A ring of six routers with chords, so that there is always a route.
pub fn networks() -> impl Strategy<Value = String> {
    let pick = |choices: &'static [&'static str]| prop::sample::select(choices);
    let link = (
        pick(&["10Mbps", "100Mbps", "333Mbps"]),
        pick(&["0", "25ns", "100us", "100us", "3ms"]),
        pick(&["loss: 0", "loss: 0", "loss: 3%", "jitter: 500us"]),
        pick(&[
            "{limit: 4 packets}",
            "{limit: 30kB, ecn: 9kB}",
            "{limit: 50 packets, ecn: 5 packets}",
        ]),
    );
    (any::<u32>(), prop::collection::vec(link, 6..10)).prop_map(|(seed, links)| {
        let link = |(index, (rate, latency, impairment, queue))| {
            let a = index % 6;
            let b = (index + 1 + index / 6) % 6;
            format!("  - {{between: [r{a}, r{b}], rate: {rate}, latency: {latency}, {impairment}, queue: {queue}}}\n")
        };
        format!("seed: {seed}\nnodes: {{r: {{model: router, count: 6}}}}\nlinks:\n{}", links.into_iter().enumerate().map(link).collect::<String>())
    })
}

/// Engines that now and then lose their cores.
pub fn stalling(engines: Engines) -> Options {
    let turns = AtomicU64::new(0);
    let stall = move |_| {
        if paceline::random::mix(turns.fetch_add(1, Ordering::Relaxed)).is_multiple_of(200) {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
    };
    Options {
        engines,
        before_steps: Some(Arc::new(stall)),
        ..Options::default()
    }
}

/// Any partition of six nodes and any step, on such engines.
pub fn options() -> impl Strategy<Value = Options> {
    let step = prop::sample::select(vec![20_000, 7_000_000, 100_000_000, u64::MAX]);
    (prop::collection::vec(0..3u16, 6), step).prop_map(|(engine_of, step)| {
        stalling(Engines::Placed(Placement {
            engines: 3,
            engine_of,
            step: Time::from_picos(step),
        }))
    })
}

pub const TRAFFIC: &str = "
duration: 100ms
warmup: 7ms
traffic:
  reno: {type: tcp, from: r, to: r, pattern: permutation, cc: reno, size: 100kB, min_rto: 5ms}
  dctcp: {type: tcp, from: r, to: r0, cc: dctcp, size: 50kB, min_rto: 5ms}
  noise: {type: udp, from: r, to: r, pattern: random, rate: 2Mbps, packet_size: 500B, arrivals: poisson}
  probe: {type: ping, from: r0, to: r, every: 9ms}
  job: {type: training, ranks: r, pipeline: 3, data: 2, layers: 3, hidden: 8, sequence: 64, forward: 200us, jitter: 9%,
        iterations: 3, transport: {type: tcp, min_rto: 5ms}}
  sum: {type: all_reduce, ranks: r, size: 9kB, repeats: 2, connections: 2, after: job, transport: {type: tcp, min_rto: 5ms}}
";

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn results_do_not_depend_on_the_engines(network in networks(), options in options()) {
        let results = same_with(|| build(&(network.clone() + TRAFFIC), &[]), options);
        prop_assert!(results.summary.packets.delivered > 100);
    }
}

#[test]
fn automatic_engines_give_the_results_of_one() {
    let text = include_str!("../../examples/fat_tree.yaml");
    assert_eq!(
        same_with(|| build(text, &[]), Options::default())
            .summary
            .traffic["shuffle"]
            .completed,
        128
    );
}

#[test]
fn a_small_run_stays_on_one_engine() {
    assert_eq!(
        build(PAIR, &["traffic.t.count=100"])
            .run()
            .unwrap()
            .engines
            .len(),
        1
    );
}

#[test]
fn adding_a_traffic_leaves_the_draws_of_another_alone_and_the_seed_changes_them() {
    let stream = "t: {type: udp, from: a, to: b, rate: 4Mbps, arrivals: poisson, count: 99}";
    let figures = |traffic: String, seed| run(PAIR, &[&traffic, seed]).summary.traffic["t"].clone();
    let alone = figures(format!("traffic={{{stream}}}"), "seed=1");
    assert_eq!(
        alone,
        figures(
            format!(
                "traffic={{back: {{type: udp, from: b, to: a, rate: 1Mbps, arrivals: poisson, count: 9}}, {stream}}}"
            ),
            "seed=1"
        )
    );
    assert_ne!(alone, figures(format!("traffic={{{stream}}}"), "seed=2"));
}

#[test]
fn nodes_move_from_an_engine_that_holds_the_other_back_and_pinned_ones_stay() {
    let text = "
duration: 100ms
topology: {type: leaf_spine, leaves: 4, spines: 1, hosts_per_leaf: 4}
defaults: {link: {rate: 10Gbps, latency: 100us}}
nodes: {idle: {model: host, count: 20, engine: 1}, far: {model: switch, engine: 1}}
links: [{between: [idle, far]}, {between: [far, spine0]}]
traffic: {t: {type: udp, from: host, to: host, pattern: permutation, rate: 1Gbps, packet_size: 200B}}
";
    let results = build(text, &[]).on_engines(2).run().unwrap();
    assert!(files(&results) == files(&run_once(text, &[])));
    // With one core, how busy an engine seems says nothing of its load.
    let may_move = std::thread::available_parallelism().unwrap().get() > 1;
    assert!(results.history.moves.is_empty() != may_move && results.engines[1].nodes >= 21);
    assert!(
        build(text, &["sync.rebalance=false"])
            .on_engines(2)
            .run()
            .unwrap()
            .history
            .moves
            .is_empty()
    );
}

#[test]
fn a_large_graph_has_the_paths_of_arithmetic_on_any_engines() {
    let text = "
topology: {type: torus, rows: 50, columns: 50}
defaults: {link: {rate: 1Gbps, latency: 1us}}
routing: {balance: packet}
traffic: {t: {type: udp, from: node, to: node0, rate: 1Gbps, count: 1, stagger: 1ms}}
";
    // Along each of the two rings of 50, the mean distance is 12.5.
    assert_eq!(run(text, &[]).summary.packets.hops, 2_500 * 25);
}
