//! Transports that a NIC runs: RoCE and NDP. They number whole packets, answer each, and have no handshake.

mod answers;
mod header;
mod ndp;
mod roce;
mod roce_sender;

pub use header::{AckKind, RdmaHeader, WithTelemetry};
pub use ndp::Ndp;
pub use roce::{Recovery, Roce, RoceSettings};

use crate::host::Io;
use crate::transport::Segmentation;
use header::NDP_HEADERS;
use paceline_core::units::{Bytes, Invalid, Time, Timer};

/// The most packets between the first that is not acknowledged and the newest.
const MOST_OUTSTANDING: u64 = u16::MAX as u64;

const LOSS_TIMER: Timer = Timer(0);

/// A retransmission timeout that doubles each time that it fires without progress in between.
#[derive(Clone, Copy)]
struct Backoff {
    /// The first timeout, and the least that counts as a retry.
    first: Time,
    counted_from: Time,
    retries: u32,
    timeouts: u32,
    retried: u32,
}

impl Backoff {
    fn new(timeout: Time, retries: u32) -> Self {
        Self {
            first: timeout,
            counted_from: timeout,
            retries,
            timeouts: 0,
            retried: 0,
        }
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
    fn timeout(&self) -> Time {
        let doubled = self
            .first
            .as_picos()
            .saturating_mul(1 << self.timeouts.min(20));
        Time::from_picos(doubled)
            .min(self.counted_from * 1_024)
            .max(self.first)
    }

    #[inline]
    fn arm(&self, io: &mut Io) {
        io.set_timer_at(LOSS_TIMER, io.now().saturating_add(self.timeout()));
    }

    #[inline]
    fn reset(&mut self) {
        self.timeouts = 0;
        self.retried = 0;
    }

    #[inline]
    fn renew(&mut self, io: &mut Io) {
        self.reset();
        io.set_timer_at(LOSS_TIMER, io.now().saturating_add(self.first));
    }

    /// The timer has fired. Returns whether to try again; if not, the flow has been given up.
    fn tries_again(&mut self, io: &mut Io) -> bool {
        io.count_timeout();
        self.retried += u32::from(self.timeout() >= self.counted_from);
        self.timeouts += 1;
        if self.retried > self.retries {
            io.give_up()
        } else {
            self.arm(io)
        }
        self.retried <= self.retries
    }
}
