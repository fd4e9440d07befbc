//! Link-state routing, in the manner of OSPF (RFC 2328) on point-to-point links in one area.
//!
//! Hellos find neighbours, each router floods a list of its own, and each works out shortest paths from those
//! lists. Like a user's protocol, it has only the public API of a [`Forwarder`](crate::switch::Forwarder).

mod area;
mod flooding;
mod message;
mod router;
mod spf;

pub use message::Message;
pub use router::Router;

use crate::routing::{Map, Metric, Routes, Routing, ShortestPaths};
use crate::switch::RoutingProtocol;
use area::Area;
use paceline_core::units::{Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// What routers know when the run begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// They have been running, and agree on the routes.
    #[default]
    Converged,
    /// They have just been switched on, and have no routes.
    Cold,
}

/// A link-state protocol like OSPF: routers exchange hellos, flood their links, and each finds its own shortest paths.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LinkStateSettings {
    /// What a shortest path has least of; by default `hops`, and in a graph of Shadow's `latency`.
    pub metric: Option<Metric>,
    /// The time between two hellos on a link.
    pub hello: Time,
    /// A neighbour that is silent for this long is lost; by default four times `hello`.
    pub dead: Option<Time>,
    /// Whether a router hears at once that a link of its own has gone down. If not, only hellos tell.
    pub carrier: bool,
    /// How long a router waits after news of a change before it works out its routes.
    pub spf_delay: Time,
    /// The least time between two such runs, and between two advertisements of a router's links.
    pub hold: Time,
    /// How long a router waits for an advertisement to be acknowledged; by default half of `hello`.
    pub retransmit: Option<Time>,
    /// What routers know when the run begins. After a restart a router is always cold.
    pub start: Start,
}

impl Default for LinkStateSettings {
    /// The hello interval is that of RFC 2328 appendix C.3, and the two delays those of RFC 8405 section 6.
    fn default() -> Self {
        Self {
            metric: None,
            hello: Time::from_secs(10),
            dead: None,
            carrier: true,
            spf_delay: Time::from_millis(50),
            hold: Time::from_millis(200),
            retransmit: None,
            start: Start::Converged,
        }
    }
}

impl LinkStateSettings {
    fn dead(&self) -> Time {
        self.dead.unwrap_or(self.hello * 4)
    }

    fn retransmit(&self) -> Time {
        self.retransmit.unwrap_or(self.hello / 2)
    }
}

/// The protocol, for one network.
#[derive(Default, Deserialize)]
#[serde(from = "LinkStateSettings")]
pub struct LinkState {
    settings: LinkStateSettings,
    area: OnceLock<Arc<Area>>,
}

impl From<LinkStateSettings> for LinkState {
    fn from(settings: LinkStateSettings) -> Self {
        Self {
            settings,
            area: OnceLock::new(),
        }
    }
}

impl JsonSchema for LinkState {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        LinkStateSettings::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        LinkStateSettings::json_schema(generator)
    }
}

impl Routing for LinkState {
    /// No router has new routes sooner after a change than these do.
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        let expected = ShortestPaths {
            metric: self.settings.metric,
            converge: self.settings.spf_delay,
        };
        expected.routes(map)
    }
}

impl RoutingProtocol for LinkState {
    type Router = Router;

    fn router(&self, map: &Arc<Map>) -> Router {
        let metric = self.settings.metric.unwrap_or(map.metric);
        let area = self.area.get_or_init(|| Arc::new(Area::new(map, metric)));
        Router::new(self.settings, area.clone())
    }

    fn check(&self) -> Result<(), Invalid> {
        let settings = &self.settings;
        let usable = Time::from_micros(1)..=Time::from_secs(3_600);
        let range = "be from 1us to an hour";
        Invalid::unless(usable.contains(&settings.hello), "hello", range)?;
        Invalid::unless(
            settings
                .retransmit
                .is_none_or(|time| usable.contains(&time)),
            "retransmit",
            range,
        )?;
        Invalid::unless(
            settings.spf_delay <= *usable.end(),
            "spf_delay",
            "be at most an hour",
        )?;
        Invalid::unless(settings.hold <= *usable.end(), "hold", "be at most an hour")?;
        Invalid::unless(
            settings.dead() > settings.hello && settings.dead() <= *usable.end() * 24,
            "dead",
            "be longer than `hello`, and at most a day",
        )
    }
}
