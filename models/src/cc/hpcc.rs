//! HPCC (Li et al., SIGCOMM 2019).

use super::{Ack, Congestion, CongestionControl, Echo, Needs, Path, Window};
use paceline_core::network::Hop;
use paceline_core::units::{Fraction, Invalid, Rate, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The published sets of HPCC's parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HpccPreset {
    /// That of the authors' simulator: `max_stage` is 0.
    #[default]
    Repository,
    /// That of the paper: `max_stage` is 5.
    Paper,
}

/// For RoCE: HPCC, which sizes its window by the load that switches report of the busiest link.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hpcc {
    /// The source of the values that are not given.
    pub preset: HpccPreset,
    /// The utilization that it aims for, eta.
    pub target: Fraction,
    /// How many round trips of additive increase come before a multiplicative one.
    pub max_stage: Option<u32>,
    /// The additive increase, on a line of 100Gbps; it is scaled to others.
    pub additive: Rate,
    /// The round trip that windows are sized by; without it, the longest in the network.
    pub base_rtt: Option<Time>,
    /// The lowest rate, as a share of the line's; by default 1Gbps, and at most 10%.
    pub floor: Option<Fraction>,
    #[serde(skip)]
    state: Option<State>,
}

impl Default for Hpcc {
    fn default() -> Self {
        let target = Fraction::new(0.95);
        let additive = Rate::from_mbps(40);
        Self {
            preset: HpccPreset::default(),
            target,
            max_stage: None,
            additive,
            base_rtt: None,
            floor: None,
            state: None,
        }
    }
}

#[derive(Clone, Debug)]
struct State {
    path: Path,
    /// The paper's reference window, as bits a second.
    reference: f64,
    floor: f64,
    /// The smoothed load of the busiest link, and whether the latest acknowledgement has measured it.
    load: f64,
    is_measured: bool,
    stage: u32,
    previous: Vec<Hop>,
}

impl State {
    fn steer(&self, rate: f64, window: &mut Window) {
        window.size = (rate / 8.0 * self.path.base_rtt.as_secs_f64()) as u64 + 1;
        window.pacing = self.path.pacing(rate);
    }
}

impl CongestionControl for Hpcc {
    fn on_path(&mut self, path: Path, window: &mut Window) {
        let path = Path {
            base_rtt: self.base_rtt.unwrap_or(path.base_rtt),
            ..path
        };
        let reference = path.line_rate.as_bps() as f64;
        let floor = path.floor(self.floor, Rate::from_gbps(1));
        let state = State {
            path,
            reference,
            floor,
            load: 1.0,
            is_measured: false,
            stage: 0,
            previous: Vec::new(),
        };
        self.state.insert(state).steer(reference, window);
    }

    fn on_telemetry(&mut self, hops: &[Hop]) {
        let Some(state) = &mut self.state else { return };
        let rtt = state.path.base_rtt.as_secs_f64();
        // After a change of path, only the ports that are still on it can be compared.
        let pairs = hops
            .iter()
            .zip(&state.previous)
            .filter(|(hop, before)| hop.at == before.at && hop.time > before.time);
        let loads = pairs.map(|(hop, before)| {
            let period = (hop.time - before.time).as_secs_f64();
            let sent = hop.sent.0.saturating_sub(before.sent.0);
            let queued = hop.queued.min(before.queued).0;
            (
                (queued as f64 / rtt + sent as f64 / period) * 8.0 / hop.rate.as_bps() as f64,
                period,
            )
        });
        let busiest = loads.max_by(|a, b| a.0.total_cmp(&b.0));
        state.is_measured = busiest.is_some();
        if let Some((load, period)) = busiest {
            state.load += (load - state.load) * (period / rtt).min(1.0);
        }
        hops.clone_into(&mut state.previous);
    }

    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        let Some(state) = self.state.as_mut().filter(|state| state.is_measured) else {
            return;
        };
        let max_stage = self
            .max_stage
            .unwrap_or(if self.preset == HpccPreset::Paper {
                5
            } else {
                0
            });
        let overload = state.load / self.target.get();
        let additive = state.path.scaled(self.additive);
        let scales = overload >= 1.0 || state.stage >= max_stage;
        let rate = state.reference / if scales { overload } else { 1.0 } + additive;
        let rate = rate
            .max(state.floor)
            .min(state.path.line_rate.as_bps() as f64);
        if ack.new_round {
            state.reference = rate;
            state.stage = if scales { 0 } else { state.stage + 1 };
        }
        state.steer(rate, window);
    }

    fn on_congestion(&mut self, _: Congestion, _: Time, window: &mut Window) {
        if let Some(state) = &mut self.state {
            state.reference = (state.reference / 2.0).max(state.floor);
            state.steer(state.reference, window);
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            echo: Echo::Never,
            rdma: true,
            telemetry: true,
            utilization: Some(self.target.get()),
            longest_rtt: self.base_rtt.is_none(),
            ..Needs::default()
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.target > Fraction::default(), "target", "be above zero")?;
        Invalid::unless(
            self.floor != Some(Fraction::default()),
            "floor",
            "be above zero",
        )?;
        Invalid::unless(
            self.base_rtt != Some(Time::ZERO),
            "base_rtt",
            "be above zero",
        )
    }
}
