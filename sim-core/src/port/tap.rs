//! The probes on one port.

use crate::events::event::{Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::network::Probe;
use crate::stats::{Entry, Record};
use crate::units::Time;

struct Attached {
    id: u32,
    probe: Probe,
    /// Whether its next sample is an event already. An idle port has none, so it keeps no run going.
    armed: bool,
}

pub(crate) struct Tap(Vec<Attached>);

impl Tap {
    pub fn new(probes: &[(u32, Probe)]) -> Option<Box<Self>> {
        let attach = |(id, probe): &(u32, Probe)| Attached {
            id: *id,
            probe: probe.clone(),
            armed: false,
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

    /// Writes that a packet leaves, or that it is dropped for a cause.
    #[inline(never)]
    pub fn see(
        &self,
        time: Time,
        envelope: Envelope,
        payload: &Payload,
        dropped: Option<&'static str>,
        kernel: &mut Kernel,
    ) {
        let Some(message) = payload.as_any().filter(|_| time < kernel.end) else {
            return;
        };
        for Attached { id, probe, .. } in &self.0 {
            let Probe::Packets(describe) = probe else {
                continue;
            };
            if let Some(description) = describe(message, envelope) {
                let entry = Entry::Packet {
                    probe: *id,
                    envelope,
                    dropped: dropped.map(Into::into),
                    description,
                };
                kernel.records.push(Record {
                    time,
                    node: kernel.node,
                    entry,
                });
            }
        }
    }
}
