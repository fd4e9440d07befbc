//! The page of one run.

use super::links::Links;
use super::plot::Marks;
use super::{
    Files, MOST_ROWS, Page, engines, findings, history, jobs, map, section, series, short, table,
    traffic,
};
use crate::input::wording::counted;
use crate::output::figures::Unit;
use crate::output::results::folder;
use crate::output::{Expectation, RunSummary};
use maud::{Html, html};
use paceline_models::results::{Level, TrafficResult};
use serde_json::Value;
use std::io;

const MOST_SCENARIO_CHARACTERS: usize = 20_000;

fn cards(summary: &RunSummary, facts: &Value) -> Html {
    let total =
        |of: fn(&TrafficResult) -> u64| summary.traffic.values().map(of).sum::<u64>() as f64;
    let flows = total(|traffic| traffic.flows);
    let completed = total(|traffic| traffic.completed);
    let packets = summary.packets;
    let has_packets = summary.fidelity != Level::Flow;
    let flows = match completed > 0.0 {
        true => (
            "flows completed",
            format!(
                "{} of {}",
                Unit::Plain.show(completed),
                Unit::Plain.show(flows)
            ),
        ),
        false => ("flows", Unit::Plain.show(flows)),
    };
    let (sent, dropped) = match summary.warmup_s > 0.0 {
        true => ("packets sent, with warm-up", "dropped, with warm-up"),
        false => ("packets sent", "dropped"),
    };
    let cards = [
        Some(("simulated time", Unit::Seconds.show(summary.end_time_s))),
        (!summary.traffic.is_empty()).then_some(flows),
        (!summary.traffic.is_empty()).then(|| {
            (
                "delivered",
                Unit::Bytes.show(total(|traffic| traffic.delivered_bytes)),
            )
        }),
        match summary.fidelity {
            Level::Packet => None,
            Level::Mixed => Some(("level", "packets and flows".into())),
            Level::Flow => Some(("level", "flows, without packets".into())),
        },
        summary
            .jain
            .map(|jain| ("fairness across traffics", Unit::Plain.show(jain))),
        has_packets.then(|| (sent, Unit::Plain.show(packets.sent as f64))),
        has_packets.then(|| (dropped, Unit::Plain.show(packets.dropped as f64))),
        (summary.links.max_utilization > 0.0).then(|| {
            (
                "busiest link",
                Unit::Share.show(summary.links.max_utilization),
            )
        }),
        facts["wall_s"]
            .as_f64()
            .map(|wall| ("wall time", Unit::Seconds.show(wall))),
    ];
    html! { dl.cards { @for (name, value) in cards.into_iter().flatten() { div { dt { (name) } dd { (value) } } } } }
}

fn troubles(summary: &RunSummary, facts: &Value) -> Html {
    let expectations: Vec<Expectation> =
        serde_json::from_value(facts["expectations"].clone()).unwrap_or_default();
    let (held, unmet): (Vec<_>, Vec<_>) = expectations
        .iter()
        .partition(|expectation| expectation.holds);
    html! {
        @if summary.interrupted { pre.trouble { "The run was interrupted. These are its results up to then." } }
        @if let Some(stalls) = facts["stalls"].as_str() { pre.trouble { (short(stalls, 5_000)) } }
        @for expectation in unmet.iter().take(MOST_ROWS) { pre.trouble { (short(&expectation.to_string(), 500)) } }
        @if !held.is_empty() { p.note { (counted(held.len() as u64, "expectation")) " held." } }
    }
}

/// A list of texts in run.json.
pub(super) fn texts<'a>(facts: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    facts[key]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn title(facts: &Value) -> String {
    let name = facts["name"]
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or("A run");
    match Vec::from_iter(texts(facts, "sets").map(|set| short(set, 120))).join(", ") {
        sets if sets.is_empty() => name.to_owned(),
        sets => format!("{name} with {sets}"),
    }
}

fn lead(summary: &RunSummary, facts: &Value) -> String {
    let mut lead = format!(
        "Seed {}, Paceline {}.",
        facts["scenario"]["seed"],
        facts["version"].as_str().unwrap_or_default()
    );
    if summary.warmup_s > 0.0 {
        lead += &format!(
            " Figures leave out the warm-up of {} unless they say otherwise; plots over time shade it.",
            Unit::Seconds.show(summary.warmup_s)
        );
    }
    lead
}

fn network(summary: &RunSummary, links: &Links, files: Files) -> io::Result<Vec<Html>> {
    let mut figures =
        map::figure(files, links)?.map_or_else(|| links.tiers.figures().into(), |map| vec![map]);
    let drops = summary
        .drops
        .iter()
        .map(|(cause, &count)| vec![cause.clone(), Unit::Plain.show(count as f64)]);
    let count = if summary.warmup_s > 0.0 {
        "packets, with warm-up"
    } else {
        "packets"
    };
    if summary.fidelity != Level::Flow {
        figures.push(table(&["cause of drops", count], drops, folder::SUMMARY));
    }
    Ok(figures)
}

fn scenario(facts: &Value) -> Html {
    // A very large scenario would take longer to write out than all the rest.
    let mut scenario = vec![0; MOST_SCENARIO_CHARACTERS];
    let is_whole = serde_yaml::to_writer(&mut scenario[..], &facts["scenario"]).is_ok();
    html! {
        section {
            h2 { "Scenario" }
            @for assumption in texts(facts, "assumptions").take(MOST_ROWS) { p.note { "Assumed: " (short(assumption, 500)) } }
            details {
                summary { "As it ran, with its defaults" }
                pre { (String::from_utf8_lossy(&scenario).trim_end_matches('\0')) @if !is_whole { "\n… and more, in run.json" } }
            }
        }
    }
}

/// `facts` are those of run.json.
pub(crate) fn of_run(summary: &RunSummary, facts: &Value, files: Files) -> io::Result<Page> {
    let cdfs = traffic::read_cdfs(files)?;
    let links = Links::read(files)?;
    let traffics = traffic::in_order(summary);
    let marks = Marks {
        events: serde_json::from_value(facts["scenario_events"].clone()).unwrap_or_default(),
        warmup_s: summary.warmup_s,
    };
    let overview = [traffic::overview(&traffics)];
    let body = html! {
        (cards(summary, facts))
        (troubles(summary, facts))
        @for note in texts(facts, "notes").take(MOST_ROWS) { p.note { "Note: " (short(note, 1_000)) } }
        (section("Findings", "", findings::figures(summary, &traffics, &links, facts)))
        (section("Over time", "", history::figures(files, &traffics, &links, &marks)?))
        (section("Recorded series", "", series::figures(files, &marks)?))
        (section("Jobs", "", jobs::figures(files, &traffics, &marks)?))
        (section("Network", "", network(summary, &links, files)?))
        (section("Traffic", "", overview.into_iter().chain(traffic::charts(&traffics, &cdfs))))
        (section("Models' metrics", "", traffic::metrics(summary, &cdfs)))
        (section("Engines", engines::EXPLANATION, engines::figures(facts)))
        (scenario(facts))
    };
    Ok(Page {
        title: title(facts),
        lead: lead(summary, facts),
        body,
    })
}
