//! A congestion control of one's own, which watches delay in the manner of TCP Vegas.
//!
//! `cargo run --release --example congestion_control -- run scenarios/examples/congestion_control/scenario.yaml`

use paceline::prelude::*;

/// Keeps a set number of its own packets in the bottleneck's queue.
#[params]
#[derive(Clone)]
struct ShortQueue {
    /// How many packets to keep waiting.
    packets: f64,
    #[serde(skip)]
    least_rtt: Option<Time>,
}

impl CongestionControl for ShortQueue {
    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        let Some(rtt) = ack.rtt else { return };
        let least = *self
            .least_rtt
            .insert(self.least_rtt.map_or(rtt, |least| least.min(rtt)));
        if ack.new_round && !ack.recovering {
            let waiting = (window.size / window.segment) as f64
                * (1.0 - least.as_secs_f64() / rtt.as_secs_f64());
            window.size = if waiting < self.packets {
                window.size + window.segment
            } else {
                window.size - window.segment
            };
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.packets >= 2.0, "packets", "be at least 2")
    }
}

fn main() -> ExitCode {
    Cli::new()
        .congestion_control::<ShortQueue>("short_queue")
        .run()
}

#[test]
fn it_fills_the_link_with_the_queue_that_it_was_asked_for() {
    let registry = Registry::new().congestion_control::<ShortQueue>("short_queue");
    let scenario = Scenario::parse(include_str!("scenario.yaml")).unwrap();
    let [one, two] = [1, 2].map(|engines| {
        scenario
            .build(&registry)
            .unwrap()
            .on_engines(engines)
            .run()
            .unwrap()
            .summary
    });
    assert_eq!(one, two);
    // Ten packets take 6ms at 20Mbps, on top of about 41ms.
    let bulk = &one.traffic["bulk"];
    assert!(
        bulk.goodput_bps > 19.4e6 && (0.045..0.049).contains(&bulk.rtt_s.unwrap().mean),
        "{bulk:?}"
    );
}
