//! Random scenarios. Each must give the same on random engines that now and then stall, and an answer that is possible.
//!
//! `SOAK=0..10000` in the environment chooses the cases.

mod mixed;
mod possible;
mod steady;
mod steered;

use crate::common::*;
use crate::ranks::among;
use crate::repeatable::stalling;
use paceline::engines::Engines;
use paceline::network::Placement;
use paceline::results::Level;
use paceline::{Experiment, Registry, Results, Stream, Time};
use steady::Steady;

/// One case in so many is a steady one, which takes much longer.
const STEADY_EVERY: u64 = 5;

/// Replaces each `(a|b|c)` by one of its choices.
fn draw(text: &str, stream: &mut Stream) -> String {
    let mut text = text.to_owned();
    while let Some(end) = text.find(')') {
        let start = text[..end].rfind('(').unwrap();
        let choices = Vec::from_iter(text[start + 1..end].split('|').map(str::to_owned));
        text.replace_range(
            start..=end,
            &choices[stream.below(choices.len() as u64) as usize],
        );
    }
    text
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

fn random_placement(nodes: usize, stream: &mut Stream) -> Placement {
    let engines = 2 + stream.below(4) as usize;
    let engine_of = (0..nodes)
        .map(|_| stream.below(engines as u64) as u16)
        .collect();
    Placement {
        engines,
        engine_of,
        step: Time::from_nanos(1 + stream.below(9_000)),
    }
}

fn all_files(results: &Results) -> String {
    String::from_iter(files_with_history(results).into_values())
}

fn require_same(one: &str, other: &str, complaint: &str) -> Result<(), String> {
    require(one == other, || {
        let differing = one.lines().zip(other.lines()).filter(|(a, b)| a != b);
        format!("{complaint}: {:#?}", Vec::from_iter(differing.take(8)))
    })
}

fn run_on_random_engines(text: &str, nodes: usize, stream: &mut Stream) -> Result<Results, String> {
    let placement = random_placement(nodes, stream);
    let engines = placement.engines;
    let placed = Engines::Placed(placement);
    let on = |engines: Engines| -> Experiment {
        let mut experiment = build(text, &[]);
        experiment.options = stalling(engines);
        experiment.with_history()
    };
    let results = match stream.below(8) {
        0 => among(2, || on(Engines::Count(1 + engines % 2))),
        1 => on(Engines::Auto).run(),
        2..5 => on(Engines::Count(engines)).run(),
        _ => on(placed).run(),
    };
    results.map_err(|error| error.to_string())
}

/// Says whether the text is a valid scenario, or what is wrong with its results.
fn check_mixed(text: &str, stream: &mut Stream) -> Result<bool, String> {
    let Ok(experiment) = try_build_with(&Registry::new(), text, &[]) else {
        return Ok(false);
    };
    let split = run_on_random_engines(text, experiment.network().topology().nodes().len(), stream)?;
    let alone = experiment
        .with_history()
        .on_engines(1)
        .run()
        .map_err(|error| error.to_string())?;
    let files = all_files(&alone);
    require_same(
        &files,
        &all_files(&split),
        "the results depend on the engines",
    )?;
    possible::check(text, &alone)?;
    if alone.summary.fidelity == Level::Packet {
        steered::check(text, &files, stream)?;
    }
    Ok(true)
}

fn check_steady(steady: &Steady) -> Result<bool, String> {
    let results = run_once(&steady.text, &[]);
    possible::check(&steady.text, &results)?;
    steady.check(&results)?;
    Ok(true)
}

#[test]
fn any_mix_of_features_gives_a_possible_answer_on_any_engines() {
    let range = std::env::var("SOAK").unwrap_or("0..100".into());
    let [first, end] = <[_; 2]>::from(range.split_once("..").unwrap())
        .map(|number| number.parse::<u64>().unwrap());
    let mut valid = 0;
    let mut failed = 0;
    for case in first..end {
        let stream = &mut Stream::from_hash(paceline::random::mix(case));
        let (checked, text) = if case % STEADY_EVERY == 0 {
            let steady = Steady::draw(stream);
            (check_steady(&steady), steady.text)
        } else {
            let text = mixed::scenario(stream);
            let checked = check_mixed(&text, stream).and_then(|is_valid| {
                for text in mixed::at_flow_level(&text) {
                    check_mixed(&text, stream)
                        .map_err(|complaint| format!("{complaint}, in\n{text}\nfrom"))?;
                }
                Ok(is_valid)
            });
            (checked, text)
        };
        match checked {
            Ok(is_valid) => valid += u64::from(is_valid),
            Err(complaint) => {
                println!("case {case}: {complaint}\n{text}\n");
                failed += 1;
            }
        }
    }
    println!(
        "{valid} of {} scenarios were valid and passed, and {failed} failed",
        end - first
    );
    assert!(failed == 0 && 10 * valid >= 9 * (end - first));
}
