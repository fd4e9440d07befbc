//! Queue disciplines besides the plain [`Fifo`](paceline_core::network::Fifo).

mod codel;
mod drr;
mod fq_codel;
mod list;
mod pie;
mod priority;
mod red;
mod token_bucket;

pub use codel::{CoDel, CoDelSettings};
pub use drr::{Drr, Sharing};
pub use fq_codel::{FqCoDel, Scheduler};
pub use pie::Pie;
pub use priority::Priority;
pub use red::Red;
pub use token_bucket::TokenBucket;

use paceline_core::network::{Frame, QueueContext};
use paceline_core::units::{Amount, Bytes, Invalid};

const DEFAULT_LIMIT: Amount = paceline_core::network::Fifo::DEFAULT_LIMIT;
/// The cause under which a packet is counted that a queue drops before it is full.
const EARLY_DROP: &str = "early_drop";

/// Signals congestion by a mark if `ecn` allows and the sender would notice, and otherwise by a drop.
fn mark_or_drop(mut frame: Frame, ecn: bool, cx: &mut QueueContext) -> Option<Frame> {
    if ecn && cx.mark(&mut frame) {
        return Some(frame);
    }
    cx.drop(frame, EARLY_DROP);
    None
}

fn check_quantum(quantum: Bytes) -> Result<(), Invalid> {
    Invalid::unless(
        (64..=1 << 30).contains(&quantum.0),
        "quantum",
        "be from 64B to 1GiB",
    )
}
