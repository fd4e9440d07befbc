//! GOAL, the schedules of LogGOPSim and ATLAHS.

mod binary;
mod text;

use crate::input::{Fault, Part, limits};
use crate::language::File;
use crate::traffic::jobs::JobKeys;
use crate::traffic::placement::Placed;
use crate::traffic::{TrafficModel, TrafficSetup};
use paceline_core::units::{Bytes, Time};
use paceline_models::program::{Graph, GraphBuilder, Graphs, Operation};
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// The peer or the tag of a receive that takes any.
const ANY: u32 = u32::MAX;

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The schedule, as text or in the binary form of `txt2bin`.
    file: Part<File>,
}

/// A job from a GOAL schedule.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Goal(Keys, Placed, JobKeys);

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Send,
    Receive,
    Compute,
}

/// An operation, as both forms have it.
struct Statement {
    verb: Verb,
    /// Bytes, or nanoseconds.
    amount: u64,
    peer: u32,
    tag: u32,
    cpu: u8,
    nic: u8,
}

#[derive(Default)]
struct Schedule {
    graphs: Vec<Arc<Graph>>,
    has_several_nics: bool,
}

impl Schedule {
    /// Adds an operation of a job of so many ranks to a rank's graph, and returns its number there.
    fn add(
        &mut self,
        statement: Statement,
        ranks: u32,
        origin: u64,
        graph: &mut GraphBuilder,
    ) -> Result<u32, String> {
        let Statement {
            verb,
            amount,
            peer,
            tag,
            cpu,
            nic,
        } = statement;
        let is_any = verb == Verb::Receive && peer == ANY;
        if verb != Verb::Compute && peer >= ranks && !is_any {
            return Err(format!(
                "there is no rank {}, as the schedule has {ranks}",
                peer as i32
            ));
        }
        self.has_several_nics |= nic > 0;
        let (operation, stream) = match verb {
            Verb::Send => {
                let send = Operation::Send {
                    to: peer,
                    size: Bytes(amount),
                    tag,
                    connection: nic.into(),
                };
                (send, Some(cpu))
            }
            Verb::Receive => {
                let [from, tag] = [peer, tag].map(|number| (number != ANY).then_some(number));
                (Operation::Receive { from, tag }, None)
            }
            Verb::Compute => {
                let picos = amount
                    .checked_mul(1_000)
                    .ok_or("this time is beyond 213 days")?;
                (Operation::Compute(Time::from_picos(picos)), Some(cpu))
            }
        };
        Ok(graph.add(operation, stream, origin))
    }
}

/// Says what is wrong with the number of ranks that a file declares, if anything is.
fn check_ranks(ranks: u32, hosts: u32) -> Result<(), String> {
    match ranks {
        0 => Err("the schedule has no ranks".into()),
        _ if ranks > hosts => Err(format!(
            "the schedule has {ranks} ranks, and `ranks` names {hosts} hosts"
        )),
        _ => Ok(()),
    }
}

impl TrafficModel for Goal {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(Keys { file }, placed, messages) = self;
        let files = setup.setup();
        let content = files.binary(file, &files.path(file)?, limits::TRACE_BYTES)?;
        let named = placed.named(setup)?;
        let Schedule {
            graphs,
            has_several_nics,
        } = match binary::recognises(&content) {
            true => binary::read(&content, named)?,
            false => text::read(&content.into_text()?, named)?,
        };
        if has_several_nics {
            let name = setup.name();
            files.assume(format!(
                "each rank of `{name}` is one host, and each `nic` is a connection of its own there"
            ));
        }
        let hosts = placed.hosts(graphs.len() as u32, 1, setup)?;
        let mut job = messages.job(hosts, Graphs(graphs), setup)?;
        job.iterations = placed.iterations();
        messages.flows(job, setup)
    }
}
