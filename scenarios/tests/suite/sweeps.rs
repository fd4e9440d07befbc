//! `sim sweep`.

use crate::common::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

fn table(folder: &Path, name: &str) -> Vec<BTreeMap<String, String>> {
    rows(&fs::read_to_string(folder.join("out").join(name)).unwrap())
}

fn column(folder: &Path, name: &str) -> Vec<String> {
    table(folder, "runs.csv")
        .into_iter()
        .map(|row| row[name].clone())
        .collect()
}

#[test]
fn the_runs_are_the_product_of_lists_and_ranges() {
    let sweep = "sweep: {links.wire.latency: {from: 1ms, to: 4ms, factor: 2}, links.wire.rate: [8Mbps, 4Mbps]}";
    let (folder, _) = file("s.yaml", format!("{PAIR}{sweep}"));
    let folder = folder.path();
    assert_eq!(sim(folder, "sweep s.yaml --out out").0, 0);
    assert_eq!(
        column(folder, "links.wire.latency"),
        ["1ms", "1ms", "2ms", "2ms", "4ms", "4ms"]
    );
    assert_eq!(
        column(folder, "end_time_s"),
        ["0.002", "0.003", "0.003", "0.004", "0.005", "0.006"]
    );
    assert_eq!(
        sim(folder, "sweep s.yaml --out other --jobs 1 --engines 2").0,
        0
    );
    assert_eq!(
        files_in(&folder.join("out")),
        files_in(&folder.join("other"))
    );
}

#[test]
fn an_interval_is_students() {
    let (folder, _) = file(
        "s.yaml",
        format!("{PAIR}sweep: {{seed: {{from: 1, to: 5}}}}"),
    );
    sim(
        folder.path(),
        "sweep s.yaml --out out --set traffic.t.count=1000 --set links.wire.loss=30%",
    );
    let lost = Vec::from_iter(
        column(folder.path(), "packets.dropped")
            .iter()
            .map(|cell| cell.parse::<f64>().unwrap()),
    );
    let mean = lost.iter().sum::<f64>() / 5.0;
    let deviation = (lost.iter().map(|lost| (lost - mean).powi(2)).sum::<f64>() / 4.0).sqrt();
    let row = table(folder.path(), "means.csv")
        .into_iter()
        .find(|row| row["metric"] == "packets.dropped")
        .unwrap();
    // The tables give 2.776 for four degrees of freedom.
    assert_near(
        row["high95"].parse::<f64>().unwrap() - mean,
        2.776 * deviation / 5f64.sqrt(),
        1e-3,
    );
}

#[test]
fn each_link_fails_in_turn() {
    let text = "
topology: {type: ring, count: 4}
defaults: {link: {rate: 1Gbps, latency: 1ms}}
traffic: {t: {type: udp, from: node0, to: node1, rate: 1Mbps, count: 1, start: 1s}}
events: [{at: 1ms, set: {up: false}}]
sweep: {events.0.link: {each: link}}
";
    let (folder, _) = file("s.yaml", text);
    assert_eq!(sim(folder.path(), "sweep s.yaml --out out").0, 0);
    assert_eq!(column(folder.path(), "packets.hops"), ["3", "1", "1", "1"]);
    assert_eq!(column(folder.path(), "events.0.link")[0], "node0 - node1");
}

#[test]
fn a_failed_run_loses_no_other_and_its_command_repeats_it() {
    let (folder, _) = file(
        "s.yaml",
        format!("{PAIR}sweep: {{links.wire.queue: [fifo, 'li fo', red]}}"),
    );
    let (status, _, errors) = sim(folder.path(), "sweep s.yaml --out out");
    assert_eq!(
        (status, column(folder.path(), "status")),
        (1, ["done", "failed", "done"].map(String::from).to_vec())
    );
    let again = errors
        .lines()
        .find_map(|line| line.split_once("sim run "))
        .unwrap()
        .1;
    assert!(
        sim(folder.path(), &format!("run {again}"))
            .2
            .contains("unknown queue `li fo`")
    );
}

#[cfg(unix)]
#[test]
fn a_sweep_that_was_cut_short_goes_on_without_repeating_a_run() {
    for name in ["INT", "KILL"] {
        let (folder, _) = file(
            "s.yaml",
            format!("{DUMBBELL}sweep: {{duration: [1s, 2s, 100d]}}"),
        );
        let folder = folder.path();
        let mut child = command(folder, "sweep s.yaml --out out --quiet")
            .spawn()
            .unwrap();
        wait_until(|| {
            fs::read_to_string(folder.join("out/journal.jsonl"))
                .is_ok_and(|text| text.matches('\n').count() == 3)
        });
        signal(child.id(), name);
        assert!(!child.wait().unwrap().success());
        let (status, _, notes) = sim(
            folder,
            "sweep s.yaml --out out --set sweep.duration=[1s,2s,3s]",
        );
        assert!(
            status == 0 && notes.contains("2 of 3 runs had finished"),
            "{notes}"
        );
        assert_eq!(column(folder, "end_time_s"), ["1", "2", "3"]);
    }
}

#[test]
fn a_changed_scenario_or_input_is_noticed() {
    let (folder, flows) = file("flows.csv", "from,to,start,size\na,b,0,1kB\n");
    let folder = folder.path();
    fs::write(
        folder.join("s.yaml"),
        format!("{PAIR}sweep: {{seed: [1, 2]}}"),
    )
    .unwrap();
    let sweep = |more| {
        sim(
            folder,
            &format!(
                "sweep s.yaml --out out --set 'traffic.t={{type: trace, file: flows.csv}}' {more}"
            ),
        )
    };
    assert_eq!(sweep("").0, 0);
    let first = files_in(&folder.join("out"));
    assert!(
        sweep("--set warmup=1ms")
            .2
            .contains("the scenario has changed")
    );
    fs::write(flows, "from,to,start,size\na,b,0,2kB\n").unwrap();
    assert!(
        sweep("").2.contains("flows.csv has changed") && files_in(&folder.join("out")) == first
    );
    assert_eq!(sweep("--replace").0, 0);
    assert_eq!(
        column(folder, "traffic.t.delivered_bytes"),
        ["2000", "2000"]
    );
}

#[test]
fn a_sweep_says_where_its_figures_are_lowest_and_highest() {
    let (folder, _) = file(
        "s.yaml",
        format!("{PAIR}sweep: {{links.wire.latency: [5ms, 1ms, 9ms]}}"),
    );
    let printed = sim(folder.path(), "sweep s.yaml --out out").1;
    assert!(
        printed.contains("end_time_s: from 2 ms (1ms) to 10 ms (9ms)"),
        "{printed}"
    );
}

#[test]
fn a_count_that_a_run_lacks_is_zero() {
    let (folder, _) = file(
        "s.yaml",
        format!("{RACK}sweep: {{traffic.t.size: [1kB, 2kB]}}"),
    );
    sim(folder.path(), "sweep s.yaml --out out");
    assert_eq!(
        column(folder.path(), "traffic.t.slowdown_by_size.1000.flows"),
        ["15", "0"]
    );
    assert_eq!(
        column(
            folder.path(),
            "traffic.t.slowdown_by_size.1000.slowdown.max"
        )[1],
        ""
    );
}

#[test]
fn mistakes_in_a_sweep_are_found_before_it_runs() {
    let (folder, _) = file(
        "s.yaml",
        format!("{PAIR}sweep: {{links.wire.queue: [fifo, red]}}"),
    );
    let cases = [
        (
            "check s.yaml --set 'sweep={links.wyre.rate: [1Mbps]}'",
            "did you mean `wire`?",
        ),
        (
            "check s.yaml --set 'sweep={links.wire.queue: [fifo, rde], seed: [1, 2]}'",
            "did you mean `red`?",
        ),
        (
            "check s.yaml --set 'sweep={links.wire.loss: {from: 0.1, to: 0.3}}'",
            "by a `step`",
        ),
        (
            "sweep s.yaml --out out --set links.wire.queue.limit=5p",
            "the sweep would replace",
        ),
    ];
    for (arguments, cause) in cases {
        let (status, _, errors) = sim(folder.path(), arguments);
        assert!(status == 2 && errors.contains(cause), "{errors}");
    }
}

#[test]
fn replacing_a_sweep_keeps_a_users_files_among_its_runs() {
    let (folder, _) = file("s.yaml", format!("{PAIR}sweep: {{seed: [1, 2]}}"));
    let folder = folder.path();
    assert_eq!(sim(folder, "sweep s.yaml --out out --keep").0, 0);
    let runs = Vec::from_iter(
        folder
            .join("out/runs")
            .read_dir()
            .unwrap()
            .map(|run| run.unwrap().path()),
    );
    for run in &runs {
        fs::write(run.join("notes.txt"), "mine").unwrap();
    }
    for more in ["--keep --set warmup=1us", "--keep --set sweep.seed=[3]", ""] {
        assert_eq!(
            sim(folder, &format!("sweep s.yaml --out out --replace {more}")).0,
            0
        );
        assert!(
            runs.len() == 2 && runs.iter().all(|run| run.join("notes.txt").exists()),
            "{more}"
        );
    }
}
