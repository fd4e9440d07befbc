//! What can be changed in a steered run. Each change holds from the time at which the run stands.

use super::{Direction, LinkChange, MarkingChange, SteeredRun, SteeringError};
use crate::input::wording::counted;
use crate::language::Settled;
use crate::language::events::describe_change;
use crate::output::provenance::Event;
use paceline_core::network::Capacity;
use paceline_core::units::{Amount, NodeId, Rate};
use std::ops::Range;

/// So many actions are marked in the report, as an agent may take one at every stop.
const MOST_DESCRIBED: usize = 20;

impl SteeredRun {
    /// Changes both directions of some links, as an event of the scenario would.
    pub fn change_links(&mut self, links: &[Direction], change: LinkChange) {
        let reverse = links.iter().map(|&(link, side)| (link, side.other()));
        for direction in links.iter().copied().chain(reverse) {
            self.change_direction(direction, change);
        }
        self.note_link_change(links, change);
    }

    /// The same for only the directions that are given.
    pub fn change_directions(&mut self, directions: &[Direction], change: LinkChange) {
        for &direction in directions {
            self.change_direction(direction, change);
        }
        self.note_link_change(directions, change);
    }

    fn change_direction(&mut self, (link, side): Direction, mut change: LinkChange) {
        let to = self.topology().ends(link, side).1;
        let delay = self.books.provenance.forwarding_delay.at(to);
        change.latency = change.latency.map(|latency| latency.saturating_add(delay));
        self.steering.change_link(link, side, change, self.now());
    }

    /// Changes the length above which some ports' queues mark. Each must have an `ecn` threshold already.
    pub fn set_ecn_threshold(
        &mut self,
        ports: &[Direction],
        threshold: Amount,
    ) -> Result<(), SteeringError> {
        let simulation = self.simulation();
        let lacks = |&&(link, side): &&Direction| !simulation.has_ecn_threshold(link, side);
        if let Some(&(link, side)) = ports.iter().find(lacks) {
            let (from, to) = self.topology().ends(link, side);
            let [from, to] = [from, to].map(|node| self.topology().names().of(node));
            return Err(SteeringError(format!(
                "the queue from `{from}` to `{to}` has no `ecn` threshold to change; give it one in the scenario, or change its switch's marking curve"
            )));
        }
        for &(link, side) in ports {
            self.simulation().set_ecn_threshold(link, side, threshold);
        }
        self.note(|run| format!("{}: ECN above {threshold}", run.describe_links(ports)));
        Ok(())
    }

    /// The switches that mark by a curve, as those of DCQCN do.
    pub fn marking_switches(&mut self) -> Vec<NodeId> {
        MarkingChange::switches(self.simulation())
    }

    /// Changes the marking curves of some switches.
    pub fn change_marking(
        &mut self,
        switches: &[NodeId],
        change: MarkingChange,
    ) -> Result<(), SteeringError> {
        if switches.is_empty() {
            return Err(SteeringError(
                "no switch has a marking curve; give the scenario `defaults.switch.ecn`".into(),
            ));
        }
        change.apply(switches, self.simulation())?;
        self.note(|_| "a new marking curve".into());
        Ok(())
    }

    /// Gives some flows a rate each, which counts their headers, or with `None` takes it away.
    ///
    /// A UDP stream sends at that rate. A reliable flow sends at no more, whatever its congestion control allows.
    pub fn set_rate(
        &mut self,
        flows: Range<usize>,
        rate: Option<Rate>,
    ) -> Result<(), SteeringError> {
        self.expect_no_failure();
        let simulation = self.run.simulation();
        let installed = &self.books.installed;
        installed.set_rate(flows.clone(), rate, simulation)?;
        self.note(|run| {
            let subject = match flows.len() {
                1 => {
                    let (traffic, index, _) = run.books.installed.flow(flows.start);
                    format!("{traffic}/{index}")
                }
                count => counted(count as u64, "flow"),
            };
            let rate = rate.map_or("no given rate".into(), |rate| rate.to_string());
            format!("{subject}: {rate}")
        });
        Ok(())
    }

    fn describe_links(&self, links: &[Direction]) -> String {
        crate::language::events::describe_links(self.topology(), links)
    }

    fn note_link_change(&mut self, links: &[Direction], change: LinkChange) {
        self.note(|run| {
            let settings = Settled {
                capacity: change.rate.map(Capacity::Rate),
                latency: change.latency,
                jitter: change.jitter,
                loss: change.loss,
                up: change.up,
                ..Settled::default()
            };
            let subject = run.describe_links(links);
            format!("{subject}: {}", describe_change(&settings))
        });
    }

    fn note(&mut self, words: impl FnOnce(&Self) -> String) {
        self.action_count += 1;
        if self.actions.len() < MOST_DESCRIBED {
            self.actions.push(Event {
                at: self.now(),
                words: words(self),
                is_indirect: false,
            });
        }
    }

    /// The scenario alone would give other results, and those must say so.
    pub(super) fn add_actions_to_provenance(&mut self) {
        if self.action_count == 0 {
            return;
        }
        let provenance = &mut self.books.provenance;
        let marked = match self.action_count > self.actions.len() as u64 {
            true => format!(", of which the report marks the first {MOST_DESCRIBED}"),
            false => String::new(),
        };
        let count = counted(self.action_count, "action");
        let note = format!("a program steered this run with {count}{marked}");
        provenance.notes.push(note);
        provenance.events.append(&mut self.actions);
        provenance.events.sort_by_key(|event| event.at);
    }
}
