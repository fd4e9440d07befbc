//! What a host does about the mistakes of a user's transport.

use crate::common::*;
use paceline::prelude::*;

#[params]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Mistake {
    None,
    NoDelivery,
    DoubleDelivery,
    NoCompletion,
    EmptyPackets,
    EmptyFraming,
    PanicInOpen,
}

/// Sends packets of 1,000 bytes for as long as its host takes them.
#[params]
#[derive(Clone)]
struct Greedy {
    mistake: Mistake,
    #[serde(skip)]
    packets_left: u64,
}

impl Endpoint for Greedy {
    type Header = ();

    fn on_start(&mut self, io: &mut Io) {
        let size = match self.mistake {
            Mistake::EmptyPackets => Bytes(0),
            _ => Bytes(1_000),
        };
        while self.packets_left > 0 && io.try_send(size, Ecn::NotCapable, || ()) {
            self.packets_left -= 1;
        }
        if self.packets_left == 0 {
            io.finish_sending(false);
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        self.on_start(io);
    }

    fn on_packet(&mut self, (): (), _: Envelope, io: &mut Io) {
        match self.mistake {
            Mistake::NoDelivery => {}
            Mistake::DoubleDelivery => io.deliver(Bytes(2_000)),
            _ => io.deliver(Bytes(1_000)),
        }
        self.packets_left -= 1;
        if self.packets_left == 0 && self.mistake != Mistake::NoCompletion {
            io.complete();
        }
    }
}

impl Transport for Greedy {
    fn open(&self, flow: &Flow, _: End, _: Stream) -> Box<dyn AnyEndpoint> {
        assert!(self.mistake != Mistake::PanicInOpen, "not today");
        Box::new(Self {
            packets_left: flow.size.map_or(u64::MAX, |size| size.0 / 1_000),
            ..*self
        })
    }

    fn framing(&self) -> Option<Framing> {
        (self.mistake == Mistake::EmptyFraming).then_some(Framing {
            payload: Bytes(0),
            headers: Bytes(0),
        })
    }
}

const PAIR: &str = "
nodes: {a: {model: host}, b: {model: host}}
links: [{between: [a, b], rate: 8Mbps, latency: 1ms}]
traffic: {t: {type: greedy, from: a, to: b, size: 20kB, mistake: none}}
";

fn registry() -> Registry {
    Registry::new().protocol::<Greedy>("greedy")
}

#[test]
fn a_mistake_that_would_give_wrong_figures_stops_the_run() {
    // Twenty packets, the latency, and the host's noise of less than one packet.
    assert!((0.021..0.022).contains(&last_fct(&run_with(&registry(), PAIR, &[]))));
    for (mistake, expected) in [
        ("no_delivery", "a flow of 20kB, and has delivered 0B"),
        ("double_delivery", "more payload than its packets could"),
        ("empty_packets", "a packet's size must be above zero"),
        ("empty_framing", "packets without any payload"),
        ("panic_in_open", "could not open an endpoint: not today"),
    ] {
        let mistake = format!("traffic.t.mistake={mistake}");
        let error = failure_with(&registry(), PAIR, &[&mistake]);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_receiver_that_forgets_to_complete_is_pointed_out() {
    let results = run_with(&registry(), PAIR, &["traffic.t.mistake=no_completion"]);
    let stalls = results.stalls().unwrap();
    assert!(stalls.contains("never called `complete`"), "{stalls}");
}

#[test]
fn a_sender_without_a_route_is_still_held_to_its_links_rate() {
    let endless = [
        "duration=100ms",
        "traffic.t={type: greedy, from: a, to: b, mistake: none}",
        "events=[{at: 0ms, partition: [[a]]}]",
    ];
    let packets = run_with(&registry(), PAIR, &endless).summary.packets;
    // Two may count against the socket at a time, each for the millisecond that it would take.
    assert_eq!((packets.sent, packets.dropped), (200, 200));
}
