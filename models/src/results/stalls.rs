//! Which flows and ranks could never have finished, however long the run.

use super::Status;
use crate::host::Unfinished;
use crate::host::plan::Group;
use crate::internet::Installed;
use crate::workload::Milestone;
use paceline_core::engine::Outcome;
use paceline_core::units::NodeId;

/// A rank of a job that could never have finished.
#[derive(Clone, Copy, Debug)]
pub struct StalledRank<'a> {
    /// Its traffic's name.
    pub traffic: &'a str,
    /// Its number in its job.
    pub rank: u32,
    /// Its host.
    pub host: NodeId,
    /// The operations that it waits for, unless it never started.
    pub awaited: Option<&'a str>,
}

/// Those of a traffic's job.
fn ranks_of<'a>(traffic: &Group, unfinished: &'a [Unfinished]) -> &'a [Unfinished] {
    let ranks = traffic.job.as_ref().map_or(0, |job| job.ranks());
    let [first, end] = [traffic.first_rank, traffic.first_rank + ranks]
        .map(|number| unfinished.partition_point(|rank| rank.number < number));
    &unfinished[first..end]
}

impl Installed {
    fn status_of(&self, outcome: &Outcome, flow: usize) -> Option<Status> {
        self.ending(outcome, flow, self.ledgers(outcome, flow).each_ref())
    }

    /// Whether each flow is stuck in a deadlock, or was left when nothing more happened.
    fn stuck_flows(&self, outcome: &Outcome) -> Vec<bool> {
        let plan = &self.plan;
        let deadlocked = outcome.deadlocked();
        if deadlocked.is_empty() && outcome.stopped_at.is_some() {
            return vec![false; self.flow_count()];
        }
        let end = outcome.stopped_at.unwrap_or(outcome.last_activity);
        let is_in_deadlock = |index: usize| {
            let flow = &plan.flows[index];
            let reply_class = flow.transport.demands().reply_class.unwrap_or(flow.class);
            let mut directions = [(false, flow.class), (true, reply_class)].into_iter();
            directions.any(|(is_reply, class)| {
                let route = plan.route(index, is_reply, end).unwrap_or_default();
                let mut ports = route.iter();
                ports.any(|&(node, port)| deadlocked.contains(&(node, port, class)))
            })
        };
        let is_stuck = |index| match self.status_of(outcome, index) {
            None if outcome.stopped_at.is_none() => true,
            None | Some(Status::Failed) => !deadlocked.is_empty() && is_in_deadlock(index),
            Some(_) => false,
        };
        (0..self.flow_count()).map(is_stuck).collect()
    }

    /// Adds the flows and the ranks that wait for one that has stalled or failed.
    fn spread(&self, outcome: &Outcome, stalled: &mut [bool]) {
        let Some(waits) = &self.plan.waits else {
            return;
        };
        let flows = self.flow_count();
        let status_of = |actor| (actor < flows).then(|| self.status_of(outcome, actor))?;
        let is_doomed = |actor| stalled[actor] || status_of(actor) == Some(Status::Failed);
        let mut doomed = Vec::from_iter((0..stalled.len()).map(is_doomed));
        waits.spread(&mut doomed, |flow, milestone| {
            let sender = || self.accounts_of(outcome, flow as usize)[0];
            milestone == Milestone::Started && sender().postponement.waits == 0
        });
        for (actor, is_stalled) in stalled.iter_mut().enumerate() {
            *is_stalled |= doomed[actor] && status_of(actor).is_none();
        }
    }

    /// Whether anything was still going on in a job: compute, a wait for its start, or a message that could arrive.
    fn is_alive(
        &self,
        outcome: &Outcome,
        traffic: &Group,
        ranks: &[Unfinished],
        stalled: &[bool],
    ) -> bool {
        let may_go_on = |rank: &Unfinished| {
            let is_doomed = stalled[self.flow_count() + rank.number as usize];
            rank.is_busy || (rank.awaited.is_none() && !is_doomed)
        };
        let has_messages = |flow: usize| {
            let is_open = !stalled[flow] && self.status_of(outcome, flow).is_none();
            is_open && self.accounts_of(outcome, flow)[0].has_messages
        };
        outcome.stopped_at.is_some()
            && (ranks.iter().any(may_go_on) || traffic.flows.clone().any(has_messages))
    }

    /// Whether each flow, and then each rank, has stalled. It is empty if none has.
    pub(super) fn stalled(&self, outcome: &Outcome, unfinished: &[Unfinished]) -> Vec<bool> {
        let flows = self.flow_count();
        let ranks: u32 = self.plan.jobs().map(|(_, job)| job.ranks()).sum();
        let mut stalled = self.stuck_flows(outcome);
        stalled.resize(flows + ranks as usize, false);
        self.spread(outcome, &mut stalled);
        for (traffic, _) in self.plan.jobs() {
            let ranks = ranks_of(traffic, unfinished);
            if ranks.is_empty() || self.is_alive(outcome, traffic, ranks, &stalled) {
                continue;
            }
            for rank in ranks {
                stalled[flows + rank.number as usize] = true;
            }
            for flow in traffic.flows.clone() {
                stalled[flow] |= self.status_of(outcome, flow).is_none();
            }
            self.spread(outcome, &mut stalled);
        }
        if stalled.contains(&true) {
            stalled
        } else {
            Vec::new()
        }
    }

    /// The ranks that could never have finished, job by job.
    pub fn stalled_ranks<'a>(
        &'a self,
        outcome: &'a Outcome,
    ) -> impl Iterator<Item = StalledRank<'a>> {
        let conclusion = self.conclusion(outcome);
        let of_ranks = conclusion
            .stalled
            .get(self.flow_count()..)
            .unwrap_or_default();
        self.plan.jobs().flat_map(move |(traffic, job)| {
            let ranks = ranks_of(traffic, &conclusion.unfinished_ranks).iter();
            let stalled = ranks.filter(|rank| of_ranks.get(rank.number as usize) == Some(&true));
            stalled.map(|unfinished| {
                let rank = unfinished.number - traffic.first_rank;
                StalledRank {
                    traffic: &traffic.name,
                    rank,
                    host: job.hosts[rank as usize],
                    awaited: unfinished.awaited.as_deref(),
                }
            })
        })
    }
}
