//! Many workloads at three sizes, through the command and the library.

mod readers;
mod workloads;

use crate::measure::{Bench, Result, median, with_out};
use clap::Args;
use paceline::{Registry, Scenario};
use std::time::Instant;

#[derive(Args)]
pub struct Wide {
    /// Only the workloads whose names contain this
    #[arg(default_value = "")]
    only: String,
}

/// A scenario of some size, and the text of any file that it calls `input`.
type Make = Box<dyn Fn(u64) -> (String, String)>;

/// Its size is about proportional to a number that is 1, 10 or 100.
struct Workload {
    name: String,
    make: Make,
}

impl Wide {
    pub fn run(self, bench: &Bench) -> Result<()> {
        for (unit, workloads) in [
            ("hops", workloads::all()),
            ("links and flows", readers::all()),
        ] {
            println!(
                "\n| million {unit} a second | small | usual | ten times | `auto` |\n|---|---|---|---|---|"
            );
            for workload in workloads
                .iter()
                .filter(|workload| workload.name.contains(&self.only))
            {
                let [small, usual, large] =
                    [1, 10, 100].map(|size| measure(bench, workload, size, unit == "hops"));
                let small = small?;
                let usual = usual?;
                let large = large?;
                let both = |rates: &Rates| format!("{:.2} / {:.2}", rates.command, rates.library);
                println!(
                    "| {} | {} | {} | {} | {:.2} |",
                    workload.name,
                    both(&small),
                    both(&usual),
                    both(&large),
                    large.auto
                );
            }
        }
        Ok(())
    }
}

/// Millions a second on one engine, and the time under `auto` over that on one.
struct Rates {
    command: f64,
    library: f64,
    auto: f64,
}

fn measure(bench: &Bench, workload: &Workload, size: u64, counts_hops: bool) -> Result<Rates> {
    let (text, input) = (workload.make)(size);
    let path = bench.file("wide.yaml", &text)?;
    let writes = text.contains("record:");
    bench.file("input", &input)?;
    let library = |_| -> Result<(f64, f64)> {
        let began = Instant::now();
        let results = Scenario::load(&path)?
            .build(&Registry::new())?
            .on_engines(1)
            .run()?;
        if writes {
            results.write(tempfile::tempdir()?)?;
        }
        let items = results.outcome.topology.links().len() as u64
            + results
                .summary
                .traffic
                .values()
                .map(|it| it.flows)
                .sum::<u64>();
        let work = if counts_hops {
            results.summary.packets.hops
        } else {
            items
        };
        drop(results);
        Ok((work as f64 / 1e6, began.elapsed().as_secs_f64()))
    };
    let runs = (0..bench.rounds).map(library).collect::<Result<Vec<_>>>()?;
    let commands = ["1", "auto"].map(|engines| bench.sim(&path, engines, &[]));
    let rounds = bench.alternate(commands.map(|command| {
        if writes {
            with_out(command, "wide")
        } else {
            command
        }
    }))?;
    Ok(Rates {
        command: runs[0].0 / rounds.median(|runs| runs[0].wall_s),
        library: median(runs.iter().map(|(work, seconds)| work / seconds)),
        auto: rounds.median(|runs| runs[1].wall_s / runs[0].wall_s),
    })
}
