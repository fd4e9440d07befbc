//! A network that is too large to draw, by the groups of nodes that its links join.

use super::links::{Direction, unless_zero};
use super::plot::Axis;
use super::ranking::{Bar, bars};
use super::table;
use crate::output::figures::Unit;
use crate::output::results::conditions::group;
use crate::output::results::folder;
use maud::Html;

const MOST_TIERS: usize = 16;

#[derive(Default)]
struct Tier {
    from: String,
    to: String,
    directions: f64,
    /// The sum, the least and the most of their utilizations.
    used: f64,
    least: f64,
    most: f64,
    longest_queue: f64,
    drops: f64,
    marks: f64,
    paused_s: f64,
}

/// In the order of links.csv.
#[derive(Default)]
pub(super) struct Tiers(Vec<Tier>);

impl Tiers {
    fn position(&self, ends: (&str, &str)) -> Option<usize> {
        self.0
            .iter()
            .rposition(|tier| (&*tier.from, &*tier.to) == ends)
    }

    pub fn add(&mut self, direction: &Direction) {
        let mut ends = (group(&direction.from), group(&direction.to));
        if self.0.len() >= MOST_TIERS && self.position(ends).is_none() {
            ends = ("other", "other");
        }
        let index = self.position(ends).unwrap_or_else(|| {
            self.0.push(Tier {
                from: ends.0.into(),
                to: ends.1.into(),
                least: direction.utilization,
                ..Tier::default()
            });
            self.0.len() - 1
        });
        let tier = &mut self.0[index];
        tier.directions += 1.0;
        tier.used += direction.utilization;
        tier.least = tier.least.min(direction.utilization);
        tier.most = tier.most.max(direction.utilization);
        tier.longest_queue = tier
            .longest_queue
            .max(direction.queue_max_packets.unwrap_or(0.0));
        tier.drops += direction.drops.unwrap_or(0.0);
        tier.marks += direction.marks.unwrap_or(0.0);
        tier.paused_s += direction.paused_s.unwrap_or(0.0);
    }

    pub fn figures(&self) -> [Html; 2] {
        let label = |tier: &Tier| format!("{} → {}", tier.from, tier.to);
        let bar = |tier: &Tier| {
            let mean = tier.used / tier.directions;
            let [least, shown, most] =
                [tier.least, mean, tier.most].map(|share| Unit::Share.show(share));
            Bar {
                label: label(tier),
                parts: vec![mean],
                whisker: Some((tier.least, tier.most)),
                hover: format!("{shown} used, from {least} to {most}"),
                runs: None,
            }
        };
        let row = |tier: &Tier| {
            let counts = [tier.directions, tier.longest_queue, tier.drops, tier.marks]
                .map(|count| unless_zero(Some(count), Unit::Plain));
            [
                &[label(tier)][..],
                &counts,
                &[unless_zero(Some(tier.paused_s), Unit::Seconds)],
            ]
            .concat()
        };
        let note = "Bars are means. Lines go from the least used link to the most.";
        [
            bars(
                "Load by tier",
                &Axis::linear("utilization", Unit::Share),
                &Vec::from_iter(self.0.iter().map(bar)),
                &[],
                note,
            ),
            table(
                &["tier", "links", "longest queue", "drops", "marks", "paused"],
                self.0.iter().map(row),
                folder::LINKS,
            ),
        ]
    }
}
