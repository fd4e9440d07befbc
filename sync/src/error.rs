//! Why a run has no results.

use paceline_core::events::{Failure, LateMessage, Unsendable};

/// Why a run has no results.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// A model failed or panicked; of several failures, this is the earliest.
    #[error(transparent)]
    Model(#[from] Failure),
    /// Causal order was broken.
    #[error(transparent)]
    Late(#[from] LateMessage),
    /// The network has no duration, and this node's model does not say that it ends.
    #[error("the run needs a duration, as the model of node {0} may go on for ever")]
    Endless(String),
    /// The system would not start a thread.
    #[error("cannot start an engine's thread: {0}")]
    Thread(#[from] std::io::Error),
    /// A message cannot pass between ranks.
    #[error(transparent)]
    Unsendable(#[from] Unsendable),
    /// One of several ranks could not go on.
    #[error("rank {0}: {1}")]
    Rank(usize, String),
    /// What the run records cannot be written.
    #[error("cannot write what the run records: {0}")]
    Recording(std::io::Error),
}
