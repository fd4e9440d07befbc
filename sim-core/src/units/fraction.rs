//! Shares and probabilities.

use super::number::{Quantity, write_scaled};
use super::{UnitError, written_as_text};
use std::{fmt, str::FromStr};

const WHOLE: u64 = 10u64.pow(18);

/// A number from 0 to 1, written as `0.001` or `0.1%`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fraction(u64);

impl Fraction {
    pub(crate) const WHOLE: u64 = WHOLE;

    /// So many parts of `WHOLE`.
    #[inline]
    pub(crate) fn parts(self) -> u64 {
        self.0
    }

    /// The fraction nearest to `value`.
    pub const fn new(value: f64) -> Self {
        // Rounding to twelve places first keeps 0.1 from being shown with the tail of its binary form.
        Self((value.clamp(0.0, 1.0) * 1e12 + 0.5) as u64 * 1_000_000)
    }

    /// The value, from 0 to 1.
    #[inline]
    pub fn get(self) -> f64 {
        self.0 as f64 / WHOLE as f64
    }
}

impl FromStr for Fraction {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let quantity = Quantity::parse(text, "0.1%")?;
        let scale = match quantity.unit {
            "" => WHOLE,
            "%" => WHOLE / 100,
            _ => return Err(quantity.wrong_unit("% or none")),
        };
        match quantity.scaled(scale, "part in 10^18") {
            Ok(parts) if parts <= WHOLE => Ok(Self(parts)),
            _ => {
                Err(quantity
                    .error("is not a fraction: write a number from 0 to 1, or from 0% to 100%"))
            }
        }
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_scaled(f, self.0, &[("%", WHOLE / 100)])
    }
}

super::compact_as!(Fraction, u64);
written_as_text!(Fraction, "a fraction, such as 0.1% or 0.001");
