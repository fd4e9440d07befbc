//! The sending side of a stream: its state, and the handshake.

mod acks;
mod reductions;
mod timeouts;
mod transmit;

use super::TcpHeader;
use super::delivery::Sampler;
use super::header::{Fields, Syn};
use super::rack::Rack;
use super::recovery::Recovery;
use super::rtt::Rtt;
use super::scoreboard::Scoreboard;
use super::undo::Undo;
use super::{HEADERS, LOSS_TIMER, Tcp};
use crate::cc::{CongestionControl, Window};
use crate::host::Io;
use crate::ip::Parcel;
use paceline_core::messages::prefetch_all;
use paceline_core::random::Stream;
use paceline_core::units::Time;
use std::collections::VecDeque;
use std::sync::Arc;
use timeouts::{PROBE_MARGIN, Probe, Waiting};

/// What a stream of several messages needs.
#[derive(Default)]
struct Messages {
    /// Where each that is not wholly sent ends in the stream, but for the last.
    ends: VecDeque<u64>,
    /// An application's messages that are not acknowledged, each with where it ends.
    parcels: VecDeque<(u64, Arc<Parcel>)>,
}

/// What is needed only until the connection is established.
struct Handshake {
    /// When the first SYN was sent; [`Time::NEVER`] before that.
    opened: Time,
    /// It goes to the congestion control.
    stream: Stream,
}

pub(crate) struct Sender {
    tcp: Tcp,
    control: Box<dyn CongestionControl>,
    window: Window,
    scoreboard: Scoreboard,
    rtt: Rtt,
    rack: Rack,
    recovery: Recovery,
    undo: Option<Box<Undo>>,
    sampler: Option<Box<Sampler>>,

    handshake: Option<Box<Handshake>>,
    uses_ecn: bool,
    /// How many bytes have been sent for the first time.
    sent_bytes: u64,
    written: u64,
    messages: Option<Box<Messages>>,
    stop: Time,

    /// A new round begins when this segment is acknowledged.
    round_end: u64,
    /// The window was full when the segments before this one were in flight.
    limited_until: u64,
    announce_reduction: bool,
    may_send_at: Time,
    idle_since: Time,

    waiting: Waiting,
    timeouts: u32,
    probe: Option<Box<Probe>>,
}

impl Sender {
    #[inline]
    pub fn warm(&self) {
        prefetch_all(&*self.control);
        self.scoreboard.warm();
    }

    /// No new data is sent from `stop` on.
    pub fn new(tcp: &Tcp, stream: Stream, stop: Time) -> Self {
        let settings = &tcp.0.settings;
        let size = settings.initial_window.in_bytes(settings.mss).0;
        Self {
            tcp: tcp.clone(),
            control: tcp.0.algorithm.build(),
            window: Window {
                size,
                threshold: u64::MAX,
                segment: settings.mss.0,
                pacing: None,
            },
            scoreboard: Scoreboard::new(settings.mss.0 as u16),
            rtt: Rtt::default(),
            rack: Rack::default(),
            recovery: Recovery::default(),
            undo: None,
            sampler: tcp.0.needs.delivery_rate.then(Box::default),
            handshake: Some(Box::new(Handshake {
                opened: Time::NEVER,
                stream,
            })),
            uses_ecn: false,
            sent_bytes: 0,
            written: 0,
            messages: None,
            stop,
            round_end: 0,
            limited_until: 0,
            announce_reduction: false,
            may_send_at: Time::ZERO,
            idle_since: Time::NEVER,
            waiting: Waiting::Nothing,
            timeouts: 0,
            probe: None,
        }
    }

    /// Adds a message of at least one byte to the stream, and returns where it ends.
    pub fn write(&mut self, bytes: u64) -> u64 {
        if self.written == 0 {
            self.scoreboard.expect(bytes, self.window.size);
        } else if self.has_unsent() {
            self.messages
                .get_or_insert_default()
                .ends
                .push_back(self.written);
        }
        self.written = self.written.saturating_add(bytes.max(1));
        self.written
    }

    pub fn write_parcel(&mut self, parcel: Arc<Parcel>, bytes: u64) {
        let end = self.write(bytes);
        self.messages
            .get_or_insert_default()
            .parcels
            .push_back((end, parcel));
    }

    pub fn forget_delivered_parcels(&mut self) {
        if let Some(Messages { parcels, .. }) = self.messages.as_deref_mut() {
            parcels
                .drain(..parcels.partition_point(|&(end, _)| end <= self.scoreboard.acknowledged));
        }
    }

    /// Where the first message that is not wholly sent ends.
    #[inline(always)]
    fn message_end(&self) -> Option<u64> {
        let earlier = self
            .messages
            .as_ref()
            .and_then(|messages| messages.ends.front().copied());
        self.has_unsent().then_some(earlier.unwrap_or(self.written))
    }

    #[inline]
    fn timeout(&self) -> Time {
        self.rtt.timeout(self.tcp.0.settings.min_rto, self.timeouts)
    }

    #[inline]
    pub fn is_established(&self) -> bool {
        self.handshake.is_none()
    }

    /// How many bytes are acknowledged with none missing before them.
    #[inline]
    pub fn acknowledged(&self) -> u64 {
        self.scoreboard.acknowledged
    }

    #[inline]
    pub fn has_unsent(&self) -> bool {
        self.sent_bytes < self.written
    }

    /// Whether all that was sent is acknowledged, and nothing more may be.
    #[inline]
    pub fn is_idle(&self, now: Time) -> bool {
        self.scoreboard.is_empty() && (!self.has_unsent() || now >= self.stop)
    }

    /// Opens the connection, or goes on after the host has restarted.
    pub fn resume(&mut self, io: &mut Io) {
        if self.is_established() {
            self.restart_timer(None, io);
            self.send(io);
        } else {
            self.send_syn(io);
        }
    }

    fn send_syn(&mut self, io: &mut Io) {
        let Some(handshake) = &mut self.handshake else {
            return;
        };
        handshake.opened = handshake.opened.min(io.now());
        let syn = Syn {
            sent: io.now(),
            opened: handshake.opened,
            ecn: self.tcp.asks_for_ecn(io),
        };
        io.send(TcpHeader(Fields::Syn(Box::new(syn))), HEADERS);
        self.waiting = Waiting::Timeout;
        // Only an earlier time costs a timer another event, so it is first set to as early as a probe could be.
        io.set_timer_at(LOSS_TIMER, io.now() + PROBE_MARGIN);
        io.set_timer_at(LOSS_TIMER, io.now() + self.timeout());
    }

    #[inline(always)]
    pub fn on_packet(&mut self, header: &TcpHeader, io: &mut Io) {
        match (header.acknowledgement(), &header.0) {
            (Some(ack), _) if self.is_established() => self.on_ack(&ack, io),
            (_, Fields::SynAck { echo, .. }) if !self.is_established() => {
                self.establish(io.now() - *echo, io)
            }
            _ => return,
        }
        self.send(io);
    }

    /// Ends the handshake. The first segment carries its third step.
    pub fn establish(&mut self, rtt: Time, io: &mut Io) {
        let Some(handshake) = self.handshake.take() else {
            return;
        };
        self.uses_ecn = self.tcp.asks_for_ecn(io);
        self.timeouts = 0;
        self.rtt.sample(rtt);
        self.control
            .on_start(io.now(), rtt, handshake.stream, &mut self.window);
        self.restart_timer(None, io);
    }
}
