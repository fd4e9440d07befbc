//! The floor: the first step in which any engine has something to do, counting the batches in transit.

use super::primitives::fence;
use super::{Guard, IDLE};
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

impl<B, R> Guard<B, R> {
    fn sends(&self, engines: Range<usize>) -> u64 {
        self.slots[engines]
            .iter()
            .map(|slot| slot.progress.0.sends.load(Acquire))
            .sum()
    }

    /// The first step in which any of some engines has something to do, unless one of them sent batches meanwhile.
    ///
    /// Such a batch could have reached an engine that had been read, from one that then moved on before it was.
    pub fn least_due(&self, engines: Range<usize>) -> Option<u64> {
        let sends = self.sends(engines.clone());
        let least = engines.clone().map(|engine| self.due(engine)).min();
        (self.sends(engines) == sends).then_some(least.unwrap_or(IDLE))
    }

    /// If a sender spoils this attempt, that sender makes the next.
    pub(super) fn raise_floor(&self) {
        let count = self.slots.len();
        let floor = self.floor();
        let laggard = &self.bounds.0.laggard;
        let first = laggard.load(Relaxed);
        let mut in_turn = (first..count).chain(0..first);
        if let Some(engine) = in_turn.find(|&engine| self.due(engine) <= floor) {
            if engine != first {
                laggard.store(engine, Relaxed);
            }
            return;
        }
        if let Some(least) = self.least_due(0..count)
            && self.bounds.0.floor.fetch_max(least, AcqRel) < least
        {
            fence(SeqCst);
            for engine in 0..count {
                self.wake_if_free(engine);
            }
        }
    }
}
