//! What nodes write while a run goes on: log lines and the points of time series.

use crate::{NodeId, Time};

/// One thing that a node wrote. Records are handed over in order of time, then node, then writing.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// When.
    pub time: Time,
    /// Which node.
    pub node: NodeId,
    /// What.
    pub entry: Entry,
}

/// The content of a [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// A line from [`Context::log`](crate::Context::log).
    Log(String),
    /// A point from [`Context::plot`](crate::Context::plot).
    Point {
        /// The series, with its unit's ending.
        series: String,
        /// The value.
        value: f64,
    },
}
