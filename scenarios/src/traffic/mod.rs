//! Types of traffic: how a scenario's keys become flows.

mod basic;
mod collectives;
mod flow_file;
mod incast;
mod listed;
mod pairs;
mod sizes;
mod transfers;
mod transports;

pub(crate) use basic::{OnOffTraffic, PingTraffic, RequestResponseTraffic, UdpTraffic};
pub(crate) use collectives::{AllGather, AllReduce, AllToAll, ReduceScatter};
pub(crate) use flow_file::FlowFile;
pub(crate) use incast::Incast;
pub(crate) use listed::{DemandTraffic, TraceTraffic};
pub use pairs::{Pairs, Timing};
pub(crate) use sizes::{CdfFile, Hadoop, WebSearch};
pub(crate) use transfers::Transfers;
pub use transports::TcpKeys;
pub(crate) use transports::{Protocol, RoceKeys};

pub use crate::language::traffic_setup::{SizesModel, TrafficModel, TrafficSetup, TransportModel};
