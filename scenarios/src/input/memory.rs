//! How much memory there is, and whether a scenario can fit in it, worked out before any of it is built.

use paceline_core::units::Bytes;
use std::fs::read_to_string;
use std::path::Path;
use std::sync::OnceLock;

/// Bytes for each node, link and flow: first what every rank holds, and then what is shared out among
/// them. They are the least that the types of any run take, so nothing is refused that could fit.
const NODE: (u64, u64) = (60, 150);
const LINK: (u64, u64) = (28, 250);
const FLOW: (u64, u64) = (75, 250);

/// The share of its memory at which a run ends.
const FULL: f64 = 0.95;

/// Below this the system is not asked, which keeps small runs quick.
const SURELY_FITS: u64 = 200_000_000;

fn machine() -> Option<sysinfo::System> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    Some(system).filter(|system| system.total_memory() > 0)
}

/// The least limit of a process's cgroups and those above them, with the swap that each allows. `membership` is the
/// text of /proc/PID/cgroup, and `root` where cgroups are mounted.
fn cgroup_limit(membership: &str, root: &Path, swap: u64) -> Option<u64> {
    let number = |path: &Path| read_to_string(path).ok()?.trim().parse::<u64>().ok();
    let limits = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let is_first_version = controllers
            .split(',')
            .any(|controller| controller == "memory");
        let limit = |group: &Path| {
            if is_first_version {
                let folder = root.join("memory").join(group);
                let memory = number(&folder.join("memory.limit_in_bytes"))?.saturating_add(swap);
                Some(
                    memory.min(
                        number(&folder.join("memory.memsw.limit_in_bytes")).unwrap_or(u64::MAX),
                    ),
                )
            } else {
                let swap =
                    swap.min(number(&root.join(group).join("memory.swap.max")).unwrap_or(u64::MAX));
                Some(number(&root.join(group).join("memory.max"))?.saturating_add(swap))
            }
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups
            .filter(|_| is_first_version || controllers.is_empty())
            .filter_map(limit)
            .min()
    });
    limits.min()
}

/// The machine's memory and swap, or the limit of this process or its cgroup if that is less.
fn most() -> u64 {
    static MOST: OnceLock<u64> = OnceLock::new();
    *MOST.get_or_init(|| {
        let system = machine();
        let swap = system.as_ref().map_or(0, sysinfo::System::total_swap);
        let machine = system.map(|system| system.total_memory() + swap);
        let membership = read_to_string("/proc/self/cgroup").unwrap_or_default();
        let cgroup = cgroup_limit(&membership, Path::new("/sys/fs/cgroup"), swap);
        #[cfg(unix)]
        let process = [
            rustix::process::Resource::As,
            rustix::process::Resource::Data,
        ]
        .map(|limit| rustix::process::getrlimit(limit).current);
        #[cfg(not(unix))]
        let process = [None];
        [machine, cgroup]
            .into_iter()
            .chain(process)
            .flatten()
            .min()
            .unwrap_or(u64::MAX)
    })
}

/// The memory and the swap that this process holds, on Linux, which kills a process that takes too much.
fn in_use() -> Option<u64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let kibibytes = |key: &str| {
        status.lines().find_map(|line| {
            line.strip_prefix(key)?
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()
        })
    };
    Some((kibibytes("RssAnon:")? + kibibytes("VmSwap:").unwrap_or(0)) << 10)
}

/// The most that a process which holds so much can come to hold, beside what others do.
fn within_reach(used: u64) -> u64 {
    if used <= SURELY_FITS {
        return most();
    }
    let reach = machine().map(|system| used + system.available_memory() + system.free_swap());
    most().min(reach.unwrap_or(u64::MAX))
}

/// How many more bytes this process may take before it is about to be killed, if that is known. The error says so.
pub fn memory_left() -> Result<Option<f64>, String> {
    let Some(used) = in_use() else {
        return Ok(None);
    };
    let most = within_reach(used);
    let room = FULL * most as f64 - used as f64;
    if room > 0.0 {
        return Ok(Some(room));
    }
    Err(format!(
        "the run is out of memory: it holds {:.3} of the {:.3} that it can have\n\
         Look for a queue that grows without limit, or make the network or the traffic smaller.",
        Bytes(used),
        Bytes(most)
    ))
}

/// An error unless so many nodes, links and flows can fit in one of so many ranks.
pub(crate) fn check([nodes, links, flows]: [u64; 3], ranks: usize) -> Result<(), String> {
    let part = |count: u64, (each, shared): (u64, u64)| count * (each + shared / ranks as u64);
    let needed = part(nodes, NODE) + part(links, LINK) + part(flows, FLOW);
    if needed <= SURELY_FITS || needed <= most() {
        return Ok(());
    }
    Err(format!(
        "this needs at least {:.3} of memory, and there is {:.3}",
        Bytes(needed),
        Bytes(most())
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_to_the_root_cgroup_counts() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("slurm/memory.max", "max"),
            ("slurm/job/memory.max", "4000"),
            ("slurm/job/memory.swap.max", "100"),
            ("slurm/job/step/memory.max", "9000"),
            ("memory/old/memory.limit_in_bytes", "2000"),
        ];
        for (file, text) in files.map(|(file, text)| (root.path().join(file), text)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, format!("{text}\n")).unwrap();
        }
        assert_eq!(
            cgroup_limit("0::/slurm/job/step\n", root.path(), 500),
            Some(4_100)
        );
        assert_eq!(cgroup_limit("0::/slurm\n", root.path(), 500), None);
        assert_eq!(
            cgroup_limit("5:cpu:/slurm/job\n4:memory:/old\n", root.path(), 0),
            Some(2_000)
        );
    }
}
