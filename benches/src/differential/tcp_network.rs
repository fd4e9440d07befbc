//! TCP flows on a tree of links, as a scenario and as the input of a peer.

use super::{Answer, Experiment, Peer, SCENARIO, output};
use crate::measure::Result;
use paceline::Results;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::process::Command;

const INPUT: &str = "case.txt";

#[derive(Clone, Copy)]
pub struct Link {
    pub mbps: u64,
    pub latency_us: u64,
    /// `fifo` or `codel`.
    pub queue: &'static str,
    pub limit_packets: u64,
    /// The length above which a FIFO marks, or 0.
    pub mark_packets: u64,
    /// The packets in a million that are lost from the first end to the second.
    pub loss_ppm: u64,
}

impl Link {
    pub fn fifo(mbps: u64, latency_us: u64, limit_packets: u64) -> Self {
        Self {
            mbps,
            latency_us,
            queue: "fifo",
            limit_packets,
            mark_packets: 0,
            loss_ppm: 0,
        }
    }
}

pub struct Flow {
    pub from: usize,
    pub to: usize,
    pub cc: &'static str,
    /// 0 for an endless flow.
    pub bytes: u64,
    pub start_us: u64,
    pub is_in_first_group: bool,
}

#[derive(Default)]
pub struct Network {
    pub duration_ms: u64,
    pub warmup_ms: u64,
    /// `host` or `switch` for each node.
    nodes: Vec<&'static str>,
    links: Vec<(usize, usize, Link)>,
    pub flows: Vec<Flow>,
}

impl Network {
    pub fn lasting(duration_ms: u64, warmup_ms: u64) -> Self {
        Self {
            duration_ms,
            warmup_ms,
            ..Self::default()
        }
    }

    pub fn node(&mut self, model: &'static str) -> usize {
        self.nodes.push(model);
        self.nodes.len() - 1
    }

    pub fn link(&mut self, first: usize, second: usize, link: Link) {
        self.links.push((first, second, link));
    }

    pub fn host_at(&mut self, switch: usize, link: Link) -> usize {
        let host = self.node("host");
        self.link(host, switch, link);
        host
    }

    fn is_endless(&self) -> bool {
        self.flows[0].bytes == 0
    }

    fn scenario(&self) -> Value {
        let name = |node: usize| format!("n{node}");
        let nodes = self
            .nodes
            .iter()
            .enumerate()
            .map(|(node, model)| (name(node), json!({"model": model})));
        let links = self.links.iter().map(|&(first, second, link)| {
            let mut queue =
                json!({"type": link.queue, "limit": format!("{} packets", link.limit_packets)});
            if link.mark_packets > 0 {
                queue["ecn"] = json!(format!("{} packets", link.mark_packets));
            }
            json!({
                "between": [name(first), name(second)],
                "rate": format!("{}Mbps", link.mbps),
                "latency": format!("{}us", link.latency_us),
                "queue": queue,
                "forward": {"loss": link.loss_ppm as f64 / 1e6},
            })
        });
        let traffic = self.flows.iter().enumerate().map(|(index, flow)| {
            let mut keys =
                json!({"type": "tcp", "from": name(flow.from), "to": name(flow.to), "cc": flow.cc});
            keys["start"] = json!(format!("{}us", flow.start_us));
            if flow.bytes > 0 {
                keys["size"] = json!(format!("{}B", flow.bytes));
            }
            (format!("f{index:04}"), keys)
        });
        json!({
            "duration": format!("{}ms", self.duration_ms),
            "warmup": format!("{}ms", self.warmup_ms),
            "nodes": Map::from_iter(nodes),
            "links": Vec::from_iter(links),
            "traffic": Map::from_iter(traffic),
        })
    }

    fn peer_input(&self) -> String {
        let mut lines = vec![format!("run {} {}", self.duration_ms, self.warmup_ms)];
        lines.extend(self.nodes.iter().map(|model| format!("node {model}")));
        lines.extend(self.links.iter().map(|(first, second, link)| {
            let Link { mbps, latency_us, queue, limit_packets, mark_packets, loss_ppm } = link;
            format!(
                "link {first} {second} {mbps} {latency_us} {queue} {limit_packets} {mark_packets} {loss_ppm}"
            )
        }));
        lines.extend(self.flows.iter().map(|flow| {
            format!(
                "flow {} {} {} {} {}",
                flow.from, flow.to, flow.cc, flow.bytes, flow.start_us
            )
        }));
        lines.join("\n") + "\n"
    }

    /// From each flow's bytes after the warm-up, and its completion time in seconds.
    fn answer(&self, flows: &[(u64, Option<f64>)]) -> Result<Answer> {
        if flows.len() != self.flows.len() {
            return Err(format!(
                "{} flows were reported, of {}",
                flows.len(),
                self.flows.len()
            )
            .into());
        }
        if !self.is_endless() {
            return Answer::mean_time(flows.iter().map(|&(_, seconds)| seconds));
        }
        let all: u64 = flows.iter().map(|(bytes, _)| bytes).sum();
        let first_group = flows
            .iter()
            .zip(&self.flows)
            .filter(|(_, flow)| flow.is_in_first_group);
        let first: u64 = first_group.map(|((bytes, _), _)| bytes).sum();
        let has_groups = self.flows.iter().any(|flow| !flow.is_in_first_group);
        Ok(Answer {
            figure: all as f64 * 8.0 / 1e3 / (self.duration_ms - self.warmup_ms) as f64,
            share: has_groups.then_some(first as f64 / all as f64),
        })
    }
}

impl Experiment for Network {
    fn peers(&self) -> &'static [Peer] {
        // Few kernels are built with DCTCP.
        if self.flows[0].cc == "dctcp" {
            &[Peer::Ns3]
        } else {
            &[Peer::Ns3, Peer::Linux]
        }
    }

    fn files(&self) -> Vec<(&'static str, String)> {
        vec![
            (SCENARIO, format!("{:#}", self.scenario())),
            (INPUT, self.peer_input()),
        ]
    }

    fn ask(&self, peer: &Path, folder: &Path) -> Result<Answer> {
        let flow = |line: &str| {
            let (bytes, seconds) = line
                .split_once(' ')
                .ok_or("a line does not have two fields")?;
            Ok((bytes.parse()?, seconds.parse().ok()))
        };
        let printed = output(Command::new(peer).arg(INPUT), folder)?;
        self.answer(&printed.lines().map(flow).collect::<Result<Vec<_>>>()?)
    }

    fn read(&self, results: &Results) -> Result<Answer> {
        let flows = results.flows().map(|flow| {
            (
                flow.delivered_bytes,
                flow.fct().map(|fct| fct.as_secs_f64()),
            )
        });
        self.answer(&Vec::from_iter(flows))
    }
}
