//! report.html, and names that try to be more than text.

use crate::common::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const HOSTILE: &str = r#"
duration: 2s
nodes: {"=1+1": {model: host}, "<script>alert(1)</script>": {model: host}}
links: [{name: ../../up, between: ["=1+1", "<script>alert(1)</script>"], rate: 8Mbps, latency: 1ms}]
traffic: {"\"><img src=x onerror=alert(2)>%{x}": {type: tcp, from: "=1+1", to: "<script>alert(1)</script>", size: 1MB}}
record: [{pcap: ../../up}, {queue: all}, {trace: all}, {cwnd: "\"><img src=x onerror=alert(2)>%{x}"}]
sweep: {links.0.latency: [1ms, 2ms], seed: [1, 2], x-note: ["=cmd|x", "</svg><script>"]}
"#;

/// A folder with the results of the hostile scenario under `run`, and of its sweep under `sweep`.
pub fn hostile_results() -> tempfile::TempDir {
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
        let (own, _) = page.split_once("<script>").unwrap();
        assert!(own.contains("&lt;img src=x") && own.ends_with('>'));
        assert!(
            ["<script>", "<img", "<i>"]
                .iter()
                .all(|tag| !own.contains(tag))
        );
        assert_eq!(page.matches("<script>").count(), 2);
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

/// The plot with a title in a folder's report, as it is given to the script.
fn plot(folder: &Path, title: &str) -> serde_json::Value {
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    let texts = page
        .split(r#"<script class="figure" type="application/json">"#)
        .skip(1);
    let mut plots = texts.map(|text| {
        serde_json::from_str::<serde_json::Value>(text.split_once("</script>").unwrap().0).unwrap()
    });
    plots.find(|plot| plot["title"] == title).expect(title)
}

const OUTAGE: &str = "
duration: 3s
nodes: {a: {model: host}, b: {model: host}}
links: [{name: wire, between: [a, b], rate: 8Mbps, latency: 1ms}]
events: [{at: 1s, link: wire, set: {up: false}}, {at: 2s, link: wire, set: {up: true}}]
traffic: {probe: {type: ping, from: a, to: b, every: 20ms}}
record: [{rtt: probe}, {queue: wire, every: 1us, start: 2.5s, stop: 2.51s}]
";

#[test]
fn an_outage_is_a_gap_between_its_marked_events_and_an_axis_fits_its_record() {
    let (folder, _) = file("s.yaml", OUTAGE);
    assert_eq!(sim(folder.path(), "run s.yaml --out . --set seed=3").0, 0);
    for title in ["Delay", "Round-trip time"] {
        let plot = plot(folder.path(), title);
        let line = &plot["data"][0];
        let gaps = line["y"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .filter(|point| point.1.is_null());
        let [(gap, _)] = Vec::from_iter(gaps)[..] else {
            panic!("{line}");
        };
        assert_near(
            line["x"][gap + 1].as_f64().unwrap() - line["x"][gap].as_f64().unwrap(),
            1.0,
            0.05,
        );
        assert_eq!(plot["layout"]["annotations"][0]["text"], "wire: down");
    }
    let times = plot(folder.path(), "Queue length")["data"][0]["x"]
        .as_array()
        .unwrap()
        .clone();
    assert!(
        times.len() >= 500
            && times
                .iter()
                .all(|time| (2.5..=2.51).contains(&time.as_f64().unwrap()))
    );
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(
        page.contains("<h1>s.yaml with seed=3</h1>")
            && page.contains("a – b (wire) was impaired: down from 1 s to 2 s.")
    );
}

#[test]
fn of_many_traffics_the_worst_are_drawn() {
    let traffics = (0..20).map(|index| {
        format!(
            "t{index:02}: {{type: tcp, from: a, to: b, size: 10kB, start: {}ms}}",
            40 * index
        )
    });
    let last = "zz: {type: tcp, from: a, to: b, size: 10kB, parallel: 5, start: 2.1s}".to_owned();
    let text = OUTAGE.replace(
        "{probe: {type: ping, from: a, to: b, every: 20ms}}",
        &format!("{{{}}}", Vec::from_iter(traffics.chain([last])).join(", ")),
    );
    let (folder, _) = file("s.yaml", text);
    assert_eq!(
        sim(folder.path(), "run s.yaml --out . --set record=null").0,
        0
    );
    assert_eq!(plot(folder.path(), "Goodput")["data"][0]["name"], "zz");
}

#[test]
fn a_sweeps_values_are_numbers_too_and_one_seed_has_no_interval() {
    let sweep = "sweep: {links.0.latency: [500us, 2ms], links.0.rate: [1Mbps, 1Gbps], links.0.jitter: [0s, 2ms]}";
    let (folder, _) = file("s.yaml", format!("{OUTAGE}{sweep}"));
    assert_eq!(
        sim(folder.path(), "sweep s.yaml --out . --set record=null").0,
        0
    );
    for table in ["runs.csv", "means.csv"] {
        let first = &rows(&files_in(folder.path())[table])[0];
        assert_eq!(
            [&first["links.0.latency_s"], &first["links.0.rate_bps"]],
            ["0.0005", "1000000.0"]
        );
    }
    let line = &plot(folder.path(), "traffic.probe.rtt_s.mean")["data"][0];
    assert_eq!(line["name"], "latency=500us, rate=1Mbps");
    assert!(
        line["error_y"].is_null()
            && !fs::read_to_string(folder.path().join("report.html"))
                .unwrap()
                .contains("Student")
    );
}
