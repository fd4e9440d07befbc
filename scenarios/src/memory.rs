//! Whether a scenario can fit in memory, worked out before any of it is built.

use crate::Bytes;
use std::sync::OnceLock;

/// Bytes for each node, link and flow: first what every rank holds, and then what is shared out among
/// them. They are the least that runs were measured to need, so nothing is refused that could fit.
const NODE: (u64, u64) = (100, 150);
const LINK: (u64, u64) = (90, 350);
const FLOW: (u64, u64) = (80, 200);

/// Below this the system is not even asked, which keeps small runs quick.
const SURELY_FITS: u64 = 200_000_000;

/// The machine's memory and swap, or the limit of this process or its container if that is less.
fn most() -> u64 {
    static MOST: OnceLock<u64> = OnceLock::new();
    *MOST.get_or_init(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let machine = Some(system.total_memory() + system.total_swap()).filter(|&bytes| bytes > 0);
        let container = system.cgroup_limits().map(|limits| limits.total_memory + limits.free_swap);
        #[cfg(unix)]
        let process = rustix::process::getrlimit(rustix::process::Resource::As).current;
        #[cfg(not(unix))]
        let process = None;
        [machine, container, process].into_iter().flatten().min().unwrap_or(u64::MAX)
    })
}

/// An error unless so many nodes, links and flows can fit in one of so many ranks.
pub(crate) fn check([nodes, links, flows]: [u64; 3], ranks: usize) -> Result<(), String> {
    let part = |count: u64, (each, shared): (u64, u64)| count * (each + shared / ranks as u64);
    let needed = part(nodes, NODE) + part(links, LINK) + part(flows, FLOW);
    if needed <= SURELY_FITS || needed <= most() {
        return Ok(());
    }
    Err(format!("this needs at least {:.3} of memory, and there is {:.3}", Bytes(needed), Bytes(most())))
}
