//! Where a port keeps the messages of the packets in its queue.

use crate::payload::Payload;
use std::num::NonZeroU64;

/// One more than a message's index.
pub(crate) struct Ticket(NonZeroU64);

#[derive(Default)]
pub(crate) struct Locker {
    payloads: Vec<Payload>,
    free: Vec<u32>,
}

impl Locker {
    #[inline(always)]
    pub fn store<M: Send + 'static>(&mut self, message: M) -> Ticket {
        let index = self.free.pop().map_or_else(|| self.grow(), |index| index as usize);
        self.payloads[index].fill(message);
        Ticket(NonZeroU64::MIN.saturating_add(index as u64))
    }

    #[inline(never)]
    fn grow(&mut self) -> usize {
        self.payloads.push(Payload::EMPTY);
        self.payloads.len() - 1
    }

    #[inline(always)]
    pub fn claim(&mut self, Ticket(number): Ticket) -> Payload {
        self.free.push(number.get() as u32 - 1);
        self.payloads[number.get() as usize - 1].detach()
    }
}
