//! RoCE cases for the HPCC repository. There is one path between any two hosts, so hashes play no part.

use super::draw::{self, Draw, mean_of_scale};
use super::{Answer, Case, Experiment, Peer, SCENARIO, output};
use crate::measure::Result;
use paceline::Results;
use serde_json::json;
use std::path::Path;
use std::process::Command;

const COMPLETIONS: &str = "completions.txt";
const CONSTANT_SETTINGS: &str = "\
    TRACE_FILE traced.txt TRACE_OUTPUT_FILE trace.bin ENABLE_TRACE 0 PFC_OUTPUT_FILE pauses.txt
    QLEN_MON_FILE queues.txt QLEN_MON_START 3000000000 QLEN_MON_END 3000000000 SIMULATOR_STOP_TIME 2.5
    LINK_DOWN 0 0 0 ERROR_RATE_PER_LINK 0 BUFFER_SIZE 32 USE_DYNAMIC_PFC_THRESHOLD 1 ENABLE_QCN 1
    PACKET_PAYLOAD_SIZE 1000 L2_CHUNK_SIZE 4000 L2_ACK_INTERVAL 1 L2_BACK_TO_ZERO 0 RATE_BOUND 1 MIN_RATE 1000Mb/s
    CLAMP_TARGET_RATE 0 EWMA_GAIN 0.00390625 FAST_RECOVERY_TIMES 1
    GLOBAL_T 1 U_TARGET 0.95 MI_THRESH 0 MULTI_RATE 0 SAMPLE_FEEDBACK 0\n";

pub fn cases() -> impl Iterator<Item = Case> {
    draw::cases("roce_incast", 18, incast).chain(draw::cases("roce_load", 18, load))
}

struct Flow {
    from: u64,
    to: u64,
    bytes: u64,
    start_ns: u64,
}

/// Racks of hosts, joined by one switch through links that are four times as fast.
struct Fabric {
    racks: u64,
    hosts_per_rack: u64,
    gbps: u64,
    /// The repository's name for it: `dcqcn`, `dcqcn_paper` or `hp`.
    cc: &'static str,
    flows: Vec<Flow>,
}

impl Fabric {
    fn draw(draw: &mut Draw) -> Self {
        Self {
            racks: draw.one_of(&[1, 1, 2, 4]),
            hosts_per_rack: draw.whole(6..=16),
            gbps: draw.one_of(&[25, 50, 100]),
            cc: draw.one_of(&["dcqcn", "dcqcn", "dcqcn_paper", "hp", "hp"]),
            flows: Vec::new(),
        }
    }

    fn hosts(&self) -> u64 {
        self.racks * self.hosts_per_rack
    }

    fn describe(&self) -> String {
        format!(
            "{}; {} racks of {} at {} Gbit/s",
            self.cc, self.racks, self.hosts_per_rack, self.gbps
        )
    }

    fn topology(&self) -> String {
        let hosts = self.hosts();
        let link =
            |first: u64, second: u64, gbps: u64| format!("{first} {second} {gbps}Gbps 1000ns 0");
        let mut links = Vec::from_iter(
            (0..hosts).map(|host| link(host, hosts + host / self.hosts_per_rack, self.gbps)),
        );
        let mut switches = self.racks;
        if self.racks > 1 {
            links.extend(
                (0..self.racks).map(|rack| link(hosts + rack, hosts + self.racks, 4 * self.gbps)),
            );
            switches += 1;
        }
        let ids = Vec::from_iter((hosts..hosts + switches).map(|id| id.to_string())).join(" ");
        format!(
            "{} {switches} {}\n{ids}\n{}\n",
            hosts + switches,
            links.len(),
            links.join("\n")
        )
    }

    fn flow_file(&self) -> String {
        let lines = self.flows.iter().map(
            |Flow {
                 from,
                 to,
                 bytes,
                 start_ns,
             }| format!("{from} {to} 3 100 {bytes} 2.{start_ns:09}\n"),
        );
        format!("{}\n{}", self.flows.len(), String::from_iter(lines))
    }

    /// The values that the repository's `run.py` chooses for this rate and congestion control.
    fn configuration(&self) -> String {
        let gbps = self.gbps;
        let is_hpcc = u64::from(self.cc == "hp");
        let [alpha_us, cut_us, increase_us] = if self.cc == "dcqcn_paper" {
            [50, 50, 55]
        } else {
            [1, 4, 300]
        };
        let by_rate =
            |slow: f64, fast: f64| format!("2 {gbps}000000000 {slow} {}000000000 {fast}", 4 * gbps);
        let settings = [
            format!("TOPOLOGY_FILE topology.txt FLOW_FILE flows.txt FCT_OUTPUT_FILE {COMPLETIONS}"),
            format!(
                "KMIN_MAP {}",
                by_rate(4.0 * gbps as f64, 16.0 * gbps as f64)
            ),
            format!(
                "KMAX_MAP {}",
                by_rate(16.0 * gbps as f64, 64.0 * gbps as f64)
            ),
            format!("PMAX_MAP {}", by_rate(0.2, 0.2)),
            format!(
                "CC_MODE {} ACK_HIGH_PRIO {} INT_MULTI {}",
                1 + 2 * is_hpcc,
                1 - is_hpcc,
                gbps / 25
            ),
            format!(
                "RATE_AI {}Mb/s RATE_HAI {}Mb/s",
                gbps * (1 + is_hpcc) / 5,
                2 * gbps
            ),
            format!(
                "ALPHA_RESUME_INTERVAL {alpha_us} RATE_DECREASE_INTERVAL {cut_us} RP_TIMER {increase_us}"
            ),
            format!("HAS_WIN {is_hpcc} VAR_WIN {is_hpcc} FAST_REACT {is_hpcc}"),
        ];
        format!("{}\n{CONSTANT_SETTINGS}", settings.join("\n"))
    }
}

impl Experiment for Fabric {
    fn peers(&self) -> &'static [Peer] {
        &[Peer::Hpcc]
    }

    fn files(&self) -> Vec<(&'static str, String)> {
        let cc = match self.cc {
            "hp" => json!("hpcc"),
            "dcqcn_paper" => json!({"type": "dcqcn", "preset": "paper"}),
            _ => json!("dcqcn"),
        };
        let transport = json!({"type": "roce", "cc": cc});
        let scenario = json!({
            "topology": {"type": "hpcc", "file": "topology.txt"},
            "defaults": {"switch": {"buffer": "32MiB", "pfc": true}},
            "traffic": {"job": {"type": "flow_file", "file": "flows.txt", "format": "hpcc", "transport": transport}},
        });
        vec![
            (SCENARIO, format!("{scenario:#}")),
            ("topology.txt", self.topology()),
            ("flows.txt", self.flow_file()),
            ("traced.txt", "0\n".to_owned()),
            ("configuration.txt", self.configuration()),
        ]
    }

    fn ask(&self, peer: &Path, folder: &Path) -> Result<Answer> {
        output(Command::new(peer).arg("configuration.txt"), folder)?;
        let completions = std::fs::read_to_string(folder.join(COMPLETIONS))?;
        let mut lines = completions.lines();
        let nanoseconds = |line: &str| line.split(' ').nth(6)?.parse::<f64>().ok();
        Answer::mean_time(
            self.flows
                .iter()
                .map(|_| Some(nanoseconds(lines.next()?)? / 1e9)),
        )
    }

    /// The repository times a flow until its last acknowledgement.
    fn read(&self, results: &Results) -> Result<Answer> {
        Answer::mean_time(
            results
                .flows()
                .map(|flow| Some(flow.acked()?.as_secs_f64())),
        )
    }
}

fn incast(draw: &mut Draw) -> (String, Fabric) {
    let mut fabric = Fabric::draw(draw);
    let senders = draw.whole(2..=fabric.hosts() - 1);
    let bytes = draw.scale(5_000_000, 50_000_000) / senders;
    for from in fabric.hosts() - senders..fabric.hosts() {
        fabric.flows.push(Flow {
            from,
            to: 0,
            bytes,
            start_ns: draw.whole(0..=5_000),
        });
    }
    fabric.flows.sort_by_key(|flow| flow.start_ns);
    (
        format!(
            "{senders} flows of {} kB; {}",
            bytes / 1_000,
            fabric.describe()
        ),
        fabric,
    )
}

fn load(draw: &mut Draw) -> (String, Fabric) {
    const SIZES: (u64, u64) = (2_000, 3_000_000);
    let mut fabric = Fabric::draw(draw);
    // Between racks, most traffic shares links that have the rate of four hosts.
    let senders_worth = if fabric.racks > 1 {
        4 * fabric.racks
    } else {
        fabric.hosts()
    };
    let percent = draw.whole(20..=70);
    let gap_ns =
        mean_of_scale(SIZES.0, SIZES.1) * 800.0 / (senders_worth * fabric.gbps * percent) as f64;
    let mut start_ns = 0;
    for _ in 0..400 {
        let (from, to) = draw.pair(fabric.hosts());
        fabric.flows.push(Flow {
            from,
            to,
            bytes: draw.scale(SIZES.0, SIZES.1),
            start_ns,
        });
        start_ns += draw.exponential(gap_ns) as u64;
    }
    (
        format!("400 flows at {percent}% load; {}", fabric.describe()),
        fabric,
    )
}
