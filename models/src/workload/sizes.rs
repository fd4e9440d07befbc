//! Distributions of flow sizes, given as points of their CDF.

use paceline_core::random::Stream;
use paceline_core::units::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What lies between two points of a CDF.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    /// Every size between them is as likely.
    #[default]
    Linear,
    /// Only the listed sizes occur.
    Steps,
}

/// A distribution of flow sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct SizeDistribution {
    /// Bytes, and the share of flows that are no larger.
    points: Vec<(f64, f64)>,
    interpolation: Interpolation,
}

impl SizeDistribution {
    /// The distribution with these points, if both sizes and shares ascend, and the last share is 1.
    pub fn new(points: Vec<(f64, f64)>, interpolation: Interpolation) -> Option<Self> {
        let ascends = points.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1);
        let (first, last) = points.first().zip(points.last())?;
        (ascends && first.0 >= 0.0 && first.1 >= 0.0 && last.0 < 1e19 && last.1 == 1.0).then_some(
            Self {
                points,
                interpolation,
            },
        )
    }

    fn of_percentages(bytes: &[u32], percent: &[f64], interpolation: Interpolation) -> Self {
        Self {
            points: bytes
                .iter()
                .zip(percent)
                .map(|(&size, share)| (size.into(), share / 100.0))
                .collect(),
            interpolation,
        }
    }

    /// The web-search cluster of Alizadeh et al. (DCTCP, SIGCOMM 2010), at the points that HPCC's authors use.
    pub fn web_search(interpolation: Interpolation) -> Self {
        let kilobytes = [
            0, 10, 20, 30, 50, 80, 200, 1_000, 2_000, 5_000, 10_000, 30_000,
        ];
        let percent = [0., 15., 20., 30., 40., 53., 60., 70., 80., 90., 97., 100.];
        Self::of_percentages(&kilobytes.map(|size| size * 1_000), &percent, interpolation)
    }

    /// Facebook's Hadoop cluster, of Roy et al. (SIGCOMM 2015), at the points that HPCC's authors use.
    pub fn hadoop(interpolation: Interpolation) -> Self {
        let small = [0, 100, 200, 300, 350, 400, 500, 600, 700];
        let large = [1, 2, 7, 30, 50, 80, 120, 300, 1_000, 2_000, 10_000].map(|size| size * 1_000);
        let percent = [
            0., 1., 2., 5., 15., 20., 30., 40., 50., 60., 67., 70., 72., 82., 87., 90., 95., 97.5,
            99., 100.,
        ];
        Self::of_percentages(&[&small[..], &large].concat(), &percent, interpolation)
    }

    /// Pareto's distribution of a shape, cut off at the greatest size, in steps of 1% of the size.
    pub fn pareto(shape: f64, least: f64, most: f64) -> Self {
        let tail = |size: f64| libm::pow(least / size, shape);
        let sizes = std::iter::successors(Some(least), |size| Some(size * 1.01));
        let share = |size| (1.0 - tail(size)) / (1.0 - tail(most));
        let points = sizes
            .take_while(|&size| size < most)
            .map(|size| (size, share(size)));
        Self {
            points: points.chain([(most, 1.0)]).collect(),
            interpolation: Interpolation::Linear,
        }
    }

    /// The least and the greatest size that the share up to a point stands for, and the share before it.
    fn span(&self, index: usize) -> (f64, f64, f64) {
        let size = self.points[index].0;
        let (before, share) = index
            .checked_sub(1)
            .map_or((size, 0.0), |before| self.points[before]);
        (
            if self.interpolation == Interpolation::Linear {
                before
            } else {
                size
            },
            size,
            share,
        )
    }

    /// The mean in bytes.
    pub fn mean(&self) -> f64 {
        let part = |index| {
            let (least, most, before) = self.span(index);
            ((least + most) / 2.0).max(1.0) * (self.points[index].1 - before)
        };
        (0..self.points.len()).map(part).sum()
    }

    /// Draws a size, of at least one byte.
    pub fn sample(&self, stream: &mut Stream) -> Bytes {
        let drawn = stream.uniform();
        let index = self.points.partition_point(|point| point.1 <= drawn);
        let (least, most, before) = self.span(index);
        Bytes(
            (least + (most - least) * (drawn - before) / (self.points[index].1 - before))
                .round()
                .max(1.0) as u64,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_means_are_the_published_ones_and_samples_agree() {
        let cases = [
            (
                SizeDistribution::web_search(Interpolation::Linear),
                1_711_250.0,
            ),
            (
                SizeDistribution::web_search(Interpolation::Steps),
                2_434_900.0,
            ),
            (SizeDistribution::hadoop(Interpolation::Linear), 120_420.75),
            (SizeDistribution::hadoop(Interpolation::Steps), 183_897.0),
        ];
        for (sizes, mean) in cases {
            let mut stream = Stream::from_hash(1);
            let sampled = (0..1_000_000)
                .map(|_| sizes.sample(&mut stream).0)
                .sum::<u64>() as f64
                / 1e6;
            assert!(
                (sizes.mean() - mean).abs() < 1e-3 && (sampled / mean - 1.0).abs() < 0.02,
                "{sampled}"
            );
        }
    }
}
