//! No congestion control.

use super::{Ack, Congestion, CongestionControl, Echo, Needs, Path, Window};
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::Deserialize;

/// For RoCE: always send at the line's rate, and leave the rest to PFC.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Unlimited {}

impl CongestionControl for Unlimited {
    fn on_path(&mut self, _: Path, window: &mut Window) {
        window.size = u64::MAX;
    }

    fn on_ack(&mut self, _: &Ack, _: &mut Window) {}

    fn on_congestion(&mut self, _: Congestion, _: Time, _: &mut Window) {}

    fn needs(&self) -> Needs {
        Needs {
            echo: Echo::Never,
            rdma: true,
            ..Needs::default()
        }
    }
}
