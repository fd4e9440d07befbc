//! TCP: a handshake, SACK with RACK-TLP loss detection, a retransmission timer, delayed ACKs and ECN.
//!
//! Data is numbered in segments, which are never split or joined. A flow has no closing handshake:
//! its last segment says that it is the last.

mod delivery;
mod exchange;
mod header;
mod messages;
mod rack;
mod ranges;
mod receiver;
mod recovery;
mod rtt;
mod scoreboard;
mod sender;
mod undo;

pub use exchange::{Exchanges, RequestResponse};
use header::Fields;
pub use header::{Acknowledgement, Segment, TcpHeader, Trigger};
pub(crate) use messages::{Inbox, MessageReceiver, MessageSender, Notice};
use receiver::Receiver;
use sender::Sender;

use crate::cc::{Algorithm, Echo, Needs};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::ip::Packet;
use crate::transport::AnyEndpoint;
use crate::transport::{Demands, Elastic, End, Endpoint, Fluid, Framing, Marks, Transport};
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Amount, Bytes, Invalid, Time, Timer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// IPv4's header and TCP's, without options.
pub(crate) const HEADERS: Bytes = Bytes(40);
/// How long a receiver holds an acknowledgement back.
const ACK_DELAY: Time = Time::from_millis(40);

// The timers of an endpoint.
const LOSS_TIMER: Timer = Timer(0);
const PACING_TIMER: Timer = Timer(1);
const ACK_TIMER: Timer = Timer(2);

/// The settings of TCP, besides its congestion control.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TcpSettings {
    /// The payload of a full segment; headers add 40B.
    pub mss: Bytes,
    /// The receiver acknowledges after so many segments, or after 40ms.
    pub ack_every: u32,
    /// The least that the retransmission timeout exceeds the round trip by.
    pub min_rto: Time,
    /// The congestion window at the start.
    pub initial_window: Amount,
    /// The most unacknowledged data that the receiver allows; without it there is no limit.
    pub receive_window: Option<Amount>,
    /// Let queues mark packets, and react to the marks; by default, if the scenario or the `cc` calls for marks.
    pub ecn: Option<bool>,
    /// Spread each window over the round trip. A congestion control that sets a rate is always paced.
    pub pacing: bool,
    /// The sender gives up after so many timeouts in a row.
    pub retries: u32,
}

impl Default for TcpSettings {
    fn default() -> Self {
        Self {
            mss: Bytes(1_460),
            ack_every: 2,
            min_rto: Time::from_millis(200),
            initial_window: Amount::Packets(10),
            receive_window: None,
            ecn: None,
            pacing: false,
            retries: 15,
        }
    }
}

struct Config {
    settings: TcpSettings,
    algorithm: Algorithm,
    needs: Needs,
    /// In bytes; `u64::MAX` if there is no limit.
    receive_window: u64,
}

/// TCP, as a transport for flows. A flow without a size is endless.
#[derive(Clone)]
pub struct Tcp(Arc<Config>);

impl Tcp {
    /// TCP with the default settings. Panics if the algorithm is one for RoCE alone.
    #[track_caller]
    pub fn new(algorithm: impl Into<Algorithm>) -> Self {
        Self::with_settings(algorithm, TcpSettings::default())
            .expect("the congestion control must work with TCP")
    }

    /// TCP with these settings, if they can be used.
    pub fn with_settings(
        algorithm: impl Into<Algorithm>,
        settings: TcpSettings,
    ) -> Result<Self, Invalid> {
        let TcpSettings {
            mss,
            ack_every,
            min_rto,
            initial_window,
            receive_window,
            ..
        } = settings;
        let holds_a_segment = |window: Amount| window.in_bytes(mss) >= mss;
        Invalid::unless((1..=65_495).contains(&mss.0), "mss", "be from 1B to 65495B")?;
        Invalid::unless(ack_every > 0, "ack_every", "be at least 1")?;
        Invalid::unless(
            min_rto > Time::ZERO && min_rto <= Time::from_secs(60),
            "min_rto",
            "be above zero and at most 60s",
        )?;
        Invalid::unless(
            holds_a_segment(initial_window),
            "initial_window",
            "hold at least one segment",
        )?;
        Invalid::unless(
            initial_window.in_bytes(mss).0 <= 1 << 40,
            "initial_window",
            "be at most 1TiB",
        )?;
        Invalid::unless(
            receive_window.is_none_or(holds_a_segment),
            "receive_window",
            "hold at least one segment",
        )?;
        let algorithm = algorithm.into();
        let needs = algorithm.build().needs();
        Invalid::unless(
            !needs.rdma,
            "cc",
            "be one that works with TCP, and this is one for `roce`",
        )?;
        Invalid::unless(
            settings.ecn != Some(false) || needs.echo != Echo::EachPacket,
            "ecn",
            "not be `false` with a `cc` that is steered by marks",
        )?;
        Ok(Self(Arc::new(Config {
            settings,
            algorithm,
            needs,
            receive_window: receive_window.map_or(u64::MAX, |window| window.in_bytes(mss).0),
        })))
    }

    /// Whether it was told to ask for marks that its congestion control would take no notice of.
    pub fn declines_ecn(&self) -> bool {
        self.0.settings.ecn == Some(true) && self.0.needs.echo == Echo::Never
    }

    fn asks_for_ecn(&self, io: &Io) -> bool {
        match self.0.needs.echo {
            Echo::Never => false,
            Echo::UntilHeard => self.0.settings.ecn.unwrap_or_else(|| io.is_ecn_offered()),
            Echo::EachPacket => true,
        }
    }
}

impl Transport for Tcp {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        match end {
            End::Sender => {
                let mut sender = Sender::new(self, stream, flow.stop);
                if !flow.is_lasting {
                    sender.write(flow.size.map_or(u64::MAX, |size| size.0));
                }
                Box::new(BulkSender(sender))
            }
            End::Receiver => Box::new(BulkReceiver {
                receiver: Receiver::new(self),
                size: flow.size.map_or(u64::MAX, |size| size.0),
            }),
        }
    }

    fn has_lasting_connections(&self) -> bool {
        true
    }

    fn framing(&self) -> Option<Framing> {
        Some(Framing {
            payload: self.0.settings.mss,
            headers: HEADERS,
        })
    }

    fn demands(&self) -> Demands {
        let Config {
            settings, needs, ..
        } = &*self.0;
        let marks = if needs.echo == Echo::EachPacket {
            Marks::Threshold
        } else {
            Marks::None
        };
        let fills_queues = needs.echo == Echo::UntilHeard && settings.ecn != Some(true);
        Demands {
            marks,
            fills_queues,
            smallest_packet: HEADERS,
            ..Demands::up_to(Bytes(settings.mss.0 + HEADERS.0))
        }
    }

    fn fluid(&self, _: &Flow) -> Option<Fluid> {
        let settings = &self.0.settings;
        Some(Fluid::Elastic(Elastic {
            acks_per_packet: 1.0 / f64::from(settings.ack_every),
            has_handshake: true,
            window: settings
                .receive_window
                .map(|window| window.in_bytes(settings.mss)),
            ..Elastic::answered_by(HEADERS)
        }))
    }

    fn answer_late(&self, flow: &Flow, packet: &Packet, io: &mut Io) {
        let next = flow
            .size
            .map_or(0, |size| size.0.div_ceil(self.0.settings.mss.0)) as u32;
        let answer = match packet.header() {
            Some(TcpHeader(Fields::Syn(syn))) => syn.answer(),
            Some(&TcpHeader(Fields::Segment { number, .. })) => TcpHeader::from(Acknowledgement {
                next,
                blocks: [(number, number.wrapping_add(1)), (0, 0)],
                marked: false,
                trigger: Trigger::Duplicate,
            }),
            _ => return,
        };
        io.send(answer, HEADERS);
    }
}

struct BulkSender(Sender);

const _: () = assert!(
    size_of::<BulkSender>() <= 320 && size_of::<BulkReceiver>() <= 80,
    "the allocator would round them up by a fifth"
);

impl BulkSender {
    #[inline]
    fn close_if_done(&self, io: &mut Io) {
        if io.is_lasting() {
            io.confirm(self.0.acknowledged());
        } else if self.0.is_idle(io.now()) {
            io.finish_sending(self.0.has_unsent());
        }
    }
}

impl Endpoint for BulkSender {
    type Header = TcpHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.0.resume(io);
    }

    fn on_packet(&mut self, header: TcpHeader, _: Envelope, io: &mut Io) {
        self.0.on_packet(&header, io);
        self.close_if_done(io);
    }

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        if self.0.on_timer(timer, io) {
            self.close_if_done(io);
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        self.0.send(io);
        self.close_if_done(io);
    }

    fn prefetch(&self) {
        self.0.warm();
    }

    fn write(&mut self, size: Bytes, _: &mut Io) -> u64 {
        self.0.write(size.0)
    }
}

struct BulkReceiver {
    receiver: Receiver,
    size: u64,
}

impl Endpoint for BulkReceiver {
    type Header = TcpHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.receiver.restart(io);
    }

    fn on_packet(&mut self, header: TcpHeader, envelope: Envelope, io: &mut Io) {
        self.receiver.on_packet(&header, envelope, io);
        io.confirm(self.receiver.received());
        if self.receiver.received() == self.size {
            io.complete();
            io.close();
        }
    }

    fn on_timer(&mut self, _: Timer, io: &mut Io) {
        self.receiver.flush(io);
    }
}
