//! BBR version 1 (draft-cardwell-iccrg-bbr-congestion-control-00).

use super::{Ack, Congestion, CongestionControl, Delivery, Echo, Needs, Window};
use paceline_core::random::Stream;
use paceline_core::units::{Rate, Time};
use schemars::JsonSchema;
use serde::Deserialize;

const HIGH_GAIN: f64 = 2.0 / std::f64::consts::LN_2;
const GAIN_CYCLE: [f64; 8] = [1.25, 0.75, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
const BANDWIDTH_ROUNDS: usize = 10;
const RTT_LIFETIME: Time = Time::from_secs(10);
const PROBE_RTT_TIME: Time = Time::from_millis(200);
const LEAST_SEGMENTS: u64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mode {
    #[default]
    Startup,
    Drain,
    ProbeBandwidth {
        phase: usize,
        since: Time,
    },
    /// Once the flight is down: when the probe may end, and in which round.
    ProbeRtt(Option<(Time, u64)>),
}

/// What BBR knows of its path. Rates are bytes of payload a second.
#[derive(Clone, Debug, Default)]
struct State {
    mode: Mode,
    stream: Option<Stream>,
    round: u64,
    round_ends_at: u64,
    /// The highest rate of each of the latest rounds, and of them all.
    peaks: [f64; BANDWIDTH_ROUNDS],
    bandwidth: f64,
    least_rtt: Time,
    least_rtt_at: Time,
    pacing: f64,
    initial_window: u64,
    /// The rate that Startup last grew by a quarter to, and the rounds since.
    plateau: (f64, u32),
    pipe_is_full: bool,
    /// The window from before a recovery or a probe of the round trip.
    saved_window: u64,
    repairing: bool,
    /// In the first round of a recovery: the round after it.
    conserving_until: Option<u64>,
    loss_is_new: bool,
    resumed: bool,
}

/// BBR version 1: paces at its estimate of the bottleneck's rate, and takes no notice of marks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Bbr {
    #[serde(skip)]
    state: State,
}

impl State {
    fn gains(&self) -> (f64, f64) {
        match self.mode {
            Mode::Startup => (HIGH_GAIN, HIGH_GAIN),
            Mode::Drain => (1.0 / HIGH_GAIN, HIGH_GAIN),
            Mode::ProbeBandwidth { phase, .. } => (GAIN_CYCLE[phase], 2.0),
            Mode::ProbeRtt(_) => (1.0, 1.0),
        }
    }

    /// `gain` times the bandwidth-delay product, and three send quanta (sections 4.2.2 and 4.2.3.2).
    fn flight(&self, gain: f64, segment: u64) -> u64 {
        let quantum = match self.pacing * 8.0 {
            ..1.2e6 => segment,
            ..24e6 => 2 * segment,
            _ => ((self.pacing / 1e3) as u64).clamp(2 * segment.min(32_768), 65_536),
        };
        (gain * self.bandwidth * self.least_rtt.as_secs_f64()) as u64 + 3 * quantum
    }

    fn sample_bandwidth(&mut self, sample: Delivery) {
        // A probe of the round trip holds the flow back just as an idle application would.
        let is_low = sample.app_limited || matches!(self.mode, Mode::ProbeRtt(_));
        let new_round = sample.delivered_before >= self.round_ends_at;
        if new_round {
            self.round += 1;
            self.round_ends_at = sample.delivered;
        }
        if is_low && sample.bytes_per_second < self.bandwidth {
            return;
        }
        if new_round {
            self.peaks.rotate_right(1);
            self.peaks[0] = 0.0;
            self.bandwidth = self.peaks.into_iter().fold(0.0, f64::max);
        }
        self.peaks[0] = self.peaks[0].max(sample.bytes_per_second);
        self.bandwidth = self.bandwidth.max(sample.bytes_per_second);
        if new_round && !is_low && !self.pipe_is_full {
            let (rate, rounds) = self.plateau;
            self.plateau = if self.bandwidth >= 1.25 * rate {
                (self.bandwidth, 0)
            } else {
                (rate, rounds + 1)
            };
            self.pipe_is_full = self.plateau.1 >= 3;
        }
    }

    /// Starts the gain cycle at random, though not at the phase that drains.
    fn probe_bandwidth(&mut self, now: Time) -> Mode {
        let back = self.stream.as_mut().map_or(0, |stream| stream.below(7)) as usize;
        Mode::ProbeBandwidth {
            phase: (GAIN_CYCLE.len() - back) % GAIN_CYCLE.len(),
            since: now,
        }
    }

    fn advance_mode(&mut self, ack: &Ack, window: &mut Window) {
        let flight_before = ack.in_flight + ack.acked + ack.lost;
        let segment = window.segment;
        self.mode = match self.mode {
            Mode::Startup if self.pipe_is_full => Mode::Drain,
            Mode::Drain if ack.in_flight <= self.flight(1.0, segment) => {
                self.probe_bandwidth(ack.now)
            }
            Mode::ProbeBandwidth { phase, since } => {
                let has_lasted = ack.now - since > self.least_rtt;
                let is_over = match phase {
                    0 => {
                        has_lasted
                            && (ack.lost > 0
                                || flight_before >= self.flight(GAIN_CYCLE[0], segment))
                    }
                    1 => has_lasted || flight_before <= self.flight(1.0, segment),
                    _ => has_lasted,
                };
                if is_over {
                    Mode::ProbeBandwidth {
                        phase: (phase + 1) % GAIN_CYCLE.len(),
                        since: ack.now,
                    }
                } else {
                    self.mode
                }
            }
            Mode::ProbeRtt(None) if ack.in_flight <= LEAST_SEGMENTS * segment => {
                Mode::ProbeRtt(Some((ack.now + PROBE_RTT_TIME, self.round + 1)))
            }
            Mode::ProbeRtt(Some((time, round))) if ack.now > time && self.round >= round => {
                self.least_rtt_at = ack.now;
                window.size = window.size.max(self.saved_window);
                if self.pipe_is_full {
                    self.probe_bandwidth(ack.now)
                } else {
                    Mode::Startup
                }
            }
            mode => mode,
        };
    }

    fn sample_rtt(&mut self, ack: &Ack, window: &Window) {
        let expired = ack.now > self.least_rtt_at + RTT_LIFETIME;
        if let Some(rtt) = ack.rtt.filter(|&rtt| rtt < self.least_rtt || expired) {
            self.least_rtt = rtt;
            self.least_rtt_at = ack.now;
        }
        if !std::mem::take(&mut self.resumed) && expired && !matches!(self.mode, Mode::ProbeRtt(_))
        {
            self.save_window(window);
            self.mode = Mode::ProbeRtt(None);
        }
    }

    fn save_window(&mut self, window: &Window) {
        let is_reduced = self.repairing || matches!(self.mode, Mode::ProbeRtt(_));
        self.saved_window = if is_reduced {
            self.saved_window.max(window.size)
        } else {
            window.size
        };
    }

    fn pace(&mut self, gain: f64, window: &mut Window) {
        if (self.pipe_is_full && self.bandwidth > 0.0) || gain * self.bandwidth > self.pacing {
            self.pacing = gain * self.bandwidth;
        }
        window.pacing = Some(Rate::from_bps((self.pacing * 8.0) as u64));
    }

    /// Sections 4.2.3.4 to 4.2.3.6.
    fn size_window(&mut self, ack: &Ack, gain: f64, window: &mut Window) {
        let least = LEAST_SEGMENTS * window.segment;
        let target = self.flight(gain, window.segment);
        window.size = window.size.saturating_sub(ack.lost).max(window.segment);
        if std::mem::take(&mut self.loss_is_new) {
            window.size = ack.in_flight + ack.acked.max(window.segment);
            self.conserving_until = Some(self.round + 1);
            self.round_ends_at = ack
                .delivery
                .map_or(self.round_ends_at, |sample| sample.delivered);
        }
        if self
            .conserving_until
            .is_some_and(|round| self.round < round)
        {
            window.size = window.size.max(ack.in_flight + ack.acked);
        } else if self.pipe_is_full {
            window.size = (window.size + ack.acked).min(target).max(least);
        } else if window.size < target || self.round_ends_at < self.initial_window {
            window.size = (window.size + ack.acked).max(least);
        }
        if matches!(self.mode, Mode::ProbeRtt(_)) {
            window.size = window.size.min(least);
        }
    }
}

impl CongestionControl for Bbr {
    fn on_start(&mut self, now: Time, rtt: Time, stream: Stream, window: &mut Window) {
        let pacing = HIGH_GAIN * window.size as f64 / rtt.max(Time::TICK).as_secs_f64();
        let stream = Some(stream);
        let initial_window = window.size;
        self.state = State {
            stream,
            least_rtt: rtt,
            least_rtt_at: now,
            pacing,
            initial_window,
            ..State::default()
        };
        self.state.pace(HIGH_GAIN, window);
    }

    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        let state = &mut self.state;
        if let Some(sample) = ack.delivery {
            state.sample_bandwidth(sample);
        }
        state.advance_mode(ack, window);
        state.sample_rtt(ack, window);
        let (pacing_gain, window_gain) = state.gains();
        state.pace(pacing_gain, window);
        state.size_window(ack, window_gain, window);
    }

    fn on_congestion(&mut self, sign: Congestion, _: Time, window: &mut Window) {
        self.state.save_window(window);
        self.state.repairing = true;
        self.state.loss_is_new = sign == Congestion::Loss;
    }

    fn on_recovered(&mut self, window: &mut Window) {
        self.state.repairing = false;
        self.state.loss_is_new = false;
        self.state.conserving_until = None;
        window.size = window.size.max(self.state.saved_window);
    }

    fn on_resume(&mut self, _: Time, window: &mut Window) {
        self.state.resumed = true;
        if matches!(self.state.mode, Mode::ProbeBandwidth { .. }) {
            self.state.pace(1.0, window);
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            echo: Echo::Never,
            delivery_rate: true,
            steers_recovery: true,
            ..Needs::default()
        }
    }
}
