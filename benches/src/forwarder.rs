//! What it costs to put a user's forwarder on every switch.

use crate::measure::{Bench, Result, in_repository, median};
use paceline::prelude::*;
use std::time::Instant;

/// Only forwards.
#[params]
struct PassThrough {
    /// Whether it says so.
    lets_pass: bool,
}

impl Forwarder for PassThrough {
    type Message = ();

    fn on_packet(&mut self, packet: Packet, cx: &mut SwitchContext<Self>) {
        cx.forward(packet);
    }

    fn lets_pass(&self, _: &Packet) -> bool {
        self.lets_pass
    }

    fn ends(&self) -> bool {
        true
    }
}

fn hops_a_second(scenario: &str, model: &str) -> Result<f64> {
    let models =
        format!("topology.models={{edge: &each {{model: {model}}}, agg: *each, core: *each}}");
    let scenario = Scenario::load(in_repository(scenario))?.set(&models)?;
    let experiment = scenario.build(&Registry::new().forwarder::<PassThrough>("pass_through"))?;
    let started = Instant::now();
    let hops = experiment.on_engines(1).run()?.summary.packets.hops;
    Ok(hops as f64 / started.elapsed().as_secs_f64())
}

pub fn run(bench: &Bench) -> Result<()> {
    println!(
        "| hop rate over the built-in switch's | `on_packet` alone | with `lets_pass` |\n|---|---|---|"
    );
    for (name, file) in [("DCTCP", "permutation"), ("RoCE", "roce")] {
        let scenario = format!("benches/scenarios/{file}.yaml");
        let ratio = |lets_pass: bool| {
            let model = format!("pass_through, params: {{lets_pass: {lets_pass}}}");
            let once =
                |_| Ok(hops_a_second(&scenario, &model)? / hops_a_second(&scenario, "switch")?);
            let ratios = (0..bench.rounds).map(once).collect::<Result<Vec<_>>>();
            ratios.map(|ratios| median(ratios.into_iter()))
        };
        println!(
            "| {name}, k=16 | {:.2} | {:.2} |",
            ratio(false)?,
            ratio(true)?
        );
    }
    Ok(())
}
