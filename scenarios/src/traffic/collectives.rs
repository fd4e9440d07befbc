//! The keys of collective operations.

use super::jobs::{CollectiveKeys, JobKeys};
use super::{TrafficModel, TrafficSetup};
use crate::input::columns::{quantity, whole};
use crate::input::{Fault, Part};
use crate::language::{File, Nodes};
use paceline_core::units::{Bytes, Invalid, Time};
use paceline_models::program::{Algorithm, Collective, Grouping, Operation, Primitive};
use paceline_models::program::{Report, Sequence, Shares, Step};
use paceline_models::workload::{Flow, Job};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The hosts that take part, in the order of their ranks.
    ranks: Part<Nodes>,
    /// Divides them into groups of so many, each of which runs the collective.
    group_size: Option<u32>,
    /// How far apart the ranks of such a group are; by default 1.
    stride: Option<u32>,
    /// How often it is done; by default once.
    repeats: Option<u32>,
    /// The time that each rank computes between two repeats.
    compute: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
struct Size {
    /// The size of the whole buffer, as nccl-tests counts it.
    size: Bytes,
}

/// What one call is, once the number of a group's ranks is known.
struct Call {
    primitive: Primitive,
    size: Bytes,
    root: u32,
}

impl Keys {
    fn grouping(&self, setup: &TrafficSetup) -> Result<Grouping, Fault> {
        let ranks = setup.hosts(self.ranks)?.len() as u32;
        Invalid::unless(ranks >= 2, "ranks", "name at least two hosts")?;
        let size = self.group_size.unwrap_or(ranks);
        let stride = self.stride.unwrap_or(1);
        Invalid::unless(
            self.stride.is_none() || self.group_size.is_some(),
            "stride",
            "go with `group_size`",
        )?;
        let must = format!("be at least 2, and divide the {ranks} ranks");
        Invalid::unless(size >= 2 && ranks.is_multiple_of(size), "group_size", &must)?;
        let must = format!("divide the number of groups, which is {}", ranks / size);
        Invalid::unless(
            stride > 0 && (ranks / size).is_multiple_of(stride),
            "stride",
            &must,
        )?;
        Ok(Grouping { size, stride })
    }

    fn job(&self, call: Call, keys: JobKeys, setup: &TrafficSetup) -> Result<Job, Fault> {
        let Call {
            primitive,
            size,
            root,
        } = call;
        let grouping = self.grouping(setup)?;
        let repeats = self.repeats.unwrap_or(1);
        let gap = self.compute.unwrap_or_default();
        let is_few = (1..=Job::MOST_ITERATIONS).contains(&repeats);
        Invalid::unless(is_few, "repeats", "be from 1 to 10000000")?;
        let is_used = self.compute.is_none() || self.repeats.is_some();
        Invalid::unless(
            is_used,
            "compute",
            "go with `repeats`, as it lies between them",
        )?;
        Invalid::unless(
            size.0 >= grouping.size.into(),
            "size",
            "be at least a byte for each rank",
        )?;
        Invalid::unless(
            root < grouping.size,
            "root",
            &format!("be from 0 to {}", grouping.size - 1),
        )?;
        let program = move |rank, repeat| {
            let collective = Collective {
                primitive,
                group: grouping.index_of(rank),
                size,
                root,
            };
            let compute = Operation::Compute(if repeat > 0 { gap } else { Time::ZERO });
            Sequence::boxed([compute, Operation::Collective(collective)].map(Step::Run))
        };
        let mut job = keys.job(setup.hosts(self.ranks)?, program, setup)?;
        job.groups = grouping.groups(job.hosts.len() as u32).collect();
        job.iterations = repeats;
        job.report = Report::Repeats {
            primitive,
            ranks: grouping.size,
            size,
            gap,
        };
        Ok(job)
    }
}

fn check_algorithm(keys: CollectiveKeys, primitive: Primitive) -> Result<(), Invalid> {
    let fitting = Algorithm::all_for(primitive);
    let name = |algorithm| serde_json::json!(algorithm).to_string().replace('"', "`");
    let must = format!(
        "be {}",
        Vec::from_iter(fitting.iter().map(name)).join(" or ")
    );
    Invalid::unless(
        keys.algorithm
            .is_none_or(|chosen| fitting.contains(&chosen)),
        "algorithm",
        &must,
    )
}

macro_rules! collectives {
    ($($(#[$help:meta])* $primitive:ident;)*) => {$(
        $(#[$help])*
        #[derive(Deserialize, JsonSchema)]
        pub(crate) struct $primitive(Keys, Size, CollectiveKeys, JobKeys);

        impl TrafficModel for $primitive {
            fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
                let Self(keys, Size { size }, collectives, messages) = self;
                let primitive = Primitive::$primitive;
                check_algorithm(collectives, primitive)?;
                let job = keys.job(Call { primitive, size, root: 0 }, messages, setup)?;
                collectives.flows(messages, job, setup)
            }
        }
    )*};
}

collectives! {
    /// A collective: each rank has a buffer, and gets the sum of all.
    AllReduce;
    /// A collective: each rank has one part of a buffer, and gets all parts.
    AllGather;
    /// A collective: each rank has a buffer, and gets one part of the sum.
    ReduceScatter;
}

#[derive(Deserialize, JsonSchema)]
struct Root {
    /// The rank that has the buffer, counted in its group; by default 0.
    root: Option<u32>,
}

/// A collective: one rank has a buffer, and each gets it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Broadcast(Keys, Size, Root, CollectiveKeys, JobKeys);

impl TrafficModel for Broadcast {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(keys, Size { size }, Root { root }, collectives, messages) = self;
        let call = Call {
            primitive: Primitive::Broadcast,
            size,
            root: root.unwrap_or(0),
        };
        check_algorithm(collectives, call.primitive)?;
        collectives.flows(messages, keys.job(call, messages, setup)?, setup)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Parts {
    /// The size of each rank's buffer, as nccl-tests counts it.
    size: Option<Bytes>,
    /// The k-th most popular rank gets a part in proportion to k^-skew, in an order that is drawn; by default all are equal.
    skew: Option<f64>,
    /// In place of both: a file with a row for each sender, of the bytes for each receiver.
    matrix: Option<Part<File>>,
}

/// A collective: each rank has a buffer with a part for each rank.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct AllToAll(Keys, Parts, CollectiveKeys, JobKeys);

impl TrafficModel for AllToAll {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(keys, parts, collectives, messages) = self;
        let primitive = Primitive::AllToAll;
        check_algorithm(collectives, primitive)?;
        let members = keys.grouping(setup)?.size;
        let (size, shares) = match parts {
            Parts {
                size: Some(size),
                matrix: None,
                ..
            } => (size, Shares::Even),
            Parts {
                matrix: Some(file),
                size: None,
                skew: None,
            } => {
                let sizes = read_matrix(file, members as usize, setup)?;
                let total = sizes
                    .iter()
                    .fold(0, |total, size| size.0.saturating_add(total));
                let mean = total.div_ceil(members.into()).max(members.into());
                (Bytes(mean), Shares::Matrix(sizes.into()))
            }
            _ => {
                return Err(
                    "an all-to-all has a `size`, perhaps with a `skew`, or else a `matrix`".into(),
                );
            }
        };
        Shares::check_skew(parts.skew.unwrap_or(0.0))?;
        let mut job = keys.job(
            Call {
                primitive,
                size,
                root: 0,
            },
            messages,
            setup,
        )?;
        for group in &mut job.groups {
            group.shares = match parts.skew {
                Some(skew) => Shares::skewed(members, skew, setup.rng()),
                None => shares.clone(),
            };
        }
        collectives.flows(messages, job, setup)
    }
}

/// Cells are parted by commas, semicolons or white space. Titles above the rows, and a name before each, are left aside.
fn read_matrix(
    file: Part<File>,
    members: usize,
    setup: &TrafficSetup,
) -> Result<Vec<Bytes>, Fault> {
    let source = setup.setup().file(file)?;
    let is_word =
        |cell: &&str| cell.starts_with(|first: char| first.is_alphabetic() || first == '#');
    let mut sizes = Vec::new();
    for line in source.text().lines() {
        let cells = line
            .split([',', ';', '\t', ' '])
            .map(|cell| cell.trim_matches('"'));
        let cells = Vec::from_iter(cells.filter(|cell| !cell.is_empty()));
        let name = cells.first().is_some_and(is_word);
        let cells = &cells[usize::from(name)..];
        if cells.is_empty() || (sizes.is_empty() && name && cells.iter().any(is_word)) {
            continue;
        }
        if cells.len() != members {
            let message = format!(
                "this row has {} sizes, and a group has {members} ranks",
                cells.len()
            );
            return Err(source.error(line, message).into());
        }
        for cell in cells {
            sizes.push(match cell.ends_with('B') {
                true => quantity(&source, cell, "")?,
                false => Bytes(whole(&source, cell, "a size")?),
            });
        }
    }
    match sizes.len() / members {
        rows if rows == members => Ok(sizes),
        rows => Err(file.fault(format!(
            "the matrix has {rows} rows, and a group has {members} ranks"
        ))),
    }
}
