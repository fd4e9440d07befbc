//! A whole run: it starts the engines, and stops them to move nodes or to end.

use crate::control::load_balancer::{Decision, LoadBalancer};
use crate::control::wall_clock::WallClock;
use crate::control::{EngineStats, History, Move};
use crate::error::RunError;
use crate::guard::{EngineGuard, Guard, IDLE};
use crate::mpi::Ranks;
use crate::mpi::exchange::{EngineRange, Exchange};
use crate::partition::{partition, repartition};
use crate::run::controller_thread::{Channels, ControllerThread, Halt, split};
use crate::run::sink::Sink;
use crate::run::worker::{HaltOnPanic, SharedState, Worker};
use crate::run::{Engines, Observer, Options, Progress};
use paceline_core::engine::{Engine, Outcome, Simulation};
use paceline_core::events::Failure;
use paceline_core::model::Network;
use paceline_core::network::Placement;
use paceline_core::random::mix;
use paceline_core::units::Time;
use std::time::{Duration, Instant};

/// Models may recurse as deeply as they could on a main thread.
const STACK_BYTES: usize = 8 << 20;
/// About what it costs, for each node and link, to partition and move the nodes.
const MOVE_COST: Duration = Duration::from_nanos(400);
/// From so many nodes and links on, `auto` starts on all cores, as a move holds each event twice.
const LARGE: usize = 500_000;

/// A run's results, and how they were come by.
pub struct Finished {
    /// The results, which do not depend on the engines.
    pub outcome: Outcome,
    /// How each engine spent its time.
    pub engines: Vec<EngineStats>,
    /// The same over time, and the moves of nodes.
    pub history: History,
    /// The width of a step.
    pub step: Time,
    /// The wall time taken to put the nodes on engines.
    pub setup: Duration,
    /// The wall time from the first step to the results.
    pub wall: Duration,
}

/// Simulates a network. The calling thread is the controller's.
pub fn run(
    network: Network,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Finished, RunError> {
    Run::new(network, options, observer, None)?.complete()
}

/// Simulates this rank's part of a network that every rank has built. The count of engines is for each rank.
///
/// The observer of rank 0 gets all records. Each rank's outcome has only its own nodes, and nodes do not move.
pub fn run_among(
    ranks: &mut dyn Ranks,
    network: Network,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Finished, RunError> {
    Run::new(network, options, observer, Some(ranks))?.complete()
}

pub(crate) struct Run<'a> {
    simulation: Simulation,
    controller_thread: ControllerThread<'a>,
    options: &'a Options,
    ranks: Option<&'a mut dyn Ranks>,
    stats: Vec<EngineStats>,
    duration: Option<Time>,
    setup: Duration,
    /// Every engine had got this far when they last stood together.
    together_at: Time,
    #[cfg(test)]
    pub unguarded: bool,
}

fn engine_range(ranks: Option<&dyn Ranks>, engines: usize) -> EngineRange {
    let (rank, ranks) = ranks.map_or((0, 1), |ranks| (ranks.rank(), ranks.count()));
    EngineRange {
        rank,
        ranks,
        count: engines / ranks,
    }
}

impl<'a> Run<'a> {
    pub fn new(
        network: Network,
        options: &'a Options,
        observer: &'a mut dyn Observer,
        mut ranks: Option<&'a mut dyn Ranks>,
    ) -> Result<Self, RunError> {
        let started = Instant::now();
        let topology = network.topology();
        if let Some(node) = network.endless_node() {
            return Err(RunError::Endless(topology.names().of(node).to_string()));
        }
        let cores = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(Engines::MOST);
        let processes = ranks.as_ref().map_or(1, |ranks| ranks.count());
        let size = topology.nodes().len() + topology.links().len();
        let placement = match &options.engines {
            Engines::Auto if processes == 1 && size >= LARGE => partition(topology, cores),
            Engines::Auto => partition(topology, processes),
            Engines::Count(count) => partition(
                topology,
                (*count).clamp(1, (Engines::MOST / processes).max(1)) * processes,
            ),
            Engines::Placed(placement) => Placement {
                engines: placement.engines.next_multiple_of(processes),
                ..placement.clone()
            },
        };
        if let Some(ranks) = &mut ranks {
            let digest = placement
                .engine_of
                .iter()
                .fold(placement.engines as u64, |hash, &engine| {
                    mix(hash ^ u64::from(engine))
                });
            let digests = ranks.all_gather(&digest);
            if let Some(rank) = digests.iter().position(|&other| other != digests[0]) {
                return Err(RunError::Rank(
                    rank,
                    "its engines or its partition differ from those of rank 0".into(),
                ));
            }
        }
        // With more engines than cores, how busy each seems says little of its load.
        let may_move = ranks.is_none()
            && !matches!(options.engines, Engines::Placed(_))
            && placement.engines <= cores;
        let cost = MOVE_COST.mul_f64(size as f64);
        let load_balancer = LoadBalancer::new(
            (may_move && options.engines == Engines::Auto).then_some(cores),
            may_move && options.rebalance,
            cost,
        );
        let own = engine_range(ranks.as_deref(), placement.engines).own();
        let duration = network.duration;
        let simulation = Simulation::partial(network, placement, own);
        let topology = simulation.topology().clone();
        let sink = Sink::default();
        let history = History::default();
        Ok(Self {
            simulation,
            controller_thread: ControllerThread {
                observer,
                topology,
                load_balancer,
                sink,
                history,
                started: Instant::now(),
                cores,
                widest: None,
            },
            options,
            ranks,
            stats: Vec::new(),
            duration,
            setup: started.elapsed(),
            together_at: Time::ZERO,
            #[cfg(test)]
            unguarded: false,
        })
    }

    pub fn complete(mut self) -> Result<Finished, RunError> {
        let interrupted = if self.ranks.is_some() {
            self.run_with_other_ranks().map(|()| None)?
        } else {
            self.run_alone()?
        };
        self.controller_thread.flush_before(Time::NEVER);
        let interrupted = interrupted.or_else(|| self.sit_out_duration());
        let step = self.simulation.placement().step;
        let ControllerThread {
            mut history,
            started,
            ..
        } = self.controller_thread;
        let reached = self
            .simulation
            .engines()
            .iter()
            .map(Engine::reached)
            .fold(self.together_at, Time::max);
        let clock = reached.min(self.duration.unwrap_or(self.simulation.last_activity()));
        for (index, stats) in self.stats.iter().enumerate() {
            history.add(index, started.elapsed(), clock, stats, true);
        }
        let outcome = self.simulation.finish(interrupted);
        Ok(Finished {
            outcome,
            engines: self.stats,
            history,
            step,
            setup: self.setup,
            wall: started.elapsed(),
        })
    }

    /// Returns the time of an interrupt, if there was one.
    fn run_alone(&mut self) -> Result<Option<Time>, RunError> {
        loop {
            let halt = self.advance(IDLE)?;
            if halt.is_some() {
                self.catch_up()?;
            }
            let failure = self.first_failure();
            self.check_models(failure)?;
            match halt.filter(|_| {
                self.simulation
                    .engines()
                    .iter()
                    .any(|engine| engine.next_step().is_some())
            }) {
                Some(Halt::Change(decision)) => self.carry_out(decision),
                Some(Halt::Interrupt) => return Ok(Some(self.together_at)),
                None => return Ok(None),
            }
        }
    }

    fn run_with_other_ranks(&mut self) -> Result<(), RunError> {
        let trouble = match self.advance(IDLE) {
            Ok(halt) => {
                halt.map(|_| "it was interrupted, or cannot write what the run records".to_owned())
            }
            Err(error) => Some(error.to_string()),
        };
        let own = self.stats[engine_range(self.ranks.as_deref(), self.stats.len()).own()].to_vec();
        let ending = (
            trouble,
            self.first_failure(),
            self.simulation.last_activity(),
            own,
        );
        let endings = self
            .ranks
            .as_mut()
            .map(|ranks| ranks.all_gather(&ending))
            .unwrap_or_default();
        if let Some((rank, trouble)) = endings
            .iter()
            .enumerate()
            .find_map(|(rank, ending)| Some((rank, ending.0.clone()?)))
        {
            return Err(RunError::Rank(rank, trouble));
        }
        self.check_models(endings.iter().filter_map(|ending| ending.1.clone()).min())?;
        for ending in endings.iter() {
            self.simulation.note_activity(ending.2);
        }
        self.stats = endings.into_iter().flat_map(|ending| ending.3).collect();
        Ok(())
    }

    fn wall_clock(&self) -> Option<WallClock> {
        self.options.realtime.map(|factor| WallClock {
            origin: self.controller_thread.started,
            factor,
        })
    }

    /// A run against the wall clock lasts its whole duration. Returns the time of an interrupt, if one comes first.
    fn sit_out_duration(&mut self) -> Option<Time> {
        let (clock, duration) = self
            .wall_clock()
            .zip(self.duration)
            .filter(|_| self.ranks.is_none())?;
        let reached = self
            .simulation
            .engines()
            .iter()
            .map(Engine::reached)
            .fold(self.together_at, Time::max);
        while let Ok(left) = clock.until(duration) {
            if self.controller_thread.observer.wants_to_stop() {
                return Some(clock.now().max(reached));
            }
            let events = self.stats.iter().map(|stats| stats.events).sum();
            self.controller_thread.observer.on_progress(Progress {
                clock: clock.now(),
                events,
                engines: self.simulation.placement().engines,
            });
            std::thread::sleep(left.min(WallClock::NAP));
        }
        None
    }

    fn carry_out(&mut self, decision: Decision) {
        let began = Instant::now();
        let topology = self.simulation.topology().clone();
        let placement = match (decision, &self.controller_thread.widest) {
            (Decision::Resize(engines), Some((widest, _))) if engines >= widest.engines => {
                Some(widest.clone())
            }
            (Decision::Resize(engines), _) => Some(split(&topology, engines).0),
            (Decision::Rebalance, _) => {
                let mut loads = vec![0; topology.nodes().len()];
                for (node, load) in self
                    .simulation
                    .engines()
                    .iter_mut()
                    .flat_map(Engine::take_loads)
                {
                    loads[node.index()] = load;
                }
                repartition(&topology, self.simulation.placement(), &loads)
            }
        };
        let before = &self.simulation.placement().engine_of;
        let nodes = placement.as_ref().map_or(0, |placement| {
            placement
                .engine_of
                .iter()
                .zip(before)
                .filter(|(new, old)| new != old)
                .count()
        });
        if let Some(placement) = placement.filter(|_| nodes > 0) {
            let wall_s = (began - self.controller_thread.started).as_secs_f64();
            let engines = placement.engines;
            self.simulation.rearrange(placement);
            let clock_s = self.together_at.as_secs_f64();
            let took_s = began.elapsed().as_secs_f64();
            self.controller_thread.history.moves.push(Move {
                wall_s,
                clock_s,
                engines,
                nodes,
                took_s,
            });
        }
        self.controller_thread
            .load_balancer
            .carried_out(decision, began.elapsed(), nodes > 0);
    }

    /// Brings all engines to the time that the foremost has reached.
    fn catch_up(&mut self) -> Result<(), RunError> {
        self.together_at = self
            .simulation
            .engines()
            .iter()
            .map(Engine::reached)
            .fold(self.together_at, Time::max);
        self.advance(self.together_at.as_picos() / self.simulation.placement().step.as_picos())
            .map(drop)
    }

    fn first_failure(&mut self) -> Option<Failure> {
        self.simulation
            .engines()
            .iter()
            .filter_map(Engine::failure)
            .min()
            .cloned()
    }

    fn check_models(&mut self, first: Option<Failure>) -> Result<(), Failure> {
        let Some(failure) = first else { return Ok(()) };
        self.controller_thread
            .flush_before(failure.time.saturating_add(Time::TICK));
        Err(failure)
    }

    fn guard(&mut self, engine_range: EngineRange, end: u64) -> EngineGuard {
        let placement = self.simulation.placement();
        let width = placement.step.as_picos();
        let mut lookahead = vec![vec![IDLE; engine_range.slots()]; engine_range.slots()];
        for (pair, delay) in placement
            .lookahead(self.simulation.topology())
            .into_iter()
            .enumerate()
        {
            let from = engine_range.slot(pair / placement.engines);
            let to = engine_range.slot(pair % placement.engines);
            if from != to && delay != Time::NEVER {
                lookahead[from][to] = lookahead[from][to].min(delay.as_picos() / width);
            }
        }
        #[cfg(test)]
        let lookahead = if self.unguarded {
            vec![vec![IDLE - 1; lookahead.len()]; lookahead.len()]
        } else {
            lookahead
        };
        let mut clocks = Vec::from_iter(
            self.simulation.engines()[engine_range.own()]
                .iter()
                .map(|engine| engine.next_step().unwrap_or(IDLE)),
        );
        clocks.resize(engine_range.slots(), 0);
        let guard = Guard::new(&clocks, lookahead, end);
        if let Some(failure) = self.first_failure() {
            guard.fail_in(failure.time.as_picos() / width);
        }
        guard
    }

    /// Runs this process's engines up to step `end`. Only a run without such an end can be halted.
    fn advance(&mut self, end: u64) -> Result<Option<Halt>, RunError> {
        let count = self.simulation.placement().engines;
        let step = self.simulation.placement().step;
        let engine_range = engine_range(self.ranks.as_deref(), count);
        let wall_clock = self.wall_clock();
        let guard = &self.guard(engine_range, end);
        let format = self.simulation.wire_format().clone();
        let exchange = self
            .ranks
            .as_deref_mut()
            .map(|ranks| Exchange::new(ranks, guard, engine_range, format, step));
        let engines = &mut self.simulation.engines()[engine_range.own()];
        let has_core = engines.iter().filter(|engine| engine.nodes() > 0).count()
            <= self.controller_thread.cores;
        let shared = SharedState {
            guard,
            exchange: exchange.as_ref(),
            step,
            options: self.options,
            wall_clock,
            has_core,
        };
        self.stats
            .resize(self.stats.len().max(count), EngineStats::default());
        for stats in &mut self.stats {
            stats.nodes = 0;
        }
        let progress = Progress {
            clock: self.together_at,
            events: self.stats.iter().map(|stats| stats.events).sum(),
            engines: count,
        };
        let halt = std::thread::scope(|scope| {
            let _halt = HaltOnPanic(guard);
            let (report_sender, reports) = crossbeam_channel::bounded(4 * engine_range.count);
            let mut channels = Channels {
                engine_range,
                reports,
                answers: Vec::new(),
            };
            let mut threads = Vec::new();
            for (slot, (engine, index)) in engines.iter_mut().zip(engine_range.own()).enumerate() {
                let (answer, answers) = crossbeam_channel::unbounded();
                let reports = report_sender.clone();
                let stats = EngineStats {
                    nodes: engine.nodes(),
                    ..self.stats[index]
                };
                let worker = Worker {
                    index,
                    slot,
                    engine,
                    stats,
                    shared,
                    reports,
                    answers,
                    outgoing: Vec::new(),
                    mark: Instant::now(),
                };
                let thread = std::thread::Builder::new()
                    .name(format!("engine {index}"))
                    .stack_size(STACK_BYTES);
                threads.push(
                    thread
                        .spawn_scoped(scope, || worker.run())
                        .inspect_err(|_| guard.halt())?,
                );
                channels.answers.push(answer);
            }
            drop(report_sender);
            let halt = self
                .controller_thread
                .supervise(shared, &channels, progress, end == IDLE);
            for (thread, index) in threads.into_iter().zip(engine_range.own()) {
                self.stats[index] = thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok::<_, RunError>(halt)
        });
        for exchange in exchange.iter() {
            exchange.end(!matches!(halt, Ok(None)));
        }
        guard.take_records(&mut self.controller_thread.sink.pending);
        let halt = halt?;
        for (slot, engine) in engines.iter_mut().enumerate() {
            guard
                .take_inbox(slot)
                .iter_mut()
                .try_for_each(|batch| engine.accept(batch))?;
        }
        Ok(halt)
    }
}
