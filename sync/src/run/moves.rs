//! Carries out the load balancer's decisions, while all engines stand at one time.

use crate::control::Move;
use crate::control::load_balancer::Decision;
use crate::partition::repartition;
use crate::run::controller_thread::Split;
use crate::run::driver::Run;
use paceline_core::engine::Engine;
use paceline_core::network::Placement;
use std::time::Instant;

impl Run {
    pub(super) fn carry_out(&mut self, decision: Decision) {
        let began = Instant::now();
        let placement = match decision {
            Decision::Resize(engines) => Some(self.resized(engines)),
            Decision::Rebalance => self.rebalanced(),
        };
        let nodes = placement.as_ref().map_or(0, |placement| {
            moved_nodes(self.simulation.placement(), placement)
        });
        if let Some(placement) = placement.filter(|_| nodes > 0) {
            let engines = placement.engines;
            self.simulation.rearrange(placement);
            self.controller_thread.history.moves.push(Move {
                wall_s: (began - self.controller_thread.started).as_secs_f64(),
                clock_s: self.together_at.as_secs_f64(),
                engines,
                nodes,
                took_s: began.elapsed().as_secs_f64(),
            });
        }
        self.controller_thread
            .load_balancer
            .carried_out(decision, began.elapsed(), nodes > 0);
    }

    fn resized(&self, engines: usize) -> Placement {
        match &self.controller_thread.widest {
            Some(widest) if engines >= widest.placement.engines => widest.placement.clone(),
            _ => Split::new(self.simulation.topology(), engines).placement,
        }
    }

    /// A placement by the loads that the engines have counted, if it is clearly better.
    fn rebalanced(&mut self) -> Option<Placement> {
        let mut loads = vec![0; self.simulation.topology().nodes().len()];
        let engines = self.simulation.engines().iter_mut();
        for (node, load) in engines.flat_map(Engine::take_loads) {
            loads[node.index()] = load;
        }
        repartition(
            self.simulation.topology(),
            self.simulation.placement(),
            &loads,
        )
    }
}

fn moved_nodes(before: &Placement, after: &Placement) -> usize {
    let pairs = before.engine_of.iter().zip(&after.engine_of);
    pairs.filter(|(old, new)| old != new).count()
}
