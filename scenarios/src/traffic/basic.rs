//! Traffic with one flow of one protocol for each pair.

use super::{Pairs, TcpKeys, Timing, TrafficModel, TrafficSetup};
use crate::input::Fault;
use paceline_models::transport::{Exchanges, OnOff, Ping, RequestResponse, Udp};
use paceline_models::workload::Flow;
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
        timing.apply(pairs.flows(
            RequestResponse::new(keys.transport(setup)?, exchanges)?,
            setup,
        )?)
    }
}
