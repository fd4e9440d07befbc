//! What passes between ranks while the engines run: batches, clocks, records, reports and step delays.
//!
//! A rank sends its batches and its clock to its neighbours alone. On its guard, all other ranks are one more slot,
//! which is one step away from each engine. A rank that is idle also tells rank 0, which finds the floor of all.
//! Whichever thread has something to send, or waits, does the talking.

use super::common_floor::{self, Floor, Standing};
use super::engine_range::EngineRange;
use super::message::{AddressedAnswer, BatchHeader, Message};
use super::{Ranks, decode, encode, poll_until};
use crate::control::messages::{Answer, Status};
use crate::error::RunError;
use crate::guard::{Channel, Delivery, EngineGuard, IDLE, lead_for};
use paceline_core::events::{Batch, WireFormat};
use paceline_core::stats::Record;
use paceline_core::units::Time;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What has come for the controller's thread.
#[derive(Default)]
pub(crate) struct Mail {
    pub statuses: Vec<Status>,
    pub answers: Vec<AddressedAnswer>,
}

struct Neighbour {
    clock: u64,
    /// The fewest steps that its messages take to come here.
    lookahead: u64,
}

struct State<'a> {
    ranks: &'a mut dyn Ranks,
    neighbours: BTreeMap<usize, Neighbour>,
    own: Standing,
    /// What each rank has last told rank 0. The others know only their own.
    standings: Vec<Standing>,
    /// The floor of all ranks, as far as it is known here.
    floor: Floor,
    /// What has been passed on of a failure and of a halt.
    failed_step: u64,
    is_halted: bool,
    /// The ranks that may still send, which this one listens to.
    speakers: Vec<usize>,
    has_ended: bool,
    mail: Mail,
}

impl State<'_> {
    fn send(&mut self, to: usize, message: &Message) {
        if !self.has_ended {
            self.ranks.send(to, encode(message));
        }
    }

    /// Rank 0 sends to all, and any other to rank 0.
    fn announce(&mut self, message: &Message) {
        let receivers = if self.ranks.rank() == 0 {
            1..self.ranks.count()
        } else {
            0..1
        };
        for rank in receivers {
            self.send(rank, message);
        }
    }

    fn halt(&mut self) {
        if !self.is_halted {
            self.is_halted = true;
            self.announce(&Message::Halt);
        }
    }

    /// Those that it talks with, each once.
    fn partners(&self) -> Vec<usize> {
        let own = self.ranks.rank();
        let is_partner = |&rank: &usize| {
            rank != own && (own == 0 || rank == 0 || self.neighbours.contains_key(&rank))
        };
        (0..self.ranks.count()).filter(is_partner).collect()
    }
}

pub(crate) struct Exchange<'a> {
    state: Mutex<State<'a>>,
    guard: &'a EngineGuard,
    engine_range: EngineRange,
    format: WireFormat,
    step: Time,
    /// How far beyond the floor of all a rank may run.
    lead: u64,
}

impl<'a> Exchange<'a> {
    /// `channels` are those among all engines.
    pub fn new(
        ranks: &'a mut dyn Ranks,
        guard: &'a EngineGuard,
        engine_range: EngineRange,
        channels: &[Channel],
        format: WireFormat,
        step: Time,
    ) -> Self {
        let mut neighbours = BTreeMap::new();
        for channel in channels {
            let from = engine_range.rank_of(channel.from);
            if from != engine_range.rank && engine_range.own().contains(&channel.to) {
                let neighbour = neighbours.entry(from).or_insert(Neighbour {
                    clock: 0,
                    lookahead: IDLE,
                });
                neighbour.lookahead = neighbour.lookahead.min(channel.lookahead);
            }
        }
        let mut state = State {
            ranks,
            neighbours,
            own: Standing::default(),
            standings: vec![Standing::default(); engine_range.ranks],
            floor: Floor::default(),
            failed_step: IDLE,
            is_halted: false,
            speakers: Vec::new(),
            has_ended: false,
            mail: Mail::default(),
        };
        state.speakers = state.partners();
        let exchange = Self {
            state: Mutex::new(state),
            guard,
            engine_range,
            format,
            step,
            lead: lead_for(channels),
        };
        exchange.update(&mut exchange.lock(), Vec::new(), false);
        exchange
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does for an engine what [`Guard::publish`](crate::guard::Guard::publish) does, on every rank.
    pub fn publish(
        &self,
        slot: usize,
        next_step: u64,
        deliveries: impl Iterator<Item = Delivery<Batch>>,
        records: &mut Vec<Record>,
    ) -> Result<(), RunError> {
        let range = self.engine_range;
        let mut by_rank = BTreeMap::<_, Vec<_>>::new();
        for delivery in deliveries {
            let to = range.slot(delivery.to);
            by_rank
                .entry(range.rank_of(delivery.to))
                .or_default()
                .push(Delivery { to, ..delivery });
        }
        let local = by_rank.remove(&range.rank).unwrap_or_default();
        let messages = by_rank
            .into_iter()
            .map(|(rank, deliveries)| Ok((rank, self.write(deliveries)?)));
        let messages = messages.collect::<Result<Vec<_>, RunError>>()?;
        let state = &mut *self.lock();
        for (rank, bytes) in messages {
            *state.own.sent.entry(rank).or_default() += 1;
            state.ranks.send(rank, bytes);
        }
        self.guard.publish(slot, next_step, local, records);
        self.update(state, Vec::new(), false);
        Ok(())
    }

    fn write(&self, deliveries: Vec<Delivery<Batch>>) -> Result<Vec<u8>, RunError> {
        let header = |delivery: &Delivery<Batch>| BatchHeader {
            slot: delivery.to,
            count: delivery.batch.count(),
        };
        let mut bytes = encode(&Message::Batches(deliveries.iter().map(header).collect()));
        for delivery in deliveries {
            self.format.write(delivery.batch, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// The first step in which a message from another rank could still arrive.
    fn horizon(&self, state: &State) -> u64 {
        let reach = |neighbour: &Neighbour| {
            neighbour
                .clock
                .max(state.floor.delivered)
                .saturating_add(neighbour.lookahead)
        };
        state
            .neighbours
            .values()
            .map(reach)
            .fold(state.floor.settled.saturating_add(self.lead), u64::min)
    }

    /// Hands the guard what has arrived, and tells other ranks what has changed. Rank 0 is told anyway if `must_tell`.
    fn update(&self, state: &mut State, mut arrived: Vec<Delivery<Batch>>, must_tell: bool) {
        loop {
            let horizon = self.horizon(state);
            let outside = if horizon == IDLE { IDLE } else { horizon - 1 };
            self.guard.publish(
                self.engine_range.outside(),
                outside,
                arrived.drain(..),
                &mut Vec::new(),
            );
            // Nothing is sent meanwhile, as that takes the lock that this thread holds.
            state.own.next_step = self
                .guard
                .least_due(0..self.engine_range.count)
                .unwrap_or(0);
            if self.guard.failed_step() < state.failed_step {
                state.failed_step = self.guard.failed_step();
                state.announce(&Message::Failed(state.failed_step));
            }
            let clock = state.own.next_step.min(horizon);
            if clock > state.own.clock {
                state.own.clock = clock;
                for rank in Vec::from_iter(state.neighbours.keys().copied()) {
                    state.send(rank, &Message::Clock(clock));
                }
            }
            if self.engine_range.rank > 0 {
                return self.tell_standing(state, must_tell);
            }
            state.standings[0].clone_from(&state.own);
            let floor = common_floor::floor(&state.standings).max(state.floor);
            if floor == state.floor {
                return;
            }
            state.floor = floor;
            state.announce(&Message::Floor(floor));
        }
    }

    fn tell_standing(&self, state: &mut State, must_tell: bool) {
        let mut records = Vec::new();
        self.guard.take_records(&mut records);
        let own = &state.own;
        let told = &mut state.standings[self.engine_range.rank];
        let has_news = own.next_step != told.next_step
            || own.sent != told.sent
            || own.received != told.received;
        let is_idle = own.next_step > own.clock;
        let is_far_on =
            own.clock >= told.clock.saturating_add(self.lead / 4) && own.clock > told.clock;
        if must_tell || (is_idle && has_news) || is_far_on || !records.is_empty() {
            told.clone_from(own);
            state.send(0, &Message::Standing(own.clone(), records));
        }
    }

    /// Takes in all that has come.
    pub fn poll(&self) -> Result<(), RunError> {
        let state = &mut *self.lock();
        let mut arrived = Vec::new();
        let mut has_heard = false;
        for index in (0..state.speakers.len()).rev() {
            let from = state.speakers[index];
            while let Some(bytes) = state.ranks.try_receive(from) {
                has_heard = true;
                let (message, rest) = decode(&bytes);
                if let Message::End = message {
                    state.speakers.remove(index);
                    break;
                }
                self.take(state, from, message, rest, &mut arrived)?;
            }
        }
        if has_heard {
            self.update(state, arrived, false);
        }
        Ok(())
    }

    fn take(
        &self,
        state: &mut State,
        from: usize,
        message: Message,
        mut rest: &[u8],
        arrived: &mut Vec<Delivery<Batch>>,
    ) -> Result<(), RunError> {
        match message {
            Message::Batches(headers) => {
                *state.own.received.entry(from).or_default() += 1;
                for BatchHeader { slot, count } in headers {
                    let batch = self.format.read(&mut rest, count)?;
                    let step = batch.earliest().as_picos() / self.step.as_picos();
                    arrived.push(Delivery {
                        to: slot,
                        step,
                        batch,
                    });
                }
            }
            Message::Clock(clock) => {
                if let Some(neighbour) = state.neighbours.get_mut(&from) {
                    neighbour.clock = clock;
                }
            }
            Message::Standing(standing, mut records) => {
                self.guard.add_records(&mut records);
                state.standings[from] = standing;
            }
            Message::Floor(floor) => state.floor = floor,
            Message::Status(status) => state.mail.statuses.push(status),
            Message::Answer(answer) => state.mail.answers.push(answer),
            Message::Failed(step) => self.guard.fail_in(step),
            Message::Halt => {
                state.halt();
                self.guard.halt();
            }
            Message::End => {}
        }
        Ok(())
    }

    /// Waits at the guard for an engine.
    pub fn wait(&self, slot: usize) -> Result<(), RunError> {
        let waiter = self.guard.begin_wait(slot);
        poll_until(|| {
            self.poll()
                .map(|()| waiter.is_over().then_some(()))
                .transpose()
        })
    }

    /// On rank 0, the step before which the records of all ranks have been added to the guard's.
    pub fn settled_step(&self) -> u64 {
        self.lock().floor.settled
    }

    /// Sends an engine's status to the controller, which is on rank 0.
    pub fn send_status(&self, status: Status) {
        let state = &mut *self.lock();
        state.send(0, &Message::Status(status));
        self.update(state, Vec::new(), true);
    }

    pub fn send_answer(&self, engine: usize, answer: Answer) {
        let message = Message::Answer(AddressedAnswer { engine, answer });
        self.lock()
            .send(self.engine_range.rank_of(engine), &message);
    }

    /// The statuses and the answers that have come since the last call.
    pub fn take_mail(&self) -> Mail {
        std::mem::take(&mut self.lock().mail)
    }

    /// Says that this rank has stopped, and waits until its partners have. If it `has_given_up`, all must stop.
    pub fn end(&self, has_given_up: bool) {
        if has_given_up {
            self.lock().halt();
        }
        self.update(&mut self.lock(), Vec::new(), true);
        // Rank 0 keeps up the floor for as long as any other runs.
        if self.engine_range.rank == 0 {
            self.listen_to_the_end();
        }
        let mut state = self.lock();
        for rank in state.partners() {
            state.send(rank, &Message::End);
        }
        state.has_ended = true;
        drop(state);
        self.listen_to_the_end();
    }

    fn listen_to_the_end(&self) {
        poll_until(|| {
            // A batch that cannot be read is of no use now.
            let _ = self.poll();
            self.lock().speakers.is_empty().then_some(())
        });
    }
}
