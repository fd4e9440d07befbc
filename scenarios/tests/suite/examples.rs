//! Each example gives the same on several engines, has its fingerprint, and meets its expectations.
//!
//! After a change of behaviour that is meant, put the fingerprint that the failure shows into fingerprints.txt.

use crate::common::*;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// `program` is run on each scenario whose path in fingerprints.txt it is given for.
fn check_fingerprints(program: impl Fn(&str) -> Option<Command>) -> usize {
    let lines = include_str!("../../examples/fingerprints.txt")
        .lines()
        .map(|line| line.split_once(' ').unwrap());
    let lines = Vec::from_iter(lines.filter(|(_, scenario)| program(scenario).is_some()));
    let fingerprint = |scenario: &str, engines| {
        let folder = tempfile::tempdir().unwrap();
        let mut command = program(scenario).unwrap();
        command
            .arg("run")
            .arg(example(scenario))
            .args(["--engines", engines, "--out"])
            .arg(folder.path());
        assert_eq!(ending(&mut command).0, 0, "{scenario}");
        let files: String = files_in(folder.path()).into_values().collect();
        format!(
            "{:016x} {scenario}",
            xxhash_rust::xxh3::xxh3_64(files.as_bytes())
        )
    };
    for engines in ["1", "2"] {
        let found =
            Vec::from_iter(lines.iter().map(|line| fingerprint(line.1, engines))).join("\n");
        assert!(
            found == Vec::from_iter(lines.iter().map(|line| [line.0, line.1].join(" "))).join("\n"),
            "on {engines}:\n{found}"
        );
    }
    for (_, scenario) in &lines {
        check_expectations(scenario, || program(scenario).unwrap());
    }
    lines.len()
}

/// Runs a scenario with the settings of each `when`.
fn check_expectations(scenario: &str, program: impl Fn() -> Command) {
    let text = std::fs::read_to_string(example(scenario)).unwrap();
    assert!(text.contains("\nexpect:"), "{scenario}");
    let conditions = text
        .lines()
        .filter_map(|line| line.split_once("when: {")?.1.strip_suffix("}}"));
    for condition in BTreeSet::from_iter(conditions) {
        let mut command = program();
        command.arg("run").arg(example(scenario)).arg("--quiet");
        command.args(
            condition
                .split(", ")
                .map(|value| format!("--set={}", value.replacen(": ", "=", 1))),
        );
        let (status, _, errors) = ending(&mut command);
        assert_eq!(status, 0, "{scenario} with {condition}: {errors}");
    }
}

fn count_examples(wanted: impl Fn(&Path) -> bool) -> usize {
    example("")
        .read_dir()
        .unwrap()
        .filter(|entry| wanted(&entry.as_ref().unwrap().path()))
        .count()
}

#[test]
fn every_scenario_has_its_fingerprint() {
    let checked =
        check_fingerprints(|scenario| (!scenario.contains('/')).then(|| command(".".as_ref(), "")));
    assert_eq!(
        checked,
        count_examples(|path| path.extension().is_some_and(|kind| kind == "yaml"))
    );
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn every_program_has_its_fingerprint() {
    let checked = check_fingerprints(|scenario| {
        Some(Command::new(example_program(scenario.split_once('/')?.0)))
    });
    assert_eq!(
        checked,
        count_examples(|path| path.join("main.rs").exists())
    );
}
