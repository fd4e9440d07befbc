//! Flows from the files of other simulators.

mod hpcc;
mod htsim;
mod messages;

use super::listed::csv_flows;
use super::{Timing, TrafficModel, TrafficSetup};
use crate::input::columns::{lines, whole};
use crate::input::{Fault, InputError, Part, Source};
use crate::language::{Choice, File, Nodes, TransportChoice};
use paceline_core::units::{Invalid, NodeId, Time};
use paceline_models::routing::Role;
use paceline_models::transport::Transport;
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    /// A count, and lines of `src dst priority port bytes start_s`.
    Hpcc,
    /// A count, and lines of `src dst priority packets start_s end_s`.
    Ns3Rdma,
    /// A count, and lines of `src dst priority bytes start_s`.
    Conweave,
    /// htsim's connection matrix, with its triggers.
    Htsim,
    /// A table with the columns `from`, `to`, `start` and `size`.
    Csv,
}

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The file.
    file: Part<File>,
    /// Its format, which must be given if it has six columns.
    format: Option<Format>,
    /// For htsim: what a `start` of 1 stands for, 1ps or 1us.
    start_unit: Option<Time>,
    /// For HPCC: takes only the flows to this port, such as 200 for its incasts.
    port: Option<u64>,
    /// The hosts that the file's numbers stand for, from 0; by default those of an `hpcc` topology, or all in order.
    hosts: Option<Part<Nodes>>,
    /// The transport: `roce` (the default), `uet`, `ndp` or `tcp`, or `{type: name, ...}` with its keys.
    transport: Option<Part<Choice<TransportChoice>>>,
}

/// One flow for each line of a file of HPCC's, ns3-rdma's, ConWeave's or htsim's, or of a CSV file.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FlowFile(Keys, Timing);

/// Makes flows between the hosts that a file's numbers stand for.
struct Maker<'a> {
    source: &'a Source,
    /// `None` stands for a switch.
    hosts: Vec<Option<NodeId>>,
    transport: Arc<dyn Transport>,
}

impl Maker<'_> {
    fn flow(&self, from: &str, to: &str) -> Result<Flow, InputError> {
        let host = |word| match self
            .hosts
            .get(whole(self.source, word, "a host's number")? as usize)
        {
            Some(Some(host)) => Ok(*host),
            Some(None) => Err(self
                .source
                .error(word, format!("node {word} of the topology is not a host"))),
            None => Err(self.source.error(
                word,
                format!(
                    "there is no host {word}, as the network's {} numbers start at 0",
                    self.hosts.len()
                ),
            )),
        };
        match (host(from)?, host(to)?) {
            (sender, receiver) if sender == receiver => {
                Err(self.source.error(from, "a flow needs two different ends"))
            }
            (sender, receiver) => Ok(Flow::new(sender, receiver, self.transport.clone())),
        }
    }
}

fn recognise(source: &Source) -> Result<Format, &'static str> {
    let mut lines = lines(source);
    match (
        lines.next().as_deref(),
        lines.next().map(|words| words.len()),
    ) {
        (Some([first, _]), _) if ["nodes", "connections"].contains(&&*first.to_lowercase()) => {
            Ok(Format::Htsim)
        }
        (Some([count]), Some(5)) if count.parse::<u64>().is_ok() => Ok(Format::Conweave),
        (Some([count]), _) if count.parse::<u64>().is_ok() => Err(
            "two formats have six columns: add `format: hpcc` if they are `src dst priority port bytes start_s`, \
             or `format: ns3_rdma` if they are `src dst priority packets start_s end_s`",
        ),
        _ => Ok(Format::Csv),
    }
}

impl TrafficModel for FlowFile {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(keys, timing) = self;
        let source = setup.setup().file(keys.file)?;
        let network = setup.network();
        let format = keys
            .format
            .map_or_else(|| recognise(&source), Ok)
            .map_err(|advice| keys.file.fault(advice))?;
        Invalid::unless(
            keys.start_unit.is_none() || format == Format::Htsim,
            "start_unit",
            "go with a file of htsim's",
        )?;
        Invalid::unless(
            keys.start_unit != Some(Time::ZERO),
            "start_unit",
            "be above zero",
        )?;
        Invalid::unless(
            keys.port.is_none() || format == Format::Hpcc,
            "port",
            "go with `format: hpcc`",
        )?;
        Invalid::unless(
            keys.hosts.is_none() || format != Format::Csv,
            "hosts",
            "not go with a CSV file, which names its hosts",
        )?;
        let is_host = |node: &NodeId| Role::of(network, *node).ends_traffic();
        let hosts = match (keys.hosts, &setup.blueprint.numbered) {
            (Some(hosts), _) => setup.hosts(hosts)?.into_iter().map(Some).collect(),
            (None, numbered) if numbered.is_empty() || format == Format::Htsim => network
                .topology()
                .nodes()
                .filter(is_host)
                .map(Some)
                .collect(),
            (None, numbered) => numbered
                .iter()
                .map(|&node| Some(node).filter(is_host))
                .collect(),
        };
        let maker = Maker {
            source: &source,
            hosts,
            transport: setup.setup().transport(keys.transport)?,
        };
        let (flows, ids) = match format {
            Format::Csv => (csv_flows(&source, &maker.transport, setup)?, None),
            Format::Htsim => htsim::read(&maker, keys.start_unit, setup)?,
            _ => (hpcc::read(&maker, format, keys.port, setup)?, None),
        };
        Invalid::unless(
            !flows.is_empty(),
            if keys.port.is_some() { "port" } else { "file" },
            "give at least one flow",
        )?;
        setup.expect_flows(flows.len() as u64)?;
        let flows = timing.apply(flows)?;
        match ids {
            Some(ids) => messages::connections(flows, &ids, setup),
            None => Ok(flows),
        }
    }
}
