//! One rank's way through the collectives of one group, round by round.

use super::Collective;
use super::coarse::coarsen;
use super::message::{Pace, Round};
use super::plan::JobPlan;
use super::schedule::{Lane, Stage, Transfer, lanes};
use paceline_core::messages::prefetch;
use std::collections::{BTreeMap, VecDeque};

/// A lane runs ahead of its acknowledgements by no more than NCCL's buffer, or so many rounds of large messages.
const BUFFER_BYTES: u64 = 4 << 20;
const LEAST_ROUNDS_AHEAD: u64 = 8;
const MOST_ROUNDS_AHEAD: u64 = 1_024;

/// What a communicator has for its executor.
pub(super) enum Effect {
    /// A message for a round of a member. Its acknowledgement is for the lane `from_lane`.
    Send {
        transfer: Transfer,
        pace: Pace,
        connection: u32,
        round: Round,
        from_lane: u32,
    },
    /// The collective in this slot is over.
    Finished(u32),
}

#[derive(Default)]
struct Progress {
    stages: Lane,
    stage: usize,
    /// The present round, in the stage and in the lane.
    round_in_stage: u32,
    round: u32,
    /// How many messages have come for that round.
    arrivals: u32,
    has_sent: bool,
    unacknowledged: u64,
    is_over: bool,
}

fn window(stage: &Stage) -> u64 {
    stage.sends.first().map_or(u64::MAX, |first| {
        let rounds = (BUFFER_BYTES / first.size.0).clamp(LEAST_ROUNDS_AHEAD, MOST_ROUNDS_AHEAD);
        rounds * stage.sends.len() as u64
    })
}

#[derive(Default)]
pub(super) struct Communicator {
    /// The collective that is under way and those that wait behind it, with their slots.
    calls: VecDeque<(u32, Collective)>,
    /// How many are over.
    call: u32,
    lanes: Vec<Progress>,
    lanes_left: usize,
    /// How many messages have come for each round that has not begun.
    early: BTreeMap<Round, u32>,
}

/// What a communicator works with.
pub(super) struct Surroundings<'a> {
    pub plan: &'a JobPlan,
    pub rank: u32,
    pub effects: &'a mut Vec<Effect>,
}

impl Communicator {
    /// How many of the group's collectives this rank has finished.
    pub fn finished_calls(&self) -> u32 {
        self.call
    }

    #[inline]
    pub fn warm(&self) {
        prefetch(self.calls.as_slices().0, 0);
        prefetch(&self.lanes, 0);
    }

    pub fn enter(&mut self, slot: u32, collective: Collective, around: &mut Surroundings) {
        self.calls.push_back((slot, collective));
        if self.calls.len() == 1 {
            self.begin(around);
            self.finish_calls(around);
        }
    }

    pub fn on_arrival(&mut self, round: Round, around: &mut Surroundings) {
        if self.is_under_way(round.call, round.lane)
            && let lane = &mut self.lanes[round.lane as usize]
            && lane.round == round.number
        {
            lane.arrivals += 1;
            self.advance(round.lane, around);
            self.finish_calls(around);
        } else {
            *self.early.entry(round).or_default() += 1;
        }
    }

    pub fn on_acknowledgement(&mut self, call: u32, lane: u32, around: &mut Surroundings) {
        if self.is_under_way(call, lane) {
            self.lanes[lane as usize].unacknowledged -= 1;
            self.advance(lane, around);
            self.finish_calls(around);
        }
    }

    fn is_under_way(&self, call: u32, lane: u32) -> bool {
        let lane = self.lanes.get(lane as usize);
        call == self.call && lane.is_some_and(|lane| !lane.is_over)
    }

    fn begin(&mut self, around: &mut Surroundings) {
        self.lanes.clear();
        let Some(&(_, collective)) = self.calls.front() else {
            return;
        };
        let layout = &around.plan.layouts[collective.group as usize];
        let member = layout.member(around.rank).expect("it has been checked");
        let coarseness = around.plan.coarseness(collective.group);
        let progress = |mut stages| {
            coarsen(&mut stages, coarseness);
            Progress {
                stages,
                ..Progress::default()
            }
        };
        let lanes = lanes(collective, layout, &around.plan.library, member);
        self.lanes.extend(lanes.into_iter().map(progress));
        self.lanes_left = self.lanes.len();
        for lane in 0..self.lanes.len() as u32 {
            self.advance(lane, around);
        }
    }

    fn finish_calls(&mut self, around: &mut Surroundings) {
        while self.lanes_left == 0
            && let Some((slot, _)) = self.calls.pop_front()
        {
            around.effects.push(Effect::Finished(slot));
            self.call = self.call.wrapping_add(1);
            self.begin(around);
        }
    }

    /// Takes a lane as far as its arrivals and its window allow.
    fn advance(&mut self, index: u32, around: &mut Surroundings) {
        let lane = &mut self.lanes[index as usize];
        while let Some(stage) = lane.stages.get(lane.stage) {
            let round = Round {
                call: self.call,
                lane: index,
                number: lane.round,
            };
            if !self.early.is_empty() {
                lane.arrivals += self.early.remove(&round).unwrap_or(0);
            }
            let has_all = lane.arrivals >= stage.receives;
            if !lane.has_sent {
                if (stage.is_relay && !has_all) || lane.unacknowledged >= window(stage) {
                    return;
                }
                let send = |&transfer| Effect::Send {
                    transfer,
                    pace: stage.pace,
                    connection: stage.connection(),
                    round: Round {
                        lane: stage.to_lane,
                        ..round
                    },
                    from_lane: index,
                };
                around.effects.extend(stage.sends.iter().map(send));
                lane.unacknowledged += stage.sends.len() as u64;
                lane.has_sent = true;
            }
            if !has_all {
                return;
            }
            lane.arrivals = 0;
            lane.has_sent = false;
            lane.round += 1;
            lane.round_in_stage += 1;
            if lane.round_in_stage == stage.rounds {
                lane.round_in_stage = 0;
                lane.stage += 1;
            }
        }
        // Where a rank need not hear from all others, only acknowledgements keep it from running ahead without end.
        let collective = self.calls[0].1;
        if lane.unacknowledged == 0 || around.plan.hears_from_all(collective) {
            lane.is_over = true;
            self.lanes_left -= 1;
        }
    }
}
