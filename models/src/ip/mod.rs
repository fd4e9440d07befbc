//! Packets.

mod packet;
mod parcel;
mod tcp_header;

pub(crate) use packet::NDP_HEADERS;
pub use packet::{AckKind, Body, Packet, Telemetry};
pub use parcel::Parcel;
pub(crate) use tcp_header::widen;
pub use tcp_header::{Acknowledgement, Segment, Trigger};
