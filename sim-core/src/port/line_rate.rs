//! Sending times at an exact rate.

use crate::units::{Rate, Time};

/// A rate, with the fraction of a picosecond that the latest packet has left over.
#[derive(Clone, Copy)]
pub(crate) struct LineRate {
    pub rate: Rate,
    /// The picoseconds of a byte, at the usual rates for which that is a small whole number, and else zero.
    pub byte_picos: u32,
    /// In picoseconds over the rate.
    carry: u64,
}

/// The time of some bytes. The factors have at most 31 and 33 bits, so this cannot overflow.
#[inline(always)]
pub(super) fn whole_duration(byte_picos: u32, bytes: u64) -> Time {
    Time::from_picos(u64::from(byte_picos).wrapping_mul(bytes))
}

impl LineRate {
    pub fn new(rate: Rate) -> Self {
        let whole = Rate::BYTE_PICOS / rate.as_bps();
        let is_exact = Rate::BYTE_PICOS.is_multiple_of(rate.as_bps()) && whole < 1 << 31;
        Self {
            rate,
            byte_picos: if is_exact { whole as u32 } else { 0 },
            carry: 0,
        }
    }

    /// Sends a packet, and returns how long that takes.
    #[inline]
    pub fn send(&mut self, bytes: u64) -> Time {
        match self.byte_picos {
            0 => self.send_any(bytes),
            byte_picos => whole_duration(byte_picos, bytes),
        }
    }

    /// Undoes the sending of the latest bytes.
    pub fn take_back(&mut self, bytes: u64) {
        let parts = i128::from(self.carry) - i128::from(Rate::BYTE_PICOS) * i128::from(bytes);
        self.carry = parts.rem_euclid(self.rate.as_bps().into()) as u64;
    }

    /// How long any number of bytes would take.
    pub fn duration(mut self, bytes: u64) -> Time {
        self.send_any(bytes)
    }

    /// The bytes that have been sent back to back in a time, if a byte takes a picosecond or more.
    pub fn bytes_in(&self, time: Time) -> u64 {
        let parts =
            u128::from(time.as_picos()) * u128::from(self.rate.as_bps()) + u128::from(self.carry);
        (parts / u128::from(Rate::BYTE_PICOS)) as u64
    }

    fn send_any(&mut self, bytes: u64) -> Time {
        let parts = u128::from(Rate::BYTE_PICOS) * u128::from(bytes) + u128::from(self.carry);
        let rate = u128::from(self.rate.as_bps());
        let picos = parts / rate;
        self.carry = (parts - picos * rate) as u64;
        Time::from_picos(picos.try_into().unwrap_or(u64::MAX))
    }
}
