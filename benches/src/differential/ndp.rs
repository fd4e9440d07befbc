//! NDP cases for htsim: flows that start together on a fat tree of 100 Gbit/s links.

use super::draw::{self, Draw};
use super::{Answer, Case, Experiment, Peer, SCENARIO, output};
use crate::measure::Result;
use paceline::Results;
use serde_json::json;
use std::path::Path;
use std::process::Command;

const MATRIX: &str = "flows.cm";
const PAYLOAD: u64 = 4_000;

pub fn cases() -> impl Iterator<Item = Case> {
    draw::cases("ndp", 16, matrix)
}

struct Matrix {
    k: u64,
    window_packets: u64,
    queue_packets: u64,
    /// The sender, the receiver and the packets of each flow.
    flows: Vec<(u64, u64, u64)>,
}

impl Matrix {
    fn hosts(&self) -> u64 {
        self.k.pow(3) / 4
    }

    fn arguments(&self) -> String {
        let Self {
            window_packets,
            queue_packets,
            ..
        } = self;
        let hosts = self.hosts();
        format!(
            "-nodes {hosts} -tm {MATRIX} -strat perm -cwnd {window_packets} -q {queue_packets} -mtu {PAYLOAD} -end 50000"
        )
    }
}

impl Experiment for Matrix {
    fn peers(&self) -> &'static [Peer] {
        &[Peer::Htsim]
    }

    fn files(&self) -> Vec<(&'static str, String)> {
        let transport =
            json!({"type": "ndp", "initial_window": format!("{} packets", self.window_packets)});
        let scenario = json!({
            "topology": {"type": "fat_tree", "k": self.k},
            "defaults": {
                "link": {"rate": "100Gbps", "latency": "1us"},
                "switch": {"trim": format!("{} packets", self.queue_packets)},
            },
            "traffic": {"job": {"type": "flow_file", "file": MATRIX, "transport": transport}},
        });
        let lines = self.flows.iter().map(|(from, to, packets)| {
            format!("{from}->{to} start 0 size {}\n", packets * PAYLOAD)
        });
        let matrix = format!(
            "Nodes {}\nConnections {}\n{}",
            self.hosts(),
            self.flows.len(),
            String::from_iter(lines)
        );
        vec![
            (SCENARIO, format!("{scenario:#}")),
            (MATRIX, matrix),
            ("arguments.txt", self.arguments()),
        ]
    }

    fn ask(&self, peer: &Path, folder: &Path) -> Result<Answer> {
        let printed = output(Command::new(peer).args(self.arguments().split(' ')), folder)?;
        let microseconds = |line: &str| {
            line.split_once("finished at ")?
                .1
                .split(' ')
                .next()?
                .parse::<f64>()
                .ok()
        };
        let mut finishes = printed.lines().filter_map(microseconds);
        Answer::mean_time(self.flows.iter().map(|_| Some(finishes.next()? / 1e6)))
    }

    /// htsim times a flow until its last acknowledgement.
    fn read(&self, results: &Results) -> Result<Answer> {
        Answer::mean_time(
            results
                .flows()
                .map(|flow| Some(flow.acked()?.as_secs_f64())),
        )
    }
}

fn matrix(draw: &mut Draw) -> (String, Matrix) {
    let k = draw.one_of(&[4, 8, 8]);
    let mut matrix = Matrix {
        k,
        window_packets: draw.whole(40..=60),
        queue_packets: draw.whole(8..=20),
        flows: Vec::new(),
    };
    let hosts = matrix.hosts();
    let packets = draw.scale(50, 500);
    let pattern = draw.one_of(&[
        "a shift",
        "random pairs",
        "an incast",
        "an incast and a shift",
    ]);
    if pattern.contains("shift") {
        let shift = draw.whole(1..=hosts - 1);
        matrix
            .flows
            .extend((0..hosts).map(|from| (from, (from + shift) % hosts, packets)));
    }
    if pattern.contains("incast") {
        let senders = draw.whole(hosts / 4..=hosts - 1);
        matrix
            .flows
            .extend((hosts - senders..hosts).map(|from| (from, 0, packets / 4)));
    }
    if pattern.contains("random") {
        matrix.flows.extend(
            (0..hosts)
                .map(|_| draw.pair(hosts))
                .map(|(from, to)| (from, to, packets)),
        );
    }
    (
        format!(
            "{pattern}; {} flows among {hosts} hosts",
            matrix.flows.len()
        ),
        matrix,
    )
}
