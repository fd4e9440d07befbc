//! Applications on built-in hosts: clients fetch values from a server over the simulated network's TCP.
//!
//! `cargo run --release --example key_value -- run scenarios/examples/key_value/scenario.yaml`

use paceline::prelude::*;

#[message]
enum Rpc {
    Get { asked: Time },
    Value { asked: Time },
}

/// Answers each request with a value.
#[params]
struct Server {
    /// The size of a value.
    value: Bytes,
}

impl App for Server {
    type Message = Rpc;

    fn on_message(&mut self, client: NodeId, rpc: Rpc, cx: &mut AppContext<Self>) {
        if let Rpc::Get { asked } = rpc {
            cx.send_reliably(client, Rpc::Value { asked }, self.value);
        }
    }
}

/// Asks a server for values at random times.
#[params]
struct Client {
    /// The server's name.
    server: String,
    /// The mean time between two requests.
    every: Time,
}

impl App for Client {
    type Message = Rpc;

    fn on_start(&mut self, cx: &mut AppContext<Self>) {
        let gap = cx.rng().exponential(self.every);
        cx.set_timer(Timer(0), gap);
    }

    fn on_timer(&mut self, _: Timer, cx: &mut AppContext<Self>) {
        cx.send_reliably(
            cx.node(&self.server),
            Rpc::Get { asked: cx.now() },
            Bytes(100),
        );
        cx.count("requests", 1);
        self.on_start(cx);
    }

    fn on_message(&mut self, _: NodeId, rpc: Rpc, cx: &mut AppContext<Self>) {
        if let Rpc::Value { asked } = rpc {
            let waited = cx.now() - asked;
            cx.record("answered_after", waited);
        }
    }
}

fn registry() -> Registry {
    Registry::new()
        .app::<Server>("server")
        .app::<Client>("client")
}

fn main() -> ExitCode {
    Cli::from(registry()).run()
}

#[test]
fn requests_are_answered_no_sooner_than_the_path_allows() {
    let scenario = Scenario::parse(include_str!("scenario.yaml")).unwrap();
    let [one, two] = [1, 2].map(|engines| {
        scenario
            .build(&registry())
            .unwrap()
            .on_engines(engines)
            .run()
            .unwrap()
    });
    assert_eq!(one.summary, two.summary);
    let answers = one.distribution("answered_after_s").unwrap();
    // Six links of 10us there and back, and 20kB at 10Gbps.
    assert!(
        answers.count + 5 > one.counter("requests") && answers.min > 76e-6 && answers.p50 < 200e-6,
        "{answers:?}"
    );
}
