//! All rounds of a ring as one transfer. No member can get far ahead of the slowest, so all go at one rate.

use super::transfer::Leg;
use crate::fluid::islands::Domain;
use crate::program::{Part, Ring, Round};
use std::collections::BTreeMap;

/// A ring's job, group, round and number.
type Key = (u32, u32, Round, u32);

/// The rings that some members have entered, with their connections and parts.
#[derive(Default)]
pub(super) struct Gathering(BTreeMap<Key, Vec<(u32, Part)>>);

impl Gathering {
    /// Returns all of a ring's parts, if this is the last.
    pub fn join(
        &mut self,
        job: u32,
        ring: Ring,
        index: u32,
        part: Part,
        domain: &Domain,
    ) -> Option<Vec<(u32, Part)>> {
        let (group, round) = part.round()?;
        let width = domain.plan.groups[job as usize]
            .job
            .as_ref()?
            .library
            .connections;
        let count = (ring.members * width) as usize;
        let key = (job, group, round, ring.number);
        let parts = self
            .0
            .entry(key)
            .or_insert_with(|| Vec::with_capacity(count));
        parts.push((index, part));
        (parts.len() == count).then(|| self.0.remove(&key))?
    }
}

/// The rate that latency allows: each round waits for the one before, on the next leg round the ring.
pub(super) fn ceiling(ring: Ring, legs: &[Leg]) -> f64 {
    let count = legs.len() as f64;
    let width = count / f64::from(ring.members);
    let mut work = 0.0;
    let mut sending_s = 0.0;
    let mut delay_s = 0.0;
    for leg in legs {
        let own = leg.path.work(leg.message.size);
        work += own / count;
        sending_s += width * own / leg.path.rate_in_a_ring() / count;
        delay_s += leg.path.delay_s(leg.message.size) / count;
    }
    // The last round's delay follows the transfer.
    work / (sending_s + delay_s * (1.0 - 1.0 / f64::from(ring.rounds)))
}
