//! Packets, and the headers that they carry.

mod appearance;
mod header;
mod labelled;
mod packet;
mod parcel;
mod protocols;

pub use appearance::{Appearance, Format, RdmaPacket, TcpPacket};
pub use header::Header;
pub(crate) use labelled::{Label, Labelled};
pub(crate) use packet::{APP_PORT, FORWARDER_PORT, MOST_FLOWS, NO_PORT, flow_of_node};
pub use packet::{Addresses, Packet};
pub(crate) use parcel::Parcel;
pub use protocols::register;
