//! Ranks that run programs on hosts.

use super::Flow;
use super::servers::places;
use crate::program::{Algorithm, Group, Library, Programs, Purpose, Report, Usage};
use crate::program::{JobPlan, Layout, Relays, survey};
use crate::transport::Transport;
use paceline_core::messages::Envelope;
use paceline_core::model::Network;
use paceline_core::units::{Invalid, NodeId, Time};
use std::sync::Arc;

/// Ranks, their programs, and how their messages travel.
#[derive(Clone)]
pub struct Job {
    /// The host of each rank. Messages between ranks on one host take no time.
    pub hosts: Vec<NodeId>,
    /// What the ranks do.
    pub programs: Arc<dyn Programs>,
    /// The groups that collectives name by their index; at first, one of all ranks.
    pub groups: Vec<Group>,
    /// The protocol of its connections, which must be a reliable one.
    pub transport: Arc<dyn Transport>,
    /// How collectives and messages are carried out.
    pub library: Library,
    /// How many iterations each rank makes.
    pub iterations: u32,
    /// When it starts.
    pub start: Time,
    /// The traffic class of its packets, from 0 to 7.
    pub class: u8,
    /// What the time in its sends and receives counts as.
    pub message_purpose: Purpose,
    /// What its iterations are reported as.
    pub report: Report,
}

/// A job whose connections are known.
#[derive(Clone)]
pub struct PlannedJob(pub(crate) Arc<JobPlan>);

impl PlannedJob {
    /// How many ranks it has.
    pub fn ranks(&self) -> usize {
        self.0.hosts.len()
    }

    /// When it starts.
    pub fn start(&self) -> Time {
        self.0.start
    }

    /// Which of its settings it has use for.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }
}

impl Job {
    /// The most iterations of a job.
    pub const MOST_ITERATIONS: u32 = 10_000_000;

    /// One iteration that starts at once, with the default settings.
    pub fn new(
        hosts: Vec<NodeId>,
        programs: impl Programs + 'static,
        transport: Arc<dyn Transport>,
    ) -> Self {
        Self {
            groups: vec![Group::new(0..hosts.len() as u32)],
            hosts,
            programs: Arc::new(programs),
            transport,
            library: Library::default(),
            iterations: 1,
            start: Time::ZERO,
            class: 0,
            message_purpose: Purpose::Messages,
            report: Report::Iterations,
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let library = &self.library;
        let ranks = self.hosts.len() as u32;
        Invalid::unless(ranks > 0, "ranks", "name at least one host")?;
        Invalid::unless(library.chunk.0 > 0, "chunk", "be above zero")?;
        Invalid::unless(library.channels > 0, "channels", "be at least 1")?;
        let is_few = (1..=128).contains(&library.connections);
        Invalid::unless(is_few, "connections", "be from 1 to 128")?;
        let is_few = (1..=Self::MOST_ITERATIONS).contains(&self.iterations);
        Invalid::unless(is_few, "iterations", "be from 1 to 10000000")?;
        Invalid::unless(self.class < Envelope::CLASSES, "class", "be from 0 to 7")?;
        let is_reliable = self.transport.is_reliable();
        Invalid::unless(is_reliable, "transport", "be one that repairs losses")?;
        let mut members = self.groups.iter().flat_map(|group| &group.ranks);
        let must = format!("have only ranks from 0 to {}", ranks - 1);
        Invalid::unless(members.all(|&rank| rank < ranks), "groups", &must)
    }

    /// Checks the programs, and finds their connections, of which there may be so many. The network's links must be final.
    pub fn plan(
        self,
        network: &Network,
        most_flows: u64,
    ) -> Result<(PlannedJob, Vec<Flow>), Invalid> {
        self.check()?;
        let library = self.library;
        let places = places(&self.hosts, network);
        let server_of = |rank: u32| {
            let place = places[rank as usize];
            match library.algorithm {
                Some(Algorithm::Hierarchical) => place.server.or(place.leaf),
                _ => place.server.filter(|_| library.channels > 1),
            }
        };
        let groups = self.groups.into_iter();
        let mut plan = JobPlan {
            layouts: groups.map(|group| Layout::new(group, server_of)).collect(),
            usage: Usage {
                nvlink: places.iter().any(|place| place.server.is_some()),
                ..Usage::default()
            },
            relays: match library.pxn {
                true => Relays::new(places),
                false => Relays::default(),
            },
            hosts: self.hosts,
            programs: self.programs,
            library,
            iterations: self.iterations,
            start: self.start,
            message_purpose: self.message_purpose,
            report: self.report,
            bundles: Vec::new(),
            uneven_rings: Vec::new(),
            coarse: Default::default(),
            is_followed: false.into(),
            tally: Default::default(),
        };
        survey(&mut plan, most_flows).map_err(|message| Invalid { key: "", message })?;
        let connections = plan.bundles.iter().flat_map(|bundle| {
            let flow = Flow {
                start: self.start,
                class: self.class,
                is_lasting: true,
                ..Flow::new(bundle.from, bundle.to, self.transport.clone())
            };
            std::iter::repeat_n(flow, library.connections as usize)
        });
        let flows = connections.collect();
        Ok((PlannedJob(Arc::new(plan)), flows))
    }
}
