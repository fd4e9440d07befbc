//! A queue discipline of one's own: it drops the oldest packet in place of the newest.
//!
//! `cargo run --release --example queue -- run scenarios/examples/queue/scenario.yaml`

use paceline::prelude::*;
use std::collections::VecDeque;

/// First in, first out; when it is full, the packet at the front is dropped.
#[params]
struct DropFront {
    /// The most that may wait.
    limit: Amount,
    #[serde(skip)]
    frames: VecDeque<Frame>,
}

impl Queue for DropFront {
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        while cx.would_exceed(self.limit, frame.size()) {
            match self.frames.pop_front() {
                Some(oldest) => cx.drop(oldest, "dropped_at_front"),
                None => return cx.drop(frame, Fifo::FULL),
            }
        }
        self.frames.push_back(frame);
    }

    fn dequeue(&mut self, _: &mut QueueContext) -> Option<Frame> {
        self.frames.pop_front()
    }
}

fn main() -> ExitCode {
    Cli::new().queue::<DropFront>("drop_front").run()
}

#[test]
fn at_twice_the_rate_packets_wait_half_as_long_as_in_a_fifo() {
    let latency = |queue: &str, engines| {
        let scenario = Scenario::parse(include_str!("scenario.yaml"))
            .unwrap()
            .set(&format!("links.0.queue.type={queue}"));
        let experiment = scenario
            .unwrap()
            .build(&Registry::new().queue::<DropFront>("drop_front"))
            .unwrap();
        experiment
            .on_engines(engines)
            .run()
            .unwrap()
            .summary
            .traffic["video"]
            .latency_s
            .unwrap()
            .mean
    };
    // Each packet takes 1ms. Here it moves up a place at each arrival, and in a FIFO at each departure.
    assert!(
        (latency("drop_front", 1) - 0.052).abs() < 1e-3
            && (latency("fifo", 1) - 0.102).abs() < 1e-3
    );
    assert_eq!(latency("drop_front", 1), latency("drop_front", 2));
}
