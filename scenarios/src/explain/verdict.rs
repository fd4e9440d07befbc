//! The plain sentence that ends an explanation.

use super::flow::{FlowExplanation, Hop, Met};
use super::job::JobExplanation;
use crate::input::wording::counted;
use crate::output::figures::Unit;

/// A slowdown below this needs no cause.
const UNHINDERED: f64 = 1.05;
/// Pauses and waits are causes from this share of the flow's time, or of its delay.
const NOTABLE: f64 = 0.1;

fn seconds(time_s: f64) -> String {
    Unit::Seconds.show(time_s)
}

impl FlowExplanation {
    /// The port that has the most of something, if any has some.
    fn most(&self, count: fn(&Met) -> u64) -> Option<(&Hop, u64)> {
        let counts = self
            .path
            .iter()
            .chain(&self.return_path)
            .filter_map(|hop| Some((hop, count(hop.met.as_ref()?))));
        counts
            .max_by_key(|counted| counted.1)
            .filter(|counted| counted.1 > 0)
    }

    fn losses(&self) -> Option<String> {
        let timeouts = self
            .result
            .timeouts
            .filter(|&timeouts| timeouts > 0)
            .map(|timeouts| counted(timeouts, "timeout"));
        let drops = match self.most(|met| met.drops) {
            Some((hop, drops)) => Some(format!(
                "it lost {} at {}",
                counted(drops, "packet"),
                hop.port.in_words()
            )),
            None => self.result.drops.filter(|&drops| drops > 0).map(|drops| {
                format!(
                    "it lost {} outside any queue, as for want of a route",
                    counted(drops, "packet")
                )
            }),
        };
        match (drops, timeouts) {
            (Some(drops), Some(timeouts)) => Some(format!("{drops} and had {timeouts}")),
            (drops, timeouts) => drops.or(timeouts.map(|timeouts| format!("it had {timeouts}"))),
        }
    }

    fn marking(&self) -> Option<String> {
        let (hop, marks) = self.most(|met| met.marks)?;
        Some(format!(
            "{} at {} told its sender to slow down",
            counted(marks, "ECN mark"),
            hop.port.label()
        ))
    }

    fn pausing(&self) -> Option<String> {
        let [first, .., last] = &self.pauses.ports[..] else {
            return None;
        };
        let share = Some(first.paused_s / self.lasted_s).filter(|&share| share >= NOTABLE)?;
        let origin = match self.pauses.is_circular {
            true => "in a circle of pauses".into(),
            false => format!("by congestion that began at {}", last.port.in_words()),
        };
        Some(format!(
            "{} was paused for {} of that time, {origin}",
            first.port.label(),
            Unit::Share.show(share)
        ))
    }

    fn queueing(&self) -> Option<String> {
        let delay_s = self
            .result
            .latency_s
            .or(self.result.rtt_s)
            .unwrap_or(0.0)
            .min(self.lasted_s);
        let worst = self
            .worst_port
            .as_ref()
            .filter(|worst| worst.wait_s >= NOTABLE * delay_s)?;
        let ahead = match &worst.shared_with[..] {
            _ if worst.others_share < NOTABLE => "behind each other".into(),
            [only] => format!(
                "where {} had {} of the link",
                only.flow,
                Unit::Share.show(worst.others_share)
            ),
            _ => format!(
                "where {} had {} of the link",
                counted(worst.other_flows as u64, "other flow"),
                Unit::Share.show(worst.others_share)
            ),
        };
        Some(format!(
            "its packets waited {} on average at {}, {ahead}",
            seconds(worst.wait_s),
            worst.port.in_words()
        ))
    }

    /// What is left to say if no port did much to it.
    fn other_cause(&self) -> String {
        let fluid = self.path.iter().filter(|hop| hop.met.is_none());
        if let Some(busiest) =
            fluid.max_by(|a, b| a.port.utilization.total_cmp(&b.port.utilization))
        {
            return format!(
                "it ran at flow level, and its busiest link was {}",
                busiest.port.in_words()
            );
        }
        match self.path.is_empty() {
            true => "it crossed no link that has a queue".into(),
            false => {
                "no port held it up, so its time is that of its path and of its own sender".into()
            }
        }
    }
}

pub(super) fn of_flow(flow: &FlowExplanation) -> String {
    let mut causes = Vec::from_iter(
        [
            flow.queueing(),
            flow.marking(),
            flow.pausing(),
            flow.losses(),
        ]
        .into_iter()
        .flatten(),
    );
    if flow
        .result
        .slowdown
        .is_some_and(|slowdown| slowdown < UNHINDERED)
    {
        causes = vec!["nothing but its own path held it up".into()];
    } else if causes.is_empty() {
        causes.push(flow.other_cause());
    }
    format!(
        "{} {}: {}.",
        flow.result.name(),
        flow.result.outcome_in_words(),
        causes.join("; ")
    )
}

pub(super) fn of_job(job: &JobExplanation) -> String {
    let all_s = job.compute_s + job.communication_s;
    if all_s == 0.0 {
        return format!("{} ended no compute and no message.", job.traffic);
    }
    let ending = if job.finished {
        "took"
    } else {
        "had not finished after"
    };
    let share = |time_s| Unit::Share.show(time_s / all_s);
    let mut sentence = format!(
        "{} {ending} {}: {} of its critical path was compute and {} communication",
        job.traffic,
        seconds(all_s),
        share(job.compute_s),
        share(job.communication_s)
    );
    if let Some(link) = job.links.first() {
        sentence += &format!(
            "; the link that weighed most was {}, with messages that took {}",
            link.port.in_words(),
            seconds(link.time_s)
        );
    }
    sentence + "."
}
