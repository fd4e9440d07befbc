//! Traffic with one flow of one protocol for each pair.

use super::{Pairs, Timing, TrafficModel, TrafficSetup};
use crate::{
    Bytes, Choice, Control, Exchanges, Fault, Flow, Invalid, OnOff, Part, Ping, RequestResponse, Tcp,
    TcpSettings, Udp,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// UDP packets at a set rate.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct UdpTraffic(Pairs, Timing, Udp);

impl TrafficModel for UdpTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, udp) = self;
        udp.check()?;
        timing.apply(pairs.flows(udp, setup)?)
    }
}

/// Echo requests and their replies, which measure the round trip.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct PingTraffic(Pairs, Timing, Ping);

impl TrafficModel for PingTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, ping) = self;
        ping.check()?;
        timing.apply(pairs.flows(ping, setup)?)
    }
}

#[derive(Deserialize, JsonSchema)]
struct ControlKey {
    /// The congestion control: its name, or `{type: name, ...}` with its parameters.
    #[schemars(extend("default" = "cubic"))]
    cc: Option<Part<Choice<Control>>>,
}

/// The keys of any traffic that runs over TCP: `cc`, and those of [`TcpSettings`].
#[derive(Deserialize, JsonSchema)]
pub struct TcpKeys(ControlKey, TcpSettings);

impl TcpKeys {
    /// The transport that these keys describe.
    pub fn transport(self, setup: &TrafficSetup) -> Result<Tcp, Fault> {
        Ok(Tcp::with_settings(setup.setup().congestion_control(self.0.cc)?, self.1)?)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Size {
    /// The payload of each flow; without it they never end.
    size: Option<Bytes>,
}

/// Bulk transfers over TCP.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TcpTraffic(Pairs, Timing, Size, TcpKeys);

impl TrafficModel for TcpTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, Size { size }, keys) = self;
        Invalid::unless(size != Some(Bytes(0)), "size", "be above zero")?;
        let flows = pairs.flows(keys.transport(setup)?, setup)?;
        timing.apply(flows.into_iter().map(|flow| Flow { size, ..flow }).collect())
    }
}

/// UDP packets at a set rate, in bursts with pauses between them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct OnOffTraffic(Pairs, Timing, OnOff);

impl TrafficModel for OnOffTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, bursts) = self;
        bursts.check()?;
        timing.apply(pairs.flows(bursts, setup)?)
    }
}

/// Requests and their responses, one after the other, over one TCP connection.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RequestResponseTraffic(Pairs, Timing, Exchanges, TcpKeys);

impl TrafficModel for RequestResponseTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, exchanges, keys) = self;
        timing.apply(pairs.flows(RequestResponse::new(keys.transport(setup)?, exchanges)?, setup)?)
    }
}
