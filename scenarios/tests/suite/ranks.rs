//! Runs that several ranks make together: over channels, and with the feature `mpi` under `mpirun`.

use crate::common::*;
use crate::repeatable::{TRAFFIC, networks};
use paceline::engines::{Progress, Ranks, RunError};
use paceline::{Experiment, Observer, Results, Time};
use proptest::prelude::*;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// A rank that is a thread. Now and then it overlooks a message, as a slow network would.
struct Local<'a> {
    rank: usize,
    /// By receiver and sender.
    mail: &'a [Vec<Mutex<VecDeque<Vec<u8>>>>],
    polls: u64,
}

impl Ranks for Local<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.mail.len()
    }

    fn send(&mut self, to: usize, message: Vec<u8>) {
        self.mail[to][self.rank].lock().unwrap().push_back(message);
    }

    fn try_receive(&mut self, from: usize) -> Option<Vec<u8>> {
        self.polls += 1;
        let is_heard = !paceline::random::mix(self.polls / 16 + from as u64).is_multiple_of(3);
        is_heard
            .then(|| self.mail[self.rank][from].lock().unwrap().pop_front())
            .flatten()
    }
}

pub fn among(ranks: usize, make: impl Fn() -> Experiment + Sync) -> Result<Results, RunError> {
    observed_among(ranks, make, |_| ())
}

fn observed_among<O: Observer>(
    ranks: usize,
    make: impl Fn() -> Experiment + Sync,
    observer_of: impl Fn(usize) -> O + Sync,
) -> Result<Results, RunError> {
    let mail =
        &Vec::from_iter((0..ranks).map(|_| Vec::from_iter((0..ranks).map(|_| Mutex::default()))));
    let part = &|rank| {
        make().run_among(
            &mut Local {
                rank,
                mail,
                polls: 0,
            },
            &mut observer_of(rank),
        )
    };
    std::thread::scope(|scope| {
        for rank in 1..ranks {
            _ = scope.spawn(move || part(rank).is_ok());
        }
        part(0).map(Option::unwrap)
    })
}

const TROUBLE: &str = "
events: [{at: 20ms, link: [r0, r1], set: {up: false}}, {at: 30ms, node: r3, set: {up: false}}]
record: [{queue: all, every: 10ms}, {pcap: [r1, r2]}, {goodput: reno}]
";

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn ranks_give_the_results_of_one_engine(network in networks(), ranks in 2..5usize, engines in 1..3usize) {
        let make = || build(&[&network, TRAFFIC, TROUBLE].concat(), &[]);
        prop_assert!(files(&among(ranks, || make().on_engines(engines)).unwrap()) == files(&make().run().unwrap()));
    }
}

#[test]
fn ranks_agree_on_pauses_and_on_flows_that_wait() {
    for text in [RACK, include_str!("../../examples/all_reduce.yaml")] {
        assert!(files(&among(3, || build(text, &[])).unwrap()) == files(&run_once(text, &[])));
    }
}

/// Interrupts a run on one rank, once rank 0 has seen it get under way.
struct Impatient<'a> {
    is_under_way: &'a AtomicBool,
    interrupts: bool,
}

impl Observer for Impatient<'_> {
    fn on_progress(&mut self, progress: Progress) {
        if progress.clock > Time::from_millis(200) {
            self.is_under_way.store(true, Ordering::Relaxed);
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.interrupts && self.is_under_way.load(Ordering::Relaxed)
    }
}

#[test]
fn an_interrupt_on_any_rank_gives_the_results_of_a_run_with_that_duration() {
    for (interrupting, engines) in [(0, 1), (1, 2), (2, 1)] {
        let is_under_way = &AtomicBool::new(false);
        let make = || build(DUMBBELL, &["topology.pairs=4", "duration=100d"]).on_engines(engines);
        let cut = observed_among(3, make, |rank| Impatient {
            is_under_way,
            interrupts: rank == interrupting,
        });
        let cut = cut.unwrap();
        assert!(cut.summary.interrupted);
        let duration = format!("duration={}ps", cut.end_time().as_picos());
        let whole = run_once(DUMBBELL, &["topology.pairs=4", &duration]);
        assert_same_up_to_the_interrupt(&files(&cut), &files(&whole));
    }
}

/// In one step, each host sends the other 100,000 packets, which are about 5MB between ranks.
const FLOOD: &str = "
nodes: {a: {model: host, engine: 0}, b: {model: host, engine: 1}}
links: [{between: [a, b], rate: 100Gbps, latency: 1s}]
traffic:
  there: {type: udp, from: a, to: b, rate: 10Gbps, packet_size: 1000B, count: 100000}
  back: {type: udp, from: b, to: a, rate: 10Gbps, packet_size: 1000B, count: 100000}
";

#[test]
fn huge_batches_pass_in_both_directions_at_once() {
    assert!(files(&among(2, || build(FLOOD, &[])).unwrap()) == files(&run_once(FLOOD, &[])));
}

#[cfg(feature = "mpi")]
mod launched {
    use super::*;
    use std::path::Path;
    use std::process::{Command, Stdio};

    const SIM: &str = env!("CARGO_BIN_EXE_sim");

    /// The ranks talk through shared memory alone.
    fn mpirun(folder: &Path, arguments: &str) -> Command {
        let mut command = Command::new("mpirun");
        command.current_dir(folder).args([
            "--oversubscribe",
            "--allow-run-as-root",
            "--mca",
            "btl",
            "self,vader",
        ]);
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    /// The id of a process, from the file that it was written to.
    fn process_in(file: &Path) -> u32 {
        std::fs::read_to_string(file)
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }

    #[test]
    #[ignore = "needs `cargo build --examples`"]
    fn one_two_and_three_ranks_give_the_results_of_one_engine() {
        let gossip = example_program("gossip");
        let cases = [
            (SIM.into(), "backbone_failure.yaml"),
            (SIM.into(), "fat_tree.yaml"),
            (gossip, "gossip/scenario.yaml"),
        ];
        for (program, scenario) in cases {
            let folder = tempfile::tempdir().unwrap();
            let scenario = example(scenario);
            let mut alone = Command::new(&program);
            ending(alone.current_dir(&folder).arg("run").arg(&scenario).args([
                "--engines",
                "1",
                "--out",
                "0",
            ]));
            for ranks in 1..=3 {
                let arguments = format!("-np {ranks} {program:?} run {scenario:?} --out {ranks}");
                let (status, _, errors) = ending(&mut mpirun(folder.path(), &arguments));
                assert_eq!(status, 0, "{errors}");
                assert!(
                    files_in(&folder.path().join(ranks.to_string()))
                        == files_in(&folder.path().join("0"))
                );
            }
        }
    }

    #[test]
    fn huge_batches_pass_through_mpi_in_both_directions_at_once() {
        let (folder, _) = file("s.yaml", FLOOD);
        let folder = folder.path();
        // Four times the packets are more than MPI may hold for one receiver.
        let sets = "--set traffic.there.count=400000 --set traffic.back.count=400000";
        let arguments = format!("--timeout 100 -np 2 {SIM:?} run s.yaml {sets} --out ranks");
        let (status, _, errors) = ending(&mut mpirun(folder, &arguments));
        assert_eq!(status, 0, "{errors}");
        sim(folder, &format!("run s.yaml {sets} --engines 1 --out one"));
        assert!(files_in(&folder.join("ranks")) == files_in(&folder.join("one")));
    }

    #[test]
    fn a_signal_to_the_launcher_or_to_ranks_gives_the_results_of_a_run_with_that_duration() {
        let cases = [
            ("INT", &["launcher"][..]),
            ("INT", &["rank0", "rank1"]),
            ("TERM", &["rank0", "rank1"]),
            ("TERM", &["rank1"]),
        ];
        for (name, receivers) in cases {
            let scenario =
                format!("{DUMBBELL}duration: 100d\nrecord: [{{queue: all, every: 100ms}}]");
            let (folder, _) = file("s.yaml", scenario);
            let folder = folder.path();
            let rank =
                format!("echo $$ > rank$OMPI_COMM_WORLD_RANK; exec {SIM:?} run s.yaml --out cut");
            let arguments = format!("--mca odls_base_sigkill_timeout 3 -np 2 sh -c '{rank}'");
            let mut job = mpirun(folder, &arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            std::fs::write(folder.join("launcher"), job.id().to_string()).unwrap();
            wait_until(|| is_recording(&folder.join("cut")));
            for receiver in receivers {
                signal(process_in(&folder.join(receiver)), name);
            }
            assert!(!job.wait().unwrap().success());

            let summary = json(folder.join("cut/summary.json"));
            assert!(summary["interrupted"] == true);
            let duration = format!("duration={}s", summary["end_time_s"]);
            sim(
                folder,
                &format!("run s.yaml --set {duration} --engines 1 --out whole"),
            );
            let [cut, whole] = ["cut", "whole"].map(|name| files_in(&folder.join(name)));
            assert_same_up_to_the_interrupt(&cut, &whole);
        }
    }

    #[test]
    fn ranks_with_different_scenarios_end_the_job() {
        let (folder, _) = file("s.yaml", PAIR);
        for (other, cause) in [
            ("s.yaml --seed 2", "rank 1 was given a different scenario"),
            ("x.yaml", "on rank 1: cannot read"),
        ] {
            let arguments =
                format!("-np 1 {SIM:?} run s.yaml --out out : -np 1 {SIM:?} run {other}");
            let (status, _, errors) = ending(&mut mpirun(folder.path(), &arguments));
            assert!(
                status == 2 && errors.contains(cause) && !folder.path().join("out").exists(),
                "{errors}"
            );
        }
    }

    #[test]
    fn a_rank_that_dies_ends_the_job_and_leaves_no_results() {
        let (folder, _) = file("s.yaml", format!("{DUMBBELL}duration: 100d"));
        let folder = folder.path();
        let doomed = format!("sh -c 'echo $$ > process; exec {SIM:?} run s.yaml'");
        let mut job = mpirun(
            folder,
            &format!("-np 1 {SIM:?} run s.yaml --out out : -np 1 {doomed}"),
        );
        let job = job
            .stderr(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until(|| folder.join("out").exists());
        signal(process_in(&folder.join("process")), "KILL");
        let ended = job.wait_with_output().unwrap();
        let told = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        assert!(
            !ended.status.success()
                && told.contains("rank 1")
                && !folder.join("out/run.json").exists(),
            "{told}"
        );
    }
}
