//! Which engines a process runs.

use super::Ranks;

/// So many engines, after those of the ranks before it.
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

    /// The same process's share of another number.
    pub fn of(self, engines: usize) -> Self {
        Self {
            count: engines / self.ranks,
            ..self
        }
    }

    pub fn own(self) -> std::ops::Range<usize> {
        self.rank * self.count..(self.rank + 1) * self.count
    }

    pub fn rank_of(self, engine: usize) -> usize {
        engine / self.count
    }

    /// An engine's slot on the guard of its own rank.
    pub fn slot(self, engine: usize) -> usize {
        engine % self.count
    }

    /// The slot that stands for all other ranks.
    pub fn outside(self) -> usize {
        self.count
    }
}
