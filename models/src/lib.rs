//! Paceline's built-in models: hosts, switches, routing, transports and workloads.
//!
//! They use only the public API of `paceline-core`, as any user's model does. This crate knows
//! nothing of threads or files. Most programs use it through the `paceline` crate.

mod app;
pub mod cc;
mod datagram;
mod flow;
mod host;
mod ideal;
mod internet;
mod on_off;
mod packet;
mod pattern;
pub mod queues;
mod results;
pub mod routing;
mod switch;
mod tcp;
mod transport;

pub use app::{App, AppContext, Parcel};
pub use datagram::{Arrivals, Ping, Sizes, Udp};
pub use flow::{Flow, Traffic};
pub use host::{Host, Io};
pub use internet::{Installed, Internet, TrafficError};
pub use on_off::{OnOff, Periods, Spread};
pub use packet::{Body, Packet};
pub use pattern::Pattern;
pub use results::{FlowResult, Status, TrafficResult};
pub use switch::Switch;
pub use tcp::{Acknowledgement, Exchanges, RequestResponse, Segment, Tcp, TcpSettings};
pub use transport::{End, Endpoint, Framing, Transport};
