//! How a port that plans its departures becomes one that decides at dequeue, so that its link can change.
//!
//! It has already scheduled the arrivals of the packets that wait. Those are recalled, and go back into a queue.

use super::planned::Planned;
use super::{Handling, Managed, PortKind, PortState, Transmitter};
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::network::Link;
use crate::random::Stream;
use crate::units::{Amount, Time};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The handling of a packet whose departure has been planned.
pub(super) struct PlannedHandling {
    /// How many packets its port had accepted before it.
    number: u64,
    leaves_at: Time,
    handling: Handling,
}

impl Transmitter {
    /// Keeps the handling of the next packet for as long as that can be recalled.
    #[inline(never)]
    pub fn remember(&mut self, handling: Handling, leaves_at: Time, now: Time) {
        let number = self.counters.packets;
        let kept = &mut self.cold().planned_handlings;
        while kept.pop_front_if(|first| first.leaves_at < now).is_some() {}
        kept.push_back(PlannedHandling {
            number,
            leaves_at,
            handling,
        });
    }
}

/// A port's events by their time and origin. Those that are alike are in the order of sending.
struct Scheduled(BTreeMap<(Time, u32), Vec<Event>>);

impl Scheduled {
    fn new(events: Vec<Event>) -> Self {
        let mut alike = BTreeMap::<_, Vec<Event>>::new();
        for event in events {
            let key = (event.time, event.origin.0);
            alike.entry(key).or_default().push(event);
        }
        Self(alike)
    }

    fn take_latest(&mut self, time: Time, origin: Origin) -> Option<Event> {
        self.0.get_mut(&(time, origin.0))?.pop()
    }
}

/// A packet that has not left after all.
struct Recalled {
    arrival: Event,
    handling: Option<Handling>,
}

/// Takes the packets that leave at `now` or later out of the events and off the wire, the first of them first.
fn recall(
    planned: &mut Planned,
    transmitter: &mut Transmitter,
    scheduled: &mut Scheduled,
    now: Time,
) -> Vec<Recalled> {
    let mut handlings = std::mem::take(&mut transmitter.cold().planned_handlings);
    let backlog = planned.backlog_before(transmitter, now);
    let mut recalled = Vec::new();
    let mut finish = transmitter.free_at;
    for back in 1..=backlog.packets {
        let start = planned.departure(back as usize, &transmitter.counters);
        let number = transmitter.counters.packets - back;
        let kept = handlings.pop_back_if(|last| last.number == number);
        let handling = kept.map(|kept| kept.handling);
        let mut due = transmitter.due(start, finish);
        match handling {
            Some(Handling::Delayed(delay)) => {
                due = transmitter.due(start, finish.saturating_add(delay));
            }
            Some(Handling::Completion { tag, delay }) => {
                let origin = Origin::new(Kind::Completion, tag);
                scheduled.take_latest(start.saturating_add(delay), origin);
            }
            None => {}
        }
        let arrival = scheduled.take_latest(due, transmitter.arrival);
        recalled.push(Recalled {
            arrival: arrival.expect("a packet that waits has its arrival scheduled"),
            handling,
        });
        finish = start;
    }
    let mut counters = transmitter.counters;
    planned.take_off_future(transmitter, now, &mut counters);
    transmitter.counters = counters;
    transmitter.give_back(backlog, finish);
    recalled.reverse();
    recalled
}

impl PortState {
    /// Whether it has scheduled the arrival of a packet that leaves at `now` or later.
    pub fn has_planned_ahead(&mut self, now: Time) -> bool {
        match &mut self.kind {
            PortKind::Planned(planned) => {
                planned.backlog_before(&self.transmitter, now).packets > 0
            }
            _ => false,
        }
    }

    /// Makes it decide at dequeue from the kernel's time on, if it does not yet.
    ///
    /// If it has planned ahead, `events` must be all that it has scheduled. Those that still hold are returned.
    pub fn stop_planning(
        &mut self,
        link: &Arc<Link>,
        stream: impl Fn(&str) -> Stream,
        events: Vec<Event>,
        kernel: &mut Kernel,
    ) -> Vec<Event> {
        let Self { transmitter, kind } = self;
        let PortKind::Planned(planned) = kind else {
            return events;
        };
        let mut scheduled = Scheduled::new(events);
        let recalled = recall(planned, transmitter, &mut scheduled, kernel.now);
        let mut managed = Managed::new(link, stream(Managed::STREAM), None, transmitter);
        managed.longest = planned.longest;
        if transmitter.wanted && !recalled.is_empty() {
            let ready = Origin::new(Kind::Ready, transmitter.index);
            scheduled.take_latest(transmitter.free_at, ready);
            managed.room_at = Some(transmitter.free_at);
        }
        // They have their marks already.
        managed.set_ecn_threshold(Amount::Packets(u64::MAX));
        for Recalled { arrival, handling } in recalled {
            managed.put_back(arrival, handling, transmitter, kernel);
        }
        managed.set_ecn_threshold(planned.ecn_threshold());
        managed.adapt_to_step(transmitter, kernel);
        *kind = PortKind::Managed(Box::new(managed));
        scheduled.0.into_values().flatten().collect()
    }
}
