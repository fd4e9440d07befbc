//! Each traffic's goodput, as a level of the run's history.

use paceline_core::model::{Context, Node};

#[derive(Default)]
pub(super) struct Goodputs {
    pub are_kept: bool,
    /// The traffics whose payload a second has changed, and by how much.
    changes: Vec<(u32, i64)>,
}

impl Goodputs {
    /// Both rates are rounded, so that a traffic's changes add up to exactly 0 once it is over.
    pub fn change(&mut self, group: u32, before: f64, after: f64) {
        let change = after.round() as i64 - before.round() as i64;
        match self.changes.last_mut() {
            Some((latest, sum)) if *latest == group => *sum = sum.saturating_add(change),
            _ => self.changes.push((group, change)),
        }
    }

    pub fn hand_over(&mut self, cx: &mut Context<impl Node>) {
        for (group, change) in self.changes.drain(..) {
            cx.change_level_in_history(group, change);
        }
    }
}
