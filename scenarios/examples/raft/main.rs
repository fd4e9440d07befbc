//! Raft's leader election under crashes and partitions, with a check of its safety.
//!
//! `cargo run --release --example raft -- run scenarios/examples/raft/scenario.yaml --log`

mod server;

use paceline::prelude::*;
use server::Server;
use std::collections::BTreeSet;

fn at_most_one_leader_in_a_term(results: &Results) -> Result<(), String> {
    let mut terms = BTreeSet::new();
    let repeated = results
        .nodes::<Server>()
        .flat_map(|(_, server)| &server.durable.led)
        .find(|&&term| !terms.insert(term));
    repeated.map_or(Ok(()), |term| Err(format!("term {term} had two leaders")))
}

fn main() -> ExitCode {
    Cli::new()
        .node::<Server>("raft")
        .check(at_most_one_leader_in_a_term)
        .run()
}

#[cfg(test)]
mod tests {
    use super::*;
    use server::{Durable, Role, Rpc};

    fn run(seed: u64, engines: usize) -> Results {
        let scenario = Scenario::parse(include_str!("scenario.yaml"))
            .unwrap()
            .set(&format!("seed={seed}"))
            .unwrap();
        scenario
            .build(&Registry::new().node::<Server>("raft"))
            .unwrap()
            .on_engines(engines)
            .run()
            .unwrap()
    }

    #[test]
    fn no_term_has_two_leaders_and_runs_end_with_one() {
        let mut ending_with_a_leader = 0;
        for seed in 0..1_000 {
            let results = run(seed, 1);
            assert_eq!(
                at_most_one_leader_in_a_term(&results),
                Ok(()),
                "seed {seed}"
            );
            assert!(results.counter("leaders") > 1, "seed {seed}");
            let is_leader = |(_, server): (_, &Server)| matches!(server.role, Role::Leader);
            ending_with_a_leader += u32::from(results.nodes().any(is_leader));
        }
        // Lost heartbeats cause an election now and then, and a run may end during one.
        assert!(ending_with_a_leader > 990);
    }

    #[test]
    fn the_engines_change_nothing() {
        assert_eq!(run(1, 1).summary, run(1, 3).summary);
    }

    #[test]
    fn a_vote_survives_a_crash() {
        let timeout = [Time::from_millis(150); 2];
        let server = || Server {
            timeout,
            durable: Durable::default(),
            role: Role::Follower,
            followed: Default::default(),
        };
        let mut bench = TestBench::new(server(), 2);
        let request = (1, Rpc::RequestVote { log_length: 0 });
        bench.deliver(Port(0), request);
        assert_eq!(bench.sent()[0].message, (1, Rpc::Vote));
        bench.restart(server());
        bench.deliver(Port(1), request);
        assert!(bench.sent().is_empty());
        bench.advance(timeout[0]);
        assert_eq!((bench.sent().len(), bench.node().durable.term), (2, 2));
    }
}
