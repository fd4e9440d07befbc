//! Reads a workload of SimAI's or AICB's: a header, a count, and a row for each layer.

use crate::input::columns::{lines, whole};
use crate::input::{InputError, Source};
use paceline_core::random::hash_name;
use paceline_core::units::{Bytes, Time};
use paceline_models::program::Primitive;
use std::collections::BTreeSet;

const POLICIES: [&str; 4] = [
    "HYBRID_TRANSFORMER_FWD_IN_BCKWD",
    "HYBRID_TRANSFORMER",
    "MICRO",
    "DATA",
];

#[derive(Clone, Copy)]
pub(super) enum Among {
    Tensor,
    Data,
    Expert,
    ExpertData,
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub primitive: Primitive,
    pub among: Among,
    pub size: Bytes,
}

/// Compute, and the collective that follows it.
#[derive(Clone, Copy)]
pub(super) struct Phase {
    pub compute: Time,
    pub call: Option<Call>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// A hash of its name.
    pub name: u64,
    pub forward: Phase,
    pub input_gradient: Phase,
    pub weight_gradient: Phase,
    /// The time that it takes to use the result of each of its collectives.
    pub update: Time,
}

pub(super) struct Workload {
    pub tensor: u32,
    pub expert: u32,
    pub pipeline: u32,
    pub micro_batches: u32,
    pub gpus: Option<u32>,
    /// What a stage sends the next for each micro-batch.
    pub activations: Bytes,
    /// The rows whose input is kept, and those whose backward pass first computes the rows since then again.
    pub checkpoints: BTreeSet<usize>,
    pub recomputing: BTreeSet<usize>,
    pub rows: Vec<Row>,
}

pub(super) fn read(source: &Source) -> Result<Workload, InputError> {
    let mut lines = lines(source);
    let header = lines
        .next()
        .ok_or_else(|| source.error_at(0, "the file is empty"))?;
    let mut workload = read_header(source, &header)?;
    let count = match lines.next().as_deref() {
        Some(&[count]) => count,
        other => {
            let offset = other.map_or(usize::MAX, |words| source.offset_of(words[0]));
            return Err(source.error_at(
                offset,
                "expected the number of rows, alone on the second line",
            ));
        }
    };
    let declared = whole(source, count, "the number of rows")?;
    for words in lines {
        workload.rows.push(read_row(source, &words)?);
    }
    let found = workload.rows.len();
    if declared != found as u64 || found == 0 {
        return Err(source.error(
            count,
            format!("the file declares {declared} rows, and has {found}"),
        ));
    }
    let mut named = workload.checkpoints.iter().chain(&workload.recomputing);
    if let Some(row) = named.find(|&&row| row >= found) {
        return Err(source.error(
            header[0],
            format!("the header names row {row}, and the last is {}", found - 1),
        ));
    }
    Ok(workload)
}

fn read_header(source: &Source, words: &[&str]) -> Result<Workload, InputError> {
    if !POLICIES
        .iter()
        .any(|policy| policy.eq_ignore_ascii_case(words[0]))
    {
        let message = format!(
            "expected one of the policies {}, but found `{:.40}`",
            POLICIES.join(", "),
            words[0]
        );
        return Err(source.error(words[0], message));
    }
    let mut workload = Workload {
        tensor: 1,
        expert: 1,
        pipeline: 1,
        micro_batches: 1,
        gpus: None,
        activations: Bytes(0),
        checkpoints: BTreeSet::new(),
        recomputing: BTreeSet::new(),
        rows: Vec::new(),
    };
    let mut words = words[1..].iter();
    while let Some(key) = words.next() {
        let mut number = || {
            let word = words
                .next()
                .ok_or_else(|| source.error(key, "a value of this key is missing"))?;
            whole(source, word, "a value")
        };
        let degree = |number: u64| match number {
            1..=10_000_000 => Ok(number as u32),
            _ => Err(source.error(key, "its value must be from 1 to 10000000")),
        };
        match key.trim_end_matches(':').to_lowercase().as_str() {
            "model_parallel_npu_group" => workload.tensor = degree(number()?)?,
            "ep" => workload.expert = degree(number()?)?,
            "pp" => workload.pipeline = degree(number()?)?,
            "ga" => workload.micro_batches = degree(number()?)?,
            "all_gpus" => workload.gpus = Some(degree(number()?)?),
            "pp_comm" => workload.activations = Bytes(number()?),
            // The layers of a stage, which the rows show.
            "vpp" => _ = number()?,
            list @ ("checkpoints" | "checkpoint_initiates") => {
                let rows = (0..number()?).map(|_| Ok(number()? as usize));
                let rows = rows.collect::<Result<_, InputError>>()?;
                match list {
                    "checkpoints" => workload.checkpoints = rows,
                    _ => workload.recomputing = rows,
                }
            }
            _ => return Err(source.error(key, format!("unknown key `{key:.40}` in the header"))),
        }
    }
    Ok(workload)
}

/// A number of nanoseconds, of which 1 stands for none.
fn ticks(source: &Source, word: &str) -> Result<Time, InputError> {
    match whole(source, word, "a time")? {
        1 => Ok(Time::ZERO),
        nanos => nanos
            .checked_mul(1_000)
            .map(Time::from_picos)
            .ok_or_else(|| source.error(word, "this time is beyond 213 days")),
    }
}

fn read_row(source: &Source, words: &[&str]) -> Result<Row, InputError> {
    if words.len() != 12 {
        return Err(source.error(
            words[0],
            format!("a row has 12 fields, and this has {}", words.len()),
        ));
    }
    Ok(Row {
        name: hash_name(0, &words[..1]),
        forward: read_phase(source, &words[2..5], Among::Tensor)?,
        input_gradient: read_phase(source, &words[5..8], Among::Tensor)?,
        weight_gradient: read_phase(source, &words[8..11], Among::Data)?,
        update: ticks(source, words[11])?,
    })
}

fn read_phase(source: &Source, words: &[&str], usual: Among) -> Result<Phase, InputError> {
    const PRIMITIVES: [(&str, Option<Primitive>); 6] = [
        ("NONE", None),
        ("ALLREDUCE", Some(Primitive::AllReduce)),
        ("ALLGATHER", Some(Primitive::AllGather)),
        ("REDUCESCATTER", Some(Primitive::ReduceScatter)),
        ("ALLTOALL", Some(Primitive::AllToAll)),
        ("BROADCAST", Some(Primitive::Broadcast)),
    ];
    let (name, suffix) = words[1].split_once('_').unwrap_or((words[1], ""));
    let groups = [
        ("", usual),
        ("EP", Among::Expert),
        ("DP_EP", Among::ExpertData),
    ];
    let primitive = PRIMITIVES
        .iter()
        .find(|known| known.0.eq_ignore_ascii_case(name));
    let among = groups
        .iter()
        .find(|known| known.0.eq_ignore_ascii_case(suffix));
    let (&(_, primitive), &(_, among)) = primitive.zip(among).ok_or_else(|| {
        let names = PRIMITIVES.map(|known| known.0).join(", ");
        let message = format!(
            "expected one of {names}, perhaps with _EP or _DP_EP, but found `{:.40}`",
            words[1]
        );
        source.error(words[1], message)
    })?;
    let size = Bytes(whole(source, words[2], "a size")?);
    let call = |primitive| Call {
        primitive,
        among,
        size,
    };
    Ok(Phase {
        compute: ticks(source, words[0])?,
        call: primitive.filter(|_| size.0 > 0).map(call),
    })
}
