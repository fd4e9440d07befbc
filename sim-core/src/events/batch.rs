//! Messages that pass from one engine to another.

use crate::events::event::Event;
use crate::messages::prefetch;
use crate::units::Time;

/// Messages on their way from one engine to another. An emptied batch keeps its memory for reuse.
pub struct Batch {
    pub(crate) events: Vec<Event>,
    earliest: Time,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            earliest: Time::NEVER,
        }
    }
}

impl Batch {
    /// When the first of the messages is due, if there is any.
    pub fn earliest(&self) -> Option<Time> {
        (!self.events.is_empty()).then_some(self.earliest)
    }

    /// How many messages it has.
    pub fn count(&self) -> usize {
        self.events.len()
    }

    /// Moves all the messages to the end of another batch.
    ///
    /// One long copy is far quicker than writing them one by one to memory that another core has read.
    pub fn pour_into(&mut self, other: &mut Self) {
        other.earliest = other
            .earliest
            .min(std::mem::replace(&mut self.earliest, Time::NEVER));
        other.events.append(&mut self.events);
    }

    pub(crate) fn drain(&mut self) -> std::vec::Drain<'_, Event> {
        self.earliest = Time::NEVER;
        self.events.drain(..)
    }

    #[inline(always)]
    pub(crate) fn reserve(&mut self, time: Time) -> &mut Event {
        self.earliest = self.earliest.min(time);
        let place = self.events.len();
        self.events.push(Event::empty());
        prefetch(&self.events, place + 4);
        &mut self.events[place]
    }
}
