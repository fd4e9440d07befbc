//! Packets that only pass through a node. All their ports are found first, and then they are sent, as
//! two short loops keep the processor fuller than one long one.

use crate::events::event::{Event, Kind};
use crate::events::kernel::Kernel;
use crate::events::ready_queue::{Passing, ReadyQueue, Transit};
use crate::messages::KnownKind;
use crate::model::Node;
use crate::model::state::NodeState;
use crate::units::{NodeId, Port};

#[inline(always)]
fn port_of<N: Node>(
    model: &N,
    event: &Event,
    kind: &KnownKind<N::Message>,
    node: NodeId,
    ports: usize,
) -> Option<Port> {
    if event.to != node || !event.origin.is(Kind::Link) {
        return None;
    }
    model
        .transit(event.payload.get_like(kind)?, event.time)
        .filter(|port| port.index() < ports)
}

/// Passes on the running event, which is at `place`, and those like it that follow. Says whether it did.
#[inline(always)]
pub(crate) fn pass_on<N: Node>(
    model: &N,
    place: usize,
    ready: &mut ReadyQueue,
    state: &mut NodeState,
    kernel: &mut Kernel,
) -> bool {
    let events = kernel.calendar.events();
    let id = state.id;
    let ports = state.ports.each.len();
    if !kernel.in_step.is_empty() {
        return false;
    }
    let Some(kind) = events[place].payload.known_kind() else {
        return false;
    };
    let Some(port) = port_of(model, &events[place], &kind, id, ports) else {
        return false;
    };
    ready.passing[0] = Passing {
        place: place as u32,
        port: port.0,
    };
    let mut count = 1;
    for (passing, key) in ready.passing[1..]
        .iter_mut()
        .zip(&ready.keys[ready.started..])
    {
        let Some(port) = port_of(model, &events[key.place as usize], &kind, id, ports) else {
            break;
        };
        *passing = Passing {
            place: key.place,
            port: port.0,
        };
        count += 1;
    }
    let transit = Transit {
        packets: &ready.passing[..count],
        started: &mut ready.started,
    };
    state.ports.pass_on(transit, kernel);
    kernel.note_activity();
    true
}
