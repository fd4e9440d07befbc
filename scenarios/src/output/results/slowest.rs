//! The flows that fared worst.

use crate::output::figures::{Unit, significant};
use crate::output::highest::Highest;
use paceline_core::network::Topology;
use paceline_core::units::Time;
use paceline_models::results::{FlowResult, Status};
use serde::{Deserialize, Serialize};

const MOST_FLOWS: usize = 60;

/// One of them, as run.json has it.
#[derive(Serialize, Deserialize)]
pub(crate) struct SlowFlow {
    pub traffic: String,
    pub flow: usize,
    pub from: String,
    pub to: String,
    pub status: Status,
    pub size_bytes: Option<u64>,
    pub start_s: Option<f64>,
    pub fct_s: Option<f64>,
    pub slowdown: Option<f64>,
    pub goodput_bps: f64,
    pub latency_s: Option<f64>,
    pub rtt_s: Option<f64>,
    pub drops: Option<u64>,
    pub timeouts: Option<u64>,
}

/// Whether a flow can be among the worst. A job's connections are judged with their job.
pub(crate) fn is_ranked(flow: &FlowResult) -> bool {
    flow.status != Status::NotStarted && !flow.flow.is_lasting
}

/// How badly a flow fared: by its slowdown, which is endless if it could not finish; then by its drops and its delay.
pub(crate) fn badness(flow: &FlowResult, end: Time) -> (f64, bool, u64, Time) {
    let is_stuck = matches!(flow.status, Status::Failed | Status::Stalled);
    let delay = match flow.status {
        _ if is_stuck => flow.start.map(|start| end.saturating_sub(start)),
        _ => flow.latency.or(flow.rtt),
    };
    let slowdown = if is_stuck {
        Some(f64::INFINITY)
    } else {
        flow.slowdown
    };
    (
        slowdown.unwrap_or(0.0),
        flow.start.is_some(),
        flow.drops.unwrap_or(0),
        delay.unwrap_or_default(),
    )
}

pub(super) struct Slowest<'a>(Highest<(f64, bool, u64, Time), FlowResult<'a>>);

impl Default for Slowest<'_> {
    fn default() -> Self {
        Self(Highest::new(MOST_FLOWS))
    }
}

impl<'a> Slowest<'a> {
    pub fn add(&mut self, flow: FlowResult<'a>, end: Time) {
        if is_ranked(&flow) {
            self.0.add(badness(&flow, end), || flow);
        }
    }

    pub fn into_flows(self, topology: &Topology) -> Vec<SlowFlow> {
        self.0
            .iter()
            .map(|result| SlowFlow::new(result, topology))
            .collect()
    }
}

impl SlowFlow {
    pub fn new(result: &FlowResult, topology: &Topology) -> Self {
        let seconds = |time: Option<Time>| time.map(Time::as_secs_f64);
        Self {
            traffic: result.traffic.to_owned(),
            flow: result.index,
            from: topology.names().of(result.flow.from).to_string(),
            to: topology.names().of(result.flow.to).to_string(),
            status: result.status,
            size_bytes: result.size.map(|size| size.0),
            start_s: seconds(result.start),
            fct_s: seconds(result.fct()),
            slowdown: result.slowdown,
            goodput_bps: result.goodput_bps,
            latency_s: seconds(result.latency),
            rtt_s: seconds(result.rtt),
            drops: result.drops,
            timeouts: result.timeouts,
        }
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.traffic, self.flow)
    }

    /// What became of it, as the rest of a sentence.
    pub fn outcome_in_words(&self) -> String {
        if let Some(((time_s, size), slowdown)) = self.fct_s.zip(self.size_bytes).zip(self.slowdown)
        {
            let [time, size] = [Unit::Seconds.show(time_s), Unit::Bytes.show(size as f64)];
            return format!(
                "took {time} for {size}, {} times as long as it would alone",
                significant(slowdown, 3)
            );
        }
        let delay = match (self.latency_s, self.rtt_s) {
            (Some(latency_s), _) => {
                format!(" and a mean latency of {}", Unit::Seconds.show(latency_s))
            }
            (_, Some(rtt_s)) => format!(" and a mean round trip of {}", Unit::Seconds.show(rtt_s)),
            _ => String::new(),
        };
        format!(
            "{}, with {}{delay}",
            self.status_in_words(),
            Unit::BitsASecond.show(self.goodput_bps)
        )
    }

    pub fn status_in_words(&self) -> &'static str {
        match self.status {
            Status::Completed => "completed",
            Status::Incomplete => "lost some packets",
            Status::Stopped => "was stopped",
            Status::Failed => "failed",
            Status::Stalled => "stalled",
            Status::Running => "ran to the end",
            Status::NotStarted => "never started",
        }
    }
}
