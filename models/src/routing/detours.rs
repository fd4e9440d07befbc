//! Next hops that differ from those of the intact layout, and when they do.

use paceline_core::units::{Port, Time};
use std::ops::Range;
use std::sync::Arc;

/// The next hops from a time on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Phase {
    pub start: Time,
    /// `None` stands for those of the intact layout.
    pub ports: Option<Arc<[Port]>>,
}

/// The phases of consecutive nodes, which have them in common.
pub(super) struct Detour {
    pub nodes: Range<u32>,
    /// In order of time. Until the first, the layout's next hops hold.
    pub phases: Arc<[Phase]>,
}

/// Adds a detour after all others in a list, as a part of the last if it continues that.
pub(super) fn append(list: &mut Vec<Detour>, nodes: Range<u32>, phases: &Arc<[Phase]>) {
    match list.last_mut() {
        Some(last) if last.nodes.end == nodes.start && Arc::ptr_eq(&last.phases, phases) => {
            last.nodes.end = nodes.end;
        }
        _ => list.push(Detour {
            nodes,
            phases: phases.clone(),
        }),
    }
}

/// Those of all nodes to one destination, or those of one node to all destinations, in the order of the nodes.
#[derive(Clone, Default)]
pub(super) struct Detours(pub Arc<[Detour]>);

impl Detours {
    /// When the first begins.
    pub fn start(&self) -> Time {
        let starts = self.0.iter().map(|detour| detour.phases[0].start);
        starts.min().unwrap_or(Time::NEVER)
    }

    /// A node's phases that have begun, and those that are to come.
    #[inline(always)]
    fn phases(&self, node: u32, now: Time) -> (&[Phase], &[Phase]) {
        let index = self.0.partition_point(|detour| detour.nodes.end <= node);
        match self.0.get(index) {
            Some(Detour { nodes, phases }) if nodes.start <= node => {
                phases.split_at(phases.partition_point(|phase| phase.start <= now))
            }
            _ => (&[], &[]),
        }
    }

    #[inline(never)]
    pub fn ports(&self, node: u32, now: Time) -> Option<&[Port]> {
        let (begun, _) = self.phases(node, now);
        begun.last()?.ports.as_deref()
    }

    pub fn next_change(&self, node: u32, now: Time) -> Time {
        let (_, to_come) = self.phases(node, now);
        to_come.first().map_or(Time::NEVER, |phase| phase.start)
    }
}
