//! Transports that a NIC runs: RoCE and NDP. They number whole packets, answer each, and have no handshake.

mod ndp;
mod outstanding;
mod receiver;
mod roce;
mod roce_sender;

pub use ndp::Ndp;
pub use roce::{Recovery, Roce, RoceSettings};

use crate::{Flow, Framing, Io};
use paceline_core::{Bytes, Invalid, Time};

/// The most packets between the first that is not acknowledged and the newest.
const MOST_OUTSTANDING: u64 = u16::MAX as u64;

/// The size of a packet that NDP has trimmed, and of its other packets without payload.
pub(crate) const NDP_HEADERS: Bytes = Bytes(64);

const LOSS_TIMER: u8 = 0;

/// A flow's bytes as packets.
#[derive(Clone, Copy)]
struct Cutting {
    framing: Framing,
    size: u64,
    packets: u64,
}

impl Cutting {
    fn new(flow: &Flow, framing: Framing) -> Self {
        let size = flow.size.map_or(u64::MAX, |size| size.0);
        Self { framing, size, packets: size.div_ceil(framing.payload.0) }
    }

    /// The payload of all packets before a number.
    #[inline]
    fn bytes_before(&self, number: u64) -> u64 {
        number.saturating_mul(self.framing.payload.0).min(self.size)
    }

    #[inline]
    fn wire_size(&self, number: u64) -> Bytes {
        Bytes(self.bytes_before(number + 1) - self.bytes_before(number) + self.framing.headers.0)
    }
}

/// A retransmission timeout that doubles each time that it fires without progress in between.
#[derive(Clone, Copy)]
struct Patience {
    timeout: Time,
    retries: u32,
    timeouts: u32,
}

impl Patience {
    fn new(timeout: Time, retries: u32) -> Self {
        Self { timeout, retries, timeouts: 0 }
    }

    fn check(mss: Bytes, timeout: Time, retries: u32) -> Result<(), Invalid> {
        Invalid::unless((1..=65_000).contains(&mss.0), "mss", "be from 1B to 65000B")?;
        Invalid::unless(
            timeout > Time::ZERO && timeout <= Time::from_secs(60),
            "timeout",
            "be above zero and at most 60s",
        )?;
        Invalid::unless(retries <= 1_000, "retries", "be at most 1000")
    }

    #[inline]
    fn arm(&self, io: &mut Io) {
        io.set_timer(LOSS_TIMER, io.now() + self.timeout * (1 << self.timeouts.min(10)));
    }

    #[inline]
    fn renew(&mut self, io: &mut Io) {
        self.timeouts = 0;
        self.arm(io);
    }

    /// The timer has fired. Returns whether to try again; if not, the flow has been given up.
    fn tries_again(&mut self, io: &mut Io) -> bool {
        self.timeouts += 1;
        if self.timeouts > self.retries {
            io.give_up()
        } else {
            self.arm(io)
        }
        self.timeouts <= self.retries
    }
}
