//! Figures that follow from formulae.

use super::{beside, mean_queue, simulate};
use crate::internet::ONE_LINK;
use crate::measure::Result;

/// The mean window in segments, over the second half of so many losses.
fn mean_window(cc: &str, rtt: f64, every: u64, expected: f64) -> Result<f64> {
    let losses = if every < 10_000_000 { 60.0 } else { 24.0 };
    let duration = losses * every as f64 / expected * rtt;
    // The link is never full once the window has settled, but it keeps slow start from overshooting far.
    let rate = (1.6 * expected).max(1_000.0) * 12_000.0 / rtt;
    let sets = format!(
        "traffic.flow.cc={cc}; traffic.flow.ack_every=1; duration={duration:.3}s; warmup={:.3}s; links.wire={{between: [a, b], \
         rate: {rate:.0}bps, latency: {}s, queue: {{limit: 10p}}, forward: {{loss: {{every: {every}}}}}}}",
        duration / 2.0,
        rtt / 2.0,
    );
    Ok(simulate(ONE_LINK, &sets)?.summary.traffic["flow"].goodput_bps / 8.0 / 1_460.0 * rtt)
}

pub fn response() -> Result<Vec<String>> {
    let row = |exponent: u32| {
        let every = 10u64.pow(exponent);
        let reno = 1.2 * (every as f64).sqrt();
        let cell = |(cc, rtt): (&str, f64)| {
            let expected = if cc == "reno" {
                reno
            } else {
                reno.max(1.054 * (rtt * every as f64).powf(0.75))
            };
            Ok(format!(
                "{} | {expected:.0}",
                beside(
                    mean_window(cc, rtt, every, expected)?,
                    expected,
                    usize::from(expected < 100.0)
                )
            ))
        };
        let cells = [("reno", 0.1), ("cubic", 0.1), ("cubic", 0.01)]
            .into_iter()
            .map(cell)
            .collect::<Result<Vec<_>>>()?;
        Ok(format!("| 1e-{exponent} | {} |", cells.join(" | ")))
    };
    (2..=7).map(row).collect()
}

pub fn queueing() -> Result<Vec<String>> {
    let row = |(name, sizes, share): (&str, &str, f64), load: f64| {
        let flow = format!(
            "{{type: udp, from: a, to: b, rate: {}Mbps, packet_size: 1000B, packet_sizes: {sizes}, arrivals: poisson}}",
            100.0 * load
        );
        let results = simulate(ONE_LINK, &format!("traffic.flow={flow}; duration=2000s"))?;
        let wait = 80.0 * share * load / (1.0 - load);
        let queue = share * load * load / (1.0 - load);
        let waited = results.summary.traffic["flow"]
            .latency_s
            .map_or(f64::NAN, |latency| latency.mean * 1e6 - 1_080.0);
        Ok(format!(
            "| {name} | {load} | {} | {wait:.1} | {} | {queue:.3} |",
            beside(waited, wait, 1),
            beside(mean_queue(&results), queue, 3)
        ))
    };
    let queues = [("M/M/1", "exponential", 1.0), ("M/D/1", "constant", 0.5)];
    queues
        .into_iter()
        .flat_map(|queue| [0.5, 0.8, 0.9].map(|load| row(queue, load)))
        .collect()
}

pub fn bufferbloat() -> Result<Vec<String>> {
    let row = |limit: u32| {
        let results = simulate(
            "scenarios/examples/bufferbloat.yaml",
            &format!("links.uplink.queue.limit={limit} packets"),
        )?;
        let peak = results.summary.traffic["ping"]
            .rtt_s
            .map_or(f64::NAN, |rtt| rtt.max * 1e3);
        let expected = 4.0 + 1.2 * f64::from(limit);
        Ok(format!(
            "| {limit} packets | {} | {expected} |",
            beside(peak, expected, 1)
        ))
    };
    [20, 100].into_iter().map(row).collect()
}
