//! Simulated time, in whole picoseconds.

use super::number::{Quantity, write_scaled};
use super::{UnitError, written_as_text};
use std::{fmt, ops, str::FromStr};

const SECOND: u64 = 1_000_000_000_000;
const OVERFLOW: &str = "simulated time overflowed its limit of 213 days";

/// An instant since the start of the run, or a span of simulated time.
///
/// Arithmetic that overflows or goes below zero panics, which stops a run and names the node.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The start of the run, or no time at all.
    pub const ZERO: Self = Self(0);
    /// The least span that can be told from none: one picosecond.
    pub const TICK: Self = Self(1);
    /// Later than anything that can happen.
    pub const NEVER: Self = Self(u64::MAX);

    /// So many picoseconds.
    pub const fn from_picos(picos: u64) -> Self {
        Self(picos)
    }

    /// So many nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos.checked_mul(1_000).expect(OVERFLOW))
    }

    /// So many microseconds.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros.checked_mul(1_000_000).expect(OVERFLOW))
    }

    /// So many milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.checked_mul(1_000_000_000).expect(OVERFLOW))
    }

    /// So many seconds.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.checked_mul(SECOND).expect(OVERFLOW))
    }

    /// So many seconds, to the nearest picosecond; [`Time::NEVER`] if that is too many.
    pub fn from_secs_f64(secs: f64) -> Self {
        Self(SECOND).scale(secs)
    }

    /// The count of picoseconds.
    pub const fn as_picos(self) -> u64 {
        self.0
    }

    /// The count of seconds.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }

    /// This span times `factor`, to the nearest picosecond; [`Time::NEVER`] if that is too long.
    #[inline]
    #[track_caller]
    pub fn scale(self, factor: f64) -> Self {
        assert!(
            factor >= 0.0,
            "a time cannot be negative, and {factor} makes it so"
        );
        Self((self.0 as f64 * factor + 0.5) as u64)
    }

    /// The sum, or [`Time::NEVER`] if that is too late.
    pub const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, or zero if `other` is later.
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::Add for Time {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, other: Self) -> Self {
        Self(self.0.checked_add(other.0).expect(OVERFLOW))
    }
}

impl ops::AddAssign for Time {
    #[inline]
    #[track_caller]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::Sub for Time {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        Self(
            self.0
                .checked_sub(other.0)
                .expect("a difference of times is negative: it lies in the past"),
        )
    }
}

impl ops::Mul<u64> for Time {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn mul(self, factor: u64) -> Self {
        Self(self.0.checked_mul(factor).expect(OVERFLOW))
    }
}

impl ops::Div<u64> for Time {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn div(self, divisor: u64) -> Self {
        Self(self.0 / divisor)
    }
}

impl FromStr for Time {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let quantity = Quantity::parse(text, "10ms")?;
        let scale = match quantity.unit.to_lowercase().as_str() {
            _ if quantity.is_bare_zero() => 1,
            "ps" => 1,
            "ns" | "nsec" => 1_000,
            // The micro sign and the Greek letter look alike, and keyboards give either.
            "us" | "usec" | "\u{b5}s" | "\u{3bc}s" => 1_000_000,
            "ms" | "msec" => 1_000_000_000,
            "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
            "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
            "h" | "hour" | "hours" => 3_600 * SECOND,
            "d" | "day" | "days" => 86_400 * SECOND,
            _ => return Err(quantity.wrong_unit("ps, ns, us, ms, s, min, h or d")),
        };
        quantity.scaled(scale, "picosecond").map(Self)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let units = [
            ("s", SECOND),
            ("ms", 1_000_000_000),
            ("us", 1_000_000),
            ("ns", 1_000),
            ("ps", 1),
        ];
        write_scaled(f, self.0, if self.0 == 0 { &units[..1] } else { &units })
    }
}

super::compact_as!(Time, u64);
written_as_text!(Time, "a time, such as 10ms");
