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

#[test]
fn a_hot_spot_is_shared_with_one_idle_engine_and_the_others_keep_their_nodes() {
    let network = ring(&[1_000; 400]);
    let before = partition(network.topology(), 4);
    let load = |&engine: &u16| [900, 300, 100, 300][usize::from(engine)];
    let loads = Vec::from_iter(before.engine_of.iter().map(load));
    let after = crate::repartition(network.topology(), &before, &loads).unwrap();
    let mut sums = [0; 4];
    for ((&old, &new), load) in before.engine_of.iter().zip(&after.engine_of).zip(&loads) {
        assert!(old == new || (old % 2 == 0 && new % 2 == 0));
        sums[usize::from(new)] += load;
    }
    assert!(sums[0].max(sums[2]) < 53_000, "{sums:?}");
}

#[test]
fn a_short_signal_delay_narrows_the_step_and_leaves_the_engines_even() {
    let mut network = ring(&[1_000; 100]);
    network.allow_signals(Time::from_nanos(1));
    let placement = partition(network.topology(), 2);
    let on_first = placement
        .engine_of
        .iter()
        .filter(|&&engine| engine == 0)
        .count();
    assert!(placement.step == Time::from_nanos(1) && on_first.abs_diff(50) <= 1);
}

#[test]
fn the_lookahead_counts_the_sending_of_the_smallest_message() {
    let mut network = ring(&[0; 8]);
    network.promise_smallest_message(paceline_core::units::Bytes(40));
    assert_eq!(lookahead(&network, 2), Time::from_nanos(320));
}
