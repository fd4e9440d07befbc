//! Transports: what one implements, and UDP, TCP, RoCE, NDP and Ultra Ethernet.

mod numbers;
mod on_off;
mod outstanding;
mod rdma;
mod reassembly;
mod segmentation;
pub(crate) mod tcp;
pub(crate) mod udp;
mod uet;

pub use crate::host::endpoint::{AnyEndpoint, Endpoint};
pub use crate::host::flow::Flow;
pub use crate::host::transport::{Demands, Elastic, End, Fluid, Framing, Marks, Steady, Transport};
pub use numbers::widen;
pub use on_off::{OnOff, Periods, Spread};
pub use outstanding::Outstanding;
pub use rdma::{AckKind, Ndp, RdmaHeader, Recovery, Roce, RoceSettings, WithTelemetry};
pub use reassembly::Reassembly;
pub use segmentation::Segmentation;
pub use tcp::{
    Acknowledgement, Exchanges, RequestResponse, Segment, Tcp, TcpHeader, TcpSettings, Trigger,
};
pub use udp::{Arrivals, Datagram, Demand, Ping, Sizes, Udp};
pub use uet::{Controls, Spraying, Uet, UetHeader};
