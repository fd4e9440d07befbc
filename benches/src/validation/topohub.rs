//! Link loads under ECMP, beside those that TopoHub's files state.

use crate::measure::Result;
use paceline::{Registry, Scenario};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The largest and the mean difference, in points of a percentage of the busiest link's load.
fn differences(path: &Path, file: &Value, key: &str, level: &str, traffic: &str) -> Result<String> {
    let text = format!(
        "topology: {{type: node_link, file: {path:?}}}\ndefaults: {{link: {{rate: 1000Gbps, latency: 1ms}}}}\n\
         fidelity: {level}\ntraffic: {{t: {traffic}}}"
    );
    let results = Scenario::parse(&text)?.build(&Registry::new())?.run()?;
    let sides = results.outcome.topology.directions();
    let stated = file["edges"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|edge| ["ecmp_fwd", "ecmp_bwd"].map(|way| edge[way][key].as_f64()));
    let loads: Vec<_> = sides
        .map(|(link, side)| results.link_figures(link, side).offered_load)
        .zip(stated)
        .collect();
    let busiest = loads.iter().map(|load| load.0).fold(0.0, f64::max);
    let gaps: Vec<f64> = loads
        .iter()
        .map(|(own, stated)| (100.0 * own / busiest - stated.unwrap_or(f64::NAN)).abs())
        .collect();
    Ok(format!(
        "{} | {:.3} | {:.3}",
        gaps.len(),
        gaps.iter().copied().fold(0.0, f64::max),
        gaps.iter().sum::<f64>() / gaps.len() as f64
    ))
}

pub fn loads(paths: &[PathBuf]) -> Result<Vec<String>> {
    let demands = "{type: demands, total: 120Gbps, both_ways: true, parallel: 500, stop: 1s}";
    let uniform = "{type: udp, from: all, to: all, pattern: all_to_all, parallel: 500, rate: 1Mbps, packet_size: 28B, count: 1, stagger: 1ns}";
    let cases = [
        ("the file's", "org", "packet", demands),
        ("uniform", "uni", "packet", uniform),
        (
            "the file's",
            "org",
            "flow",
            "{type: demands, total: 120Gbps, both_ways: true, stop: 1s}",
        ),
        (
            "uniform",
            "uni",
            "flow",
            "{type: demands, gravity: equal, total: 120Gbps, stop: 1s}",
        ),
        (
            "by degree",
            "deg",
            "flow",
            "{type: demands, gravity: degree, total: 120Gbps, stop: 1s}",
        ),
    ];
    let mut rows = Vec::new();
    for path in paths {
        let file: Value = serde_json::from_str(&std::fs::read_to_string(path)?)?;
        let name = file["graph"]["name"].as_str().unwrap_or_default();
        for (label, key, level, traffic) in cases {
            let differences = differences(path, &file, key, level, traffic)?;
            rows.push(format!("| {name} | {label} | {level} | {differences} |"));
        }
    }
    Ok(if rows.is_empty() {
        vec!["| no TopoHub file was given | | | | | |".into()]
    } else {
        rows
    })
}
