//! Transports: what one implements, and UDP, TCP, RoCE and NDP.

mod numbers;
mod on_off;
mod rdma;
mod segmentation;
pub(crate) mod tcp;
pub(crate) mod udp;

use numbers::widen;

pub use crate::host::endpoint::{AnyEndpoint, Endpoint};
pub use crate::host::transport::{Demands, End, Framing, Marks, Transport};
pub use on_off::{OnOff, Periods, Spread};
pub use rdma::{AckKind, Ndp, RdmaHeader, Recovery, Roce, RoceSettings, WithTelemetry};
pub use segmentation::Segmentation;
pub use tcp::{
    Acknowledgement, Exchanges, RequestResponse, Segment, Tcp, TcpHeader, TcpSettings, Trigger,
};
pub use udp::{Arrivals, Datagram, Ping, Sizes, Udp};
