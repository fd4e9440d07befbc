//! The readings from which series of goodput and utilization are made.

use super::islands::Domain;
use super::ports::Ports;
use crate::host::flow::Gauge;
use paceline_core::network::Direction;
use paceline_core::units::Time;

/// The gauge of a reading whose value is the picoseconds for which a link has been busy.
pub const LINK_BUSY: u8 = 7;

/// What solvers read, besides the flows that are watched.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// They read at each multiple of each of these.
    pub intervals: Vec<Time>,
    /// The links to read, each with the subject of its readings.
    pub links: Vec<(Direction, u32)>,
}

pub(super) struct Reading {
    pub gauge: u8,
    pub subject: u32,
    pub value: u64,
}

struct WatchedLink {
    port: u32,
    subject: u32,
    /// Its busy time in the warm-up, and in all when it was last read.
    unmeasured_s: f64,
    read: Time,
}

#[derive(Default)]
pub(super) struct Sampler {
    intervals: Vec<Time>,
    links: Vec<WatchedLink>,
    /// The numbers of the watched flows that may deliver more, with what they have been said to have delivered.
    flows: std::collections::BTreeMap<u32, u64>,
    latest: Time,
    /// Whether anything may have been sent since the last readings.
    pub has_news: bool,
    pub readings: Vec<Reading>,
}

impl Sampler {
    pub fn new(domain: &Domain) -> Self {
        let watched = |&(direction, subject): &(Direction, u32)| {
            domain.has(direction).then(|| WatchedLink {
                port: domain.port(direction),
                subject,
                unmeasured_s: 0.0,
                read: Time::ZERO,
            })
        };
        Self {
            intervals: domain.sampling.intervals.clone(),
            links: domain.sampling.links.iter().filter_map(watched).collect(),
            ..Self::default()
        }
    }

    /// A flow is given something to send, having delivered so much.
    pub fn watch(&mut self, number: u32, domain: &Domain, delivered: impl FnOnce() -> f64) {
        let gauges = domain.plan.gauges.get(number as usize);
        if gauges.is_some_and(|gauges| gauges >> Gauge::Delivered as u8 & 1 != 0) {
            self.flows
                .entry(number)
                .or_insert_with(|| delivered().round() as u64);
        }
    }

    /// The first tick from a time on, unless there is nothing to read.
    pub fn next_due(&self, now: Time) -> Time {
        if self.flows.is_empty() && (self.links.is_empty() || !self.has_news) {
            return Time::NEVER;
        }
        let from = now.max(self.latest.saturating_add(Time::TICK)).as_picos();
        let tick = |every: &Time| from.checked_next_multiple_of(every.as_picos());
        self.intervals
            .iter()
            .filter_map(tick)
            .min()
            .map_or(Time::NEVER, Time::from_picos)
    }

    /// `delivered` gives a flow's payload, and whether more may come.
    pub fn read(&mut self, now: Time, ports: &Ports, delivered: impl Fn(u32) -> (f64, bool)) {
        self.latest = now;
        self.has_news = false;
        for link in &mut self.links {
            let busy = Time::from_secs_f64(link.unmeasured_s + ports.load(link.port, now).busy_s);
            if std::mem::replace(&mut link.read, busy) != busy {
                self.readings.push(Reading {
                    gauge: LINK_BUSY,
                    subject: link.subject,
                    value: busy.as_picos(),
                });
            }
        }
        self.flows.retain(|&number, told| {
            let (all, has_more) = delivered(number);
            let more = (all.round() as u64).saturating_sub(*told);
            *told += more;
            self.readings.push(Reading {
                gauge: Gauge::Delivered as u8,
                subject: number,
                value: more,
            });
            has_more
        });
    }

    /// All has just been read, and the accounts are about to begin again.
    pub fn end_warmup(&mut self, now: Time, ports: &Ports) {
        for link in &mut self.links {
            link.unmeasured_s = ports.load(link.port, now).busy_s;
        }
        for told in self.flows.values_mut() {
            *told = 0;
        }
    }
}
