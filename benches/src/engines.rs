//! What synchronisation costs.

use crate::measure::{Bench, Result};
use crate::peers::PERMUTATION;

pub fn run(bench: &Bench) -> Result<()> {
    let unpaced = ["sync.pacing=false"];
    let choices = [
        ("1", &[][..]),
        ("2", &[]),
        ("2", &unpaced),
        ("8", &[]),
        ("auto", &[]),
    ];
    let even =
        bench.alternate(choices.map(|(engines, sets)| bench.sim(PERMUTATION, engines, sets)))?;
    let uneven = bench.alternate(
        [&[][..], &unpaced].map(|sets| bench.sim("benches/scenarios/uneven.yaml", "2", sets)),
    )?;
    let small = bench.alternate([bench.sim("scenarios/examples/first.yaml", "auto", &[])])?;

    println!("| figure | median |\n|---|---|");
    let ratios = [
        (
            "wall time with pacing over that without, even load",
            even.median(|runs| runs[1].wall_s / runs[2].wall_s),
        ),
        (
            "wall time with pacing over that without, uneven load",
            uneven.median(|runs| runs[0].wall_s / runs[1].wall_s),
        ),
        (
            "CPU time with pacing over that without, uneven load",
            uneven.median(|runs| runs[0].cpu_s / runs[1].cpu_s),
        ),
        (
            "wall time of eight engines over that of one",
            even.median(|runs| runs[3].wall_s / runs[0].wall_s),
        ),
        (
            "wall time of `auto` over that of two engines",
            even.median(|runs| runs[4].wall_s / runs[1].wall_s),
        ),
    ];
    for (figure, ratio) in ratios.iter() {
        println!("| {figure} | {ratio:.2} |");
    }
    println!(
        "| a ten-line scenario, from start to exit | {:.1} ms |",
        small.median(|runs| runs[0].wall_s * 1e3)
    );
    Ok(())
}
