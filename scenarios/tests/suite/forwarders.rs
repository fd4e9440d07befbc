//! Users' forwarders on the built-in switch.

use crate::common::*;
use crate::ranks::among;
use paceline::ip::Addresses;
use paceline::prelude::*;
use std::collections::{BTreeMap, VecDeque};

#[params]
#[derive(Default)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Forward,
    Mark,
    Copy,
    Ignore,
    Bounce,
    Delay(Time),
    Redirect(u32),
    Spoof(u32),
    Class(u8),
    DiscardTwice,
    AskOf(u32),
    Tell(u32),
}

/// Does one thing with every packet.
#[params]
#[derive(Default)]
#[serde(default)]
struct Meddler {
    action: Action,
    /// Packets for hosts with such numbers are let pass.
    spares_multiples_of: u32,
    #[serde(skip)]
    held: VecDeque<HeldPacket>,
}

impl Forwarder for Meddler {
    type Message = ();

    fn lets_pass(&self, packet: &Packet) -> bool {
        packet.destination().0.checked_rem(self.spares_multiples_of) == Some(0)
    }

    fn on_packet(&mut self, mut packet: Packet, cx: &mut SwitchContext<Self>) {
        let addresses = packet.addresses();
        match self.action {
            Action::Forward => {}
            Action::Mark => _ = cx.mark(),
            Action::Copy => cx.forward(packet.clone()),
            Action::Ignore => return,
            Action::Class(class) => {
                let envelope = cx.envelope().with_class(class);
                cx.set_envelope(envelope);
            }
            Action::DiscardTwice => {
                cx.discard("once");
                return cx.discard("twice");
            }
            Action::AskOf(port) => _ = cx.queue_length(Port(port)),
            Action::Tell(node) => cx.send_to(NodeId(node), (), Bytes(64)),
            Action::Bounce => {
                let port = cx.ports().last().unwrap();
                return cx.forward_through(port, packet);
            }
            Action::Delay(delay) => {
                self.held.push_back(cx.hold(packet));
                return cx.remind(delay, ());
            }
            Action::Redirect(node) => packet.set_addresses(Addresses {
                destination: NodeId(node),
                ..addresses
            }),
            Action::Spoof(node) => packet.set_addresses(Addresses {
                source: NodeId(node),
                ..addresses
            }),
        }
        cx.forward(packet);
    }

    fn on_message(&mut self, _: NodeId, (): (), cx: &mut SwitchContext<Self>) {
        cx.resume(self.held.pop_front().unwrap(), |packet, cx| {
            cx.forward(packet)
        });
    }

    fn ends(&self) -> bool {
        true
    }
}

#[message]
#[derive(Clone)]
struct Greeting(String);

impl Header for Greeting {
    const PROTOCOL: &'static str = "greeting";
}

/// Greets its neighbours and `edge0`, and sends all for `host0` to its last port if it is a `detour`.
#[params]
#[derive(Default)]
#[serde(default)]
struct Greeter {
    detour: bool,
    #[serde(skip)]
    heard: Vec<String>,
    #[serde(skip)]
    links: Vec<(Time, Port, bool)>,
}

impl Forwarder for Greeter {
    type Message = Greeting;

    fn on_start(&mut self, cx: &mut SwitchContext<Self>) {
        cx.set_timer(Timer(0), Time::from_micros(1));
        if self.detour {
            let route = (cx.node("host0"), Vec::from_iter(cx.ports().last()));
            cx.set_routes(BTreeMap::from([route]));
        }
    }

    fn on_timer(&mut self, _: Timer, cx: &mut SwitchContext<Self>) {
        let name = cx.name().to_string();
        cx.broadcast(Greeting(format!("neighbour {name}")), Bytes(64));
        cx.send_to(cx.node("edge0"), Greeting(format!("far {name}")), Bytes(64));
    }

    fn on_message(&mut self, from: NodeId, Greeting(text): Greeting, cx: &mut SwitchContext<Self>) {
        assert!(text.ends_with(&cx.name_of(from).to_string()));
        self.heard.push(text);
    }

    fn on_link(&mut self, port: Port, is_up: bool, cx: &mut SwitchContext<Self>) {
        assert_eq!(cx.is_up(port), is_up);
        self.links.push((cx.now(), port, is_up));
    }

    fn recover(&mut self, crashed: Self) {
        self.links = crashed.links;
    }
}

fn registry() -> Registry {
    Registry::new()
        .forwarder::<Meddler>("meddler")
        .forwarder::<Greeter>("greeter")
        .node_from("meddling_router", |meddler: Meddler| {
            Ok(Host::router_with(meddler))
        })
}

#[test]
fn packets_that_it_lets_pass_go_as_at_the_built_in_switch() {
    let traffic = "traffic.t={type: roce, from: host, to: host, pattern: all_to_all, size: 50kB}";
    let built_in = files(&run_once(TWO_LEAVES, &[traffic]));
    for keys in [
        "spares_multiples_of: 2",
        "spares_multiples_of: 1, action: ignore",
    ] {
        let models = format!(
            "topology.models={{leaf: {{model: meddler, params: {{{keys}}}}}, spine: {{model: meddler, params: {{{keys}}}}}}}"
        );
        assert!(
            files(&run_with(&registry(), TWO_LEAVES, &[traffic, &models])) == built_in,
            "{keys}"
        );
    }
}

#[test]
fn one_that_only_forwards_gives_the_results_of_the_built_in_switch() {
    let traffics = [
        "type: roce, cc: dcqcn",
        "type: roce, cc: hpcc",
        "type: ndp",
        "type: tcp, cc: dctcp",
    ];
    for traffic in traffics {
        let traffic = format!("traffic.t={{{traffic}, from: host, to: host0, size: 300kB}}");
        let sets = [
            &traffic,
            "defaults.switch.buffer=1MB",
            "record=[{trace: all}, {pcap: [leaf0, spine0]}]",
        ];
        let models = "topology.models={leaf: {model: meddler}, spine: {model: meddler}}";
        let mut own = files(&run_with(
            &registry(),
            TWO_LEAVES,
            &[&sets[..], &[models]].concat(),
        ));
        let mut built_in = files(&run_once(TWO_LEAVES, &sets));
        for files in [&mut own, &mut built_in] {
            files.retain(|name, _| !name.ends_with(".yaml"));
        }
        assert!(own == built_in && own.len() > 4, "{traffic}");
    }
}

/// Each flow has the first socket of its receiver, and both are from one sender.
const STAR: &str = "
topology: {type: star, hosts: 4, models: {hub: {model: meddler, params: {action: forward}}}}
defaults: {link: {rate: 8Mbps, latency: 1ms}}
traffic:
  t: {type: udp, from: host0, to: host1, rate: 1Mbps, packet_size: 1000B, count: 10}
  u: {type: udp, from: host0, to: host2, rate: 1Mbps, packet_size: 1000B, count: 3, start: 4ms}
";

fn meddle(action: &str, sets: &[&str]) -> Results {
    let action = format!("topology.models.hub.params.action={action}");
    run_with(&registry(), STAR, &[sets, &[&action]].concat())
}

fn delivered(results: &Results) -> [u64; 2] {
    ["t", "u"].map(|name| results.summary.traffic[name].delivered_bytes / 972)
}

#[test]
fn a_rewritten_packet_never_reaches_another_flow() {
    let redirected = meddle("{redirect: 2}", &[]);
    assert_eq!(
        (
            delivered(&redirected),
            redirected.summary.drops["no_socket"]
        ),
        ([0, 3], 10)
    );
    assert_eq!(meddle("{spoof: 3}", &[]).summary.drops["no_socket"], 13);
    assert_eq!(meddle("{redirect: 0}", &[]).summary.drops["no_socket"], 13);
    assert_eq!(meddle("{redirect: 99}", &[]).summary.drops["no_route"], 13);
}

#[test]
fn packets_can_be_copied_marked_and_let_be() {
    let copied = meddle("copy", &[]);
    assert_eq!(
        (
            copied.summary.packets.sent,
            link(&copied, "hub", "host1").packets
        ),
        (26, 20)
    );
    assert_eq!(meddle("ignore", &[]).summary.drops["not_forwarded"], 13);
    let tcp = "traffic.t={type: tcp, cc: dctcp, from: host0, to: host1, size: 1MB}";
    // DCTCP keeps two segments in flight if all are marked, and three and a half fill this path.
    assert!(last_fct(&meddle("mark", &[tcp])) > 1.5 * last_fct(&meddle("forward", &[tcp])));
}

#[test]
fn a_held_packet_is_in_flight_until_it_goes_on_or_its_switch_crashes() {
    let delay = "{delay: 20ms}";
    let latency = meddle(delay, &[]).summary.traffic["t"].latency_s.unwrap();
    assert_near(latency.max, 0.024, 1e-9);
    // Packets reach the hub at 2, 6, 10, 14 and 18ms.
    assert_eq!(
        meddle(delay, &["duration=15.5ms"])
            .summary
            .packets
            .in_flight,
        4
    );
    let crash = "events=[{at: 15.5ms, node: hub, set: {up: false}}, {at: 15.6ms, node: hub, set: {up: true}}]";
    let crashed = meddle(delay, &[crash]);
    assert_eq!(
        (delivered(&crashed), crashed.summary.drops["node_down"]),
        ([8, 1], 4)
    );
}

#[test]
fn pfc_loses_nothing_that_a_forwarder_holds_or_puts_in_another_class() {
    let incast = "
topology: {type: fat_tree, k: 4, models: {edge: {model: meddler}}}
defaults: {link: {rate: 10Gbps, latency: 1us}, switch: {buffer: 500kB, pfc: {classes: [0, 3]}}}
traffic: {t: {type: roce, cc: none, from: host, to: host0, size: 500kB}}
";
    for action in ["{delay: 3us}", "{delay: 200us}", "{class: 3}"] {
        let action = format!("topology.models.edge.params={{action: {action}}}");
        let summary = run_with(&registry(), incast, &[&action]).summary;
        assert_eq!(summary.packets.dropped, 0, "{action}");
        assert_eq!(summary.traffic["t"].completed, 15, "{action}");
    }
    // The pauses that were given for held packets end with them.
    let crash = [
        "topology.models.edge.params={action: {delay: 200us}}",
        "events=[{at: 1ms, node: edge0, set: {up: false}}, {at: 2ms, node: edge0, set: {up: true}}]",
    ];
    let summary = run_with(&registry(), incast, &crash).summary;
    assert_eq!(summary.traffic["t"].completed, 15);
}

#[test]
fn a_misuse_stops_the_run() {
    for (action, expected) in [
        ("discard_twice", "discarded a packet, and had none in hand"),
        ("{ask_of: 99}", "port 99, but has 4 ports"),
        ("{tell: 99}", "node number 99, but there are 5 nodes"),
    ] {
        let action = format!("topology.models.hub.params.action={action}");
        let error = failure_with(&registry(), STAR, &[&action]);
        assert!(error.starts_with("node hub failed at 2ms: "), "{error}");
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_router_can_have_one_and_a_loop_through_it_ends() {
    let text = "
nodes: {a: {model: host}, b: {model: host}, s: {model: switch}, r: {model: meddling_router, params: {action: bounce}}}
defaults: {link: {rate: 1Gbps, latency: 1us}}
links: [{between: [r, b]}, {between: [a, s]}, {between: [s, r]}]
traffic: {t: {type: ping, from: a, to: [b, r], count: 1}}
";
    let summary = run_with(&registry(), text, &[]).summary;
    assert_eq!(
        (summary.drops["hop_limit"], summary.traffic["t"].completed),
        (1, 1)
    );
}

const FAT_TREE: &str = "
duration: 1ms
topology: {type: fat_tree, k: 4, models: {edge: {model: greeter, params: {detour: false}}, core: {model: greeter}}}
defaults: {link: {rate: 10Gbps, latency: 1us}}
";

#[test]
fn forwarders_reach_each_other_across_plain_switches_and_ranks() {
    let results = run_with(&registry(), FAT_TREE, &[]);
    let (_, first) = results.forwarders::<Greeter>().next().unwrap();
    assert_eq!(first.heard.len(), 8 + 4);
    // The neighbours of edges and cores are plain switches.
    assert_eq!(results.summary.drops, [("no_forwarder".into(), 32)].into());
    let make = || try_build_with(&registry(), FAT_TREE, &[]).unwrap();
    assert!(files(&among(3, make).unwrap()) == files(&results));
}

#[test]
fn a_forwarder_hears_of_its_links() {
    let events = "events=[{at: 100us, node: agg1, set: {up: false}}, {at: 200us, node: agg1, set: {up: true}},
        {at: 300us, link: [edge0, agg0], set: {reverse: {up: false}, rate: 1Gbps}}]";
    let results = run_with(&registry(), FAT_TREE, &[events]);
    let (_, first) = results.forwarders::<Greeter>().next().unwrap();
    assert_eq!(
        first.links,
        [
            (Time::from_micros(100), Port(3), false),
            (Time::from_micros(200), Port(3), true)
        ]
    );
}

#[test]
fn a_switchs_own_routes_replace_the_shared_ones_but_not_the_static() {
    let through_agg3 = |route: &str| {
        let sets = [
            "topology.models.edge={model: switch}",
            "topology.models.core={model: switch}",
            "topology.models.agg={model: switch}",
            "traffic={t: {type: udp, from: host4, to: host0, rate: 10Mbps, count: 1, parallel: 20}}",
            "nodes={x: {model: greeter, params: {detour: true}}, source: {model: host}}",
            "links=[{between: [source, x]}, {between: [x, agg0]}, {between: [x, agg3]}]",
            "traffic.t.from=source",
            route,
        ];
        let results = run_with(&registry(), FAT_TREE, &sets);
        assert_eq!(results.summary.traffic["t"].completed, 20);
        link(&results, "x", "agg3").bytes / 1_500
    };
    assert_eq!(
        through_agg3("routing={static: [{at: agg3, to: host0, via: core2}]}"),
        20
    );
    assert_eq!(
        through_agg3("routing={static: [{at: x, to: host0, via: agg0}]}"),
        0
    );
}

/// Notes what becomes of its links.
#[params]
struct Watcher {
    #[serde(skip)]
    changes: Vec<bool>,
}

impl Node for Watcher {
    type Message = ();

    fn on_message(&mut self, (): (), _: &mut Context<Self>) {}

    fn on_link(&mut self, _: Port, is_up: bool, _: &mut Context<Self>) {
        self.changes.push(is_up);
    }

    fn ends(&self) -> bool {
        true
    }
}

#[test]
fn any_node_hears_of_its_links_and_that_alone_prolongs_no_run() {
    let text = "
nodes: {n: {model: watcher, count: 2}}
links: [{name: wire, between: [n0, n1], rate: 1Gbps, latency: 1ms}]
events: [{at: 1s, link: wire, set: {up: false}}, {at: 2s, link: wire, set: {forward: {up: true}}}]
";
    let results = run_with(&Registry::new().node::<Watcher>("watcher"), text, &[]);
    let changes = Vec::from_iter(
        results
            .nodes::<Watcher>()
            .map(|(_, node)| &node.changes[..]),
    );
    assert_eq!(
        (changes, results.end_time()),
        (vec![&[false, true][..], &[false]], Time::ZERO)
    );
}
