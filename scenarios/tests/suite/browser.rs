//! Reports as they are used in a browser.
#![cfg(unix)]

use crate::common::*;
use crate::history::INCAST;
use crate::reports::hostile_results;
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;

const QUIET_BROWSER: [&str; 11] = [
    "--headless",
    "--dump-dom",
    "--virtual-time-budget=30000",
    "--enable-logging=stderr",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// Opens a folder's report at a width, and uses the plot with some words in its title. It must cause no error and no request.
fn use_page(folder: &Path, width: u32, title: &str) -> Value {
    let page = folder.join("used.html");
    let report = fs::read_to_string(folder.join("report.html")).unwrap();
    fs::write(
        &page,
        format!("{report}<script>{}</script>", include_str!("use_page.js")),
    )
    .unwrap();
    let profile = tempfile::tempdir().unwrap();
    let log = profile.path().join("network.json");
    let mut browser = Command::new("chromium");
    browser.args(QUIET_BROWSER).args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    browser
        .arg(format!("--window-size={width},900"))
        .arg(format!("--user-data-dir={}", profile.path().display()));
    browser
        .arg(format!("--log-net-log={}", log.display()))
        .arg(format!("file://{}#{title}", page.display()));
    let (status, _, errors) = ending(&mut browser);
    assert_eq!(status, 0, "{errors}");
    let messages = Vec::from_iter(errors.lines().filter(|line| line.contains(":CONSOLE")));
    let [message] = messages[..] else {
        panic!("{messages:#?}");
    };
    // The browser's own requests have no initiator, and those of a file have the origin `null`.
    assert!(
        !fs::read_to_string(log)
            .unwrap()
            .contains(r#""initiator":"null""#)
    );
    let seen = message
        .split_once("SEEN ")
        .and_then(|(_, rest)| rest.rsplit_once(" END"));
    let seen: Value = serde_json::from_str(seen.expect(message).0).unwrap();
    assert!(
        seen["undrawn"] == 0 && seen["foreign"] == 0 && seen["overflows"] == false,
        "{seen}"
    );
    seen
}

fn holds(list: &Value, text: &str) -> bool {
    list.as_array()
        .unwrap()
        .iter()
        .any(|item| item.as_str().unwrap().contains(text))
}

#[test]
#[ignore = "needs Chromium"]
fn a_reader_finds_the_worst_port_and_zooms_hides_and_saves_its_plot() {
    let (folder, _) = file("incast.yaml", INCAST);
    assert_eq!(sim(folder.path(), "run incast.yaml --out run").0, 0);
    let longest = link(&run_once(INCAST, &[]), "hub", "host0").queue_max_packets;
    for width in [1_300, 500] {
        let seen = use_page(&folder.path().join("run"), width, "longest waits");
        assert!(
            holds(&seen["findings"], "Packets waited longest at hub → host0"),
            "{seen}"
        );
        assert_eq!(seen["legend"][0], "hub → host0");
        assert!(
            seen["hover"]
                .as_str()
                .unwrap()
                .replace(',', "")
                .contains(&format!("queue (packets): {longest}")),
            "{seen}"
        );
        assert_ne!(seen["ticks"], seen["zoomedTicks"]);
        assert_eq!(
            seen["linesAfterHiding"],
            seen["lines"].as_u64().unwrap() - 1
        );
        assert_eq!(seen["savedAs"], "Queues-with-the-longest-waits.svg");
        for text in [
            "Queues with the longest waits",
            "hub → host0",
            "simulated time",
        ] {
            assert!(holds(&seen["savedTexts"], text), "{seen}");
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text_in_legends_hovers_and_saved_plots() {
    let folder = hostile_results();
    let seen = use_page(&folder.path().join("run"), 1_300, "Goodput");
    let name = "\"><img src=x onerror=alert(2)>%{x}";
    assert!(
        seen["legend"][0] == name && holds(&seen["savedTexts"], name),
        "{seen}"
    );
    assert!(seen["hover"].as_str().unwrap().starts_with(name), "{seen}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_point_of_a_sweep_leads_to_its_commands_and_to_a_report_that_draws() {
    let folder = hostile_results();
    let sweep = folder.path().join("sweep");
    let seen = use_page(&sweep, 1_300, "fct_s.mean");
    assert!(
        seen["hover"].as_str().unwrap().contains("from 2 runs"),
        "{seen}"
    );
    assert!(
        seen["runs"].as_str().unwrap().contains("links.0.latency="),
        "{seen}"
    );
    use_page(
        sweep.join(seen["link"].as_str().unwrap()).parent().unwrap(),
        1_300,
        "Goodput",
    );
}
