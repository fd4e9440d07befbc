//! A transport of one's own: Homa (Montazeri et al., SIGCOMM 2018).
//!
//! Each flow is one message. Its first round trip of packets goes at once, in a high class. The receiver grants the
//! rest to the few messages that have least left, and gives each a class by its rank.
//!
//! `cargo run --release --example homa -- run scenarios/examples/homa/scenario.yaml`

mod receiver;
mod sender;
#[cfg(test)]
mod tests;

use paceline::ip::Appearance;
use paceline::prelude::*;
use std::sync::Arc;

const HEADERS: Bytes = Bytes(60);
const TOP_CLASS: u8 = 7;
const SILENCE_TIMER: Timer = Timer(0);

#[message]
#[derive(Clone, Copy)]
enum HomaHeader {
    Data {
        number: u32,
    },
    /// The packets before `until` may be sent, in this class.
    Grant {
        until: u32,
        class: u8,
    },
    /// The packets from `first` and before `until` are missing.
    Resend {
        first: u32,
        until: u32,
    },
    /// The sender is there, and has nothing to send just now.
    Busy,
    Done,
}

impl Header for HomaHeader {
    const PROTOCOL: &'static str = "homa";

    fn appearance(&self) -> Appearance {
        match *self {
            Self::Data { number } => Appearance::new("data", Some(number.into())),
            Self::Grant { until, .. } => Appearance::new("grant", Some(until.into())),
            Self::Resend { first, .. } => Appearance::new("resend", Some(first.into())),
            Self::Busy => Appearance::new("busy", None),
            Self::Done => Appearance::new("done", None),
        }
    }
}

fn send_control(header: HomaHeader, io: &mut Io) {
    io.set_class(TOP_CLASS);
    io.send_or_hold(header, HEADERS);
}

/// Homa: the receiver grants to the shortest messages, and switches serve them by priority.
#[params]
#[derive(Clone)]
#[serde(default)]
struct Homa {
    /// The payload of a full packet; headers add 60B.
    mss: Bytes,
    /// The first packets of a message up to each of these sizes get a class of their own, from 7 down, and those of
    /// longer ones the next. A receiver grants to one message for each class that is left.
    cutoffs: Arc<[Bytes]>,
    /// How long either end bears silence before it asks again.
    timeout: Time,
    /// It gives up after so many timeouts in a row.
    retries: u32,
}

impl Default for Homa {
    fn default() -> Self {
        Self {
            mss: Bytes(1_440),
            cutoffs: [Bytes(1_440), Bytes(15_000)].into(),
            timeout: Time::from_millis(2),
            retries: 15,
        }
    }
}

/// What both ends know of a message.
struct Message {
    homa: Homa,
    size: u64,
    packets: u32,
}

impl Message {
    fn payload(&self, number: u32) -> Bytes {
        Bytes((self.size - u64::from(number) * self.homa.mss.0).min(self.homa.mss.0))
    }

    /// The packets that fill the longest round trip. So many go without a grant, and so many are kept granted.
    fn window(&self, io: &Io) -> u32 {
        let packet = Bytes(self.homa.mss.0 + HEADERS.0);
        let mut path = io.path(packet, HEADERS);
        path.base_rtt = path.base_rtt.max(io.longest_rtt(packet, HEADERS));
        path.packets().min(self.packets.into()) as u32
    }

    fn unscheduled_class(&self) -> u8 {
        TOP_CLASS
            - self
                .homa
                .cutoffs
                .partition_point(|cutoff| cutoff.0 < self.size) as u8
    }

    fn scheduled_classes(&self) -> usize {
        usize::from(TOP_CLASS) - self.homa.cutoffs.len()
    }
}

impl Transport for Homa {
    fn open(&self, flow: &Flow, end: End, _: Stream) -> Box<dyn AnyEndpoint> {
        let size = flow.size.map_or(u64::MAX, |size| size.0);
        let packets = size.div_ceil(self.mss.0).try_into().unwrap_or(u32::MAX);
        let message = Message {
            homa: self.clone(),
            size,
            packets,
        };
        match end {
            End::Sender => Box::new(sender::Sender::new(message, flow.stop)),
            End::Receiver => Box::new(receiver::Receiver::new(message)),
        }
    }

    fn framing(&self) -> Option<Framing> {
        Some(Framing {
            payload: self.mss,
            headers: HEADERS,
        })
    }

    fn demands(&self) -> Demands {
        Demands {
            packet_classes: u8::MAX,
            line_rate: true,
            ..Demands::up_to(Bytes(self.mss.0 + HEADERS.0))
        }
    }

    fn answer_late(&self, _: &Flow, _: &Packet, io: &mut Io) {
        send_control(HomaHeader::Done, io);
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            (1..=65_000).contains(&self.mss.0),
            "mss",
            "be from 1B to 65000B",
        )?;
        Invalid::unless(
            self.cutoffs.len() < 7 && self.cutoffs.is_sorted(),
            "cutoffs",
            "be at most six, in order",
        )?;
        Invalid::unless(self.timeout > Time::ZERO, "timeout", "be above zero")
    }
}

fn main() -> ExitCode {
    Cli::new().protocol::<Homa>("homa").run()
}
