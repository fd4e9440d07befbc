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
mod paths;
mod plan;
pub mod queues;
mod rdma;
mod results;
pub mod routing;
mod switch;
mod tcp;
mod transport;
mod waits;
mod workload;

pub use app::{App, AppContext, Parcel};
pub use datagram::{Arrivals, Ping, Sizes, Udp};
pub use flow::{Flow, Gauge, Traffic};
pub use host::{Host, Io};
pub use internet::{Installed, Internet, TrafficError};
pub use on_off::{OnOff, Periods, Spread};
pub use packet::{Body, Packet, Telemetry, Verdict};
pub use rdma::{Ndp, Recovery, Roce, RoceSettings};
pub use results::{Accounts, CollectiveResult, FlowResult, SizeBin, Status, TrafficResult, TrafficSamples};
pub use switch::Switch;
pub use tcp::{Acknowledgement, Exchanges, RequestResponse, Segment, Tcp, TcpSettings, Trigger};
pub use transport::{Demands, End, Endpoint, Framing, Marks, Transport};
pub use waits::{Milestone, Waiter, Waits};
pub use workload::{Collective, Interpolation, Operation, Pattern, Rounds, Schedule, SizeDistribution};
