//! Data rates, in whole bits a second.

use super::number::{Quantity, write_scaled};
use super::{Bytes, Time, UnitError, written_as_text};
use std::{fmt, num::NonZeroU64, str::FromStr};

/// A data rate above zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rate(NonZeroU64);

impl Rate {
    /// The picoseconds that one byte takes at one bit a second.
    pub(crate) const BYTE_PICOS: u64 = 8_000_000_000_000;

    /// So many bits a second, and at least one.
    pub const fn from_bps(bps: u64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(bps.saturating_sub(1)))
    }

    /// So many million bits a second.
    pub const fn from_mbps(mbps: u64) -> Self {
        Self::from_bps(mbps.saturating_mul(1_000_000))
    }

    /// So many thousand million bits a second.
    pub const fn from_gbps(gbps: u64) -> Self {
        Self::from_bps(gbps.saturating_mul(1_000_000_000))
    }

    /// The count of bits a second.
    pub const fn as_bps(self) -> u64 {
        self.0.get()
    }

    /// The whole bytes that pass in a time at this rate.
    pub fn bytes_in(self, time: Time) -> Bytes {
        let bytes =
            u128::from(time.as_picos()) * u128::from(self.as_bps()) / u128::from(Self::BYTE_PICOS);
        Bytes(bytes.try_into().unwrap_or(u64::MAX))
    }

    /// How long `size` takes at this rate, rounded down; [`Time::NEVER`] if that is too long.
    #[inline]
    pub fn time_for(self, size: Bytes) -> Time {
        match size.0.checked_mul(Self::BYTE_PICOS) {
            Some(parts) => Time::from_picos(parts / self.0),
            None => self.time_for_many(size),
        }
    }

    fn time_for_many(self, size: Bytes) -> Time {
        let picos = u128::from(size.0) * u128::from(Self::BYTE_PICOS) / u128::from(self.as_bps());
        Time::from_picos(picos.try_into().unwrap_or(u64::MAX))
    }
}

impl FromStr for Rate {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let quantity = Quantity::parse(text, "100Mbps")?;
        let (scale, prefix, rest) = quantity.prefix();
        // Linux's `tc` reads `mbps` and `gbps` as bytes, and most people mean bits.
        let sloppy = quantity.unit.starts_with(['m', 'g', 't']);
        let bits = match (rest, rest.to_lowercase().as_str()) {
            _ if quantity.is_bare_zero() => 1,
            ("bps" | "b/s", _) if !sloppy => 1,
            (_, "bit" | "bits" | "bit/s" | "bits/s") => 1,
            ("B/s", _) | (_, "byte/s" | "bytes/s") => 8,
            (_, "bps" | "b/s" | "b" | "") if !(rest.is_empty() && prefix.is_empty()) => {
                return Err(quantity.bits_or_bytes("bps", "B/s"));
            }
            _ => return Err(quantity.wrong_unit("bps, kbps, Mbps, Gbps or Tbps")),
        };
        let bps = quantity.scaled(scale * bits, "bit a second")?;
        NonZeroU64::new(bps)
            .map(Self)
            .ok_or_else(|| quantity.error("is no rate: it must be above zero"))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [
            ("Tbps", 10u64.pow(12)),
            ("Gbps", 10u64.pow(9)),
            ("Mbps", 10u64.pow(6)),
            ("kbps", 1_000),
            ("bps", 1),
        ];
        write_scaled(f, self.as_bps(), &units)
    }
}

super::compact_as!(Rate, NonZeroU64);
written_as_text!(Rate, "a rate, such as 100Mbps");
