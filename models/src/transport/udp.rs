//! Traffic of single packets that nothing repairs: UDP streams and pings.

use crate::host::Io;
use crate::ip::{Appearance, Format, Header};

use crate::host::flow::Flow;
use crate::transport::AnyEndpoint;
use crate::transport::{Demands, End, Endpoint, Fluid, Steady, Transport};
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Invalid, Rate, Time, Timer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::any::Any;

/// IPv4's header, and UDP's or ICMP's.
pub(crate) const HEADERS: Bytes = Bytes(28);
const LARGEST_PACKET: u64 = 65_535;
const NEXT_PACKET: Timer = Timer(0);

/// The header of a UDP packet, of an echo request or of its reply.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Datagram {
    /// When the datagram, or the request, was sent.
    pub sent: Time,
    /// Whether it is a ping's.
    pub is_echo: bool,
}

impl Header for Datagram {
    const PROTOCOL: &'static str = "udp";

    fn appearance(&self) -> Appearance {
        let datagram = Appearance::new("datagram", None);
        if self.is_echo {
            datagram.captured_as(Format::Echo { sent: self.sent })
        } else {
            datagram
        }
    }
}

/// How the gaps between packets are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    /// All are equal, and the first packet goes at the start.
    #[default]
    Constant,
    /// They are exponential, as is the one before the first packet.
    Poisson,
}

/// How the sizes of packets are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sizes {
    /// All are `packet_size`.
    #[default]
    Constant,
    /// They are exponential with that mean, though at least 28B and at most 65535B.
    Exponential,
}

/// A stream of UDP packets at a set rate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Udp {
    /// Each flow's rate, headers included.
    pub rate: Rate,
    /// Each packet's size, with its 28 bytes of headers.
    #[serde(default = "Udp::default_packet_size")]
    pub packet_size: Bytes,
    /// How the gaps between packets are spread.
    #[serde(default)]
    pub arrivals: Arrivals,
    /// How the sizes of packets are spread.
    #[serde(default)]
    pub packet_sizes: Sizes,
    /// How many packets each flow sends; without it they never end.
    pub count: Option<u64>,
}

/// Echo requests and their replies, which measure the round trip.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ping {
    /// The time between two requests.
    pub every: Time,
    /// How many requests each flow sends; without it they never end.
    pub count: Option<u64>,
    /// The size of a request and of a reply, with 28 bytes of headers.
    pub packet_size: Bytes,
}

impl Default for Ping {
    fn default() -> Self {
        Self {
            every: Time::from_secs(1),
            count: None,
            packet_size: Bytes(84),
        }
    }
}

fn check(packet_size: Bytes, count: Option<u64>) -> Result<(), Invalid> {
    Invalid::unless(
        (HEADERS.0..=LARGEST_PACKET).contains(&packet_size.0),
        "packet_size",
        "be from 28B to 65535B",
    )?;
    Invalid::unless(count != Some(0), "count", "be at least 1")
}

impl Udp {
    /// An endless stream of 1,500-byte packets at even gaps.
    pub fn new(rate: Rate) -> Self {
        Self {
            rate,
            packet_size: Self::default_packet_size(),
            arrivals: Arrivals::Constant,
            packet_sizes: Sizes::Constant,
            count: None,
        }
    }

    pub(crate) fn default_packet_size() -> Bytes {
        Bytes(1_500)
    }

    /// Checks the settings.
    pub fn check(&self) -> Result<(), Invalid> {
        check(self.packet_size, self.count)?;
        Invalid::unless(
            self.rate.time_for(self.packet_size) > Time::ZERO,
            "rate",
            "leave a picosecond for each packet",
        )
    }

    fn steady(&self) -> Steady {
        Steady {
            rate: self.rate,
            packet: self.packet_size,
            headers: HEADERS,
            count: self.count,
            is_aggregate: false,
        }
    }

    /// The times and the sizes of a flow's packets, from `start`.
    pub(crate) fn schedule(self, start: Time, stream: Stream) -> Schedule {
        Schedule {
            udp: self,
            rate: self.rate,
            mean_gap: self.rate.time_for(self.packet_size),
            left: self.count.unwrap_or(u64::MAX),
            since: start,
            index: 0,
            latest: start,
            stream,
        }
    }
}

/// The times and the sizes of a stream's packets.
pub(crate) struct Schedule {
    udp: Udp,
    /// The present rate, which a steered run may have changed.
    rate: Rate,
    mean_gap: Time,
    left: u64,
    /// The time of the first packet at that rate, and how many there have been since.
    since: Time,
    index: u64,
    latest: Time,
    stream: Stream,
}

impl Schedule {
    /// Goes on at a rate, or at its own. The latest packet is still to be sent, and its new time is returned.
    fn change_rate(&mut self, rate: Option<Rate>, now: Time) -> Time {
        let rate = rate.unwrap_or(self.udp.rate);
        if rate != self.rate {
            let stretch = self.rate.as_bps() as f64 / rate.as_bps() as f64;
            self.latest = now.saturating_add(self.latest.saturating_sub(now).scale(stretch));
            self.since = self.latest;
            self.index = 1;
            self.rate = rate;
            self.mean_gap = rate.time_for(self.udp.packet_size);
        }
        self.latest
    }
}

impl Iterator for Schedule {
    type Item = (Time, Bytes);

    #[inline]
    fn next(&mut self) -> Option<(Time, Bytes)> {
        self.left = self.left.checked_sub(1)?;
        let Bytes(mean_size) = self.udp.packet_size;
        self.latest = match self.udp.arrivals {
            // From the first each time, so that rounding does not add up.
            Arrivals::Constant => {
                let sent = Bytes(mean_size.saturating_mul(self.index));
                self.since.saturating_add(self.rate.time_for(sent))
            }
            Arrivals::Poisson => {
                let gap = self.stream.exponential(self.mean_gap);
                self.latest.saturating_add(gap)
            }
        };
        self.index += 1;
        let size = match self.udp.packet_sizes {
            Sizes::Constant => mean_size,
            Sizes::Exponential => {
                (mean_size as f64 * self.stream.unit_exponential()).round() as u64
            }
        };
        Some((self.latest, Bytes(size.clamp(HEADERS.0, LARGEST_PACKET))))
    }
}

impl Ping {
    /// Checks the settings.
    pub fn check(&self) -> Result<(), Invalid> {
        check(self.packet_size, self.count)?;
        Invalid::unless(self.every > Time::ZERO, "every", "be above zero")
    }
}

impl Transport for Udp {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        match end {
            End::Sender => Source::boxed(self.schedule(flow.start, stream), false, flow),
            End::Receiver => Box::new(Sink),
        }
    }

    fn ends(&self, _: &Flow) -> bool {
        self.count.is_some()
    }

    fn is_two_way(&self) -> bool {
        false
    }

    fn is_reliable(&self) -> bool {
        false
    }

    fn demands(&self) -> Demands {
        match self.packet_sizes {
            Sizes::Constant => demands(self.packet_size, self.packet_size),
            Sizes::Exponential => demands(HEADERS, Bytes(LARGEST_PACKET)),
        }
    }

    fn fluid(&self, _: &Flow) -> Option<Fluid> {
        Some(Fluid::Steady(self.steady()))
    }
}

/// An entry of a demand matrix: a stream at its flow's own `rate`, which stands for many flows.
#[derive(Clone, Copy, Debug)]
pub struct Demand(pub Udp);

impl Demand {
    fn stream(&self, flow: &Flow) -> Udp {
        Udp {
            rate: flow.rate.unwrap_or(self.0.rate),
            ..self.0
        }
    }
}

impl Transport for Demand {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        self.stream(flow).open(flow, end, stream)
    }

    fn ends(&self, flow: &Flow) -> bool {
        self.0.ends(flow)
    }

    fn is_two_way(&self) -> bool {
        false
    }

    fn is_reliable(&self) -> bool {
        false
    }

    fn demands(&self) -> Demands {
        self.0.demands()
    }

    fn fluid(&self, flow: &Flow) -> Option<Fluid> {
        Some(Fluid::Steady(Steady {
            is_aggregate: true,
            ..self.stream(flow).steady()
        }))
    }
}

fn demands(smallest_packet: Bytes, largest_packet: Bytes) -> Demands {
    Demands {
        smallest_packet: smallest_packet.min(Bytes(LARGEST_PACKET)),
        ..Demands::up_to(largest_packet)
    }
}

impl Transport for Ping {
    fn open(&self, flow: &Flow, end: End, _: Stream) -> Box<dyn AnyEndpoint> {
        let Self {
            every, packet_size, ..
        } = *self;
        let times = std::iter::successors(Some(flow.start), move |time| {
            Some(time.saturating_add(every))
        });
        let times = times.map(move |time| (time, packet_size));
        match end {
            End::Sender => Source::boxed(
                times.take(self.count.map_or(usize::MAX, |count| count as usize)),
                true,
                flow,
            ),
            End::Receiver => Box::new(Echo),
        }
    }

    fn is_reliable(&self) -> bool {
        false
    }

    fn demands(&self) -> Demands {
        demands(self.packet_size, self.packet_size)
    }

    fn ends(&self, _: &Flow) -> bool {
        self.count.is_some()
    }
}

/// Sends a packet at each of some times, and times any replies.
pub(crate) struct Source<T> {
    times: T,
    stop: Time,
    /// The next packet, whose time is kept here too as a crash takes the timer.
    next: Option<(Time, Bytes)>,
    /// Whether reaching `stop` leaves the flow short: it has a count, or it has sent nothing yet.
    is_owing: bool,
    has_count: bool,
    is_echo: bool,
}

impl<T: Iterator<Item = (Time, Bytes)> + Send + 'static> Source<T> {
    pub fn boxed(times: T, is_echo: bool, flow: &Flow) -> Box<dyn AnyEndpoint> {
        Box::new(Self {
            times,
            stop: flow.stop,
            next: None,
            is_owing: true,
            is_echo,
            has_count: flow.transport.ends(flow),
        })
    }

    /// Sets the timer for the next packet. Those that fell due while the host was down count as missing.
    #[inline]
    fn plan_next(&mut self, io: &mut Io) {
        self.next = self.next.or_else(|| self.times.next());
        while self
            .next
            .is_some_and(|(time, _)| time < io.now().min(self.stop))
        {
            self.count_packet(io);
            self.next = self.times.next();
        }
        match self.next {
            Some((time, _)) if time < self.stop => return io.set_timer_at(NEXT_PACKET, time),
            Some(_) if self.is_owing => io.stop(),
            _ => io.all_sent(),
        }
        io.release_timers();
    }

    #[inline]
    fn count_packet(&mut self, io: &mut Io) {
        self.is_owing = self.has_count;
        io.expect_datagram();
    }
}

impl<T: Iterator<Item = (Time, Bytes)> + Send + 'static> Endpoint for Source<T> {
    type Header = Datagram;

    fn on_start(&mut self, io: &mut Io) {
        self.plan_next(io);
        if io.given_rate().is_some() {
            self.on_wake(io);
        }
    }

    fn on_wake(&mut self, io: &mut Io) {
        let schedule = (&mut self.times as &mut dyn Any).downcast_mut::<Schedule>();
        if let (Some(schedule), Some((time, _))) = (schedule, &mut self.next)
            && *time < self.stop
        {
            *time = schedule.change_rate(io.given_rate(), io.now());
            self.plan_next(io);
        }
    }

    fn on_timer(&mut self, _: Timer, io: &mut Io) {
        if let Some((_, size)) = self.next.take() {
            let datagram = Datagram {
                sent: io.now(),
                is_echo: self.is_echo,
            };
            io.send(datagram, size);
            self.count_packet(io);
        }
        self.plan_next(io);
    }

    fn on_packet(&mut self, reply: Datagram, envelope: Envelope, io: &mut Io) {
        io.deliver_datagram(payload(envelope));
        io.record_rtt(io.now() - reply.sent);
    }
}

fn payload(envelope: Envelope) -> Bytes {
    Bytes(envelope.size().0.saturating_sub(HEADERS.0))
}

pub(crate) struct Sink;

impl Endpoint for Sink {
    type Header = Datagram;

    fn on_packet(&mut self, datagram: Datagram, envelope: Envelope, io: &mut Io) {
        io.deliver_datagram(payload(envelope));
        io.record_latency(io.now() - datagram.sent);
    }
}

struct Echo;

impl Endpoint for Echo {
    type Header = Datagram;

    fn on_packet(&mut self, request: Datagram, envelope: Envelope, io: &mut Io) {
        io.send(request, envelope.size());
    }
}
