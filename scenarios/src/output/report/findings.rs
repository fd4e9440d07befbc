//! What the page opens with: the slowest flows and jobs, and the links that were in trouble.

use super::links::{Direction, Links, OVERLOAD, Respect, unless_zero};
use super::run::texts;
use super::traffic::Named;
use super::{jobs, short, table};
use crate::input::wording::counted;
use crate::output::RunSummary;
use crate::output::figures::{Unit, are_tied};
use crate::output::results::folder;
use crate::output::results::links::CAUSES_AT_PORTS;
use crate::output::results::slowest::SlowFlow;
use crate::output::results::summary::competing_rates;
use maud::{Html, html};
use paceline_models::results::Status;
use serde_json::Value;

const MOST_JOBS: usize = 3;
const FIRST_FLOWS: usize = 6;

fn shown(value: Option<f64>, unit: Unit) -> String {
    value.map_or(String::new(), |value| unit.show(value))
}

fn flow_sentence(flow: &SlowFlow) -> String {
    let distinction = match flow.status {
        Status::Failed | Status::Stalled => "fared worst",
        _ if flow.slowdown.is_some() => "was slowed most",
        _ if flow.drops > Some(0) => "lost the most packets",
        _ if flow.latency_s.or(flow.rtt_s).is_some() => "had the longest delay",
        _ => "comes first",
    };
    format!(
        "Of the flows, {} {distinction}: it {}.",
        flow.name(),
        flow.outcome_in_words()
    )
}

fn fairness_sentence(summary: &RunSummary) -> Option<String> {
    summary.jain?;
    let rates = competing_rates(&summary.traffic);
    let (winner, most) = rates.clone().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (loser, least) = rates.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let [most, least] = [most, least].map(|rate| Unit::BitsASecond.show(rate));
    Some(format!(
        "Each flow of {winner} got {most} on average, and each of {loser} {least}."
    ))
}

fn flow_tables(flows: &[SlowFlow]) -> Html {
    let (first, rest) = flows.split_at(flows.len().min(FIRST_FLOWS));
    html! {
        @if !first.is_empty() {
            div.wide {
                (flow_table(first))
                @if !rest.is_empty() { details { summary.note { "The next " (rest.len()) } (flow_table(rest)) } }
            }
        }
    }
}

fn flow_table(flows: &[SlowFlow]) -> Html {
    let header = [
        "worst flows",
        "from",
        "to",
        "size",
        "start",
        "took",
        "slowdown",
        "goodput",
        "latency",
        "round trip",
        "drops",
        "timeouts",
    ];
    let row = |flow: &SlowFlow| {
        let count = |count: Option<u64>| count.map(|count| count as f64);
        vec![
            flow.name(),
            flow.from.clone(),
            flow.to.clone(),
            shown(count(flow.size_bytes), Unit::Bytes),
            unless_zero(flow.start_s, Unit::Seconds),
            flow.fct_s.map_or(flow.status_in_words().into(), |time| {
                Unit::Seconds.show(time)
            }),
            shown(flow.slowdown, Unit::Plain),
            Unit::BitsASecond.show(flow.goodput_bps),
            shown(flow.latency_s, Unit::Seconds),
            shown(flow.rtt_s, Unit::Seconds),
            unless_zero(count(flow.drops), Unit::Plain),
            unless_zero(count(flow.timeouts), Unit::Plain),
        ]
    };
    table(&header, flows.iter().map(row), folder::FLOWS)
}

/// The names of a ranking's columns, and the figures in them.
fn columns(respect: Respect, direction: &Direction) -> (&'static str, Vec<(&'static str, String)>) {
    let used = ("used", Unit::Share.show(direction.utilization));
    let longest = (
        "longest queue",
        unless_zero(direction.queue_max_packets, Unit::Plain),
    );
    let own = |name, unit: Unit| (name, unit.show(respect.of(direction)));
    match respect {
        Respect::Queueing => (
            "longest waits",
            vec![
                ("mean wait", shown(direction.wait_mean_s, Unit::Seconds)),
                longest,
                used,
            ],
        ),
        Respect::Pauses => (
            "most paused",
            vec![own("paused for", Unit::Seconds), longest, used],
        ),
        Respect::Drops => ("most drops", vec![own("drops", Unit::Plain), longest, used]),
        Respect::Marks => ("most marks", vec![own("marks", Unit::Plain), longest, used]),
        Respect::Trims => ("most trims", vec![own("trims", Unit::Plain), longest, used]),
        Respect::Load => (
            "most loaded",
            vec![
                own("offered", Unit::Share),
                used,
                ("rate", shown(direction.rate_bps, Unit::BitsASecond)),
            ],
        ),
    }
}

fn ranking(links: &Links, respect: Respect) -> Option<Html> {
    let (title, figures) = columns(respect, links.ranked(respect).next()?);
    let header = Vec::from_iter(
        [title]
            .into_iter()
            .chain(figures.into_iter().map(|figure| figure.0)),
    );
    let row = |direction: &Direction| {
        let figures = columns(respect, direction)
            .1
            .into_iter()
            .map(|figure| figure.1);
        [direction.label()].into_iter().chain(figures).collect()
    };
    Some(table(
        &header,
        links.ranked(respect).map(row),
        folder::LINKS,
    ))
}

fn link_sentence(links: &Links, respect: Respect) -> Option<String> {
    let mut ranked = links.ranked(respect);
    let worst = ranked.next()?;
    let figure = respect.of(worst);
    let is_tied = ranked
        .next()
        .is_some_and(|next| are_tied(respect.of(next), figure));
    let place = worst.label() + if is_tied { " and others alike" } else { "" };
    Some(match respect {
        Respect::Queueing => format!(
            "Packets waited longest at {place}: {} on average, in a queue of up to {}.",
            Unit::Seconds.show(worst.wait_mean_s?),
            counted(worst.queue_max_packets? as u64, "packet")
        ),
        Respect::Pauses => format!(
            "PFC paused {place} the longest, for {}.",
            Unit::Seconds.show(figure)
        ),
        Respect::Drops => format!(
            "The most drops were at {place}: {}.",
            counted(figure as u64, "packet")
        ),
        Respect::Load if figure > OVERLOAD => format!(
            "The worst overload was at {place}: {} of its rate was offered.",
            Unit::Share.show(figure)
        ),
        Respect::Load if links.ranked(Respect::Queueing).next().is_none() => format!(
            "The highest load was at {place}: {}.",
            Unit::Share.show(figure)
        ),
        Respect::Marks | Respect::Trims | Respect::Load => return None,
    })
}

fn condition_sentence(conditions: &[(String, &Direction)]) -> Option<String> {
    let (name, first) = conditions.first()?;
    Some(match conditions.len() {
        1 => format!("{name} was impaired: {}.", first.condition()),
        count => format!(
            "{count} links failed or were degraded, such as {name}: {}.",
            first.condition()
        ),
    })
}

/// The command that explains a flow or a job.
fn explain_command(subject: &str, facts: &Value) -> String {
    let file = facts["name"]
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or("FILE");
    let sets = texts(facts, "sets").flat_map(|set| ["--set", set]);
    let end_of_options = [file, subject]
        .iter()
        .any(|word| word.starts_with('-'))
        .then_some("--");
    shell_words::join(
        ["sim", "explain"]
            .into_iter()
            .chain(sets)
            .chain(end_of_options)
            .chain([file, subject]),
    )
}

fn sentences_on_other_drops(summary: &RunSummary) -> impl Iterator<Item = String> {
    // A cloud loses packets as a link does, and has no link to be named for that.
    let has_links = summary.links.max_utilization > 0.0;
    let elsewhere = summary.drops.iter().filter(move |&(cause, &count)| {
        count > 0 && !(has_links && CAUSES_AT_PORTS.contains(&cause.as_str()))
    });
    elsewhere.map(|(cause, &count)| {
        format!(
            "Over the whole run, the cause “{cause}” dropped {}.",
            counted(count, "packet")
        )
    })
}

pub(super) fn figures(
    summary: &RunSummary,
    traffics: &[Named],
    links: &Links,
    facts: &Value,
) -> Vec<Html> {
    let flows: Vec<SlowFlow> =
        serde_json::from_value(facts["slowest_flows"].clone()).unwrap_or_default();
    let jobs = jobs::slowest_first(traffics);
    let conditions = links.conditions();
    let of_jobs = jobs.iter().take(MOST_JOBS).map(jobs::sentence);
    let of_flow = fairness_sentence(summary)
        .into_iter()
        .chain(flows.first().map(flow_sentence));
    let of_links = Respect::ALL
        .into_iter()
        .filter_map(|respect| link_sentence(links, respect));
    let sentences = Vec::from_iter(
        of_jobs
            .chain(of_flow)
            .chain(condition_sentence(&conditions))
            .chain(of_links)
            .chain(sentences_on_other_drops(summary)),
    );
    let subject = jobs
        .first()
        .map(|job| job.0.clone())
        .or(flows.first().map(SlowFlow::name));
    let list = html! {
        @if !sentences.is_empty() {
            div.wide {
                ul.findings { @for sentence in &sentences { li { (short(sentence, 500)) } } }
                @if let Some(subject) = subject { p.note { "To learn why: " code { (explain_command(&subject, facts)) } } }
            }
        }
    };
    let impaired = conditions
        .iter()
        .map(|(name, direction)| vec![name.clone(), direction.condition()]);
    let tables = [
        flow_tables(&flows),
        table(&["failed or degraded", "cause"], impaired, folder::LINKS),
    ];
    let rankings = Respect::ALL
        .into_iter()
        .filter_map(|respect| ranking(links, respect));
    [list].into_iter().chain(tables).chain(rankings).collect()
}
