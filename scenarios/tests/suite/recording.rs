//! Series, traces and captures.

use crate::common::*;
use etherparse::{SlicedPacket, TransportSlice};
use std::collections::BTreeMap;
use std::process::Command;

/// Packets of 1 ms come every half millisecond, twenty in all.
const BURST: [&str; 3] = [
    "traffic.t.rate=16Mbps",
    "traffic.t.count=20",
    "duration=30ms",
];

fn recorded(text: &str, sets: &[&str], record: &str) -> BTreeMap<String, String> {
    files(&run(text, &[sets, &[&format!("record={record}")]].concat()))
}

fn values(files: &BTreeMap<String, String>, series: &str) -> Vec<f64> {
    let rows = rows(&files["series.csv"])
        .into_iter()
        .filter(|row| row["series"] == series);
    rows.map(|row| row["value"].parse().unwrap()).collect()
}

#[test]
fn a_burst_gives_the_series_of_arithmetic() {
    let record = "[{queue: wire, direction: forward, every: 4250us}, {utilization: wire, direction: forward, every: 8ms},
        {goodput: t, total: true, every: 10500us}]";
    let files = recorded(PAIR, &BURST, record);
    // At 4.25ms nine have come and five have begun; from 12.75ms on all have, and the queue drains.
    assert_eq!(values(&files, "queue_packets")[..1], [4.0]);
    assert_eq!(
        values(&files, "queue_packets")[2..],
        [7.0, 3.0, 0.0, 0.0, 0.0]
    );
    assert_eq!(values(&files, "utilization"), [1.0, 1.0, 0.5]);
    assert_near(
        values(&files, "goodput_bps")[0],
        9.0 * 972.0 * 8.0 / 0.0105,
        1e-9,
    );
}

#[test]
fn windows_and_round_trips_follow_the_path() {
    let files = recorded(
        DUMBBELL,
        &["duration=20s"],
        "[{cwnd: t, start: 5s}, {rtt: t, start: 5s}]",
    );
    // The path holds 67 packets and the queue 100, which add 60ms.
    let most = |series| values(&files, series).into_iter().fold(0.0, f64::max);
    assert_near(most("cwnd_bytes"), 168.0 * 1_460.0, 0.03);
    assert_near(most("rtt_s"), 0.101, 0.03);
}

#[test]
fn recording_changes_no_result() {
    let record =
        "[{queue: all}, {utilization: all}, {trace: all}, {pcap: all}, {goodput: t}, {rtt: t}]";
    for (text, sets) in [
        (DUMBBELL, &["duration=2s"][..]),
        (RACK, &["topology.hosts=4"]),
    ] {
        let plain = files(&run(text, sets));
        let watched = recorded(text, sets, record);
        assert!(
            plain
                .iter()
                .all(|(name, content)| watched[name] == *content)
                && watched.len() > plain.len()
        );
    }
}

#[test]
fn a_trace_has_each_departure_and_drop_that_passes_its_filters() {
    let sets = [&BURST[..], &["links.wire.queue={limit: 4 packets}"]].concat();
    let trace = |record| rows(&recorded(PAIR, &sets, record)["trace.csv"]);
    let all = trace("[{trace: wire}]");
    let dropped = run(PAIR, &sets).summary.packets.dropped as usize;
    assert!(all.len() == 20 && dropped > 0);
    assert_eq!(
        all.iter()
            .filter(|row| row["event"] == "queue_full")
            .count(),
        dropped
    );
    assert_eq!(trace("[{trace: wire, only: drops}]").len(), dropped);
    assert_eq!(
        trace("[{trace: wire, start: 500us, stop: 2500us}]").len(),
        2
    );
    assert_eq!(trace("[{trace: wire, direction: reverse}]").len(), 0);
}

const MIXED: &str = "
duration: 3s
topology: {type: dumbbell, pairs: 1, bottleneck: {rate: 20Mbps, latency: 5ms, queue: {limit: 20 packets}}}
defaults: {link: {rate: 1Gbps, latency: 1ms}}
record: [{pcap: bottleneck}]
traffic:
  bulk: {type: tcp, from: sender, to: receiver, size: 1000000B}
  stream: {type: udp, from: sender, to: receiver, rate: 100kbps, packet_size: 200B, count: 7, start: 2s}
  probe: {type: ping, from: sender, to: receiver, every: 100ms, count: 3, start: 2s}
";

#[test]
fn a_capture_has_each_packet_once_with_true_headers() {
    let folder = tempfile::tempdir().unwrap();
    let results = run(MIXED, &[]);
    results.write(folder.path()).unwrap();
    let file = std::fs::File::open(folder.path().join("bottleneck.pcap")).unwrap();
    let mut reader = pcap_file::pcap::PcapReader::new(file).unwrap();
    let mut counts = [0; 3];
    let mut last_byte = 0;
    while let Some(packet) = reader.next_packet() {
        let packet = packet.unwrap();
        let mut bytes = packet.data().to_vec();
        bytes.resize(packet.orig_len() as usize, 0);
        match SlicedPacket::from_ip(&bytes).unwrap().transport.unwrap() {
            TransportSlice::Tcp(tcp) => {
                counts[0] += 1;
                last_byte = last_byte.max(tcp.sequence_number() as usize + tcp.payload().len());
            }
            TransportSlice::Udp(_) => counts[1] += 1,
            _ => counts[2] += 1,
        }
    }
    let crossed = link(&results, "left", "right").packets + link(&results, "right", "left").packets;
    assert_eq!((counts, last_byte), ([crossed - 13, 7, 6], 1_000_001));
}

#[test]
#[ignore = "needs tshark"]
fn wireshark_finds_no_fault_in_a_capture() {
    let count = |text: &str, filter: &str| {
        let (folder, _) = file("s.yaml", text);
        assert_eq!(sim(folder.path(), "run s.yaml --out .").0, 0);
        let capture = files_in(folder.path())
            .into_keys()
            .find(|name| name.ends_with(".pcap"))
            .unwrap();
        let mut tshark = Command::new("tshark");
        tshark.current_dir(&folder).args([
            "-n",
            "-r",
            &capture,
            "-o",
            "ip.check_checksum:TRUE",
            "-Y",
            filter,
        ]);
        let (status, output, errors) = ending(&mut tshark);
        assert_eq!(status, 0, "{errors}");
        output.lines().count()
    };
    let faults = "_ws.malformed || _ws.expert.severity == error";
    let roce = format!("{RACK}record: [{{pcap: [host1, hub]}}]");
    assert_eq!((count(MIXED, faults), count(MIXED, "icmp.resp_to")), (0, 3));
    assert_eq!((count(&roce, faults), count(&roce, "infiniband")), (0, 400));
    for transport in [
        "roce, size: 1001B",
        "roce, size: 3B",
        "ndp, size: 200003B",
        "tcp, cc: dctcp, size: 9kB",
    ] {
        let text = roce.replace(
            "roce, from: host, to: host0, cc: none, size: 200kB",
            &format!("{transport}, from: host, to: host1"),
        );
        assert_eq!(count(&text, faults), 0, "{transport}");
    }
    let marked = MIXED.replace("limit: 20 packets", "ecn: 20 packets");
    let handshake = "tcp.flags.syn == 1 && tcp.flags.ece == 1";
    assert_eq!((count(MIXED, handshake), count(&marked, handshake)), (0, 2));
}

#[test]
fn a_wrong_record_is_refused_with_its_cause() {
    let cases = [
        ("{queue: wyre}", "did you mean `wire`?"),
        ("{cwnd: u}", "unknown traffic"),
        ("{queue: wire, pcap: wire}", "must have one of"),
        ("{pcap: wire, every: 1ms}", "`every` must not go"),
        ("{queue: wire, every: 0}", "above zero"),
        ("{queue: wire, every: 1ps}", "the limit is"),
        ("{goodput: t, flows: [1]}", "be below 1"),
    ];
    for (record, cause) in cases {
        let error = error(PAIR, &["duration=1s", &format!("record=[{record}]")]);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn without_a_folder_each_recording_run_gets_a_new_one() {
    let (folder, _) = file("s.yaml", PAIR);
    for name in ["s-results", "s-results-2"] {
        assert!(
            sim(folder.path(), "run s.yaml --set 'record=[{pcap: wire}]'")
                .2
                .contains(name)
        );
        assert!(folder.path().join(name).join("wire.pcap").exists());
    }
}

#[test]
fn a_long_series_has_rows_only_around_what_happens() {
    let sets = [
        "traffic.t={type: ping, from: a, to: b, every: 1h, count: 3}",
        "duration=1d",
    ];
    let files = recorded(
        PAIR,
        &sets,
        "[{utilization: wire, direction: forward, every: 1ms}]",
    );
    let utilizations = values(&files, "utilization");
    assert!(
        utilizations.len() < 20 && utilizations.iter().filter(|&&share| share > 0.0).count() == 3
    );
    assert_eq!(
        rows(&files["series.csv"]).last().unwrap()["time_s"].parse(),
        Ok(86_399.999)
    );
}
