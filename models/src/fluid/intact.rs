//! The network without any failure or change, against which streams have their stretch.

use crate::host::flow::Flow;
use crate::routing::{Map, Routes};
use paceline_core::random::mix;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

const UNKNOWN: u64 = u64::MAX;

#[derive(Clone)]
pub(super) struct Intact {
    pub map: Arc<Map>,
    pub routes: Arc<dyn Routes>,
    pub latencies: Arc<KnownLatencies>,
}

/// Each stream's latency in the intact network, once it has been found. Runs that differ only in their events may share a clone.
#[derive(Clone, Default)]
pub struct IntactLatencies(Arc<OnceLock<(u64, Arc<KnownLatencies>)>>);

pub(super) struct KnownLatencies(Box<[AtomicU64]>);

impl IntactLatencies {
    /// A type of traffic may choose its flows by the events, and those of another run are then of no use.
    pub(super) fn of(&self, flows: &[Flow]) -> Arc<KnownLatencies> {
        let ends = |flow: &Flow| u64::from(flow.from.0) << 32 | u64::from(flow.to.0);
        let digest = flows
            .iter()
            .fold(0, |digest, flow| mix(digest ^ ends(flow)));
        let unknown = || {
            Arc::new(KnownLatencies(
                flows.iter().map(|_| UNKNOWN.into()).collect(),
            ))
        };
        match self.0.get_or_init(|| (digest, unknown())) {
            (first, known) if *first == digest => known.clone(),
            _ => unknown(),
        }
    }
}

impl KnownLatencies {
    #[inline]
    pub fn get(&self, flow: u32) -> Option<f64> {
        let bits = self.0[flow as usize].load(Ordering::Relaxed);
        (bits != UNKNOWN).then(|| f64::from_bits(bits))
    }

    pub fn set(&self, flow: u32, latency_s: f64) {
        self.0[flow as usize].store(latency_s.to_bits(), Ordering::Relaxed);
    }
}
