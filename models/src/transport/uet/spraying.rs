//! Which entropy value each packet gets, from what has become of earlier ones.

use paceline_core::random::Stream;
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const MOST_PENALTY: u8 = 15;
/// How many values REPS remembers, for how long a timeout keeps it to those, and how many packets explore afterwards.
const REMEMBERED: usize = 8;
const FREEZE: Time = Time::from_millis(10);
const EXPLORING_PACKETS: u8 = 16;

/// How a sender chooses among its entropy values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Spraying {
    /// It goes through all, in a new order each round.
    Oblivious,
    /// Likewise, but skips a value for a while after a mark, a trim or a timeout.
    Bitmap,
    /// It uses each of the latest eight that came back unmarked once, and otherwise draws one (Bonato et al., 2024).
    Reps,
    /// It uses any that came back unmarked, and otherwise does as `bitmap`.
    Mixed,
}

/// What has become of a packet. Its number is the penalty of its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Clean = 0,
    Marked = 1,
    Lost = 4,
    TimedOut = MOST_PENALTY as isize,
}

/// Its values are numbered from 0.
pub(super) struct Sprayer {
    scheme: Spraying,
    count: u16,
    stream: Stream,
    /// How many values this round has had, and what their order differs by.
    turn: u16,
    order: u16,
    penalties: Vec<u8>,
    /// Values that came back clean, of which so many of the latest have not been used again.
    clean: VecDeque<u16>,
    unused: usize,
    frozen_until: Option<Time>,
    exploring: u8,
}

impl Sprayer {
    pub fn new(scheme: Spraying, count: u16, mut stream: Stream) -> Self {
        Self {
            scheme,
            count,
            order: stream.below(count.into()) as u16,
            stream,
            turn: 0,
            penalties: Vec::new(),
            clean: VecDeque::new(),
            unused: 0,
            frozen_until: None,
            exploring: 0,
        }
    }

    fn draw(&mut self) -> u16 {
        self.stream.below(self.count.into()) as u16
    }

    #[inline]
    fn in_turn(&mut self) -> u16 {
        if self.turn == self.count {
            self.turn = 0;
            self.order = self.draw();
        }
        self.turn += 1;
        (self.turn - 1) ^ self.order
    }

    /// The first value that is skipped works off one of its penalties.
    #[inline]
    fn without_penalty(&mut self) -> u16 {
        let mut value = self.in_turn();
        for skipped in 0..self.count {
            match self.penalties.get_mut(usize::from(value)) {
                Some(penalty @ 1..) => *penalty -= u8::from(skipped == 0),
                _ => break,
            }
            value = self.in_turn();
        }
        value
    }

    fn recycled(&mut self) -> u16 {
        if self.exploring > 0 {
            self.exploring -= 1;
        } else if self.frozen_until.is_some() && !self.clean.is_empty() {
            self.turn = (self.turn + 1) % self.clean.len() as u16;
            return self.clean[usize::from(self.turn)];
        } else if self.unused > 0 {
            self.unused -= 1;
            return self.clean[self.clean.len() - 1 - self.unused];
        }
        self.draw()
    }

    #[inline]
    pub fn next_value(&mut self) -> u16 {
        match self.scheme {
            Spraying::Oblivious => self.in_turn(),
            Spraying::Bitmap => self.without_penalty(),
            Spraying::Reps => self.recycled(),
            Spraying::Mixed => self
                .clean
                .pop_front()
                .unwrap_or_else(|| self.without_penalty()),
        }
    }

    #[inline]
    pub fn learn(&mut self, value: u16, outcome: Outcome, now: Time) {
        match (self.scheme, outcome) {
            (Spraying::Reps, _) => self.remember(value, outcome, now),
            (Spraying::Oblivious, _) | (Spraying::Bitmap, Outcome::Clean) => {}
            (Spraying::Mixed, Outcome::Clean) => self.clean.push_back(value),
            _ => {
                self.penalties.resize(self.count.into(), 0);
                let penalty = &mut self.penalties[usize::from(value)];
                *penalty = MOST_PENALTY.min(*penalty + outcome as u8);
            }
        }
    }

    fn remember(&mut self, value: u16, outcome: Outcome, now: Time) {
        if self.frozen_until.take_if(|until| now > *until).is_some() {
            self.clean.clear();
            self.unused = 0;
            self.exploring = EXPLORING_PACKETS;
        }
        if outcome == Outcome::TimedOut && self.exploring == 0 {
            self.frozen_until.get_or_insert(now.saturating_add(FREEZE));
        }
        if outcome == Outcome::TimedOut {
            // A value that has died since it came back would be used until the freeze ends.
            self.clean.retain(|&clean| clean != value);
            self.unused = self.unused.min(self.clean.len());
        } else if outcome == Outcome::Clean {
            self.clean
                .drain(..usize::from(self.clean.len() == REMEMBERED));
            self.clean.push_back(value);
            self.unused = REMEMBERED.min(self.unused + 1);
        }
    }
}
