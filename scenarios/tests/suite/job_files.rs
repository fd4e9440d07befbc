//! Jobs from GOAL, Chakra, SimAI's workloads and htsim's messages.

use crate::common::*;
use paceline::{Registry, Results, Time};
use std::io::Write;
use std::path::Path;

/// A message of 1000 bytes takes 1.048ms to send and 10ms to cross; an acknowledgement takes 10.06ms.
const MESH: &str = "
nodes: {a: {model: host}, b: {model: host}, c: {model: host}}
defaults: {link: {rate: 8Mbps, latency: 10ms}}
links: [{between: [a, b]}, {between: [b, c]}, {between: [a, c]}]
traffic: {t: {}}
";

fn traffic(kind: &str, path: &Path, keys: &str) -> String {
    format!(
        "traffic.t={{type: {kind}, file: {path:?}, ranks: all, transport: {{cc: none, timeout: 10s}}, {keys}}}"
    )
}

fn run_file(kind: &str, content: impl AsRef<[u8]>) -> Results {
    let (_folder, path) = file("job.0", content);
    run(MESH, &[&traffic(kind, &path, "")])
}

fn refusal(kind: &str, content: impl AsRef<[u8]>) -> String {
    let (_folder, path) = file("job.0", content);
    let keys = if kind == "chakra" {
        "same_for_all: true"
    } else {
        ""
    };
    error(MESH, &[&traffic(kind, &path, keys)])
}

const GOAL: &str = "num_ranks 2
rank 0 {
  // Two streams, of which the send's is busy for 3ms.
  a: calc 3000000
  b: calc 5000000 cpu 1
  s: send 1000b to 1 tag 7
  s irequires b
}
/* The second
   rank. */
rank 1 {
  r: recv 1b from -1 tag 7
  c: calc 20000000
  c requires r
}";

/// The same schedule as `txt2bin` would write it.
fn binary_goal() -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let record = |kind: u8, peer, amount: u64, tag, cpu: u8, lists: [u32; 4]| {
        [
            &words(&[0])[..],
            &[kind],
            &words(&[peer]),
            &amount.to_le_bytes(),
            &words(&[tag]),
            &[cpu, 0],
            &words(&lists),
        ]
        .concat()
    };
    let first = [
        words(&[3, 2, 0, 1]),
        record(3, 0, 3_000_000, 0, 0, [0; 4]),
        record(3, 0, 5_000_000, 0, 1, [0, 0, 1, 0]),
        record(1, 1, 1_000, 7, 0, [0; 4]),
        words(&[2]),
    ]
    .concat();
    let second = [
        words(&[2, 1, 0]),
        record(2, u32::MAX, 1, 7, 0, [1, 0, 0, 0]),
        record(3, 0, 20_000_000, 0, 0, [0; 4]),
        words(&[1]),
    ]
    .concat();
    let middle = 38 + first.len() as u32;
    let index = words(&[38, 0, middle, 0, middle, 0, middle + second.len() as u32, 0]);
    [words(&[4_223, 0, 2]), vec![1, 0], index, first, second].concat()
}

#[test]
fn goal_means_the_same_in_each_of_its_forms() {
    let saved = format!(
        "\u{feff}{}\r\n",
        GOAL.replace('\n', "\r\n\r\n").replace("send", "SEND")
    );
    for content in [GOAL.into(), saved.into_bytes(), binary_goal()] {
        let results = run_file("goal", content);
        assert_eq!(
            results.end_time(),
            Time::from_micros(3_000 + 11_048 + 20_000)
        );
        let job = results.summary.traffic["t"].iteration.clone().unwrap();
        // Rank 0 has the acknowledgement at 24.108ms, and has computed for 5ms of that.
        assert_eq!(
            [job.compute_s.unwrap().min, job.exposed_s.unwrap().max],
            [5e-3, 19.108e-3]
        );
    }
}

#[test]
fn mistakes_in_goal_have_their_places() {
    let cases = [
        ("to 1", "to 2", "there is no rank 2", ":6:"),
        ("1000b", "1kb", "a size such as", ":6:11"),
        (
            "c requires r",
            "c requires x",
            "the label of an operation",
            ":14:14",
        ),
        (
            "c requires r",
            "c requires r\nr requires c",
            "wait for each other",
            ":12:",
        ),
        (
            "num_ranks 2",
            "num_ranks 4000000000",
            "`ranks` names 3 hosts",
            ":1:11",
        ),
        ("cpu 1", "cpu 256", "from 0 to 255", ":5:"),
    ];
    for (right, wrong, cause, place) in cases {
        let message = refusal("goal", GOAL.replace(right, wrong));
        assert!(
            message.contains(cause) && message.contains(place),
            "{message}"
        );
    }
    let stalls = run_file("goal", GOAL.replace("-1 tag 7", "0 tag 8"))
        .stalls()
        .unwrap();
    assert!(
        stalls
            .contains("rank 1 of `t`, on b, waits for a receive from rank 0 with tag 8 (line 12)")
    );
}

#[test]
fn a_goal_file_that_is_cut_off_or_damaged_anywhere_never_panics() {
    for content in [GOAL.into(), binary_goal()] {
        for length in 0..content.len() {
            assert!(refusal("goal", &content[..length]).contains("job.0"));
            let mut damaged = content.clone();
            damaged[length] = 0xff;
            let (_folder, path) = file("job.0", damaged);
            let built = try_build_with(&Registry::new(), MESH, &[&traffic("goal", &path, "")]);
            assert!(
                built
                    .err()
                    .is_none_or(|error| error.to_string().contains("job.0"))
            );
        }
    }
}

fn varint(number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::encode_varint(number, &mut bytes);
    bytes
}

fn number(tag: u64, value: u64) -> Vec<u8> {
    [varint(tag << 3), varint(value)].concat()
}

fn delimited(content: &[u8]) -> Vec<u8> {
    [&varint(content.len() as u64), content].concat()
}

fn nested(tag: u64, content: &[u8]) -> Vec<u8> {
    [varint(tag << 3 | 2), delimited(content)].concat()
}

fn attribute(name: &str, value: Vec<u8>) -> Vec<u8> {
    nested(10, &[nested(1, name.as_bytes()), value].concat())
}

fn node(id: u64, kind: u64, rest: &[Vec<u8>]) -> Vec<u8> {
    delimited(&[number(1, id), number(3, kind), rest.concat()].concat())
}

/// Ranks 0 and 2 compute twice on the GPU, beside an operation on the CPU, and gather. Then rank 2 sends to rank 1.
fn chakra(rank: u64, has_groups: bool) -> Vec<u8> {
    let whole = |name, value| attribute(name, number(9, value));
    let groups = nested(8, &nested(1, br#"['[{"pg_name": "4", "ranks": [0, 2]}]']"#));
    let nodes = match rank {
        1 => vec![node(0, 6, &[whole("comm_src", 2), whole("comm_tag", 5)])],
        _ => vec![
            node(0, 4, &[number(7, 1_000)]),
            node(
                1,
                4,
                &[
                    number(7, 2_000),
                    attribute("num_ops", number(13, 7_000_000_000)),
                ],
            ),
            node(
                2,
                4,
                &[number(7, 2_500), attribute("is_cpu_op", number(27, 1))],
            ),
            node(
                3,
                7,
                &[
                    nested(5, &[1, 2]),
                    whole("comm_type", 2),
                    whole("comm_size", 1_000),
                    attribute("pg_name", nested(29, b"4")),
                ],
            ),
            node(4, 1, &[if has_groups { groups } else { Vec::new() }]),
        ],
    };
    let send = node(
        5,
        5,
        &[
            nested(4, &[3]),
            whole("comm_dst", 1),
            whole("comm_size", 1_000),
            whole("comm_tag", 5),
        ],
    );
    [
        delimited(&nested(1, b"1.0")),
        nodes.concat(),
        if rank == 2 { send } else { Vec::new() },
    ]
    .concat()
}

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn chakra_runs_plain_and_gzipped_with_groups_from_either_source() {
    for (is_gzipped, keys, compute_us) in [
        (false, "", 3_000),
        (true, "groups: GROUPS", 3_000),
        (false, "tflops: 1", 8_000),
    ] {
        let (folder, groups) = file("groups.json", r#"{"4": [0, 2]}"#);
        let path = |rank| folder.path().join(format!("job10.{rank}.et"));
        for rank in 0..3 {
            let content = chakra(rank, !is_gzipped);
            std::fs::write(
                path(rank),
                if is_gzipped {
                    gzipped(&content)
                } else {
                    content
                },
            )
            .unwrap();
        }
        let traffic = traffic(
            "chakra",
            &path(0),
            &keys.replace("GROUPS", &format!("{groups:?}")),
        );
        let results = run(MESH, &[&traffic]);
        assert_eq!(
            results.end_time(),
            Time::from_micros(compute_us + 11_048 + 21_108)
        );
        assert_eq!(results.summary.traffic["t"].delivered_bytes, 3_000);
        std::fs::remove_file(path(1)).unwrap();
        assert!(error(MESH, &[&traffic]).contains("job10.1.et is missing"));
    }
}

#[test]
fn mistakes_in_chakra_have_their_places() {
    let whole = chakra(0, true);
    let packed = gzipped(&whole);
    let start = delimited(&[]);
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        (packed[..packed.len() - 9].to_vec(), "cannot unpack"),
        (
            chakra(0, false),
            "node 3: the trace does not say who is in its group `4`",
        ),
        (
            [start.clone(), node(1, 4, &[nested(5, &[9])])].concat(),
            "waits for node 9",
        ),
        (
            [start.clone(), node(1, 4, &[nested(5, &[1])])].concat(),
            "wait for each other",
        ),
        ([start, varint(1 << 60)].concat(), "cut off"),
    ];
    for (content, cause) in cases {
        let message = refusal("chakra", content);
        assert!(
            message.contains(cause) && message.contains("at byte"),
            "{message}"
        );
    }
}

const SIMAI: &str = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 1 pp: 2 vpp: 1 ga: 3 all_gpus: 8 checkpoints: 0 checkpoint_initiates: 0 pp_comm 500
5
gradients -1 1 NONE 0 1 NONE 0 1 REDUCESCATTER 8000 1
layer -1 1000000 ALLREDUCE 2000 1500000 ALLGATHER 0 500000 NONE 0 1
layer -1 1000000 ALLREDUCE 2000 1500000 ALLGATHER 0 500000 NONE 0 1
layer -1 1000000 ALLREDUCE 2000 1000000 ALLGATHER 0 1000000 NONE 0 1
optimizer -1 0 ALLREDUCE 4 0 NONE 0 0 NONE 0 1
";

#[test]
fn a_workloads_stages_send_each_other_packets_and_leave_a_bubble() {
    let run_text = |text: &str| {
        let (_folder, path) = file("job.txt", text);
        run(RACK, &[&traffic("simai", &path, "")])
    };
    let results = run_text(SIMAI);
    let bytes = 4 * (3 * 2 * 2_000 + 2 * 4) + 4 * 8_000 + 4 * 2 * 3 * 500;
    assert_eq!(results.summary.traffic["t"].delivered_bytes, bytes);
    assert_near(results.summary.end_time_s, (3.0 + 1.0) * 3e-3, 0.005);
    let recomputing = SIMAI.replace("pp: 2", "pp: 1").replace(
        "checkpoints: 0 checkpoint_initiates: 0",
        "checkpoints: 1 1 checkpoint_initiates: 1 3",
    );
    assert_near(
        run_text(&recomputing).summary.end_time_s,
        3.0 * 3e-3 + 2e-3,
        0.005,
    );
}

#[test]
fn mistakes_in_a_workload_have_their_places() {
    let cases = [
        (
            "\n5\n",
            "\n9999999999999\n",
            "declares 9999999999999 rows, and has 5",
        ),
        ("ALLREDUCE 4 0", "ALLREDUCE 0", "a row has 12 fields"),
        ("REDUCESCATTER", "SCATTER", "job.0:3:34"),
        ("all_gpus: 8", "all_gpus: 6", "a multiple of 4 GPUs"),
        (
            "checkpoints: 0",
            "checkpoints: 9999999999",
            "expected a value",
        ),
    ];
    for (right, wrong, cause) in cases {
        let message = refusal("simai", SIMAI.replace(right, wrong));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn htsims_messages_share_the_connection_of_their_id_and_set_triggers_off() {
    let matrix = "Nodes 3\nConnections 4\nTriggers 1
0->1 id 1 msg start 0 size 1000
0->1 id 1 msg 2 start 0 size 1000 recv_done_trigger 1
0->1 id 2 msg start 50000 size 1000
1->2 id 3 trigger 1 size 1000
trigger id 1 oneshot";
    let (_folder, path) = file("m.cm", matrix);
    let traffic = format!(
        "traffic.t={{type: flow_file, file: {path:?}, start_unit: 1us, transport: {{cc: none}}}}"
    );
    let results = run(MESH, &[&traffic]);
    let micros = |time: Option<Time>| time.unwrap().as_picos() / 1_000_000;
    let flows = results
        .flows()
        .map(|flow| (flow.size.unwrap().0, micros(flow.start), micros(flow.fct())));
    assert_eq!(
        Vec::from_iter(flows),
        [
            (2_000, 0, 12_096),
            (1_000, 50_000, 11_048),
            (1_000, 12_096, 11_048)
        ]
    );
}
