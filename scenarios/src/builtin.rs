//! The models that every scenario can name.

use crate::topology::{files, generators};
use crate::{Fifo, Host, Registry, Switch, cc, routing, traffic};
use schemars::JsonSchema;
use serde::Deserialize;

/// Starts and ends traffic, and never forwards.
#[derive(Deserialize, JsonSchema)]
struct HostParams {}

/// Forwards packets, and ends no traffic.
#[derive(Deserialize, JsonSchema)]
struct SwitchParams {}

/// Forwards packets, and can start and end traffic too.
#[derive(Deserialize, JsonSchema)]
struct RouterParams {}

pub(crate) fn add_all(registry: Registry) -> Registry {
    registry
        .node_from("host", |HostParams {}| Ok(Host::new()))
        .node_from("switch", |SwitchParams {}| Ok(Switch::default()))
        .node_from("router", |RouterParams {}| Ok(Host::router()))
        .queue_from("fifo", |fifo: Fifo, _| Ok(fifo.into()))
        .congestion_control::<cc::Reno>("reno")
        .congestion_control::<cc::Cubic>("cubic")
        .congestion_control::<cc::Dctcp>("dctcp")
        .routing::<routing::ShortestPaths>("shortest_path")
        .traffic::<traffic::UdpTraffic>("udp")
        .traffic::<traffic::PingTraffic>("ping")
        .traffic::<traffic::TcpTraffic>("tcp")
        .topology::<generators::FatTree>("fat_tree")
        .topology::<generators::LeafSpine>("leaf_spine")
        .topology::<generators::Dumbbell>("dumbbell")
        .topology::<generators::Star>("star")
        .topology::<generators::Ring>("ring")
        .topology::<generators::Grid>("grid")
        .topology::<generators::Torus>("torus")
        .topology::<generators::CloudTopology>("cloud")
        .topology::<files::GraphMl>("graphml")
}
