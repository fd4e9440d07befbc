//! Merges the engines' records into one order, as soon as no earlier one can come.

use crate::run::Observer;
use paceline_core::network::Topology;
use paceline_core::stats::Record;
use paceline_core::units::Time;

#[derive(Default)]
pub(crate) struct Sink {
    pub pending: Vec<Record>,
}

impl Sink {
    /// Hands over the records from before `time`.
    pub fn flush_before(&mut self, time: Time, topology: &Topology, observer: &mut dyn Observer) {
        // The sort is stable, and each node's records are already in the order of writing.
        self.pending.sort_by_key(Record::key);
        let ready = self.pending.partition_point(|record| record.time < time);
        for record in self.pending.drain(..ready) {
            observer.on_record(record, topology);
        }
    }
}
