//! Transports: what one implements, and UDP, TCP, RoCE and NDP.

pub(crate) mod endpoint;
pub(crate) mod on_off;
pub(crate) mod rdma;
pub(crate) mod tcp;
pub(crate) mod udp;

pub use endpoint::{Demands, End, Endpoint, Framing, Marks, Transport};
pub use on_off::{OnOff, Periods, Spread};
pub use rdma::{Ndp, Recovery, Roce, RoceSettings};
pub use tcp::{Exchanges, RequestResponse, Tcp, TcpSettings};
pub use udp::{Arrivals, Ping, Sizes, Udp};
