//! Before the first step: how many engines there are, which nodes each gets, and whether that may change.

use crate::control::History;
use crate::control::load_balancer::LoadBalancer;
use crate::error::RunError;
use crate::mpi::Ranks;
use crate::mpi::engine_range::EngineRange;
use crate::partition::partition;
use crate::run::controller_thread::ControllerThread;
use crate::run::driver::Run;
use crate::run::sink::Sink;
use crate::run::{Engines, Options, ranks};
use paceline_core::engine::Simulation;
use paceline_core::model::Network;
use paceline_core::network::{Placement, Topology};
use paceline_core::units::Time;
use std::time::{Duration, Instant};

/// About what it costs, for each node and link, to partition and move the nodes.
const MOVE_COST: Duration = Duration::from_nanos(400);
/// From so many nodes and links on, `auto` starts on all cores, as a move holds each event twice.
const LARGE: usize = 500_000;

impl Run {
    /// Puts the nodes on engines: all of them, or those of this one of some ranks.
    pub fn new(
        network: Network,
        options: &Options,
        mut ranks: Option<&mut dyn Ranks>,
    ) -> Result<Self, RunError> {
        let started = Instant::now();
        let topology = network.topology();
        if let Some(node) = network.endless_node() {
            return Err(RunError::Endless(topology.names().of(node).to_string()));
        }
        let cores = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(Engines::MOST);
        let processes = ranks.as_ref().map_or(1, |ranks| ranks.count());
        let placement = first_placement(topology, &options.engines, processes, cores);
        if let Some(ranks) = ranks.as_deref_mut() {
            ranks::check_same_placement(ranks, &placement)?;
        }
        // With more engines than cores, how busy each seems says little of its load.
        let may_move = ranks.is_none()
            && !matches!(options.engines, Engines::Placed(_))
            && placement.engines <= cores;
        let load_balancer = LoadBalancer::new(
            (may_move && options.engines == Engines::Auto).then_some(cores),
            may_move && options.rebalance,
            MOVE_COST.mul_f64(size(topology) as f64),
        );
        let first_range = EngineRange::new(ranks.as_deref(), placement.engines);
        let duration = network.duration;
        let simulation = Simulation::partial(network, placement, first_range.own());
        let controller_thread = ControllerThread {
            topology: simulation.topology().clone(),
            load_balancer,
            sink: Sink::default(),
            history: History::default(),
            started: Instant::now(),
            cores,
            widest: None,
        };
        Ok(Self {
            simulation,
            controller_thread,
            options: options.clone(),
            first_range,
            has_ranks: ranks.is_some(),
            stop_at: Time::NEVER,
            stood_since: None,
            stats: Vec::new(),
            duration,
            setup: started.elapsed(),
            together_at: Time::ZERO,
            #[cfg(test)]
            unguarded: false,
        })
    }
}

fn size(topology: &Topology) -> usize {
    topology.nodes().len() + topology.links().len()
}

/// Every process gets the same number of engines.
fn first_placement(
    topology: &Topology,
    engines: &Engines,
    processes: usize,
    cores: usize,
) -> Placement {
    match engines {
        Engines::Auto if processes == 1 && size(topology) >= LARGE => partition(topology, cores),
        Engines::Auto => partition(topology, processes),
        Engines::Count(count) => {
            let most = (Engines::MOST / processes).max(1);
            partition(topology, (*count).clamp(1, most) * processes)
        }
        Engines::Placed(placement) => Placement {
            engines: placement.engines.next_multiple_of(processes),
            ..placement.clone()
        },
    }
}
