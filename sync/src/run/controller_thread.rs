//! What the controller's thread does while the engines run: it answers each report as it comes.

use crate::control::load_balancer::{Decision, LoadBalancer};
use crate::control::messages::{Answer, Status};
use crate::control::{Controller, History};
use crate::guard::IDLE;
use crate::mpi::engine_range::EngineRange;
use crate::partition::partition;
use crate::run::sink::Sink;
use crate::run::worker::SharedState;
use crate::run::{Observer, Progress};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use paceline_core::network::{Placement, Topology};
use paceline_core::units::Time;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long the controller waits for a report before it looks for an interrupt.
const POLL: Duration = Duration::from_millis(50);

/// Why the controller halted the engines.
#[derive(Clone, Copy)]
pub(crate) enum Halt {
    Interrupt,
    Change(Decision),
}

/// The way from and to one process's engines.
pub(crate) struct Mailboxes {
    pub engine_range: EngineRange,
    pub reports: Receiver<Status>,
    pub answers: Vec<Sender<Answer>>,
}

pub(crate) struct ControllerThread {
    pub topology: Arc<Topology>,
    pub load_balancer: LoadBalancer,
    pub sink: Sink,
    pub history: History,
    pub started: Instant,
    pub cores: usize,
    /// The partition among all cores, once it has been needed.
    pub widest: Option<Split>,
}

/// A partition without spare engines at its end, and its lookahead.
pub(crate) struct Split {
    pub placement: Placement,
    pub lookahead: Time,
}

impl Split {
    pub fn new(topology: &Topology, engines: usize) -> Self {
        let mut placement = partition(topology, engines);
        placement.engines = placement
            .engine_of
            .iter()
            .max()
            .map_or(1, |&last| usize::from(last) + 1);
        let lookahead = placement
            .lookahead(topology)
            .into_iter()
            .min()
            .unwrap_or(Time::NEVER);
        Self {
            placement,
            lookahead,
        }
    }
}

impl ControllerThread {
    /// Returns when every engine of this process has stopped.
    pub fn supervise(
        &mut self,
        shared: SharedState,
        mailboxes: &Mailboxes,
        start: Progress,
        may_halt: bool,
        observer: &mut dyn Observer,
    ) -> Option<Halt> {
        let mut controller = Controller::new(start.engines, start.clock);
        let mut halt = None;
        let mut events = vec![0; start.engines];
        let answer = |engine: usize, answer: Answer| match shared
            .exchange
            .filter(|_| !mailboxes.engine_range.own().contains(&engine))
        {
            Some(exchange) => exchange.send_answer(engine, answer),
            None => _ = mailboxes.answers[mailboxes.engine_range.slot(engine)].send(answer),
        };
        if may_halt {
            self.load_balancer.begin(start.engines, start.clock);
        }
        loop {
            let own = match mailboxes.reports.recv_timeout(POLL) {
                Ok(status) => Some(status),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return halt,
            };
            let mail = shared
                .exchange
                .map(|exchange| exchange.take_mail())
                .unwrap_or_default();
            for given in mail.answers {
                answer(given.engine, given.answer);
            }
            if let Some(exchange) = shared.exchange.filter(|_| mailboxes.engine_range.rank > 0) {
                if let Some(status) = own {
                    exchange.send_status(status);
                }
                if may_halt && halt.is_none() && observer.wants_to_stop() {
                    halt = Some(Halt::Interrupt);
                    shared.guard.halt();
                }
                continue;
            }
            let was_halted = halt.is_some();
            for Status { report, stats } in own.into_iter().chain(mail.statuses) {
                events[report.engine] = report.events;
                self.history.add(
                    report.engine,
                    self.started.elapsed(),
                    report.clock,
                    &stats,
                    false,
                );
                if may_halt && halt.is_none() {
                    let lookahead = || {
                        self.widest
                            .get_or_insert_with(|| Split::new(&self.topology, self.cores))
                            .lookahead
                    };
                    halt = self
                        .load_balancer
                        .on_report(report, lookahead)
                        .map(Halt::Change);
                }
                let step_delay = if shared.options.pacing {
                    controller.on_report(report)
                } else {
                    Duration::ZERO
                };
                answer(
                    report.engine,
                    Answer {
                        step_delay,
                        counts_loads: self.load_balancer.is_counting,
                    },
                );
            }
            let of_all_ranks = shared
                .exchange
                .map_or(IDLE, |exchange| exchange.settled_step());
            let step = shared
                .guard
                .take_records(&mut self.sink.pending)
                .min(of_all_ranks)
                .min(shared.unfinished_step);
            let settled = Time::from_picos(step.saturating_mul(shared.step.as_picos()));
            self.flush_before(settled, observer);
            if settled != Time::NEVER {
                let clock = shared
                    .wall_clock
                    .map_or(settled, |clock| clock.now().min(settled));
                observer.on_progress(Progress {
                    clock,
                    events: start.events + events.iter().sum::<u64>(),
                    ..start
                });
            }
            if may_halt && halt.is_none() && observer.wants_to_stop() {
                halt = Some(Halt::Interrupt);
            }
            if halt.is_some() && !was_halted {
                shared.guard.halt();
            }
        }
    }

    pub fn flush_before(&mut self, time: Time, observer: &mut dyn Observer) {
        let began = Instant::now();
        self.sink.flush_before(time, &self.topology, observer);
        self.load_balancer.writing += began.elapsed();
    }
}
