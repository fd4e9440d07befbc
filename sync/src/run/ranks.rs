//! What the ranks of a run agree on before its first step and after its last.

use crate::control::EngineStats;
use crate::error::RunError;
use crate::mpi::Ranks;
use crate::run::Observer;
use crate::run::driver::Run;
use crate::run::threads::Stretch;
use paceline_core::events::Failure;
use paceline_core::network::Placement;
use paceline_core::random::mix;
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};

/// How one rank's part of a run has ended.
#[derive(Serialize, Deserialize)]
struct Ending {
    /// Why it could not go on, unless a model is the reason.
    error: Option<String>,
    failure: Option<Failure>,
    /// How far its engines have got, and whether they have more to do.
    reached: Time,
    has_work: bool,
    last_activity: Time,
    stats: Vec<EngineStats>,
}

pub(super) fn check_same_placement(
    ranks: &mut dyn Ranks,
    placement: &Placement,
) -> Result<(), RunError> {
    let digest = placement
        .engine_of
        .iter()
        .fold(placement.engines as u64, |hash, &engine| {
            mix(hash ^ u64::from(engine))
        });
    let digests = ranks.all_gather(&digest);
    match digests.iter().position(|&other| other != digests[0]) {
        Some(rank) => Err(RunError::Rank(
            rank,
            "its engines or its partition differ from those of rank 0".into(),
        )),
        None => Ok(()),
    }
}

impl Run {
    /// Runs to the end, and returns the time of an interrupt if there was one. If any rank fails, all give the same error.
    pub(super) fn run_among(
        &mut self,
        ranks: &mut dyn Ranks,
        observer: &mut dyn Observer,
    ) -> Result<Option<Time>, RunError> {
        let outcome = self.advance(Stretch::Onward, observer, Some(ranks));
        let mut endings = self.gather_endings(outcome.map(drop), ranks)?;
        if endings.iter().any(|ending| ending.has_work) {
            let reached = endings.iter().map(|ending| ending.reached).max();
            let outcome = self.catch_up(reached.unwrap_or_default(), observer, Some(ranks));
            endings = self.gather_endings(outcome, ranks)?;
        }
        let failures = endings.iter().filter_map(|ending| ending.failure.clone());
        self.check_models(failures.min(), observer)?;
        for ending in &endings {
            self.simulation.note_activity(ending.last_activity);
        }
        let is_interrupted = endings.iter().any(|ending| ending.has_work);
        self.stats = endings
            .into_iter()
            .flat_map(|ending| ending.stats)
            .collect();
        Ok(is_interrupted.then_some(self.together_at))
    }

    fn gather_endings(
        &mut self,
        outcome: Result<(), RunError>,
        ranks: &mut dyn Ranks,
    ) -> Result<Vec<Ending>, RunError> {
        let own = Ending {
            error: outcome.err().map(|error| error.to_string()),
            reached: self.reached(),
            has_work: self.has_work(),
            failure: self.first_failure(),
            last_activity: self.simulation.last_activity(),
            stats: self.stats[self.engine_range().own()].to_vec(),
        };
        let endings = ranks.all_gather(&own);
        for (rank, ending) in endings.iter().enumerate() {
            if let Some(error) = &ending.error {
                return Err(RunError::Rank(rank, error.clone()));
            }
        }
        Ok(endings)
    }
}
