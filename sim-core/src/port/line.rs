//! Transmission at an exact rate.

use crate::units::{Rate, Time};
use std::num::NonZeroU32;

/// A transmitter that carries over the fraction of a picosecond that each packet leaves.
pub(crate) struct Line {
    pub free_at: Time,
    /// The picoseconds of a byte, at the usual rates for which that is a small whole number.
    whole_if_exact: Option<NonZeroU32>,
    /// In picoseconds over the rate.
    carry: u64,
    pub rate: Rate,
}

/// Whole picoseconds, and the fraction that is carried over.
struct ExactDuration {
    whole: Time,
    carry: u64,
}

impl Line {
    pub fn new(rate: Rate) -> Self {
        let whole = Rate::BYTE_PICOS / rate.as_bps();
        let part = Rate::BYTE_PICOS % rate.as_bps();
        let whole_if_exact = NonZeroU32::new(whole as u32).filter(|_| part == 0 && whole < 1 << 31);
        Self {
            free_at: Time::ZERO,
            whole_if_exact,
            carry: 0,
            rate,
        }
    }

    pub fn set_rate(&mut self, rate: Rate) {
        if rate != self.rate {
            *self = Self {
                free_at: self.free_at,
                ..Self::new(rate)
            };
        }
    }

    /// Takes the line for `bytes` from `start`, and returns for how long.
    #[inline(always)]
    pub fn occupy(&mut self, start: Time, bytes: u64) -> Time {
        let duration = match self.whole_if_exact {
            // The factors have at most 31 and 33 bits, so this cannot overflow.
            Some(whole) => Time::from_picos(u64::from(whole.get()).wrapping_mul(bytes)),
            None => {
                let exact = self.exact_duration(bytes);
                self.carry = exact.carry;
                exact.whole
            }
        };
        self.free_at = start + duration;
        duration
    }

    /// When it will be free if so many more bytes follow back to back.
    #[inline]
    pub fn free_after(&self, bytes: u64) -> Time {
        if bytes == 0 {
            self.free_at
        } else {
            self.free_at
                .saturating_add(self.exact_duration(bytes).whole)
        }
    }

    /// The bytes that have been sent back to back from `start` on, if a byte takes a picosecond or more.
    pub fn bytes_since(&self, start: Time) -> u64 {
        let parts = u128::from((self.free_at - start).as_picos()) * u128::from(self.rate.as_bps())
            + u128::from(self.carry);
        (parts / u128::from(Rate::BYTE_PICOS)) as u64
    }

    #[inline(never)]
    fn exact_duration(&self, bytes: u64) -> ExactDuration {
        let parts = u128::from(Rate::BYTE_PICOS) * u128::from(bytes) + u128::from(self.carry);
        let rate = u128::from(self.rate.as_bps());
        let picos = parts / rate;
        ExactDuration {
            whole: Time::from_picos(picos.try_into().unwrap_or(u64::MAX)),
            carry: (parts - picos * rate) as u64,
        }
    }
}
