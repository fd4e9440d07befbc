//! State that all the endpoints of a host share, and how one of them calls on another.

use super::stack::Stack;
use super::{Host, Io};
use paceline_core::model::Context;

/// Names an endpoint among those of its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId(u32);

impl Stack {
    pub fn shared<T: Default + Send + 'static>(&mut self) -> &mut T {
        let states = &mut self.cold().shared;
        let index = states
            .iter()
            .position(|state| state.is::<T>())
            .unwrap_or_else(|| {
                states.push(Box::<T>::default());
                states.len() - 1
            });
        states[index]
            .downcast_mut()
            .expect("it was found by its type")
    }
}

impl Io<'_, '_> {
    /// The host's one value of this type, which all its endpoints share. Like them, it outlives a crash.
    pub fn shared<T: Default + Send + 'static>(&mut self) -> &mut T {
        self.stack.shared()
    }

    /// This endpoint.
    #[inline]
    pub fn socket(&self) -> SocketId {
        SocketId(self.binding.socket)
    }

    /// Has an endpoint's `on_wake` called as soon as the present call returns, unless it has closed.
    pub fn wake(&mut self, socket: SocketId) {
        self.stack.cold().woken.push_back(socket.0);
        self.binding.has_news = true;
    }
}

/// More wakes than this in a row are taken for an endless loop.
const MOST_WAKES: u32 = 5_000_000;

impl Host {
    /// Calls the endpoints that have been woken, and those that they wake in turn.
    pub(super) fn wake_sockets(&mut self, cx: &mut Context<Self>) {
        for _ in 0..MOST_WAKES {
            let cold = self.stack.as_mut().and_then(|stack| stack.cold.as_mut());
            let Some(socket) = cold.and_then(|cold| cold.woken.pop_front()) else {
                return;
            };
            if self.call(socket, cx, |endpoint, io| endpoint.wake(io)) {
                self.take_news(socket, cx);
            }
        }
        cx.fail(format!(
            "its endpoints are in a loop: they woke each other {MOST_WAKES} times"
        ));
    }
}
