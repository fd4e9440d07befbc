//! Applications: users' programs on a built-in host, whose messages cross the simulated network.

mod connections;
mod context;

pub use context::AppContext;

use crate::cc::Cubic;
use crate::host::Host;
use crate::host::hosted_app::{AppEvent, HostedApp};
use crate::transport::Tcp;
use crate::transport::tcp::{Inbox, Notice};
use connections::Connections;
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

impl Host {
    /// The same host, running an application.
    pub fn with_app(mut self, app: impl App) -> Self {
        let connections = Connections::new(app.tcp());
        self.app = Some(Box::new(Running { app, connections }));
        self
    }

    /// The host's application, if it has one and that is an `A`.
    pub fn app<A: App>(&self) -> Option<&A> {
        let running: &Running<A> = (self.app.as_deref()? as &dyn Any).downcast_ref()?;
        Some(&running.app)
    }
}

struct Running<A> {
    app: A,
    connections: Connections,
}

fn tell<A: App>(app: &mut A, notice: Notice, cx: &mut AppContext<A>) {
    match notice {
        Notice::Broken(peer) => app.on_broken(peer, cx),
        Notice::Message(from, parcel) => match parcel.open() {
            Ok(message) => app.on_message(from, message, cx),
            Err(why) => {
                let message = format!("it cannot read a message from {}: {why}", cx.name_of(from));
                cx.fail(message);
            }
        },
    }
}

impl<A: App> HostedApp for Running<A> {
    fn handle(&mut self, event: AppEvent, host: &mut Host, cx: &mut Context<Host>) {
        let cx = &mut AppContext::new(host, &mut self.connections, cx);
        match event {
            AppEvent::Start => self.app.on_start(cx),
            AppEvent::Timer(timer) => self.app.on_timer(timer, cx),
            AppEvent::Packet(packet) => {
                if let Some(notice) = cx.connections.receive(packet, cx.host, cx.cx) {
                    tell(&mut self.app, notice, cx);
                }
            }
            AppEvent::SocketTimer => {}
        }
        while let Some(notice) = cx.host.shared::<Inbox>().and_then(Inbox::pop_front) {
            tell(&mut self.app, notice, cx);
        }
    }

    fn succeed(&mut self, crashed: Box<dyn HostedApp>) -> usize {
        let Ok(crashed) = (crashed as Box<dyn Any>).downcast::<Self>() else {
            return 0;
        };
        self.app.recover(crashed.app);
        self.connections.succeed(&crashed.connections)
    }

    fn ends(&self) -> bool {
        self.app.ends()
    }
}
