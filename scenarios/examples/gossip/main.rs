//! A rumour spreads by gossip. This program is the whole `sim` command, with one more model.

use paceline::prelude::*;

#[message]
#[derive(Clone, Copy)]
struct Rumour {
    born: Time,
}

/// Passes a rumour to a few others the first time that it hears it.
#[params]
struct Gossip {
    /// How many others to tell.
    fanout: usize,
    #[serde(skip)]
    heard: bool,
}

impl Node for Gossip {
    type Message = Rumour;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        if cx.id() == NodeId(0) {
            self.on_message(Rumour { born: cx.now() }, cx);
        }
    }

    fn on_message(&mut self, rumour: Rumour, cx: &mut Context<Self>) {
        if !std::mem::replace(&mut self.heard, true) {
            cx.log("heard the rumour");
            cx.record("heard_after", cx.now() - rumour.born);
            for port in cx.random_ports(self.fanout) {
                cx.send(port, rumour, Bytes(200));
            }
        }
    }
}

fn main() -> ExitCode {
    Cli::new().node::<Gossip>("gossip").run()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_passes_the_rumour_on_only_once() {
        let mut bench = TestBench::new(
            Gossip {
                fanout: 3,
                heard: false,
            },
            8,
        );
        assert_eq!(bench.sent().len(), 3);
        bench.advance(Time::from_millis(5));
        bench.deliver(Port(0), Rumour { born: Time::ZERO });
        assert!(bench.sent().is_empty());
    }

    #[test]
    fn most_nodes_hear_it_and_the_engines_change_nothing() {
        let scenario = Scenario::parse(include_str!("scenario.yaml")).unwrap();
        let registry = Registry::new().node::<Gossip>("gossip");
        let [one, two] = [1, 2].map(|engines| {
            scenario
                .build(&registry)
                .unwrap()
                .on_engines(engines)
                .run()
                .unwrap()
        });
        assert_eq!(one.summary, two.summary);
        assert!(one.distribution("heard_after_s").unwrap().count > 950);
    }
}
