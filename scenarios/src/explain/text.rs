//! An explanation for people to read.

use super::Explanation;
use super::flow::{FlowExplanation, Hop};
use super::job::JobExplanation;
use crate::input::wording::{aligned, counted};
use crate::output::figures::Unit;
use std::fmt::{self, Formatter};

/// A sprayed flow meets hundreds of ports. Those with the longest waits are shown.
const MOST_HOPS: usize = 16;
/// A share of the worst port's wait, or of its link, that is not worth a table.
const NEGLIGIBLE: f64 = 0.01;
const BAR_WIDTH: f64 = 30.0;

fn seconds(time_s: f64) -> String {
    Unit::Seconds.show(time_s)
}

fn table<const N: usize>(
    f: &mut Formatter,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows = Vec::from_iter(rows);
    let used =
        Vec::from_iter((0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())));
    if used.is_empty() {
        return Ok(());
    }
    let all = [header.map(String::from)].into_iter().chain(rows);
    let cells = Vec::from_iter(
        all.map(|row| Vec::from_iter(used.iter().map(|&column| row[column].clone()))),
    );
    let is_number = |column: usize| {
        column > 0
            && cells[1..]
                .iter()
                .any(|row| row[column].starts_with(|c: char| c.is_ascii_digit()))
    };
    writeln!(f, "{}", aligned(&cells, is_number))
}

fn path(f: &mut Formatter, title: &str, hops: &[Hop]) -> fmt::Result {
    let wait = |index: &usize| {
        hops[*index]
            .met
            .map(|met| (met.drops, met.wait_s.to_bits()))
    };
    let mut shown = Vec::from_iter(0..hops.len());
    shown.sort_by_key(|index| std::cmp::Reverse(wait(index)));
    shown.truncate(MOST_HOPS);
    shown.sort_unstable();
    let row = |&index: &usize| {
        let Hop { port, met } = &hops[index];
        let count = |count: u64| {
            if count > 0 {
                Unit::Plain.show(count as f64)
            } else {
                String::new()
            }
        };
        let own = met.unwrap_or_default();
        [
            port.label(),
            Unit::BitsASecond.show(port.rate_bps as f64),
            Unit::Share.show(port.utilization),
            count(own.packets),
            met.map_or(String::new(), |met| seconds(met.wait_s)),
            met.map_or(String::new(), |met| seconds(met.wait_max_s)),
            count(own.marks),
            count(own.trims),
            count(own.drops),
            if own.paused_s > 0.0 {
                seconds(own.paused_s)
            } else {
                String::new()
            },
            port.condition().unwrap_or_default().to_owned(),
        ]
    };
    table(
        f,
        [
            title,
            "rate",
            "used in run",
            "packets",
            "mean wait",
            "longest",
            "marks",
            "trims",
            "drops",
            "paused",
            "condition",
        ],
        shown.iter().map(row),
    )?;
    match hops.len() - shown.len() {
        0 => Ok(()),
        more => writeln!(
            f,
            "With --json come {} whose waits are shorter.\n",
            counted(more as u64, "more port")
        ),
    }
}

fn flow(f: &mut Formatter, flow: &FlowExplanation) -> fmt::Result {
    let result = &flow.result;
    write!(
        f,
        "{}, from {} to {}",
        result.name(),
        result.from,
        result.to
    )?;
    if let Some(start_s) = result.start_s {
        write!(f, ", starts at {}", seconds(start_s))?;
    }
    if let Some((retransmits, timeouts)) = flow.retransmits.zip(result.timeouts) {
        write!(
            f,
            "; {}, {}",
            counted(retransmits, "retransmission"),
            counted(timeouts, "timeout")
        )?;
    }
    writeln!(f, "\n")?;
    path(f, "path", &flow.path)?;
    let worst_wait_s = flow
        .worst_port
        .as_ref()
        .and_then(|worst| worst.wait_s)
        .unwrap_or(0.0);
    if flow
        .return_path
        .iter()
        .filter_map(|hop| hop.met)
        .any(|met| met.wait_s > NEGLIGIBLE * worst_wait_s || met.drops > 0)
    {
        path(f, "way back", &flow.return_path)?;
    }
    if let Some(worst) = flow
        .worst_port
        .as_ref()
        .filter(|worst| worst.others_share > NEGLIGIBLE)
    {
        let rows = worst
            .shared_with
            .iter()
            .map(|sharer| [sharer.flow.clone(), Unit::Share.show(sharer.share)]);
        table(
            f,
            [
                &format!("with it at {}", worst.port.label()),
                "share of the link",
            ],
            rows,
        )?;
    }
    let pauses = flow.pauses.ports.iter().map(|link| {
        let longest = link
            .port
            .queue_max_packets
            .map_or(String::new(), |longest| counted(longest, "packet"));
        [link.port.in_words(), seconds(link.paused_s), longest]
    });
    table(
        f,
        ["pauses, back to their cause", "paused", "longest queue"],
        pauses,
    )?;
    let highest = flow
        .rate
        .iter()
        .map(|interval| interval.rate_bps)
        .fold(f64::MIN_POSITIVE, f64::max);
    let rates = flow.rate.iter().map(|interval| {
        let bar = "█".repeat((BAR_WIDTH * interval.rate_bps / highest).round() as usize);
        [
            seconds(interval.start_s),
            Unit::BitsASecond.show(interval.rate_bps),
            bar,
        ]
    });
    table(f, ["from", "rate of its data", ""], rates)?;
    writeln!(f, "{}", flow.verdict)
}

fn job(f: &mut Formatter, job: &JobExplanation) -> fmt::Result {
    writeln!(
        f,
        "The critical path of {}: {} of compute and {} of communication.\n",
        job.traffic,
        seconds(job.compute_s),
        seconds(job.communication_s)
    )?;
    let ranks = job.ranks.iter().map(|rank| {
        [
            rank.rank.to_string(),
            rank.host.clone(),
            seconds(rank.compute_s),
            seconds(rank.communication_s),
        ]
    });
    table(f, ["rank", "host", "computes", "sends"], ranks)?;
    let connections = job.connections.iter().map(|own| {
        [
            own.flow.clone(),
            own.from.clone(),
            own.to.clone(),
            seconds(own.time_s),
        ]
    });
    table(f, ["connection", "from", "to", "on the path"], connections)?;
    let links = job.links.iter().map(|link| {
        let port = &link.port;
        [
            port.label(),
            Unit::BitsASecond.show(port.rate_bps as f64),
            Unit::Share.show(port.utilization),
            seconds(link.time_s),
            port.condition().unwrap_or_default().to_owned(),
        ]
    });
    table(
        f,
        [
            "worst link of a connection",
            "rate",
            "used in run",
            "on the path",
            "condition",
        ],
        links,
    )?;
    writeln!(f, "{}", job.verdict)
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Flow(explanation) => flow(f, explanation),
            Self::Job(explanation) => job(f, explanation),
        }
    }
}
