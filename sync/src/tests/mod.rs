//! Parallel runs against one engine, and against a plain simulator that shares no code with the kernel.

mod faults;
mod partitions;
mod reference;
mod relay;

use crate::error::RunError;
use crate::run::driver::Run;
use crate::run::{Engines, Options, run};
use paceline_core::network::Placement;
use paceline_core::units::Time;
use proptest::prelude::*;
use relay::{Case, Seen, cases};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Makes engines stall now and then, as if they had lost their cores.
fn stalling(placement: Placement, seed: u64) -> Options {
    let turns = AtomicU64::new(seed);
    let stall =
        move |_| match paceline_core::random::mix(turns.fetch_add(1, Ordering::Relaxed)) % 64 {
            0 => std::thread::sleep(Duration::from_micros(300)),
            1..8 => std::thread::yield_now(),
            _ => {}
        };
    Options {
        engines: Engines::Placed(placement),
        before_steps: Some(Arc::new(stall)),
        ..Options::default()
    }
}

fn seen(case: &Case, managed: bool, options: &Options) -> Seen {
    let mut records = Vec::new();
    let outcome = run(case.network(managed), options, &mut records)
        .unwrap()
        .outcome;
    Seen::of(&outcome, records)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn any_partition_step_and_timing_give_the_results_of_one_engine_and_of_the_reference(
        case in cases(),
        engines in 1..5usize,
        choices in prop::collection::vec(0..60u16, 12),
        step in prop::sample::select(vec![1, 700, 1_000, 40_000, 1_000_000, u64::MAX]),
    ) {
        let alone = seen(&case, false, &Options::engines(1));
        prop_assert_eq!(&alone.history, &reference::simulate(&case));
        prop_assert_eq!(alone.packets.sent, alone.packets.delivered + alone.packets.dropped + alone.packets.in_flight);

        let engine_of = choices[..case.nodes].iter().map(|choice| choice % engines as u16).collect();
        let placement = Placement { engines, engine_of, step: Time::from_picos(step) };
        prop_assert_eq!(&seen(&case, false, &stalling(placement, case.seed)), &alone);
        prop_assert_eq!(&seen(&case, false, &Options::engines(engines)), &alone);
    }

    #[test]
    fn ports_that_decide_at_dequeue_agree_exactly_with_those_that_plan(case in cases()) {
        prop_assert_eq!(seen(&case, true, &Options::engines(2)), seen(&case, false, &Options::engines(1)));
    }
}

#[test]
fn without_the_guard_a_stalled_engine_makes_a_message_late() {
    let case = Case::pair();
    let placement = Placement {
        engines: 2,
        engine_of: vec![0, 1],
        step: Time::NEVER,
    };
    // Engine 0 sends nothing until engine 1 has had two turns, which the guard would not allow.
    let turns = AtomicU64::new(0);
    let stall = move |engine| {
        turns.fetch_add(engine as u64, Ordering::Relaxed);
        while engine == 0 && turns.load(Ordering::Relaxed) < 2 {
            std::thread::yield_now();
        }
    };
    let options = Options {
        before_steps: Some(Arc::new(stall)),
        ..stalling(placement, 0)
    };
    let mut run = Run::new(case.network(false), &options, None).unwrap();
    run.unguarded = true;
    assert!(matches!(
        run.complete(&mut (), None),
        Err(RunError::Late(_))
    ));
}
