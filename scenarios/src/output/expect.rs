//! `expect`: bounds on a run's figures.

use crate::input::document::Document;
use crate::input::suggest::unknown;
use crate::input::{Fault, InputError, Part};
use crate::output::figures::{Figures, Unit, flatten, is_count};
use crate::output::results::{LinkFigures, LinksSummary};
use crate::output::{Results, RunSummary};
use paceline_core::stats::Summary;
use paceline_models::program::Purpose;
use paceline_models::results::{CollectiveResult, IterationResult, Level, SizeBin, TrafficResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The causes of the built-in models' drops. One that a summary lacks has dropped nothing.
const CAUSES: [&str; 13] = [
    "queue_full",
    "early_drop",
    "headroom_full",
    "link_loss",
    "link_down",
    "node_down",
    "partition",
    "no_route",
    "hop_limit",
    "no_application",
    "no_socket",
    "no_forwarder",
    "not_forwarded",
];

#[derive(JsonSchema)]
#[schemars(extend("title" = "a number, with the figure's unit", "type" = ["string", "number"]))]
struct Limit;

/// Bounds on one figure of the run. If any does not hold, the exit status is 1.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ExpectSpec {
    /// The figure, by its path in summary.json; or `links.NAME.COLUMN` for a column of links.csv.
    metric: Part<String>,
    /// It must be less than this.
    below: Option<Part<Limit>>,
    /// It must be more than this.
    above: Option<Part<Limit>>,
    /// It must be no more than this.
    at_most: Option<Part<Limit>>,
    /// It must be no less than this.
    at_least: Option<Part<Limit>>,
    /// It must be exactly this.
    equals: Option<Part<Limit>>,
    /// Values by their paths, as for `--set`. The bounds apply only to a run whose scenario has them all, so spelled.
    when: Option<Part<BTreeMap<String, serde_json::Value>>>,
}

impl ExpectSpec {
    /// Whether setting the values of `when` would change nothing.
    fn applies(&self, document: &Document) -> Result<bool, Fault> {
        let Some(when) = self.when else {
            return Ok(true);
        };
        if !document.is_map(when.place) {
            return Err(
                when.fault("expected values by their paths, such as `{traffic.bulk.cc: bbr}`")
            );
        }
        let mut changed = document.clone();
        for (path, _, value) in document.entries(when.place) {
            changed
                .assign(&format!("{path}={}", document.to_yaml(value, &[])))
                .map_err(|message| when.fault(message))?;
        }
        Ok(changed.to_yaml(Document::ROOT, &[]) == document.to_yaml(Document::ROOT, &[]))
    }
}

type Holds = fn(&f64, &f64) -> bool;

struct Bound {
    metric: String,
    named_at: Part<String>,
    relation: (&'static str, Holds),
    limit: f64,
    wording: String,
}

/// How one bound has fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// The figure's name.
    pub metric: String,
    /// The bound, such as `below 300ms`.
    pub bound: String,
    /// The figure, unless no flow has finished to give it.
    pub value: Option<f64>,
    /// Whether the bound holds.
    pub holds: bool,
}

impl std::fmt::Display for Expectation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let value = self
            .value
            .map_or("has no value, as flows are unfinished".into(), |value| {
                format!("is {}", Unit::of(&self.metric).show(value))
            });
        write!(f, "{} {value}; expected {}", self.metric, self.bound)
    }
}

#[derive(Default)]
pub(crate) struct Bounds(Vec<Bound>, Option<Arc<Document>>);

/// The names of the figures that any run could have, with these traffics and named links.
fn possible<'a>(
    traffics: impl Iterator<Item = &'a str>,
    links: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let some = Some(Summary::default());
    let number = Some(0.0);
    let ends = (3..13).flat_map(|power| [1, 3].map(|factor| factor * 10u64.pow(power)));
    let traffic = TrafficResult {
        jain: number,
        retransmits: Some(0),
        timeouts: Some(0),
        stretch: some,
        loss: number,
        fct_s: some,
        slowdown: some,
        latency_s: some,
        rtt_s: some,
        slowdown_by_size: ends
            .map(|up_to_bytes| SizeBin {
                up_to_bytes,
                slowdown: some,
                ..SizeBin::default()
            })
            .collect(),
        collective: Some(CollectiveResult {
            time_s: some,
            algorithm_bandwidth_bps: number,
            bus_bandwidth_bps: number,
            ..CollectiveResult::default()
        }),
        iteration: Some(IterationResult {
            ranks: 0,
            time_s: some,
            compute_s: some,
            exposed_s: some,
            exposed_by_kind: Purpose::NAMES
                .map(|kind| (format!("{kind}_s"), Summary::default()))
                .into(),
        }),
        ..TrafficResult::default()
    };
    let summary = RunSummary {
        traffic: traffics
            .map(|name| (name.to_owned(), traffic.clone()))
            .collect(),
        jain: number,
        drops: CAUSES.map(|cause| (cause.to_owned(), 0)).into(),
        links: LinksSummary {
            max_offered_load: number,
            overloaded: Some(0),
            max_queue_packets: Some(0),
            marks: Some(0),
            trims: Some(0),
            paused_s: number,
            ..LinksSummary::default()
        },
        ..RunSummary::default()
    };
    let columns = || {
        let mut columns = json!(LinkFigures::default());
        for value in columns
            .as_object_mut()
            .into_iter()
            .flat_map(|it| it.values_mut())
        {
            *value = 0.into();
        }
        columns
    };
    let links = links.flat_map(|name| LinkFigures::flatten(name, [columns(), columns()]));
    flatten("", &json!(summary))
        .into_iter()
        .chain(links)
        .map(|figure| figure.0)
        .collect()
}

impl Bounds {
    /// Checks all that can be known before the run. `links` are the names that each stand for one link.
    pub fn read(
        document: &Arc<Document>,
        parts: &[Part<ExpectSpec>],
        traffics: &[&str],
        links: &[&String],
    ) -> Result<Self, Fault> {
        let mut bounds = Vec::new();
        for &part in parts {
            let spec: ExpectSpec = document.read(part.place)?;
            let metric = document.read::<String>(spec.metric.place)?;
            let before = bounds.len();
            // Only the names that could be meant are spelled out, as there may be very many.
            let is_meant = |count: usize, name: &str| count < 20 || metric.contains(name);
            let links = links
                .iter()
                .copied()
                .filter(|name| is_meant(links.len(), name));
            let names = possible(
                traffics
                    .iter()
                    .copied()
                    .filter(|name| is_meant(traffics.len(), name)),
                links,
            );
            if !(names.contains(&metric)
                || metric.starts_with("metrics.")
                || metric.starts_with("drops."))
            {
                return Err(spec.metric.fault(unknown("metric", &metric, names)));
            }
            let relations: [(_, (_, Holds)); 5] = [
                (spec.below, ("below", f64::lt)),
                (spec.above, ("above", f64::gt)),
                (spec.at_most, ("at most", f64::le)),
                (spec.at_least, ("at least", f64::ge)),
                (spec.equals, ("exactly", f64::eq)),
            ];
            for (given, relation) in relations
                .into_iter()
                .filter_map(|(given, relation)| Some((given?, relation)))
            {
                let wording: String = document.read(given.place)?;
                let hint = if metric.starts_with("metrics.") {
                    "; the name of a metric with a unit ends as in `delay_s.max`"
                } else {
                    ""
                };
                let limit = Unit::of(&metric)
                    .parse(&wording)
                    .map_err(|message| given.fault(message + hint))?;
                bounds.push(Bound {
                    metric: metric.clone(),
                    named_at: spec.metric,
                    relation,
                    limit,
                    wording,
                });
            }
            if bounds.len() == before {
                return Err(part.fault(
                    "this needs a bound: `below`, `above`, `at_most`, `at_least` or `equals`",
                ));
            }
            if !spec.applies(document)? {
                bounds.truncate(before);
            }
        }
        Ok(Self(bounds, (!parts.is_empty()).then(|| document.clone())))
    }
}

impl Results {
    /// How each bound of the scenario's `expect` has fared. A figure that the run does not have is an error.
    pub fn expectations(&self) -> Result<Vec<Expectation>, InputError> {
        let Bounds(bounds, Some(document)) = &self.provenance.bounds else {
            return Ok(Vec::new());
        };
        let figures: Figures =
            self.figures(|link| bounds.iter().any(|bound| bound.metric.contains(link)));
        let judge = |Bound {
                         metric,
                         named_at,
                         relation,
                         limit,
                         wording,
                     }: &Bound| {
            let no_drops = metric
                .strip_prefix("drops.")
                .is_some_and(|cause| CAUSES.contains(&cause) && is_count(metric, &figures))
                .then_some(0.0);
            let value = figures
                .iter()
                .find(|figure| figure.0 == *metric)
                .map(|figure| figure.1)
                .or(no_drops);
            let is_unfinished = |(name, traffic): (&String, &TrafficResult)| {
                traffic.completed < traffic.flows && metric.starts_with(&format!("traffic.{name}."))
            };
            if value.is_none() && !self.summary.traffic.iter().any(is_unfinished) {
                let cause = match self.summary.fidelity {
                    Level::Flow => {
                        "the flow level has none that needs packets; try `when: {fidelity: packet}`"
                            .into()
                    }
                    _ => unknown("metric", metric, figures.iter().map(|figure| &figure.0)),
                };
                let message = format!("the run has no such figure: {cause}");
                return Err(document.explain(named_at.fault(message)));
            }
            let holds = value.is_some_and(|value| relation.1(&value, limit));
            Ok(Expectation {
                metric: metric.clone(),
                bound: format!("{} {wording}", relation.0),
                value,
                holds,
            })
        };
        bounds.iter().map(judge).collect()
    }
}

/// What is wrong with a run, given what has stalled and what was expected of it.
pub(crate) fn troubles(stalls: Option<String>, expectations: Vec<Expectation>) -> Vec<String> {
    let unmet = expectations.iter().filter(|expectation| !expectation.holds);
    stalls
        .into_iter()
        .chain(unmet.map(ToString::to_string))
        .collect()
}
