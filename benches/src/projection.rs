//! The speed-up that the critical path allows. The real engines of a real partition take turns on one
//! thread, and each one's events in each step are counted.

use crate::measure::{Bench, Result, in_repository, median};
use crate::peers::PERMUTATION;
use clap::Args;
use paceline::engines::partition;
use paceline::{Experiment, Registry, Scenario, Time};
use paceline_core::engine::{Engine, Simulation};
use std::time::Instant;

/// Two engines that have one event each in every step.
const PING_PONG: &str = "
duration: 100ms
nodes: {a: {model: host, engine: 0}, b: {model: host, engine: 1}}
links: [{between: [a, b], rate: 100Gbps, latency: 1us}]
traffic: {t: {type: udp, from: all, to: all, pattern: all_to_all, rate: 1Gbps, packet_size: 125B}}
sync: {pacing: false}
";

#[derive(Args)]
pub struct Projection {
    /// The size of the fat tree
    #[arg(long, default_value_t = 32)]
    k: u32,
}

/// Each engine's events in each step, and the messages that it takes in for that step.
struct Counts {
    steps: Vec<Vec<(u64, u64)>>,
    /// The seconds that a message took to cross, on average.
    crossing_s: f64,
}

fn count(experiment: Experiment, engines: usize) -> Result<Counts> {
    let placement = partition(experiment.network().topology(), engines);
    let mut simulation = Simulation::new(experiment.into_network(), placement);
    let engines = simulation.engines();
    let mut steps = Vec::new();
    let mut crossing = (0.0, 0);
    let mut taken = vec![0; engines.len()];
    while let Some(step) = engines.iter().filter_map(Engine::next_step).min() {
        let run = |(engine, &taken): (&mut Engine, &u64)| {
            let before = engine.events();
            engine.run(step + 1, u64::MAX);
            (engine.events() - before, taken)
        };
        steps.push(engines.iter_mut().zip(&taken).map(run).collect());
        let began = Instant::now();
        let mut batches = Vec::new();
        for engine in engines.iter_mut() {
            engine.take_batches(|to, batch| batches.push((to, batch)));
        }
        taken.fill(0);
        for (to, batch) in batches {
            taken[to] += batch.count() as u64;
            engines[to].accept(batch)?;
        }
        crossing = (
            crossing.0 + began.elapsed().as_secs_f64(),
            crossing.1 + taken.iter().sum::<u64>(),
        );
    }
    Ok(Counts {
        steps,
        crossing_s: crossing.0 / crossing.1.max(1) as f64,
    })
}

impl Projection {
    pub fn run(self, bench: &Bench) -> Result<()> {
        let registry = Registry::new();
        let handoff = |_| -> Result<f64> {
            let engine = Scenario::parse(PING_PONG)?
                .build(&registry)?
                .on_engines(2)
                .run()?
                .engines[0];
            Ok((engine.busy + engine.guard_wait).as_secs_f64() / engine.steps as f64)
        };
        let handoff_s = median(
            (0..bench.rounds)
                .map(handoff)
                .collect::<Result<Vec<_>>>()?
                .into_iter(),
        );

        // The flows are kept short, as each number of engines takes a whole run.
        let sets = [
            &format!("topology.k={}", self.k),
            "traffic.shuffle.size=500kB",
        ];
        let scenario = sets.iter().try_fold(
            Scenario::load(in_repository(PERMUTATION))?,
            |scenario, set| scenario.set(set),
        )?;
        let rounds = bench.alternate(["1", "2"].map(|engines| {
            crate::measure::with_out(bench.sim(PERMUTATION, engines, &sets), "run")
        }))?;
        let alone_s = rounds.median(|runs| runs[0].loop_s);
        let measured = rounds.median(|runs| runs[0].loop_s / runs[1].loop_s);
        println!(
            "A hand-off takes {:.2}. Two engines are measured at {measured:.2} times one.\n",
            Time::from_secs_f64(handoff_s)
        );

        println!(
            "| engines | speed-up by events alone | with crossings and hand-offs | efficiency |\n|---|---|---|---|"
        );
        for engines in (1..=8).map(|power| 1 << power) {
            let Counts { steps, crossing_s } = count(scenario.build(&registry)?, engines)?;
            let event_s = alone_s / steps.iter().flatten().map(|count| count.0).sum::<u64>() as f64;
            // Any engine of a fat tree may hear from any other, so each step lasts as long as its slowest.
            let speed_up = |crossing_s: f64, handoff_s: f64| {
                let cost = |&(events, taken): &(u64, u64)| {
                    events as f64 * event_s + taken as f64 * crossing_s
                };
                alone_s
                    / steps
                        .iter()
                        .map(|step| step.iter().map(cost).fold(0.0, f64::max) + handoff_s)
                        .sum::<f64>()
            };
            let ideal = speed_up(0.0, 0.0);
            let projected = speed_up(crossing_s, handoff_s);
            println!(
                "| {engines} | {ideal:.2} | {projected:.2} | {:.0}% |",
                100.0 * projected / engines as f64
            );
        }
        Ok(())
    }
}
