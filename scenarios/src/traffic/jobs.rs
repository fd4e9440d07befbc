//! The keys that jobs and collectives share.

use super::TrafficSetup;
use crate::input::{Fault, Part};
use crate::language::{Choice, TransportChoice};
use paceline_core::units::{Bytes, Invalid, NodeId, Time};
use paceline_models::program::{Algorithm, Programs};
use paceline_models::workload::{Flow, Job};
use schemars::JsonSchema;
use serde::Deserialize;

/// The keys that say how a job's messages travel. A type of traffic of your own can take them beside its own.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct JobKeys {
    /// The transport: `roce` (the default), `uet`, `ndp` or `tcp`, or `{type: name, ...}` with its keys.
    transport: Option<Part<Choice<TransportChoice>>>,
    /// When it starts.
    #[serde(default)]
    start: Time,
    /// The traffic class, from 0 to 7.
    #[serde(default)]
    class: u8,
    /// Over how many connections each message is split, each with a path of its own; by default 1.
    connections: Option<u32>,
    /// With `false`, each message starts afresh, once the one before it on its connection is acknowledged.
    lasting: Option<bool>,
    /// Whether a message for another rail first crosses NVLink to that rail, as it does by default.
    pxn: Option<bool>,
    /// The most that a tree, a broadcast or a relay for `pxn` passes on at once; by default 256KiB.
    chunk: Option<Bytes>,
}

/// The keys of whatever has collectives.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(super) struct CollectiveKeys {
    /// The order of the exchanges; by default `ring`, or for all-to-all `direct`.
    pub algorithm: Option<Algorithm>,
    /// The most rings or pairs of trees; by default one for each rail. With 1, ranks follow each other in their order.
    channels: Option<u32>,
}

impl JobKeys {
    /// One iteration of some programs, with these settings.
    pub fn job(
        self,
        hosts: Vec<NodeId>,
        programs: impl Programs + 'static,
        setup: &TrafficSetup,
    ) -> Result<Job, Fault> {
        let mut job = Job::new(hosts, programs, setup.setup().transport(self.transport)?);
        job.start = self.start;
        job.class = self.class;
        let library = &mut job.library;
        library.connections = self.connections.unwrap_or(library.connections);
        library.lasting = self.lasting.unwrap_or(library.lasting);
        library.pxn = self.pxn.unwrap_or(library.pxn);
        library.chunk = self.chunk.unwrap_or(library.chunk);
        Ok(job)
    }

    /// Makes the traffic that job, as [`TrafficSetup::job`] does, and makes sure that these keys take effect.
    pub fn flows(self, job: Job, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let name = setup.name();
        if job.library.lasting && !job.transport.has_lasting_connections() {
            setup.setup().assume(format!(
                "each message of `{name}` starts afresh, as its transport has no lasting connections"
            ));
        }
        let flows = setup.job(job)?;
        let usage = setup.job_usage();
        let is_used = self.chunk.is_none() || usage.chunks;
        Invalid::unless(
            is_used,
            "chunk",
            "go with `algorithm: tree`, a broadcast, or messages that `pxn` relays",
        )?;
        if self.pxn.is_some() && !usage.nvlink {
            setup.setup().note(format!(
                "`pxn` changes nothing for `{name}`, whose hosts have no NVLink"
            ));
        }
        Ok(flows)
    }
}

impl CollectiveKeys {
    pub fn flows(
        self,
        keys: JobKeys,
        mut job: Job,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<Flow>, Fault> {
        job.library.algorithm = self.algorithm;
        job.library.channels = self.channels.unwrap_or(job.library.channels);
        let flows = keys.flows(job, setup)?;
        let usage = setup.job_usage();
        let is_used = self.algorithm.is_none() || usage.algorithm;
        Invalid::unless(is_used, "algorithm", "fit one of the job's collectives")?;
        if self.channels.is_some() && !(usage.nvlink && usage.channels) {
            let name = setup.name();
            setup.setup().note(format!(
                "`channels` changes nothing for `{name}`, which has no rings or trees among hosts with NVLink"
            ));
        }
        Ok(flows)
    }
}
