//! The example scenarios all run, and give the same on several engines.

use crate::common::same_with;
use paceline::{Options, Registry, Scenario};
use std::path::Path;

#[test]
fn every_example_scenario_runs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").read_dir().unwrap();
    let paths = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "yaml"));
    let delivered = paths.map(|path| {
        let scenario = Scenario::load(path).unwrap();
        same_with(|| scenario.build(&Registry::new()).unwrap(), Options::engines(2)).summary.packets.delivered
    });
    assert!(delivered.min() > Some(50));
}
