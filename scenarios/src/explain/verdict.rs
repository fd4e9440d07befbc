//! The plain sentence that ends an explanation.

use super::account::Met;
use super::flow::{FlowExplanation, Hop};
use super::job::JobExplanation;
use crate::input::wording::counted;
use crate::output::figures::Unit;
use paceline_models::results::Status;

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
                    "it lost {} to `{}`",
                    counted(drops, "packet"),
                    self.causes_outside_ports.join("` or `")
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
            true if self.result.status == Status::Stalled => "in a deadlock".into(),
            true => "in a circle of pauses".into(),
            false => format!("by congestion that began at {}", last.port.in_words()),
        };
        Some(format!(
            "{} was paused for {} of that time, {origin}",
            first.port.label(),
            Unit::Share.show(share)
        ))
    }

    /// The time for which a packet and its answer waited at all their ports.
    fn mean_wait_s(&self) -> f64 {
        let of_way = |hops: &[Hop]| {
            let ports = hops.iter().filter_map(|hop| hop.met);
            let packets = ports.clone().map(|met| met.packets).max().unwrap_or(1);
            ports
                .map(|met| met.wait_s * met.packets as f64)
                .sum::<f64>()
                / packets as f64
        };
        of_way(&self.path) + of_way(&self.return_path)
    }

    fn queueing(&self) -> Option<String> {
        let delay_s = self
            .result
            .latency_s
            .or(self.result.rtt_s)
            .unwrap_or(0.0)
            .min(self.lasted_s);
        let worst = self.worst_port.as_ref()?;
        if worst.wait_s.is_some() && self.mean_wait_s() < NOTABLE * delay_s {
            return None;
        }
        let ahead = match &worst.shared_with[..] {
            _ if worst.others_share < NOTABLE => "which it had almost to itself".into(),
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
        let port = worst.port.in_words();
        Some(match worst.wait_s {
            Some(wait_s) => format!(
                "its packets waited {} on average at {port}, {ahead}",
                seconds(wait_s)
            ),
            None => format!("its fullest link was {port}, {ahead}"),
        })
    }

    fn trimming(&self) -> Option<String> {
        let (hop, trims) = self.most(|met| met.trims)?;
        Some(format!(
            "{} trimmed {} of its packets",
            hop.port.label(),
            Unit::Plain.show(trims as f64)
        ))
    }

    /// An impaired link that it crossed, unless a cause names that already.
    fn impairment(&self, causes: &[String]) -> Option<String> {
        let mut ports = self
            .path
            .iter()
            .chain(&self.return_path)
            .map(|hop| &hop.port);
        let port = ports.find(|port| port.condition().is_some())?;
        let is_named = causes.iter().any(|cause| cause.contains(&port.in_words()));
        (!is_named).then(|| format!("it crossed {}", port.in_words()))
    }

    fn causes(&self) -> Vec<String> {
        let all = match self.pauses.is_circular && self.result.status == Status::Stalled {
            true => vec![self.pausing()],
            false => vec![
                self.queueing(),
                self.marking(),
                self.trimming(),
                self.pausing(),
                self.losses(),
            ],
        };
        let mut causes = Vec::from_iter(all.into_iter().flatten());
        causes.extend(self.impairment(&causes));
        causes
    }
}

pub(super) fn of_flow(flow: &FlowExplanation) -> String {
    let result = &flow.result;
    let causes = flow.causes().join("; ");
    let cause = match result.status {
        _ if result.start_s.is_none() => {
            return format!(
                "{} never started: it waited for traffic that did not finish.",
                result.name()
            );
        }
        Status::NotStarted => {
            return format!("{} never started: the run ended first.", result.name());
        }
        _ if result
            .slowdown
            .is_some_and(|slowdown| slowdown < UNHINDERED) =>
        {
            "nothing but its own path held it up"
        }
        _ if !causes.is_empty() => &causes,
        _ if flow.path.is_empty() => "it crossed no link that has a queue",
        _ => "no port held it up, so its time is that of its path and of its own sender",
    };
    format!("{} {}: {cause}.", result.name(), result.outcome_in_words())
}

pub(super) fn of_job(job: &JobExplanation) -> String {
    let all_s = job.compute_s + job.communication_s;
    if all_s == 0.0 {
        return format!(
            "{} did not compute or send before the run ended.",
            job.traffic
        );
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
        seconds(job.late_start_s + all_s),
        share(job.compute_s),
        share(job.communication_s)
    );
    if job.late_start_s > 0.0 {
        sentence += &format!(
            ", after a rank that started {} late",
            seconds(job.late_start_s)
        );
    }
    if let Some(link) = job.links.first() {
        sentence += &format!(
            "; the link that weighed most was {}, with messages that took {}",
            link.port.in_words(),
            seconds(link.time_s)
        );
    }
    sentence + "."
}
