//! What passes between ranks while the engines run: batches, clocks, records, reports and step delays.
//!
//! On a rank's guard, each other rank is one more slot after those of its own engines. The guard then
//! works as it does among threads. Whichever thread has something to send, or waits, does the talking.

use super::remote_clocks::{News, RemoteClocks};
use super::{Ranks, decode, encode, poll_until};
use crate::control::messages::{Answer, Status};
use crate::error::RunError;
use crate::guard::{EngineGuard, IDLE};
use paceline_core::events::{Batch, WireFormat};
use paceline_core::stats::Record;
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Which engines a process runs: `count` of them, after those of the ranks before it.
#[derive(Clone, Copy)]
pub(crate) struct EngineRange {
    pub rank: usize,
    pub ranks: usize,
    pub count: usize,
}

impl EngineRange {
    /// This process's share of so many engines in all.
    pub fn new(ranks: Option<&dyn Ranks>, engines: usize) -> Self {
        let rank = ranks.map_or(0, |ranks| ranks.rank());
        let ranks = ranks.map_or(1, |ranks| ranks.count());
        Self {
            rank,
            ranks,
            count: engines / ranks,
        }
    }

    pub fn own(self) -> std::ops::Range<usize> {
        self.rank * self.count..(self.rank + 1) * self.count
    }

    pub fn slots(self) -> usize {
        self.count + self.ranks - 1
    }

    fn others(self) -> impl Iterator<Item = usize> {
        (0..self.ranks).filter(move |&rank| rank != self.rank)
    }

    fn lane_of_rank(self, rank: usize) -> usize {
        self.count + rank - usize::from(rank > self.rank)
    }

    pub fn slot(self, engine: usize) -> usize {
        if self.own().contains(&engine) {
            engine % self.count
        } else {
            self.lane_of_rank(engine / self.count)
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Message {
    /// The bytes of the batches follow it. Each is listed with its engine and its length.
    Steps {
        news: News,
        failed_step: u64,
        batches: Vec<(usize, usize)>,
        records: Vec<Record>,
    },
    Status(Status),
    Answer(usize, Answer),
    /// Nothing more follows. If the rank has `given_up`, the others must stop too.
    End {
        given_up: bool,
    },
}

struct State<'a> {
    ranks: &'a mut dyn Ranks,
    remote_clocks: RemoteClocks,
    /// What the others were last told, and the step of a failure.
    told: Option<(u64, Vec<u64>, u64)>,
    has_ended: Vec<bool>,
    /// The bytes for each rank, and emptied batches for each engine, whose memory is used again.
    bytes: Vec<Vec<u8>>,
    batches: Vec<Batch>,
    statuses: Vec<Status>,
    answers: Vec<(usize, Answer)>,
}

pub(crate) struct Exchange<'a> {
    state: Mutex<State<'a>>,
    guard: &'a EngineGuard,
    engine_range: EngineRange,
    format: WireFormat,
    step: Time,
}

impl<'a> Exchange<'a> {
    pub fn new(
        ranks: &'a mut dyn Ranks,
        guard: &'a EngineGuard,
        engine_range: EngineRange,
        format: WireFormat,
        step: Time,
    ) -> Self {
        let mut state = State {
            ranks,
            remote_clocks: RemoteClocks::new(engine_range.ranks),
            told: None,
            has_ended: vec![false; engine_range.ranks],
            bytes: vec![Vec::new(); engine_range.ranks],
            batches: Vec::new(),
            statuses: Vec::new(),
            answers: Vec::new(),
        };
        state
            .batches
            .resize_with(engine_range.count, Batch::default);
        let exchange = Self {
            state: Mutex::new(state),
            guard,
            engine_range,
            format,
            step,
        };
        exchange.tell(
            &mut exchange.lock(),
            Vec::new(),
            &mut vec![Vec::new(); engine_range.ranks],
            &mut Vec::new(),
        );
        exchange
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn step_of(&self, batch: &Batch) -> Option<u64> {
        Some(batch.earliest()?.as_picos() / self.step.as_picos())
    }

    fn clocks(&self, remote_clocks: &RemoteClocks) -> impl Iterator<Item = (usize, u64)> {
        self.engine_range.others().map(|rank| {
            (
                self.engine_range.lane_of_rank(rank),
                remote_clocks.clock(rank),
            )
        })
    }

    /// Does for an engine what [`Guard::publish`](crate::guard::Board::publish) does, on every rank.
    pub fn publish(
        &self,
        slot: usize,
        next_step: u64,
        batches: &mut [Batch],
        records: &mut Vec<Record>,
    ) -> Result<(), RunError> {
        let state = &mut *self.lock();
        let mut sent = Vec::new();
        let mut lists = vec![Vec::new(); self.engine_range.ranks];
        for rank in self.engine_range.others() {
            let bytes = &mut state.bytes[rank];
            let first = rank * self.engine_range.count;
            let own = &mut batches[first..first + self.engine_range.count];
            sent.extend(
                own.iter()
                    .filter_map(|batch| self.step_of(batch))
                    .min()
                    .map(|step| (rank, step)),
            );
            for (engine, batch) in own
                .iter_mut()
                .enumerate()
                .filter(|(_, batch)| batch.earliest().is_some())
            {
                let before = bytes.len();
                self.format.write(batch, bytes)?;
                lists[rank].push((engine, bytes.len() - before));
            }
        }
        state
            .remote_clocks
            .note_sent(self.engine_range.rank, &sent, self.engine_range.rank);
        let local = batches[self.engine_range.own()]
            .iter_mut()
            .enumerate()
            .filter_map(|(to, batch)| Some((to, self.step_of(batch)?, batch)));
        let kept = if self.engine_range.rank == 0 {
            &mut *records
        } else {
            &mut Vec::new()
        };
        self.guard.publish(
            self.clocks(&state.remote_clocks).chain([(slot, next_step)]),
            local,
            kept,
        );
        self.tell(state, sent, &mut lists, records);
        Ok(())
    }

    fn tell(
        &self,
        state: &mut State,
        sent: Vec<(usize, u64)>,
        lists: &mut [Vec<(usize, usize)>],
        records: &mut Vec<Record>,
    ) {
        let (clock, failed_step) = self.guard.standing(self.engine_range.count);
        let received = state.remote_clocks.sent_to(self.engine_range.rank).to_vec();
        let standing = Some((clock, received.clone(), failed_step));
        if sent.is_empty() && records.is_empty() && state.told == standing {
            return;
        }
        state.told = standing;
        let news = News {
            clock,
            received,
            sent,
        };
        for rank in self.engine_range.others() {
            let batches = std::mem::take(&mut lists[rank]);
            let records = std::mem::take(records);
            let mut message = encode(&Message::Steps {
                news: news.clone(),
                failed_step,
                batches,
                records,
            });
            message.append(&mut state.bytes[rank]);
            state.ranks.send(rank, &message);
        }
    }

    /// Takes in all that has come.
    pub fn poll(&self) -> Result<(), RunError> {
        let state = &mut *self.lock();
        for from in self.engine_range.others() {
            while let Some(bytes) = (!state.has_ended[from])
                .then(|| state.ranks.try_receive(from))
                .flatten()
            {
                self.take(state, from, &bytes)?;
            }
        }
        Ok(())
    }

    fn take(&self, state: &mut State, from: usize, bytes: &[u8]) -> Result<(), RunError> {
        match decode(bytes) {
            (
                Message::Steps {
                    news,
                    failed_step,
                    batches,
                    mut records,
                },
                mut rest,
            ) => {
                for (engine, length) in batches {
                    self.format.read(
                        rest.split_off(..length).unwrap_or_default(),
                        &mut state.batches[engine],
                    )?;
                }
                if failed_step != IDLE {
                    self.guard.fail_in(failed_step);
                }
                state.remote_clocks.hear(from, news, self.engine_range.rank);
                let batches = state
                    .batches
                    .iter_mut()
                    .enumerate()
                    .filter_map(|(to, batch)| Some((to, self.step_of(batch)?, batch)));
                self.guard
                    .publish(self.clocks(&state.remote_clocks), batches, &mut records);
            }
            (Message::Status(status), _) => state.statuses.push(status),
            (Message::Answer(engine, answer), _) => state.answers.push((engine, answer)),
            (Message::End { given_up }, _) => {
                state.has_ended[from] = true;
                if given_up {
                    self.guard.halt();
                }
            }
        }
        Ok(())
    }

    /// Waits at the guard for an engine.
    pub fn wait(&self, slot: usize) -> Result<(), RunError> {
        poll_until(|| {
            self.poll()
                .map(|()| self.guard.is_rung(slot).then_some(()))
                .transpose()
        })
    }

    /// Sends an engine's status to the controller, which is on rank 0.
    pub fn send_status(&self, status: Status) {
        self.lock().ranks.send(0, &encode(&Message::Status(status)));
    }

    pub fn send_answer(&self, engine: usize, answer: Answer) {
        self.lock().ranks.send(
            engine / self.engine_range.count,
            &encode(&Message::Answer(engine, answer)),
        );
    }

    /// The statuses and the answers that have come since the last call.
    pub fn take_mail(&self) -> (Vec<Status>, Vec<(usize, Answer)>) {
        let state = &mut *self.lock();
        (
            std::mem::take(&mut state.statuses),
            std::mem::take(&mut state.answers),
        )
    }

    /// Says that this rank has stopped, and waits until all have.
    pub fn end(&self, given_up: bool) {
        for rank in self.engine_range.others() {
            self.lock()
                .ranks
                .send(rank, &encode(&Message::End { given_up }));
        }
        poll_until(|| {
            // A batch that cannot be read is of no use now.
            let _ = self.poll();
            self.engine_range
                .others()
                .all(|rank| self.lock().has_ended[rank])
                .then_some(())
        });
    }
}
