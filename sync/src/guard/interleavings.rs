//! Checks the clocks, the floor and the hand-off of batches under the interleavings and reorderings that loom finds.

use super::*;
use loom::sync::Arc;
use std::time::Duration;

/// For each number of preemptions, unless `LOOM_MAX_PERMUTATIONS` gives another. Some cases have far more.
const MOST_RUNS: usize = 100_000;

/// A message for a step, and the engines that it is passed on to from there.
type Relay = (u64, &'static [usize]);

/// A toy engine. Returns the steps that it ran, and panics on a late message.
fn relay(guard: &Guard<Relay, ()>, engine: usize, mut pending: Vec<Relay>) -> Vec<u64> {
    let mut ran = Vec::new();
    loop {
        let limit = match guard.admit(engine, &mut pending) {
            Admission::Run(limit) => limit,
            Admission::Wait => {
                guard.begin_wait(engine).wait(Duration::ZERO);
                continue;
            }
            Admission::Over => return ran,
        };
        pending.sort();
        let (step, onward) = pending.remove(0);
        assert!(
            step < limit && ran.last().is_none_or(|&last| last < step),
            "step {step} came after {ran:?}"
        );
        ran.push(step);
        let sent = onward.split_first().map(|(&to, rest)| Delivery {
            to,
            step: step + 1,
            batch: (step + 1, rest),
        });
        let next_step = pending.first().map_or(IDLE, |relay| relay.0);
        guard.publish(engine, next_step, sent, &mut Vec::new());
    }
}

/// Engines in a line, each one step from the next.
fn line(next_steps: &[u64], end: u64) -> Guard<Relay, ()> {
    let both_ways = |engine| [(engine - 1, engine), (engine, engine - 1)];
    let channel = |(from, to)| Channel {
        from,
        to,
        lookahead: 1,
    };
    let channels = Vec::from_iter((1..next_steps.len()).flat_map(both_ways).map(channel));
    Guard::new(next_steps, &channels, lead_for(&channels), end)
}

/// Runs such engines while `interfere` is called from outside, and checks the steps that they ran.
fn check(
    start: &'static [&'static [Relay]],
    interfere: fn(&Guard<Relay, ()>),
    is_right: fn(&[Vec<u64>]) -> bool,
) {
    let run = move || {
        let first_step = |pending: &&[Relay]| pending.first().map_or(IDLE, |relay| relay.0);
        let guard = Arc::new(line(&Vec::from_iter(start.iter().map(first_step)), IDLE));
        let spawn = |engine: usize| {
            let guard = guard.clone();
            loom::thread::spawn(move || relay(&guard, engine, start[engine].to_vec()))
        };
        let threads = Vec::from_iter((0..start.len()).map(spawn));
        interfere(&guard);
        let ran = Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()));
        assert!(is_right(&ran), "{ran:?}");
    };
    for preemptions in 0..=2 {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(preemptions);
        model.max_branches = 10_000;
        model.max_permutations.get_or_insert(MOST_RUNS);
        model.check(run);
    }
}

#[test]
fn a_reply_from_an_idle_engine_is_not_jumped_over() {
    check(
        &[&[(0, &[1, 0]), (1_000, &[])], &[]],
        |_| {},
        |ran| ran == [&[0, 2, 1_000][..], &[1]],
    );
}

#[test]
fn batches_that_cross_in_one_step_both_arrive() {
    check(
        &[&[(0, &[1]), (5, &[])], &[(0, &[0])]],
        |_| {},
        |ran| ran == [&[0, 1, 5][..], &[0, 1]],
    );
}

#[test]
fn a_message_in_transit_between_two_engines_holds_back_a_third() {
    check(
        &[&[(0, &[1, 2])], &[], &[(50, &[])]],
        |_| {},
        |ran| ran == [&[0][..], &[1], &[2, 50]],
    );
}

#[test]
fn an_engine_that_holds_another_back_stops_as_soon_as_that_may_go_on() {
    loom::model(|| {
        let channels = [(0, 1), (1, 0)].map(|(from, to)| Channel {
            from,
            to,
            lookahead: 3,
        });
        let guard = Guard::<(), ()>::new(&[4, 7], &channels, IDLE, IDLE);
        assert!(matches!(guard.admit(0, &mut Vec::new()), Admission::Run(5)));
    });
}

#[test]
fn a_halt_wakes_every_engine() {
    check(&[&[(0, &[1])], &[(9, &[])]], Guard::halt, |_| true);
}

#[test]
fn after_a_failure_every_engine_finishes_its_step() {
    check(
        &[&[(0, &[1])], &[(9, &[])]],
        |guard| guard.fail_in(1),
        |ran| ran[1].first() == Some(&1),
    );
}
