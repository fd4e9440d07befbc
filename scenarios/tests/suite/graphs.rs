//! Topology files, with the quirks of real ones.

use crate::common::*;
use paceline::{Experiment, Registry, Side};

fn load(kind: &str, content: impl AsRef<[u8]>, keep: &str) -> Result<Experiment, String> {
    let (_folder, path) = file("net", content);
    let keep = if kind == "hpcc" {
        String::new()
    } else {
        format!("keep: {keep}")
    };
    let text = format!(
        "topology: {{type: {kind}, file: {path:?}, {keep}}}\ndefaults: {{link: {{rate: 1Gbps, latency: 7ms}}}}"
    );
    try_build_with(&Registry::new(), &text, &[]).map_err(|error| error.to_string())
}

/// Each link's ends, rate and latency.
pub fn links(kind: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let experiment = load(kind, content, "all").unwrap();
    let topology = experiment.network().topology();
    let describe = |link| {
        let (a, b) = topology.ends(link, Side::Forward);
        let wire = &topology.link(link, Side::Forward).wire;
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
    let error = load(kind, content, "all")
        .err()
        .expect("the file was accepted");
    assert!(
        error.contains(&format!("net:{place}")) && error.contains(cause),
        "{error}"
    );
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
pub const TIDIED: [&str; 3] = [
    "A & B - Zürich 2.5Gbps 50.04ms",
    "Zürich - A & B 1Gbps 50.04ms",
    "Zürich - Zürich_3 1Gbps 7ms",
];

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
    assert_eq!(
        links(
            "graphml",
            format!("\u{feff}{}", GRAPHML.replace('\n', "\r\n"))
        ),
        TIDIED
    );
}

#[test]
fn coordinates_off_the_globe_give_no_latency() {
    assert!(
        links("graphml", GRAPHML.replace("90.0", "700"))
            .iter()
            .all(|link| link.ends_with(" 7ms"))
    );
}

#[test]
fn a_broken_graphml_file_gets_its_line_and_the_cause() {
    assert_refused(
        "graphml",
        &GRAPHML.replace("target=\"1\"", "target=\"9\""),
        "9:1",
        "`9`, which is no node's id",
    );
    assert_refused(
        "graphml",
        &GRAPHML.replace("90.0", "90,0"),
        "6:",
        "not a number",
    );
    assert_refused(
        "graphml",
        &GRAPHML.replace("id=\"3\"", "id=\"0\""),
        "8:1",
        "duplicate node id",
    );
    assert_refused(
        "graphml",
        &GRAPHML.replace("</graph>", ""),
        "13:",
        "not valid XML",
    );
    assert_refused("graphml", &"<a>".repeat(100_000), "1:", "nested");
    assert_refused("graphml", "", "1:1", "not valid XML");
}

const GML: &str = r#"Creator "x" # a comment
graph [
  directed 1
  node [ id 0 label "A &amp; B " Longitude 0 Latitude 0.0 graphics [ x 1 y [ z 2 ] ] ]
  node [ id 10 label "Z&#252;rich" lon 90 lat 0 ]
  node [ id 2 label "Zürich" note "a [ bracket" ]
  node [ id 3 label "Zürich_2" ]
  edge [ source 0 target 10 LinkSpeedRaw 2.5E9 id "e1" ]
  edge [ source 10 target 0 ]
  edge [ source 2 target 2 ]
  edge [ source 10 target 2 ]
]
"#;

const NODE_LINK: &str = r#"{"graph": {"demands": {"0": {"1": 2.5}, "1": {"2": 1}}},
"nodes": [{"id": 0, "name": "A & B", "pos": [80, 0]}, {"id": "1", "name": "Z\u00fcrich", "pos": [170, 0]},
  {"id": 2, "name": "Zürich"}, {"id": "Zürich_2", "name": null}],
"links": [{"source": "0", "target": 1, "capacity": "2.5Gbps", "ecmp_fwd": {"org": 1}},
  {"source": 1, "target": 0, "capacity": 40}, {"source": 1, "target": 2}]}
"#;

const SNDLIB: &str = "?SNDlib native format; type: network; version: 1.0
META ( origin = somewhere (else) )
NODES (
  A ( 0.00 0.00 ) # at the origin
  B ( 90.00 0.00 )
  C
)
LINKS (
  L1 ( A B ) 2480.00 0.00 0.00 0.00 ( 40000.00 133.00 )
  L2 ( B C ) 0.00 0.00 3.00 0.00 ( )
)
DEMANDS (
  D1 ( A C ) 1 5.00 UNLIMITED
)
ADMISSIBLE_PATHS ( D1 ( P1 ( L1 L2 ) ) )
";

const SHADOW: &str = r#"graph [ directed 1
  node [ id 0 host_bandwidth_up "8 Mbit" host_bandwidth_down "80 Mbit" ]
  node [ id 1 label "far" host_bandwidth_up "1 Mibit" host_bandwidth_down "4 Mbit" ]
  edge [ source 0 target 0 latency "1 ms" ]
  edge [ source 0 target 1 latency "10 ms" packet_loss 0.0 jitter "5 ms" ]
  edge [ source 1 target 0 latency "2" ]
]"#;

#[test]
fn every_format_gives_the_same_tidy_network() {
    for (kind, content) in [("gml", GML), ("node_link", NODE_LINK)] {
        assert_eq!(links(kind, content), TIDIED, "{kind}");
        assert_eq!(
            links(
                kind,
                format!("\u{feff}{}", content.replace('\n', "\r\n\r\n"))
            ),
            TIDIED,
            "{kind}"
        );
    }
    assert_eq!(
        links("sndlib", SNDLIB),
        ["A - B 2.48Gbps 50.04ms", "B - C 1Gbps 7ms"]
    );
    assert_eq!(links("shadow", SHADOW), ["0 - far 1Gbps 10ms"]);
    assert!(
        load("node_link", NODE_LINK, "all")
            .unwrap()
            .assumptions()
            .iter()
            .any(|said| said.contains("`capacity` in the file has no unit"))
    );
}

fn run_on(kind: &str, content: &str, traffic: &str) -> paceline::Results {
    let (_folder, path) = file("net", content);
    let text = format!(
        "topology: {{type: {kind}, file: {path:?}}}\ndefaults: {{link: {{rate: 1Gbps, latency: 7ms}}}}\ntraffic: {{t: {traffic}}}"
    );
    run(&text, &[])
}

#[test]
fn a_files_demands_become_traffic() {
    let demands = "{type: demands, unit: 120kbps, arrivals: constant, stop: 1s}";
    assert_eq!(
        run_on("node_link", NODE_LINK, demands)
            .summary
            .packets
            .delivered,
        25 + 10
    );
    assert_eq!(
        run_on("sndlib", SNDLIB, demands).summary.packets.hops,
        2 * 50
    );
}

#[test]
fn shadows_hosts_have_its_rates_and_each_direction_its_latency() {
    let results = run_on(
        "shadow, hosts: 1",
        SHADOW,
        "{type: ping, from: 0_host, to: far_host, count: 1, packet_size: 1000B}",
    );
    let sending: f64 = [8e6, 1e9, 4e6, 1_048_576.0, 1e9, 80e6]
        .iter()
        .map(|bps| 8_000.0 / bps)
        .sum();
    assert_near(
        results.summary.traffic["t"].rtt_s.unwrap().mean,
        2.01 + sending,
        1e-9,
    );
}

#[test]
fn a_broken_file_of_any_format_gets_its_line_and_the_cause() {
    assert_refused(
        "gml",
        GML.trim_end().trim_end_matches(']'),
        "2:1",
        "ends before the `]`",
    );
    assert_refused(
        "gml",
        &GML.replace("source 2 ", ""),
        "10:3",
        "has no `source`",
    );
    assert_refused("gml", &"a [".repeat(100_000), "1:", "nested");
    assert_refused("gml", GRAPHML, "1:1", "not valid GML");
    assert_refused(
        "node_link",
        &NODE_LINK.replace("[170, 0]", "[170]"),
        "2:",
        "[longitude, latitude]",
    );
    assert_refused(
        "node_link",
        &NODE_LINK.replace("\"2\": 1", "\"7\": 1"),
        "1:",
        "`7`, which is no node's id",
    );
    assert_refused(
        "node_link",
        &NODE_LINK.replace("\"links\"", "links"),
        "4:1",
        "not node-link JSON",
    );
    assert_refused(
        "sndlib",
        &SNDLIB.replace("2480.00", "2480,00"),
        "9:14",
        "expected a number",
    );
    assert_refused(
        "shadow",
        &SHADOW.replace("0.0 jitter", "7 jitter"),
        "5:",
        "not a fraction",
    );
}

#[test]
fn no_prefix_of_a_file_makes_a_reader_panic() {
    for (kind, content) in [
        ("graphml", GRAPHML),
        ("gml", GML),
        ("node_link", NODE_LINK),
        ("sndlib", SNDLIB),
        ("shadow", SHADOW),
    ] {
        let refused = (0..content.len())
            .filter_map(|length| load(kind, &content.as_bytes()[..length], "all").err());
        assert!(
            refused
                .inspect(|error| assert!(error.contains("net:"), "{error}"))
                .count()
                > content.len() / 2
        );
    }
}

#[test]
fn yeds_labels_name_the_nodes() {
    let node = |id, label| {
        format!(
            "<node id='{id}'><data key='g'><y:ShapeNode><y:NodeLabel>{label}</y:NodeLabel></y:ShapeNode></data></node>"
        )
    };
    let graph = format!(
        "<graphml xmlns:y='http://www.yworks.com/xml/graphml'><key id='g' for='node' yfiles.type='nodegraphics'/>\
         <graph edgedefault='directed'>{}{}<edge source='n0' target='n1'/></graph></graphml>",
        node("n0", "Oslo"),
        node("n1", "Bern")
    );
    assert_eq!(links("graphml", graph), ["Oslo - Bern 1Gbps 7ms"]);
}

#[test]
fn a_drawings_positions_give_no_latency() {
    let graph = |a, b| {
        format!(
            r#"{{"nodes": [{{"id": "a", "pos": {a}}}, {{"id": "b", "pos": {b}}}], "edges": [{{"source": "a", "target": "b"}}]}}"#
        )
    };
    assert_eq!(
        links("node_link", graph("[-0.7, 0.2]", "[1.0, -0.4]")),
        ["a - b 1Gbps 7ms"]
    );
    // A degree of latitude is 111.2km.
    assert_eq!(
        links("node_link", graph("[10, 50]", "[10, 51]")),
        ["a - b 1Gbps 556us"]
    );
}

#[test]
fn shadows_graphs_route_by_latency_and_an_edge_may_lose_packets() {
    let ping = |kind: &str, direct: &str| {
        let (_folder, path) = file(
            "net",
            format!(
                "graph [ node [ id 0 label \"a\" ] node [ id 1 label \"b\" ] node [ id 2 label \"c\" ]
                 edge [ source 0 target 1 latency \"50 ms\" {direct} ]
                 edge [ source 0 target 2 latency \"4 ms\" ] edge [ source 2 target 1 latency \"5 ms\" ] ]"
            ),
        );
        let text = format!(
            "topology: {{type: {kind}, file: {path:?}}}\ndefaults: {{link: {{rate: 1000Gbps}}}}\n\
             traffic: {{t: {{type: ping, from: a, to: b, count: 1}}}}"
        );
        run(&text, &[]).summary.traffic["t"].clone()
    };
    assert_near(ping("shadow", "").rtt_s.unwrap().mean, 0.018, 1e-4);
    assert_near(ping("gml", "").rtt_s.unwrap().mean, 0.1, 1e-4);
    assert_eq!(ping("gml", "loss 1.0").loss, Some(1.0));
}

#[test]
fn ns3_datacenters_dialect_gives_the_same_network() {
    let plain = links("hpcc", "3 1 2\n2\n0 2 25Gbps 1us 0\n1 2 25Gbps 1us 0\n");
    assert_eq!(
        links(
            "hpcc",
            "3 1 1 2\n2\n0 2 25000000000.0 1us 0\n1 2 25000000000 1us 0\n"
        ),
        plain
    );
}
