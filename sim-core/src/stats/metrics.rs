//! What an engine counts. Each engine keeps its own, without locks, and they merge exactly at the end.

use crate::stats::Distribution;
use crate::units::{Bytes, Rate, Time};
use std::collections::BTreeMap;

/// A value that can be recorded. Its unit becomes the ending of the metric's name.
pub trait Sample {
    /// What is added to the metric's name, such as `_s`.
    const SUFFIX: &'static str = "";

    /// The value in that unit.
    fn value(self) -> f64;
}

macro_rules! samples {
    ($($kind:ty: $suffix:literal, $value:expr;)*) => {$(
        impl Sample for $kind {
            const SUFFIX: &'static str = $suffix;

            #[inline]
            fn value(self) -> f64 {
                $value(self)
            }
        }
    )*};
}

samples! {
    Time: "_s", Time::as_secs_f64;
    Bytes: "_bytes", |bytes: Bytes| bytes.0 as f64;
    Rate: "_bps", |rate: Rate| rate.as_bps() as f64;
    f64: "", f64::from;
    i32: "", f64::from;
    u32: "", f64::from;
    i64: "", |number| number as f64;
    u64: "", |number| number as f64;
    usize: "", |number| number as f64;
}

/// A distribution that was set aside before the run with [`Network::distribution`](crate::model::Network::distribution).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DistributionId(pub(crate) u32);

/// The name of a metric, and the ending that its unit adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub &'static str, pub &'static str);

impl Label {
    pub fn full(self) -> String {
        let Self(name, suffix) = self;
        format!("{}{suffix}", name.strip_suffix(suffix).unwrap_or(name))
    }
}

/// Values under literal names, which are found by address so that no text is compared.
pub(crate) struct Labelled<T>(Vec<(Label, T)>);

impl<T> Default for Labelled<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Default> Labelled<T> {
    #[inline]
    pub fn entry(&mut self, label: Label) -> &mut T {
        let known = self.0.iter().position(|(other, _)| {
            std::ptr::eq(other.0, label.0) && other.1.len() == label.1.len()
        });
        let index = known.unwrap_or_else(|| {
            self.0.push((label, T::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    fn merge_into(&self, total: &mut BTreeMap<String, T>, merge: impl Fn(&mut T, &T)) {
        for (label, value) in &self.0 {
            merge(total.entry(label.full()).or_default(), value);
        }
    }
}

/// The fate of packets, over the whole run.
#[derive(Default)]
pub(crate) struct Tally {
    pub sent: u64,
    pub delivered: u64,
    /// Hops that no port's counters hold.
    pub hops: u64,
    /// Packets that will arrive only after the end, and so are not kept.
    pub beyond_end: u64,
    drops: Labelled<u64>,
    pub flow_drops: BTreeMap<u32, u64>,
}

impl Tally {
    #[inline(never)]
    pub fn drop(&mut self, cause: &'static str) {
        *self.drops.entry(Label(cause, "")) += 1;
    }

    pub fn merge_drops_into(&self, total: &mut BTreeMap<String, u64>) {
        self.drops.merge_into(total, |total, count| *total += count);
    }
}

/// What models have recorded on one engine since the warm-up.
#[derive(Default)]
pub(crate) struct Recorded {
    pub counters: Labelled<u64>,
    pub distributions: Labelled<Distribution>,
    pub series: Labelled<Distribution>,
    pub reserved: Vec<Distribution>,
}

/// What models recorded after the warm-up, over all nodes.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Metrics {
    /// Totals from [`Context::count`](crate::model::Context::count).
    pub counters: BTreeMap<String, u64>,
    /// Samples from [`Context::record`](crate::model::Context::record).
    pub distributions: BTreeMap<String, Distribution>,
    /// The values of the points from [`Context::plot`](crate::model::Context::plot).
    pub series: BTreeMap<String, Distribution>,
    reserved: Vec<Distribution>,
}

impl Metrics {
    /// A distribution that was set aside before the run.
    pub fn reserved(&self, id: DistributionId) -> &Distribution {
        &self.reserved[id.0 as usize]
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for (name, count) in &other.counters {
            let total = self.counters.entry(name.clone()).or_default();
            *total = total.saturating_add(*count);
        }
        for (own, other) in [
            (&mut self.distributions, &other.distributions),
            (&mut self.series, &other.series),
        ] {
            for (name, samples) in other.iter() {
                own.entry(name.clone()).or_default().merge(samples);
            }
        }
        self.reserved
            .resize_with(other.reserved.len(), Distribution::default);
        for (total, part) in self.reserved.iter_mut().zip(&other.reserved) {
            total.merge(part);
        }
    }
}

impl Recorded {
    pub fn metrics(&self) -> Metrics {
        let mut metrics = Metrics {
            reserved: self.reserved.clone(),
            ..Metrics::default()
        };
        self.counters
            .merge_into(&mut metrics.counters, |total, count| {
                *total = total.saturating_add(*count)
            });
        self.distributions
            .merge_into(&mut metrics.distributions, Distribution::merge);
        self.series
            .merge_into(&mut metrics.series, Distribution::merge);
        metrics
    }
}
