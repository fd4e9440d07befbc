//! `sim check`.

use super::Input;
use super::exit::{Failure, print};
use crate::input::wording::counted;
use crate::language::Registry;
use crate::output::results::files::write_json;
use clap::Args;

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    input: Input,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self, registry: &Registry) -> Result<(), Failure> {
        let scenario = self.input.scenario()?;
        let experiment = scenario.build(registry)?;
        if experiment.provenance.resolved["sweep"].is_object() {
            let sweep = crate::study::Sweep::new(scenario, registry)?;
            sweep
                .samples()
                .try_for_each(|run| sweep.scenario(run)?.build(registry).map(drop))?;
        }
        let network = experiment.network();
        let assumptions = experiment.assumptions();
        let nodes = experiment.installed.map().nodes().len() as u64;
        let links = network.topology().links().len() as u64;
        let flows = experiment.installed.flow_count() as u64;
        print(|output| {
            if self.json {
                let duration_s = network.duration.map(|duration| duration.as_secs_f64());
                let counts = serde_json::json!({
                    "nodes": nodes, "links": links, "flows": flows, "duration_s": duration_s, "assumptions": assumptions,
                    "notes": experiment.notes(),
                });
                return write_json(output, &counts);
            }
            let counts = [(nodes, "node"), (links, "link"), (flows, "flow")]
                .map(|(count, noun)| counted(count, noun));
            writeln!(
                output,
                "{} is valid: {}",
                self.input.file.display(),
                counts.join(", ")
            )?;
            experiment
                .provenance
                .remarks()
                .try_for_each(|remark| writeln!(output, "{remark}"))
        })
    }
}
