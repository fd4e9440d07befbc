//! MLCommons's Chakra execution traces, which ASTRA-sim runs.

mod groups;
mod rank;
mod schema;

use crate::input::wording::counted;
use crate::input::{Fault, Part, limits};
use crate::language::File;
use crate::traffic::jobs::{CollectiveKeys, JobKeys};
use crate::traffic::placement::Placed;
use crate::traffic::{TrafficModel, TrafficSetup};
use groups::Groups;
use paceline_core::units::{Invalid, Rate};
use paceline_models::program::Graphs;
use paceline_models::workload::Flow;
use rank::Trace;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The file of rank 0, such as `job.0.et` or `job.0.et.gz`. Those of the other ranks lie beside it.
    file: Part<File>,
    /// With `true`, every host of `ranks` runs that one file.
    same_for_all: Option<bool>,
    /// A file with the ranks of each process group, such as `{"1": [0, 1, 2, 3]}`, if the trace lacks them.
    groups: Option<Part<File>>,
    /// A GPU's TFLOP/s. With it, compute that has `num_ops` takes the time of a roofline in place of its duration.
    tflops: Option<f64>,
    /// The rate of its memory, for that roofline; by default there is no limit.
    memory_rate: Option<Rate>,
}

/// A job from a Chakra execution trace.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Chakra(Keys, Placed, CollectiveKeys, JobKeys);

/// The path of a rank's file: that of rank 0, with the last number in its name that is 0 replaced.
fn path_of(first: &Path, rank: u32) -> Option<PathBuf> {
    let name = first.file_name()?.to_str()?;
    let is_alone = |&(index, _): &(usize, &str)| {
        let is_digit = |character: char| character.is_ascii_digit();
        !name[..index].ends_with(is_digit) && !name[index + 1..].starts_with(is_digit)
    };
    let (index, _) = name.rmatch_indices('0').find(is_alone)?;
    Some(first.with_file_name(format!("{}{rank}{}", &name[..index], &name[index + 1..])))
}

impl Keys {
    /// The file of each rank, or the one of all.
    fn paths(&self, hosts: u32, setup: &TrafficSetup) -> Result<Vec<PathBuf>, Fault> {
        let first = setup.setup().path(self.file)?;
        if self.same_for_all == Some(true) || !first.exists() {
            return Ok(vec![first]);
        }
        let advice = "if all ranks do the same, add `same_for_all: true`";
        let path_of = |rank| path_of(&first, rank);
        let second = path_of(1).ok_or_else(|| {
            self.file.fault(format!(
                "the name of rank 0's file must have the number 0, as `job.0.et` has; {advice}"
            ))
        })?;
        let paths = Vec::from_iter(
            (0..=hosts)
                .map_while(path_of)
                .take_while(|path| path.exists()),
        );
        let found = paths.len() as u32;
        let has_later = (found + 1..hosts)
            .filter_map(path_of)
            .any(|path| path.exists());
        match path_of(found) {
            _ if found > hosts => Err(self.file.fault(format!(
                "the trace has more ranks than the {hosts} hosts of `ranks`"
            ))),
            Some(missing) if has_later => {
                Err(self.file.fault(format!("{} is missing", missing.display())))
            }
            _ if found == 1 && hosts > 1 => Err(self.file.fault(format!(
                "rank 1 has no file, as {} is missing; {advice}",
                second.display()
            ))),
            _ => Ok(paths),
        }
    }

    fn roofline(&self) -> Result<Option<(f64, f64)>, Invalid> {
        Invalid::unless(
            self.tflops.is_none_or(|tflops| tflops > 0.0),
            "tflops",
            "be above zero",
        )?;
        Invalid::unless(
            self.memory_rate.is_none() || self.tflops.is_some(),
            "memory_rate",
            "go with `tflops`",
        )?;
        let bytes_a_second = self
            .memory_rate
            .map_or(f64::INFINITY, |rate| rate.as_bps() as f64 / 8.0);
        Ok(self.tflops.map(|tflops| (tflops * 1e12, bytes_a_second)))
    }
}

impl TrafficModel for Chakra {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(keys, placed, collectives, messages) = self;
        let files = setup.setup();
        let name = setup.name();
        let named = placed.named(setup)?;
        let paths = keys.paths(named, setup)?;
        let is_shared = keys.same_for_all == Some(true);
        let ranks = if is_shared { named } else { paths.len() as u32 };
        let mut trace = Trace {
            groups: Groups::new(ranks),
            roofline: keys.roofline()?,
            uses_roofline: false,
            untimed: 0,
            ignores_control: false,
            has_messages: false,
        };
        if let Some(groups) = keys.groups {
            trace.groups.read(&files.file(groups)?)?;
        }
        let mut graphs = Vec::new();
        for path in &paths {
            graphs.push(trace.read_rank(files.binary(keys.file, path, limits::TRACE_BYTES)?)?);
        }
        let must = "not go with a trace that sends to and receives from certain ranks";
        Invalid::unless(!(is_shared && trace.has_messages), "same_for_all", must)?;
        let is_used = keys.tflops.is_none() || trace.uses_roofline;
        Invalid::unless(
            is_used,
            "tflops",
            "go with a trace whose compute has `num_ops`",
        )?;
        if trace.untimed > 0 {
            let nodes = counted(trace.untimed as u64, "compute node");
            files.note(format!("`{name}` has {nodes} with operations and no duration; give `tflops`, or they take no time"));
        }
        if trace.ignores_control {
            files.assume(format!(
                "`{name}` follows its data dependencies alone, as its control dependencies name missing nodes or form cycles"
            ));
        }
        let hosts = placed.hosts(ranks, 1, setup)?;
        let graphs = graphs.into_iter().cycle().take(ranks as usize);
        let mut job = messages.job(hosts, Graphs(graphs.collect()), setup)?;
        job.groups = trace.groups.all;
        job.iterations = placed.iterations();
        collectives.flows(messages, job, setup)
    }
}
