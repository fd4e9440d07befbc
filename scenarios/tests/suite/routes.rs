//! Routes by arithmetic, and their repairs, against those of a plain search.

use crate::common::{build, try_build_with};
use paceline::routing::Routes;
use paceline::{Experiment, NodeId, Registry, Side, Stream, Time};

const COMMON: &str = "
defaults: {link: {rate: 1Gbps, latency: 2us}}
duration: 1ms
";

struct Draw(Stream);

impl Draw {
    fn up_to(&mut self, most: u64) -> u64 {
        1 + self.0.below(most)
    }

    fn one_of<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.0.below(choices.len() as u64) as usize]
    }

    fn topology(&mut self) -> String {
        let [a, b, c, d, e] = [3, 3, 3, 2, 2].map(|most| self.up_to(most));
        let [rows, columns] = [5, 6].map(|most| self.up_to(most));
        let columns = columns + 1;
        let hosts = self.one_of(&["", "", ", models: {host: {model: router}}"]);
        let choices = [
            format!(
                "clos, pods: {a}, edges_per_pod: {b}, aggs_per_pod: {c}, cores_per_agg: {d}, hosts_per_edge: {e}{hosts}"
            ),
            format!("fat_tree, k: 4, host_link: {{latency: {a}us}}{hosts}"),
            format!("leaf_spine, leaves: {rows}, spines: {b}, hosts_per_leaf: {d}{hosts}"),
            format!("grid, rows: {rows}, columns: {columns}"),
            format!("torus, rows: {rows}, columns: {columns}"),
            format!("ring, count: {}", rows + columns),
        ];
        format!("topology: {{type: {}}}\n", self.one_of(&choices))
    }

    fn event(&mut self, nodes: &[Node], links: &[String]) -> String {
        let at = self.up_to(8) - 1;
        let up = self.up_to(3) == 1;
        let latency = self.up_to(6);
        let node = &self.one_of(nodes).name;
        let link = self.one_of(links);
        let choices = [
            format!("node: {node}, set: {{up: {up}}}"),
            format!("link: {link}, set: {{up: {up}}}"),
            format!("link: {link}, set: {{up: {up}}}"),
            format!("link: {link}, set: {{forward: {{up: {up}}}}}"),
            format!("link: {link}, set: {{latency: {latency}us}}"),
            format!("link: {link}, set: {{reverse: {{latency: {latency}us}}}}"),
            format!("link: {link}, set: {{rate: 2Gbps}}"),
        ];
        format!("{{at: {at}us, {}}}", self.one_of(&choices))
    }
}

struct Node {
    name: String,
    model: String,
}

fn nodes_of(experiment: &Experiment) -> Vec<Node> {
    let network = experiment.network();
    let node = |id| Node {
        name: network.topology().names().of(id).to_string(),
        model: format!("{:?}", paceline::routing::Role::of(network, id)).to_lowercase(),
    };
    network.topology().nodes().map(node).collect()
}

fn declare(nodes: &[Node]) -> String {
    let entries = nodes
        .iter()
        .map(|node| format!("{}: {{model: {}}}", node.name, node.model));
    format!("nodes: {{{}}}\n", Vec::from_iter(entries).join(", "))
}

/// One network twice: from a generator with additions, and written out, which leaves it no structure.
struct Twins {
    generated: String,
    written: String,
}

fn draw_twins(draw: &mut Draw) -> Twins {
    let topology = draw.topology();
    let intact = build(&format!("{COMMON}{topology}"), &[]);
    let shape = intact.network().topology();
    let mut nodes = nodes_of(&intact);
    let generated_nodes = nodes.len();
    let mut ends = Vec::new();
    let mut links = Vec::new();
    for link in shape.links() {
        let (a, b) = shape.ends(link, Side::Forward);
        let pair = format!("[{}, {}]", nodes[a.index()].name, nodes[b.index()].name);
        let latency = shape.link(link, Side::Forward).wire.latency;
        links.push(format!("{{between: {pair}, latency: {latency}}}"));
        ends.push(pair);
    }
    let generated_links = links.len();
    for index in 1..draw.up_to(4) {
        nodes.push(Node {
            name: format!("extra{index}"),
            model: draw.one_of(&["host", "switch", "router"]).to_string(),
        });
    }
    for index in 1..draw.up_to(7) {
        let first = *draw.one_of(&[0, generated_nodes.min(nodes.len() - 1)]);
        let a = &draw.one_of(&nodes[first..]).name;
        let b = &draw.one_of(&nodes).name;
        let latency = draw.up_to(4);
        let up = draw.up_to(5) > 1;
        if a != b {
            links.push(format!(
                "{{name: added{index}, between: [{a}, {b}], latency: {latency}us, up: {up}}}"
            ));
            ends.push(format!("added{index}"));
        }
    }
    let events = Vec::from_iter((1..draw.up_to(14)).map(|_| draw.event(&nodes, &ends)));
    let rest = format!(
        "{COMMON}routing: {{metric: {}, converge: {}us}}\nevents: [{}]\n",
        draw.one_of(&["hops", "latency"]),
        draw.up_to(2) - 1,
        events.join(", ")
    );
    Twins {
        generated: format!(
            "{rest}{topology}{}links: [{}]",
            declare(&nodes[generated_nodes..]),
            links[generated_links..].join(", ")
        ),
        written: format!("{rest}{}links: [{}]", declare(&nodes), links.join(", ")),
    }
}

fn assert_same(repaired: &dyn Routes, plain: &dyn Routes, at: NodeId, to: NodeId, text: &str) {
    let mut promised_until = Time::ZERO;
    let mut promised = &[][..];
    for &now in [Time::ZERO].iter().chain(plain.changes()) {
        let ports = repaired.next_hops(at, to, now);
        assert_eq!(
            ports,
            plain.next_hops(at, to, now),
            "{at:?} to {to:?} at {now} in {text}"
        );
        assert!(
            now >= promised_until || ports == promised,
            "{at:?} to {to:?} changes early in {text}"
        );
        promised_until = repaired.next_change(at, to, now);
        promised = ports;
    }
}

#[test]
fn repaired_routes_are_those_of_a_search() {
    let registry = Registry::new();
    for seed in 0..400 {
        let twins = draw_twins(&mut Draw(Stream::from_hash(seed)));
        let [repaired, plain] = [&twins.generated, &twins.written].map(|text| {
            try_build_with(&registry, text, &[]).unwrap_or_else(|error| panic!("{error} in {text}"))
        });
        assert_eq!(repaired.routes().changes(), plain.routes().changes());
        let nodes = plain.network().topology().nodes();
        for to in nodes.clone() {
            for at in nodes.clone() {
                assert_same(repaired.routes(), plain.routes(), at, to, &twins.generated);
            }
        }
    }
}

#[test]
fn a_failure_changes_only_the_routes_that_it_concerns() {
    let text = format!(
        "{COMMON}topology: {{type: fat_tree, k: 4}}
routing: {{converge: 0}}
events: [{{at: 5us, link: [edge0, agg0], set: {{up: false}}}}]"
    );
    let experiment = build(&text, &[]);
    let names = experiment.network().topology().names();
    let id = |name: &str| {
        let mut nodes = experiment.network().topology().nodes();
        nodes
            .find(|&node| names.of(node).to_string() == name)
            .unwrap()
    };
    let next_change = |at, to| experiment.routes().next_change(id(at), id(to), Time::ZERO);
    assert_eq!(next_change("edge7", "host0"), Time::from_micros(5));
    assert_eq!(next_change("edge7", "host2"), Time::NEVER);
    assert!(experiment.routes().rule(id("edge0")).is_some());
}
