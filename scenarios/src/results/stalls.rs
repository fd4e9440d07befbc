//! Says which flows could not finish, and why.

use super::Results;
use super::text::counted;
use crate::Status;
use std::fmt::Write;

/// The most flows, or links, that are named; the files have all.
const MOST_NAMED: usize = 8;

fn some_of(names: impl Iterator<Item = String>, count: usize) -> String {
    let more =
        if count > MOST_NAMED { format!("\n  ... and {} more", count - MOST_NAMED) } else { String::new() };
    names.take(MOST_NAMED).flat_map(|name| ["\n  ".to_owned(), name]).chain([more]).collect()
}

impl Results {
    /// A message that names the flows which could never have finished, if there are any.
    pub fn stalls(&self) -> Option<String> {
        let count = Some(self.summary.traffic.values().map(|traffic| traffic.stalled).sum())
            .filter(|&count| count > 0)?;
        let (topology, deadlocked) = (&self.outcome.topology, self.outcome.deadlocked());
        let name = |node| topology.names().of(node);
        let mut stalled = Vec::from_iter(
            self.installed.flows_in_brief(&self.outcome).filter(|flow| flow.status == Status::Stalled),
        );
        // Those that had started say more of the cause than those that wait for them.
        stalled.sort_by_key(|result| result.start.is_none());
        let flows = stalled.iter().map(|result| {
            let state = if result.start.is_some() { "" } else { ", which waits for others" };
            format!(
                "flow {} of `{}`, from {} to {}{state}",
                result.index,
                result.traffic,
                name(result.flow.from),
                name(result.flow.to)
            )
        });
        let mut message = format!(
            "{} stalled and could never finish:{}",
            counted(count, "flow"),
            some_of(flows, stalled.len())
        );
        if !deadlocked.is_empty() {
            let links = deadlocked.iter().map(|&(node, port, class)| {
                let peer = self.installed.map().exits(node)[port.index()].peer;
                format!("{} > {} in class {class}", name(node), name(peer))
            });
            let _ = write!(
                message,
                "\nPFC is in a deadlock, which holds these links paused:{}",
                some_of(links, deadlocked.len())
            );
        }
        Some(message)
    }
}
