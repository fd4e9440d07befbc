//! links.csv as the report needs it: the worst links in each respect, the tiers, and all of a small network.

use super::tiers::Tiers;
use super::{Files, name, read_rows};
use crate::output::figures::Unit;
use crate::output::highest::Highest;
use crate::output::link_labels::direction_label;
use crate::output::results::folder;
use serde::Deserialize;
use std::io;

/// The most directions that a map shows.
pub(super) const MOST_ON_A_MAP: usize = 6_000;
/// An offered load above this is more than a congestion control's probing.
pub(super) const OVERLOAD: f64 = 1.01;
const MOST_RANKED: usize = 5;
const MOST_IMPAIRED: usize = 2_000;

/// A row. Those of earlier releases, and of links at flow level, lack some figures.
#[derive(Clone, Deserialize)]
pub(super) struct Direction {
    #[serde(deserialize_with = "name")]
    pub from: String,
    #[serde(deserialize_with = "name")]
    pub to: String,
    #[serde(default, deserialize_with = "name")]
    pub link: String,
    pub utilization: f64,
    pub offered_load: Option<f64>,
    pub rate_bps: Option<f64>,
    pub wait_mean_s: Option<f64>,
    pub queue_mean_packets: Option<f64>,
    pub queue_max_packets: Option<f64>,
    pub drops: Option<f64>,
    pub marks: Option<f64>,
    pub trims: Option<f64>,
    pub paused_s: Option<f64>,
    pub failure: Option<String>,
    pub degradation: Option<String>,
}

/// A figure in a table, which is empty if there was none of it.
pub(super) fn unless_zero(value: Option<f64>, unit: Unit) -> String {
    value
        .filter(|&value| value > 0.0)
        .map_or(String::new(), |value| unit.show(value))
}

impl Direction {
    pub fn label(&self) -> String {
        direction_label(&self.from, &self.to, &self.link)
    }

    pub fn load(&self) -> f64 {
        self.offered_load.unwrap_or(self.utilization)
    }

    /// What was wrong with it, apart from its traffic.
    pub fn condition(&self) -> String {
        Vec::from_iter(
            self.failure
                .iter()
                .chain(&self.degradation)
                .map(String::as_str),
        )
        .join("; ")
    }

    /// Its figures with their names, without those that are zero.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, String)> {
        let figures = [
            ("rate", unless_zero(self.rate_bps, Unit::BitsASecond)),
            ("used", Unit::Share.show(self.utilization)),
            (
                "offered",
                unless_zero(
                    self.offered_load.filter(|&load| load > self.utilization),
                    Unit::Share,
                ),
            ),
            ("mean wait", unless_zero(self.wait_mean_s, Unit::Seconds)),
            (
                "longest queue",
                unless_zero(self.queue_max_packets, Unit::Plain),
            ),
            ("drops", unless_zero(self.drops, Unit::Plain)),
            ("marks", unless_zero(self.marks, Unit::Plain)),
            ("trims", unless_zero(self.trims, Unit::Plain)),
            ("paused", unless_zero(self.paused_s, Unit::Seconds)),
        ];
        figures.into_iter().filter(|figure| !figure.1.is_empty())
    }
}

/// A respect in which links are ranked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Respect {
    Queueing,
    Pauses,
    Drops,
    Marks,
    Trims,
    Load,
}

impl Respect {
    pub const ALL: [Self; 6] = [
        Self::Queueing,
        Self::Pauses,
        Self::Drops,
        Self::Marks,
        Self::Trims,
        Self::Load,
    ];

    pub fn of(self, direction: &Direction) -> f64 {
        let figure = match self {
            Self::Queueing => direction.wait_mean_s.or(direction.queue_mean_packets),
            Self::Pauses => direction.paused_s,
            Self::Drops => direction.drops,
            Self::Marks => direction.marks,
            Self::Trims => direction.trims,
            Self::Load => Some(direction.load()),
        };
        figure.unwrap_or(0.0)
    }
}

pub(super) struct Links {
    pub count: usize,
    /// All, if a map can show them.
    pub first: Vec<Direction>,
    pub tiers: Tiers,
    /// Those that failed or were degraded, up to a limit.
    pub impaired: Vec<Direction>,
    rankings: [Highest<f64, Direction>; Respect::ALL.len()],
}

impl Links {
    pub fn read(files: Files) -> io::Result<Self> {
        let mut links = Self {
            count: 0,
            first: Vec::new(),
            tiers: Tiers::default(),
            impaired: Vec::new(),
            rankings: Respect::ALL.map(|_| Highest::new(MOST_RANKED)),
        };
        read_rows(files, folder::LINKS, |direction| links.add(direction))?;
        Ok(links)
    }

    fn add(&mut self, direction: Direction) {
        self.count += 1;
        self.tiers.add(&direction);
        for (ranking, respect) in self.rankings.iter_mut().zip(Respect::ALL) {
            if respect.of(&direction) > 0.0 {
                ranking.add(respect.of(&direction), || direction.clone());
            }
        }
        if self.impaired.len() < MOST_IMPAIRED && !direction.condition().is_empty() {
            self.impaired.push(direction.clone());
        }
        if self.count <= MOST_ON_A_MAP {
            self.first.push(direction);
        }
    }

    /// From the worst.
    pub fn ranked(&self, respect: Respect) -> impl Iterator<Item = &Direction> + Clone {
        self.rankings[respect as usize].iter()
    }

    /// The name and the condition of each that failed or was degraded. A link that is alike both ways is there once.
    pub fn conditions(&self) -> Vec<(String, &Direction)> {
        let is_reverse = |a: &Direction, b: &Direction| {
            (&a.from, &a.to, &a.link, a.condition()) == (&b.to, &b.from, &b.link, b.condition())
        };
        let links = self.impaired.chunk_by(is_reverse);
        let named = links.map(|both| match both {
            [one] => (one.label(), one),
            _ => (both[0].label().replacen('→', "–", 1), &both[0]),
        });
        named.collect()
    }
}
