//! Running an experiment for its records.

use crate::language::Experiment;
use crate::output::Results;
use paceline_core::network::Topology;
use paceline_core::stats::Record;
use paceline_sync::RunError;
use paceline_sync::run::{Observer, Progress};

struct Listener<'a, F> {
    take: F,
    observer: &'a mut dyn Observer,
}

impl<F: FnMut(Record)> Observer for Listener<'_, F> {
    fn on_start(&mut self, engines: usize) {
        self.observer.on_start(engines);
    }

    fn on_progress(&mut self, progress: Progress) {
        self.observer.on_progress(progress);
    }

    fn on_record(&mut self, record: Record, _: &Topology) {
        (self.take)(record);
    }

    fn wants_to_stop(&mut self) -> bool {
        self.observer.wants_to_stop()
    }
}

/// The experiment must have no recordings of its own.
pub(super) fn run(
    experiment: Experiment,
    observer: &mut dyn Observer,
    take: impl FnMut(Record),
) -> Result<Results, RunError> {
    experiment.run_observed(&mut Listener { take, observer })
}
