//! Runs that several ranks make together: over channels, and with the feature `mpi` under `mpirun`.

use crate::common::*;
use crate::repeatable::{TRAFFIC, networks};
use paceline::engines::{Ranks, RunError};
use paceline::{Experiment, Results};
use proptest::prelude::*;
use std::collections::VecDeque;
use std::sync::Mutex;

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
    let mail =
        &Vec::from_iter((0..ranks).map(|_| Vec::from_iter((0..ranks).map(|_| Mutex::default()))));
    let part = &|rank| {
        make().run_among(
            &mut Local {
                rank,
                mail,
                polls: 0,
            },
            &mut (),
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
        signal(
            std::fs::read_to_string(folder.join("process"))
                .unwrap()
                .trim()
                .parse()
                .unwrap(),
            "KILL",
        );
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
