//! What a sender knows of each packet, if it repeats only those that are lost.

use paceline_core::units::Time;
use std::collections::VecDeque;

/// When the latest copy was sent, if it is flying. An enum would be twice the size.
#[derive(Clone, Copy, PartialEq)]
struct Fate(Time);

impl Fate {
    const LOST: Self = Self(Time::from_picos(u64::MAX - 1));
    const ARRIVED: Self = Self(Time::NEVER);

    #[inline]
    fn is_flying(self) -> bool {
        self.0 < Self::LOST.0
    }
}

/// The fates of numbered packets, each with a note of the sender's about its latest copy.
#[derive(Default)]
pub struct Outstanding<T = ()> {
    /// The first packet that has not arrived, and the fates from it on.
    first: u64,
    fates: VecDeque<(Fate, T)>,
    /// Every copy in the order of sending, and the lost ones. Entries that are out of date go lazily.
    copies: VecDeque<(u64, Time)>,
    /// Packets from this one on were sent once and after all of those, so a flow without losses needs no such list.
    first_unlisted: u64,
    lost: VecDeque<u64>,
    flying: u64,
}

impl<T: Copy> Outstanding<T> {
    /// The first packet that has not arrived, as of the latest [`settle`](Self::settle).
    #[inline]
    pub fn first(&self) -> u64 {
        self.first
    }

    /// How many packets are neither lost nor known to have arrived.
    #[inline]
    pub fn flying(&self) -> u64 {
        self.flying
    }

    #[inline]
    fn entry(&self, number: u64) -> Option<(Fate, T)> {
        let index = number.checked_sub(self.first)?;
        self.fates.get(index as usize).copied()
    }

    #[inline]
    fn fate(&self, number: u64) -> Option<Fate> {
        Some(self.entry(number)?.0)
    }

    /// The note of a packet that is outstanding.
    #[inline]
    pub fn note(&self, number: u64) -> Option<T> {
        Some(self.entry(number)?.1)
    }

    /// When a packet was last sent, if that copy is still flying.
    #[inline]
    pub fn sent_at(&self, number: u64) -> Option<Time> {
        let fate = self.fate(number)?;
        fate.is_flying().then_some(fate.0)
    }

    /// Changes the fate of a packet that is outstanding.
    #[inline]
    fn decide(&mut self, number: u64, fate: Fate) {
        let before = std::mem::replace(&mut self.fates[(number - self.first) as usize].0, fate);
        self.flying = self.flying + u64::from(fate.is_flying()) - u64::from(before.is_flying());
    }

    /// The next new packet is sent, or a lost one again.
    #[inline]
    pub fn on_send(&mut self, number: u64, now: Time, note: T) {
        if number < self.end() {
            return self.on_resend(number, now, note);
        }
        self.fates.push_back((Fate(now), note));
        self.flying += 1;
    }

    #[inline]
    fn end(&self) -> u64 {
        self.first + self.fates.len() as u64
    }

    #[inline(never)]
    fn on_resend(&mut self, number: u64, now: Time, note: T) {
        for unlisted in self.first_unlisted.max(self.first)..self.end() {
            let copy = self.sent_at(unlisted).map(|sent| (unlisted, sent));
            self.copies.extend(copy);
        }
        self.first_unlisted = self.end();
        self.fates[(number - self.first) as usize].1 = note;
        self.decide(number, Fate(now));
        self.copies.push_back((number, now));
    }

    /// A packet has arrived. If that is news, it returns its note and whether it had been taken for lost.
    #[inline]
    pub fn on_arrival(&mut self, number: u64) -> Option<(T, bool)> {
        let (fate, note) = self
            .entry(number)
            .filter(|entry| entry.0 != Fate::ARRIVED)?;
        self.decide(number, Fate::ARRIVED);
        Some((note, fate == Fate::LOST))
    }

    /// Forgets the packets before the first that has not arrived.
    #[inline]
    pub fn settle(&mut self) {
        while self.fate(self.first) == Some(Fate::ARRIVED) {
            self.fates.pop_front();
            self.first += 1;
        }
        self.oldest();
    }

    /// All before `next` have arrived, and so has `also`. Returns how many of them are news, and settles.
    pub fn on_arrivals(&mut self, next: u64, also: Option<u64>) -> u64 {
        let numbers = (self.first..next).chain(also);
        let news = numbers.filter_map(|number| self.on_arrival(number)).count();
        self.settle();
        news as u64
    }

    /// The copy that was sent at a time is lost.
    pub fn lose(&mut self, number: u64, sent: Time) {
        if self.sent_at(number) == Some(sent) {
            self.decide(number, Fate::LOST);
            self.lost.push_back(number);
        }
    }

    /// The packet that has been flying for longest, and when it was sent.
    #[inline]
    pub fn oldest(&mut self) -> Option<(u64, Time)> {
        while let Some(&(number, sent)) = self.copies.front() {
            if self.sent_at(number) == Some(sent) {
                return Some((number, sent));
            }
            self.copies.pop_front();
        }
        self.first_unlisted = self.first_unlisted.max(self.first);
        while !self.fate(self.first_unlisted)?.is_flying() {
            self.first_unlisted += 1;
        }
        Some((self.first_unlisted, self.sent_at(self.first_unlisted)?))
    }

    /// All that were sent before a time and are still flying are lost. Returns how many.
    pub fn lose_before(&mut self, time: Time) -> u64 {
        let flying = self.flying;
        while let Some((number, sent)) = self.oldest().filter(|oldest| oldest.1 < time) {
            self.lose(number, sent);
        }
        flying - self.flying
    }

    /// The packet that has been lost for longest.
    #[inline]
    pub fn next_lost(&mut self) -> Option<u64> {
        while self.fate(*self.lost.front()?) != Some(Fate::LOST) {
            self.lost.pop_front();
        }
        self.lost.front().copied()
    }
}
