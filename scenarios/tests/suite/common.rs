//! What the tests share.

use paceline::input::InputError;
use paceline::stats::LinkStats;
use paceline::{Experiment, Options, Registry, Results, Scenario, Side};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PAIR: &str = "
nodes: {a: {model: host}, b: {model: host}}
links: [{name: wire, between: [a, b], rate: 8Mbps, latency: 1ms}]
traffic: {t: {type: udp, from: a, to: b, rate: 4Mbps, packet_size: 1000B, count: 1}}
";

pub const DUMBBELL: &str = "
topology: {type: dumbbell, pairs: 1, bottleneck: {rate: 20Mbps, latency: 18ms, queue: {limit: 100 packets}}}
defaults: {link: {rate: 1Gbps, latency: 1ms}}
traffic: {t: {type: tcp, from: sender, to: receiver, cc: reno}}
";

pub fn try_build_with(
    registry: &Registry,
    text: &str,
    sets: &[&str],
) -> Result<Experiment, InputError> {
    sets.iter()
        .try_fold(Scenario::parse(text)?, |scenario, set| scenario.set(set))?
        .build(registry)
}

pub fn build(text: &str, sets: &[&str]) -> Experiment {
    try_build_with(&Registry::new(), text, sets).unwrap()
}

pub fn error(text: &str, sets: &[&str]) -> String {
    try_build_with(&Registry::new(), text, sets)
        .err()
        .expect("the scenario was accepted")
        .to_string()
}

/// The files of a folder that are the same on any machine, with a character for each byte of a capture.
pub fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let file = |path: PathBuf| {
        let text = String::from_utf8(std::fs::read(&path).unwrap());
        let text =
            text.unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect());
        (path.file_name().unwrap().to_str().unwrap().to_owned(), text)
    };
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    paths
        .map(file)
        .filter(|(name, _)| name != "run.json" && name != "report.html")
        .collect()
}

/// The rows of a table, each with its cells by column.
pub fn rows(table: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(table.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

pub fn json(path: impl AsRef<Path>) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sim"));
    command
        .current_dir(folder)
        .args(shell_words::split(arguments).unwrap());
    command
}

/// The exit status, standard output and standard error.
pub fn ending(command: &mut Command) -> (i32, String, String) {
    let done = command
        .output()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [output, errors] =
        [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (done.status.code().unwrap_or(-1), output, errors)
}

pub fn sim(folder: &Path, arguments: &str) -> (i32, String, String) {
    ending(&mut command(folder, arguments))
}

pub fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples")
        .join(path)
}

pub fn example_program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_sim"))
        .with_file_name("examples")
        .join(name)
}

pub fn signal(process: u32, name: &str) {
    assert_eq!(
        ending(Command::new("sh").args(["-c", &format!("kill -{name} {process}")])).0,
        0
    );
}

pub fn wait_until(done: impl Fn() -> bool) {
    while !done() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// The result files that must not depend on the engines.
pub fn files(results: &Results) -> BTreeMap<String, String> {
    let mut files = files_with_history(results);
    files.retain(|name, _| !name.ends_with("_history.csv"));
    files
}

pub fn files_with_history(results: &Results) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    results.write(folder.path()).unwrap();
    files_in(folder.path())
}

/// Compares the files of an interrupted run with those of a run that was given its duration.
#[track_caller]
pub fn assert_same_up_to_the_interrupt(
    cut: &BTreeMap<String, String>,
    whole: &BTreeMap<String, String>,
) {
    for name in ["links.csv", "flows.csv"] {
        assert_eq!(cut[name], whole[name]);
    }
}

/// Runs on one engine and with other options, and requires the same bytes and packets that add up.
pub fn same_with(make: impl Fn() -> Experiment, options: Options) -> Results {
    let make = || make().with_history();
    let alone = make().on_engines(1).run().unwrap();
    let mut split = make();
    split.options = options;
    assert!(
        files_with_history(&alone) == files_with_history(&split.run().unwrap()),
        "the results depend on the engines"
    );
    let packets = alone.summary.packets;
    assert_eq!(
        packets.sent,
        packets.delivered + packets.dropped + packets.in_flight
    );
    alone
}

/// Runs a scenario on one engine and on three, and requires the same bytes.
pub fn run(text: &str, sets: &[&str]) -> Results {
    same_with(|| build(text, sets), Options::engines(3))
}

/// Runs a long scenario once.
pub fn run_once(text: &str, sets: &[&str]) -> Results {
    build(text, sets).on_engines(1).run().unwrap()
}

pub fn link(results: &Results, from: &str, to: &str) -> LinkStats {
    let topology = &results.outcome.topology;
    let [from, to] = [from, to].map(|name| topology.names().find(name).unwrap().first);
    let mut sides = topology
        .links()
        .flat_map(|link| Side::BOTH.map(|side| (link, side)));
    let (link, side) = sides
        .find(|&(link, side)| topology.ends(link, side) == (from, to))
        .unwrap();
    results.outcome.link(link, side)
}

pub fn mean_queue(results: &Results, from: &str, to: &str) -> f64 {
    link(results, from, to).queue_mean_packets(results.outcome.warmup, results.end_time())
}

#[track_caller]
pub fn assert_near(got: f64, want: f64, share: f64) {
    assert!(
        (got - want).abs() <= share * want.abs(),
        "got {got}, want {want} within {share}"
    );
}

/// A file with this content, and the folder that keeps it.
pub fn file(name: &str, content: impl AsRef<[u8]>) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    (folder, path)
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// Runs a scenario with more models on one engine and on three, and requires the same bytes.
pub fn run_with(registry: &Registry, text: &str, sets: &[&str]) -> Results {
    same_with(
        || try_build_with(registry, text, sets).unwrap(),
        Options::engines(3),
    )
}

/// Sixteen hosts at 100Gbps, on which a byte takes 80ps, around a lossless switch.
pub const RACK: &str = "
topology: {type: star, hosts: 16}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 2MB, pfc: true}}
traffic: {t: {type: roce, from: host, to: host0, cc: none, size: 200kB}}
";

/// Two leaves with four hosts each, and four spines.
pub const TWO_LEAVES: &str = "
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 4MB, pfc: true}}
traffic: {t: {type: roce, from: host0, to: host4, cc: none, size: 1MB}}
";

/// The longest completion time of the traffic `t`, all of whose flows must have completed.
#[track_caller]
pub fn last_fct(results: &Results) -> f64 {
    assert_eq!(results.summary.traffic["t"].unfinished, 0);
    results.summary.traffic["t"].fct_s.unwrap().max
}

/// Whether a run that records has begun to simulate, and so has a hidden file beside its lock.
pub fn is_recording(folder: &Path) -> bool {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with('.'))
        .count()
        > 1
}

/// The error with which a scenario is refused, or its run stops.
pub fn failure_with(registry: &Registry, text: &str, sets: &[&str]) -> String {
    match try_build_with(registry, text, sets) {
        Ok(experiment) => experiment.run().err().expect("it ran").to_string(),
        Err(error) => error.to_string(),
    }
}
