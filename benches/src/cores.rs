//! What it costs one core to read what another has written.

use crate::measure::median;
use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

const PASSES: u64 = 200_000;
/// So many are timed together. The median leaves out the times when both threads had one core.
const LAP: u64 = 1_000;
/// About as many events as a batch has.
const BURST: usize = 256;

#[derive(Default)]
#[repr(align(64))]
struct Line(AtomicU64);

/// The seconds that a cache line takes from one core to another.
pub struct Transfers {
    pub alone_s: f64,
    /// For each further line that is read with it.
    pub in_burst_s: f64,
}

impl Transfers {
    pub fn measure() -> Self {
        let alone_s = seconds_for_a_pass(0);
        Self {
            alone_s,
            in_burst_s: (seconds_for_a_pass(BURST) - alone_s).max(0.0) / BURST as f64,
        }
    }
}

/// Two threads take turns to rewrite so many lines.
fn seconds_for_a_pass(lines: usize) -> f64 {
    let turn = Box::<Line>::default();
    let lines = Vec::from_iter((0..lines).map(|_| Line::default()));
    let take_turns = |first: u64| {
        let mut marks = Vec::new();
        for pass in (first..PASSES).step_by(2) {
            marks.extend((pass % LAP == first).then(Instant::now));
            while turn.0.load(Acquire) != pass {
                spin_loop();
            }
            for Line(word) in &lines {
                word.store(black_box(word.load(Relaxed)) + 1, Relaxed);
            }
            turn.0.store(pass + 1, Release);
        }
        marks
    };
    let marks = std::thread::scope(|scope| {
        scope.spawn(|| take_turns(1));
        take_turns(0)
    });
    let laps = marks
        .array_windows()
        .map(|&[start, end]| (end - start).as_secs_f64());
    median(laps) / LAP as f64
}
