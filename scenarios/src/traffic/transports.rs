//! The keys of the transports that carry flows of a set size.

use super::{TrafficSetup, TransportModel};
use crate::input::{Fault, Part};
use crate::language::registry::Keys;
use crate::language::{Choice, Control, Setup};
use paceline_models::transport::{Ndp, Roce, RoceSettings, Tcp, TcpSettings, Transport};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
struct TcpControl {
    /// The congestion control: its name, or `{type: name, ...}` with its parameters.
    #[schemars(extend("default" = "cubic"))]
    cc: Option<Part<Choice<Control>>>,
}

/// Transfers over TCP.
#[derive(Deserialize, JsonSchema)]
pub struct TcpKeys(TcpControl, TcpSettings);

impl TcpKeys {
    /// The transport that these keys describe.
    pub fn transport(self, setup: &TrafficSetup) -> Result<Tcp, Fault> {
        self.tcp(setup.setup())
    }

    fn tcp(self, setup: &Setup) -> Result<Tcp, Fault> {
        let tcp = Tcp::with_settings(setup.congestion_control(self.0.cc)?, self.1)?;
        if tcp.declines_ecn() {
            setup.note(
                "TCP asks for no marks despite `ecn: true`, as its `cc` takes no notice of them",
            );
        }
        Ok(tcp)
    }
}

impl TransportModel for TcpKeys {
    fn transport(self, setup: &Setup) -> Result<Arc<dyn Transport>, Fault> {
        Ok(Arc::new(self.tcp(setup)?))
    }
}

#[derive(Deserialize, JsonSchema)]
struct RoceControl {
    /// The congestion control: its name, or `{type: name, ...}` with its parameters.
    #[schemars(extend("default" = "dcqcn"))]
    cc: Option<Part<Choice<Control>>>,
}

/// Transfers over RoCE.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RoceKeys(RoceControl, RoceSettings);

impl TransportModel for RoceKeys {
    fn transport(self, setup: &Setup) -> Result<Arc<dyn Transport>, Fault> {
        let algorithm = match self.0.cc {
            None => setup
                .registry
                .controls
                .find("dcqcn")?
                .build(Keys::None(crate::input::document::Document::ROOT), setup)?,
            named => setup.congestion_control(named)?,
        };
        Ok(Arc::new(Roce::new(algorithm, self.1)?))
    }
}

impl TransportModel for Ndp {
    fn transport(self, _: &Setup) -> Result<Arc<dyn Transport>, Fault> {
        self.check()?;
        Ok(Arc::new(self))
    }
}
