//! Says which flows could not finish and why, and what else only the end of a run can show.

use super::Results;
use crate::input::wording::counted;
use crate::output::provenance::note_late_events;
use paceline_core::units::Time;
use paceline_models::results::{FlowResult, Status};
use std::fmt::Write;

/// The most flows, or links, that are named; the files have all.
const MOST_NAMED: usize = 8;

fn some_of(names: impl Iterator<Item = String>, count: usize) -> String {
    let more = if count > MOST_NAMED {
        format!("\n  ... and {} more", count - MOST_NAMED)
    } else {
        String::new()
    };
    names
        .take(MOST_NAMED)
        .flat_map(|name| ["\n  ".to_owned(), name])
        .chain([more])
        .collect()
}

impl Results {
    fn describe(&self, result: &FlowResult) -> String {
        let [from, to] =
            [result.flow.from, result.flow.to].map(|node| self.outcome.topology.names().of(node));
        format!(
            "flow {} of `{}`, from {from} to {to}",
            result.index, result.traffic
        )
    }

    /// A message that names the flows that failed, if there are any.
    pub fn failures(&self) -> Option<String> {
        let count = Some(
            self.summary
                .traffic
                .values()
                .map(|traffic| traffic.failed)
                .sum(),
        )
        .filter(|&count| count > 0)?;
        let failed = self
            .installed
            .flows_in_brief(&self.outcome)
            .filter(|flow| flow.status == Status::Failed);
        let flows = failed.map(|result| {
            let names = self.outcome.topology.names();
            let cause = match [result.flow.from, result.flow.to]
                .into_iter()
                .find(|&host| self.outcome.is_down(host))
            {
                Some(host) => format!("{} is down", names.of(host)),
                None => format!(
                    "its sender gave up after too many timeouts, at {:.6}",
                    result.ended.unwrap_or_default()
                ),
            };
            format!("{}: {cause}", self.describe(&result))
        });
        Some(format!(
            "{} failed:{}",
            counted(count, "flow"),
            some_of(flows, count as usize)
        ))
    }

    /// What has turned out that may not be what was meant.
    pub fn late_notes(&self) -> impl Iterator<Item = String> {
        let warmup = self.outcome.warmup;
        let is_unmeasured = warmup >= self.end && warmup > Time::ZERO;
        let unmeasured = is_unmeasured.then(|| {
            format!("the run ended within its warm-up of {warmup}, so nothing was measured")
        });
        let has_ended_by_itself =
            self.outcome.stopped_at.is_none() && self.installed.flow_count() > 0;
        let late_events =
            note_late_events(&self.provenance.events, self.end).filter(|_| has_ended_by_itself);
        [unmeasured, late_events, self.failures()]
            .into_iter()
            .flatten()
    }

    /// A message that names the ranks and the flows which could never have finished, if there are any.
    pub fn stalls(&self) -> Option<String> {
        let messages = self.stalled_ranks().into_iter().chain(self.stalled_flows());
        messages.reduce(|ranks, flows| format!("{ranks}\n{flows}"))
    }

    fn stalled_ranks(&self) -> Option<String> {
        let mut stalled = Vec::from_iter(self.installed.stalled_ranks(&self.outcome));
        stalled.sort_by_key(|rank| rank.awaited.is_none());
        let ranks = stalled.iter().map(|stalled| {
            let host = self.outcome.topology.names().of(stalled.host);
            let state = match stalled.awaited {
                _ if self.outcome.is_down(stalled.host) => "which is down".to_owned(),
                Some(awaited) => format!("waits for {awaited}"),
                None => "never started, as it waits for others".to_owned(),
            };
            format!(
                "rank {} of `{}`, on {host}, {state}",
                stalled.rank, stalled.traffic
            )
        });
        let count = counted(stalled.len() as u64, "rank");
        let names = some_of(ranks, stalled.len());
        (!stalled.is_empty()).then(|| format!("{count} stalled and could never finish:{names}"))
    }

    fn stalled_flows(&self) -> Option<String> {
        let count = Some(
            self.summary
                .traffic
                .values()
                .map(|traffic| traffic.stalled)
                .sum(),
        )
        .filter(|&count| count > 0)?;
        let topology = &self.outcome.topology;
        let deadlocked = self.outcome.deadlocked();
        let name = |node| topology.names().of(node);
        let mut stalled = Vec::from_iter(
            self.installed
                .flows_in_brief(&self.outcome)
                .filter(|flow| flow.status == Status::Stalled),
        );
        // Those that had started say more of the cause than those that wait for them.
        stalled.sort_by_key(|result| result.start.is_none());
        let flows = stalled.iter().map(|result| {
            let state = if result.start.is_none() {
                ", which waits for others"
            } else if result.acknowledged.is_some() {
                ", whose sender has finished, though its receiver never called `complete`"
            } else {
                ""
            };
            self.describe(result) + state
        });
        let mut message = format!(
            "{} stalled and could never finish:{}",
            counted(count, "flow"),
            some_of(flows, stalled.len())
        );
        if !deadlocked.is_empty() {
            let links = deadlocked.iter().map(|&(node, port, class)| {
                let peer = self.installed.map().exit(node, port).peer;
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
