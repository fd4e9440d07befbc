//! `sim route`.

use super::Input;
use super::exit::{Failure, print};
use crate::input::InputError;
use crate::input::wording::counted;
use crate::language::{Experiment, Registry, find_node};
use clap::Args;
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::switch_of;
use paceline_models::routing::Role;
use paceline_models::switch::Switch;
use std::collections::BTreeSet;

/// The most paths that are shown for one time; a large fabric has thousands.
const MOST_PATHS: usize = 16;

#[derive(Args)]
pub(super) struct Route {
    #[command(flatten)]
    input: Input,
    /// The node that sends
    from: String,
    /// The node that receives
    to: String,
}

fn one_node(experiment: &Experiment, name: &str) -> Result<NodeId, InputError> {
    match find_node(experiment.network().topology().names(), name).map_err(InputError::new)? {
        nodes if nodes.count == 1 => Ok(nodes.first),
        _ => Err(InputError::new(format!(
            "`{name}` is a group; name one of its nodes, such as `{name}0`"
        ))),
    }
}

/// A line for each path that flows can take at a time, up to one more than are shown.
fn paths(experiment: &Experiment, from: NodeId, to: NodeId, time: Time) -> Vec<String> {
    let names = experiment.network().topology().names();
    let map = experiment.installed.map();
    // Each entry is a node to visit, how many nodes come before it, and the latency up to it.
    let mut lines = Vec::new();
    let mut pending = vec![(from, 0, Time::ZERO)];
    let mut path = Vec::new();
    let mut on_path = BTreeSet::new();
    while let Some((at, depth, latency)) = pending.pop().filter(|_| lines.len() <= MOST_PATHS) {
        for node in path.drain(depth..) {
            _ = on_path.remove(&node);
        }
        let is_loop = on_path.contains(&at);
        let goes_on = at != to && !is_loop && (at == from || map.role(at).forwards());
        let ports = if goes_on {
            experiment.routes().next_hops(at, to, time)
        } else {
            &[]
        };
        let exits = ports
            .iter()
            .filter_map(|port| map.exits(at).get(port.index()));
        let exits = Vec::from_iter(exits.filter(|exit| exit.link.wire_at(time).up));
        if exits.is_empty() {
            let nodes: Vec<_> = path
                .iter()
                .chain([&at])
                .map(|&node| names.of(node).to_string())
                .collect();
            let fate = match at == to {
                true => format!("{}, {latency:.4}", counted(depth as u64, "hop")),
                false if is_loop => "a loop".to_owned(),
                false => if ports.is_empty() {
                    "no route"
                } else {
                    "its link is down"
                }
                .to_owned(),
            };
            lines.push(format!("{}  ({fate})", nodes.join(" > ")));
        } else {
            path.push(at);
            on_path.insert(at);
            pending.extend(exits.iter().rev().map(|exit| {
                (
                    exit.peer,
                    depth + 1,
                    latency.saturating_add(exit.link.wire_at(time).latency),
                )
            }));
        }
    }
    lines
}

/// What can make packets take other paths than those shown.
fn caveats(experiment: &Experiment) -> impl Iterator<Item = String> {
    let network = experiment.network();
    let protocol = experiment.installed.has_routing_protocol().then(|| {
        "these are the paths that the routing protocol should settle on. Only a run shows when it does, what happens \
         until then, and what it makes of a link that loses its messages or fails in one direction"
            .to_owned()
    });
    let chooses_ports = |&node: &NodeId| match experiment.installed.map().role(node) {
        Role::Other => network.topology().degree(node) > 1,
        _ => switch_of(network, node).is_some_and(Switch::has_forwarder),
    };
    let own_model = network.topology().nodes().find(chooses_ports).map(|node| {
        let name = network.topology().names().of(node);
        format!("a model of your own, as at `{name}`, may send packets another way")
    });
    protocol.into_iter().chain(own_model)
}

impl Route {
    pub fn execute(mut self, registry: &Registry) -> Result<(), Failure> {
        // A flow without a route is an error, and this command is how to find out why. The other keys name flows.
        self.input
            .sets
            .extend(["traffic={}", "record=[]", "expect=[]", "sweep=null"].map(String::from));
        let experiment = self.input.build(registry)?;
        let from = one_node(&experiment, &self.from)?;
        let to = one_node(&experiment, &self.to)?;
        if experiment.installed.map().has_cloud {
            return print(|output| {
                writeln!(
                    output,
                    "{} > {}  (directly, as the network has a cloud)",
                    self.from, self.to
                )
            });
        }
        let times = [Time::ZERO]
            .into_iter()
            .chain(experiment.routes().changes().iter().copied());
        let mut periods: Vec<_> = times
            .map(|time| (time, paths(&experiment, from, to, time)))
            .collect();
        periods.dedup_by(|later, earlier| later.1 == earlier.1);
        let has_protocol = experiment.installed.has_routing_protocol();
        print(|output| {
            for (time, lines) in &periods {
                if has_protocol && *time > Time::ZERO {
                    writeln!(output, "from {time} at the earliest:")?;
                } else if periods.len() > 1 {
                    writeln!(output, "from {time}:")?;
                }
                lines
                    .iter()
                    .take(MOST_PATHS)
                    .try_for_each(|line| writeln!(output, "{line}"))?;
                lines
                    .get(MOST_PATHS)
                    .map_or(Ok(()), |_| writeln!(output, "... and more"))?;
            }
            caveats(&experiment).try_for_each(|caveat| writeln!(output, "note: {caveat}"))
        })
    }
}
