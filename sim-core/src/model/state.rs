//! What the kernel keeps for a node, beside its model.

use crate::events::event::Event;
use crate::events::kernel::Kernel;
use crate::events::timers::Timers;
use crate::messages::Envelope;
use crate::port::{Attachment, Ingress, PortLog, Ports};
use crate::random::Stream;
use crate::stats::LinkStats;
use crate::units::{NodeId, Time};
use std::collections::BTreeMap;

/// All that a node owns besides its model. It holds nothing of an engine's, so it can move.
pub(crate) struct NodeState {
    pub id: NodeId,
    pub crashed: bool,
    pub logged: bool,
    /// How often it has crashed; its messages to itself die with the life that sent them.
    pub life: u32,
    pub ports: Ports,
    pub timers: Timers,
    pub stream: Stream,
    pub attachment: Attachment,
    pub port_log: Option<Box<PortLog>>,
    pub cold: Option<Box<ColdState>>,
}

/// What few nodes have.
pub(crate) struct ColdState {
    pub clock_rate: f64,
    /// The latest instant in which it scheduled something for that same instant, and how often.
    pub immediate: (Time, u32),
    /// What had happened at each port by the end of the warm-up.
    pub baselines: Vec<LinkStats>,
    /// The signals that have come while it is down.
    pub held_signals: Vec<Event>,
    /// The packets that its model holds, by their numbers, and the next number.
    pub held_packets: BTreeMap<u64, HeldRecord>,
    pub next_held: u64,
}

/// What the kernel knows of a packet that a model holds.
pub(crate) struct HeldRecord {
    pub envelope: Envelope,
    /// The account of the shared buffer that it is on, if any.
    pub charged_to: Option<Ingress>,
}

impl HeldRecord {
    pub fn release(&self, ports: &mut Ports, kernel: &mut Kernel) {
        if let (Some(ingress), Some(buffer)) = (self.charged_to, &mut ports.buffer) {
            buffer.release_held(self.envelope.size(), ingress, &mut ports.each, kernel);
        }
    }
}

impl NodeState {
    pub fn cold(&mut self) -> &mut ColdState {
        self.cold.get_or_insert_with(|| {
            Box::new(ColdState {
                clock_rate: 1.0,
                immediate: (Time::ZERO, 0),
                baselines: Vec::new(),
                held_signals: Vec::new(),
                held_packets: BTreeMap::new(),
                next_held: 0,
            })
        })
    }

    /// The rate of its clock, unless that is true.
    #[inline]
    pub fn drift(&self) -> Option<f64> {
        self.cold
            .as_ref()
            .map(|cold| cold.clock_rate)
            .filter(|&rate| rate != 1.0)
    }

    pub fn crash(&mut self) {
        self.crashed = true;
        self.life += 1;
        self.timers.cancel_all();
    }
}
