//! Tables in memory, which must be those of the result files.

use crate::common::*;
use paceline::output::Values;
use paceline::study::{Stored, SweepOptions};
use paceline::{Registry, Scenario};

const BUSY: &str = r#"
topology: {type: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
defaults: {link: {rate: 10Gbps, latency: 1us}}
traffic:
  "=sum": {type: tcp, from: host0..host1, to: host3, size: 300kB}
  job: {type: all_reduce, ranks: host, size: 100kB}
events: [{at: 100us, link: [leaf0, spine0], set: {rate: 1Gbps}}]
record: [{queue: [leaf1, host3], every: 20us}, {goodput: "=sum", every: 50us}, {trace: [leaf1, host3]}]
"#;

#[test]
fn each_table_is_the_same_in_memory_and_read_back() {
    let experiment = build(BUSY, &[]).with_history().with_series();
    let results = experiment.on_engines(2).run().unwrap();
    let folder = tempfile::tempdir().unwrap();
    results.write(folder.path()).unwrap();
    let Stored::Run(stored) = Stored::open(folder.path()).unwrap() else {
        panic!("it is taken for a sweep");
    };
    let mut compared = 0;
    for (file, text) in files_in(folder.path()) {
        if let Some(name) = file.strip_suffix(".csv") {
            let table = results.table(name).unwrap();
            assert_eq!(table.columns[0].is_present.len(), rows(&text).len());
            assert!(table == stored.table(name).unwrap(), "{name}");
            compared += 1;
        }
    }
    assert_eq!(compared, 8);
    let flows = results.table("flows").unwrap();
    let names = &flows.column("traffic").unwrap().values;
    assert!(matches!(names, Values::Texts { joined, .. } if joined.starts_with("=sum=sumjob")));
    assert_eq!(stored.remarks(), results.remarks());
}

#[test]
fn tables_of_earlier_releases_open_with_the_columns_of_today() {
    for release in ["0.1.0", "format-1"] {
        let folder = format!("{}/tests/stored/{release}", env!("CARGO_MANIFEST_DIR"));
        let Stored::Run(stored) = Stored::open(folder).unwrap() else {
            panic!("it is taken for a sweep");
        };
        let flows = stored.table("flows").unwrap();
        assert_eq!(flows.column("from").unwrap().is_present, [true; 2]);
        assert_eq!(flows.column("stretch").unwrap().is_present, [false; 2]);
    }
}

#[test]
fn a_sweep_from_the_library_has_typed_columns() {
    let scenario = Scenario::parse(PAIR).unwrap();
    let scenario = scenario.set("sweep={links.wire.latency: [1ms, 5ms], seed: [1]}");
    let folder = tempfile::tempdir().unwrap();
    let options = SweepOptions::new(folder.path());
    let swept = scenario.unwrap().sweep(&Registry::new(), &options, &mut ());
    let runs = swept.unwrap().runs();
    let values = |name| runs.column(name).unwrap().values.clone();
    assert_eq!(values("seed"), Values::Counts(vec![1, 1]));
    assert_eq!(
        values("links.wire.latency_s"),
        Values::Numbers(vec![0.001, 0.005])
    );
    assert_eq!(values("end_time_s"), Values::Numbers(vec![0.002, 0.006]));
}

#[test]
fn the_rows_of_many_flows_keep_their_order() {
    let results = run(PAIR, &["traffic.t.parallel=12000"]);
    let flows = results.table("flows").unwrap();
    assert!(flows.column("flow").unwrap().values == Values::Counts((0..12_000).collect()));
}
