//! What the partitioner promises.

use super::relay::{Case, Wiring};
use crate::partition::partition;
use paceline_core::model::Network;
use paceline_core::units::{NodeId, Time};

/// A ring whose links have these latencies, in nanoseconds.
fn ring(latencies: &[u64]) -> Network {
    let nodes = latencies.len();
    let link = |(at, &latency)| Wiring {
        ends: [at, (at + 1) % nodes],
        gbps: 1,
        latency: Time::from_nanos(latency),
        limit: 1,
    };
    Case {
        nodes,
        links: latencies.iter().enumerate().map(link).collect(),
        ..Case::pair()
    }
    .network(false)
}

fn lookahead(network: &Network, engines: usize) -> Time {
    partition(network.topology(), engines)
        .lookahead(network.topology())
        .into_iter()
        .min()
        .unwrap()
}

#[test]
fn a_very_short_link_is_never_cut_even_to_fill_every_engine() {
    let network = ring(&[0, 1_000, 25, 1_000, 1_000, 0, 1_000, 1_000]);
    for engines in 2..=9 {
        assert_eq!(lookahead(&network, engines), Time::from_micros(1));
    }
}

#[test]
fn the_longest_links_are_cut_when_that_leaves_even_loads() {
    assert_eq!(
        lookahead(
            &ring(&[1_000, 50_000, 1_000, 1_000, 1_000, 70_000, 1_000, 1_000]),
            2
        ),
        Time::from_micros(50)
    );
}

#[test]
fn loads_are_even() {
    let engine_of = partition(ring(&[1_000; 300]).topology(), 3).engine_of;
    for engine in 0..3 {
        assert!(
            engine_of
                .iter()
                .filter(|&&own| own == engine)
                .count()
                .abs_diff(100)
                <= 3
        );
    }
}

#[test]
fn pins_hold_modulo_the_engines_and_keep_their_neighbours() {
    for pinned in 0..4 {
        let mut network = ring(&[1_000, 1_000, 50_000, 1_000, 1_000, 50_000]);
        network.pin(NodeId(1), pinned);
        let own = pinned as u16 % 2;
        let other = 1 - pinned as u16 % 2;
        assert_eq!(
            partition(network.topology(), 2).engine_of,
            [own, own, own, other, other, other]
        );
    }
}
