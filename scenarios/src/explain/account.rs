//! What one flow's packets meet at one port.

use paceline_core::messages::{Ecn, Envelope};
use paceline_core::stats::Passage;
use paceline_core::units::Time;
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Met {
    pub packets: u64,
    /// The mean and the longest wait of its packets. Any that were stuck waited until the end.
    pub wait_s: f64,
    pub wait_max_s: f64,
    pub marks: u64,
    pub trims: u64,
    pub drops: u64,
    /// For how long its class was paused while the flow lasted.
    pub paused_s: f64,
}

#[derive(Default)]
pub(super) struct Account {
    /// The packets that wait, as they arrived.
    waiting: VecDeque<(Time, Envelope)>,
    /// The class of the first.
    pub class: u8,
    /// How many waits have been counted, and their sum.
    waits: u64,
    pub waited_s: f64,
    pub met: Met,
    /// The bytes that left while any waited: its own, and those of each other flow.
    pub own_bytes: u64,
    pub bytes_ahead: BTreeMap<u32, u64>,
}

impl Account {
    pub fn take(&mut self, passage: Passage, envelope: Envelope, time: Time) {
        match passage {
            Passage::Arrives => {
                if self.met.packets == 0 {
                    self.class = envelope.class();
                }
                self.met.packets += 1;
                self.waiting.push_back((time, envelope));
            }
            Passage::Leaves => self.leave(envelope, time),
            Passage::IsDropped => {
                self.met.drops += 1;
                // A queue drops either the packet that has just come, or its oldest.
                match self.waiting.back() {
                    Some(newest) if newest.0 == time => self.waiting.pop_back(),
                    _ => self.waiting.pop_front(),
                };
            }
            Passage::IsLost => self.met.drops += 1,
            Passage::GoesAhead => {
                *self.bytes_ahead.entry(envelope.flow()).or_default() += envelope.size().0
            }
        }
    }

    /// Packets of one class leave in order. One that is like none that came has been trimmed, and is of the newest.
    fn leave(&mut self, envelope: Envelope, time: Time) {
        let is_alike = |(_, own): &(Time, Envelope)| {
            (own.class(), own.size()) == (envelope.class(), envelope.size())
        };
        let place = self.waiting.iter().position(is_alike);
        self.met.trims += u64::from(place.is_none());
        let Some((arrived, before)) = self
            .waiting
            .remove(place.unwrap_or(self.waiting.len().wrapping_sub(1)))
        else {
            return;
        };
        self.count_wait(time - arrived);
        self.own_bytes += if time > arrived { envelope.size().0 } else { 0 };
        self.met.marks += u64::from(envelope.ecn() == Ecn::Marked && before.ecn() != Ecn::Marked);
    }

    fn count_wait(&mut self, wait: Time) {
        self.waits += 1;
        self.waited_s += wait.as_secs_f64();
        self.met.wait_s = self.waited_s / self.waits as f64;
        self.met.wait_max_s = self.met.wait_max_s.max(wait.as_secs_f64());
    }

    /// Packets that are still waiting count only if they are stuck, as their waits are not over.
    pub fn finish(&mut self, end: Time) {
        let longest_s = self.met.wait_max_s;
        for (arrived, _) in std::mem::take(&mut self.waiting) {
            let wait = end.saturating_sub(arrived);
            if wait.as_secs_f64() > longest_s {
                self.count_wait(wait);
            }
        }
    }
}
