//! Equal, endless flows through one bottleneck, for long enough to settle.

use super::{draw, require};
use crate::common::link;
use paceline::{Results, Stream};

pub struct Steady {
    pub text: String,
    flows: u64,
    /// The bottleneck's rate.
    bps: f64,
    /// The round trip through a full queue, with a delayed ACK if the transport has those.
    longest_rtt_s: f64,
    least_utilization: f64,
    least_fairness: f64,
}

impl Steady {
    pub fn draw(stream: &mut Stream) -> Self {
        if stream.below(4) == 0 {
            Self::fabric(stream)
        } else {
            Self::tcp(stream)
        }
    }

    /// The path holds 8 to 23 packets of each flow, and the queue as many again or twice that.
    fn tcp(stream: &mut Stream) -> Self {
        let flows = 2 + stream.below(4);
        let path_packets = flows * (8 + stream.below(16));
        let limit = path_packets * (1 + stream.below(2));
        let rtt_us = 10_000 + stream.below(20_000);
        let bps = path_packets * 12_000 * 1_000_000 / rtt_us;
        let cc = draw("(reno|cubic|cubic|dctcp|bbr)", stream);
        let queue = if cc == "dctcp" {
            "fifo"
        } else {
            "(fifo|fifo|fifo|codel|fq_codel|pie|drr)"
        };
        // A latecomer to BBR takes a standing queue for the path's delay, and wins for a time, in Linux too.
        let stagger = if cc == "bbr" {
            "(0|1ms)"
        } else {
            "(0|1ms|100ms)"
        };
        // Senders whose links are no faster than the bottleneck have their queue at home.
        let access_bps = bps * [1, 2, 10, 50][stream.below(4) as usize];
        let text = format!(
            "seed: {}
duration: {}us
warmup: {}us
topology: {{type: dumbbell, pairs: {flows}, bottleneck: {{rate: {bps}bps, latency: {}us, queue: {{type: {queue}, limit: {limit}p}}}}}}
defaults: {{link: {{rate: {access_bps}bps, latency: {}us}}}}
traffic:
  t: {{type: tcp, from: sender, to: receiver, cc: {cc}, stagger: {stagger}(||, ack_every: 1|, pacing: true)}}",
            stream.below(1 << 32),
            1_200 * rtt_us,
            300 * rtt_us,
            rtt_us * 4 / 10,
            rtt_us / 20,
        );
        let queues_s = (limit + 40) as f64 * 12_000.0 / bps as f64;
        Self {
            text: draw(&text, stream),
            flows,
            bps: bps as f64,
            longest_rtt_s: rtt_us as f64 / 1e6 + 2.0 * queues_s + 0.04,
            least_utilization: 0.85,
            least_fairness: 0.8,
        }
    }

    /// Nothing is said of the switches.
    fn fabric(stream: &mut Stream) -> Self {
        let flows = 2 + stream.below(15);
        let gbps = [10, 25, 100][stream.below(3) as usize];
        let transport = draw(
            "(roce, cc: none|roce, cc: hpcc|roce, cc: {type: dcqcn, preset: paper}|ndp|uet|uet, cc: rccc|uet, cc: both)",
            stream,
        );
        let text = format!(
            "seed: {}
duration: {}us
warmup: {}us
topology: {{type: dumbbell, pairs: {flows}}}
defaults: {{link: {{rate: {gbps}Gbps, latency: (500ns|1us|2us)}}}}
traffic:
  t: {{type: {transport}, from: sender, to: receiver0, stagger: (0|1us|10us)}}",
            stream.below(1 << 32),
            800_000 / gbps,
            400_000 / gbps,
        );
        let buffers_bits = 2.0 * 8.0 * 34e6;
        Self {
            text: draw(&text, stream),
            flows,
            bps: gbps as f64 * 1e9,
            longest_rtt_s: buffers_bits / (gbps as f64 * 1e9),
            // HPCC aims at 95%, and its headers take 8%.
            least_utilization: 0.8,
            // HPCC's flows can settle at unequal rates, as they do in its own repository.
            least_fairness: if transport.contains("hpcc") {
                0.15
            } else {
                0.8
            },
        }
    }

    pub fn check(&self, results: &Results) -> Result<(), String> {
        let traffic = &results.summary.traffic["t"];
        let bottleneck = link(results, "left", "right");
        let utilization = traffic.goodput_bps / self.bps;
        require((self.least_utilization..1.0).contains(&utilization), || {
            format!("the goodput is {utilization:.3} of the bottleneck's rate")
        })?;
        let fairness = traffic.jain.unwrap_or(0.0);
        require(fairness >= self.least_fairness, || {
            format!("the fairness is {fairness:.3}")
        })?;
        // Losses from just before the warm-up's end are repaired after it.
        let trims = bottleneck.trims + link(results, "right", "receiver0").trims;
        let losses = results.flows().map(|flow| flow.drops.unwrap()).sum::<u64>() + trims;
        require(
            traffic.retransmits.unwrap() <= losses + losses / 20 + 20 * self.flows,
            || {
                format!(
                    "{} retransmits for {losses} losses",
                    traffic.retransmits.unwrap()
                )
            },
        )?;
        let longest = traffic.rtt_s.map_or(0.0, |rtt| rtt.max);
        require(longest <= self.longest_rtt_s, || {
            format!("a round trip takes {longest}")
        })
    }
}
