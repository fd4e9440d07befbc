//! The packet that hosts, switches and routers exchange. It is small enough to travel in its event.

use super::protocols::{Protocol, WriteError, number};
use super::{Appearance, Header, Label, Labelled};
use paceline_core::messages::{Compact, Envelope};
use paceline_core::model::{Network, Stamped};
use paceline_core::network::Hop;
use paceline_core::units::{Bytes, NodeId};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use std::fmt;

/// The flows' numbers are below this. Those above stand for the nodes, in packets that belong to no flow.
pub(crate) const MOST_FLOWS: u32 = Envelope::FLOWS - Network::MOST_NODES;

pub(crate) fn flow_of_node(node: NodeId) -> u32 {
    MOST_FLOWS + node.0
}

// The header's spare bits hold the source, then the destination port, then whether it asks for telemetry.
const SOURCE_BITS: u32 = Network::MOST_NODES.ilog2();
const PORT_BITS: u32 = MOST_FLOWS.ilog2() + 1;
const TELEMETRY: u64 = 1 << (SOURCE_BITS + PORT_BITS);
const _: () = assert!(TELEMETRY < 1 << Compact::SPARE_BITS);

// The destination ports that are no socket's.
pub(crate) const NO_PORT: u32 = (1 << PORT_BITS) - 1;
pub(crate) const APP_PORT: u32 = NO_PORT - 1;
pub(crate) const FORWARDER_PORT: u32 = NO_PORT - 2;

/// Where a packet is from, and where it is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// The node that sent it.
    pub source: NodeId,
    /// The node that it is for.
    pub destination: NodeId,
    /// Its entropy, which ECMP hashes. As in RoCEv2, a transport may change it from packet to packet.
    pub source_port: u16,
    /// The socket at the destination, which takes it only from its own peer and flow. It is below 2^27.
    pub destination_port: u32,
}

impl Addresses {
    #[inline(always)]
    fn spare_bits(self) -> u64 {
        u64::from(self.source.0 % Network::MOST_NODES)
            | u64::from(self.destination_port & NO_PORT) << SOURCE_BITS
    }
}

/// An IP packet with a [`Header`] of any type. Its size, flow, class and ECN field are in its envelope.
#[repr(C)]
pub struct Packet {
    destination: NodeId,
    source_port: u16,
    /// How many more links it may cross. It stands still where no loop can form and nobody can see it.
    pub hops_left: u16,
    header: Compact,
}

const _: () = assert!(
    size_of::<Packet>() <= 32,
    "a larger packet would need an allocation for each hop"
);

impl Packet {
    /// A packet that may cross so many links.
    #[inline(always)]
    pub fn new<H: Header>(addresses: Addresses, hops_left: u16, header: H) -> Self {
        let telemetry = if header.asks_for_telemetry() {
            TELEMETRY
        } else {
            0
        };
        Self {
            destination: addresses.destination,
            source_port: addresses.source_port,
            hops_left,
            header: Compact::new(number(), header, addresses.spare_bits() | telemetry),
        }
    }

    /// A message that a node hands to itself, or signals to another.
    pub(crate) fn off_the_wire(from: NodeId, to: NodeId, port: u32, header: impl Header) -> Self {
        let addresses = Addresses {
            source: from,
            destination: to,
            source_port: 0,
            destination_port: port,
        };
        Self::new(addresses, 0, header)
    }

    /// The node that sent it.
    #[inline(always)]
    pub fn source(&self) -> NodeId {
        NodeId(self.header.spare() as u32 % Network::MOST_NODES)
    }

    /// The node that it is for.
    #[inline(always)]
    pub fn destination(&self) -> NodeId {
        self.destination
    }

    /// Its addresses and ports.
    #[inline(always)]
    pub fn addresses(&self) -> Addresses {
        Addresses {
            source: self.source(),
            destination: self.destination,
            source_port: self.source_port,
            destination_port: (self.header.spare() >> SOURCE_BITS) as u32 & NO_PORT,
        }
    }

    /// Rewrites them.
    pub fn set_addresses(&mut self, addresses: Addresses) {
        self.destination = addresses.destination;
        self.source_port = addresses.source_port;
        let telemetry = self.header.spare() & TELEMETRY;
        self.header.set_spare(addresses.spare_bits() | telemetry);
    }

    /// The name of its header's protocol.
    pub fn protocol(&self) -> &'static str {
        Protocol::of(self.own_header()).name
    }

    pub(crate) fn with_label(self, label: Label) -> Self {
        let addresses = self.addresses();
        let hops_left = self.hops_left;
        let packet = self;
        Self::new(addresses, hops_left, Labelled { label, packet })
    }

    #[inline(always)]
    pub(crate) fn has_label(&self) -> bool {
        self.header.get::<Labelled>().is_some()
    }

    /// The header under its label, if it has one.
    #[inline(always)]
    fn own_header(&self) -> &Compact {
        let labelled = self.header.get::<Labelled>();
        labelled.map_or(&self.header, |labelled| &labelled.packet.header)
    }

    /// Its header, if that is an `H`.
    #[inline(always)]
    pub fn header<H: Header>(&self) -> Option<&H> {
        self.header.get().or_else(|| self.own_header().get())
    }

    /// The same, to rewrite it.
    #[inline(always)]
    pub fn header_mut<H: Header>(&mut self) -> Option<&mut H> {
        if self.has_label() {
            return self.header.get_mut::<Labelled>()?.packet.header.get_mut();
        }
        self.header.get_mut()
    }

    /// Takes its header out if that is an `H`, and otherwise gives the packet back.
    ///
    /// One that bears a message's label, on a lasting connection, is always given back.
    #[inline(always)]
    pub fn into_header<H: Header>(self) -> Result<H, Self> {
        self.header.take().map_err(|header| Self { header, ..self })
    }

    /// Cuts it down to its headers and returns their size, if its header allows that.
    #[inline]
    pub fn trim(&mut self, is_last_hop: bool) -> Option<Bytes> {
        (Protocol::of(&self.header).trim)(&mut self.header, is_last_hop)
    }

    /// Whether its header asked for telemetry when the packet was made.
    #[inline(always)]
    pub fn asks_for_telemetry(&self) -> bool {
        self.header.spare() & TELEMETRY != 0
    }

    #[inline(always)]
    pub(crate) fn prefetch_telemetry(&self) {
        if self.asks_for_telemetry() {
            (Protocol::of(&self.header).prefetch)(&self.header);
        }
    }

    /// How its header looks in a trace and in a capture.
    pub fn appearance(&self) -> Appearance {
        (Protocol::of(&self.header).appearance)(&self.header)
    }
}

impl Stamped for Packet {
    #[inline(always)]
    fn stamp(&mut self, hop: Hop) {
        (Protocol::of(&self.header).stamp)(&mut self.header, hop);
    }
}

impl Clone for Packet {
    fn clone(&self) -> Self {
        Self {
            header: (Protocol::of(&self.header).clone)(&self.header),
            ..*self
        }
    }
}

impl fmt::Debug for Packet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Packet")
            .field("addresses", &self.addresses())
            .field("hops_left", &self.hops_left)
            .field("protocol", &self.protocol())
            .finish()
    }
}

/// On its way to another rank a packet is one string of bytes, which is far quicker than a field at a time. So many
/// come before its header: the destination, source port and hops left, the spare bits, and the protocol.
const FIXED_BYTES: usize = 20;
/// A packet that needs more bytes than these is written on the heap.
const SHORT_BYTES: usize = 128;

impl Packet {
    #[inline(always)]
    fn write<'a>(&self, bytes: &'a mut [u8]) -> Result<&'a [u8], WriteError> {
        let protocol = Protocol::of(&self.header);
        let spare_and_choice = self.header.spare() << u8::BITS | u64::from(protocol.first_choice);
        bytes[..4].copy_from_slice(&self.destination.0.to_le_bytes());
        bytes[4..6].copy_from_slice(&self.source_port.to_le_bytes());
        bytes[6..8].copy_from_slice(&self.hops_left.to_le_bytes());
        bytes[8..16].copy_from_slice(&spare_and_choice.to_le_bytes());
        bytes[16..FIXED_BYTES].copy_from_slice(&protocol.hash.to_le_bytes());
        let length = (protocol.write)(&self.header, &mut bytes[FIXED_BYTES..])?;
        Ok(&bytes[..FIXED_BYTES + length])
    }

    #[cold]
    fn serialize_long<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = vec![0; 4 * SHORT_BYTES];
        loop {
            match self.write(&mut bytes) {
                Ok(written) => return serializer.serialize_bytes(written),
                Err(WriteError::PushError(_)) => bytes.resize(4 * bytes.len(), 0),
                Err(error) => return Err(ser::Error::custom(error)),
            }
        }
    }
}

impl Serialize for Packet {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.write(&mut [0; SHORT_BYTES]) {
            Ok(written) => serializer.serialize_bytes(written),
            Err(_) => self.serialize_long(serializer),
        }
    }
}

#[inline(always)]
fn field<const N: usize>(fixed: &[u8; FIXED_BYTES], start: usize) -> [u8; N] {
    std::array::from_fn(|index| fixed[start + index])
}

impl<'de> Deserialize<'de> for Packet {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (fixed, header) = <&[u8]>::deserialize(deserializer)?
            .split_first_chunk()
            .ok_or_else(|| de::Error::custom("a packet is cut short"))?;
        let spare_and_choice = u64::from_le_bytes(field(fixed, 8));
        let protocol = Protocol::find(spare_and_choice as u8, u32::from_le_bytes(field(fixed, 16)))
            .ok_or_else(|| de::Error::custom("a header's type needs `ip::register`"))?;
        let header = (protocol.read)(header, spare_and_choice >> u8::BITS);
        Ok(Self {
            destination: NodeId(u32::from_le_bytes(field(fixed, 0))),
            source_port: u16::from_le_bytes(field(fixed, 4)),
            hops_left: u16::from_le_bytes(field(fixed, 6)),
            header: header.ok_or_else(|| de::Error::custom("a header cannot be read back"))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Small(u64);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Large(Vec<u64>);

    // With one name, they want the same number.
    impl Header for Small {
        const PROTOCOL: &'static str = "twin";
    }

    impl Header for Large {
        const PROTOCOL: &'static str = "twin";

        fn asks_for_telemetry(&self) -> bool {
            true
        }
    }

    fn addresses() -> impl Strategy<Value = Addresses> {
        let node = || (0..Network::MOST_NODES).prop_map(NodeId);
        (node(), node(), any::<u16>(), 0..=NO_PORT).prop_map(
            |(source, destination, source_port, destination_port)| Addresses {
                source,
                destination,
                source_port,
                destination_port,
            },
        )
    }

    fn through_bytes(packet: &Packet) -> Packet {
        postcard::from_bytes(&postcard::to_vec(packet).unwrap()).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn a_packet_keeps_its_fields_and_its_own_type_of_header(
            first in addresses(), second in addresses(), numbers: Vec<u64>,
        ) {
            let small = through_bytes(&Packet::new(first, 9, Small(7)).clone());
            prop_assert_eq!((small.addresses(), small.hops_left), (first, 9));
            prop_assert!(!small.asks_for_telemetry());
            prop_assert_eq!(small.into_header::<Large>().unwrap_err().into_header().ok(), Some(Small(7)));

            let mut large = Packet::new(first, 9, Large(numbers.clone()));
            large.set_addresses(second);
            let large = through_bytes(&large.clone());
            prop_assert_eq!(large.addresses(), second);
            prop_assert!(large.asks_for_telemetry() && large.header::<Small>().is_none());
            prop_assert_eq!(large.header(), Some(&Large(numbers)));
        }
    }
}
