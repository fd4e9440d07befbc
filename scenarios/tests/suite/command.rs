//! The `sim` command: its output, its exit status, and its care for files.

use crate::common::*;
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Stdio;

#[test]
fn without_a_folder_the_summary_is_printed_and_nothing_is_written() {
    let (folder, _) = file("s.yaml", PAIR);
    let (status, output, _) = sim(folder.path(), "run s.yaml");
    assert!(
        status == 0
            && ["1 completed", "loss        0", "step delay", "guard wait"]
                .iter()
                .all(|part| output.contains(part))
    );
    assert_eq!(
        sim(folder.path(), "run s.yaml --quiet"),
        (0, String::new(), String::new())
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn check_counts_and_locates() {
    let (folder, _) = file("s.yaml", DUMBBELL);
    let counts: Value =
        serde_json::from_str(&sim(folder.path(), "check s.yaml --json --set duration=1s").1)
            .unwrap();
    assert_eq!(
        [&counts["nodes"], &counts["links"], &counts["flows"]],
        [4, 3, 1]
    );
    let (status, _, error) = sim(folder.path(), "check s.yaml");
    assert!(status == 2 && error.contains("s.yaml:4:11"), "{error}");
    assert_eq!(sim(folder.path(), "run missing.yaml").0, 2);
}

#[test]
fn the_resolved_scenario_repeats_the_run() {
    let (folder, _) = file("s.yaml", DUMBBELL);
    let first = folder.path().join("first");
    let second = folder.path().join("second");
    let (_, printed, _) = sim(
        folder.path(),
        "run s.yaml --seed 7 --set duration=1s --set defaults.link.loss=1e-2 --out first --json",
    );
    assert_eq!(printed, files_in(&first)["summary.json"]);
    let scenario = &json(first.join("run.json"))["scenario"];
    assert!(
        scenario["seed"] == 7
            && scenario["traffic"]["t"]["mss"] == "1460B"
            && scenario["routing"]["converge"] == "50ms"
    );
    fs::write(folder.path().join("again.yaml"), scenario.to_string()).unwrap();
    assert_eq!(
        sim(folder.path(), "run again.yaml --engines 2 --out second").0,
        0
    );
    assert_eq!(files_in(&first), files_in(&second));
}

#[test]
fn a_run_touches_no_file_but_its_own() {
    let (folder, _) = file("s.yaml", PAIR);
    let folder = folder.path();
    assert_eq!(sim(folder, "run s.yaml --out .").0, 0);
    let first = files_in(folder);
    assert_eq!(
        Vec::from_iter(first.keys()),
        [
            "cdf.csv",
            "flows.csv",
            "links.csv",
            "port_history.csv",
            "s.yaml",
            "summary.json",
            "traffic_history.csv"
        ]
    );

    let (status, _, error) = sim(folder, "run s.yaml --out . --set traffic.t.count=2");
    assert!(status == 2 && error.contains("--replace") && files_in(folder) == first);
    assert_eq!(
        sim(
            folder,
            "run s.yaml --out . --set traffic.t.count=2 --replace"
        )
        .0,
        0
    );
    assert!(
        json(folder.join("summary.json"))["packets"]["sent"] == 2
            && files_in(folder)["s.yaml"] == PAIR
    );

    fs::remove_file(folder.join("run.json")).unwrap();
    assert_eq!(sim(folder, "run s.yaml --out . --replace").0, 2);
    assert_eq!(sim(folder, "run s.yaml --out s.yaml/results").0, 2);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_all_engines_at_one_time_and_writes_the_results() {
    let (folder, _) = file("s.yaml", DUMBBELL);
    let folder = folder.path();
    let mut child = command(
        folder,
        "run s.yaml --set duration=100d --set 'record=[{queue: all, every: 60s}]' --engines 2 --out cut",
    )
    .stdout(Stdio::null())
    .stderr(Stdio::null())
    .spawn()
    .unwrap();
    wait_until(|| is_recording(&folder.join("cut")));
    signal(child.id(), "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let summary = json(folder.join("cut/summary.json"));
    assert!(
        summary["interrupted"] == true && json(folder.join("cut/run.json"))["interrupted"] == true
    );
    sim(
        folder,
        &format!(
            "run s.yaml --set duration={}s --engines 1 --out whole",
            summary["end_time_s"]
        ),
    );
    let cut = files_in(&folder.join("cut"));
    let whole = files_in(&folder.join("whole"));
    assert_same_up_to_the_interrupt(&cut, &whole);
}

#[test]
fn models_are_listed_with_their_parameters_defaults_and_help() {
    let all = sim(Path::new("."), "models").1;
    let tcp = sim(Path::new("."), "models tcp").1;
    assert!(
        [
            "fat_tree",
            "mss=1460B",
            "dctcp",
            "fifo",
            "shortest_path",
            "router"
        ]
        .iter()
        .all(|part| all.contains(part)),
        "{all}"
    );
    assert!(
        tcp.contains(
            "mss: a size, such as 1500B; default 1460B\n      The payload of a full segment"
        ),
        "{tcp}"
    );
    assert!(
        sim(Path::new("."), "models tpc")
            .2
            .contains("did you mean `tcp`?")
    );
    assert!(
        serde_json::from_str::<Value>(&sim(Path::new("."), "schema").1).unwrap()["properties"]["links"]
            .is_object()
    );
}

#[test]
fn new_writes_a_crate_and_refuses_a_folder_that_is_not_empty() {
    let (folder, _) = file("notes.txt", "mine");
    let folder = folder.path();
    assert_eq!(sim(folder, "new . --git https://example.org/x").0, 2);
    assert_eq!(sim(folder, "new other --path .").0, 2);
    assert_eq!(files_in(folder).len(), 1);
    assert_eq!(
        sim(folder, "new 2nd.Try --git 'https://example.org/\"x'").0,
        0
    );
    let manifest = fs::read_to_string(folder.join("2nd.Try/Cargo.toml")).unwrap();
    assert!(
        manifest.contains("name = \"my-2nd-try-model\"")
            && manifest.contains(r#"paceline = { git = "https://example.org/\"x" }"#)
    );
    assert!(
        folder.join("2nd.Try/scenario.yaml").exists()
            && folder.join("2nd.Try/src/main.rs").exists()
    );
}

#[test]
fn route_takes_a_scenario_that_records_expects_and_sweeps() {
    let more = "duration: 1s\nrecord: [{cwnd: t}]\nexpect: [{metric: traffic.t.goodput_bps, above: 1}]\nsweep: {traffic.t.cc: [reno, bbr]}";
    let (folder, _) = file("s.yaml", format!("{DUMBBELL}{more}"));
    let (status, output, errors) = sim(folder.path(), "route s.yaml sender0 receiver0");
    assert!(status == 0 && output.contains("left"), "{errors}");
}
