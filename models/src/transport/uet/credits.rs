//! RCCC: the sender says how much it wants, and the receiver grants that at the rate of its link.

use super::header::{HEADERS, UetHeader};
use crate::host::Io;
use crate::transport::widen;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Time};

pub(super) const PAYLOADS_IN_A_PULL: u64 = 4;
/// The share of its link that a receiver grants.
pub(super) const GRANTED_SHARE: f64 = 0.99;

/// The sender's side. Sizes are bytes on the wire.
pub(super) struct Credit {
    /// A packet may overdraw it.
    pub balance: i64,
    pub most: i64,
    granted: u64,
    /// Whether the balance is what the sender has taken for itself, which lasts until the receiver's first answer.
    is_speculative: bool,
}

impl Credit {
    pub fn new(first: Bytes, most: Bytes) -> Self {
        Self {
            balance: first.0 as i64,
            most: most.0 as i64,
            granted: 0,
            is_speculative: true,
        }
    }

    pub fn on_answer(&mut self) {
        if std::mem::take(&mut self.is_speculative) {
            self.balance = self.balance.min(0);
        }
    }

    /// Says whether it brings more.
    pub fn on_pull(&mut self, granted: u64) -> bool {
        let more = granted.saturating_sub(self.granted);
        self.granted += more;
        self.balance = self.most.min(self.balance + more as i64);
        more > 0
    }

    /// The low bits of all that it wants to have been granted, with a backlog and after a packet of a size.
    pub fn wanted(&self, backlog: u64, size: Bytes) -> u32 {
        let more = backlog.min(self.most as u64) as i64 - (self.balance - size.0 as i64);
        // What it has taken for itself may be gone before the backlog is.
        let least = if self.is_speculative && backlog > 0 {
            size.0 as i64
        } else {
            0
        };
        (self.granted + more.max(least) as u64) as u32
    }
}

/// The share of its link that a host grants, which falls while the fabric marks or trims. All its receivers share this.
struct Backoff {
    share: f64,
    next_update: Time,
    marked_share: f64,
    increases: i32,
    /// The packets of the present period: whole ones, marked ones, and those trimmed before the last hop and there.
    whole: f64,
    marked: f64,
    trimmed_in_fabric: f64,
    trimmed_at_last_hop: f64,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            share: 1.0,
            next_update: Time::ZERO,
            marked_share: 0.0,
            increases: 0,
            whole: 0.0,
            marked: 0.0,
            trimmed_in_fabric: 0.0,
            trimmed_at_last_hop: 0.0,
        }
    }
}

impl Backoff {
    const TOLERATED_MARKS: f64 = 0.3;
    const STEP: f64 = 0.01;
    /// After so many idle periods the share is whole again.
    const MOST_PERIODS: usize = 16;

    /// A host need not go much below its part of what the fabric can carry.
    fn least_share(oversubscription: f64) -> f64 {
        if oversubscription > 1.0 {
            Self::STEP.max(0.9 / oversubscription)
        } else {
            Self::STEP
        }
    }

    fn end_period(&mut self, least_share: f64) {
        let all = self.whole + self.trimmed_in_fabric + self.trimmed_at_last_hop;
        let marked_share = (self.marked_share + self.marked / self.whole.max(1.0)) / 2.0;
        let excess = (marked_share - Self::TOLERATED_MARKS).max(0.0);
        let is_congested = excess > 0.0 || self.trimmed_in_fabric > 0.0;
        let share = match self.marked > 0.0 {
            _ if is_congested => {
                (self.share - self.trimmed_in_fabric / all.max(1.0)) * (1.0 - excess / 2.0)
            }
            true => self.share + Self::STEP,
            false => self.share + Self::STEP * f64::from(1 << self.increases.min(7)),
        };
        *self = Self {
            share: share.clamp(least_share, 1.0),
            next_update: self.next_update,
            marked_share,
            increases: if is_congested {
                0
            } else {
                self.increases.saturating_add(1)
            },
            ..Self::default()
        };
    }

    /// Periods are about one and a half round trips, and vary so that hosts do not keep in step.
    fn up_to_date<'a>(io: &'a mut Io, rtt: Time, stream: &mut Stream) -> &'a mut Self {
        let now = io.now();
        let oversubscription = io.oversubscription();
        let backoff = io.shared::<Self>();
        for _ in 0..Self::MOST_PERIODS {
            if backoff.next_update > now {
                return backoff;
            }
            backoff.end_period(Self::least_share(oversubscription));
            backoff.next_update += rtt.scale(1.5 * (0.75 + stream.uniform() / 2.0));
        }
        backoff.next_update = backoff.next_update.max(now + rtt);
        backoff
    }
}

/// How a packet of data has come.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Whole { is_marked: bool },
    Trimmed { at_last_hop: bool },
}

/// The receiver's side.
pub(super) struct Grants {
    wanted: u64,
    granted: u64,
    most_in_a_pull: u64,
    /// What it grants beyond that while no other receiver of its host wants a turn.
    most_unasked: u64,
    /// The longest round trip, if its host backs off.
    backoff_rtt: Option<Time>,
    stream: Stream,
}

impl Grants {
    pub fn new(mss: Bytes, window: Bytes, backoff_rtt: Option<Time>, stream: Stream) -> Self {
        Self {
            wanted: 0,
            granted: 0,
            most_in_a_pull: PAYLOADS_IN_A_PULL * mss.0.max(HEADERS.0),
            most_unasked: window.0,
            backoff_rtt,
            stream,
        }
    }

    pub fn want(&mut self, wanted: u32) {
        self.wanted = self.wanted.max(widen(wanted, self.wanted));
    }

    /// The sender did not know that it would have to send a packet again.
    pub fn make_up_for(&mut self, packet: Bytes) {
        self.wanted += packet.0;
    }

    pub fn count(&mut self, condition: Condition, io: &mut Io) {
        let Some(rtt) = self.backoff_rtt else { return };
        let backoff = Backoff::up_to_date(io, rtt, &mut self.stream);
        match condition {
            Condition::Whole { is_marked } => {
                backoff.whole += 1.0;
                backoff.marked += f64::from(is_marked);
            }
            Condition::Trimmed { at_last_hop: true } => backoff.trimmed_at_last_hop += 1.0,
            Condition::Trimmed { at_last_hop: false } => backoff.trimmed_in_fabric += 1.0,
        }
    }

    fn share(&mut self, io: &mut Io) -> f64 {
        let Some(rtt) = self.backoff_rtt else {
            return GRANTED_SHARE;
        };
        let backoff = Backoff::up_to_date(io, rtt, &mut self.stream);
        GRANTED_SHARE * backoff.share
    }

    /// Grants what is wanted, in turn with the host's other receivers. In idle turns it grants more, so that
    /// a sender which learns of a loss need not ask first.
    pub fn grant(&mut self, io: &mut Io) {
        while self.granted < self.wanted + self.most_unasked && !io.is_waiting() {
            let more = match self.wanted.saturating_sub(self.granted) {
                0 if io.do_others_pull() => return,
                0 => self.most_in_a_pull,
                asked => self.most_in_a_pull.min(asked),
            };
            let granted = self.granted + more;
            let spacing = Bytes((more as f64 / self.share(io)) as u64);
            if io.try_pull(spacing.max(HEADERS), UetHeader::Pull { granted }, HEADERS) {
                self.granted = granted;
            }
        }
    }

    /// Says again what has been granted, in case a pull was lost.
    pub fn repeat(&self, io: &mut Io) {
        let granted = self.granted;
        io.send_or_hold(UetHeader::Pull { granted }, HEADERS);
    }
}
