//! Runs that fail, are interrupted or move their nodes.

use super::relay::{Case, Seen, Wiring};
use super::{seen, stalling};
use crate::error::RunError;
use crate::run::{Observer, Options, Progress, run};
use paceline_core::engine::Simulation;
use paceline_core::model::{Context, Network, Node};
use paceline_core::network::{Link, Placement, Topology};
use paceline_core::stats::Record;
use paceline_core::units::{Bytes, NodeId, NodeRange, Port, Rate, Time, Timer};

/// Ticks every microsecond, and does something wrong at one of its ticks.
struct Faulty(Time, fn(&mut Context<Self>));

impl Node for Faulty {
    type Message = ();

    fn on_start(&mut self, cx: &mut Context<Self>) {
        cx.set_timer(Timer(0), Time::from_micros(1));
    }

    fn on_message(&mut self, (): (), _: &mut Context<Self>) {}

    fn on_timer(&mut self, _: Timer, cx: &mut Context<Self>) {
        cx.log("tick");
        self.on_start(cx);
        if cx.now() == self.0 {
            self.1(cx);
        }
    }
}

/// Node 2 does wrong first, in the same step as node 0 and long before node 3.
fn failure(fault: fn(&mut Context<Faulty>), engines: usize) -> (String, Vec<Record>) {
    let mut network = Network::new();
    network.duration = Some(Time::from_secs(3_600));
    let at = [57, u32::MAX.into(), 53, 4_000].map(Time::from_micros);
    let nodes = network
        .add_group("n", 4, |index| Faulty(at[index as usize], fault))
        .unwrap();
    network.enable_logs(NodeRange { count: 2, ..nodes });
    for index in 0..3 {
        network
            .link(
                nodes.at(index),
                nodes.at(index + 1),
                Link::new(Rate::from_gbps(1), Time::from_micros(10)),
            )
            .unwrap();
    }
    let mut records = Vec::new();
    let Err(RunError::Model(failure)) = run(network, &Options::engines(engines), &mut records)
    else {
        panic!()
    };
    (failure.to_string(), records)
}

#[test]
fn the_earliest_failure_is_told_with_its_node_and_time_on_any_engines() {
    type Mistake = fn(&mut Context<Faulty>);
    let faults: [(Mistake, &str); 8] = [
        (
            |_| panic!("out of cheese"),
            "out of cheese (panicked at sync/src/tests/faults.rs:",
        ),
        (|cx| cx.fail("two leaders"), "two leaders"),
        (
            |cx| cx.send(Port(7), (), Bytes(1)),
            "it sent through port 7, but has 2 ports",
        ),
        (
            |cx| cx.send_to(NodeId(9), (), Bytes(1)),
            "it sent to node number 9, but there are 4 nodes",
        ),
        (
            |cx| cx.send_to(NodeId(cx.id().0 ^ 2), (), Bytes(1)),
            "it sent to n0, to which it has no link",
        ),
        (
            |cx| cx.set_timer_at(Timer(1), Time::from_micros(3)),
            "it set a timer for 3us, which is in the past",
        ),
        (
            |cx| cx.set_timer(Timer(1), Time::NEVER),
            "simulated time overflowed",
        ),
        (
            |cx| cx.signal(NodeId(0), ()),
            "it sent a signal, but the network has no signal delay",
        ),
    ];
    for (fault, cause) in faults {
        let (message, records) = failure(fault, 1);
        assert!(
            message.starts_with(&format!("node n2 failed at 53us: {cause}")),
            "{message}"
        );
        assert_eq!(records.len(), 2 * 53);
        assert_eq!(failure(fault, 4), (message, records));
    }
}

#[test]
fn a_loop_of_zero_delay_events_is_stopped() {
    struct Spinner;
    impl Node for Spinner {
        type Message = ();

        fn on_start(&mut self, cx: &mut Context<Self>) {
            cx.remind(Time::from_millis(2), ());
        }

        fn on_message(&mut self, (): (), cx: &mut Context<Self>) {
            cx.remind(Time::ZERO, ());
        }
    }
    let mut network = Network::new();
    network.duration = Some(Time::from_secs(1));
    network.add("top", Spinner).unwrap();
    let error = run(network, &Options::default(), &mut ())
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.starts_with("node top failed at 2ms: it is in a loop of zero-delay events"),
        "{error}"
    );
}

fn long_case() -> Case {
    let link = |at| Wiring {
        ends: [at, (at + 1) % 6],
        gbps: 7,
        latency: Time::from_micros(1 + at as u64),
        limit: 4,
    };
    Case {
        nodes: 6,
        links: (0..6).map(link).collect(),
        bursts: 4_000,
        ..Case::pair()
    }
}

#[test]
fn an_interrupted_run_has_the_results_of_a_run_with_that_duration() {
    #[derive(Default)]
    struct Impatient(Time, Vec<Record>);
    impl Observer for Impatient {
        fn on_progress(&mut self, progress: Progress) {
            self.0 = progress.clock;
        }

        fn on_record(&mut self, record: Record, _: &Topology) {
            self.1.push(record);
        }

        fn wants_to_stop(&mut self) -> bool {
            self.0 > Time::from_micros(100)
        }
    }
    let case = Case {
        bursts: u32::MAX,
        ..long_case()
    };
    let mut observer = Impatient::default();
    let placement = Placement {
        engines: 3,
        engine_of: vec![0, 0, 1, 1, 2, 2],
        step: Time::from_nanos(300),
    };
    let outcome = run(case.network(false), &stalling(placement, 1), &mut observer)
        .unwrap()
        .outcome;
    assert!(outcome.interrupted);
    let timed = Case {
        duration: outcome.stopped_at,
        ..case
    };
    assert!(Seen::of(&outcome, observer.1) == seen(&timed, false, &Options::engines(1)));
}

#[test]
fn nodes_move_between_engines_with_their_pending_events() {
    let case = long_case();
    let mut network = case.network(true);
    network.duration = Some(Time::from_millis(3));
    let single = Placement::single(network.topology());
    let mut simulation = Simulation::new(network, single);
    let mut records = Vec::new();
    // Each stage puts all nodes on another engine, with another step, so no batch is needed.
    for (stage, step) in [1_000, 250, 50_000].into_iter().enumerate() {
        let engine_of = vec![stage as u16; case.nodes];
        simulation.rearrange(Placement {
            engines: 3,
            engine_of,
            step: Time::from_nanos(step),
        });
        let engine = &mut simulation.engines()[stage];
        engine.run((stage as u64 + 1) * 1_000_000 / step, u64::MAX);
        records.append(engine.records());
    }
    records.sort_by_key(|record| (record.time, record.node));
    let timed = Case {
        duration: Some(Time::from_millis(3)),
        ..case
    };
    assert!(Seen::of(&simulation.finish(None), records) == seen(&timed, true, &Options::default()));
}
