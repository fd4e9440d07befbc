//! What passes between ranks while the engines run: batches, clocks, records, reports and step delays.
//!
//! On a rank's guard, each other rank is one more slot after those of its own engines. The guard then
//! works as it does among threads. Whichever thread has something to send, or waits, does the talking.

use super::remote_clocks::{News, RemoteClocks, SentSet};
use super::{Ranks, decode, encode, poll_until};
use crate::control::messages::{Answer, Status};
use crate::error::RunError;
use crate::guard::{EngineGuard, IDLE, NextStep, Standing, deliveries};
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

    fn slot_of_rank(self, rank: usize) -> usize {
        self.count + rank - usize::from(rank > self.rank)
    }

    pub fn slot(self, engine: usize) -> usize {
        if self.own().contains(&engine) {
            engine % self.count
        } else {
            self.slot_of_rank(engine / self.count)
        }
    }
}

/// The engine of the receiving rank that a batch is for, and how many bytes the batch takes.
#[derive(Clone, Serialize, Deserialize)]
struct BatchHeader {
    engine: usize,
    length: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AddressedAnswer {
    pub engine: usize,
    pub answer: Answer,
}

/// What has come for the controller's thread.
#[derive(Default)]
pub(crate) struct Mail {
    pub statuses: Vec<Status>,
    pub answers: Vec<AddressedAnswer>,
}

/// What the other ranks were last told.
#[derive(PartialEq)]
struct Told {
    standing: Standing,
    received: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
enum Message {
    /// The bytes of the batches follow it.
    Steps {
        news: News,
        failed_step: u64,
        batches: Vec<BatchHeader>,
        records: Vec<Record>,
    },
    Status(Status),
    Answer(AddressedAnswer),
    /// Nothing more follows. If the rank has `given_up`, the others must stop too.
    End {
        given_up: bool,
    },
}

struct State<'a> {
    ranks: &'a mut dyn Ranks,
    remote_clocks: RemoteClocks,
    told: Option<Told>,
    has_ended: Vec<bool>,
    /// The bytes for each rank, and emptied batches for each engine, whose memory is used again.
    bytes: Vec<Vec<u8>>,
    batches: Vec<Batch>,
    mail: Mail,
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
            mail: Mail::default(),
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

    fn clocks(&self, remote_clocks: &RemoteClocks) -> impl Iterator<Item = NextStep> {
        self.engine_range.others().map(|rank| NextStep {
            slot: self.engine_range.slot_of_rank(rank),
            step: remote_clocks.clock(rank),
        })
    }

    /// Does for an engine what [`Guard::publish`](crate::guard::Guard::publish) does, on every rank.
    pub fn publish(
        &self,
        next_step: NextStep,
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
                    .map(|earliest_step| SentSet {
                        to: rank,
                        earliest_step,
                    }),
            );
            for (engine, batch) in own
                .iter_mut()
                .enumerate()
                .filter(|(_, batch)| batch.earliest().is_some())
            {
                let before = bytes.len();
                self.format.write(batch, bytes)?;
                lists[rank].push(BatchHeader {
                    engine,
                    length: bytes.len() - before,
                });
            }
        }
        state
            .remote_clocks
            .note_sent(self.engine_range.rank, &sent, self.engine_range.rank);
        let local = deliveries(&mut batches[self.engine_range.own()], self.step);
        let kept = if self.engine_range.rank == 0 {
            &mut *records
        } else {
            &mut Vec::new()
        };
        self.guard.publish(
            self.clocks(&state.remote_clocks).chain([next_step]),
            local,
            kept,
        );
        self.tell(state, sent, &mut lists, records);
        Ok(())
    }

    fn tell(
        &self,
        state: &mut State,
        sent: Vec<SentSet>,
        lists: &mut [Vec<BatchHeader>],
        records: &mut Vec<Record>,
    ) {
        let standing = self.guard.standing(self.engine_range.count);
        let received = state.remote_clocks.sent_to(self.engine_range.rank).to_vec();
        let told = Some(Told {
            standing,
            received: received.clone(),
        });
        if sent.is_empty() && records.is_empty() && state.told == told {
            return;
        }
        state.told = told;
        let news = News {
            clock: standing.clock,
            received,
            sent,
        };
        for rank in self.engine_range.others() {
            let batches = std::mem::take(&mut lists[rank]);
            let records = std::mem::take(records);
            let mut message = encode(&Message::Steps {
                news: news.clone(),
                failed_step: standing.failed_step,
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
                for BatchHeader { engine, length } in batches {
                    let bytes = rest.split_off(..length).unwrap_or_default();
                    self.format.read(bytes, &mut state.batches[engine])?;
                }
                if failed_step != IDLE {
                    self.guard.fail_in(failed_step);
                }
                state.remote_clocks.hear(from, news, self.engine_range.rank);
                let batches = deliveries(&mut state.batches, self.step);
                self.guard
                    .publish(self.clocks(&state.remote_clocks), batches, &mut records);
            }
            (Message::Status(status), _) => state.mail.statuses.push(status),
            (Message::Answer(answer), _) => state.mail.answers.push(answer),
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
            &encode(&Message::Answer(AddressedAnswer { engine, answer })),
        );
    }

    /// The statuses and the answers that have come since the last call.
    pub fn take_mail(&self) -> Mail {
        std::mem::take(&mut self.lock().mail)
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
