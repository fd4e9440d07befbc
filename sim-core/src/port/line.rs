//! Transmission at an exact rate.

use crate::{Rate, Time};

/// A transmitter that carries over the fraction of a picosecond that each packet leaves.
pub(crate) struct Line {
    pub free_at: Time,
    /// A byte takes `whole + part / rate` picoseconds.
    whole: u64,
    part: u64,
    carry: u64,
    pub rate: Rate,
}

impl Line {
    pub fn new(rate: Rate) -> Self {
        let (whole, part) = (Rate::BYTE_PICOS / rate.as_bps(), Rate::BYTE_PICOS % rate.as_bps());
        Self { free_at: Time::ZERO, whole, part, carry: 0, rate }
    }

    pub fn set_rate(&mut self, rate: Rate) {
        if rate != self.rate {
            *self = Self { free_at: self.free_at, ..Self::new(rate) };
        }
    }

    /// Takes the line for `bytes` from `start`, and returns for how long.
    #[inline(always)]
    pub fn occupy(&mut self, start: Time, bytes: u64) -> Time {
        let mut duration = Time::from_picos(self.whole) * bytes;
        if self.part != 0 {
            duration += self.carried(bytes);
        }
        self.free_at = start + duration;
        duration
    }

    #[inline(never)]
    fn carried(&mut self, bytes: u64) -> Time {
        let (parts, rate) =
            (u128::from(self.part) * u128::from(bytes) + u128::from(self.carry), self.rate.as_bps());
        let picos = (parts / u128::from(rate)) as u64;
        self.carry = (parts - u128::from(picos) * u128::from(rate)) as u64;
        Time::from_picos(picos)
    }
}
