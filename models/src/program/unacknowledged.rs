//! The messages that a rank has sent, until all their parts are acknowledged.

use paceline_core::messages::prefetch;
use std::collections::VecDeque;

/// Who hears when a message has been acknowledged.
#[derive(Clone, Copy)]
pub(super) enum Receipt {
    Operation { slot: u32 },
    Lane { group: u32, call: u32, lane: u32 },
}

#[derive(Default)]
pub(super) struct Unacknowledged {
    /// The number of the oldest, and how many parts are left of it and of each message since.
    first: u32,
    messages: VecDeque<(u32, Receipt)>,
}

impl Unacknowledged {
    /// Returns the message's number.
    pub fn add(&mut self, parts: u32, receipt: Receipt) -> u32 {
        let number = self.first.wrapping_add(self.messages.len() as u32);
        self.messages.push_back((parts, receipt));
        number
    }

    /// Returns the message's receipt, if this was its last part.
    pub fn acknowledge_part(&mut self, message: u32) -> Option<Receipt> {
        let index = message.wrapping_sub(self.first) as usize;
        let (parts, receipt) = self.messages.get_mut(index)?;
        *parts = parts.checked_sub(1)?;
        let receipt = (*parts == 0).then_some(*receipt);
        while self.messages.pop_front_if(|oldest| oldest.0 == 0).is_some() {
            self.first = self.first.wrapping_add(1);
        }
        receipt
    }

    #[inline]
    pub fn warm(&self) {
        prefetch(self.messages.as_slices().0, 0);
    }
}
