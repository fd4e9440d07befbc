//! The speed-up that the critical path allows. The real engines of a real partition take turns on one
//! thread, and each one's events in each step are counted.

use crate::cores::Transfers;
use crate::measure::{Bench, Result, in_repository, median, with_out};
use crate::peers::PERMUTATION;
use clap::Args;
use paceline::engines::partition;
use paceline::{Experiment, Registry, Scenario, Time};
use paceline_core::engine::{Engine, Simulation};
use std::time::{Duration, Instant};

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

/// For each neighbour, an engine reads its clock, its inbox and whether it sleeps.
const LINES_FOR_A_NEIGHBOUR: f64 = 3.0;
/// A batch changes the ends of a queue, a place in it, and the inbox's earliest step.
const LINES_FOR_A_BATCH: f64 = 3.0;

/// What one engine does in one step.
#[derive(Clone, Copy, Default)]
struct Turn {
    events: u64,
    /// The batches that it takes in, and their messages.
    batches: u64,
    messages: u64,
}

struct Counts {
    steps: Vec<Vec<Turn>>,
    /// The engines that can send to each.
    neighbours: Vec<Vec<usize>>,
    /// The mean seconds that one core took to move a message from one engine to another.
    crossing_s: f64,
}

fn count(experiment: Experiment, engines: usize) -> Result<Counts> {
    let topology = experiment.network().topology();
    let placement = partition(topology, engines);
    let lookahead = placement.lookahead(topology);
    let senders_to = |to| {
        let can_send = |from: &usize| lookahead[from * engines + to] != Time::NEVER;
        (0..engines).filter(can_send).collect()
    };
    let neighbours = (0..engines).map(senders_to).collect();
    let mut simulation = Simulation::new(experiment.into_network(), placement);
    let engines = simulation.engines();
    let mut steps = Vec::new();
    let mut crossing = Duration::ZERO;
    let mut turns = vec![Turn::default(); engines.len()];
    while let Some(step) = engines.iter().filter_map(Engine::next_step).min() {
        for (engine, turn) in engines.iter_mut().zip(&mut turns) {
            let before = engine.events();
            engine.run(step + 1, u64::MAX);
            turn.events = engine.events() - before;
        }
        steps.push(turns.clone());
        turns.fill(Turn::default());
        let began = Instant::now();
        let mut batches = Vec::new();
        for engine in engines.iter_mut() {
            engine.take_batches(|to, batch| batches.push((to, batch)));
        }
        for (to, batch) in batches {
            turns[to].batches += 1;
            turns[to].messages += batch.count() as u64;
            engines[to].accept(&mut vec![batch])?;
        }
        crossing += began.elapsed();
    }
    let messages: u64 = steps.iter().flatten().map(|turn| turn.messages).sum();
    Ok(Counts {
        steps,
        neighbours,
        crossing_s: crossing.as_secs_f64() / messages.max(1) as f64,
    })
}

impl Counts {
    /// When the last engine ends, if each begins a step once it and its neighbours have ended the one before.
    fn critical_path(&self, cost: impl Fn(&Turn, usize) -> f64) -> f64 {
        let mut ends = vec![0.0; self.neighbours.len()];
        for step in &self.steps {
            let end = |(engine, neighbours): (usize, &Vec<usize>)| {
                let others = neighbours.iter().map(|&other| ends[other]);
                others.fold(ends[engine], f64::max) + cost(&step[engine], neighbours.len())
            };
            ends = self.neighbours.iter().enumerate().map(end).collect();
        }
        ends.into_iter().fold(0.0, f64::max)
    }
}

fn hand_off_s(bench: &Bench) -> Result<f64> {
    let measure = |_| {
        let experiment = Scenario::parse(PING_PONG)?.build(&Registry::new())?;
        let engine = experiment.on_engines(2).run()?.engines[0];
        Ok((engine.busy + engine.guard_wait).as_secs_f64() / engine.steps as f64)
    };
    let times: Result<Vec<_>> = (0..bench.rounds).map(measure).collect();
    Ok(median(times?.into_iter()))
}

impl Projection {
    pub fn run(self, bench: &Bench) -> Result<()> {
        let hand_off_s = hand_off_s(bench)?;
        let transfers = Transfers::measure();
        // The flows are kept short, as each number of engines takes a whole run.
        let sets = [
            &format!("topology.k={}", self.k),
            "traffic.shuffle.size=500kB",
        ];
        let scenario = sets.iter().try_fold(
            Scenario::load(in_repository(PERMUTATION))?,
            |scenario, set| scenario.set(set),
        )?;
        let commands =
            ["1", "2"].map(|engines| with_out(bench.sim(PERMUTATION, engines, &sets), "run"));
        let rounds = bench.alternate(commands)?;
        let alone_s = rounds.median(|runs| runs[0].loop_s);
        let serial_s = rounds.median(|runs| runs[1].wall_s - runs[1].loop_s);
        let measured = rounds.median(|runs| runs[0].loop_s / runs[1].loop_s);
        let [hand_off, line, in_burst, serial] = [
            hand_off_s,
            transfers.alone_s,
            transfers.in_burst_s,
            serial_s,
        ]
        .map(Time::from_secs_f64);
        println!(
            "A hand-off takes {hand_off:.2}. A cache line takes {line:.2} between cores, and {in_burst:.2} in a burst.\n\
             Set-up and results take {serial:.2}. Two engines are measured at {measured:.2} times one.\n\n\
             | engines | speed-up by events alone | with all shared costs | efficiency | with set-up and results |\n\
             |---|---|---|---|---|"
        );
        for engines in (1..=8).map(|power| 1 << power) {
            let counts = count(scenario.build(&Registry::new())?, engines)?;
            let events: u64 = counts.steps.iter().flatten().map(|turn| turn.events).sum();
            let work_s = |turn: &Turn| turn.events as f64 * alone_s / events as f64;
            let shared_s = |turn: &Turn, neighbours: usize| {
                let lines = neighbours as f64 * LINES_FOR_A_NEIGHBOUR
                    + turn.batches as f64 * LINES_FOR_A_BATCH;
                let message_s = counts.crossing_s + transfers.in_burst_s;
                hand_off_s + lines * transfers.alone_s + turn.messages as f64 * message_s
            };
            let ideal = alone_s / counts.critical_path(|turn, _| work_s(turn));
            let loop_s =
                counts.critical_path(|turn, neighbours| work_s(turn) + shared_s(turn, neighbours));
            let projected = alone_s / loop_s;
            let efficiency = 100.0 * projected / engines as f64;
            let whole = (alone_s + serial_s) / (loop_s + serial_s);
            println!("| {engines} | {ideal:.2} | {projected:.2} | {efficiency:.0}% | {whole:.1} |");
        }
        Ok(())
    }
}
