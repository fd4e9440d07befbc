//! Users' headers: trimming, traces, captures, ranks, and mistakes.

use crate::common::*;
use crate::ranks::among;
use paceline::ip::{Addresses, Appearance, Format};
use paceline::prelude::*;

/// It is too large to travel in place.
#[message]
#[derive(Clone)]
struct Shot {
    numbers: [u64; 3],
    is_trimmed: bool,
}

impl Header for Shot {
    const PROTOCOL: &'static str = "shot";

    fn trim(&mut self, _: bool) -> Option<Bytes> {
        self.is_trimmed = true;
        Some(Bytes(50))
    }

    fn appearance(&self) -> Appearance {
        let format = Format::Ip {
            protocol: 253,
            bytes: vec![0xab, self.numbers[2] as u8],
        };
        Appearance::new("=shot", Some(self.numbers[2])).captured_as(format)
    }
}

#[params]
#[derive(Clone, Default)]
#[serde(default)]
/// Sends twenty packets at once.
struct Volley {
    wrong_header: bool,
    wakes_itself: bool,
}

impl Endpoint for Volley {
    type Header = Shot;

    fn on_start(&mut self, io: &mut Io) {
        if self.wrong_header {
            io.send((), Bytes(100));
        }
        if self.wakes_itself {
            io.wake(io.socket());
        }
        for number in 0..20 {
            io.send(
                Shot {
                    numbers: [number; 3],
                    is_trimmed: false,
                },
                Bytes(1_000),
            );
        }
        io.all_sent();
    }

    fn on_packet(&mut self, shot: Shot, envelope: Envelope, io: &mut Io) {
        assert_eq!(shot.is_trimmed, envelope.size() == Bytes(50));
        io.count("trimmed", shot.is_trimmed.into());
        *io.shared::<u64>() += 1;
        let seen_by_host = *io.shared::<u64>();
        io.record("seen_by_host", seen_by_host);
    }

    fn on_wake(&mut self, io: &mut Io) {
        io.wake(io.socket());
    }
}

impl Transport for Volley {
    fn open(&self, _: &Flow, _: End, _: Stream) -> Box<dyn AnyEndpoint> {
        Box::new(self.clone())
    }

    fn ends(&self, _: &Flow) -> bool {
        true
    }

    fn demands(&self) -> Demands {
        Demands {
            trimming: true,
            ..Demands::default()
        }
    }
}

const INCAST: &str = "
topology: {type: star, hosts: 4}
defaults: {link: {rate: 10Gbps, latency: 1us}}
traffic: {t: {type: volley, from: host, to: host0}}
record: [{trace: [hub, host0]}, {pcap: [hub, host0]}]
";

fn experiment(sets: &[&str]) -> Experiment {
    try_build_with(&Registry::new().protocol::<Volley>("volley"), INCAST, sets).unwrap()
}

/// What is kept of each packet of the one capture.
fn captured(results: &Results) -> Vec<Vec<u8>> {
    let files = files(results);
    let (_, text) = files
        .iter()
        .find(|(name, _)| name.ends_with(".pcap"))
        .unwrap();
    let bytes = Vec::from_iter(text.chars().map(|byte| byte as u8));
    let mut reader = pcap_file::pcap::PcapReader::new(&bytes[..]).unwrap();
    Vec::from_iter(std::iter::from_fn(|| {
        Some(reader.next_packet()?.unwrap().data().to_vec())
    }))
}

#[test]
fn a_header_is_trimmed_and_recorded_as_it_says_on_any_engines_and_ranks() {
    let results = same_with(|| experiment(&[]), paceline::Options::engines(3));
    let trims = link(&results, "hub", "host0").trims;
    assert!(trims > 20 && results.counter("trimmed") == trims);
    assert_eq!(results.distribution("seen_by_host").unwrap().max, 60.0);
    let trace = rows(&files(&results)["trace.csv"]);
    // A spreadsheet must not take it for a formula.
    assert!(trace.len() == 60 && trace.iter().all(|row| row["kind"] == "'=shot"));
    for (packet, row) in captured(&results).iter().zip(&trace) {
        assert_eq!(
            (packet[9], &packet[20..]),
            (253, &[0xab, row["number"].parse().unwrap()][..])
        );
    }
    assert!(files(&among(3, || experiment(&[])).unwrap()) == files(&results));
}

#[test]
fn mistakes_of_a_transport_stop_the_run_with_their_cause() {
    for (set, cause) in [
        ("traffic.t.wrong_header=true", "header of `none`"),
        ("traffic.t.wakes_itself=true", "in a loop"),
    ] {
        let error = experiment(&[set]).run().err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[message]
#[derive(Clone)]
struct Plain(u8, u8);

impl Header for Plain {
    const PROTOCOL: &'static str = "plain";
}

/// Sends a packet of its own making to its neighbour.
#[params]
struct Crafter {}

impl Node for Crafter {
    type Message = Packet;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        let addresses = Addresses {
            source: cx.id(),
            destination: cx.peer(Port(0)),
            source_port: 1,
            destination_port: 2,
        };
        cx.send(Port(0), Packet::new(addresses, 64, Plain(7, 9)), Bytes(100));
    }

    fn on_message(&mut self, _: Packet, _: &mut Context<Self>) {}
}

#[test]
fn a_link_between_two_models_of_ones_own_can_be_captured_if_it_carries_packets() {
    let text = "
duration: 1s
nodes: {n: {model: crafter, count: 2}}
links: [{between: [n0, n1], rate: 1Gbps, latency: 1ms}]
record: [{pcap: all}, {trace: all}]
";
    let results = run_with(&Registry::new().node::<Crafter>("crafter"), text, &[]);
    let packets = captured(&results);
    assert_eq!(
        (packets.len(), &packets[0][12..20], &packets[0][28..]),
        (2, &[10, 0, 0, 1, 10, 0, 0, 2][..], &[7, 9][..])
    );
    assert_eq!(rows(&files(&results)["trace.csv"])[0]["kind"], "plain");
}
