//! The other processes of an MPI job.

use super::exit::Failure;
use crate::input::InputError;
use crate::language::Experiment;
use paceline_sync::mpi::Ranks;

/// What launchers tell their processes: Open MPI's, MPICH's and Slurm's with PMI, and any with PMIx.
const LAUNCHED: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"];

fn is_launched() -> bool {
    LAUNCHED.iter().any(|name| std::env::var_os(name).is_some())
}

/// The ranks, if a launcher has started more than one.
#[cfg(feature = "mpi")]
pub(super) fn join() -> Result<Option<Box<dyn Ranks>>, Failure> {
    let ranks = is_launched()
        .then(paceline_sync::mpi::Mpi::join)
        .transpose()
        .map_err(|why| Failure::Run(why.into()))?;
    Ok(ranks
        .filter(|ranks| ranks.count() > 1)
        .map(|ranks| Box::new(ranks) as _))
}

#[cfg(not(feature = "mpi"))]
pub(super) fn join() -> Result<Option<Box<dyn Ranks>>, Failure> {
    if is_launched() {
        super::exit::tell(
            "note: this program was built without the feature `mpi`, so each process runs the whole scenario",
        );
    }
    Ok(None)
}

/// Makes sure that every rank is ready, and has built the same. `options` are those that must be alike too.
pub(super) fn agree(
    ranks: &mut dyn Ranks,
    built: Result<&Experiment, &InputError>,
    options: String,
) -> Result<(), InputError> {
    let digest = |experiment: &Experiment| {
        // The same file may lie at different paths on different machines.
        let mut scenario = experiment.provenance.resolved.to_string();
        let mut inputs = Vec::new();
        for (path, digest) in &experiment.provenance.inputs {
            scenario = scenario.replace(
                &*path.canonicalize().unwrap_or_default().to_string_lossy(),
                "",
            );
            inputs.push(*digest);
        }
        (
            env!("CARGO_PKG_VERSION").to_owned(),
            xxhash_rust::xxh3::xxh3_64(scenario.as_bytes()),
            inputs,
            options,
        )
    };
    let all: Result<Vec<_>, _> = (ranks
        .all_gather(&built.map(digest).map_err(ToString::to_string))
        .into_iter()
        .enumerate())
    .map(|(rank, digest)| {
        digest.map_err(|error| format!("on rank {rank}: {}", error.trim_start_matches("error: ")))
    })
    .collect();
    let all = all.map_err(InputError::new)?;
    all.iter().enumerate().try_for_each(|(rank, own)| {
        let differences = [
            (own.0 != all[0].0, "version of Paceline"),
            (own.1 != all[0].1, "scenario"),
            (own.2 != all[0].2, "input file"),
            (own.3 != all[0].3, "set of options"),
        ];
        let difference = differences.into_iter().find(|difference| difference.0);
        difference.map_or(Ok(()), |(_, what)| {
            Err(InputError::new(format!(
                "rank {rank} was given a different {what} from rank 0"
            )))
        })
    })
}
