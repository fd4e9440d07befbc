//! PHOLD, the usual benchmark of parallel simulators: each event causes one more, here or elsewhere.
//!
//! `cargo run --release --example phold -- run scenarios/examples/phold/scenario.yaml`

use paceline::prelude::*;

/// Holds one event at the start, and passes on each that it gets.
#[params]
struct Phold {
    /// The share of events that go to a random node, with the cloud's latency.
    remote: Fraction,
    /// The others come back to this node after this time, plus an exponential time with the same mean.
    hold: Time,
}

impl Phold {
    fn keep(&self, cx: &mut Context<Self>) {
        let delay = self.hold + cx.rng().exponential(self.hold);
        cx.remind(delay, ());
    }
}

impl Node for Phold {
    type Message = ();

    fn on_start(&mut self, cx: &mut Context<Self>) {
        self.keep(cx);
    }

    fn on_message(&mut self, (): (), cx: &mut Context<Self>) {
        cx.count("events", 1);
        if cx.rng().chance(self.remote) {
            let ports = cx.port_count();
            let port = cx.rng().below(ports.into());
            cx.send(Port(port as u32), (), Bytes(0));
        } else {
            self.keep(cx);
        }
    }
}

fn main() -> ExitCode {
    Cli::new().node::<Phold>("phold").run()
}

#[test]
fn each_chain_has_an_event_every_two_microseconds() {
    let scenario = Scenario::parse(include_str!("scenario.yaml"))
        .unwrap()
        .set("duration=400us")
        .unwrap();
    let registry = Registry::new().node::<Phold>("phold");
    let [one, two] = [1, 2].map(|engines| {
        scenario
            .build(&registry)
            .unwrap()
            .on_engines(engines)
            .run()
            .unwrap()
    });
    assert_eq!(one.summary, two.summary);
    assert!(
        one.counter("events").abs_diff(1_024 * 200) < 1_500
            && one.summary.packets.sent.abs_diff(1_024 * 50) < 1_000
    );
}
