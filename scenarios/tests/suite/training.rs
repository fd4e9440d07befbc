//! Training jobs beside arithmetic.

use crate::common::*;
use paceline::Results;
use paceline::results::IterationResult;
use proptest::prelude::*;
use std::collections::BTreeSet;

const JOB: &str = "
topology: {type: star, hosts: 32}
defaults: {link: {rate: 400Gbps, latency: 1us}}
traffic:
  t: {type: training, ranks: host, layers: 8, hidden: 64, sequence: 32, forward: 1ms, transport: {cc: none, mss: 8000B}}
";
const ACTIVATIONS: u64 = 32 * 64 * 2;
const LAYER: u64 = 12 * 64 * 64 * 2;

fn sets(keys: &str) -> Vec<String> {
    keys.split(' ')
        .map(|key| format!("traffic.t.{key}"))
        .collect()
}

fn train(keys: &str) -> Results {
    run(JOB, &Vec::from_iter(sets(keys).iter().map(String::as_str)))
}

fn figures(results: &Results) -> IterationResult {
    results.summary.traffic["t"].iteration.clone().unwrap()
}

fn time(keys: &str) -> f64 {
    figures(&train(keys)).time_s.unwrap().mean
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_arrangement_sends_its_bytes_and_has_its_bubble(
        tensor in 1..3u64, data in 1..3u64, stages in 0..3u32, is_interleaved: bool, rounds in 1..3u64,
        zero in 0..4u64, overlap: bool,
    ) {
        let pipeline = 1 << stages;
        let interleave = 1 + u64::from(is_interleaved && pipeline > 1);
        let batches = rounds * pipeline;
        let results = train(&format!(
            "tensor={tensor} data={data} pipeline={pipeline} interleave={interleave} micro_batches={batches} zero={zero} overlap={overlap}"
        ));
        let in_tensor_groups = 8 * 4 * 2 * (tensor - 1);
        let between_stages = 2 * (pipeline * interleave - 1);
        let activations = data * batches * (in_tensor_groups + between_stages) * ACTIVATIONS;
        let passes_of_weights = [2, 2, batches + 1, 3 * batches][zero as usize];
        let weights = passes_of_weights * (data - 1) * 8 * LAYER;
        prop_assert_eq!(results.summary.traffic["t"].delivered_bytes, activations + weights);
        let in_a_stage = 8.0 / pipeline as f64 * 3e-3;
        let job = figures(&results);
        assert_near(job.compute_s.unwrap().mean, batches as f64 * in_a_stage, 1e-9);
        let bound = (batches as f64 + (pipeline - 1) as f64 / interleave as f64) * in_a_stage;
        assert_near(job.time_s.unwrap().mean, 1.01 * bound, 0.01);
    }
}

#[test]
fn buckets_hide_all_gradients_but_the_last_layers() {
    let layer_s = 12.0 * 256.0 * 256.0 * 2.0 * 1.5 * 20e-12 + 6.0 * 2.2e-6;
    let exposed =
        |keys| figures(&train(&format!("hidden=256 data=4 {keys}"))).exposed_by_kind["data_s"].mean;
    assert_near(exposed("bucket=1MB"), layer_s, 0.03);
    let all_s = 8.0 * layer_s - 7.0 * 6.0 * 2.2e-6;
    assert_near(exposed("overlap=false"), all_s, 0.03);
    assert_near(exposed("bucket=1GB"), all_s, 0.03);
}

#[test]
fn experts_exchange_their_tokens_and_reduce_in_their_own_groups() {
    let even = train("data=4 expert=2 experts=4");
    let tokens = 8 * 4 * 4 * ACTIVATIONS;
    let attention = 2 * 3 * 8 * LAYER / 3;
    let experts = 2 * 2 * 8 * 2 * (2 * LAYER / 3);
    assert_eq!(
        even.summary.traffic["t"].delivered_bytes,
        tokens + attention + experts
    );
    let exposed = |results: &Results| figures(results).exposed_by_kind["expert_s"].mean;
    let [even, skewed] = ["0", "3"].map(|skew| {
        train(&format!(
            "sequence=4096 data=2 expert=2 experts=2 skew={skew}"
        ))
    });
    // The popular rank gets 8/9 of each buffer, where it got a half.
    assert_near(exposed(&skewed) / exposed(&even), 1.65, 0.05);
}

#[test]
fn compute_follows_from_flops_and_the_slowest_rank_sets_the_pace() {
    let preset = "traffic.t={type: training, ranks: host0, model: llama3_8b, tflops: 400}";
    let weights = 8.03e9 - 128_256.0 * 4_096.0;
    let operations = 8_192.0 * (6.0 * weights + 32.0 * 12.0 * 8_192.0 * 4_096.0);
    assert_near(
        run(JOB, &[preset]).summary.end_time_s,
        operations / 400e12,
        0.001,
    );
    assert_near(
        time("data=4 stragglers={count:\t1,slowdown:\t1.5} optimizer=2ms"),
        1.5 * 26e-3,
        0.002,
    );
    let jittery = figures(&train("data=8 jitter=20% iterations=3"));
    assert_near(jittery.compute_s.unwrap().mean, 1.1 * 24e-3, 0.01);
    assert_eq!(jittery.time_s.unwrap().count, 3);
}

#[test]
fn jobs_take_hosts_that_are_free_and_random_ones_take_whole_servers() {
    let rails = "topology={type: rails, servers: 8, gpus_per_server: 2, spines: 1, nvlink: {}}";
    let two = "traffic={t: {}, u: {}}";
    let job = |name, placement| {
        format!(
            "traffic.{name}={{type: training, ranks: host, placement: {placement}, tensor: 2, data: 3, layers: 1, hidden: 8, sequence: 8, forward: 1us}}"
        )
    };
    let hosts = |results: &Results, name| {
        let flows = results.flows().filter(|result| result.traffic == name);
        BTreeSet::from_iter(flows.map(|result| result.flow.from.0))
    };
    let in_order = run(
        JOB,
        &[rails, two, &job("t", "in_order"), &job("u", "in_order")],
    );
    assert_eq!(hosts(&in_order, "u"), (6..12).collect());
    let random = run(JOB, &[rails, two, &job("t", "random"), &job("u", "random")]);
    let [first, second] = ["t", "u"].map(|name| hosts(&random, name));
    assert!(first.is_disjoint(&second) && first != (0..6).collect());
    assert!(second.len() == 6 && second.iter().all(|host| second.contains(&(host ^ 1))));
    let third = [
        rails,
        "traffic={t: {}, u: {}, v: {}}",
        &job("t", "random"),
        &job("u", "random"),
        &job("v", "random"),
    ];
    assert!(error(JOB, &third).contains("the jobs above leave 4"));
}

#[test]
fn descriptions_that_cannot_be_are_refused() {
    let cases = [
        ("data=64", "the job has 64 ranks, and this names 32 hosts"),
        ("pipeline=9", "at most the 8 layers"),
        (
            "pipeline=2 interleave=2 micro_batches=3",
            "a multiple of `pipeline`",
        ),
        ("data=4 expert=2", "divide `experts`"),
        ("tflops=100", "not go with `forward`"),
        (
            "data=2 algorithm=pairwise",
            "fit one of the job's collectives",
        ),
        ("data=3 algorithm=halving_doubling", "a power of two"),
    ];
    for (keys, cause) in cases {
        let message = error(JOB, &Vec::from_iter(sets(keys).iter().map(String::as_str)));
        assert!(message.contains(cause), "{message}");
    }
}
