//! Applications on built-in hosts.

use crate::common::*;
use crate::repeatable::{networks, options};
use paceline::prelude::*;
use proptest::prelude::*;

/// Sends numbered messages to another node, one each millisecond, and keeps the numbers that it gets.
#[params]
struct Counter {
    to: Option<String>,
    count: u64,
    #[serde(default)]
    datagrams: bool,
    #[serde(skip)]
    sent: u64,
    #[serde(skip)]
    got: Vec<(NodeId, u64)>,
}

impl App for Counter {
    type Message = (u64, String);

    fn on_start(&mut self, cx: &mut AppContext<Self>) {
        if self.sent < self.count {
            cx.set_timer(Timer(3), Time::from_millis(1));
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut AppContext<Self>) {
        assert_eq!(timer, Timer(3));
        let to = self.to.as_ref().map_or_else(
            || cx.group().at((cx.index() + 3) % cx.group().count),
            |name| cx.node(name),
        );
        let message = (self.sent, cx.name().to_string());
        let size = Bytes(self.sent % 5 * 900);
        if self.datagrams {
            cx.send_datagram(to, message, size)
        } else {
            cx.send_reliably(to, message, size)
        }
        self.sent += 1;
        self.on_start(cx);
    }

    fn on_message(
        &mut self,
        from: NodeId,
        (number, name): (u64, String),
        cx: &mut AppContext<Self>,
    ) {
        assert_eq!(name, cx.name_of(from).to_string());
        self.got.push((from, number));
    }

    fn on_broken(&mut self, _: NodeId, cx: &mut AppContext<Self>) {
        cx.count("broken", 1);
    }

    fn ends(&self) -> bool {
        true
    }
}

fn registry() -> Registry {
    Registry::new()
        .app::<Counter>("counter")
        .node_from("routing_counter", |app: Counter| {
            Ok(Host::router().with_app(app))
        })
}

const STAR: &str = "
defaults: {link: {rate: 1Gbps, latency: 100us}}
nodes:
  a: {model: counter, params: {to: b, count: 100}}
  b: {model: counter, params: {count: 0}}
  hub: {model: switch}
links: [{between: [[a, b], hub]}]
";

fn received(results: &Results, node: usize) -> Vec<u64> {
    results
        .apps::<Counter>()
        .nth(node)
        .unwrap()
        .1
        .got
        .iter()
        .map(|&(_, number)| number)
        .collect()
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn reliable_messages_arrive_once_each_and_in_order(network in networks(), options in options()) {
        let sets = ["nodes.r.model=routing_counter", "nodes.r.params={count: 60}"];
        let results = same_with(|| try_build_with(&registry(), &network, &sets).unwrap(), options);
        for node in 0..6 {
            prop_assert_eq!(received(&results, node), Vec::from_iter(0..60));
        }
    }
}

#[test]
fn datagrams_cross_the_network_and_can_be_lost() {
    let datagrams = |set| run_with(&registry(), STAR, &["nodes.a.params.datagrams=true", set]);
    let clean = datagrams("seed=1");
    assert_eq!(
        (received(&clean, 1).len(), link(&clean, "hub", "b").bytes),
        (100, 100 * (1_800 + 28))
    );
    let lossy = datagrams("defaults.link.loss=20%");
    assert_eq!(
        received(&lossy, 1).len() as u64,
        100 - lossy.summary.drops["link_loss"]
    );
    assert_eq!(
        datagrams("nodes.b={model: host}").summary.drops["no_application"],
        100
    );
    assert_eq!(received(&datagrams("nodes.a.params.to=a"), 0).len(), 100);
}

#[test]
fn messages_wait_out_a_partition_between_hosts() {
    let results = run_with(
        &registry(),
        STAR,
        &["events=[{at: 20ms, partition: [a, b]}, {at: 2s, heal: true}]"],
    );
    assert!(results.summary.drops["partition"] > 0 && results.end_time() > Time::from_secs(2));
    assert_eq!(received(&results, 1), Vec::from_iter(0..100));
}

#[test]
fn a_restart_breaks_the_connection_and_the_next_message_opens_another() {
    let restart = |node| {
        format!(
            "events=[{{at: 20.5ms, node: {node}, set: {{up: false}}}}, {{at: 20.6ms, node: {node}, set: {{up: true}}}}]"
        )
    };
    let results = run_with(&registry(), STAR, &[&restart("b")]);
    assert_eq!(
        (results.counter("broken"), received(&results, 1)),
        (1, Vec::from_iter(21..100))
    );
    let results = run_with(&registry(), STAR, &[&restart("a")]);
    assert_eq!(received(&results, 1), Vec::from_iter((0..20).chain(0..100)));
}

#[test]
fn sending_to_what_is_not_a_host_fails_the_run() {
    for (to, cause) in [
        ("hub", "it sent to hub, which is not a host"),
        ("c", "there is no node called `c`"),
    ] {
        let experiment =
            try_build_with(&registry(), STAR, &[&format!("nodes.a.params.to={to}")]).unwrap();
        let error = experiment.run().err().unwrap().to_string();
        assert!(
            error.starts_with(&format!("node a failed at 1ms: {cause}")),
            "{error}"
        );
    }
}
