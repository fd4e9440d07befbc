//! What a sender knows of each packet, if it repeats only those that are lost.

use paceline_core::units::Time;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// The latest copy was sent at this time.
    Flying(Time),
    Lost,
    Arrived,
}

#[derive(Default)]
pub(super) struct Outstanding {
    /// The first packet that has not arrived, and the fates from it on.
    first: u64,
    fates: VecDeque<Fate>,
    /// Every copy in the order of sending, and the lost ones. Entries that are out of date go lazily.
    copies: VecDeque<(u64, Time)>,
    lost: VecDeque<u64>,
    pub flying: u64,
}

impl Outstanding {
    pub fn first(&self) -> u64 {
        self.first
    }

    fn fate(&self, number: u64) -> Option<Fate> {
        self.fates
            .get(number.checked_sub(self.first)? as usize)
            .copied()
    }

    /// Changes the fate of a packet that is outstanding.
    fn decide(&mut self, number: u64, fate: Fate) {
        let is_flying = |fate| u64::from(matches!(fate, Fate::Flying(_)));
        let before = std::mem::replace(&mut self.fates[(number - self.first) as usize], fate);
        self.flying = self.flying + is_flying(fate) - is_flying(before);
    }

    pub fn on_send(&mut self, number: u64, now: Time) {
        if self.fate(number).is_none() {
            self.fates.push_back(Fate::Lost);
        }
        self.decide(number, Fate::Flying(now));
        self.copies.push_back((number, now));
    }

    /// All before `next` have arrived, and so has `also`. Returns how many of them are news.
    pub fn on_arrivals(&mut self, next: u64, also: Option<u64>) -> u64 {
        let mut news = 0;
        for number in (self.first..next).chain(also) {
            if self.fate(number).is_some_and(|fate| fate != Fate::Arrived) {
                self.decide(number, Fate::Arrived);
                news += 1;
            }
        }
        while self.fates.front() == Some(&Fate::Arrived) {
            self.fates.pop_front();
            self.first += 1;
        }
        self.lose_before(Time::ZERO);
        news
    }

    /// The copy that was sent at a time is lost.
    pub fn lose(&mut self, number: u64, sent: Time) {
        if self.fate(number) == Some(Fate::Flying(sent)) {
            self.decide(number, Fate::Lost);
            self.lost.push_back(number);
        }
    }

    /// All that were sent before a time and are still flying are lost. Returns how many.
    pub fn lose_before(&mut self, time: Time) -> u64 {
        let flying = self.flying;
        while let Some(&(number, sent)) = self.copies.front()
            && (sent < time || self.fate(number) != Some(Fate::Flying(sent)))
        {
            self.lose(number, sent);
            self.copies.pop_front();
        }
        flying - self.flying
    }

    /// The packet that has been lost for longest.
    pub fn next_lost(&mut self) -> Option<u64> {
        while self.fate(*self.lost.front()?) != Some(Fate::Lost) {
            self.lost.pop_front();
        }
        self.lost.front().copied()
    }
}
