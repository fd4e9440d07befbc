//! A flow at flow level, which has no packets to follow.

use super::flow::{Hop, WorstPort};
use super::ports::Ports;
use paceline_core::units::Time;
use std::collections::BTreeMap;
use std::ops::Range;

/// Its route, and the link of that which was fullest while it lasted. Each flow counts with its mean goodput.
pub(super) fn explain(
    number: usize,
    period: &Range<Time>,
    ports: &Ports,
) -> (Vec<Hop>, Option<WorstPort>) {
    let results = ports.results;
    let route = Vec::from_iter(ports.of_flow(number, period.start));
    let mut bytes = BTreeMap::from_iter(
        route
            .iter()
            .map(|&direction| (direction, BTreeMap::<u32, u64>::new())),
    );
    for (other, flow) in results.flows().enumerate() {
        let start = flow.start.unwrap_or(Time::NEVER).max(period.start);
        let end = flow.ended.unwrap_or(period.end).min(period.end);
        for direction in (start < end)
            .then(|| ports.of_flow(other, start))
            .into_iter()
            .flatten()
        {
            if let Some(sharers) = bytes.get_mut(&direction) {
                sharers.insert(
                    other as u32,
                    (flow.goodput_bps / 8.0 * (end - start).as_secs_f64()) as u64,
                );
            }
        }
    }
    let fullest = bytes.into_iter().max_by_key(|((link, side), sharers)| {
        let capacity = results
            .outcome
            .topology
            .link(*link, *side)
            .bytes_in(period.clone());
        (sharers.values().sum::<u64>() as f64 / capacity.max(1.0)).to_bits()
    });
    let worst = fullest.map(|(direction, mut sharers)| {
        let own = sharers.remove(&(number as u32)).unwrap_or(0);
        WorstPort::new(direction, None, own, &sharers, ports)
    });
    let hops = route.into_iter().map(|direction| Hop {
        port: ports.describe(direction),
        met: None,
    });
    (hops.collect(), worst)
}
