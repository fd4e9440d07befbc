//! What any run must obey, whatever its scenario.

use super::require;
use paceline::results::FlowResult;
use paceline::stats::LinkStats;
use paceline::{Bytes, Link, NodeId, Rate, Results, Status};

/// No scenario here has a larger packet, or a flow of a known size with more packets.
const LARGEST_PACKET: Bytes = Bytes(4_200);
const MOST_PACKETS: u64 = 41;
/// Nor a round trip over more links.
const MOST_LINKS: usize = 16;
const DELAYED_ACK_S: f64 = 0.04;

pub fn check(text: &str, results: &Results) -> Result<(), String> {
    let packets = results.summary.packets;
    require(
        packets.sent == packets.delivered + packets.dropped + packets.in_flight,
        || format!("the packets do not add up: {packets:?}"),
    )?;
    for (_, _, stats) in directions(results) {
        let utilization = stats.utilization(results.outcome.warmup, results.end_time());
        require(utilization <= 1.0 + 1e-9, || {
            format!("a link's utilization is {utilization}")
        })?;
    }
    for flow in results.flows() {
        let checked = goodput_is_within_rates(&flow, results)
            .and_then(|()| nothing_beats_its_ideal_time(&flow))
            .and_then(|()| retransmits_are_bounded_by_losses(text, &flow, results))
            .and_then(|()| it_has_an_end(text, &flow, results));
        checked
            .map_err(|complaint| format!("flow {} of {}: {complaint}", flow.index, flow.traffic))?;
    }
    round_trips_are_bounded_by_queues(text, results)
}

fn directions(results: &Results) -> impl Iterator<Item = ((NodeId, NodeId), &Link, LinkStats)> {
    let topology = &results.outcome.topology;
    let direction = |(link, side)| {
        (
            topology.ends(link, side),
            &**topology.link(link, side),
            results.outcome.link(link, side),
        )
    };
    topology.directions().map(direction)
}

fn rates(link: &Link) -> impl Iterator<Item = Rate> {
    link.wires().map(|wire| wire.capacity.mean_rate())
}

/// The line of the scenario that describes a traffic.
fn line_of<'a>(text: &'a str, traffic: &str) -> &'a str {
    text.lines()
        .find(|line| line.starts_with(&format!("  {traffic}:")))
        .unwrap()
}

fn goodput_is_within_rates(flow: &FlowResult, results: &Results) -> Result<(), String> {
    let rate_at = |node| -> u64 {
        let links = directions(results).filter(|&((from, _), ..)| from == node);
        links
            .map(|(_, link, _)| rates(link).max().unwrap().as_bps())
            .sum()
    };
    let most = rate_at(flow.flow.from).min(rate_at(flow.flow.to));
    require(flow.goodput_bps <= most as f64, || {
        format!("a goodput of {} passes {most}", flow.goodput_bps)
    })
}

fn nothing_beats_its_ideal_time(flow: &FlowResult) -> Result<(), String> {
    let slowdown = flow.slowdown.unwrap_or(1.0);
    require(slowdown >= 1.0 - 1e-9, || {
        format!("its slowdown is {slowdown}")
    })
}

/// A loss or a timeout may cost a window, and the end of each burst a probe. Reordering can look like loss.
fn retransmits_are_bounded_by_losses(
    text: &str,
    flow: &FlowResult,
    results: &Results,
) -> Result<(), String> {
    let keeps_order =
        text.contains("balance: flow,") && text.contains("events: []") && !text.contains("jitter");
    if !keeps_order || flow.flow.size.is_none() || flow.drops.is_none() || text.contains("warmup") {
        return Ok(());
    }
    let line = line_of(text, flow.traffic);
    let each_loss = if line.contains("roce") && !line.contains("selective") {
        MOST_PACKETS
    } else {
        3
    };
    let trims: u64 = directions(results).map(|(.., stats)| stats.trims).sum();
    let probes = if ["roce", "ndp", "uet"]
        .iter()
        .any(|name| line.contains(name))
    {
        0
    } else {
        6
    };
    let most =
        (flow.drops.unwrap() + trims) * each_loss + flow.timeouts.unwrap() * MOST_PACKETS + probes;
    require(flow.retransmits.unwrap() <= most, || {
        format!(
            "{} retransmits for {} drops and {} timeouts",
            flow.retransmits.unwrap(),
            flow.drops.unwrap(),
            flow.timeouts.unwrap()
        )
    })
}

/// A run without a duration leaves nothing under way, and if no packet is lost or held for good, all completes.
fn it_has_an_end(text: &str, flow: &FlowResult, results: &Results) -> Result<(), String> {
    if text.contains("duration") || !results.outcome.deadlocked().is_empty() {
        return Ok(());
    }
    let may_give_up = ["up: false", "partition", "loss", "timeout:"]
        .iter()
        .any(|word| text.contains(word));
    let is_possible = match flow.status {
        Status::Completed | Status::Stopped => true,
        Status::Incomplete => results.summary.packets.dropped > 0 || text.contains("up: false"),
        Status::Failed => may_give_up,
        // All connections of a job stall once one has failed, and at flow level nothing gives up.
        Status::Stalled => {
            may_give_up && (flow.start.is_none() || flow.flow.is_lasting || flow.drops.is_none())
        }
        Status::Running | Status::NotStarted => false,
    };
    require(is_possible, || format!("it ends as {:?}", flow.status))
}

/// The longest that a packet can have taken over one direction of a link.
fn longest_crossing_s(text: &str, link: &Link, stats: &LinkStats) -> f64 {
    let shaped = text
        .contains("token_bucket")
        .then_some(Rate::from_mbps(500));
    let packet_s = rates(link)
        .chain(shaped)
        .min()
        .unwrap()
        .time_for(LARGEST_PACKET)
        .as_secs_f64();
    // Where later packets can overtake, one may wait for all that ever come.
    let is_in_order = !["class", "fq_codel", "drr", "ndp", "uet", "trim"]
        .iter()
        .any(|word| text.contains(word));
    let ahead = if is_in_order {
        stats.queue_max_packets
    } else {
        stats.packets
    };
    let flight = link
        .wires()
        .map(|wire| wire.latency + wire.jitter)
        .max()
        .unwrap();
    (flight + stats.paused).as_secs_f64() + (ahead + 2) as f64 * packet_s
}

fn round_trips_are_bounded_by_queues(text: &str, results: &Results) -> Result<(), String> {
    // Queues during a warm-up are not on record.
    if text.contains("warmup") {
        return Ok(());
    }
    let crossings =
        directions(results).map(|(_, link, stats)| longest_crossing_s(text, link, &stats));
    let mut crossings = Vec::from_iter(crossings);
    crossings.sort_by(|a, b| b.total_cmp(a));
    let queued_s: f64 = crossings.iter().take(MOST_LINKS).sum();
    for (name, traffic) in &results.summary.traffic {
        let line = line_of(text, name);
        let delays_acks =
            (line.contains("tcp") || line.contains("request")) && !line.contains("ack_every: 1");
        let most = queued_s + if delays_acks { DELAYED_ACK_S } else { 0.0 };
        let longest = traffic.rtt_s.map_or(0.0, |rtt| rtt.max);
        require(longest <= most, || {
            format!("{name} has a round trip of {longest}, and queues allow {most}")
        })?;
    }
    Ok(())
}
