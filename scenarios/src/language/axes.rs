//! The `sweep` of a scenario: each path, and the values that it takes.

use crate::input::document::{Document, Place, quoted};
use crate::input::{Fault, InputError, Part, limits};
use crate::language::{Registry, Scenario, find_node};
use crate::output::figures::{Unit, significant};
use paceline_core::units::{Bytes, NodeId, Rate, Side, Time};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

/// A list of values; a range `{from, to}` with a `step` or a `factor`; or `{each: link}` or `{each: node}`.
#[derive(JsonSchema)]
#[schemars(extend("title" = "a list, a range, or {each: link}", "type" = ["array", "object"], "additionalProperties" = true))]
pub(crate) struct Values;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Each {
    Link,
    Node,
}

#[derive(Deserialize)]
struct Members {
    each: Each,
    /// Only the members of this group, or the links that they have.
    of: Option<Part<String>>,
}

#[derive(Deserialize)]
struct Range {
    from: Part<String>,
    to: Part<String>,
    step: Option<Part<String>>,
    factor: Option<f64>,
}

/// One value, as YAML and as people read it.
#[derive(Clone)]
pub(crate) struct Setting {
    pub yaml: String,
    pub label: String,
}

/// One or more paths, with commas between them, and the values that they take together.
pub(crate) struct Axis {
    pub paths: String,
    pub settings: Vec<Setting>,
}

fn plain(text: String) -> Setting {
    Setting {
        yaml: text.clone(),
        label: text,
    }
}

/// The number in a value's text and its unit, if it is a quantity.
pub(crate) fn quantity(text: &str) -> Option<(f64, Unit)> {
    if let Some(products) = super::bandwidth_delay::products(text) {
        return Some((products, Unit::Plain));
    }
    let share = text.ends_with('%').then_some(Unit::Share);
    let mut units =
        share
            .into_iter()
            .chain([Unit::Plain, Unit::Seconds, Unit::BitsASecond, Unit::Bytes]);
    units.find_map(|unit| Some((unit.parse(text).ok()?, unit)))
}

fn range(document: &Document, place: Place) -> Result<Vec<Setting>, Fault> {
    let Range {
        from,
        to,
        step,
        factor,
    } = document.read(place)?;
    let last_text: String = document.read(to.place)?;
    let (last, unit) =
        quantity(&last_text).ok_or_else(|| to.fault("a range needs numbers or quantities"))?;
    let read = |part: Part<String>| {
        unit.parse(&document.read::<String>(part.place)?)
            .map_err(|message| part.fault(message))
    };
    let first = read(from)?;
    let is_whole = unit == Unit::Plain && first.fract() == 0.0 && last.fract() == 0.0;
    let step = step
        .map(read)
        .transpose()?
        .or((is_whole && factor.is_none()).then_some(1.0));
    let (count, value): (f64, Box<dyn Fn(f64) -> f64>) = match (step, factor) {
        (Some(step), None) if step > 0.0 && first <= last => ((last - first) / step, Box::new(move |index| first + step * index)),
        (None, Some(factor)) if factor > 1.0 && first > 0.0 && first <= last => {
            (libm::log(last / first) / libm::log(factor), Box::new(move |index| first * libm::pow(factor, index)))
        }
        _ => return Err("a range goes up from `from` to `to`, by a `step` above zero or, from above zero, by a `factor` above 1".into()),
    };
    let count = ((count + 1e-9) as u64).saturating_add(1);
    limits::check(count, limits::SWEEP_RUNS, "runs")?;
    let text = |number: f64| match unit {
        Unit::Seconds => Time::from_secs_f64(number).to_string(),
        Unit::BitsASecond => Rate::from_bps(number.round() as u64).to_string(),
        Unit::Bytes => Bytes(number.round() as u64).to_string(),
        Unit::Share => format!("{}%", significant(100.0 * number, 12)),
        Unit::Plain if last_text.ends_with("packets") => format!("{} packets", number.round()),
        Unit::Plain => significant(number, 12),
    };
    let mut texts = Vec::from_iter((0..count).map(|index| text(value(index as f64))));
    texts.dedup();
    Ok(texts.into_iter().map(plain).collect())
}

fn members(
    scenario: &Scenario,
    registry: &Registry,
    Members { each, of }: Members,
) -> Result<Vec<Setting>, Fault> {
    // What is swept may be incomplete as it stands, and none of that changes the network.
    let mut emptied = ["events=[]", "record=[]", "expect=[]", "traffic={}"].into_iter();
    let experiment = emptied
        .try_fold(scenario.clone(), Scenario::set)?
        .build(registry)?;
    let topology = experiment.network().topology();
    let group = |part: Part<String>| {
        find_node(
            topology.names(),
            &scenario.document.read::<String>(part.place)?,
        )
        .map_err(|message| part.fault(message))
    };
    let group = of.map(group).transpose()?;
    let name = |node: NodeId| topology.names().of(node).to_string();
    let is_member = |node| group.is_none_or(|group| group.contains(node));
    if let Each::Node = each {
        return Ok(experiment
            .installed
            .map()
            .nodes()
            .filter(|&node| is_member(node))
            .map(|node| Setting {
                yaml: quoted(&name(node)),
                label: name(node),
            })
            .collect());
    }
    let mut counts = BTreeMap::<_, usize>::new();
    let links = topology
        .links()
        .map(|link| topology.ends(link, Side::Forward))
        .filter(|&(a, b)| is_member(a) || is_member(b));
    let links = Vec::from_iter(links.map(|(a, b)| {
        let count = counts.entry((a.min(b), a.max(b))).or_default();
        (a, b, std::mem::replace(count, *count + 1))
    }));
    let setting = |(a, b, index): (NodeId, NodeId, usize)| {
        let ends = format!("[{}, {}]", quoted(&name(a)), quoted(&name(b)));
        let label = format!("{} - {}", name(a), name(b));
        match counts[&(a.min(b), a.max(b))] {
            1 => Setting { yaml: ends, label },
            _ => Setting {
                yaml: format!("{{between: {ends}, index: {index}}}"),
                label: format!("{label} ({index})"),
            },
        }
    };
    Ok(links.into_iter().map(setting).collect())
}

/// The values at a place, or else what is needed to list them.
fn values(document: &Document, place: Place) -> Result<Result<Vec<Setting>, Members>, Fault> {
    let setting = |&item: &Place| {
        let yaml = document.to_yaml(item, &[]);
        Setting {
            label: document.text(item).map_or(yaml.clone(), str::to_owned),
            yaml,
        }
    };
    match document.list(place) {
        Some(items) => Ok(Ok(items.iter().map(setting).collect())),
        None if document.get(place, "each").is_some() => document.read(place).map(Err),
        None if document.is_map(place) => range(document, place)
            .map(Ok)
            .map_err(|fault| fault.within(place)),
        None => Err(Fault::at(
            place,
            "expected a list of values, a range such as {from: 1, to: 10}, or {each: link}",
        )),
    }
}

/// Checks what can be checked without building anything.
pub(crate) fn check_shape(document: &Document, sweep: Option<Place>) -> Result<(), Fault> {
    match sweep {
        Some(place) if !document.is_map(place) => Err(Fault::at(
            place,
            "expected paths, each with its values: {seed: [1, 2, 3]}",
        )),
        _ => sweep
            .into_iter()
            .flat_map(|place| document.entries(place))
            .try_for_each(|(_, _, place)| values(document, place).map(drop)),
    }
}

pub(crate) fn axes(scenario: &Scenario, registry: &Registry) -> Result<Vec<Axis>, InputError> {
    let document = &scenario.document;
    let mut runs = 1u64;
    let sweep = document.get(Document::ROOT, "sweep");
    let axis = |(paths, key, place): (&str, Place, Place)| {
        let settings =
            values(document, place)?.or_else(|wanted| members(scenario, registry, wanted))?;
        let mut seen = std::collections::BTreeSet::new();
        if let Some(repeated) = settings.iter().find(|setting| !seen.insert(&setting.yaml)) {
            return Err(Fault::at(
                place,
                format!(
                    "`{}` is listed twice, and would only repeat its runs",
                    repeated.label
                ),
            ));
        }
        runs = runs.saturating_mul(settings.len() as u64);
        limits::check(runs, limits::SWEEP_RUNS, "runs")
            .map_err(|message| Fault::at(key, message))?;
        if settings.is_empty() {
            Err(Fault::at(place, "there are no values here"))
        } else {
            Ok(Axis {
                paths: paths.to_owned(),
                settings,
            })
        }
    };
    let axes = check_shape(document, sweep).and_then(|()| {
        sweep
            .into_iter()
            .flat_map(|place| document.entries(place))
            .map(axis)
            .collect()
    });
    match axes.map_err(|fault| document.explain(fault))? {
        axes if Vec::is_empty(&axes) => Err(InputError::new(
            "the scenario has no `sweep`; add one, or try --set 'sweep={seed: [1, 2, 3]}'",
        )),
        axes => Ok(axes),
    }
}
