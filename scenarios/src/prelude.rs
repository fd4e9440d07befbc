//! What most models need: `use paceline::prelude::*;`.

pub use crate::cc::{Ack, Congestion, CongestionControl, Needs, Window};
pub use crate::host::SocketId;
pub use crate::switch::HeldPacket;
pub use crate::{Amount, Bytes, Fraction, Rate, Time};
pub use crate::{
    AnyEndpoint, Demands, Ecn, End, Endpoint, Envelope, Flow, Framing, Io, Stream, Transport,
};
pub use crate::{App, AppContext, Context, Invalid, Node, NodeId, Port, Timer, message, params};
pub use crate::{
    Cli, Experiment, Host, Internet, Link, Network, Registry, Results, Scenario, Switch, TestBench,
};
pub use crate::{Fifo, Frame, Queue, QueueContext};
pub use crate::{Forwarder, Header, Packet, SwitchContext};
pub use rand::RngExt as _;
pub use schemars::{self, JsonSchema};
pub use serde::{Deserialize, Serialize};
pub use std::process::ExitCode;
