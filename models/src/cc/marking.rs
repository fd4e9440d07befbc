//! The ECN marks that a congestion control such as DCQCN needs of switches.

use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Fraction, Rate};

/// The chance of an ECN mark, by the bytes that wait behind a departing packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MarkingCurve {
    /// Up to this length nothing is marked.
    pub kmin: Bytes,
    /// Above this length everything is.
    pub kmax: Bytes,
    /// The chance at that length; it rises in a straight line.
    pub pmax: Fraction,
    /// The rate that the lengths are for. Each port scales them to its own.
    pub rate: Rate,
}

impl MarkingCurve {
    fn scale(&self, rate: Rate) -> f64 {
        rate.as_bps() as f64 / self.rate.as_bps() as f64
    }

    /// No packet with less behind it is marked, at a port of this rate or more.
    pub(crate) fn least_marked(&self, rate: Rate) -> Bytes {
        Bytes((self.kmin.0 as f64 * self.scale(rate)) as u64)
    }

    /// Whether a packet with so much behind it, at a port of some rate, is marked.
    #[inline]
    pub(crate) fn draws_mark(&self, behind: Bytes, rate: Rate, stream: &mut Stream) -> bool {
        let scale = self.scale(rate);
        let [behind, kmin, kmax] = [
            behind.0 as f64,
            self.kmin.0 as f64 * scale,
            self.kmax.0 as f64 * scale,
        ];
        behind > kmin
            && (behind > kmax
                || stream.uniform() * (kmax - kmin) < self.pmax.get() * (behind - kmin))
    }
}
