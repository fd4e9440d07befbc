//! Prints docs/validation.md: the text of `page.md`, with each `{{table}}` filled by simulation.

mod fabrics;
mod jobs;
mod levels;
mod ns3;
mod theory;
mod topohub;
mod uet;

pub use uet::UetHtsim;

/// Prints the tables that set the flow level beside packets.
pub fn print_levels() -> Result<()> {
    println!(
        "{}",
        [levels::jobs()?, levels::permutations()?]
            .concat()
            .join("\n")
    );
    Ok(())
}

use crate::measure::{Result, in_repository};
use clap::Args;
use paceline::{Registry, Results, Scenario};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Validate {
    /// TopoHub's node-link files, whose ECMP loads are references too
    topohub: Vec<PathBuf>,
    /// The folder of htsim's connection matrices
    #[arg(long, value_name = "DIR")]
    matrices: PathBuf,
    #[command(flatten)]
    uet: UetHtsim,
}

impl Validate {
    pub fn run(self, scratch: &Path) -> Result<()> {
        let [differential, outliers] = crate::differential::tables(scratch)?;
        let [uet, uet_sum] = self.uet.tables(scratch)?;
        let tables = [
            ("uet", uet),
            ("uet_sum", uet_sum),
            ("differential", differential),
            ("outliers", outliers),
            ("htsim", fabrics::htsim(&self.matrices)?),
            ("collectives", jobs::collectives()?),
            ("pipelines", jobs::pipelines()?),
            ("levels", levels::jobs()?),
            ("permutations", levels::permutations()?),
            ("goal", jobs::goal(scratch)?),
            ("controls", fabrics::controls()?),
            ("dumbbells", ns3::dumbbells()?),
            ("two_bottlenecks", ns3::two_bottlenecks()?),
            ("response", theory::response()?),
            ("queueing", theory::queueing()?),
            ("bufferbloat", theory::bufferbloat()?),
            ("topohub", topohub::loads(&self.topohub)?),
        ];
        let fill = |page: String, (name, rows): (&str, Vec<String>)| {
            page.replace(&format!("{{{{{name}}}}}"), &rows.join("\n"))
        };
        print!(
            "{}",
            tables
                .into_iter()
                .fold(include_str!("page.md").to_owned(), fill)
        );
        Ok(())
    }
}

/// Runs a scenario of the repository. `sets` are `--set` assignments with semicolons between them.
fn simulate(scenario: &str, sets: &str) -> Result<Results> {
    let mut sets = sets.split(';').filter(|set| !set.trim().is_empty());
    Ok(sets
        .try_fold(Scenario::load(in_repository(scenario))?, Scenario::set)?
        .build(&Registry::new())?
        .run()?)
}

/// The mean queue of the last link's first direction, which is a dumbbell's bottleneck.
fn mean_queue(results: &Results) -> f64 {
    let last = results.outcome.topology.links().last();
    let stats = last.map(|link| results.outcome.link(link, paceline::Side::Forward));
    stats.map_or(f64::NAN, |stats| {
        stats.queue_mean_packets(results.outcome.warmup, results.end_time())
    })
}

/// A figure, and how far it is from its reference.
fn beside(figure: f64, reference: f64, decimals: usize) -> String {
    format!(
        "{figure:.decimals$} ({:+.1}%)",
        100.0 * (figure / reference - 1.0)
    )
}
