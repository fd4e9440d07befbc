//! Distributions that merge exactly, so that no figure depends on which engine saw which sample.

use serde::{Deserialize, Serialize};

const MANTISSA_BITS: u32 = 52;
/// Bins are 1/128 of a power of two wide, which puts percentiles within 0.8%.
const BIN_BITS: u32 = 7;

/// The samples that share a sign and an exponent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Octave {
    sign_and_exponent: u64,
    /// An integer sum, since adding floats would depend on their order.
    mantissas: u128,
    bins: Box<[u64]>,
}

impl Octave {
    fn value(&self, mantissa: u64) -> f64 {
        f64::from_bits(self.sign_and_exponent << MANTISSA_BITS | mantissa)
    }

    fn count(&self) -> u64 {
        self.bins.iter().sum()
    }

    fn mean(&self) -> f64 {
        self.value((self.mantissas / u128::from(self.count())) as u64)
    }
}

#[cold]
fn find_or_add(octaves: &mut Vec<Octave>, sign_and_exponent: u64) -> usize {
    octaves
        .binary_search_by_key(&sign_and_exponent, |octave| octave.sign_and_exponent)
        .unwrap_or_else(|index| {
            octaves.insert(
                index,
                Octave {
                    sign_and_exponent,
                    mantissas: 0,
                    bins: Box::new([0; 1 << BIN_BITS]),
                },
            );
            index
        })
}

/// Any number of finite samples, in bounded memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Distribution {
    octaves: Vec<Octave>,
    /// Where an octave was last found, by the low bits of its exponent.
    hints: [u16; 32],
    range: Option<(f64, f64)>,
}

/// The figures of a [`Distribution`]. The first four are exact, and percentiles are within 1%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many samples there are.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The 99.9th percentile.
    pub p999: f64,
}

impl Distribution {
    /// Adds a sample. Panics unless it is finite.
    #[inline]
    #[track_caller]
    pub fn record(&mut self, sample: f64) {
        assert!(sample.is_finite(), "a sample must be a finite number");
        // Adding zero turns -0 into 0.
        let sample = sample + 0.0;
        let mantissa = sample.to_bits() & ((1 << MANTISSA_BITS) - 1);
        let octave = self.octave(sample.to_bits() >> MANTISSA_BITS);
        octave.mantissas += u128::from(mantissa);
        octave.bins[(mantissa >> (MANTISSA_BITS - BIN_BITS)) as usize] += 1;
        self.widen((sample, sample));
    }

    #[inline]
    fn widen(&mut self, (least, most): (f64, f64)) {
        if self
            .range
            .is_none_or(|(min, max)| least < min || most > max)
        {
            self.range = Some(
                self.range
                    .map_or((least, most), |(min, max)| (min.min(least), max.max(most))),
            );
        }
    }

    #[inline]
    fn octave(&mut self, sign_and_exponent: u64) -> &mut Octave {
        let hint = &mut self.hints[sign_and_exponent as usize % 32];
        if self
            .octaves
            .get(usize::from(*hint))
            .is_none_or(|octave| octave.sign_and_exponent != sign_and_exponent)
        {
            *hint = find_or_add(&mut self.octaves, sign_and_exponent) as u16;
        }
        &mut self.octaves[usize::from(*hint)]
    }

    /// Adds all the samples of another distribution.
    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.octaves {
            let ours = self.octave(theirs.sign_and_exponent);
            ours.mantissas += theirs.mantissas;
            for (ours, theirs) in ours.bins.iter_mut().zip(theirs.bins.iter()) {
                *ours += theirs;
            }
        }
        if let Some(range) = other.range {
            self.widen(range);
        }
    }

    /// The figures, if there is any sample.
    pub fn summary(&self) -> Option<Summary> {
        let (min, max) = self.range?;
        let count: u64 = self.octaves.iter().map(Octave::count).sum();
        let mean: f64 = self
            .octaves
            .iter()
            .map(|octave| octave.mean() * (octave.count() as f64 / count as f64))
            .sum();
        let [p50, p90, p99, p999] = self
            .quantiles(&[5_000, 9_000, 9_900, 9_990])
            .try_into()
            .ok()?;
        Some(Summary {
            count,
            min,
            mean: mean.clamp(min, max),
            max,
            p50,
            p90,
            p99,
            p999,
        })
    }

    /// The values at some shares of the samples, in parts of 10,000 and ascending; none if there is no sample.
    pub fn quantiles(&self, shares: &[u16]) -> Vec<f64> {
        let Some((min, max)) = self.range else {
            return Vec::new();
        };
        let count: u64 = self.octaves.iter().map(Octave::count).sum();
        let mut bins: Vec<(f64, u64)> = (self.octaves.iter())
            .flat_map(|octave| {
                let edges = (0..).map(|bin| octave.value(bin << (MANTISSA_BITS - BIN_BITS)));
                edges
                    .zip(octave.bins.iter().copied())
                    .filter(|&(_, count)| count > 0)
            })
            .collect();
        bins.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut bins = bins.into_iter();
        let mut edge = min;
        let mut seen = 0;
        // The nearest rank, read at its bin's edge, so that small whole numbers come out whole.
        let quantile = |&share: &u16| {
            let rank = (u128::from(count) * u128::from(share)).div_ceil(10_000) as u64;
            while seen < rank
                && let Some(bin) = bins.next()
            {
                edge = bin.0;
                seen += bin.1;
            }
            if rank < count {
                edge.clamp(min, max)
            } else {
                max
            }
        };
        shares.iter().map(quantile).collect()
    }
}

impl FromIterator<f64> for Distribution {
    fn from_iter<I: IntoIterator<Item = f64>>(samples: I) -> Self {
        let mut distribution = Self::default();
        for sample in samples {
            distribution.record(sample);
        }
        distribution
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn figures_match_the_sorted_samples_however_they_are_merged(
            mut samples in prop::collection::vec((-1e3..1e3f64).prop_map(|x| x.powi(3)), 1..400),
            cut: prop::sample::Index,
        ) {
            let whole = samples.iter().copied().collect::<Distribution>().summary().unwrap();
            let (left, right) = samples.split_at(cut.index(samples.len()));
            let mut merged: Distribution = right.iter().rev().copied().collect();
            merged.merge(&left.iter().copied().collect());
            prop_assert_eq!(merged.summary(), Some(whole));

            samples.sort_by(f64::total_cmp);
            let count = samples.len();
            prop_assert_eq!((whole.min, whole.max), (samples[0], samples[count - 1]));
            prop_assert!((whole.mean - samples.iter().sum::<f64>() / count as f64).abs() < 1e-5);
            for (got, percent) in [(whole.p50, 50), (whole.p90, 90), (whole.p99, 99)] {
                let want = samples[(count * percent).div_ceil(100) - 1];
                prop_assert!((got - want).abs() <= 0.008 * want.abs());
            }
        }
    }
}
