//! A full disk, a closed pipe, a kill, a second run and too little memory.
#![cfg(unix)]

use crate::common::*;
use std::path::Path;
use std::process::{Command, Stdio};

/// Runs `sim` from a shell, after some commands that set its limits.
fn limited(folder: &Path, limits: &str, arguments: &str) -> (i32, String, String) {
    let script = format!("{limits}; exec \"$0\" {arguments}");
    ending(
        Command::new("sh")
            .current_dir(folder)
            .args(["-c", &script, env!("CARGO_BIN_EXE_sim")]),
    )
}

fn with_earlier_results() -> tempfile::TempDir {
    let (folder, _) = file("s.yaml", format!("{DUMBBELL}duration: 5s"));
    assert_eq!(sim(folder.path(), "run s.yaml --out out").0, 0);
    folder
}

#[test]
fn a_full_disk_leaves_the_earlier_results_whole() {
    let folder = with_earlier_results();
    let (folder, earlier) = (folder.path(), files_in(&folder.path().join("out")));
    for more in [
        "",
        "--set 'record=[{trace: all}]'",
        "--set 'record=[{pcap: all}]'",
    ] {
        let arguments = format!("run s.yaml --set duration=6s --out out --replace {more}");
        let (status, _, errors) = limited(folder, "trap '' XFSZ; ulimit -f 8", &arguments);
        assert!(
            status == 1 && errors.contains("cannot write") && errors.contains("too large"),
            "{errors}"
        );
        assert!(files_in(&folder.join("out")) == earlier);
    }
}

#[test]
fn a_kill_in_mid_write_leaves_them_too_and_the_next_run_tidies_up() {
    let folder = with_earlier_results();
    let (folder, earlier) = (folder.path(), files_in(&folder.path().join("out")));
    let mut child = command(
        folder,
        "run s.yaml --set duration=100d --set 'record=[{trace: all}]' --out out --replace",
    )
    .spawn()
    .unwrap();
    wait_until(|| {
        folder
            .join("out")
            .read_dir()
            .unwrap()
            .flatten()
            .any(|file| file.metadata().is_ok_and(|it| it.len() > 500_000))
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    let left = files_in(&folder.join("out"));
    assert!(earlier.iter().all(|(name, text)| left[name] == *text));
    assert!(
        sim(folder, "run s.yaml --out out --replace").0 == 0
            && files_in(&folder.join("out")) == earlier
    );
}

#[test]
fn a_closed_pipe_loses_no_results() {
    let (folder, _) = file("s.yaml", PAIR);
    let (_, writer) = std::io::pipe().unwrap();
    let status = command(folder.path(), "run s.yaml --out out")
        .stdout(writer)
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert!(status.success() && folder.path().join("out/run.json").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_scenario_that_cannot_fit_is_refused_with_an_estimate() {
    let (folder, _) = file("s.yaml", PAIR);
    for set in [
        "topology={type: fat_tree, k: 256}",
        "traffic.t.parallel=19000000",
    ] {
        let arguments =
            format!("run s.yaml --set 'defaults.link={{rate: 1Gbps, latency: 1us}}' --set '{set}'");
        let (status, _, errors) = limited(folder.path(), "ulimit -v 1000000", &arguments);
        assert!(
            status == 2 && errors.contains("of memory, and there is 1.02GB"),
            "{errors}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn too_many_values_are_refused_within_a_gigabyte() {
    let long_aliases = format!(
        "x-a: &a {}\nx-b: [{}]",
        "x".repeat(1_000_000),
        "*a,".repeat(2_000)
    );
    for text in [
        format!("x-a: [{}]", "1,".repeat(9_000_000)),
        "- ".repeat(5_000_000),
        long_aliases,
    ] {
        let (status, _, errors) = limited(
            file("s.yaml", text).0.path(),
            "ulimit -v 1000000",
            "run s.yaml",
        );
        assert!(
            status == 2
                && ["more than 4000000 values", "limit of 128 MiB"]
                    .iter()
                    .any(|cause| errors.contains(cause)),
            "{errors}"
        );
    }
}

#[test]
fn a_folder_in_use_is_refused_and_an_interrupted_run_replaces_no_complete_results() {
    let folder = with_earlier_results();
    let (folder, out) = (folder.path(), folder.path().join("out"));
    let earlier = files_in(&out);
    let arguments = "run s.yaml --set duration=100d --set 'record=[{queue: all, every: 60s}]' --out out --replace";
    let mut child = command(folder, arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| is_recording(&out));
    let (status, _, errors) = sim(folder, "run s.yaml --out out --replace");
    signal(child.id(), "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(
        status == 2 && errors.contains("another run or sweep is writing to it"),
        "{errors}"
    );
    assert!(
        files_in(&out) == earlier && json(out.join("interrupted/run.json"))["interrupted"] == true
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_outgrows_its_memory_ends_with_a_message() {
    let folder = with_earlier_results();
    let (folder, earlier) = (folder.path(), files_in(&folder.path().join("out")));
    let flood = "--set 'traffic.t={type: udp, from: sender, to: receiver, rate: 1Gbps}' --set duration=100d \
                 --set topology.bottleneck.queue.limit=4000000000p --engines 1 --out out --replace";
    let (status, _, errors) = limited(folder, "ulimit -v 400000", &format!("run s.yaml {flood}"));
    assert!(status == 1 && errors.contains("memory"), "{errors}");
    assert!(
        earlier
            .iter()
            .all(|(name, text)| files_in(&folder.join("out"))[name] == *text)
    );
}
