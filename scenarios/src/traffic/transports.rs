//! The keys of the transports that carry flows of a set size.

use super::{TrafficSetup, TransportModel};
use crate::input::{Fault, Part};
use crate::language::registry::Keys;
use crate::language::{Choice, Control, Setup};
use paceline_models::transport::{Roce, RoceSettings, Tcp, TcpSettings, Transport};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use std::borrow::Cow;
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

/// A transport that is its own parameters.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Protocol<T>(T);

impl<T: JsonSchema> JsonSchema for Protocol<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<T: Transport + 'static> TransportModel for Protocol<T> {
    fn transport(self, _: &Setup) -> Result<Arc<dyn Transport>, Fault> {
        self.0.check()?;
        Ok(Arc::new(self.0))
    }
}
