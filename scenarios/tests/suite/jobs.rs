//! Programs of a user's own, jobs that wait or stall, and flapping links.

use crate::common::*;
use paceline::prelude::*;
use paceline::program::{Operation, Primitive, Sequence, Step};
use paceline::traffic::{JobKeys, TrafficModel, TrafficSetup};
use paceline::{Fault, Nodes, Part, Status};

#[derive(Deserialize, JsonSchema)]
struct Keys {
    ranks: Part<Nodes>,
    mistake: Option<String>,
}

/// Rank 0 sends to rank 1 while it computes, and then all reduce.
#[derive(Deserialize, JsonSchema)]
struct Own(Keys, JobKeys);

impl TrafficModel for Own {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(Keys { ranks, mistake }, keys) = self;
        let program = move |rank, iteration| {
            let compute = Step::Run(Operation::Compute(Time::from_micros(50)));
            let send = |to| Step::Start(Operation::send(to, Bytes(1_000_000)), 0);
            let sum = Step::Run(Operation::collective(Primitive::AllReduce, 0, Bytes(3)));
            Sequence::boxed(match (rank, mistake.as_deref()) {
                (0, Some("nobody")) => vec![send(7)],
                (0, Some("late")) if iteration == 1 => vec![send(2)],
                (0, Some("silent")) => vec![sum],
                (0, _) => vec![send(1), compute, Step::Wait(0), sum],
                (1, _) => vec![Step::Run(Operation::receive(0)), sum],
                _ => vec![sum],
            })
        };
        let mut job = keys.job(setup.hosts(ranks)?, program, setup)?;
        job.iterations = 2;
        keys.flows(job, setup)
    }
}

const OWN: &str = "traffic.t={type: own, ranks: host0..2, transport: {cc: none}}";

fn registry() -> Registry {
    Registry::new().traffic::<Own>("own")
}

#[test]
fn compute_hides_its_part_of_a_send() {
    let results = run_with(&registry(), RACK, &[OWN]);
    let job = results.summary.traffic["t"].iteration.clone().unwrap();
    // The message, its last acknowledgement, and four crossings of the ring.
    let time = 1_048e3 * 80e-12 + 4.1e-6 + 4.0 * 2e-6;
    assert_near(job.time_s.unwrap().mean, time, 0.025);
    assert_near(job.compute_s.unwrap().max, 50e-6, 1e-12);
    assert_near(
        job.exposed_by_kind["messages_s"].mean,
        (87.9e-6 - 50e-6 + 85.9e-6) / 3.0,
        0.03,
    );
    let parts: f64 = job.exposed_by_kind.values().map(|time| time.mean).sum();
    assert_near(job.exposed_s.unwrap().mean, parts, 1e-9);
    let row = &rows(&files(&results)["flows.csv"])[0];
    assert_eq!(
        [&row["status"], &row["size_bytes"], &row["slowdown"]],
        ["completed", "2000000", ""]
    );
}

#[test]
fn a_program_that_can_never_finish_is_named_with_or_without_a_duration() {
    let names = "traffic={t: {}, later: {type: ping, from: host5, to: host6, count: 1, after: t}}";
    for duration in ["seed=1", "duration=1s"] {
        let results = run_with(
            &registry(),
            RACK,
            &[names, OWN, "traffic.t.mistake=silent", duration],
        );
        let stalls = results.stalls().unwrap();
        assert!(stalls.starts_with("3 ranks stalled"), "{stalls}");
        assert!(
            stalls
                .contains("rank 1 of `t`, on host1, waits for a receive from rank 0 with any tag")
        );
        assert!(stalls.contains("rank 2 of `t`, on host2, waits for an all-reduce of 3B"));
        assert!(results.flows().all(|flow| flow.status == Status::Stalled));
    }
    let cut_short = run_with(&registry(), RACK, &[OWN, "duration=60us"]);
    assert!(cut_short.stalls().is_none() && cut_short.to_string().contains("none was measured"));
}

#[test]
fn mistakes_of_programs_name_the_rank_and_the_operation() {
    let failure = |mistake| {
        failure_with(
            &registry(),
            RACK,
            &[OWN, &format!("traffic.t.mistake={mistake}")],
        )
    };
    assert!(
        failure("nobody")
            .contains("rank 0 cannot do a send of 1MB to rank 7 with tag 0: the last rank is 2")
    );
    assert!(failure("late").contains("rank 0 sends to rank 2 on a connection that"));
}

#[test]
fn jobs_and_flows_come_after_each_other() {
    let sets = [
        "signal_delay=2us",
        "traffic={first: {type: udp, from: host8, to: host9, rate: 1Gbps, count: 1, start: 100us}, job: {}, last: {}}",
        "traffic.job={type: training, ranks: host0, layers: 1, hidden: 8, sequence: 8, forward: 1ms, start: 5us, after: first}",
        "traffic.last={type: udp, from: host8, to: host9, rate: 1Gbps, count: 1, after: job}",
    ];
    let results = run(RACK, &sets);
    let start = results.flows().last().unwrap().start.unwrap();
    assert_eq!(start, Time::from_micros(100 + 2 + 5 + 3_000 + 2));
    assert_eq!(
        results.summary.traffic["job"]
            .iteration
            .clone()
            .unwrap()
            .time_s
            .unwrap()
            .max,
        3e-3
    );
}

#[test]
fn a_job_outlives_a_crash_and_stalls_on_a_host_that_stays_down() {
    let sum = "traffic.t={type: all_reduce, ranks: host, size: 160kB, repeats: 3, compute: 100us}";
    let crash = "{at: 80us, node: host3, set: {up: false}}";
    let back = format!("events=[{crash}, {{at: 500us, node: host3, set: {{up: true}}}}]");
    let results = run(RACK, &[sum, &back]);
    assert_eq!(
        results.summary.traffic["t"].delivered_bytes,
        3 * 30 * 160_000
    );
    let gone = run(RACK, &[sum, &format!("events=[{crash}]")]);
    assert!(
        gone.stalls()
            .unwrap()
            .contains("rank 3 of `t`, on host3, which is down")
    );
}

#[test]
fn a_flapping_link_loses_what_is_sent_while_it_is_down() {
    let stream = "traffic.t={type: udp, from: a, to: b, rate: 800kbps, packet_size: 1000B, start: 5ms, count: 100}";
    let lost = |flap: &str| {
        let events =
            format!("events=[{{at: 100ms, link: wire, flap: {{down: 20ms, up: 80ms{flap}}}}}]");
        run(PAIR, &[stream, &events, "duration=1s"])
            .summary
            .packets
            .dropped
    };
    assert_eq!([lost(", count: 3"), lost("")], [6, 18]);
    let endless = "events=[{at: 1s, link: wire, flap: {down: 1ms, up: 1ms}}]";
    assert!(error(PAIR, &[endless]).contains("`count` must"));
    assert!(error(PAIR, &[endless, "duration=1h"]).contains("the limit is 100000"));
}
