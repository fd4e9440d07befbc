//! One rank's file of a Chakra trace: protobuf messages, each after its length.

use super::groups::Groups;
use super::schema::{GlobalMetadata, Node};
use crate::input::{Binary, InputError, limits, read_limited};
use paceline_core::units::{Bytes, Time};
use paceline_models::program::{Collective, Cycle, Graph, GraphBuilder, Operation, Primitive};
use prost::Message;
use std::collections::HashMap;
use std::sync::Arc;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

// The kinds of node.
const METADATA: i32 = 1;
const COMPUTE: i32 = 4;
const SEND: i32 = 5;
const RECEIVE: i32 = 6;
const COLLECTIVE: i32 = 7;

// Each does one thing at a time.
const CPU_STREAM: u8 = 0;
const GPU_STREAM: u8 = 1;

/// What the ranks' files share, and what they have shown.
pub(super) struct Trace {
    pub groups: Groups,
    /// The FLOP/s and the bytes a second of a roofline, which then gives the time of compute.
    pub roofline: Option<(f64, f64)>,
    pub uses_roofline: bool,
    /// How many computes have operations and no time.
    pub untimed: usize,
    pub ignores_control: bool,
    pub has_messages: bool,
}

/// A node's number in the graph, and the ids of those that it waits for.
struct Dependencies {
    data: Vec<(u32, u64)>,
    control: Vec<(u32, u64)>,
}

fn unpacked(file: Binary) -> Result<Binary, InputError> {
    if !file.bytes.starts_with(&GZIP_MAGIC) {
        return Ok(file);
    }
    let mut rest = &file.bytes[..];
    match read_limited(
        flate2::bufread::MultiGzDecoder::new(&mut rest),
        limits::TRACE_BYTES,
    ) {
        Ok(bytes) => Ok(Binary {
            name: format!("{}, once unpacked", file.name),
            bytes,
        }),
        Err(error) => Err(file.error_at(
            file.bytes.len() - rest.len(),
            format!("cannot unpack it: {error}"),
        )),
    }
}

fn next_message<M: Message + Default>(rest: &mut prost::bytes::Bytes) -> Result<M, String> {
    match prost::decode_length_delimiter(&mut *rest) {
        Ok(length) if length <= rest.len() => M::decode(rest.split_to(length))
            .map_err(|error| format!("this is not a Chakra trace: {error}")),
        _ => Err("the file ends within a message; it is cut off, or is not a Chakra trace".into()),
    }
}

impl Trace {
    pub fn read_rank(&mut self, file: Binary) -> Result<Arc<Graph>, InputError> {
        let mut file = unpacked(file)?;
        let mut rest = prost::bytes::Bytes::from(std::mem::take(&mut file.bytes));
        let length = rest.len();
        next_message::<GlobalMetadata>(&mut rest).map_err(|message| file.error_at(0, message))?;
        let mut graph = GraphBuilder::default();
        // Each node's number, by its id. Nothing depends on the order of this map.
        let mut known = HashMap::new();
        let mut offsets = Vec::new();
        let mut waits = Dependencies {
            data: Vec::new(),
            control: Vec::new(),
        };
        // Groups may be described after the collectives that name them.
        let mut collectives = Vec::new();
        while !rest.is_empty() {
            let offset = length - rest.len();
            let node: Node =
                next_message(&mut rest).map_err(|message| file.error_at(offset, message))?;
            let refuse = |cause| file.error_at(offset, format!("node {}: {cause}", node.id));
            let (operation, stream) = self.operation(&node).map_err(refuse)?;
            let number = graph.add(operation, stream, node.id);
            if known.insert(node.id, number).is_some() {
                return Err(refuse("an earlier node has the same id".into()));
            }
            offsets.push(offset);
            waits
                .data
                .extend(node.data_deps.iter().map(|&id| (number, id)));
            waits
                .control
                .extend(node.ctrl_deps.iter().map(|&id| (number, id)));
            if let Operation::Collective(_) = operation {
                collectives.push((number, node));
            }
        }
        for (number, node) in collectives {
            let refuse = |cause| {
                file.error_at(
                    offsets[number as usize],
                    format!("node {}: {cause}", node.id),
                )
            };
            graph.replace(
                number,
                Operation::Collective(self.collective(&node).map_err(refuse)?),
            );
        }
        for &(later, id) in &waits.data {
            let message = || {
                format!(
                    "this node waits for node {id}, which the file does not have; it may be cut off"
                )
            };
            let earlier = known
                .get(&id)
                .ok_or_else(|| file.error_at(offsets[later as usize], message()))?;
            graph.after_end(later, *earlier);
        }
        if let Some(graph) = self.with_control(&graph, &waits.control, &known) {
            return Ok(graph);
        }
        let at_its_node = |cycle: Cycle| {
            file.error_at(
                offsets[known[&cycle.0] as usize],
                format!("node {}: {cycle}", cycle.0),
            )
        };
        graph.finish("node").map_err(at_its_node)
    }

    /// PyTorch's control dependencies lead to an operator's caller, and not to what it waits for. They name
    /// nodes that are missing and form cycles, and are then left aside, as MLCommons's feeder does with all.
    fn with_control(
        &mut self,
        graph: &GraphBuilder,
        waits: &[(u32, u64)],
        known: &HashMap<u64, u32>,
    ) -> Option<Arc<Graph>> {
        let attempt = || {
            let mut graph = graph.clone();
            for (later, id) in waits {
                graph.after_end(*later, *known.get(id)?);
            }
            graph.finish("node").ok()
        };
        let graph = (!waits.is_empty()).then(attempt)?;
        self.ignores_control |= graph.is_none();
        graph
    }

    /// What a node does, and on which stream. A collective is only a stand-in.
    fn operation(&mut self, node: &Node) -> Result<(Operation, Option<u8>), String> {
        let picos = node
            .duration_micros
            .checked_mul(1_000_000)
            .ok_or("its duration is beyond 213 days")?;
        let duration = Time::from_picos(picos);
        let is_on_cpu = node.number::<u8>("is_cpu_op")?.is_some_and(|flag| flag > 0);
        let tag = || Ok::<_, String>(node.number("comm_tag")?.unwrap_or(0));
        let needed = |name| {
            node.number::<u32>(name)?
                .ok_or_else(|| format!("it has no `{name}`"))
        };
        self.has_messages |= matches!(node.kind, SEND | RECEIVE);
        Ok(match node.kind {
            METADATA => {
                self.groups
                    .take_from(node.inputs.as_ref().map_or(&[], |inputs| &inputs.values))?;
                (Operation::Delay(Time::ZERO), None)
            }
            SEND => {
                let send = Operation::Send {
                    to: needed("comm_dst")?,
                    size: size_of_node(node)?,
                    tag: tag()?,
                    connection: 0,
                };
                (send, None)
            }
            RECEIVE => {
                let from = Some(needed("comm_src")?);
                let tag = Some(tag()?);
                (Operation::Receive { from, tag }, None)
            }
            // The call that launches a collective is a node of that kind too.
            0..=COLLECTIVE if is_on_cpu => (Operation::Delay(duration), Some(CPU_STREAM)),
            COLLECTIVE => (
                Operation::collective(Primitive::AllReduce, 0, Bytes(0)),
                None,
            ),
            COMPUTE => (
                Operation::Compute(self.compute_time(node, duration)?),
                Some(GPU_STREAM),
            ),
            0..COMPUTE => (Operation::Delay(duration), None),
            kind => return Err(format!("its type, {kind}, is none of Chakra's")),
        })
    }

    fn compute_time(&mut self, node: &Node, duration: Time) -> Result<Time, String> {
        let Some(operations) = node.number::<u64>("num_ops")?.filter(|&count| count > 0) else {
            return Ok(duration);
        };
        let Some((flops, bytes_a_second)) = self.roofline else {
            self.untimed += usize::from(duration == Time::ZERO);
            return Ok(duration);
        };
        self.uses_roofline = true;
        let bytes = node.number::<u64>("tensor_size")?.unwrap_or(0);
        Ok(Time::from_secs_f64(
            (operations as f64 / flops).max(bytes as f64 / bytes_a_second),
        ))
    }

    fn collective(&self, node: &Node) -> Result<Collective, String> {
        let group = self.groups.index_of(&node.group_name())?;
        let ranks = &self.groups.all[group as usize].ranks;
        let members = ranks.len() as u64;
        // For a gather, the size in the file is one rank's share.
        let gathered = || Ok::<_, String>(Bytes(size_of_node(node)?.0.saturating_mul(members)));
        let (primitive, size) = match node
            .number::<u32>("comm_type")?
            .ok_or("it has no `comm_type`")?
        {
            0 => (Primitive::AllReduce, size_of_node(node)?),
            1 => (Primitive::Reduce, size_of_node(node)?),
            2 => (Primitive::AllGather, gathered()?),
            3 => (Primitive::Gather, gathered()?),
            4 => (Primitive::Scatter, size_of_node(node)?),
            5 => (Primitive::Broadcast, size_of_node(node)?),
            6 => (Primitive::AllToAll, size_of_node(node)?),
            7 | 8 => (Primitive::ReduceScatter, size_of_node(node)?),
            // A barrier.
            9 => (Primitive::AllReduce, Bytes(members)),
            kind => return Err(format!("its `comm_type`, {kind}, is none of Chakra's")),
        };
        let root = match primitive {
            Primitive::Broadcast | Primitive::Scatter => node.number::<u32>("comm_src")?,
            Primitive::Reduce | Primitive::Gather => node.number("comm_dst")?,
            _ => None,
        };
        let root = root.map_or(Some(0), |root| ranks.iter().position(|&rank| rank == root));
        Ok(Collective {
            primitive,
            group,
            size,
            root: root.ok_or("its root is not in its group")? as u32,
        })
    }
}

fn size_of_node(node: &Node) -> Result<Bytes, String> {
    Ok(Bytes(
        node.number("comm_size")?.ok_or("it has no `comm_size`")?,
    ))
}
