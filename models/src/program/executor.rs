//! Runs one rank's programs, one iteration after another.

use super::communicator::{Communicator, Effect, Surroundings};
use super::connections::Channel;
use super::matching::Matcher;
use super::message::{Address, Pace, Part};
use super::plan::{JobPlan, describe, refusal};
use super::times::TimeSheet;
use super::unacknowledged::{Receipt, Unacknowledged};
use super::{Note, Operation, Program};
use paceline_core::messages::prefetch;
use paceline_core::units::{Bytes, Time};
use slab::Slab;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// So many of the operations that a rank waits for are named.
const MOST_NAMED: usize = 3;
/// A rank of a training job is in no more groups than this.
const FEW_GROUPS: usize = 4;

/// What an executor asks of its host.
pub(crate) enum Request {
    /// To call `on_wake` with this slot at a time.
    Wake { at: Time, slot: u32 },
    /// To send a part on the flow with this index in the job.
    Write { flow: u32, part: Part },
    /// To hand a part to a rank on the same host, and acknowledge it.
    HandOver(Part),
    /// To stop the run.
    Fail(String),
    /// To take note that the rank has finished.
    Finish,
    /// To write a note of a rank.
    Note { rank: u32, note: Note },
    /// To change a level of the history.
    Level { series: u32, change: i64 },
}

pub(crate) struct Executor {
    plan: Arc<JobPlan>,
    rank: u32,
    warmup: Time,
    /// The indices of the bundles from its host.
    bundles: Range<usize>,
    iteration: u32,
    program: Option<Box<dyn Program>>,
    /// The operations that are under way, with their numbers in the program, and the slots of those that have just ended.
    running: Slab<(u32, Operation)>,
    ended: VecDeque<u32>,
    matcher: Matcher,
    /// In the order of their groups' numbers.
    communicators: Vec<(u32, Communicator)>,
    effects: Vec<Effect>,
    unacknowledged: Unacknowledged,
    /// How many parts have come of others' messages.
    assembling: BTreeMap<(u32, u32), u32>,
    sheet: TimeSheet,
    is_followed: bool,
    /// Its level of compute in the history if it has one, and which of its levels is raised.
    first_level: Option<u32>,
    raised_level: Option<u32>,
    pub requests: VecDeque<Request>,
}

impl Executor {
    pub fn new(plan: Arc<JobPlan>, rank: u32, warmup: Time) -> Self {
        let host = plan.hosts[rank as usize];
        let first = plan.bundles.partition_point(|bundle| bundle.from < host);
        let end = plan.bundles.partition_point(|bundle| bundle.from <= host);
        Self {
            plan,
            rank,
            warmup,
            bundles: first..end,
            iteration: 0,
            program: None,
            running: Slab::new(),
            ended: VecDeque::new(),
            matcher: Matcher::default(),
            communicators: Vec::new(),
            effects: Vec::new(),
            unacknowledged: Unacknowledged::default(),
            assembling: BTreeMap::new(),
            sheet: TimeSheet::default(),
            is_followed: false,
            first_level: None,
            raised_level: None,
            requests: VecDeque::new(),
        }
    }

    pub fn has_finished(&self) -> bool {
        self.iteration == self.plan.iterations
    }

    /// The operations that it waits for, if it has started.
    pub fn awaited(&self) -> Option<String> {
        let program = self.program.as_ref()?;
        let name = |(_, (number, operation)): (usize, &(u32, Operation))| {
            let described = describe(operation, program.origin(*number));
            let Operation::Collective(collective) = operation else {
                return described;
            };
            let (_, communicator) = &self.communicators[self.place_of(collective.group)];
            let before = communicator.finished_calls();
            format!("{described}, after {before} earlier collectives of its group")
        };
        let mut names = Vec::from_iter(self.running.iter().take(MOST_NAMED).map(name));
        if let Some(more @ 1..) = self.running.len().checked_sub(MOST_NAMED) {
            names.push(format!("{more} more"));
        }
        Some(names.join("; "))
    }

    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// Asks for its lists all at once. Among thousands of ranks they are not in the cache, and each would be waited for in turn.
    #[inline]
    pub fn warm(&self) {
        prefetch(self.requests.as_slices().0, 0);
        prefetch(self.ended.as_slices().0, 0);
        prefetch(&self.effects, 0);
        prefetch(&self.plan.bundles, self.bundles.start);
        self.unacknowledged.warm();
        for (_, communicator) in self.communicators.iter().take(FEW_GROUPS) {
            communicator.warm();
        }
    }

    fn place_of(&self, group: u32) -> usize {
        self.communicators.partition_point(|own| own.0 < group)
    }

    #[inline]
    fn note(&mut self, note: Note) {
        if self.is_followed {
            self.requests.push_back(Request::Note {
                rank: self.rank,
                note,
            });
        }
    }

    /// Raises the level of the history that stands for what it is doing.
    fn show_state(&mut self, first_level: u32) {
        let state = match self.sheet.computing {
            0 => self.sheet.is_communicating().then_some(first_level + 1),
            _ => Some(first_level),
        };
        let before = std::mem::replace(&mut self.raised_level, state);
        if before != state {
            for (level, change) in [(before, -1), (state, 1)] {
                self.requests
                    .extend(level.map(|series| Request::Level { series, change }));
            }
        }
    }

    pub fn start(&mut self, now: Time, first_level: Option<u32>) {
        self.first_level = first_level;
        self.is_followed = self.plan.is_followed.load(Ordering::Relaxed);
        self.plan.tally().add_start(now);
        self.program = Some(self.plan.programs.program(self.rank, 0));
        self.advance(now);
    }

    pub fn on_wake(&mut self, slot: u32, now: Time) {
        self.note(Note::Wakes { slot });
        self.ended.push_back(slot);
        self.advance(now);
    }

    pub fn on_part(&mut self, part: Part, now: Time) {
        if part.to != self.rank {
            let via = part.to;
            return self.write(Part { via, ..part });
        }
        if part.parts > 1 {
            let key = (part.from, part.message);
            let count = self.assembling.entry(key).or_default();
            *count += 1;
            if *count < part.parts {
                return;
            }
            self.assembling.remove(&key);
        }
        self.note(Note::Receives {
            message: part.message,
            from: part.from,
        });
        match part.address {
            Address::Tag { tag, .. } => self.ended.extend(self.matcher.arrive(part.from, tag)),
            Address::Round { group, round, .. } => {
                self.in_group(group, |own, around| own.on_arrival(round, around))
            }
        }
        self.advance_if_any_ended(now);
    }

    pub fn on_acknowledgement(&mut self, message: u32, now: Time) {
        let Some(receipt) = self.unacknowledged.acknowledge_part(message) else {
            return;
        };
        self.note(Note::IsAcknowledged { message });
        match receipt {
            Receipt::Operation { slot } => self.ended.push_back(slot),
            Receipt::Lane { group, call, lane } => self.in_group(group, |own, around| {
                own.on_acknowledgement(call, lane, around)
            }),
        }
        self.advance_if_any_ended(now);
    }

    fn advance_if_any_ended(&mut self, now: Time) {
        if !self.ended.is_empty() {
            self.advance(now);
        }
    }

    /// Tells the program what has ended, and starts all that can start.
    fn advance(&mut self, now: Time) {
        self.sheet.book_until(now);
        while let Some(program) = &mut self.program {
            if let Some(slot) = self.ended.pop_front() {
                let (number, operation) = self.running.remove(slot as usize);
                program.on_finished(number);
                self.count(&operation, -1);
            } else if let Some((number, operation)) = program.next_ready() {
                if let Err(cause) = self.plan.check(self.rank, &operation) {
                    let described = describe(&operation, program.origin(number));
                    return self.fail(refusal(self.rank, &described, &cause));
                }
                self.begin(number, operation, now);
            } else if self.running.is_empty() {
                self.end_iteration();
            } else {
                break;
            }
        }
        // The next call then uses the start of the list again.
        self.ended.clear();
        if let Some(first_level) = self.first_level {
            self.show_state(first_level);
        }
    }

    fn fail(&mut self, message: String) {
        self.program = None;
        self.requests.push_back(Request::Fail(message));
    }

    fn count(&mut self, operation: &Operation, change: i32) {
        let count = match (self.plan.purpose_of(operation), operation) {
            (Some(purpose), _) => &mut self.sheet.communicating[purpose as usize],
            (None, Operation::Compute(_)) => &mut self.sheet.computing,
            (None, _) => return,
        };
        *count = count.wrapping_add_signed(change);
    }

    fn end_iteration(&mut self) {
        let terms = self.plan.terms(self.warmup);
        self.plan
            .tally()
            .add_end(self.iteration, &self.sheet, terms);
        self.sheet.clear();
        self.iteration += 1;
        if self.has_finished() {
            self.program = None;
            self.note(Note::Finishes);
            self.requests.push_back(Request::Finish);
        } else {
            self.program = Some(self.plan.programs.program(self.rank, self.iteration));
        }
    }

    fn begin(&mut self, number: u32, operation: Operation, now: Time) {
        let slot = self.running.insert((number, operation)) as u32;
        self.count(&operation, 1);
        match operation {
            Operation::Compute(time) | Operation::Delay(time) => match now.saturating_add(time) {
                Time::NEVER => self.fail(format!("rank {} computes beyond 213 days", self.rank)),
                at if at == now => self.ended.push_back(slot),
                at => {
                    self.note(Note::Begins { slot });
                    self.requests.push_back(Request::Wake { at, slot });
                }
            },
            Operation::Send {
                to,
                size,
                tag,
                connection,
            } => {
                let address = Address::Tag { tag, connection };
                self.send(to, size, Pace::Whole, address, Receipt::Operation { slot });
            }
            Operation::Receive { from, tag } => {
                if self.matcher.post((from, tag), slot) {
                    self.ended.push_back(slot);
                }
            }
            Operation::Collective(collective) => self.in_group(collective.group, |own, around| {
                own.enter(slot, collective, around)
            }),
        }
    }

    /// Calls a group's communicator, and carries out what it asks for.
    fn in_group(&mut self, group: u32, call: impl FnOnce(&mut Communicator, &mut Surroundings)) {
        let place = self.place_of(group);
        if self
            .communicators
            .get(place)
            .is_none_or(|own| own.0 != group)
        {
            self.communicators
                .insert(place, (group, Communicator::default()));
        }
        let mut effects = std::mem::take(&mut self.effects);
        let mut around = Surroundings {
            plan: &self.plan,
            rank: self.rank,
            effects: &mut effects,
        };
        call(&mut self.communicators[place].1, &mut around);
        for effect in effects.drain(..) {
            match effect {
                Effect::Finished(slot) => self.ended.push_back(slot),
                Effect::Send {
                    transfer,
                    pace,
                    connection,
                    round,
                    from_lane,
                } => {
                    let to = self.plan.layouts[group as usize].group.ranks[transfer.to as usize];
                    let receipt = Receipt::Lane {
                        group,
                        call: round.call,
                        lane: from_lane,
                    };
                    let address = Address::Round {
                        group,
                        connection,
                        round,
                    };
                    self.send(to, transfer.size, pace, address, receipt);
                }
            }
        }
        self.effects = effects;
    }

    /// Every connection of a bundle gets a part of every message, so messages end in their order.
    fn send(&mut self, to: u32, size: Bytes, pace: Pace, address: Address, receipt: Receipt) {
        let width = self.plan.library.connections;
        let relay = self.plan.relays.between(self.rank, to);
        let pieces = self.plan.pieces(size, pace, relay.is_some());
        let parts = pieces.iter().map(|piece| piece.parts).sum();
        let message = self.unacknowledged.add(parts, receipt);
        let shares = pieces.into_iter().flat_map(|piece| {
            let count = u64::from(piece.parts);
            let share = move |index| piece.size.0 / count + u64::from(index < piece.size.0 % count);
            (0..count).map(move |index| (Bytes(share(index).max(1)), piece.pace.among(width)))
        });
        for (index, (size, pace)) in (0..).zip(shares) {
            self.write(Part {
                from: self.rank,
                to,
                via: relay.unwrap_or(to),
                address,
                message,
                index,
                parts,
                size,
                pace,
            });
        }
    }

    fn write(&mut self, part: Part) {
        let channel = match part.address {
            Address::Tag { connection, .. } => Channel::Messages(connection),
            Address::Round {
                group, connection, ..
            } => Channel::Group(group, connection),
        };
        let Some(bundle) = self.plan.bundle(self.rank, part.via, part.to, channel) else {
            self.note_sending(&part, Note::WITHIN_HOST);
            return self.requests.push_back(Request::HandOver(part));
        };
        let Ok(index) = self.plan.bundles[self.bundles.clone()].binary_search(&bundle) else {
            return self.fail(format!(
                "rank {} sends to rank {} on a connection that the program of `for_survey` does not use",
                part.from, part.to
            ));
        };
        let width = self.plan.library.connections;
        let flow = (self.bundles.start + index) as u32 * width + part.index % width;
        self.note_sending(&part, flow);
        self.requests.push_back(Request::Write { flow, part });
    }

    /// A message that is relayed is put down to its last connection, which is the one through the fabric.
    fn note_sending(&mut self, part: &Part, flow: u32) {
        if self.is_followed && part.index == 0 {
            let note = Note::Sends {
                message: part.message,
                flow,
            };
            self.requests.push_back(Request::Note {
                rank: part.from,
                note,
            });
        }
    }
}
