//! The node that simulates an island.

use super::Accounts;
use super::islands::{Domain, Island};
use super::max_min::Reach;
use super::ports::Ports;
use super::sampling::Sampler;
use super::streams::Streams;
use super::transfers::{Surroundings, Transfers};
use crate::host::Notice;
use crate::ip::Packet;
use paceline_core::model::{Context, Node};
use paceline_core::units::{Time, Timer};

const TIMER: Timer = Timer(0);
/// A notice takes a tick to come, and the rates wait another for all that come with it. Answers make up for both.
const LAG: Time = Time::from_picos(2);

/// While changes reach so many other flows, each may wait for more, for this share of its own transfer's time.
const WIDE_REACH: usize = 200;
const PATIENCE: f64 = 0.002;

/// What a wide change does beyond its neighbours is worked out after so many link latencies, or about two round trips.
const SPREADING_LATENCIES: u64 = 25;

/// Acknowledgements, classes and losses change the room at ports, so the rates are worked out in rounds.
const UNDAMPED_ROUNDS: u32 = 20;
const MOST_ROUNDS: u32 = 200;

pub(crate) struct Solver {
    domain: Domain,
    /// It is there until the start.
    island: Option<Island>,
    state: Option<Box<State>>,
    /// It is filled at the end.
    pub accounts: Accounts,
}

struct State {
    ports: Ports,
    transfers: Transfers,
    streams: Streams,
    sampler: Sampler,
    /// When the rates are next worked out, and the end of the warm-up if that is to come.
    rates_due: Time,
    warmup: Time,
    /// When that is next done everywhere, and how long after a wide change.
    spreading_due: Time,
    spreading_time: Time,
    /// How many transfers have been written since that was last done, and how many others it then reached.
    written: usize,
    reach: usize,
    worked_on: Vec<u32>,
}

impl Solver {
    pub(super) fn new(domain: Domain, island: Island) -> Self {
        Self {
            domain,
            island: Some(island),
            state: None,
            accounts: Accounts::default(),
        }
    }
}

impl State {
    fn delivered(&self, number: u32, domain: &Domain, now: Time) -> (f64, bool) {
        delivered(&self.transfers, &self.streams, number, domain, now)
    }

    fn read(&mut self, domain: &Domain, now: Time) {
        self.streams.book(now);
        let of = |number| delivered(&self.transfers, &self.streams, number, domain, now);
        self.sampler.read(now, &self.ports, of);
    }

    /// Does all that is due. Links that have changed while nothing was sent are caught up with here.
    fn run_due(&mut self, domain: &Domain, now: Time) {
        if self.sampler.next_due(now) == now {
            self.read(domain, now);
        }
        if self.warmup <= now {
            self.read(domain, now);
            self.sampler.end_warmup(now, &self.ports);
            self.ports.forget_loads(now);
            self.transfers.end_warmup(now);
            self.streams.end_warmup(now);
            self.warmup = Time::NEVER;
        }
        if self.ports.next_change() <= now {
            self.ports.apply_changes(now, &domain.plan.map);
            self.rates_due = now;
        }
        let ports = &mut self.ports;
        self.transfers
            .run_due(&mut Surroundings { domain, ports, now });
        self.streams.run_due(now, domain, |number| {
            self.sampler.watch(number, domain, || 0.0)
        });
        self.plan_rates(now);
        if self.rates_due.min(self.spreading_due) <= now {
            self.work_out_rates(domain, now);
        }
        self.ports.meter(now);
    }

    fn plan_rates(&mut self, soonest: Time) {
        if let Some(seconds) = self.transfers.shortest_change_s.take() {
            let patience = if self.reach >= WIDE_REACH {
                PATIENCE
            } else {
                0.0
            };
            let latest = soonest.saturating_add(Time::from_secs_f64(patience * seconds));
            self.rates_due = self.rates_due.min(latest);
        }
        if self.streams.has_changed() {
            self.rates_due = self.rates_due.min(soonest);
        }
    }

    fn work_out_rates(&mut self, domain: &Domain, now: Time) {
        self.rates_due = Time::NEVER;
        self.streams.reroute(now, domain, &mut self.ports);
        let mut extent = Reach::Nearby;
        if self.spreading_due <= now {
            self.spreading_due = Time::NEVER;
            self.ports.max_min.take_up_postponed();
            extent = Reach::Everywhere;
        }
        let mut reach = 0;
        for round in 0..MOST_ROUNDS {
            if self.ports.share_out(round >= UNDAMPED_ROUNDS) {
                self.streams.spread_all(now, domain, &mut self.ports);
            }
            if self.ports.max_min.is_solved() && self.ports.are_shared_out() {
                break;
            }
            self.ports.max_min.solve(extent, &mut self.worked_on);
            reach = reach.max(self.worked_on.len());
            self.transfers
                .take_up_rates(&self.worked_on, &mut self.ports, now);
            self.worked_on.clear();
        }
        if self.ports.max_min.has_postponed() {
            self.spreading_due = self
                .spreading_due
                .min(now.saturating_add(self.spreading_time));
        }
        self.reach = reach.saturating_sub(std::mem::take(&mut self.written));
        self.streams.conclude(domain, &mut self.ports);
    }

    fn take(&mut self, notice: Notice, domain: &Domain, now: Time) {
        let Notice::Send { flow, part } = notice else {
            return;
        };
        if !domain.plan.gauges.is_empty() {
            let delivered = self.delivered(flow, domain, now).0;
            self.sampler.watch(flow, domain, || delivered);
        }
        if domain.plan.flows[flow as usize].transport.is_reliable() {
            let ports = &mut self.ports;
            self.transfers
                .write(flow, part, &mut Surroundings { domain, ports, now });
            self.written += 1;
        } else {
            self.streams.start(flow, now, domain);
        }
        self.plan_rates(now.saturating_add(Time::TICK));
    }

    /// Sends the notices and the readings, and sets the timer.
    fn conclude(&mut self, domain: &Domain, cx: &mut Context<Solver>) {
        for (delay, notice) in self
            .transfers
            .notices
            .drain(..)
            .chain(self.streams.notices.drain(..))
        {
            let host = notice.host(&domain.plan);
            cx.signal_joined(
                host,
                delay.saturating_sub(LAG),
                notice.packet(cx.id(), host),
            );
        }
        for reading in self.sampler.readings.drain(..) {
            cx.report(reading.gauge, reading.subject, reading.value);
        }
        self.ports.goodputs.hand_over(cx);
        let is_busy = !(self.transfers.is_idle() && self.streams.is_idle());
        self.sampler.has_news |= is_busy;
        let deadline = self
            .transfers
            .next_due()
            .min(self.streams.next_due(domain))
            .min(self.rates_due)
            .min(self.spreading_due);
        // Without a duration, a flow that nothing will ever move must not keep the run going.
        let may_move = deadline != Time::NEVER || domain.plan.end != Time::NEVER;
        let change = if is_busy {
            self.ports.next_change()
        } else {
            Time::NEVER
        };
        let tick = if may_move || !is_busy {
            self.sampler.next_due(cx.now())
        } else {
            Time::NEVER
        };
        match deadline.min(change).min(tick).min(self.warmup) {
            Time::NEVER => cx.cancel_timer(TIMER),
            due if cx.timer_due(TIMER) != Some(due) => cx.set_timer_at(TIMER, due),
            _ => {}
        }
    }
}

fn delivered(
    transfers: &Transfers,
    streams: &Streams,
    number: u32,
    domain: &Domain,
    now: Time,
) -> (f64, bool) {
    let index = domain.index(number);
    if domain.plan.flows[number as usize].transport.is_reliable() {
        return transfers.delivered(index, now);
    }
    let carried = &streams.accounts.flows[index as usize];
    (carried.delivered, carried.ended == Time::ZERO)
}

impl Node for Solver {
    type Message = Packet;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        let Some(mut island) = self.island.take() else {
            return;
        };
        let domain = &self.domain;
        let warmup = domain.plan.warmup;
        let flows = std::mem::take(&mut island.flows);
        let latencies = island
            .directions
            .iter()
            .map(|&direction| domain.plan.map.exit_by(direction).link.wire.latency);
        let mean_latency = latencies.fold(Time::ZERO, Time::saturating_add)
            / island.directions.len().max(1) as u64;
        let spreading_time = (mean_latency * SPREADING_LATENCIES).max(Time::TICK);
        let mut ports = Ports::new(island, &domain.plan.map);
        ports.goodputs.are_kept = cx.keeps_history();
        self.state = Some(Box::new(State {
            streams: Streams::new(flows.into_iter(), domain),
            ports,
            transfers: Transfers::default(),
            sampler: Sampler::new(domain),
            rates_due: Time::NEVER,
            spreading_due: Time::NEVER,
            spreading_time,
            warmup: if warmup > Time::ZERO {
                warmup
            } else {
                Time::NEVER
            },
            written: 0,
            reach: 0,
            worked_on: Vec::new(),
        }));
        self.on_timer(TIMER, cx);
    }

    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let (Some(state), Ok(notice)) = (&mut self.state, packet.into_header()) else {
            return;
        };
        if state.ports.next_change() <= cx.now() {
            state.run_due(&self.domain, cx.now());
        }
        state.take(notice, &self.domain, cx.now());
        state.conclude(&self.domain, cx);
    }

    fn on_timer(&mut self, _: Timer, cx: &mut Context<Self>) {
        if let Some(state) = &mut self.state {
            state.run_due(&self.domain, cx.now());
            state.conclude(&self.domain, cx);
        }
    }

    fn on_end(&mut self, end: Time) {
        let Some(mut state) = self.state.take() else {
            // The run was stopped before it began.
            if let Some(island) = &self.island {
                self.accounts
                    .flows
                    .resize(island.flows.len(), Default::default());
                self.accounts
                    .links
                    .resize(island.directions.len(), Default::default());
            }
            return;
        };
        if state.warmup != Time::NEVER {
            state.ports.forget_loads(end);
            state.transfers.end_warmup(end);
            state.streams.end_warmup(end);
        }
        state.streams.finish(end, &self.domain);
        self.accounts = std::mem::take(&mut state.streams.accounts);
        self.accounts.links = state.ports.loads(end);
        state
            .transfers
            .count_packets(end, &mut self.accounts.packets);
        for index in state.transfers.started() {
            self.accounts.flows[index as usize].delivered = state.transfers.delivered(index, end).0;
        }
    }

    fn ends(&self) -> bool {
        true
    }
}
