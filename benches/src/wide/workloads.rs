//! Workloads whose work is packet hops: about 50,000 for each unit of size.

use super::Workload;

const CLOS: &str = "topology: {type: clos, pods: 4, edges_per_pod: 3, aggs_per_pod: 3, cores_per_agg: 2, hosts_per_edge: 6}";
const PAIRS: &str = "from: host, to: host, pattern: permutation";
const SILENT: &str = "link: {rate: 25Gbps, latency: 2us}";
const LOSSY: &str = "link: {rate: 25Gbps, latency: 2us, queue: {limit: 300p, ecn: 40p}}";
const LOSSLESS: &str = "link: {rate: 25Gbps, latency: 2us}, switch: {buffer: 8MB, pfc: true}";

/// In `text`, `SIZE` stands for `unit` times the size.
fn workload(name: &str, unit: u64, text: String) -> Workload {
    Workload {
        name: name.to_owned(),
        make: Box::new(move |size| {
            (
                text.replace("SIZE", &(unit * size).to_string()),
                String::new(),
            )
        }),
    }
}

fn fabric(name: &str, unit: u64, defaults: &str, traffic: &str, more: &str) -> Workload {
    workload(
        name,
        unit,
        format!("{CLOS}\ndefaults: {{{defaults}}}\ntraffic: {{t: {{{traffic}}}}}\n{more}"),
    )
}

fn transports() -> Vec<Workload> {
    let tcp = |cc: &str| {
        fabric(
            &format!("tcp, {cc}"),
            120,
            LOSSY,
            &format!("type: tcp, {PAIRS}, cc: {cc}, min_rto: 5ms, size: SIZEkB"),
            "",
        )
    };
    let roce = |cc: &str| {
        fabric(
            &format!("roce, {cc}"),
            60,
            LOSSLESS,
            &format!("type: roce, {PAIRS}, cc: {cc}, size: SIZEkB"),
            "",
        )
    };
    let balanced = |balance: &str| {
        let traffic = format!("type: roce, {PAIRS}, recovery: selective_repeat, size: SIZEkB");
        fabric(
            &format!("roce, balanced by {balance}"),
            60,
            LOSSLESS,
            &traffic,
            &format!("routing: {{balance: {balance}}}"),
        )
    };
    let collective = |(kind, unit): (&str, u64)| {
        fabric(
            kind,
            unit,
            LOSSLESS,
            &format!("type: {kind}, ranks: host, size: SIZEkB"),
            "",
        )
    };
    let others = [
        ("udp", 120, LOSSY, format!("type: udp, {PAIRS}, rate: 5Gbps, arrivals: poisson, count: SIZE")),
        (
            "on_off",
            600,
            LOSSY,
            format!("type: on_off, {PAIRS}, rate: 5Gbps, on: 50us, off: 50us, stop: SIZEus"),
        ),
        ("ping", 60, LOSSY, format!("type: ping, {PAIRS}, every: 3us, count: SIZE")),
        (
            "request_response",
            10,
            LOSSY,
            format!("type: request_response, {PAIRS}, request: 200B, response: 8kB, count: SIZE"),
        ),
        (
            "ndp",
            160,
            "link: {rate: 25Gbps, latency: 2us}, switch: {buffer: 8MB, trim: 8p}",
            format!("type: ndp, {PAIRS}, size: SIZEkB"),
        ),
        ("uet, nscc", 400, SILENT, format!("type: uet, {PAIRS}, size: SIZEkB")),
        ("uet, rccc", 400, SILENT, format!("type: uet, cc: rccc, {PAIRS}, size: SIZEkB")),
        (
            "training",
            1,
            SILENT,
            "type: training, ranks: host, layers: 3, hidden: 64, sequence: 32, tensor: 4, pipeline: 3, data: 6, micro_batches: 3, tflops: 1, iterations: SIZE".into(),
        ),
        (
            "incast",
            100,
            LOSSLESS,
            "type: incast, from: host, to: host, fan_in: 40, size: 100kB, load: 20%, stop: SIZEus".into(),
        ),
        (
            "many tiny flows",
            150,
            LOSSY,
            "type: tcp, from: host, to: host, pattern: random, size: 1kB, load: 5%, stop: SIZEus".into(),
        ),
        (
            "web search",
            100,
            LOSSY,
            "type: tcp, from: host, to: host, pattern: random, sizes: web_search, load: 40%, stop: SIZEus"
                .into(),
        ),
    ];
    (["reno", "cubic", "dctcp", "bbr"]
        .map(tcp)
        .into_iter()
        .chain(["none", "dcqcn", "hpcc"].map(roce)))
    .chain(["packet", "flowlet", "queue"].map(balanced))
    .chain(
        [
            ("all_reduce", 30),
            ("all_gather", 60),
            ("reduce_scatter", 60),
            ("all_to_all", 60),
        ]
        .map(collective),
    )
    .chain(others.map(|(name, unit, defaults, traffic)| fabric(name, unit, defaults, &traffic, "")))
    .collect()
}

fn queues_and_outputs() -> Vec<Workload> {
    let traffic = format!("type: tcp, {PAIRS}, min_rto: 5ms, size: SIZEkB");
    let queue = |(name, keys): (&str, &str)| {
        fabric(
            &format!("queue, {name}"),
            120,
            &format!("link: {{rate: 25Gbps, latency: 2us, queue: {{type: {name}{keys}}}}}"),
            &traffic,
            "",
        )
    };
    let output = |(name, record): (&str, &str)| {
        fabric(
            &format!("output, {name}"),
            120,
            LOSSY,
            &traffic,
            &format!("record: [{record}]"),
        )
    };
    let plain = ["red", "codel", "fq_codel", "pie", "priority", "drr"].map(|name| (name, ""));
    let outputs = [
        ("results and report", ""),
        ("series of all queues", "{queue: all, every: 100us}"),
        (
            "series of all flows",
            "{cwnd: t, every: 100us}, {goodput: t, every: 100us}",
        ),
        ("trace of one switch", "{trace: [edge0, agg]}"),
        ("captures of one switch", "{pcap: [edge0, agg]}"),
    ];
    plain
        .into_iter()
        .chain([("token_bucket", ", rate: 20Gbps, burst: 9kB")])
        .map(queue)
        .chain(outputs.map(output))
        .collect()
}

fn failures_and_levels() -> Vec<Workload> {
    let roce = format!("type: roce, {PAIRS}, size: SIZEkB");
    let flaps =
        "events: [{at: 10us, link: [edge0, agg0], flap: {down: 30us, up: 30us, count: 50}}]";
    let failure = "events: [{at: 10us, link: [edge0, agg0], set: {up: false}}]";
    let search = "type: roce, from: host, to: host, pattern: random, sizes: web_search, load: 40%, stop: SIZEus";
    vec![
        fabric(
            "roce, a link that flaps",
            60,
            LOSSLESS,
            &roce,
            &format!("{flaps}\nrouting: {{converge: 5us}}"),
        ),
        fabric(
            "tcp, link-state routing and a failure",
            120,
            LOSSY,
            &format!("type: tcp, {PAIRS}, min_rto: 1ms, size: SIZEkB"),
            &format!("{failure}\nrouting: {{type: link_state, spf_delay: 20us}}\nduration: 20ms"),
        ),
        fabric(
            "web search, at flow level",
            100,
            SILENT,
            search,
            "fidelity: flow",
        ),
    ]
}

fn shapes() -> Vec<Workload> {
    let neck = |pairs, neck: &str| {
        format!("topology: {{type: dumbbell, pairs: {pairs}, bottleneck: {{{neck}}}}}\ndefaults: {{link: {{rate: 40Gbps, latency: 1ms}}}}
traffic: {{t: {{type: tcp, from: sender, to: receiver, size: SIZEkB}}}}")
    };
    let among_routers = |topology: &str, traffic: &str| {
        format!("topology: {{{topology}}}\ndefaults: {{link: {{rate: 10Gbps, latency: 100us}}}}\nrouting: {{metric: latency}}
traffic: {{t: {{from: node, to: node, pattern: permutation, {traffic}}}}}")
    };
    let mixed = format!(
        "topology: {{type: dragonfly, switches_per_group: 4, hosts_per_switch: 3, global_links: 2, host_link: {{latency: 25ns}}, global_link: {{latency: 30us}}}}
defaults: {{{LOSSY}}}\ntraffic: {{t: {{type: tcp, {PAIRS}, cc: dctcp, size: SIZEkB}}}}"
    );
    vec![
        workload(
            "one long fat pipe",
            16_000,
            neck(1, "rate: 10Gbps, latency: 50ms, queue: {limit: 50000p}"),
        ),
        workload(
            "3,000 flows in one queue",
            5,
            neck(3_000, "rate: 10Gbps, latency: 5ms, queue: {limit: 5000p}"),
        ),
        workload(
            "a backbone of 1,000 routers",
            8,
            among_routers(
                "type: waxman, count: 1000, beta: 0.1, alpha: 0.08, side_km: 3000",
                "type: tcp, size: SIZEkB",
            ),
        ),
        workload("latencies of 25 ns to 30 us", 100, mixed),
        workload(
            "a mostly idle network",
            4,
            among_routers(
                "type: torus, rows: 20, columns: 20",
                "type: ping, every: 10s, stagger: 23ms, count: SIZE",
            ),
        ),
    ]
}

pub(super) fn all() -> Vec<Workload> {
    [
        transports(),
        queues_and_outputs(),
        failures_and_levels(),
        shapes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
