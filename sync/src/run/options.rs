//! How a run is carried out, and how it is watched. None of this changes its results.

use paceline_core::network::{Placement, Topology};
use paceline_core::stats::Record;
use paceline_core::units::Time;
use std::{fmt, str::FromStr, sync::Arc};

/// How many engines to use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Engines {
    /// Start with one, and use more cores while the steps hold enough work to pay for them.
    #[default]
    Auto,
    /// So many, with an automatic partition.
    Count(usize),
    /// Exactly this partition and width of step.
    Placed(Placement),
}

impl Engines {
    /// The most engines that a run can have.
    pub const MOST: usize = 1024;
}

impl FromStr for Engines {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(count @ 1..=Self::MOST) => Ok(Self::Count(count)),
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            _ => Err(format!(
                "expected `auto` or a number from 1 to {}",
                Self::MOST
            )),
        }
    }
}

/// Sets a thread up for models that need it, such as those of an interpreter, and calls its work.
pub type AroundEngine = fn(&mut (dyn FnMut() + Send));

/// How to carry out a run.
#[derive(Clone)]
pub struct Options {
    /// How many engines to use.
    pub engines: Engines,
    /// Whether the controller gives step delays. Without them, engines wait at the guard.
    pub pacing: bool,
    /// Whether nodes move from an engine that keeps holding the others back. A given placement is kept.
    pub rebalance: bool,
    /// Lets so many simulated seconds pass in a second, and no more. It must be above zero.
    pub realtime: Option<f64>,
    /// Called on an engine's thread, with its number, before it runs steps; tests inject stalls here.
    pub before_steps: Option<Arc<dyn Fn(usize) + Send + Sync>>,
    /// Called on each engine's new thread with all its work, which it must do.
    pub around_engine: AroundEngine,
}

impl Options {
    /// The defaults, on so many engines.
    pub fn engines(count: usize) -> Self {
        Self {
            engines: Engines::Count(count),
            ..Self::default()
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engines: Engines::Auto,
            pacing: true,
            rebalance: true,
            realtime: None,
            before_steps: None,
            around_engine: |work| work(),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Options")
            .field("engines", &self.engines)
            .field("pacing", &self.pacing)
            .field("rebalance", &self.rebalance)
            .field("realtime", &self.realtime)
            .finish_non_exhaustive()
    }
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Every engine has got this far.
    pub clock: Time,
    /// The events handled so far.
    pub events: u64,
    /// How many engines are in use.
    pub engines: usize,
}

/// Watches a run from the controller's thread. `()` watches nothing.
pub trait Observer {
    /// The nodes are on so many engines, whose threads are about to start.
    fn on_start(&mut self, _engines: usize) {}

    /// Called many times a second.
    fn on_progress(&mut self, _progress: Progress) {}

    /// A node has written something. Records come in the same order on any number of engines.
    fn on_record(&mut self, _record: Record, _topology: &Topology) {}

    /// Whether to stop all engines at one simulated time, and give the results up to then.
    fn wants_to_stop(&mut self) -> bool {
        false
    }
}

impl Observer for () {}

impl Observer for Vec<Record> {
    fn on_record(&mut self, record: Record, _: &Topology) {
        self.push(record);
    }
}
