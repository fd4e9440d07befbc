//! DCQCN (Zhu et al., SIGCOMM 2015), as the HPCC repository ascribes it to Mellanox's NICs, and as its authors' ns3-rdma has it.

use super::MarkingCurve;
use super::{Ack, Congestion, CongestionControl, Echo, Needs, Path, Window};
use paceline_core::units::{Bytes, Fraction, Invalid, Rate, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In ns3-rdma, so many bytes count as a period of the timer does.
const BYTE_COUNTER: u64 = 300_000_000;

/// The published forms of DCQCN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DcqcnPreset {
    /// `dcqcn` of the HPCC repository: timers of 1, 4 and 300us, 1 round of recovery, steps of 20 and 200Mbps.
    #[default]
    HpccRepository,
    /// The DCQCN paper's timers as that repository has them: 50, 50 and 55us; the rest as above.
    Paper,
    /// The authors' ns3-rdma: timers of 55, 50 and 60us, 5 rounds, at its 40Gbps steps of 40 and 200Mbps, and a byte counter.
    Ns3Rdma,
}

impl DcqcnPreset {
    /// The marking curve that its source runs it with.
    pub fn marking(self) -> MarkingCurve {
        let (kmin, kmax, pmax, gbps) = match self {
            Self::HpccRepository | Self::Paper => (400_000, 1_600_000, 0.2, 100),
            Self::Ns3Rdma => (40_000, 1_000_000, 1.0, 40),
        };
        MarkingCurve {
            kmin: Bytes(kmin),
            kmax: Bytes(kmax),
            pmax: Fraction::new(pmax),
            rate: Rate::from_gbps(gbps),
        }
    }
}

/// For RoCE: DCQCN, which starts at the line's rate, cuts it on ECN marks and losses, and recovers by a timer.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dcqcn {
    /// The source that it follows, and takes the values from that are not given.
    pub preset: DcqcnPreset,
    /// The period in which the estimate of congestion, alpha, is updated.
    pub alpha_every: Option<Time>,
    /// The period at whose end the rate is cut, if it has had a mark.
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
    /// The lowest rate, as a share of the line's; by default 1Gbps, for `ns3_rdma` 100Mbps, and at most 10%.
    pub floor: Option<Fraction>,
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
            floor: None,
            state: None,
        }
    }
}

/// Rates are in bits a second.
#[derive(Clone, Debug)]
struct State {
    path: Path,
    is_ns3_rdma: bool,
    alpha_every: Time,
    cut_every: Time,
    increase_every: Time,
    rtt: Time,
    has_lost: bool,
    recovery_rounds: u32,
    additive: f64,
    hyper: f64,
    floor: f64,
    gain: f64,

    rate: f64,
    target: f64,
    alpha: f64,
    /// When alpha's present period began, once there has been a mark, and whether it has had one.
    alpha_since: Option<Time>,
    is_marked: bool,
    /// When the first of the periods began, at whose ends the rate may be cut.
    cuts_since: Option<Time>,
    cut_at: Time,
    increase_at: Time,
    /// The increases since the latest cut, by the timer and by the byte counter.
    timed_increases: u32,
    counted_increases: u32,
    counted_bytes: u64,
}

impl State {
    fn line_bps(&self) -> f64 {
        self.path.line_rate.as_bps() as f64
    }

    /// Applies the periods that have ended, all at once: a timer for each would outnumber the packets.
    fn update_alpha(&mut self, now: Time) {
        let Some(since) = self.alpha_since else {
            return;
        };
        let ended = (now - since).as_picos() / self.alpha_every.as_picos();
        if ended > 0 {
            self.alpha += self.gain * (f64::from(std::mem::take(&mut self.is_marked)) - self.alpha);
            self.alpha *= if ended > 1 {
                libm::pow(1.0 - self.gain, (ended - 1) as f64)
            } else {
                1.0
            };
            self.alpha_since = Some(since + self.alpha_every * ended);
        }
    }

    fn on_mark(&mut self, now: Time) {
        if !self.is_ns3_rdma {
            self.update_alpha(now);
            self.is_marked = self.alpha_since.is_some();
            self.alpha_since.get_or_insert(now);
        }
        if self.cut_at == Time::NEVER {
            let since = now.min(*self.cuts_since.get_or_insert(now));
            let ended = (now - since).as_picos() / self.cut_every.as_picos();
            self.cut_at = (since + self.cut_every * ended).saturating_add(self.cut_every);
        }
    }

    fn cut_for_marks(&mut self, now: Time) {
        self.update_alpha(now);
        if self.is_ns3_rdma {
            self.alpha += self.gain * (1.0 - self.alpha);
            self.alpha_since = Some(now);
        }
        self.cut_at = Time::NEVER;
        self.cut(self.alpha / 2.0, now);
    }

    /// Losses cause one cut in a round trip, which quicker increases would undo.
    fn increase_period(&self) -> Time {
        if self.has_lost {
            self.increase_every.max(self.rtt)
        } else {
            self.increase_every
        }
    }

    fn cut(&mut self, share: f64, now: Time) {
        // In the HPCC repository, cuts with no increase between them keep the target of the first.
        if self.timed_increases > 0 || self.is_ns3_rdma {
            self.target = self.rate;
        }
        self.rate = (self.rate * (1.0 - share)).max(self.floor);
        self.timed_increases = 0;
        self.counted_increases = 0;
        self.counted_bytes = 0;
        self.increase_at = now.saturating_add(self.increase_period());
    }

    /// In ns3-rdma, how far both the timer and the byte counter are past fast recovery, if they are.
    fn hyper_stage(&self) -> Option<u32> {
        self.timed_increases
            .min(self.counted_increases)
            .checked_sub(self.recovery_rounds)
            .filter(|_| self.is_ns3_rdma)
    }

    /// The step of the target for the increase that has just been counted.
    fn step(&self) -> f64 {
        let increases = self.timed_increases.max(self.counted_increases);
        match self.hyper_stage() {
            Some(stage) => self.hyper * (f64::from(stage) + 1.0),
            None if self.is_ns3_rdma && increases >= self.recovery_rounds => self.additive,
            None if increases <= self.recovery_rounds => 0.0,
            None if increases - 1 == self.recovery_rounds => self.additive,
            None => self.hyper,
        }
    }

    fn increase(&mut self) {
        self.target = (self.target + self.step()).min(self.line_bps());
        self.rate = (self.rate + self.target) / 2.0;
        if self.rate > 0.9999 * self.line_bps() {
            self.rate = self.line_bps();
            self.increase_at = Time::NEVER;
        }
    }

    /// Hyper increase goes at twice the pace.
    fn pace(&self) -> u64 {
        if self.hyper_stage().is_some() { 2 } else { 1 }
    }

    fn increase_by_timer(&mut self, now: Time) {
        self.increase_at = now.saturating_add(self.increase_period() / self.pace());
        self.timed_increases = self.timed_increases.saturating_add(1);
        self.increase();
    }

    fn count_bytes(&mut self, bytes: u64) {
        self.counted_bytes += bytes;
        if self.counted_bytes >= BYTE_COUNTER / self.pace() {
            self.counted_bytes = 0;
            self.counted_increases = self.counted_increases.saturating_add(1);
            self.increase();
        }
    }
}

impl CongestionControl for Dcqcn {
    fn on_path(&mut self, path: Path, window: &mut Window) {
        let ([alpha, cut, increase], rounds, [additive, hyper, floor]) = match self.preset {
            DcqcnPreset::HpccRepository => ([1, 4, 300], 1, [20, 200, 1_000]),
            DcqcnPreset::Paper => ([50, 50, 55], 1, [20, 200, 1_000]),
            DcqcnPreset::Ns3Rdma => ([55, 50, 60], 5, [100, 500, 100]),
        };
        let step = |given: Option<Rate>, mbps| path.scaled(given.unwrap_or(Rate::from_mbps(mbps)));
        let is_ns3_rdma = self.preset == DcqcnPreset::Ns3Rdma;
        let line = path.line_rate.as_bps() as f64;
        window.size = u64::MAX;
        self.state = Some(State {
            path,
            is_ns3_rdma,
            alpha_every: self.alpha_every.unwrap_or(Time::from_micros(alpha)),
            cut_every: self.cut_every.unwrap_or(Time::from_micros(cut)),
            increase_every: self.increase_every.unwrap_or(Time::from_micros(increase)),
            rtt: path.base_rtt,
            has_lost: false,
            recovery_rounds: self.recovery_rounds.unwrap_or(rounds),
            additive: step(self.additive, additive),
            hyper: step(self.hyper, hyper),
            floor: path.floor(self.floor, Rate::from_mbps(floor)),
            gain: self.gain.get(),
            rate: line,
            target: line,
            alpha: if is_ns3_rdma { 0.5 } else { 1.0 },
            alpha_since: None,
            is_marked: false,
            cuts_since: None,
            cut_at: Time::NEVER,
            increase_at: Time::NEVER,
            timed_increases: 0,
            counted_increases: 0,
            counted_bytes: 0,
        });
    }

    fn on_start(&mut self, now: Time, rtt: Time, _: paceline_core::random::Stream, _: &mut Window) {
        // There the receiver keeps the periods, from its first packet on.
        if let Some(state) = self.state.as_mut().filter(|state| state.is_ns3_rdma) {
            state.cuts_since = Some(now.saturating_add(rtt));
        }
    }

    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        let Some(state) = &mut self.state else { return };
        state.rtt = ack.smoothed_rtt;
        if ack.marked {
            state.on_mark(ack.now);
        }
        if state.is_ns3_rdma && state.increase_at != Time::NEVER {
            state.count_bytes(ack.acked);
            window.pacing = state.path.pacing(state.rate);
        }
    }

    /// Neither source reacts to loss. NICs that are made for lossy fabrics take it for the worst congestion.
    fn on_congestion(&mut self, sign: Congestion, now: Time, window: &mut Window) {
        if let Some(state) = self.state.as_mut().filter(|_| sign != Congestion::Mark) {
            state.has_lost = true;
            state.cut(0.5, now);
            window.pacing = state.path.pacing(state.rate);
        }
    }

    fn next_timer(&self) -> Option<Time> {
        let state = self.state.as_ref()?;
        Some(state.cut_at.min(state.increase_at)).filter(|&time| time != Time::NEVER)
    }

    fn on_timer(&mut self, now: Time, window: &mut Window) {
        let Some(state) = &mut self.state else { return };
        if now >= state.cut_at {
            state.cut_for_marks(now);
        } else if now >= state.increase_at {
            state.increase_by_timer(now);
        }
        window.pacing = state.path.pacing(state.rate);
    }

    fn needs(&self) -> Needs {
        let marking = Some(self.preset.marking());
        Needs {
            echo: Echo::EachPacket,
            rdma: true,
            marking,
            ..Needs::default()
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let timers = [
            ("alpha_every", self.alpha_every),
            ("cut_every", self.cut_every),
            ("increase_every", self.increase_every),
        ];
        for (key, time) in timers {
            Invalid::unless(
                time.is_none_or(|time| time >= Time::from_nanos(1)),
                key,
                "be at least 1ns",
            )?;
        }
        Invalid::unless(
            self.floor != Some(Fraction::default()),
            "floor",
            "be above zero",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate in Gbit/s after each call of the timer, and its time in microseconds, following one mark at 10us.
    fn after_a_mark(preset: DcqcnPreset, calls: usize) -> Vec<(u64, f64)> {
        let mut window = Window {
            size: 0,
            threshold: 0,
            segment: 1_000,
            pacing: None,
        };
        let mut dcqcn = Dcqcn {
            preset,
            ..Dcqcn::default()
        };
        let path = Path {
            line_rate: Rate::from_gbps(40),
            base_rtt: Time::from_micros(4),
            packet: Bytes(1_048),
        };
        dcqcn.on_path(path, &mut window);
        dcqcn.on_start(
            Time::ZERO,
            path.base_rtt,
            paceline_core::random::Stream::from_hash(1),
            &mut window,
        );
        dcqcn.state.as_mut().unwrap().on_mark(Time::from_micros(10));
        let call = |_| {
            let now = dcqcn.next_timer().unwrap();
            dcqcn.on_timer(now, &mut window);
            (
                now.as_picos() / 1_000_000,
                (window.pacing.unwrap().as_bps() as f64 / 1e7).round() / 100.0,
            )
        };
        (0..calls).map(call).collect()
    }

    #[test]
    fn the_repository_cuts_a_period_after_the_first_mark_and_each_increase_halves_the_gap() {
        // Alpha has decayed for four periods, to (255/256)^4.
        assert_eq!(
            after_a_mark(DcqcnPreset::HpccRepository, 3),
            [(14, 20.31), (314, 30.16), (614, 35.08)]
        );
    }

    #[test]
    fn ns3_rdma_cuts_at_the_end_of_the_receivers_period_with_an_alpha_of_a_half() {
        assert_eq!(
            after_a_mark(DcqcnPreset::Ns3Rdma, 3),
            [(54, 29.96), (114, 34.98), (174, 37.49)]
        );
    }

    #[test]
    fn ns3_rdma_climbs_by_additive_steps_until_its_byte_counter_has_run_out_five_times() {
        let mut window = Window {
            size: 0,
            threshold: 0,
            segment: 1_000,
            pacing: None,
        };
        let mut dcqcn = Dcqcn {
            preset: DcqcnPreset::Ns3Rdma,
            ..Dcqcn::default()
        };
        dcqcn.on_path(
            Path {
                line_rate: Rate::from_gbps(40),
                base_rtt: Time::TICK,
                packet: Bytes(1_048),
            },
            &mut window,
        );
        let state = dcqcn.state.as_mut().unwrap();
        for _ in 0..20 {
            state.cut(0.5, Time::ZERO);
        }
        assert_eq!((state.rate, state.target), (100e6, 100e6));
        for _ in 0..14 {
            state.increase_by_timer(Time::ZERO);
        }
        assert_eq!(state.target, 100e6 + 10.0 * 40e6);
        for _ in 0..5 {
            state.count_bytes(BYTE_COUNTER);
        }
        assert_eq!(state.target, 100e6 + 14.0 * 40e6 + 200e6);
    }
}
