//! Ways to watch one direction of a link. None of them changes what is simulated.

use crate::messages::Envelope;
use crate::units::Time;
use std::any::Any;
use std::sync::Arc;

/// Describes a message, or returns `None` to leave it out.
pub type Describe = dyn Fn(&dyn Any, Envelope) -> Option<Vec<u8>> + Send + Sync;

/// Says whether a packet is to be followed.
pub type Choose = dyn Fn(&dyn Any, Envelope) -> bool + Send + Sync;

/// What to write about a port.
#[derive(Clone)]
pub enum Probe {
    /// An [`Entry::Sample`](crate::stats::Entry::Sample) at multiples of this time, but for those at which nothing has changed.
    Samples(Time),
    /// An [`Entry::Packet`](crate::stats::Entry::Packet) for each packet that leaves or is dropped.
    Packets(Arc<Describe>),
    /// An [`Entry::Pause`](crate::stats::Entry::Pause) whenever the peer pauses a class or lets it go on.
    Pauses,
    /// The same, and an [`Entry::Passage`](crate::stats::Entry::Passage) for each step of a packet that is chosen,
    /// and an [`Entry::Congestion`](crate::stats::Entry::Congestion) whenever the port's node pauses the peer.
    Waits(Arc<Choose>),
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Samples(every) => write!(f, "Samples({every})"),
            Self::Packets(_) => f.write_str("Packets"),
            Self::Pauses => f.write_str("Pauses"),
            Self::Waits(_) => f.write_str("Waits"),
        }
    }
}
