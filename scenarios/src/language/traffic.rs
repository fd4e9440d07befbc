//! The `traffic` of a scenario.

use super::nodes::check_name;
use super::setup::{Choice, NamedPart, TrafficChoice};
use crate::input::Fault;
use crate::input::document::Place;
use crate::input::suggest::unknown;
use crate::input::wording::counted;
use crate::language::Setup;
use crate::language::blueprint::Blueprint;
use crate::language::traffic_setup::TrafficSetup;
use paceline_core::units::Time;
use paceline_models::internet::Internet;
use paceline_models::workload::{Milestone, Traffic, Waiter};
use schemars::JsonSchema;
use std::collections::BTreeMap;
use std::ops::Range;

/// The keys that go with any traffic.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct SharedKeys {
    /// One or more traffics above this one that must have finished. Starts count from then.
    #[schemars(extend("type" = ["string", "number", "array"]))]
    after: Option<serde_json::Value>,
}

/// Each traffic's index, and the numbers of its flows.
type Earlier<'a> = BTreeMap<&'a str, (usize, Range<usize>)>;

pub(super) fn add_all(
    blueprint: &mut Blueprint,
    traffics: &[NamedPart<Choice<TrafficChoice>>],
    internet: &mut Internet,
) -> Result<(), Fault> {
    let setup = blueprint.setup();
    let mut earlier = Earlier::new();
    let mut first = 0;
    for &(name, key, spec) in traffics {
        check_name(name).map_err(|message| Fault::at(key, message))?;
        let job = setup.choose(&setup.registry.traffics, spec.place, &["type", "after"])?;
        let mut context = TrafficSetup::new(blueprint, name, first, &mut internet.waits);
        let flows = job(&mut context).map_err(|fault| fault.within(spec.place))?;
        let traffic = Traffic {
            name: name.to_owned(),
            flows,
            rounds: context.rounds,
        };
        note_late_flows(&traffic, blueprint);
        if let Some(place) = setup.document().get(spec.place, "after") {
            let causes = awaited(place, setup, &earlier, internet)?
                .into_iter()
                .flatten()
                .map(|flow| (flow, Milestone::Sent));
            let waiters = (first..).zip(&traffic.flows).map(|(number, flow)| Waiter {
                delay: flow.start,
                ..Waiter::new(number)
            });
            internet.waits.add(causes, waiters);
        }
        earlier.insert(name, (earlier.len(), first..first + traffic.flows.len()));
        first += traffic.flows.len();
        internet.traffic.push(traffic);
    }
    Ok(())
}

fn note_late_flows(traffic: &Traffic, blueprint: &Blueprint) {
    let Some(duration) = blueprint.network().duration else {
        return;
    };
    let late = traffic
        .flows
        .iter()
        .filter(|flow| flow.start >= duration)
        .count();
    if late > 0 {
        let flows = counted(late as u64, "flow");
        let name = &traffic.name;
        blueprint.setup().note(format!(
            "the run ends at {duration}, before the start of {flows} of `{name}`"
        ));
    }
}

/// The flows of the traffics that an `after` names.
fn awaited(
    place: Place,
    setup: &Setup,
    earlier: &Earlier,
    internet: &Internet,
) -> Result<Vec<Range<usize>>, Fault> {
    let flows = |&place: &Place| {
        let name: String = setup.document().read(place)?;
        let (index, flows) = earlier.get(&*name).ok_or_else(|| {
            Fault::at(
                place,
                unknown("traffic above this one,", &name, earlier.keys()),
            )
        })?;
        match internet.traffic[*index]
            .flows
            .iter()
            .all(|flow| flow.stop != Time::NEVER || flow.transport.ends(flow))
        {
            true => Ok(flows.clone()),
            false => Err(Fault::at(
                place,
                format!("`{name}` is endless, so nothing can come after it"),
            )),
        }
    };
    setup
        .document()
        .list(place)
        .unwrap_or(&[place])
        .iter()
        .map(flows)
        .collect()
}
