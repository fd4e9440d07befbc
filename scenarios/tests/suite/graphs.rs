//! Topology files, with the quirks of real ones.

use crate::common::*;
use paceline::{Experiment, Registry, Side};

fn load(kind: &str, content: impl AsRef<[u8]>, keep: &str) -> Result<Experiment, String> {
    let (_folder, path) = file("net", content);
    let text = format!(
        "topology: {{type: {kind}, file: {path:?}, keep: {keep}}}\ndefaults: {{link: {{rate: 1Gbps, latency: 7ms}}}}"
    );
    try_build_with(&Registry::new(), &text, &[]).map_err(|error| error.to_string())
}

/// Each link's ends, rate and latency.
pub fn links(kind: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let experiment = load(kind, content, "all").unwrap();
    let topology = experiment.network().topology();
    let describe = |link| {
        let ((a, b), wire) = (topology.ends(link, Side::Forward), &topology.link(link, Side::Forward).wire);
        format!(
            "{} - {} {} {:.4}",
            topology.names().of(a),
            topology.names().of(b),
            wire.capacity.mean_rate(),
            wire.latency
        )
    };
    topology.links().map(describe).collect()
}

#[track_caller]
pub fn assert_refused(kind: &str, content: &str, place: &str, cause: &str) {
    let error = load(kind, content, "all").err().expect("the file was accepted");
    assert!(error.contains(&format!("net:{place}")) && error.contains(cause), "{error}");
}

const GRAPHML: &str = r#"<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d7" for="node" attr.name="label"/><key id="d1" for="node" attr.name="Longitude"/>
<key id="d2" for="node" attr.name="Latitude"/><key id="d3" for="edge" attr.name="LinkSpeedRaw"/>
<graph edgedefault="undirected">
<node id="0"><data key="d7">A &amp; B </data><data key="d1">0</data><data key="d2">0</data></node>
<node id="1"><data key="d7">Zürich</data><data key="d1">90.0</data><data key="d2">0</data></node>
<node id="2"><data key="d7">Zürich</data></node>
<node id="3"><data key="d7">Zürich_2</data></node>
<edge source="0" target="1"><data key="d3">2500000000.0</data></edge>
<edge source="1" target="0"/>
<edge source="2" target="2"/>
<edge source="1" target="2"/>
</graph></graphml>
"#;

/// A quarter of the equator is 10,007.5 km.
pub const TIDIED: [&str; 3] =
    ["A & B - Zürich 2.5Gbps 50.04ms", "Zürich - A & B 1Gbps 50.04ms", "Zürich - Zürich_3 1Gbps 7ms"];

#[test]
fn graphml_is_tidied_and_the_run_says_what_it_assumed() {
    assert_eq!(links("graphml", GRAPHML), TIDIED);
    let kept = load("graphml", GRAPHML, "largest_component").unwrap();
    assert_eq!(kept.network().topology().nodes().len(), 3);
    let said = kept.assumptions().join("\n");
    for assumption in [
        "1 edge from a node to itself",
        "1 node cut off",
        "1 node with a repeated label",
        "2 links without a rate: 1Gbps",
    ] {
        assert!(said.contains(assumption), "{said}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    assert_eq!(links("graphml", format!("\u{feff}{}", GRAPHML.replace('\n', "\r\n"))), TIDIED);
}

#[test]
fn coordinates_off_the_globe_give_no_latency() {
    assert!(links("graphml", GRAPHML.replace("90.0", "700")).iter().all(|link| link.ends_with(" 7ms")));
}

#[test]
fn a_broken_graphml_file_gets_its_line_and_the_cause() {
    assert_refused(
        "graphml",
        &GRAPHML.replace("target=\"1\"", "target=\"9\""),
        "9:1",
        "`9`, which is no node's id",
    );
    assert_refused("graphml", &GRAPHML.replace("90.0", "90,0"), "6:", "not a number");
    assert_refused("graphml", &GRAPHML.replace("id=\"3\"", "id=\"0\""), "8:1", "duplicate node id");
    assert_refused("graphml", &GRAPHML.replace("</graph>", ""), "13:", "not valid XML");
    assert_refused("graphml", &"<a>".repeat(100_000), "1:", "nested");
    assert_refused("graphml", "", "1:1", "not valid XML");
}
