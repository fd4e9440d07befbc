//! The most that input may ask for. Each is far above real use, and docs/scenarios.md states them.

pub(crate) const SCENARIO_BYTES: u64 = 32 << 20;
pub(crate) const DATA_FILE_BYTES: u64 = 128 << 20;
/// A trace of a job, also once it is unpacked.
pub(crate) const TRACE_BYTES: u64 = 2 << 30;
/// Keys and values in a scenario, with aliases expanded.
pub(crate) const SCENARIO_VALUES: usize = 4_000_000;
pub(crate) const NESTING: usize = 100;
pub(crate) const NODES: u64 = 10_000_000;
pub(crate) const LINKS: u64 = 30_000_000;
pub(crate) const STATIC_ROUTES: u64 = 10_000_000;
pub(crate) const FLOWS: u64 = 20_000_000;
pub(crate) const FLAPS: u64 = 100_000;

pub(crate) const SERIES_ROWS: u64 = 1_000_000_000;
/// Each is an open file.
pub(crate) const CAPTURES: u64 = 200;
pub(crate) const SWEEP_RUNS: u64 = 1_000_000;

/// An error unless `count` of `what` is within `limit`.
pub(crate) fn check(count: u64, limit: u64, what: &str) -> Result<(), String> {
    if count <= limit {
        Ok(())
    } else {
        Err(format!(
            "this makes {count} {what}, and the limit is {limit}"
        ))
    }
}
