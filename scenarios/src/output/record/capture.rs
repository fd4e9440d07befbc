//! Captures: the headers that simulated packets would have, in pcap files with nanosecond stamps.
//!
//! Node n has the address 10.0.0.0 + n + 1. Payloads are zeros, and most are cut off.

mod tcp;

use super::SeenPacket;
use crate::output::results::folder::Writer;
use etherparse::{IpDscp, IpEcn, IpHeaders, IpNumber, Ipv4Header, PacketBuilder};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use paceline_models::ip::{Format, RdmaPacket, TcpPacket};
use paceline_models::workload::Flow;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

static ZEROS: [u8; 65_535] = [0; _];
const IP_AND_UDP: usize = 28;
const ROCE_PORT: u16 = 4_791;
/// The size of the checksum at the end of a RoCE packet, which is left zero.
const ICRC: usize = 4;
/// The first of the ports that no protocol has claimed, and of some that Wireshark gives to none.
const CLIENT_PORTS: u16 = 49_152;
const SERVER_PORTS: u16 = 30_001;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Conversation {
    client: NodeId,
    server: NodeId,
    /// It tells this from their others.
    number: u32,
}

/// Which way a packet goes in its conversation, and by which ports.
#[derive(Clone, Copy)]
struct Way {
    is_clients: bool,
    source_port: u16,
    destination_port: u16,
}

pub(super) struct Capture {
    file: PcapWriter<Writer>,
    connections: BTreeMap<Conversation, tcp::Connection>,
    /// For each ping: how many requests have passed, and when the latest few thousand were sent.
    pings: BTreeMap<u32, (u16, std::collections::VecDeque<Time>)>,
    bytes: Vec<u8>,
}

/// The library's own message leaves out what the system said.
fn with_cause(error: impl std::error::Error) -> io::Error {
    io::Error::other(error.source().unwrap_or(&error).to_string())
}

fn swapped_unless<T>(keeps_order: bool, [first, second]: [T; 2]) -> [T; 2] {
    if keeps_order {
        [first, second]
    } else {
        [second, first]
    }
}

fn address(node: NodeId) -> [u8; 4] {
    ((10 << 24) + node.0 + 1).to_be_bytes()
}

fn ip_header(envelope: Envelope, packet: &SeenPacket, hops_made: usize) -> IpHeaders {
    let ecn = match envelope.ecn() {
        Ecn::NotCapable => IpEcn::NotEct,
        Ecn::Capable => IpEcn::Ect0,
        Ecn::Marked => IpEcn::CongestionExperienced,
    };
    let header = Ipv4Header {
        dscp: IpDscp::try_new(envelope.class() << 3).unwrap_or_default(),
        ecn,
        dont_fragment: true,
        time_to_live: 64usize.saturating_sub(hops_made).max(1) as u8,
        source: address(packet.source),
        destination: address(packet.destination),
        ..Ipv4Header::default()
    };
    IpHeaders::Ipv4(header, Default::default())
}

/// InfiniBand's base transport header, and after it an acknowledgement's syndrome.
fn roce_headers(packet: RdmaPacket, queue_pair: u32, padding: usize) -> Vec<u8> {
    // Wireshark would look into a short SEND for an RPC, and call it malformed.
    const WRITE_MIDDLE: u32 = 7;
    const ACKNOWLEDGE: u32 = 17;
    const SEQUENCE_ERROR: u32 = 0x60;
    let (opcode, number, syndrome) = match packet {
        RdmaPacket::Write(number) => (WRITE_MIDDLE, number, None),
        RdmaPacket::Nak(next) => (ACKNOWLEDGE, next, Some(SEQUENCE_ERROR << 24)),
        RdmaPacket::Ack(next) => (ACKNOWLEDGE, next.wrapping_sub(1), Some(0)),
    };
    // Queue pairs 0 and 1 are for management.
    let words = [
        opcode << 24 | (padding as u32) << 20 | 0xffff,
        2 + queue_pair % 0xff_fff0,
        number & 0xff_ffff,
    ];
    words
        .into_iter()
        .chain(syndrome)
        .flat_map(u32::to_be_bytes)
        .collect()
}

/// So many bytes of payload, or more, that begin with a header.
fn padded(header: &[u8], length: usize) -> Vec<u8> {
    let header = &header[..header.len().min(ZEROS.len() - IP_AND_UDP)];
    [header, &ZEROS[..length.saturating_sub(header.len())]].concat()
}

impl Capture {
    pub fn new(file: Writer) -> io::Result<Self> {
        let header = PcapHeader {
            datalink: DataLink::RAW,
            ts_resolution: PcapTsResolution::NanoSecond,
            endianness: pcap_file::Endianness::Little,
            snaplen: ZEROS.len() as u32,
            ..PcapHeader::default()
        };
        let file = PcapWriter::with_header(file, header).map_err(with_cause)?;
        Ok(Self {
            file,
            connections: BTreeMap::new(),
            pings: BTreeMap::new(),
            bytes: Vec::new(),
        })
    }

    /// The sequence number of a request, or of the reply to it.
    fn ping_number(&mut self, flow: u32, sent: Time) -> u16 {
        let (count, times) = self.pings.entry(flow).or_default();
        if times.back() < Some(&sent) {
            *count = count.wrapping_add(1);
            times.push_back(sent);
            times.drain(..times.len().saturating_sub(4_096));
        }
        count.wrapping_sub((times.len() - 1 - times.partition_point(|&time| time < sent)) as u16)
    }

    pub fn write(
        &mut self,
        time: Time,
        sender: NodeId,
        envelope: Envelope,
        packet: &SeenPacket,
        installed: &Installed,
    ) -> io::Result<()> {
        let number = envelope.flow();
        let size = (envelope.size().0 as usize).min(ZEROS.len());
        let flow: Option<&Flow> =
            ((number as usize) < installed.flow_count()).then(|| installed.flow(number as usize).2);
        let format = &packet.appearance.format;
        let is_answer = matches!(
            format,
            Format::Tcp(
                TcpPacket::Syn {
                    is_answer: true,
                    ..
                } | TcpPacket::Ack { .. }
                    | TcpPacket::Reset
            )
        );
        let is_clients = flow.map_or(!is_answer, |flow| packet.source == flow.from);
        let number = flow.map_or(packet.entropy.into(), |_| number);
        let client_port = CLIENT_PORTS + (number % 16_384) as u16;
        let server_port =
            SERVER_PORTS + (number / 16_384) as u16 + u16::from(flow.is_none()) * 5_000;
        let [source_port, destination_port] =
            swapped_unless(is_clients, [client_port, server_port]);
        let hops_made = installed.hops_made(packet.source, sender, packet.hops_left);
        let ip = PacketBuilder::ip(ip_header(envelope, packet, hops_made));
        let payload_length = size.saturating_sub(IP_AND_UDP);
        self.bytes.clear();
        let (written, kept) = match *format {
            Format::Rdma(rdma) => {
                let framing = flow
                    .and_then(|flow| flow.transport.framing())
                    .filter(|_| matches!(rdma, RdmaPacket::Write(_)));
                let data =
                    framing.map_or(0, |framing| size.saturating_sub(framing.headers.0 as usize));
                // InfiniBand pads a payload to whole words.
                let padding = data.next_multiple_of(4) - data;
                let payload = [
                    &roce_headers(rdma, number, padding),
                    &ZEROS[..data + padding],
                    &ZEROS[..ICRC],
                ]
                .concat();
                // Wireshark takes one that is cut off for malformed.
                (
                    ip.udp(client_port, ROCE_PORT)
                        .write(&mut self.bytes, &payload),
                    usize::MAX,
                )
            }
            Format::Echo { sent } => {
                let sequence = self.ping_number(number, sent);
                let icmp = if is_clients {
                    ip.icmpv4_echo_request(client_port, sequence)
                } else {
                    ip.icmpv4_echo_reply(client_port, sequence)
                };
                // With its payload, Wireshark can verify the checksum and pair requests with replies.
                (icmp.write(&mut self.bytes, &ZEROS[..payload_length]), 128)
            }
            Format::Udp(ref header) => {
                let udp = ip.udp(source_port, destination_port);
                (
                    udp.write(&mut self.bytes, &padded(header, payload_length)),
                    IP_AND_UDP + header.len(),
                )
            }
            Format::Ip {
                protocol,
                ref bytes,
            } => {
                let payload = padded(bytes, size.saturating_sub(Ipv4Header::MIN_LEN));
                (
                    ip.write(&mut self.bytes, IpNumber(protocol), &payload),
                    Ipv4Header::MIN_LEN + bytes.len(),
                )
            }
            Format::Tcp(tcp) => {
                let [client, server] =
                    swapped_unless(is_clients, [packet.source, packet.destination]);
                let connection = self
                    .connections
                    .entry(Conversation {
                        client,
                        server,
                        number,
                    })
                    .or_insert_with(|| tcp::Connection::new(flow));
                let way = Way {
                    is_clients,
                    source_port,
                    destination_port,
                };
                let (header, length) = connection.header(tcp, way, size);
                let kept = Ipv4Header::MIN_LEN + header.header_len();
                (
                    ip.tcp_header(header)
                        .write(&mut self.bytes, &ZEROS[..length]),
                    kept,
                )
            }
        };
        written.map_err(io::Error::other)?;
        let stamp = Duration::from_nanos(time.as_picos() / 1_000);
        let kept = &self.bytes[..kept.min(self.bytes.len())];
        let packet =
            PcapPacket::new(stamp, self.bytes.len() as u32, kept).map_err(io::Error::other)?;
        self.file
            .write_packet(&packet)
            .map(drop)
            .map_err(with_cause)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.file.flush().map_err(with_cause)
    }
}
