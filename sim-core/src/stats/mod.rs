//! What a run counts, samples and records.

pub(crate) mod counters;
pub(crate) mod distribution;
pub(crate) mod history;
pub(crate) mod intervals;
pub(crate) mod links;
pub(crate) mod metrics;
pub(crate) mod packed;
pub(crate) mod record;

pub use distribution::{Distribution, Summary};
pub use history::{History, PortInterval, Samples};
pub use links::{LinkStats, Packets, PortReading};
pub use metrics::{DistributionId, Metrics, Sample};
pub use packed::Packed;
pub use record::{Entry, Passage, Record};
