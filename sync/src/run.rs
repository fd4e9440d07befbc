//! A whole run: the controller's thread starts the engines, answers their reports, and stops them.

use crate::auto::Auto;
use crate::board::{Board, IDLE};
use crate::sink::Sink;
use crate::worker::{EngineBoard, HaltOnPanic, Worker};
use crate::{Controller, EngineStats, Engines, Observer, Options, Progress, Report, partition};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use paceline_core::{Engine, Failure, LateMessage, Network, Outcome, Placement, Simulation, Time, Topology};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long the controller waits for a report before it looks for an interrupt.
const POLL: Duration = Duration::from_millis(50);
/// Models may recurse as deeply as they could on a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Why a run has no results.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// A model failed or panicked; of several failures, this is the earliest.
    #[error(transparent)]
    Model(#[from] Failure),
    /// Causal order was broken.
    #[error(transparent)]
    Late(#[from] LateMessage),
    /// The network has no duration, and this node's model does not say that it ends.
    #[error("the run needs a duration, as the model of node {0} may go on for ever")]
    Endless(String),
    /// The system would not start a thread.
    #[error("cannot start an engine's thread: {0}")]
    Thread(#[from] std::io::Error),
}

/// A run's results, and how they were come by.
pub struct Finished {
    /// The results, which do not depend on the engines.
    pub outcome: Outcome,
    /// How each engine spent its time.
    pub engines: Vec<EngineStats>,
    /// The width of a step.
    pub step: Time,
    /// The wall time taken to put the nodes on engines.
    pub setup: Duration,
    /// The wall time from the first step to the results.
    pub wall: Duration,
}

/// Simulates a network. The calling thread is the controller's.
pub fn run(network: Network, options: &Options, observer: &mut dyn Observer) -> Result<Finished, RunError> {
    Run::new(network, options, observer)?.complete()
}

/// Why the controller halted the engines.
enum Halt {
    Interrupt,
    Move(Placement),
}

pub(crate) struct Run<'a> {
    simulation: Simulation,
    supervisor: Supervisor<'a>,
    stats: Vec<EngineStats>,
    cores: usize,
    setup: Duration,
    /// Every engine had got this far when they last stood together.
    together_at: Time,
    #[cfg(test)]
    pub unguarded: bool,
}

/// What runs on the controller's thread.
struct Supervisor<'a> {
    options: &'a Options,
    observer: &'a mut dyn Observer,
    topology: Arc<Topology>,
    auto: Auto,
    sink: Sink,
}

impl<'a> Run<'a> {
    pub fn new(
        network: Network,
        options: &'a Options,
        observer: &'a mut dyn Observer,
    ) -> Result<Self, RunError> {
        let started = Instant::now();
        if let Some(node) = network.endless_node() {
            return Err(RunError::Endless(network.topology().names().of(node).to_string()));
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (placement, auto) = match &options.engines {
            Engines::Auto => (Placement::single(network.topology()), cores.min(Engines::MOST)),
            Engines::Count(count) => (partition(network.topology(), (*count).min(Engines::MOST)), 1),
            Engines::Placed(placement) => (placement.clone(), 1),
        };
        let simulation = Simulation::new(network, placement);
        let topology = simulation.topology().clone();
        Ok(Self {
            simulation,
            supervisor: Supervisor {
                options,
                observer,
                topology,
                auto: Auto::new(auto),
                sink: Sink::default(),
            },
            stats: Vec::new(),
            cores,
            setup: started.elapsed(),
            together_at: Time::ZERO,
            #[cfg(test)]
            unguarded: false,
        })
    }

    pub fn complete(mut self) -> Result<Finished, RunError> {
        let started = Instant::now();
        let interrupted = loop {
            let halt = self.advance(IDLE)?;
            if halt.is_some() {
                self.catch_up()?;
            }
            self.check_models()?;
            match halt {
                Some(Halt::Move(placement)) => self.simulation.rearrange(placement),
                Some(Halt::Interrupt) if self.has_work() => break Some(self.together_at),
                Some(Halt::Interrupt) | None => break None,
            }
        };
        self.supervisor.flush_before(Time::NEVER);
        for (index, stats) in self.stats.iter_mut().enumerate() {
            stats.nodes = self.simulation.engines().get(index).map_or(0, Engine::nodes);
        }
        let step = self.simulation.placement().step;
        let outcome = self.simulation.finish(interrupted);
        Ok(Finished { outcome, engines: self.stats, step, setup: self.setup, wall: started.elapsed() })
    }

    fn has_work(&mut self) -> bool {
        self.simulation.engines().iter().any(|engine| engine.next_step().is_some())
    }

    /// Brings all engines to the time that the foremost has reached.
    fn catch_up(&mut self) -> Result<(), RunError> {
        let foremost =
            self.simulation.engines().iter().map(Engine::reached).fold(self.together_at, Time::max);
        self.together_at = foremost;
        let width = self.simulation.placement().step.as_picos();
        self.advance(foremost.as_picos() / width).map(drop)
    }

    fn first_failure(&mut self) -> Option<Failure> {
        self.simulation.engines().iter().filter_map(Engine::failure).min().cloned()
    }

    fn check_models(&mut self) -> Result<(), Failure> {
        let Some(failure) = self.first_failure() else { return Ok(()) };
        self.supervisor.flush_before(failure.time.saturating_add(Time::TICK));
        Err(failure)
    }

    fn board(&mut self, end: u64) -> EngineBoard {
        let placement = self.simulation.placement();
        let width = placement.step.as_picos();
        let in_steps = |&delay: &Time| if delay == Time::NEVER { IDLE } else { delay.as_picos() / width };
        let lookahead = placement.lookahead(self.simulation.topology());
        let lookahead: Vec<Vec<u64>> =
            lookahead.chunks(placement.engines).map(|row| row.iter().map(in_steps).collect()).collect();
        #[cfg(test)]
        let lookahead =
            if self.unguarded { vec![vec![IDLE - 1; lookahead.len()]; lookahead.len()] } else { lookahead };
        let clocks: Vec<u64> =
            self.simulation.engines().iter().map(|engine| engine.next_step().unwrap_or(IDLE)).collect();
        let board = Board::new(&clocks, lookahead, end);
        self.first_failure().into_iter().for_each(|failure| board.fail_in(failure.time.as_picos() / width));
        board
    }

    /// Runs the engines up to step `end`. Only a run without such an end can be halted.
    fn advance(&mut self, end: u64) -> Result<Option<Halt>, RunError> {
        let board = &self.board(end);
        let (step, options) = (self.simulation.placement().step, self.supervisor.options);
        let engines = self.simulation.engines();
        let count = engines.len();
        let has_core = engines.iter().filter(|engine| engine.nodes() > 0).count() <= self.cores;
        self.stats.resize(self.stats.len().max(count), EngineStats::default());
        let progress = Progress {
            clock: self.together_at,
            events: self.stats.iter().map(|stats| stats.events).sum(),
            engines: count,
        };

        let halt = std::thread::scope(|scope| {
            let _halt = HaltOnPanic(board);
            let (report_sender, reports) = crossbeam_channel::bounded(4 * count);
            let (mut answers, mut threads) = (Vec::new(), Vec::new());
            for (index, (engine, stats)) in engines.iter_mut().zip(&mut self.stats).enumerate() {
                let (answer, delays) = crossbeam_channel::unbounded();
                let reports = report_sender.clone();
                let worker = Worker {
                    index,
                    engine,
                    stats,
                    board,
                    step,
                    options,
                    has_core,
                    reports,
                    delays,
                    parcels: Vec::new(),
                };
                let thread =
                    std::thread::Builder::new().name(format!("engine {index}")).stack_size(STACK_BYTES);
                threads.push(thread.spawn_scoped(scope, || worker.run()).inspect_err(|_| board.halt())?);
                answers.push(answer);
            }
            drop(report_sender);
            let halt = self.supervisor.supervise(board, step, &reports, &answers, progress, end == IDLE);
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok::<_, RunError>(halt)
        })?;

        board.take_records(&mut self.supervisor.sink.pending);
        for (index, engine) in engines.iter_mut().enumerate() {
            board.take_inbox(index).iter_mut().try_for_each(|batch| engine.accept(batch))?;
        }
        Ok(halt)
    }
}

impl Supervisor<'_> {
    /// Answers each report as it comes, until every engine has stopped.
    fn supervise(
        &mut self,
        board: &EngineBoard,
        step: Time,
        reports: &Receiver<Report>,
        answers: &[Sender<Duration>],
        start: Progress,
        may_halt: bool,
    ) -> Option<Halt> {
        let mut controller = Controller::new(answers.len(), start.clock);
        let (mut halt, mut events) = (None, vec![0; answers.len()]);
        loop {
            let report = match reports.recv_timeout(POLL) {
                Ok(report) => Some(report),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return halt,
            };
            if let Some(report) = report {
                events[report.engine] = report.events;
                if self.options.pacing {
                    let _ = answers[report.engine].send(controller.on_report(report));
                }
            }
            let settled =
                Time::from_picos(board.take_records(&mut self.sink.pending).saturating_mul(step.as_picos()));
            self.flush_before(settled);
            if settled != Time::NEVER {
                let events = start.events + events.iter().sum::<u64>();
                self.observer.on_progress(Progress { clock: settled, events, ..start });
            }
            if may_halt && halt.is_none() {
                halt = self.observer.wants_to_stop().then_some(Halt::Interrupt);
                halt = halt.or_else(|| self.auto.on_report(report?, &self.topology).map(Halt::Move));
                halt.iter().for_each(|_| board.halt());
            }
        }
    }

    fn flush_before(&mut self, time: Time) {
        self.sink.flush_before(time, &self.topology, self.observer);
    }
}
