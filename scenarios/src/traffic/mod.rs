//! Types of traffic: how a scenario's keys become flows.

mod basic;
mod collectives;
mod demands;
mod flow_file;
mod incast;
mod jobs;
mod listed;
mod pairs;
mod placement;
mod sizes;
mod traces;
mod training;
mod transfers;
mod transports;

pub(crate) use basic::{OnOffTraffic, PingTraffic, RequestResponseTraffic, UdpTraffic};
pub(crate) use collectives::{AllGather, AllReduce, AllToAll, Broadcast, ReduceScatter};
pub(crate) use demands::DemandTraffic;
pub(crate) use flow_file::FlowFile;
pub(crate) use incast::Incast;
pub use jobs::JobKeys;
pub(crate) use listed::TraceTraffic;
pub use pairs::{Pairs, Timing};
pub(crate) use sizes::{CdfFile, Hadoop, Pareto, WebSearch};
pub(crate) use traces::{Chakra, Goal, SimAi};
pub(crate) use training::TrainingJob;
pub(crate) use transfers::Transfers;
pub use transports::TcpKeys;
pub(crate) use transports::{Protocol, RoceKeys};

pub use crate::language::traffic_setup::{SizesModel, TrafficModel, TrafficSetup, TransportModel};
