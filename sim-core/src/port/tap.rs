//! The probes on one port.

use crate::events::event::{Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::network::Probe;
use crate::stats::{Entry, Passage, Record};
use crate::units::{Port, Time};
use std::cell::Cell;

struct Attached {
    id: u32,
    probe: Probe,
    /// Whether its next sample is an event already. An idle port has none, so it keeps no run going.
    armed: bool,
    /// How many of the packets that it follows are waiting.
    waiting: Cell<u32>,
}

pub(crate) struct Tap(Vec<Attached>);

impl Tap {
    pub fn new(probes: &[(u32, Probe)]) -> Option<Box<Self>> {
        let attach = |(id, probe): &(u32, Probe)| Attached {
            id: *id,
            probe: probe.clone(),
            armed: false,
            waiting: Cell::new(0),
        };
        (!probes.is_empty()).then(|| Box::new(Self(probes.iter().map(attach).collect())))
    }

    /// Makes sure that a sample follows.
    pub fn arm(&mut self, port: u32, kernel: &mut Kernel) {
        for attached in self.0.iter_mut().filter(|attached| !attached.armed) {
            if let Probe::Samples(every) = attached.probe {
                attached.armed = true;
                let time =
                    (every * (kernel.now.as_picos() / every.as_picos())).saturating_add(every);
                kernel.schedule_own(
                    time,
                    Origin::new(Kind::Sample, port),
                    Envelope::of_own(attached.id, 0),
                );
            }
        }
    }

    pub fn disarm(&mut self, probe: u32) {
        for attached in self.0.iter_mut().filter(|attached| attached.id == probe) {
            attached.armed = false;
        }
    }

    /// Writes that a packet takes a step; `cause` is that of a drop or a loss.
    #[inline(never)]
    pub fn see(
        &self,
        time: Time,
        (envelope, payload): (Envelope, &Payload),
        passage: Passage,
        cause: Option<&'static str>,
        kernel: &mut Kernel,
    ) {
        let Some(message) = payload.as_any() else {
            return;
        };
        for attached in &self.0 {
            let probe = attached.id;
            let entry =
                match &attached.probe {
                    Probe::Packets(describe) if passage != Passage::Arrives => {
                        describe(message, envelope).map(|description| Entry::Packet {
                            probe,
                            envelope,
                            dropped: cause.map(Into::into),
                            description,
                        })
                    }
                    Probe::Waits(choose) => attached
                        .follow(passage, choose(message, envelope))
                        .map(|passage| Entry::Passage {
                            probe,
                            envelope,
                            passage,
                        }),
                    _ => None,
                };
            write(time, entry, kernel);
        }
    }

    /// Writes that the peer pauses a class, or lets it go on.
    pub fn see_pause(&self, class: u8, is_paused: bool, kernel: &mut Kernel) {
        for Attached { id, probe, .. } in &self.0 {
            let is_wanted = matches!(probe, Probe::Pauses | Probe::Waits(_));
            let entry = is_wanted.then_some(Entry::Pause {
                probe: *id,
                class,
                is_paused,
            });
            write(kernel.now, entry, kernel);
        }
    }

    /// Writes that the node pauses the peer. `congested` finds the port where most of the peer's packets wait.
    pub fn see_congestion(&self, congested: impl Fn() -> Option<Port>, kernel: &mut Kernel) {
        for attached in self
            .0
            .iter()
            .filter(|attached| matches!(attached.probe, Probe::Waits(_)))
        {
            let entry = congested().map(|at| Entry::Congestion {
                probe: attached.id,
                at,
            });
            write(kernel.now, entry, kernel);
        }
    }
}

impl Attached {
    /// What there is to write of a packet's step, if anything.
    fn follow(&self, passage: Passage, is_chosen: bool) -> Option<Passage> {
        let waiting = self.waiting.get();
        if !is_chosen {
            return (passage == Passage::Leaves && waiting > 0).then_some(Passage::GoesAhead);
        }
        match passage {
            Passage::Arrives => self.waiting.set(waiting + 1),
            Passage::Leaves | Passage::IsDropped => self.waiting.set(waiting.saturating_sub(1)),
            Passage::IsLost | Passage::GoesAhead => {}
        }
        Some(passage)
    }
}

fn write(time: Time, entry: Option<Entry>, kernel: &mut Kernel) {
    let node = kernel.node;
    let entry = entry.filter(|_| time < kernel.end);
    kernel
        .records
        .extend(entry.map(|entry| Record { time, node, entry }));
}
