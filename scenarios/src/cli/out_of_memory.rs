//! Ends a run that is running out of memory with a message, before the system kills it without one.

use super::exit::tell;
use crate::input::memory_left;
use crate::output::results::claim::give_up;
use std::time::Duration;

/// Memory is looked at again before it could have filled at this many bytes a second.
const FASTEST_GROWTH: f64 = 8e9;
const SOONEST: Duration = Duration::from_millis(2);
const LATEST: Duration = Duration::from_millis(250);

fn watch() {
    std::thread::sleep(SOONEST);
    while let Some(left) = memory_left().transpose() {
        let room = left.unwrap_or_else(|shortage| {
            tell(format_args!("error: {shortage}"));
            give_up(1)
        });
        std::thread::sleep(Duration::from_secs_f64(room / FASTEST_GROWTH).clamp(SOONEST, LATEST));
    }
}

pub(super) fn watch_memory() {
    // Under a limit on the address space, it is an allocation that fails. Rust says so, and would then dump core.
    #[cfg(unix)]
    let _ = signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGABRT,
        1,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true)),
    );
    let _ = std::thread::Builder::new()
        .name("memory".into())
        .stack_size(256 << 10)
        .spawn(watch);
}
