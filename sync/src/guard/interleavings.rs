//! Checks the clocks and the hand-off of batches under every interleaving that loom can find.

use super::*;
use loom::sync::Arc;

/// A message for a step, and the engines that it is passed on to from there.
type Relay = (u64, &'static [usize]);

/// A toy engine. Returns the steps that it ran, and panics on a late message.
fn relay(guard: &Guard<Vec<Relay>, ()>, engine: usize, mut pending: Vec<Relay>) -> Vec<u64> {
    let mut ran = Vec::new();
    let mut batches = Vec::new();
    loop {
        let limit = match guard.admit(engine, &mut batches) {
            Admission::Run(limit) => limit,
            Admission::Wait => {
                guard.wait(engine, Duration::ZERO);
                continue;
            }
            Admission::Over => return ran,
        };
        for batch in batches.iter_mut() {
            pending.append(batch);
        }
        pending.sort();
        let (step, onward) = pending.remove(0);
        assert!(
            step < limit && ran.last().is_none_or(|&last| last < step),
            "step {step} came after {ran:?}"
        );
        ran.push(step);
        let mut sent = onward
            .split_first()
            .map(|(&to, rest)| (to, vec![(step + 1, rest)]));
        let next = pending.first().map_or(IDLE, |relay| relay.0);
        guard.publish(
            [NextStep {
                slot: engine,
                step: next,
            }],
            sent.iter_mut().map(|(to, batch)| Delivery {
                to: *to,
                step: step + 1,
                batch,
            }),
            &mut Vec::new(),
        );
    }
}

/// Runs engines that are one step apart, and halts them from outside if `expected` is `None`.
fn check(start: &'static [&'static [Relay]], expected: Option<&'static [&'static [u64]]>) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(if start.len() > 2 { 2 } else { 4 });
    model.check(move || {
        let clocks: Vec<u64> = start
            .iter()
            .map(|pending| pending.first().map_or(IDLE, |relay| relay.0))
            .collect();
        let row = |from| {
            (0..start.len())
                .map(|to| if from == to { IDLE } else { 1 })
                .collect()
        };
        let guard = Arc::new(Guard::new(
            &clocks,
            (0..start.len()).map(row).collect(),
            IDLE,
        ));
        let spawn = |engine: usize| {
            let guard = guard.clone();
            loom::thread::spawn(move || relay(&guard, engine, start[engine].to_vec()))
        };
        let threads: Vec<_> = (0..start.len()).map(spawn).collect();
        if expected.is_none() {
            guard.halt();
        }
        let ran: Vec<_> = threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect();
        assert!(expected.is_none_or(|expected| ran == expected), "{ran:?}");
    });
}

#[test]
fn a_reply_from_an_idle_engine_is_not_jumped_over() {
    check(
        &[&[(0, &[1, 0]), (1_000, &[])], &[]],
        Some(&[&[0, 2, 1_000], &[1]]),
    );
}

#[test]
fn batches_that_cross_in_one_step_both_arrive() {
    check(
        &[&[(0, &[1]), (5, &[])], &[(0, &[0]), (7, &[])]],
        Some(&[&[0, 1, 5], &[0, 1, 7]]),
    );
}

#[test]
fn a_message_in_transit_between_two_engines_holds_back_a_third() {
    check(
        &[&[(0, &[1, 2])], &[], &[(50, &[])]],
        Some(&[&[0], &[1], &[2, 50]]),
    );
}

#[test]
fn an_engine_that_holds_another_back_stops_as_soon_as_that_may_go_on() {
    loom::model(|| {
        let guard = Guard::<(), ()>::new(&[4, 5], vec![vec![IDLE, 1], vec![1, IDLE]], IDLE);
        assert!(matches!(guard.admit(0, &mut Vec::new()), Admission::Run(5)));
    });
}

#[test]
fn a_halt_wakes_every_engine() {
    check(&[&[(0, &[1, 0])], &[(9, &[])]], None);
}
