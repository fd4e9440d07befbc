//! DCQCN (Zhu et al., SIGCOMM 2015), with the timers that the HPCC simulator ascribes to Mellanox's NICs.

use super::{Ack, Congestion, CongestionControl, Echo, Needs, Path, Window};
use paceline_core::{Fraction, Invalid, Rate, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The published sets of DCQCN's parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DcqcnPreset {
    /// `dcqcn` of the HPCC repository: timers of 1, 4 and 300us, 1 round of recovery, steps of 20 and 200Mbps.
    #[default]
    HpccRepository,
    /// The DCQCN paper's timers as that repository has them: 50, 50 and 55us; the rest as above.
    Paper,
    /// The authors' ns3-rdma: timers of 55, 50 and 60us, 5 rounds, and at its 40Gbps steps of 40 and 200Mbps.
    Ns3Rdma,
}

/// For RoCE: DCQCN, which starts at the line's rate, cuts it on ECN marks, and recovers by a timer.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dcqcn {
    /// The source of the values that are not given.
    pub preset: DcqcnPreset,
    /// The period in which the estimate of congestion, alpha, is updated.
    pub alpha_every: Option<Time>,
    /// The least time between two cuts.
    pub cut_every: Option<Time>,
    /// The time between two increases.
    pub increase_every: Option<Time>,
    /// How many increases only close in on the rate before the cut.
    pub recovery_rounds: Option<u32>,
    /// The next increase of the target, on a line of 100Gbps; it is scaled to others.
    pub additive: Option<Rate>,
    /// Each increase after that, likewise.
    pub hyper: Option<Rate>,
    /// The weight of each period in alpha.
    pub gain: Fraction,
    /// The lowest rate, as a share of the line's.
    pub floor: Fraction,
    #[serde(skip)]
    state: Option<State>,
}

impl Default for Dcqcn {
    fn default() -> Self {
        Self {
            preset: DcqcnPreset::default(),
            alpha_every: None,
            cut_every: None,
            increase_every: None,
            recovery_rounds: None,
            additive: None,
            hyper: None,
            gain: Fraction::new(1.0 / 256.0),
            floor: Fraction::new(0.01),
            state: None,
        }
    }
}

/// Rates are in bits a second.
#[derive(Clone, Debug)]
struct State {
    path: Path,
    alpha_every: Time,
    cut_every: Time,
    increase_every: Time,
    recovery_rounds: u32,
    steps: [f64; 2],
    rate: f64,
    target: f64,
    alpha: f64,
    /// When alpha's present period began, once there has been a mark, and whether it has had one.
    period: Option<(Time, bool)>,
    may_cut_at: Time,
    owes_cut: bool,
    increases: u32,
    increase_at: Time,
}

impl State {
    /// Applies the periods that have ended, all at once: a timer for each would outnumber the packets.
    fn update_alpha(&mut self, now: Time, gain: f64) {
        let Some((began, marked)) = self.period else { return };
        let ended = (now - began).as_picos() / self.alpha_every.as_picos();
        if ended > 0 {
            self.alpha += gain * (f64::from(marked) - self.alpha);
            self.alpha *= if ended > 1 { libm::pow(1.0 - gain, (ended - 1) as f64) } else { 1.0 };
            self.period = Some((began + self.alpha_every * ended, false));
        }
    }

    fn cut(&mut self, now: Time, floor: f64) {
        // Cuts with no increase between them keep the target of the first.
        if self.increases > 0 {
            self.target = self.rate;
        }
        self.rate = (self.rate * (1.0 - self.alpha / 2.0)).max(floor * self.path.line_rate.as_bps() as f64);
        (self.owes_cut, self.may_cut_at) = (false, now.saturating_add(self.cut_every));
        (self.increases, self.increase_at) = (0, now.saturating_add(self.increase_every));
    }

    fn increase(&mut self, now: Time) {
        let line = self.path.line_rate.as_bps() as f64;
        if let Some(beyond) = self.increases.checked_sub(self.recovery_rounds) {
            self.target = (self.target + self.steps[usize::from(beyond > 0)]).min(line);
        }
        (self.rate, self.increases) = ((self.rate + self.target) / 2.0, self.increases.saturating_add(1));
        self.increase_at = now.saturating_add(self.increase_every);
        if self.rate > 0.9999 * line {
            (self.rate, self.increase_at) = (line, Time::NEVER);
        }
    }
}

impl CongestionControl for Dcqcn {
    fn on_path(&mut self, path: Path, window: &mut Window) {
        let ([alpha, cut, increase], rounds, [additive, hyper]) = match self.preset {
            DcqcnPreset::HpccRepository => ([1, 4, 300], 1, [20, 200]),
            DcqcnPreset::Paper => ([50, 50, 55], 1, [20, 200]),
            DcqcnPreset::Ns3Rdma => ([55, 50, 60], 5, [100, 500]),
        };
        let step = |given: Option<Rate>, mbps| path.scaled(given.unwrap_or(Rate::from_mbps(mbps)));
        let line = path.line_rate.as_bps() as f64;
        window.size = u64::MAX;
        self.state = Some(State {
            path,
            alpha_every: self.alpha_every.unwrap_or(Time::from_micros(alpha)),
            cut_every: self.cut_every.unwrap_or(Time::from_micros(cut)),
            increase_every: self.increase_every.unwrap_or(Time::from_micros(increase)),
            recovery_rounds: self.recovery_rounds.unwrap_or(rounds),
            steps: [step(self.additive, additive), step(self.hyper, hyper)],
            rate: line,
            target: line,
            alpha: 1.0,
            period: None,
            may_cut_at: Time::ZERO,
            owes_cut: false,
            increases: 0,
            increase_at: Time::NEVER,
        });
    }

    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        let Some(state) = self.state.as_mut().filter(|_| ack.marked) else { return };
        state.update_alpha(ack.now, self.gain.get());
        state.period = Some(state.period.map_or((ack.now, false), |(began, _)| (began, true)));
        state.owes_cut = true;
        self.on_timer(ack.now, window);
    }

    fn on_congestion(&mut self, _: Congestion, _: Time, _: &mut Window) {}

    fn next_timer(&self) -> Option<Time> {
        let state = self.state.as_ref()?;
        let cut_at = if state.owes_cut { state.may_cut_at } else { Time::NEVER };
        Some(cut_at.min(state.increase_at)).filter(|&time| time != Time::NEVER)
    }

    fn on_timer(&mut self, now: Time, window: &mut Window) {
        let Some(state) = &mut self.state else { return };
        if state.owes_cut && now >= state.may_cut_at {
            state.update_alpha(now, self.gain.get());
            state.cut(now, self.floor.get());
        } else if now >= state.increase_at {
            state.increase(now);
        }
        window.pacing = state.path.pacing(state.rate);
    }

    fn needs(&self) -> Needs {
        Needs { echo: Echo::EachPacket, rdma: true, ..Needs::default() }
    }

    fn check(&self) -> Result<(), Invalid> {
        let timers = [
            ("alpha_every", self.alpha_every),
            ("cut_every", self.cut_every),
            ("increase_every", self.increase_every),
        ];
        for (key, time) in timers {
            Invalid::unless(time.is_none_or(|time| time >= Time::from_nanos(1)), key, "be at least 1ns")?;
        }
        Invalid::unless(self.floor > Fraction::default(), "floor", "be above zero")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use paceline_core::Bytes;

    #[test]
    fn the_first_mark_halves_the_rate_and_each_increase_halves_the_gap() {
        let mut window = Window { size: 0, threshold: 0, segment: 1_000, pacing: None };
        let mut dcqcn = Dcqcn { preset: DcqcnPreset::Ns3Rdma, ..Dcqcn::default() };
        let path =
            Path { line_rate: Rate::from_gbps(40), base_rtt: Time::from_micros(4), packet: Bytes(1_048) };
        dcqcn.on_path(path, &mut window);
        dcqcn.state.as_mut().unwrap().owes_cut = true;
        let mut now = Time::ZERO;
        for gbps in [20, 30, 35] {
            dcqcn.on_timer(now, &mut window);
            now += Time::from_micros(60);
            assert_eq!((window.pacing, dcqcn.next_timer()), (Some(Rate::from_gbps(gbps)), Some(now)));
        }
    }
}
