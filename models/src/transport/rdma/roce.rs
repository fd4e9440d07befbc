//! RoCE: a reliable connection for each flow, with an RDMA write for each message. This has its settings and its receiver.

use super::Backoff;
use super::answers::{ack, answer_late};
use super::header::{AckKind, RdmaHeader, RoceHeader, WithTelemetry};
use super::roce_sender::Sender;
use crate::cc::{Algorithm, DcqcnPreset, Echo, Needs};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::ip::Packet;
use crate::transport::AnyEndpoint;
use crate::transport::Reassembly;
use crate::transport::{Demands, Elastic, End, Endpoint, Fluid, Framing, Marks, Transport};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use std::sync::Arc;

const HEADERS: u64 = 48;
/// HPCC's header has room for five switches.
const TELEMETRY: u64 = 42;
/// An acknowledgement's headers, and Ethernet's least frame, to which it is padded.
const ACK_HEADERS: u64 = 46;
const LEAST_FRAME: u64 = 60;
/// About the timeout that verbs programs usually set. A lossless fabric can hold packets for many milliseconds.
pub(super) const USUAL_TIMEOUT: Time = Time::from_millis(64);

/// How lost packets are repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    /// The receiver throws away all that follows a gap, and the sender begins again from there.
    GoBackN,
    /// The receiver keeps packets in any order, and only those that are lost are sent again.
    SelectiveRepeat,
}

/// The settings of RoCE, besides its congestion control.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RoceSettings {
    /// The payload of a full packet; headers add 48B, and telemetry 42B.
    pub mss: Bytes,
    /// How lost packets are repaired; by default `go_back_n`, or `selective_repeat` where packets can be reordered.
    pub recovery: Option<Recovery>,
    /// With selective repeat, a packet is lost once one has arrived that was sent more than this much later.
    /// By default that is 0 where packets keep their order, and otherwise twice the longest recent round trip.
    pub reordering: Option<Time>,
    /// How long the sender waits for progress before it sends again. It doubles each time. By default it is 64ms,
    /// and where packets can be lost it starts from 1ms; it is then at least four round trips.
    pub timeout: Option<Time>,
    /// The sender gives up after so many timeouts in a row, not counting those that are shorter than `timeout`.
    pub retries: u32,
    /// The class of acknowledgements; by default the flow's own. At the NIC they go before its data in any class.
    pub ack_class: Option<u8>,
}

impl Default for RoceSettings {
    fn default() -> Self {
        Self {
            mss: Bytes(1_000),
            recovery: None,
            reordering: None,
            timeout: None,
            retries: 7,
            ack_class: None,
        }
    }
}

pub(super) struct Config {
    pub settings: RoceSettings,
    pub algorithm: Algorithm,
    pub needs: Needs,
}

impl Config {
    fn telemetry_bytes(&self) -> u64 {
        if self.needs.telemetry { TELEMETRY } else { 0 }
    }

    pub fn framing(&self) -> Framing {
        Framing {
            payload: self.settings.mss,
            headers: Bytes(HEADERS + self.telemetry_bytes()),
        }
    }

    pub fn ack_size(&self) -> Bytes {
        Bytes((ACK_HEADERS + self.telemetry_bytes()).max(LEAST_FRAME))
    }

    /// Both ends work out the same.
    pub fn repeats_selectively(&self, io: &Io) -> bool {
        match self.settings.recovery {
            Some(recovery) => recovery == Recovery::SelectiveRepeat,
            None => self.settings.reordering.is_some() || !io.keeps_order(),
        }
    }
}

/// RoCE, as a transport for flows. A flow without a size is endless.
#[derive(Clone)]
pub struct Roce(Arc<Config>);

impl Roce {
    /// RoCE with a congestion control and settings, if they can be used.
    pub fn new(algorithm: impl Into<Algorithm>, settings: RoceSettings) -> Result<Self, Invalid> {
        let algorithm = algorithm.into();
        let needs = algorithm.build().needs();
        Backoff::check(
            settings.mss,
            settings.timeout.unwrap_or(USUAL_TIMEOUT),
            settings.retries,
        )?;
        Invalid::unless(
            !needs.delivery_rate,
            "cc",
            "be one that needs no samples of the delivery rate, which only TCP takes",
        )?;
        Invalid::unless(
            settings
                .ack_class
                .is_none_or(|class| class < Envelope::CLASSES),
            "ack_class",
            "be from 0 to 7",
        )?;
        let is_used = settings.reordering.is_none() || settings.recovery != Some(Recovery::GoBackN);
        Invalid::unless(
            is_used,
            "reordering",
            "go with `recovery: selective_repeat`",
        )?;
        Ok(Self(Arc::new(Config {
            settings,
            algorithm,
            needs,
        })))
    }

    fn endpoint<H: RoceHeader>(
        &self,
        flow: &Flow,
        end: End,
        stream: Stream,
    ) -> Box<dyn AnyEndpoint> {
        match end {
            End::Sender => Box::new(Sender::<H>::new(&self.0, flow, stream)),
            End::Receiver => Box::new(Receiver::<H> {
                has: Reassembly::new(flow, self.0.framing()),
                config: self.0.clone(),
                ack_size: self.0.ack_size(),
                refused: None,
                header: PhantomData,
            }),
        }
    }
}

impl Transport for Roce {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        if self.0.needs.telemetry {
            self.endpoint::<WithTelemetry>(flow, end, stream)
        } else {
            self.endpoint::<RdmaHeader>(flow, end, stream)
        }
    }

    fn has_lasting_connections(&self) -> bool {
        true
    }

    fn framing(&self) -> Option<Framing> {
        Some(self.0.framing())
    }

    fn demands(&self) -> Demands {
        let largest_packet = self.0.framing().packet().max(self.0.ack_size());
        let Config {
            settings, needs, ..
        } = &*self.0;
        let marks = match (needs.marking, needs.echo) {
            (Some(curve), _) => Marks::Curve(curve),
            (None, Echo::Never) => Marks::None,
            (None, Echo::EachPacket) if !needs.rdma => Marks::Threshold,
            (None, _) => Marks::Curve(DcqcnPreset::default().marking()),
        };
        Demands {
            reply_class: settings.ack_class,
            telemetry: needs.telemetry,
            line_rate: true,
            marks,
            lossless: true,
            smallest_packet: Bytes(HEADERS),
            adapts_to_reordering: settings.recovery.is_none() && settings.reordering.is_none(),
            ..Demands::up_to(largest_packet)
        }
    }

    fn fluid(&self, _: &Flow) -> Option<Fluid> {
        Some(Fluid::Elastic(Elastic {
            utilization: self.0.needs.utilization.unwrap_or(1.0),
            ..Elastic::answered_by(self.0.ack_size())
        }))
    }

    fn answer_late(&self, flow: &Flow, packet: &Packet, io: &mut Io) {
        let has = Reassembly::new(flow, self.0.framing());
        let answer = if self.0.needs.telemetry {
            answer_late::<WithTelemetry>
        } else {
            answer_late::<RdmaHeader>
        };
        answer(has.packets(), packet, self.0.ack_size(), io);
    }
}

struct Receiver<H> {
    has: Reassembly,
    config: Arc<Config>,
    ack_size: Bytes,
    /// The latest packet that was thrown away since the gap opened.
    refused: Option<u64>,
    header: PhantomData<H>,
}

impl<H: RoceHeader> Endpoint for Receiver<H> {
    type Header = H;

    fn on_packet(&mut self, header: H, envelope: Envelope, io: &mut Io) {
        let (RdmaHeader::Data { number, sent, .. }, mut telemetry) = header.split() else {
            return;
        };
        let number = self.has.widen(number);
        let is_marked = envelope.ecn() == Ecn::Marked;
        if number <= self.has.first_missing() || self.config.repeats_selectively(io) {
            self.refused.take_if(|_| number == self.has.first_missing());
            self.has.keep(number, envelope.size(), io);
        } else {
            // Once for the gap, and again if the sender has gone back and the same packet is missing still.
            if self
                .refused
                .replace(number)
                .is_none_or(|before| number <= before)
            {
                io.send_or_hold(
                    H::join(
                        ack(self.has.first_missing(), number, AckKind::Nack, sent),
                        || telemetry.take(),
                    ),
                    self.ack_size,
                );
            }
            // A mark counts though its packet is thrown away.
            if !is_marked {
                return;
            }
        }
        let kind = if is_marked {
            AckKind::Marked
        } else {
            AckKind::Ack
        };
        io.send_or_hold(
            H::join(ack(self.has.first_missing(), number, kind, sent), || {
                telemetry
            }),
            self.ack_size,
        );
        self.has.closes(io);
    }
}
