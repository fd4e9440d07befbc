//! The time that a flow would need alone on its path, against which slowdown is measured.

use crate::Framing;
use paceline_core::{Bytes, Capacity, Link, Rate, Time};
use std::ops::Range;

/// A link's highest rate and least latency in a period. One that follows a trace has no rate to speak of.
fn at_its_best(link: &Link, period: &Range<Time>) -> Option<(Rate, Time)> {
    let later = &link.changes[link.changes.partition_point(|change| change.at <= period.start)..];
    let later = later.iter().take_while(|change| change.at < period.end).map(|change| &change.wire);
    let mut wires = [link.wire_at(period.start)].into_iter().chain(later);
    wires.try_fold((Rate::from_bps(1), Time::NEVER), |(best, latency), wire| match wire.capacity {
        Capacity::Rate(rate) => Some((best.max(rate), latency.min(wire.latency))),
        Capacity::Trace(_) => None,
    })
}

/// The time until the last of `size` bytes arrives, if packets go back to back through empty queues.
pub(crate) fn ideal_time(size: Bytes, framing: Framing, path: &[&Link], period: Range<Time>) -> Option<Time> {
    let full_packets = size.0.saturating_sub(1) / framing.payload.0;
    let last_payload = size.0 - full_packets * framing.payload.0;
    // In seconds: when the last full packet, and the last packet, have arrived over each link.
    let (mut first, mut slowest, mut last) = (0.0, 0.0f64, 0.0f64);
    for link in path {
        let (rate, latency) = at_its_best(link, &period)?;
        let sending = |payload: u64| {
            (payload + framing.headers.0 + link.overhead.0) as f64 * 8.0 / rate.as_bps() as f64
        };
        if full_packets > 0 {
            first += sending(framing.payload.0);
            slowest = slowest.max(sending(framing.payload.0));
            last = last.max(first + (full_packets - 1) as f64 * slowest);
        }
        first += latency.as_secs_f64();
        last += sending(last_payload) + latency.as_secs_f64();
    }
    Some(Time::from_secs_f64(last)).filter(|&time| time > Time::ZERO)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_link_sets_the_pace_and_the_others_add_a_packet_each() {
        let framing = Framing { payload: Bytes(960), headers: Bytes(40) };
        let links = [80, 8, 80].map(|mbps| Link::new(Rate::from_mbps(mbps), Time::from_millis(1)));
        let ideal =
            |size| ideal_time(Bytes(size), framing, &links.each_ref(), Time::ZERO..Time::NEVER).unwrap();
        assert_eq!(ideal(960), Time::from_micros(3_000 + 100 + 1_000 + 100));
        assert_eq!(ideal(9_600), Time::from_micros(3_000 + 100 + 10_000 + 100));
        // A last packet of 50 bytes catches up with the one before it, and waits for the last link.
        assert_eq!(ideal(970), Time::from_micros(3_000 + 100 + 1_000 + 100 + 5));
    }
}
