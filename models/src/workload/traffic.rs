//! Flows that belong together.

use super::{Flow, Rounds};

/// Flows whose results are reported together.
#[derive(Clone)]
pub struct Traffic {
    /// The name, from which the flows' random streams come too.
    pub name: String,
    /// The flows.
    pub flows: Vec<Flow>,
    /// What they amount to, if they are a collective. Then all that one host sends to another takes one path.
    pub rounds: Option<Rounds>,
}
