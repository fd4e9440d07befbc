//! Files of numbers in columns, as other simulators write them.

use crate::input::{InputError, Source};
use std::fmt::Display;
use std::str::FromStr;

/// The words of each line that has any, without `#` comments. They are slices of the file.
pub(crate) fn lines(source: &Source) -> impl Iterator<Item = Vec<&str>> {
    let lines = source
        .text()
        .lines()
        .map(|line| line.split('#').next().unwrap_or(line));
    lines
        .map(|line| Vec::from_iter(line.split_whitespace()))
        .filter(|words| !words.is_empty())
}

/// A whole number. `what` says what it stands for.
pub(crate) fn whole(source: &Source, word: &str, what: &str) -> Result<u64, InputError> {
    // Scripts often print whole numbers as 2e6 or 2000000.0.
    let as_decimal = || {
        word.parse()
            .ok()
            .filter(|number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number))
    };
    let number = word
        .parse()
        .ok()
        .or_else(|| as_decimal().map(|number| number as u64));
    number.ok_or_else(|| {
        source.error(
            word,
            format!("expected {what}, a whole number, but found `{word:.40}`"),
        )
    })
}

/// A number that is 0 or more.
pub(crate) fn decimal(source: &Source, word: &str, what: &str) -> Result<f64, InputError> {
    let number = word
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| {
        source.error(
            word,
            format!("expected {what}, a number with a point for decimals, but found `{word:.40}`"),
        )
    })
}

/// A quantity, to which the file's format adds `unit`.
pub(crate) fn quantity<T: FromStr<Err: Display>>(
    source: &Source,
    word: &str,
    unit: &str,
) -> Result<T, InputError> {
    format!("{word}{unit}")
        .parse()
        .map_err(|error| source.error(word, error))
}
