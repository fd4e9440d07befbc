//! Ends a run that is running out of memory with a message, before the system kills it without one.

use super::exit::tell;
use crate::input::memory;
use crate::output::results::claim::give_up;
use paceline_core::units::Bytes;
use std::time::Duration;

/// The share of its memory at which a run ends.
const FULL: f64 = 0.95;
/// Memory is looked at again before it could have filled at this many bytes a second.
const FASTEST_GROWTH: f64 = 8e9;
const SOONEST: Duration = Duration::from_millis(2);
const LATEST: Duration = Duration::from_millis(250);

fn watch() {
    std::thread::sleep(SOONEST);
    while let Some(used) = memory::in_use() {
        let most = memory::within_reach(used);
        let room = FULL * most as f64 - used as f64;
        if room <= 0.0 {
            tell(format_args!(
                "error: the run is out of memory: it holds {:.3} of the {:.3} that it can have\n\
                 Look for a queue that grows without limit, or make the network or the traffic smaller.",
                Bytes(used),
                Bytes(most)
            ));
            give_up(1);
        }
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
