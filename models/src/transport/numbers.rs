//! Packets' numbers travel as their low 32 bits, and wrap as real sequence numbers do.

/// The number nearest to `near` whose low bits are `low`.
#[inline]
pub fn widen(low: u32, near: u64) -> u64 {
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
