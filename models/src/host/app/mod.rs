//! Applications: users' programs on a built-in host, whose messages cross the simulated network.

mod context;

use crate::ip::Parcel;
pub use context::AppContext;

use crate::cc::Cubic;
use crate::host::Host;
use crate::transport::Tcp;
use paceline_core::model::Context;
use paceline_core::units::{Invalid, NodeId, Timer};
use serde::{Serialize, de::DeserializeOwned};
use std::any::Any;

/// A program on a host, which can send datagrams and reliable messages to the program on any other.
pub trait App: Send + Sized + 'static {
    /// What it sends and receives. Programs that talk to each other share one type.
    type Message: Serialize + DeserializeOwned;

    /// The run begins, or the host has restarted.
    fn on_start(&mut self, _cx: &mut AppContext<Self>) {}

    /// A datagram or a reliable message has arrived.
    fn on_message(&mut self, from: NodeId, message: Self::Message, cx: &mut AppContext<Self>);

    /// A timer fires.
    fn on_timer(&mut self, _timer: Timer, _cx: &mut AppContext<Self>) {}

    /// The connection to a peer has broken, as the peer has restarted or stays silent.
    ///
    /// The latest reliable messages may be lost. The next one opens a new connection.
    fn on_broken(&mut self, _peer: NodeId, _cx: &mut AppContext<Self>) {}

    /// The host restarts, and `self` is a new program. Whatever is taken from `crashed` is durable.
    fn recover(&mut self, _crashed: Self) {}

    /// The TCP that carries its reliable messages; by default CUBIC with the default settings.
    fn tcp(&self) -> Tcp {
        Tcp::new(Cubic::default())
    }

    /// Whether it stops setting timers and sending by itself, so that a run needs no duration.
    fn ends(&self) -> bool {
        false
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// Something that a host has to tell its application.
pub(crate) enum Notice {
    Start,
    Timer(Timer),
    Message(NodeId, std::sync::Arc<Parcel>),
    Broken(NodeId),
}

pub(crate) trait AnyApp: Any + Send {
    fn notify(&mut self, notice: Notice, host: &mut Host, cx: &mut Context<Host>);
    fn succeed(&mut self, crashed: Box<dyn AnyApp>);
    fn ends(&self) -> bool;
}

impl<A: App> AnyApp for A {
    fn notify(&mut self, notice: Notice, host: &mut Host, cx: &mut Context<Host>) {
        let cx = &mut AppContext::new(host, cx);
        match notice {
            Notice::Start => self.on_start(cx),
            Notice::Timer(timer) => self.on_timer(timer, cx),
            Notice::Broken(peer) => self.on_broken(peer, cx),
            Notice::Message(from, parcel) => match parcel.open() {
                Ok(message) => self.on_message(from, message, cx),
                Err(why) => {
                    let message =
                        format!("it cannot read a message from {}: {why}", cx.name_of(from));
                    cx.fail(message);
                }
            },
        }
    }

    fn succeed(&mut self, crashed: Box<dyn AnyApp>) {
        if let Ok(crashed) = (crashed as Box<dyn Any>).downcast() {
            self.recover(*crashed);
        }
    }

    fn ends(&self) -> bool {
        App::ends(self)
    }
}
