//! Random streams that depend only on the seed and on their owner's name.

use crate::units::{Fraction, Time};
use rand::{Rng, TryRng};
use std::convert::Infallible;
use std::sync::LazyLock;

/// Scrambles a number, by the finalizer of SplitMix64. It is the same on every platform.
#[inline]
pub const fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Hashes a seed and the parts of a name, the same on every platform and in every release.
pub fn hash_name(seed: u64, parts: &[&str]) -> u64 {
    const FNV_PRIME: u64 = 0x0100_0000_01b3;
    parts
        .iter()
        .fold(mix(seed ^ 0x9e37_79b9_7f4a_7c15), |hash, part| {
            mix(part.bytes().fold(hash, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)
            }))
        })
}

#[inline]
fn to_unit(bits: u64) -> f64 {
    (bits >> 11) as i64 as f64 / (1u64 << 53) as f64
}

const LAYER_COUNT: usize = 256;
/// Where the tail begins, for so many layers to end exactly at the top of the curve.
const TAIL: f64 = 7.697_117_470_131_05;

/// The widths of layers of equal area that cover exp(-x), from the lowest: Marsaglia and Tsang's ziggurat.
/// It spares most draws a logarithm, which would be a quarter of the cost of an event.
static LAYERS: LazyLock<[f64; LAYER_COUNT + 1]> = LazyLock::new(|| {
    let mut widths = [0.0; _];
    let area = (TAIL + 1.0) * libm::exp(-TAIL);
    widths[0] = TAIL + 1.0;
    widths[1] = TAIL;
    for layer in 2..LAYER_COUNT {
        widths[layer] = -libm::log(area / widths[layer - 1] + libm::exp(-widths[layer - 1]));
    }
    widths
});

/// A repeatable stream of random numbers. All of `rand`'s methods work on it too.
#[derive(Clone, Debug)]
pub struct Stream(rand_pcg::Pcg64Mcg);

impl Stream {
    /// The stream that belongs to a name under a seed.
    pub fn named(seed: u64, parts: &[&str]) -> Self {
        Self::from_hash(hash_name(seed, parts))
    }

    /// The stream that belongs to a value from [`hash_name`].
    pub fn from_hash(hash: u64) -> Self {
        Self(rand_pcg::Pcg64Mcg::new(
            u128::from(mix(hash)) << 64 | u128::from(mix(!hash)),
        ))
    }

    /// A number that is uniform from 0 up to, but not including, 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        to_unit(self.0.next_u64())
    }

    /// A whole number that is uniform from 0 up to, but not including, `bound`.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    /// Puts items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }

    /// True with the given probability.
    #[inline]
    pub fn chance(&mut self, probability: Fraction) -> bool {
        self.below(Fraction::WHOLE) < probability.parts()
    }

    /// A time that is uniform from `least` to `most`, both included.
    #[inline]
    #[track_caller]
    pub fn between(&mut self, least: Time, most: Time) -> Time {
        least + Time::from_picos(self.below((most - least).as_picos().saturating_add(1)))
    }

    /// An exponentially distributed time.
    #[inline]
    pub fn exponential(&mut self, mean: Time) -> Time {
        mean.scale(self.unit_exponential())
    }

    /// An exponentially distributed number with mean 1.
    #[inline]
    pub fn unit_exponential(&mut self) -> f64 {
        let layers = &*LAYERS;
        let bits = self.0.next_u64();
        let layer = bits as usize % LAYER_COUNT;
        let drawn = to_unit(bits) * layers[layer];
        if drawn < layers[layer + 1] {
            drawn
        } else {
            self.exponential_at_edge(layer, drawn)
        }
    }

    /// Decides on a draw that is in the tail, or in the part of its layer that the curve crosses.
    #[cold]
    fn exponential_at_edge(&mut self, layer: usize, drawn: f64) -> f64 {
        if layer == 0 {
            return TAIL + self.unit_exponential();
        }
        let [bottom, top] = [layer, layer + 1].map(|layer| libm::exp(-LAYERS[layer]));
        if bottom + (top - bottom) * self.uniform() < libm::exp(-drawn) {
            drawn
        } else {
            self.unit_exponential()
        }
    }

    /// A normally distributed number with mean 0 and variance 1.
    pub fn normal(&mut self) -> f64 {
        // Box and Muller's transform.
        (2.0 * self.unit_exponential()).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_have_the_moments_of_their_distributions() {
        let mut stream = Stream::named(1, &["moments"]);
        let mut mean = |draw: fn(&mut Stream) -> f64| {
            (0..200_000).map(|_| draw(&mut stream)).sum::<f64>() / 2e5
        };
        assert!((mean(Stream::uniform) - 0.5).abs() < 0.005);
        assert!((mean(Stream::unit_exponential) - 1.0).abs() < 0.01);
        assert!((mean(|stream| stream.normal().powi(2)) - 1.0).abs() < 0.01);
    }

    #[test]
    fn exponentials_have_the_right_share_above_each_point() {
        let mut stream = Stream::named(1, &["tail"]);
        let samples: Vec<f64> = (0..2_000_000).map(|_| stream.unit_exponential()).collect();
        for point in [0.02, 0.5, 2.0, 5.0, 8.5f64] {
            let above = samples.iter().filter(|&&sample| sample > point).count() as f64;
            let share = (-point).exp();
            assert!(
                (above - 2e6 * share).abs() < 4.0 * (2e6 * share * (1.0 - share)).sqrt(),
                "{point}"
            );
        }
        let top = LAYERS[LAYER_COUNT - 1];
        assert!((top * (1.0 - (-top).exp()) / ((TAIL + 1.0) * (-TAIL).exp()) - 1.0).abs() < 1e-9);
    }

    /// Stored results can be repeated only while these stay as they are.
    #[test]
    fn samples_are_pinned() {
        let mut stream = Stream::named(1, &["node", "a"]);
        let drawn = (
            stream.below(1_000_000),
            stream.exponential(Time::from_secs(1)).as_picos(),
        );
        assert_eq!(drawn, (123_177, 1_638_878_333_557));
    }

    #[test]
    fn the_parts_of_a_name_do_not_run_together() {
        assert_ne!(hash_name(1, &["ab", "c"]), hash_name(1, &["a", "bc"]));
    }
}
