//! All that a running node can see and do.

mod holding;
mod messages;
mod observations;
mod ports;
mod surroundings;
mod time;

pub use holding::Held;

use crate::events::kernel::Kernel;
use crate::model::Node;
use crate::model::state::NodeState;
use crate::random::Stream;
use std::marker::PhantomData;

/// A node's view of the simulation while it handles one event.
///
/// A misuse, such as a port that does not exist, stops the run with an error that names the node
/// and the time.
pub struct Context<'a, N: Node> {
    state: &'a mut NodeState,
    kernel: &'a mut Kernel,
    marker: PhantomData<fn(N)>,
}

impl<'a, N: Node> Context<'a, N> {
    #[inline(always)]
    pub(crate) fn new(state: &'a mut NodeState, kernel: &'a mut Kernel) -> Self {
        Self {
            state,
            kernel,
            marker: PhantomData,
        }
    }

    /// The same context, for another model that this one has as a part.
    #[inline(always)]
    pub fn for_part<P: Node<Message = N::Message>>(&mut self) -> Context<'_, P> {
        Context::new(self.state, self.kernel)
    }

    /// The node's own random stream, which depends only on the seed and the node's name.
    #[inline]
    pub fn rng(&mut self) -> &mut Stream {
        &mut self.state.stream
    }

    /// Stops the run with an error that names this node and the time.
    #[cold]
    pub fn fail(&mut self, message: impl std::fmt::Display) {
        self.kernel.fail(message.to_string());
        self.state.crash();
    }
}
