//! RoCE: one RDMA write on a reliable connection for each flow. This has its settings and its receiver.

use super::receiver::Reassembly;
use super::roce_sender::Sender;
use super::{Cutting, Patience};
use crate::cc::{Algorithm, Needs};
use crate::{Body, Demands, End, Endpoint, Flow, Framing, Io, Transport, Verdict};
use paceline_core::{Bytes, Ecn, Envelope, Invalid, Stream, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const HEADERS: u64 = 48;
/// HPCC's header has room for five switches.
const TELEMETRY: u64 = 42;
const RECEIPT: u64 = 60;

/// How lost packets are repaired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    /// The receiver throws away all that follows a gap, and the sender begins again from there.
    #[default]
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
    /// How lost packets are repaired.
    pub recovery: Recovery,
    /// With selective repeat, a packet is lost once one has arrived that was sent more than this much later.
    /// By default that is 0 if each flow keeps to one path, and otherwise the `timeout`.
    pub reordering: Option<Time>,
    /// How long the sender waits for progress before it sends again. It doubles each time.
    pub timeout: Time,
    /// The sender gives up after so many timeouts in a row.
    pub retries: u32,
    /// The class of acknowledgements; without it, the flow's own.
    pub ack_class: Option<u8>,
}

impl Default for RoceSettings {
    fn default() -> Self {
        // About the timeout that verbs programs usually set. A lossless fabric can hold packets for many milliseconds.
        let timeout = Time::from_millis(64);
        Self {
            mss: Bytes(1_000),
            recovery: Recovery::GoBackN,
            reordering: None,
            timeout,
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
        Framing { payload: self.settings.mss, headers: Bytes(HEADERS + self.telemetry_bytes()) }
    }

    pub fn receipt_size(&self) -> Bytes {
        Bytes(RECEIPT + self.telemetry_bytes())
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
        Patience::check(settings.mss, settings.timeout, settings.retries)?;
        Invalid::unless(
            !needs.delivery_rate,
            "cc",
            "be one that needs no samples of the delivery rate, which only TCP takes",
        )?;
        Invalid::unless(
            settings.ack_class.is_none_or(|class| class < Envelope::CLASSES),
            "ack_class",
            "be from 0 to 7",
        )?;
        let is_used = settings.reordering.is_none() || settings.recovery == Recovery::SelectiveRepeat;
        Invalid::unless(is_used, "reordering", "go with `recovery: selective_repeat`")?;
        Ok(Self(Arc::new(Config { settings, algorithm, needs })))
    }
}

impl Transport for Roce {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn Endpoint> {
        match end {
            End::Sender => Box::new(Sender::new(&self.0, flow, stream)),
            End::Receiver => Box::new(Receiver {
                has: Reassembly::new(Cutting::new(flow, self.0.framing())),
                recovery: self.0.settings.recovery,
                receipt_size: self.0.receipt_size(),
                refused: None,
            }),
        }
    }

    fn ends(&self, flow: &Flow) -> bool {
        flow.size.is_some()
    }

    fn framing(&self) -> Option<Framing> {
        Some(self.0.framing())
    }

    fn demands(&self) -> Demands {
        let largest_packet = self.0.framing().packet().max(self.0.receipt_size());
        Demands {
            largest_packet,
            reply_class: self.0.settings.ack_class,
            telemetry: self.0.needs.telemetry,
            line_rate: true,
        }
    }

    fn answer_late(&self, flow: &Flow, body: &Body, io: &mut Io) {
        Reassembly::answer_late(Cutting::new(flow, self.0.framing()), body, self.0.receipt_size(), io);
    }
}

struct Receiver {
    has: Reassembly,
    recovery: Recovery,
    receipt_size: Bytes,
    /// The latest packet that was thrown away since the gap opened.
    refused: Option<u64>,
}

impl Endpoint for Receiver {
    fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io) {
        self.on_packet_mut(&mut body.clone(), envelope, io);
    }

    fn on_packet_mut(&mut self, body: &mut Body, envelope: Envelope, io: &mut Io) {
        let Body::Data { number, sent, telemetry, .. } = body else { return };
        let number = self.has.widen(*number);
        let verdict = if number <= self.has.next || self.recovery == Recovery::SelectiveRepeat {
            self.refused.take_if(|_| number == self.has.next);
            self.has.keep(number, io);
            if envelope.ecn() == Ecn::Marked { Verdict::Marked } else { Verdict::Arrived }
        } else if self.refused.replace(number).is_none_or(|before| number <= before) {
            // Once for the gap, and again if the sender has gone back and the same packet is missing still.
            Verdict::Refused
        } else {
            return;
        };
        io.send_or_hold(self.has.receipt(number, verdict, *sent, telemetry.take()), self.receipt_size);
        self.has.closes(io);
    }
}
