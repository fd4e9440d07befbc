//! The keys of collective operations.

use super::{TrafficModel, TrafficSetup};
use crate::input::{Fault, Part};
use crate::language::{Choice, Nodes, TransportChoice};
use paceline_core::messages::Envelope;
use paceline_core::units::{Bytes, Invalid, Time};
use paceline_models::workload::{Collective, Flow, Operation, Schedule};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The hosts that take part, in the order of their ranks.
    ranks: Part<Nodes>,
    /// The size of the whole buffer, as nccl-tests counts it.
    size: Bytes,
    /// The order of the exchanges; by default `ring`, or for all-to-all `direct`.
    algorithm: Option<Schedule>,
    /// The most that a `tree` passes on at once; by default 256KiB.
    chunk: Option<Bytes>,
    /// How often it is done; by default once.
    repeats: Option<u32>,
    /// The time that each rank computes between two repeats.
    compute: Option<Time>,
    /// The transport: `roce` (the default), `ndp` or `tcp`, or `{type: name, ...}` with its keys.
    transport: Option<Part<Choice<TransportChoice>>>,
    /// When it starts.
    #[serde(default)]
    start: Time,
    /// The traffic class, from 0 to 7.
    #[serde(default)]
    class: u8,
}

impl Keys {
    fn flows(self, operation: Operation, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let collective = Collective {
            operation,
            schedule: self
                .algorithm
                .unwrap_or(if operation == Operation::AllToAll {
                    Schedule::Direct
                } else {
                    Schedule::Ring
                }),
            ranks: setup.hosts(self.ranks)?,
            size: self.size,
            chunk: self.chunk.unwrap_or(Bytes(256 << 10)),
            repeats: self.repeats.unwrap_or(1),
            compute: self.compute.unwrap_or_default(),
        };
        Invalid::unless(
            self.chunk.is_none() || collective.schedule == Schedule::Tree,
            "chunk",
            "go with `algorithm: tree`",
        )?;
        Invalid::unless(
            self.compute.is_none() || self.repeats.is_some(),
            "compute",
            "go with `repeats`, as it lies between them",
        )?;
        Invalid::unless(self.class < Envelope::CLASSES, "class", "be from 0 to 7")?;
        setup.expect_flows(collective.check()?)?;
        let (mut flows, rounds) = collective.flows(
            &setup.setup().transport(self.transport)?,
            setup.first_flow(),
            setup.waits(),
        );
        for flow in flows.iter_mut() {
            flow.start = self.start;
            flow.class = self.class;
        }
        setup.rounds = Some(rounds);
        Ok(flows)
    }
}

macro_rules! collectives {
    ($($(#[$help:meta])* $operation:ident;)*) => {$(
        $(#[$help])*
        #[derive(Deserialize, JsonSchema)]
        pub(crate) struct $operation(Keys);

        impl TrafficModel for $operation {
            fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
                self.0.flows(Operation::$operation, setup)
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
    /// A collective: each rank has a buffer with a part for each rank.
    AllToAll;
}
