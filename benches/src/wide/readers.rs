//! Workloads whose work is set-up: about 1,000 links or flows for each unit of size.

use super::Workload;
use paceline::random::mix;

type Text = fn(u64) -> String;

const REST: &str = "duration: 1ns\ndefaults: {link: {rate: 10Gbps, latency: 1us}}";

fn workload(name: &str, make: impl Fn(u64) -> (String, String) + 'static) -> Workload {
    let make = move |size| {
        let (text, input) = make(1_000 * size);
        (format!("{REST}\n{text}"), input)
    };
    Workload {
        name: name.to_owned(),
        make: Box::new(make),
    }
}

/// The text of each node, and of each link, of a connected graph with four links for each node.
fn graph(links: u64, node: Text, link: fn(u64, u64) -> String) -> [String; 2] {
    let ends = (4..links).map(|index| (index / 4, mix(index) % (index / 4)));
    [
        (0..links / 4).map(node).collect(),
        ends.map(|(a, b)| link(a, b)).collect(),
    ]
}

fn generators() -> Vec<Workload> {
    fn root(links: u64, power: f64) -> u64 {
        (links as f64).powf(1.0 / power).round() as u64
    }
    let keys: [(_, Text); 12] = [
        ("fat_tree", |links| {
            format!("k: {}", 2 * root(links / 6, 3.0))
        }),
        ("leaf_spine", |links| {
            format!("leaves: {}, spines: 10, hosts_per_leaf: 40", links / 50)
        }),
        ("clos", |links| {
            format!(
                "pods: {}, edges_per_pod: 10, aggs_per_pod: 4, cores_per_agg: 5, hosts_per_edge: 44",
                links / 500
            )
        }),
        ("rails", |links| {
            format!(
                "servers: {}, gpus_per_server: 8, servers_per_leaf: 20, spines: 5",
                links / 10
            )
        }),
        ("dragonfly", |links| {
            format!(
                "switches_per_group: {0}, hosts_per_switch: {0}, global_links: {0}",
                root(links / 2, 4.0)
            )
        }),
        ("dumbbell", |links| format!("pairs: {}", links / 2)),
        ("star", |links| format!("hosts: {links}")),
        ("ring", |links| format!("count: {links}")),
        ("grid", |links| {
            format!("rows: {0}, columns: {0}", root(links / 2, 2.0))
        }),
        ("torus", |links| {
            format!("rows: {0}, columns: {0}", root(links / 2, 2.0))
        }),
        ("waxman", |links| {
            format!(
                "count: {}, alpha: 0.5, beta: {}",
                links / 5,
                100.0 / links as f64
            )
        }),
        ("barabasi_albert", |links| {
            format!("count: {}, links: 4", links / 4)
        }),
    ];
    let generator = |(name, keys): (&'static str, Text)| {
        workload(name, move |links| {
            (
                format!("topology: {{type: {name}, {}}}", keys(links)),
                String::new(),
            )
        })
    };
    keys.map(generator).into()
}

fn topologies() -> Vec<Workload> {
    let files: [(_, Text); 6] = [
        ("graphml", |links| {
            let parts = graph(
                links,
                |id| format!("<node id=\"{id}\"/>\n"),
                |a, b| format!("<edge source=\"{a}\" target=\"{b}\"/>\n"),
            );
            format!(
                "<graphml><graph edgedefault=\"undirected\">{}</graph></graphml>",
                parts.concat()
            )
        }),
        ("gml", |links| {
            let parts = graph(
                links,
                |id| format!("node [ id {id} label \"n{id}\" ]\n"),
                |a, b| format!("edge [ source {a} target {b} ]\n"),
            );
            format!("graph [ {} ]", parts.concat())
        }),
        ("shadow", |links| {
            let parts = graph(
                links,
                |id| format!("node [ id {id} ]\n"),
                |a, b| format!("edge [ source {a} target {b} latency \"5 ms\" ]\n"),
            );
            format!("graph [ {} ]", parts.concat())
        }),
        ("node_link", |links| {
            let [nodes, links] = graph(
                links,
                |id| format!(",{{\"id\": {id}}}"),
                |a, b| format!(",{{\"source\": {a}, \"target\": {b}}}"),
            );
            format!(
                "{{\"nodes\": [{}], \"links\": [{}]}}",
                &nodes[1..],
                &links[1..]
            )
        }),
        ("sndlib", |links| {
            let [nodes, links] = graph(
                links,
                |id| format!("N{id}\n"),
                |a, b| format!("L ( N{a} N{b} ) 1000 0 0 0 ( )\n"),
            );
            format!("NODES (\n{nodes})\nLINKS (\n{links})")
        }),
        ("hpcc", |links| {
            let parts = graph(
                links,
                |id| format!("{id} "),
                |a, b| format!("{a} {b} 100Gbps 0.001ms 0\n"),
            );
            format!("{0} {0} {1}\n{2}", links / 4, links - 4, parts.join("\n"))
        }),
    ];
    let by_hand = workload("links in YAML", |links| {
        let [nodes, links] = graph(
            links,
            |id| format!("  n{id}: {{model: router}}\n"),
            |a, b| format!("  - {{between: [n{a}, n{b}], latency: {}us}}\n", 1 + a % 90),
        );
        (format!("nodes:\n{nodes}links:\n{links}"), String::new())
    });
    let reader = |(name, text): (&'static str, Text)| {
        workload(&format!("{name} topology"), move |links| {
            (
                format!("topology: {{type: {name}, file: input}}"),
                text(links),
            )
        })
    };
    files.map(reader).into_iter().chain([by_hand]).collect()
}

fn flows() -> Vec<Workload> {
    type Row = fn(u64, u64, u64) -> String;
    let files: [(_, _, _, Row); 4] = [
        (
            "hpcc flows",
            "flow_file, format: hpcc",
            "COUNT",
            |a, b, size| format!("{a} {b} 3 100 {size} 2.0\n"),
        ),
        (
            "htsim flows",
            "flow_file",
            "Nodes 64\nConnections COUNT",
            |a, b, size| format!("{a}->{b} start 0 size {size}\n"),
        ),
        (
            "flows in CSV",
            "trace",
            "from,to,start,size",
            |a, b, size| format!("host{a},host{b},1ms,{size}B\n"),
        ),
        (
            "demands in CSV",
            "demands, unit: 1kbps",
            "from,to,demand",
            |a, b, size| format!("host{a},host{b},{size}\n"),
        ),
    ];
    let scenario =
        |keys: &str| format!("topology: {{type: star, hosts: 64}}\ntraffic: {{t: {{{keys}}}}}");
    let reader = |(name, keys, header, row): (&str, &'static str, &'static str, Row)| {
        workload(name, move |count| {
            let rows: String = (0..count)
                .map(|index| {
                    row(
                        index % 64,
                        (index + 1 + mix(index) % 63) % 64,
                        1 + mix(index) % 99_999,
                    )
                })
                .collect();
            (
                scenario(&format!("type: {keys}, file: input")),
                format!("{}\n{rows}", header.replace("COUNT", &count.to_string())),
            )
        })
    };
    let cdf = workload("sizes from a CDF", move |count| {
        let points = (0..=count)
            .map(|index| format!("{} {}\n", 100 + 10 * index, index as f64 / count as f64));
        let keys = format!(
            "type: tcp, from: host0, to: host1, parallel: {count}, sizes: {{type: cdf, file: input, unit: 1B}}"
        );
        (scenario(&keys), points.collect())
    });
    files.map(reader).into_iter().chain([cdf]).collect()
}

pub(super) fn all() -> Vec<Workload> {
    [generators(), topologies(), flows()]
        .into_iter()
        .flatten()
        .collect()
}
