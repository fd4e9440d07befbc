//! One stretch of a run: a guard and a thread for each engine, from their start until all have stopped.

use crate::control::EngineStats;
use crate::error::RunError;
use crate::guard::{EngineGuard, Guard, IDLE};
use crate::mpi::exchange::{EngineRange, Exchange};
use crate::run::controller_thread::{Channels, Halt};
use crate::run::driver::Run;
use crate::run::worker::{HaltOnPanic, SharedState, Worker};
use paceline_core::units::Time;
use std::time::Instant;

/// Models may recurse as deeply as they could on a main thread.
const STACK_BYTES: usize = 8 << 20;

impl Run<'_> {
    /// Runs this process's engines up to step `end`. Only a run without such an end can be halted.
    pub(super) fn advance(&mut self, end: u64) -> Result<Option<Halt>, RunError> {
        let count = self.simulation.placement().engines;
        let step = self.simulation.placement().step;
        let engine_range = self.engine_range();
        let progress = self.progress(self.together_at);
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
                let thread = thread
                    .spawn_scoped(scope, || worker.run())
                    .inspect_err(|_| guard.halt())?;
                threads.push(thread);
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
        if let Some(exchange) = &exchange {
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

    fn guard(&mut self, engine_range: EngineRange, end: u64) -> EngineGuard {
        let width = self.simulation.placement().step.as_picos();
        let mut clocks = Vec::from_iter(
            self.simulation.engines()[engine_range.own()]
                .iter()
                .map(|engine| engine.next_step().unwrap_or(IDLE)),
        );
        clocks.resize(engine_range.slots(), 0);
        let guard = Guard::new(&clocks, self.lookahead(engine_range), end);
        if let Some(failure) = self.first_failure() {
            guard.fail_in(failure.time.as_picos() / width);
        }
        guard
    }

    /// The lookahead from each slot of the guard to each other, in steps.
    fn lookahead(&self, engine_range: EngineRange) -> Vec<Vec<u64>> {
        let placement = self.simulation.placement();
        let width = placement.step.as_picos();
        let slots = engine_range.slots();
        #[cfg(test)]
        if self.unguarded {
            return vec![vec![IDLE - 1; slots]; slots];
        }
        let mut lookahead = vec![vec![IDLE; slots]; slots];
        let delays = placement.lookahead(self.simulation.topology());
        for (pair, delay) in delays.into_iter().enumerate() {
            let from = engine_range.slot(pair / placement.engines);
            let to = engine_range.slot(pair % placement.engines);
            if from != to && delay != Time::NEVER {
                lookahead[from][to] = lookahead[from][to].min(delay.as_picos() / width);
            }
        }
        lookahead
    }
}
