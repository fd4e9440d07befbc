//! Feeds any bytes to one of the parsers, which its first line names. An error is fine; a panic or a hang is not.
#![no_main]

use paceline::input::InputError;
use paceline::study::Stored;
use paceline::{Amount, Bytes, Fraction, Rate, Registry, Scenario, Time};
use std::hint::black_box;
use std::path::PathBuf;

const BASE: &str = "
duration: 1ms
topology: {type: star, hosts: 4}
defaults: {link: {rate: 1Gbps, latency: 1us}}
traffic: {t: {type: tcp, from: host, to: host0, size: 1kB}}
";

thread_local! {
    static REGISTRY: Registry = Registry::new();
    static FILE: PathBuf = tempfile::tempdir().expect("there is a temporary folder").keep().join("input.0");
}

fn build(scenario: &str, sets: &[&str]) -> Result<(), InputError> {
    let scenario = sets
        .iter()
        .try_fold(Scenario::parse(scenario)?, |scenario, set| {
            scenario.set(set)
        })?;
    REGISTRY.with(|registry| scenario.build(registry)).map(drop)
}

/// Builds the base with a set in which `FILE` is a file of this content.
fn with_file(content: impl AsRef<[u8]>, set: &str) -> Result<(), InputError> {
    let path = FILE.with(PathBuf::clone);
    std::fs::write(&path, content).expect("the temporary folder can be written");
    build(
        BASE,
        &["traffic={}", &set.replace("FILE", &format!("{path:?}"))],
    )
}

/// Opens a folder of results that has this content in one file, and reads all of it.
fn with_stored(name: &str, content: &[u8]) -> Result<(), InputError> {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let files = [
        (
            "summary.json",
            &include_bytes!("../scenarios/tests/stored/format-1/summary.json")[..],
        ),
        (
            "run.json",
            include_bytes!("../scenarios/tests/stored/format-1/run.json"),
        ),
        (name, content),
    ];
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).expect("it can be written");
    }
    match Stored::open(folder.path())? {
        Stored::Run(run) => name
            .strip_suffix(".csv")
            .map_or(Ok(()), |name| run.table(name).map(drop)),
        Stored::Sweep(sweep) => {
            black_box((sweep.runs(), sweep.means(), sweep.extremes().count()));
            Ok(())
        }
    }
}

fn feed(kind: &str, content: &[u8]) -> Result<(), InputError> {
    let text = &*String::from_utf8_lossy(content);
    match kind {
        "goal" | "simai" => with_file(
            content,
            &format!("traffic={{t: {{type: {kind}, ranks: host, file: FILE}}}}"),
        ),
        "chakra" => with_file(
            content,
            "traffic={t: {type: chakra, ranks: host0, file: FILE}}",
        ),
        "matrix" => with_file(
            content,
            "traffic={t: {type: all_to_all, ranks: host, matrix: FILE}}",
        ),
        "units" => {
            let _ = (
                text.parse::<Time>(),
                text.parse::<Rate>(),
                text.parse::<Bytes>(),
            );
            let _ = (text.parse::<Amount>(), text.parse::<Fraction>());
            Ok(())
        }
        "flows.csv" | "sweep.json" => with_stored(kind, content),
        "set" => build(BASE, &[text]),
        "gml" | "shadow" | "sndlib" | "hpcc" => {
            with_file(text, &format!("topology={{type: {kind}, file: FILE}}"))
        }
        "topo" => with_file(text, "topology={type: htsim, file: FILE}"),
        "flows" => with_file(
            text,
            "traffic={t: {type: flow_file, format: hpcc, file: FILE}}",
        ),
        "htsim" => with_file(
            text,
            "traffic={t: {type: flow_file, format: htsim, start_unit: 1us, file: FILE}}",
        ),
        "csv" => with_file(text, "traffic={t: {type: trace, file: FILE}}"),
        "cdf" => with_file(
            text,
            "traffic={t: {type: tcp, from: host, to: host0, sizes: {type: cdf, unit: 1B, file: FILE}}}",
        ),
        _ => Ok(()),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(end) = input.iter().position(|&byte| byte == b'\n') {
        let _ = feed(&String::from_utf8_lossy(&input[..end]), &input[end + 1..]);
    }
});
