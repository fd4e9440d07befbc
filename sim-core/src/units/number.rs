//! Exact decimal numbers: `0.000025ms` must be 25,000 ps and not one less.

use super::UnitError;
use std::fmt;

/// A non-negative number, and the unit that followed it.
pub(super) struct Quantity<'a> {
    text: &'a str,
    digits: u128,
    exponent: i32,
    pub number: &'a str,
    pub unit: &'a str,
}

impl<'a> Quantity<'a> {
    pub fn parse(text: &'a str, example: &str) -> Result<Self, UnitError> {
        let text = text.trim();
        if text.starts_with(['-', '−']) {
            return Err(UnitError(format!("`{text}` is negative")));
        }
        let (number, unit) = text.split_at(number_length(text));
        let unit = unit.trim_start();
        if unit.starts_with(|c: char| matches!(c, ',' | '.' | '\'') || c.is_ascii_digit()) {
            return Err(UnitError(format!(
                "`{text}` is not one number: use a point for decimals and nothing between thousands"
            )));
        }
        let plain = number.trim_start_matches('+').replace('_', "");
        let (mantissa, exponent) = plain.split_once(['e', 'E']).unwrap_or((&plain, "0"));
        let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let decimals = decimals.get(..24).unwrap_or(decimals);
        match (
            format!("{whole}{decimals}").parse(),
            exponent.parse::<i16>(),
        ) {
            (Ok(digits), Ok(exponent)) => Ok(Self {
                text,
                digits,
                exponent: i32::from(exponent) - decimals.len() as i32,
                number,
                unit,
            }),
            _ => Err(UnitError(format!(
                "`{text}` is not a number with a unit, such as {example}"
            ))),
        }
    }

    pub fn is_bare_zero(&self) -> bool {
        self.digits == 0 && self.unit.is_empty()
    }

    /// The number times `scale`, to the nearest whole `base` unit.
    pub fn scaled(&self, scale: u64, base: &str) -> Result<u64, UnitError> {
        self.scaled_over(scale, 1, base)
    }

    pub fn scaled_over(&self, scale: u64, divisor: u64, base: &str) -> Result<u64, UnitError> {
        if self.digits == 0 {
            return Ok(0);
        }
        let too_large = || self.error("is too large");
        let power = |exponent: i32| 10u128.checked_pow(exponent.max(0) as u32);
        let above = power(self.exponent)
            .and_then(|power| power.checked_mul(self.digits)?.checked_mul(scale.into()))
            .ok_or_else(too_large)?;
        let below = power(-self.exponent).and_then(|power| power.checked_mul(divisor.into()));
        match below.map_or(0, |below| above.saturating_add(below / 2) / below) {
            0 => Err(self.error(&format!("is less than 1 {base}"))),
            value => u64::try_from(value)
                .ok()
                .filter(|&value| value < u64::MAX)
                .ok_or_else(too_large),
        }
    }

    pub fn error(&self, what: &str) -> UnitError {
        UnitError(format!("`{}` {what}", self.text))
    }

    pub fn wrong_unit(&self, units: &str) -> UnitError {
        match self.unit {
            "" => self.error(&format!("needs a unit: {units}")),
            unit => self.error(&format!("has the unknown unit `{unit}`: use {units}")),
        }
    }

    /// Splits the unit into the value of its prefix, the prefix's proper spelling, and the rest.
    pub fn prefix(&self) -> (u64, &'static str, &'a str) {
        const PREFIXES: [(&str, u64); 8] = [
            ("Ki", 1 << 10),
            ("Mi", 1 << 20),
            ("Gi", 1 << 30),
            ("Ti", 1 << 40),
            ("k", 1_000),
            ("M", 1_000_000),
            ("G", 1_000_000_000),
            ("T", 1_000_000_000_000),
        ];
        let found = PREFIXES.into_iter().find_map(|(prefix, scale)| {
            let (start, rest) = self.unit.split_at_checked(prefix.len())?;
            start
                .eq_ignore_ascii_case(prefix)
                .then_some((scale, prefix, rest))
        });
        found.unwrap_or((1, "", self.unit))
    }

    pub fn bits_or_bytes(&self, bits: &str, bytes: &str) -> UnitError {
        let number = self.number;
        let prefix = self.prefix().1;
        self.error(&format!(
            "could mean bits or bytes: write `{number}{prefix}{bits}` or `{number}{prefix}{bytes}`"
        ))
    }
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let digits_from = |at: usize| {
        at + bytes[at..]
            .iter()
            .take_while(|b| matches!(b, b'0'..=b'9' | b'_'))
            .count()
    };
    let mut end = digits_from(usize::from(text.starts_with('+')));
    if bytes.get(end) == Some(&b'.') {
        end = digits_from(end + 1);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_from(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_from(end + 2),
        _ => end,
    }
}

/// Writes `value` in the largest of `units` that it fills. Units are powers of ten, largest first.
///
/// The text is exact, unless the format asks for a precision, which counts significant digits.
pub(super) fn write_scaled(
    f: &mut fmt::Formatter,
    value: u64,
    units: &[(&str, u64)],
) -> fmt::Result {
    let mut value = u128::from(value);
    if let Some(precision) = f.precision() {
        let digits = value.checked_ilog10().unwrap_or(0) + 1;
        let grain = 10u128.pow(digits.saturating_sub(precision as u32));
        value = (value + grain / 2) / grain * grain;
    }
    let fitting = units.iter().find(|unit| value >= unit.1.into());
    let &(unit, scale) = fitting.unwrap_or(&units[units.len() - 1]);
    let whole = value / u128::from(scale);
    let rest = value % u128::from(scale);
    let number = format!("{whole}.{rest:0width$}", width = scale.ilog10() as usize);
    write!(
        f,
        "{}{unit}",
        number.trim_end_matches('0').trim_end_matches('.')
    )
}
