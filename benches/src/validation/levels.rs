//! Random training jobs at flow level, beside the same as packets.

use crate::differential::Draw;
use crate::measure::Result;
use paceline::{Registry, Scenario, Stream};

const JOBS: u64 = 30;
const TRANSPORTS: [(&str, &str); 4] = [
    ("RoCE, `none`", "{cc: none, mss: 4000B}"),
    ("HPCC", "{cc: hpcc, mss: 4000B}"),
    ("Ultra Ethernet", "uet"),
    ("DCQCN", "{cc: dcqcn, mss: 4000B}"),
];

fn job(seed: u64) -> String {
    let draw = &mut Draw(Stream::named(seed, &["levels"]));
    let [gpus, servers] = [draw.whole(1..=3), draw.whole(2..=3)];
    let tensor = draw.whole(0..=gpus);
    let pipeline = draw.whole(0..=2);
    let data = gpus + servers - tensor - pipeline;
    let per_leaf = draw.whole(0..=2);
    let [gpus, servers, tensor, pipeline, data, per_leaf] =
        [gpus, servers, tensor, pipeline, data, per_leaf].map(|power| 1u32 << power);
    format!(
        "seed: {seed}
topology: {{type: rails, servers: {servers}, gpus_per_server: {gpus}, servers_per_leaf: {per_leaf}, spines: {}, nvlink: {{rate: 3600Gbps}}}}
defaults: {{link: {{rate: {}Gbps, latency: 1us}}}}
traffic:
  job: {{type: training, ranks: host, placement: {}, tensor: {tensor}, pipeline: {pipeline}, data: {data}, layers: 4, hidden: {},
    sequence: {}, micro_batches: {}, forward: {}us, zero: {}}}",
        draw.one_of(&[1, 2, 4]),
        draw.one_of(&[100, 200, 400]),
        draw.one_of(&["in_order", "random"]),
        draw.one_of(&[1024, 2048]),
        draw.one_of(&[1024, 2048, 4096]),
        draw.one_of(&[1, 2, 4]),
        draw.one_of(&[50, 200]),
        draw.one_of(&[0, 0, 1, 3]),
    )
}

fn iteration_s(scenario: &Scenario, set: &str) -> Result<f64> {
    let results = scenario.clone().set(set)?.build(&Registry::new())?.run()?;
    let iteration = results.summary.traffic["job"].iteration.as_ref();
    Ok(iteration
        .and_then(|job| job.time_s)
        .ok_or("the job did not finish")?
        .mean)
}

/// How many errors are within a bound, and the least, the median and the most.
fn spread(mut errors: Vec<f64>, bound: f64) -> String {
    errors.sort_by(f64::total_cmp);
    let within = errors.iter().filter(|error| error.abs() <= bound).count();
    let [least, median, most] = [0, errors.len() / 2, errors.len() - 1].map(|index| errors[index]);
    format!("{within} | {least:+.1}%, {median:+.1}%, {most:+.1}%")
}

pub fn jobs() -> Result<Vec<String>> {
    let row = |(name, transport): (&str, &str)| {
        let mut whole = Vec::new();
        let mut nvlink = Vec::new();
        for seed in 0..JOBS {
            let scenario =
                Scenario::parse(&job(seed))?.set(&format!("traffic.job.transport={transport}"))?;
            let packets = iteration_s(&scenario, "fidelity=packet")?;
            let error =
                |set| iteration_s(&scenario, set).map(|time| 100.0 * (time / packets - 1.0));
            whole.push(error("fidelity=flow")?);
            nvlink.push(error("topology.nvlink.fidelity=flow")?);
        }
        Ok(format!(
            "| {name} | {} | {} |",
            spread(whole, 5.0),
            spread(nvlink, 2.0)
        ))
    };
    TRANSPORTS.into_iter().map(row).collect()
}

/// A permutation under ECMP, at several seeds: the errors of the mean and of the longest completion.
pub fn permutations() -> Result<Vec<String>> {
    let row = |(cc, size): (&str, &str)| {
        let mut errors = [Vec::new(), Vec::new()];
        for seed in 1..=9 {
            let times = |level: &str| {
                let sets = format!(
                    "seed={seed}; topology.k=6; defaults.switch={{buffer: 16MB, pfc: true}}; fidelity={level}; \
                     traffic.shuffle.cc={cc}; traffic.shuffle.size={size}"
                );
                let summary = super::simulate("benches/scenarios/roce.yaml", &sets)?.summary;
                let fct = summary.traffic["shuffle"].fct_s.ok_or("no flow finished")?;
                Result::Ok([fct.mean, fct.max])
            };
            let (flows, packets) = (times("flow")?, times("packet")?);
            for (index, errors) in errors.iter_mut().enumerate() {
                errors.push(100.0 * (flows[index] / packets[index] - 1.0));
            }
        }
        let [mean, longest] = errors.map(|errors| spread(errors, 5.0));
        Ok(format!("| {cc} | {size} | {mean} | {longest} |"))
    };
    let cases = [
        ("none", "32MB"),
        ("hpcc", "32MB"),
        ("dcqcn", "32MB"),
        ("dcqcn", "4MB"),
    ];
    cases.into_iter().map(row).collect()
}
