//! One stretch of a run: a guard and a thread for each engine, from their start until all have stopped.

use crate::control::EngineStats;
use crate::error::RunError;
use crate::guard::{Channel, EngineGuard, Guard, IDLE, lead_for};
use crate::mpi::Ranks;
use crate::mpi::engine_range::EngineRange;
use crate::mpi::exchange::Exchange;
use crate::run::Observer;
use crate::run::controller_thread::{Halt, Mailboxes};
use crate::run::driver::Run;
use crate::run::worker::{HaltOnPanic, SharedState, Worker};
use paceline_core::units::Time;

/// Models may recurse as deeply as they could on a main thread.
const STACK_BYTES: usize = 8 << 20;

/// How far a stretch goes.
#[derive(Clone, Copy)]
pub(super) enum Stretch {
    /// To the time at which the run is to stop, if any, unless the controller halts it.
    Onward,
    /// Up to this step, whatever happens.
    Before(u64),
}

impl Run {
    /// Runs this process's engines.
    pub(super) fn advance(
        &mut self,
        stretch: Stretch,
        observer: &mut dyn Observer,
        ranks: Option<&mut dyn Ranks>,
    ) -> Result<Option<Halt>, RunError> {
        let steps = self.steps_of_stop();
        let end = match stretch {
            Stretch::Onward => steps.end,
            Stretch::Before(end) => end,
        };
        self.simulation.stop_at(self.stop_at);
        let count = self.simulation.placement().engines;
        let step = self.simulation.placement().step;
        let engine_range = self.engine_range();
        let progress = self.progress(self.together_at);
        let wall_clock = self.wall_clock();
        let channels = self.channels();
        let guard = &self.guard(&channels, end);
        let format = self.simulation.wire_format().clone();
        let exchange =
            ranks.map(|ranks| Exchange::new(ranks, guard, engine_range, &channels, format, step));
        let engines = &mut self.simulation.engines()[engine_range.own()];
        let has_core = engines.iter().filter(|engine| engine.nodes() > 0).count()
            <= self.controller_thread.cores;
        let shared = SharedState {
            guard,
            exchange: exchange.as_ref(),
            step,
            unfinished_step: steps.start,
            options: &self.options,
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
            let mut mailboxes = Mailboxes {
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
                    deliveries: Vec::new(),
                };
                let thread = std::thread::Builder::new()
                    .name(format!("engine {index}"))
                    .stack_size(STACK_BYTES);
                let thread = thread
                    .spawn_scoped(scope, || worker.run())
                    .inspect_err(|_| guard.halt())?;
                threads.push(thread);
                mailboxes.answers.push(answer);
            }
            drop(report_sender);
            let may_halt = matches!(stretch, Stretch::Onward);
            let halt = self
                .controller_thread
                .supervise(shared, &mailboxes, progress, may_halt, observer);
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
            let mut batches = Vec::new();
            guard.take_inbox(slot, &mut batches);
            engine.accept(&mut batches)?;
        }
        Ok(halt)
    }

    /// The guard of this process's engines, given the channels among all.
    fn guard(&mut self, channels: &[Channel], end: u64) -> EngineGuard {
        let range = self.engine_range();
        let engines = &self.simulation.engines()[range.own()];
        let mut next_steps = Vec::from_iter(
            engines
                .iter()
                .map(|engine| engine.next_step().unwrap_or(IDLE)),
        );
        let mut own = local_channels(channels, range);
        // The exchange bounds the lead of a rank.
        let lead = if range.count == 1 || self.has_ranks {
            IDLE
        } else {
            lead_for(channels)
        };
        if self.has_ranks {
            next_steps.push(0);
            own.extend((0..range.count).map(|to| Channel {
                from: range.outside(),
                to,
                lookahead: 1,
            }));
        }
        let guard = Guard::new(&next_steps, &own, lead, end);
        if let Some(failure) = self.first_failure() {
            guard.fail_in(failure.time.as_picos() / self.simulation.placement().step.as_picos());
        }
        guard
    }

    /// Each pair of engines of which the first can send to the second.
    fn channels(&self) -> Vec<Channel> {
        let placement = self.simulation.placement();
        let channel = |(pair, delay): (usize, Time)| {
            let lookahead = delay.as_picos() / placement.step.as_picos();
            #[cfg(test)]
            let lookahead = if self.unguarded { IDLE - 1 } else { lookahead };
            let from = pair / placement.engines;
            let to = pair % placement.engines;
            (delay != Time::NEVER).then_some(Channel {
                from,
                to,
                lookahead,
            })
        };
        let delays = placement.lookahead(self.simulation.topology());
        delays.into_iter().enumerate().filter_map(channel).collect()
    }
}

/// The channels among a process's own engines, by their slots.
fn local_channels(channels: &[Channel], range: EngineRange) -> Vec<Channel> {
    let is_local = |channel: &&Channel| {
        range.own().contains(&channel.from) && range.own().contains(&channel.to)
    };
    let by_slots = |channel: &Channel| Channel {
        from: range.slot(channel.from),
        to: range.slot(channel.to),
        ..*channel
    };
    channels.iter().filter(is_local).map(by_slots).collect()
}
