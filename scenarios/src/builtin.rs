//! The models that every scenario can name.

use crate::input::{Fault, Part};
use crate::language::{Choice, Params, QueueChoice, Registry, Setup};
use crate::topology::{files, generators};
use crate::traffic;
use paceline_core::network::{Discipline, Fifo};
use paceline_core::units::{Amount, Bytes, Rate};
use paceline_models::host::Host;
use paceline_models::switch::Switch;
use paceline_models::transport::{Ndp, Transport, Uet};
use paceline_models::{cc, link_state, queues, routing};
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

/// First in, first out; what does not fit is dropped.
#[derive(Deserialize, JsonSchema)]
struct FifoParams {
    /// The most that may wait, not counting the packet on the wire: by default 1000 packets, or what a shared buffer allows.
    limit: Option<Amount>,
    /// Mark an arriving packet that takes the queue above this length.
    ecn: Option<Amount>,
}

/// A shaper: lets another queue's packets go at a mean rate, and in bursts of a set size.
#[derive(Deserialize, JsonSchema)]
struct Shaper {
    /// The mean rate.
    rate: Rate,
    /// The most that may go at once, after a pause.
    burst: Bytes,
    /// The queue in which packets wait; by default a `fifo` of 1000 packets.
    queue: Option<Part<Choice<QueueChoice>>>,
}

impl Shaper {
    fn discipline(self, setup: &Setup) -> Result<Discipline, Fault> {
        let inner = self
            .queue
            .map(|queue| setup.queue(queue))
            .transpose()?
            .unwrap_or_default();
        Ok(Discipline::new(move || {
            queues::TokenBucket::new(self.rate, self.burst, inner.build())
        }))
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// The built-in models.
    pub fn new() -> Self {
        add_all(Self::empty())
    }

    /// Adds a transport: one that collectives and flow files can name, and a type of traffic of that name.
    pub fn protocol<T: Transport + Params>(self, name: &str) -> Self {
        self.transport::<traffic::Protocol<T>>(name)
    }

    /// The same for one that is made from separate parameters, as when those name other models or files.
    pub fn transport<T: traffic::TransportModel + Params>(mut self, name: &str) -> Self {
        self.add_transport::<T>(name);
        self.traffic::<traffic::Transfers<T>>(name)
    }
}

fn add_all(registry: Registry) -> Registry {
    registry
        .node_from("host", |HostParams {}| Ok(Host::new()))
        .node_from("switch", |SwitchParams {}| Ok(Switch::default()))
        .node_from("router", |RouterParams {}| Ok(Host::router()))
        .queue_from("fifo", |FifoParams { limit, ecn }, _| {
            Ok(limit.map_or(Discipline::OpenFifo(ecn), |limit| {
                Fifo { limit, ecn }.into()
            }))
        })
        .queue::<queues::Red>("red")
        .queue::<queues::CoDel>("codel")
        .queue::<queues::FqCoDel>("fq_codel")
        .queue::<queues::Pie>("pie")
        .queue::<queues::Priority>("priority")
        .queue::<queues::Drr>("drr")
        .queue_from("token_bucket", Shaper::discipline)
        .congestion_control::<cc::Reno>("reno")
        .congestion_control::<cc::Cubic>("cubic")
        .congestion_control::<cc::Dctcp>("dctcp")
        .congestion_control::<cc::Bbr>("bbr")
        .congestion_control::<cc::Dcqcn>("dcqcn")
        .congestion_control::<cc::Hpcc>("hpcc")
        .congestion_control::<cc::Unlimited>("none")
        .routing::<routing::ShortestPaths>("shortest_path")
        .routing_protocol::<link_state::LinkState>("link_state")
        .traffic::<traffic::UdpTraffic>("udp")
        .traffic::<traffic::PingTraffic>("ping")
        .transport::<traffic::TcpKeys>("tcp")
        .transport::<traffic::RoceKeys>("roce")
        .protocol::<Ndp>("ndp")
        .protocol::<Uet>("uet")
        .traffic::<traffic::Incast>("incast")
        .traffic::<traffic::AllReduce>("all_reduce")
        .traffic::<traffic::AllGather>("all_gather")
        .traffic::<traffic::ReduceScatter>("reduce_scatter")
        .traffic::<traffic::AllToAll>("all_to_all")
        .traffic::<traffic::Broadcast>("broadcast")
        .traffic::<traffic::TrainingJob>("training")
        .traffic::<traffic::Goal>("goal")
        .traffic::<traffic::Chakra>("chakra")
        .traffic::<traffic::SimAi>("simai")
        .traffic::<traffic::FlowFile>("flow_file")
        .sizes::<traffic::CdfFile>("cdf")
        .sizes::<traffic::Pareto>("pareto")
        .sizes::<traffic::WebSearch>("web_search")
        .sizes::<traffic::Hadoop>("hadoop")
        .traffic::<traffic::OnOffTraffic>("on_off")
        .traffic::<traffic::RequestResponseTraffic>("request_response")
        .traffic::<traffic::TraceTraffic>("trace")
        .traffic::<traffic::DemandTraffic>("demands")
        .topology::<generators::FatTree>("fat_tree")
        .topology::<generators::LeafSpine>("leaf_spine")
        .topology::<generators::Clos>("clos")
        .topology::<generators::Rails>("rails")
        .topology::<generators::Dragonfly>("dragonfly")
        .topology::<generators::Dumbbell>("dumbbell")
        .topology::<generators::Star>("star")
        .topology::<generators::Ring>("ring")
        .topology::<generators::Grid>("grid")
        .topology::<generators::Torus>("torus")
        .topology::<generators::Waxman>("waxman")
        .topology::<generators::BarabasiAlbert>("barabasi_albert")
        .topology::<generators::CloudTopology>("cloud")
        .topology::<files::GraphMl>("graphml")
        .topology::<files::Gml>("gml")
        .topology::<files::NodeLink>("node_link")
        .topology::<files::SndLib>("sndlib")
        .topology::<files::Shadow>("shadow")
        .topology::<files::Hpcc>("hpcc")
        .topology::<files::Htsim>("htsim")
}
