//! What was wrong with links, apart from their traffic: failures, and rates or losses unlike the usual.

use crate::output::figures::Unit;
use crate::output::provenance::Event;
use paceline_core::network::{Link, Loss, Topology, Wire};
use paceline_core::units::{LinkId, Rate, Side, Time};
use std::collections::BTreeMap;
use std::ops::Range;

/// A rate is usual between two groups of nodes if they have so many links, of which more than two thirds have it.
const LEAST_ALIKE: usize = 4;

/// A node's group: its name without the number at its end.
pub(crate) fn group(name: &str) -> &str {
    Some(name.trim_end_matches(|c: char| c.is_ascii_digit()))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("nodes")
}

pub(crate) fn describe_loss(loss: Loss) -> String {
    match loss {
        Loss::None => "no loss".into(),
        Loss::Random(chance) => format!("{} loss", Unit::Share.show(chance.get())),
        Loss::Every(period) => format!("loss of 1 in {period}"),
        Loss::Burst { .. } => "bursts of loss".into(),
    }
}

fn time(time: Time) -> String {
    Unit::Seconds.show(time.as_secs_f64())
}

fn rate(rate: Rate) -> String {
    Unit::BitsASecond.show(rate.as_bps() as f64)
}

pub(crate) struct Conditions<'a> {
    topology: &'a Topology,
    events: &'a [Event],
    end: Time,
    /// Only what was wrong at some time in this counts.
    pub period: Range<Time>,
    /// The number of each node's group, and the usual rates between those.
    groups: Vec<u32>,
    usual_rates: BTreeMap<(u32, u32), Rate>,
}

impl<'a> Conditions<'a> {
    pub fn new(topology: &'a Topology, events: &'a [Event], end: Time) -> Self {
        let mut numbers = BTreeMap::new();
        let groups = Vec::from_iter(topology.nodes().map(|node| {
            let count = numbers.len() as u32;
            *numbers
                .entry(group(&topology.names().of(node).to_string()).to_owned())
                .or_insert(count)
        }));
        let mut counts = BTreeMap::<_, BTreeMap<Rate, usize>>::new();
        for (link, side) in topology.directions() {
            let (from, to) = topology.ends(link, side);
            let rates = counts
                .entry((groups[from.index()], groups[to.index()]))
                .or_default();
            *rates
                .entry(topology.link(link, side).wire.capacity.mean_rate())
                .or_default() += 1;
        }
        let usual = |(ends, rates): (_, BTreeMap<Rate, usize>)| {
            let all: usize = rates.values().sum();
            let usual = rates
                .into_iter()
                .find(|&(_, count)| all >= LEAST_ALIKE && 3 * count > 2 * all)?;
            Some((ends, usual.0))
        };
        Self {
            topology,
            events,
            end,
            period: Time::ZERO..end,
            groups,
            usual_rates: counts.into_iter().filter_map(usual).collect(),
        }
    }

    /// When each of a link's states begins and ends, up to the end of the run.
    fn states(&self, link: &'a Link) -> impl Iterator<Item = (Time, Time, &'a Wire)> {
        let changes = link.changes.iter().map(|change| change.at);
        let starts = [Time::ZERO].into_iter().chain(changes.clone());
        let periods = starts.zip(changes.chain([Time::NEVER])).zip(link.wires());
        let states = periods.map(|((start, end), wire)| (start, end.min(self.end), wire));
        states.filter(|&(start, end, _)| {
            start < end && start <= self.period.end && end > self.period.start
        })
    }

    fn when(&self, start: Time, end: Time) -> String {
        match (start > Time::ZERO, end < self.end) {
            (false, false) => String::new(),
            (false, true) => format!(" until {}", time(end)),
            (true, false) => format!(" from {}", time(start)),
            (true, true) => format!(" from {} to {}", time(start), time(end)),
        }
    }

    /// When a direction was down and why, if it ever was.
    pub fn failure(&self, link: LinkId, side: Side) -> Option<String> {
        let mut outages = Vec::<(Time, Time)>::new();
        for (start, end, _) in self
            .states(self.topology.link(link, side))
            .filter(|state| !state.2.up)
        {
            match outages.last_mut().filter(|last| last.1 == start) {
                Some(last) => last.1 = end,
                None => outages.push((start, end)),
            }
        }
        let &(start, end) = outages.first()?;
        let first = self.events.partition_point(|event| event.at < start);
        let then = Vec::from_iter(
            self.events[first..]
                .iter()
                .take_while(|event| event.at == start)
                .take(2),
        );
        let cause = match then[..] {
            [event] if event.is_indirect => format!(" ({})", event.words),
            _ => String::new(),
        };
        Some(match outages.len() {
            1 => format!("down{}{cause}", self.when(start, end)),
            count => format!("down {count} times, first{}{cause}", self.when(start, end)),
        })
    }

    /// The first way in which a direction was slower than usual or than at its start, or lost packets.
    pub fn degradation(&self, link: LinkId, side: Side) -> Option<String> {
        let (from, to) = self.topology.ends(link, side);
        let settings = self.topology.link(link, side);
        let usual = self
            .usual_rates
            .get(&(self.groups[from.index()], self.groups[to.index()]));
        let first = &settings.wire;
        let full = usual.map_or(first.capacity.mean_rate(), |&usual| {
            usual.max(first.capacity.mean_rate())
        });
        self.states(settings).find_map(|(start, end, wire)| {
            let fault = match wire.capacity.mean_rate() {
                own if own < full => format!("{} in place of {}", rate(own), rate(full)),
                _ if wire.loss != Loss::None => describe_loss(wire.loss),
                _ if wire.latency > first.latency => format!(
                    "latency {} in place of {}",
                    time(wire.latency),
                    time(first.latency)
                ),
                _ => return None,
            };
            Some(fault + &self.when(start, end))
        })
    }
}
