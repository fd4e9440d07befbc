//! TCP's headers. Segment numbers travel as their low 32 bits, and wrap as real sequence numbers do.

use serde::{Deserialize, Serialize};

/// The header of a TCP packet with data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Segment {
    /// The segment's number.
    pub number: u32,
    /// How many bytes of the stream there are up to its end.
    pub end: u64,
    /// Whether it ends a message or the flow, and so is acknowledged at once.
    pub push: bool,
    /// Whether the sender has reduced its window (CWR).
    pub reduced: bool,
    /// Whether it has been sent before. This stands for a time stamp, which would tell the copies apart.
    pub resent: bool,
}

/// What an acknowledgement answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// The first copy of a segment.
    FirstCopy,
    /// A later copy of a segment that was missing.
    LaterCopy,
    /// A copy of a segment that had arrived already. The first block names it (D-SACK, RFC 2883).
    Duplicate,
    /// Nothing new: it was held back when its host crashed.
    Restart,
}

/// The header of a TCP acknowledgement.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(Rust, packed(2))]
pub struct Acknowledgement {
    /// The first segment that is missing.
    pub next: u32,
    /// Runs of later segments that have arrived, the latest first (RFC 2018). An unused one is empty.
    pub blocks: [(u32, u32); 2],
    /// Whether it echoes an ECN mark (ECE).
    pub marked: bool,
    /// What it answers.
    pub trigger: Trigger,
}

/// The segment number nearest to `near` whose low bits are `low`.
#[inline]
pub(crate) fn widen(low: u32, near: u64) -> u64 {
    near.saturating_add_signed(i64::from(low.wrapping_sub(near as u32) as i32))
}

#[cfg(test)]
mod tests {
    use super::widen;

    #[test]
    fn numbers_survive_the_wrap() {
        let wrap = 1u64 << 32;
        assert_eq!(
            (widen(3, wrap - 2), widen(u32::MAX, wrap + 5), widen(7, 9)),
            (wrap + 3, wrap - 1, 7)
        );
    }
}
