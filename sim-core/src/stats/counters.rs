//! What has happened at a port since the start of the run.

use crate::units::Time;

/// A sum of picoseconds that may pass 64 bits. It wraps, so a term may be taken off before it is added.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[repr(Rust, packed(8))]
pub(crate) struct Integral(u128);

impl Integral {
    #[inline(always)]
    pub fn add(&mut self, count: u64, time: Time) {
        self.0 = self
            .0
            .wrapping_add(u128::from(count) * u128::from(time.as_picos()));
    }

    #[inline(always)]
    pub fn take_off(&mut self, count: u64, time: Time) {
        self.0 = self
            .0
            .wrapping_sub(u128::from(count) * u128::from(time.as_picos()));
    }

    pub fn picos(self) -> u128 {
        self.0
    }

    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }
}

#[derive(Clone, Copy, Default)]
// Side by side, packets and bytes would be added as a vector, which takes more instructions.
#[repr(C)]
pub(crate) struct Counters {
    pub packets: u64,
    pub marks: u64,
    pub bytes: u64,
    /// The queue's length summed over time.
    pub waiting: Integral,
}
