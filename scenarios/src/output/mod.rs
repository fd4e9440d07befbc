//! What a run leaves: its results, its recordings and its report.

pub(crate) mod expect;
pub(crate) mod figures;
pub(crate) mod highest;
pub(crate) mod link_labels;
pub(crate) mod provenance;
pub(crate) mod record;
pub(crate) mod report;
pub(crate) mod results;
pub(crate) mod tables;

pub use expect::Expectation;
pub use results::Destination;
pub use results::folder::cannot_write;
pub use results::{LinkFigures, LinksSummary, MetricValue, Results, RunSummary};
pub use tables::{Column, DataTable, Values};
