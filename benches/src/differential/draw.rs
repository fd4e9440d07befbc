//! The random choices from which cases are made.

use super::{Case, Experiment};
use paceline::Stream;
use std::ops::RangeInclusive;

pub struct Draw(pub Stream);

impl Draw {
    pub fn uniform(&mut self, least: f64, most: f64) -> f64 {
        least + (most - least) * self.0.uniform()
    }

    pub fn whole(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.0.below(range.end() - range.start() + 1)
    }

    /// A whole number whose logarithm is uniform.
    pub fn scale(&mut self, least: u64, most: u64) -> u64 {
        (least as f64 * libm::pow(most as f64 / least as f64, self.0.uniform())).round() as u64
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.below(choices.len() as u64) as usize]
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        mean * self.0.unit_exponential()
    }

    /// Two different numbers below `count`.
    pub fn pair(&mut self, count: u64) -> (u64, u64) {
        let first = self.0.below(count);
        (first, (first + self.whole(1..=count - 1)) % count)
    }
}

/// The mean of `Draw::scale`.
pub fn mean_of_scale(least: u64, most: u64) -> f64 {
    (most - least) as f64 / libm::log(most as f64 / least as f64)
}

/// So many cases of a kind. Each has a stream of its own, so that adding cases changes no other.
pub fn cases<E: Experiment + 'static>(
    kind: &'static str,
    count: usize,
    make: fn(&mut Draw) -> (String, E),
) -> impl Iterator<Item = Case> {
    (1..=count).map(move |number| {
        let (description, experiment) = make(&mut Draw(Stream::named(number as u64, &[kind])));
        Case {
            kind,
            number,
            description,
            experiment: Box::new(experiment),
        }
    })
}
