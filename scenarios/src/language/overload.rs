//! Tells the user when a `load`, which is a share of each sender's link, is several times what another link can carry.

use crate::language::{Experiment, Setup};
use paceline_core::random::mix;
use paceline_core::units::{NodeId, Time};
use std::collections::BTreeMap;

/// A link is overloaded several times over from here on.
const OVERLOAD: f64 = 2.0;
/// Each sender's load is followed in so many parts, each along one path to one receiver.
const PARTS: usize = 32;

/// What a traffic with a `load` offers on average.
pub(crate) struct Offer {
    pub traffic: String,
    pub start: Time,
    /// Each sender's bits a second, and the index of the receivers among which it draws.
    pub senders: Vec<(NodeId, f64, usize)>,
    pub receivers: Vec<Vec<NodeId>>,
}

pub(super) fn note(offers: &[Offer], experiment: &Experiment, setup: &Setup) {
    let installed = &experiment.installed;
    let names = experiment.network.topology().names();
    for Offer {
        traffic,
        start,
        senders,
        receivers,
    } in offers
    {
        let mut offered = BTreeMap::new();
        let mut part = 0;
        for &(sender, bps, set) in senders {
            for _ in 0..PARTS {
                part += 1;
                // A prime stride visits the receivers evenly, and not only the sender's neighbours.
                let receiver = receivers[set][part * 1_000_003 % receivers[set].len()];
                for port in
                    installed.ports_between(sender, receiver, mix(part as u64) as u16, *start)
                {
                    *offered.entry(port).or_insert(0.0) += bps / PARTS as f64;
                }
            }
        }
        let loads = offered.into_iter().map(|((node, port), bps)| {
            let exit = installed.map().exit(node, port);
            (
                bps / exit.link.wire_at(*start).capacity.mean_rate().as_bps() as f64,
                node,
                exit.peer,
            )
        });
        if let Some((load, from, to)) = loads
            .filter(|load| load.0 >= OVERLOAD)
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            let from = names.of(from);
            let to = names.of(to);
            setup.note(format!(
                "`{traffic}` offers {from} > {to} about {load:.1} times its rate, as a `load` is a share of each sender's link"
            ));
        }
    }
}
