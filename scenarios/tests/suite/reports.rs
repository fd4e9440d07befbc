//! report.html, and names that try to be more than text.

use crate::common::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

const HOSTILE: &str = r#"
duration: 2s
nodes: {"=1+1": {model: host}, "<script>alert(1)</script>": {model: host}}
links: [{name: ../../up, between: ["=1+1", "<script>alert(1)</script>"], rate: 8Mbps, latency: 1ms}]
traffic: {"\"><img src=x onerror=alert(2)>": {type: tcp, from: "=1+1", to: "<script>alert(1)</script>", size: 1MB}}
record: [{pcap: ../../up}, {queue: all}, {trace: all}, {cwnd: "\"><img src=x onerror=alert(2)>"}]
sweep: {links.0.latency: [1ms, 2ms], seed: [1, 2], x-note: ["=cmd|x", "</svg><script>"]}
"#;

/// A folder with the results of the hostile scenario under `run`, and of its sweep under `sweep`.
fn hostile_results() -> tempfile::TempDir {
    let (folder, _) = file("<i>.yaml", HOSTILE);
    for arguments in [
        "run <i>.yaml --out run --engines 2",
        "sweep <i>.yaml --out sweep",
    ] {
        let (status, _, errors) = sim(folder.path(), arguments);
        assert_eq!(status, 0, "{errors}");
    }
    folder
}

#[test]
fn names_stay_text_in_pages_tables_and_file_names() {
    let folder = hostile_results();
    for results in ["run", "sweep"].map(|name| folder.path().join(name)) {
        let page = fs::read_to_string(results.join("report.html")).unwrap();
        assert!(
            page.contains("&lt;img src=x")
                && ["<script", "<img", "<i>"]
                    .iter()
                    .all(|tag| !page.contains(tag))
        );
        let tables = files_in(&results)
            .into_iter()
            .filter(|file| file.0.ends_with(".csv"));
        assert!(
            tables
                .flat_map(|table| rows(&table.1))
                .flatten()
                .all(|(_, cell)| !cell.starts_with('='))
        );
    }
    assert!(folder.path().join("run/______up.pcap").exists());
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn a_report_is_made_again_from_its_folder() {
    let folder = hostile_results();
    for name in ["run", "sweep"] {
        let path = folder.path().join(name).join("report.html");
        let first = fs::read_to_string(&path).unwrap();
        fs::remove_file(&path).unwrap();
        assert_eq!(sim(folder.path(), &format!("report {name}")).0, 0);
        assert!(fs::read_to_string(&path).unwrap() == first);
    }
    fs::write(folder.path().join("run/links.csv"), "from,to\na,b\n").unwrap();
    assert!(
        sim(folder.path(), "report run")
            .2
            .contains("line 2 of links.csv")
    );
}

#[test]
fn results_of_each_release_open_and_their_scenarios_run() {
    for release in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/stored")
        .read_dir()
        .unwrap()
    {
        open_stored(&release.unwrap().path());
    }
}

fn open_stored(release: &Path) {
    let stored = files_in(release);
    let (folder, _) = file("run.json", fs::read(release.join("run.json")).unwrap());
    let folder = folder.path();
    for (name, text) in stored.iter() {
        fs::write(folder.join(name), text).unwrap();
    }
    assert_eq!(sim(folder, "report .").0, 0);
    assert!(
        fs::read_to_string(folder.join("report.html"))
            .unwrap()
            .contains("Round-trip time")
    );

    fs::write(
        folder.join("s.yaml"),
        json(folder.join("run.json"))["scenario"].to_string(),
    )
    .unwrap();
    assert_eq!(sim(folder, "run s.yaml --out again").0, 0);
    let old = rows(&stored["flows.csv"]);
    let new = rows(&files_in(&folder.join("again"))["flows.csv"]);
    assert!(old.len() == new.len() && old[0].keys().all(|column| new[0].contains_key(column)));
    let bytes = |row: &BTreeMap<String, String>| row["delivered_bytes"].parse().unwrap();
    assert_near(bytes(&new[0]), bytes(&old[0]), 0.05);
    assert_eq!(sim(folder, "compare . again").0, 0);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_the_plots_without_an_error_or_a_request() {
    let folder = hostile_results();
    for (name, least_plots) in [("run", 8), ("sweep", 2)] {
        let page = folder.path().join(name).join("report.html");
        let log = folder.path().join("network.json");
        let mut browser = Command::new("chromium");
        browser.args(QUIET_BROWSER).args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        browser.arg(format!(
            "--user-data-dir={}",
            folder.path().join("profile").display()
        ));
        browser
            .arg(format!("--log-net-log={}", log.display()))
            .arg(format!("file://{}", page.display()));
        let (status, document, messages) = ending(&mut browser);
        assert!(status == 0 && !messages.contains(":CONSOLE"), "{messages}");
        assert!(
            document.matches("<figure").count() >= least_plots && document.contains("<polyline")
        );
        assert!(!document.contains("<script") && !document.contains("<img"));
        // The browser's own requests have no initiator, and those of a file have the origin `null`.
        assert!(
            !fs::read_to_string(log)
                .unwrap()
                .contains(r#""initiator":"null""#)
        );
    }
}

#[cfg(unix)]
const QUIET_BROWSER: [&str; 10] = [
    "--headless",
    "--dump-dom",
    "--enable-logging=stderr",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];
