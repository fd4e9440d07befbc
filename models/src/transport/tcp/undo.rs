//! Whether a reduction of the window was needless, as when packets were only late (RFC 3522, 3708 and 5682).

use crate::cc::Window;

/// The window from before a reduction for loss, and the evidence since.
pub(super) struct Undo {
    size: u64,
    threshold: u64,
    /// The first segment that was not acknowledged then.
    first: u64,
    /// Transmissions that were taken for lost, and first copies that have arrived all the same.
    pub lost: u64,
    pub late: u64,
    /// Retransmissions, and those of them that the receiver did not need.
    resent: u64,
    duplicates: u64,
    /// Once this segment is acknowledged, every retransmission has been answered.
    answered_by: u64,
}

impl Undo {
    pub fn new(window: &Window, first: u64) -> Self {
        Self {
            size: window.size,
            threshold: window.threshold,
            first,
            lost: 0,
            late: 0,
            resent: 0,
            duplicates: 0,
            answered_by: first,
        }
    }

    /// A segment is sent again, while `next` is the number of the next new one.
    pub fn on_resend(&mut self, next: u64) {
        self.resent += 1;
        self.answered_by = next;
    }

    pub fn may_fall_due(&self, first: u64, is_recovering: bool) -> bool {
        is_recovering || first <= self.answered_by
    }

    pub fn on_duplicate(&mut self, number: u64) {
        self.duplicates += u64::from(number >= self.first && self.duplicates < self.resent);
    }

    /// Whether all that was taken for lost is known to have arrived.
    pub fn is_due(&self) -> bool {
        self.lost > 0 && self.late.max(self.duplicates) >= self.lost
    }

    pub fn restore(&self, window: &mut Window) {
        window.size = window.size.max(self.size);
        window.threshold = window.threshold.max(self.threshold);
    }
}
