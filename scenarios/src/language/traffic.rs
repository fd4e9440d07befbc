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
use paceline_models::workload::{Milestone, PlannedJob, Traffic, Waiter, Waits};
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

/// Each traffic's index, and the numbers of its flows or its ranks.
type Earlier<'a> = BTreeMap<&'a str, (usize, Range<usize>)>;

pub(super) fn add_all(
    blueprint: &mut Blueprint,
    traffics: &[NamedPart<Choice<TrafficChoice>>],
    internet: &mut Internet,
) -> Result<(), Fault> {
    let setup = blueprint.setup();
    let mut earlier = Earlier::new();
    let mut first_flow = 0;
    let mut first_rank = 0;
    for &(name, key, spec) in traffics {
        check_name(name).map_err(|message| Fault::at(key, message))?;
        let make = setup.choose(&setup.registry.traffics, spec.place, &["type", "after"])?;
        let mut context =
            TrafficSetup::new(blueprint, name, first_flow, first_rank, &mut internet.waits);
        let flows = make(&mut context).map_err(|fault| fault.within(spec.place))?;
        let traffic = Traffic {
            name: name.to_owned(),
            flows,
            job: context.job,
        };
        note_late_flows(&traffic, blueprint);
        let ranks = traffic.job.as_ref().map_or(0, PlannedJob::ranks);
        let actors = match traffic.job {
            Some(_) => Waits::rank(first_rank)..Waits::rank(first_rank + ranks),
            None => first_flow..first_flow + traffic.flows.len(),
        };
        if let Some(place) = setup.document().get(spec.place, "after") {
            let causes = awaited(place, setup, &earlier, internet)?
                .into_iter()
                .flatten()
                .map(|actor| (actor, Milestone::Sent));
            let waiter = |(index, actor): (usize, usize)| Waiter {
                delay: match &traffic.job {
                    Some(job) => job.start(),
                    None => traffic.flows[index].start,
                },
                ..Waiter::new(actor)
            };
            internet
                .waits
                .add(causes, actors.clone().enumerate().map(waiter));
        }
        earlier.insert(name, (earlier.len(), actors));
        first_flow += traffic.flows.len();
        first_rank += ranks;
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

/// The flows or the ranks of the traffics that an `after` names.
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
            .all(|flow| flow.stop != Time::NEVER || flow.ends())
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
