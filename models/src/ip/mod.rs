//! Packets.

pub(crate) mod packet;

pub use packet::{Body, Packet, Telemetry, Verdict};
