//! What collectives, large jobs and traces cost.

use crate::measure::{Bench, Result};
use std::fmt::Write;

const FABRIC: &str = "benches/scenarios/roce.yaml";
const RAILS: &str = "topology={type: rails, servers: 2048, gpus_per_server: 8, servers_per_leaf: 32, servers_per_pod: 256, \
    spines: 32, cores_per_spine: 64, nvlink: {rate: 3600Gbps}}";
const LARGE_JOB: &str = "traffic.shuffle={type: training, ranks: host, model: llama3_405b, tensor: 8, pipeline: 16, \
    data: 128, micro_batches: 16, tflops: 400}";
/// The ranks of a trace, and how often each computes, sends and receives.
const RANKS: u32 = 16;
const ROUNDS: u32 = 50_000;

fn goal_text() -> Result<Vec<u8>> {
    let mut text = format!("num_ranks {RANKS}\n");
    for rank in 0..RANKS {
        writeln!(text, "rank {rank} {{")?;
        for round in 1..=ROUNDS {
            let peer = rank ^ 1;
            writeln!(
                text,
                "c{round}: calc 12000\ns{round}: send 65536b to {peer} tag {round}"
            )?;
            writeln!(
                text,
                "r{round}: recv 65536b from {peer} tag {round}\ns{round} requires c{round}"
            )?;
            if round > 1 {
                writeln!(text, "c{round} requires r{}", round - 1)?;
            }
        }
        text += "}\n";
    }
    Ok(text.into_bytes())
}

fn goal_binary() -> Vec<u8> {
    let operations = 3 * ROUNDS;
    let rank_bytes = 8 + 43 * u64::from(operations);
    let mut bytes = [&4_223u64.to_le_bytes()[..], &RANKS.to_le_bytes(), &[0, 0]].concat();
    for boundary in (0..u64::from(RANKS)).flat_map(|rank| [rank, rank + 1]) {
        bytes.extend((6 + 16 * u64::from(RANKS) + boundary * rank_bytes).to_le_bytes());
    }
    for rank in 0..RANKS {
        bytes.extend([operations, 0].map(u32::to_le_bytes).as_flattened());
        for number in 0..operations {
            bytes.extend([0, 0, 0, 0, [3, 1, 2][number as usize % 3]]);
            bytes.extend(
                [rank ^ 1, 65_536, 0, number / 3]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
            bytes.extend([0, 0]);
            let waiting = u32::from(number + 1 < operations);
            bytes.extend([waiting, number, 0, 0].map(u32::to_le_bytes).as_flattened());
        }
        bytes.extend((1..=operations).flat_map(u32::to_le_bytes));
    }
    bytes
}

/// A chain of compute nodes, with the names, inputs and attributes of PyTorch's.
fn chakra() -> Vec<u8> {
    use prost::encoding::{bytes, encode_varint, uint64};
    let attribute = |name: &str, value: u64| {
        let mut attribute = Vec::new();
        bytes::encode(1, &name.as_bytes().to_vec(), &mut attribute);
        uint64::encode(9, &value, &mut attribute);
        attribute
    };
    let mut inputs = Vec::new();
    bytes::encode(
        1,
        &b"[[4, 5, 0, 64, 4, 'cuda:0'], [6, 7, 0, 64, 4, 'cuda:0']]".to_vec(),
        &mut inputs,
    );
    let mut file = vec![0];
    for id in 1..=u64::from(10 * ROUNDS) {
        let mut node = Vec::new();
        for (tag, value) in [(1, id), (3, 4), (7, 12)]
            .into_iter()
            .chain((id > 1).then_some((5, id - 1)))
        {
            uint64::encode(tag, &value, &mut node);
        }
        bytes::encode(2, &b"aten::native_layer_norm".to_vec(), &mut node);
        bytes::encode(8, &inputs, &mut node);
        for name in ["is_cpu_op", "rf_id", "fw_parent", "seq_id", "tid"] {
            bytes::encode(10, &attribute(name, 0), &mut node);
        }
        encode_varint(node.len() as u64, &mut file);
        file.append(&mut node);
    }
    file
}

fn traces(bench: &Bench) -> Result<()> {
    let files = [
        ("GOAL as text", "goal, ranks: host", goal_text()?),
        ("binary GOAL", "goal, ranks: host", goal_binary()),
        ("Chakra", "chakra, ranks: host0", chakra()),
    ];
    for (name, keys, content) in files {
        let path = bench.scratch.path().join("trace.0");
        std::fs::write(&path, &content)?;
        let traffic = format!("traffic.shuffle={{type: {keys}, file: {path:?}}}");
        let rounds = bench.alternate([bench.sim(
            FABRIC,
            "1",
            &["topology.k=4", "duration=1ns", &traffic],
        )])?;
        let megabytes = content.len() as f64 / 1e6;
        let rate = rounds.median(|runs| megabytes / runs[0].wall_s);
        println!(
            "| reading {megabytes:.0} MB of {name}, to the start of the run | {rate:.0} MB/s |"
        );
    }
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    println!("| figure | median |\n|---|---|");
    let small = "topology.k=8";
    for keys in [
        "all_reduce, size: 16MB",
        "all_reduce, algorithm: tree, size: 16MB",
        "all_to_all, size: 16MB",
    ] {
        let collective = format!(
            "traffic.shuffle={{type: {keys}, ranks: host, transport: {{cc: none, mss: 4000B}}}}"
        );
        let sets = [&collective, "traffic.shuffle.size=16MB"];
        let rounds = bench.alternate(sets.map(|set| bench.sim(FABRIC, "1", &[small, set])))?;
        let ratio = rounds.median(|runs| runs[0].hops_a_second() / runs[1].hops_a_second());
        let name = keys
            .trim_end_matches(", size: 16MB")
            .replace("algorithm: ", "");
        println!("| hop rate at k=8 over that of plain RoCE: {name} | {ratio:.2} |");
    }
    // A host's many connections cost the same without a collective.
    let all_pairs = [
        "traffic.shuffle={type: all_to_all, size: 16MB, ranks: host, transport: {cc: none, mss: 4000B}}",
        "traffic.shuffle={type: roce, pattern: all_to_all, size: 125kB, from: host, to: host, cc: none, mss: 4000B}",
    ];
    let rounds = bench.alternate(all_pairs.map(|set| bench.sim(FABRIC, "1", &[small, set])))?;
    let ratio = rounds.median(|runs| runs[0].hops_a_second() / runs[1].hops_a_second());
    println!("| the last over that of plain RoCE between all pairs | {ratio:.2} |");
    let repeats = [100, 10_000].map(|count| {
        let traffic = format!(
            "traffic.shuffle={{type: all_reduce, ranks: host, size: 16kB, repeats: {count}}}"
        );
        bench.sim(FABRIC, "1", &["topology.k=4", &traffic])
    });
    let growth = bench
        .alternate(repeats)?
        .median(|runs| runs[1].peak_mb / runs[0].peak_mb);
    println!("| peak memory for 10,000 repeats over that for 100 | {growth:.2} |");
    let defaults = "defaults={link: {rate: 400Gbps, latency: 1us}}";
    let start =
        bench.alternate([bench.sim(FABRIC, "1", &[RAILS, defaults, LARGE_JOB, "duration=1us"])])?;
    let seconds = start.median(|runs| runs[0].wall_s);
    let mebibytes = start.median(|runs| runs[0].peak_mb / 1.048_576);
    println!(
        "| starting a job of 16,384 GPUs on three tiers of rails | {seconds:.1} s, {mebibytes:.0} MiB |"
    );
    traces(bench)
}
