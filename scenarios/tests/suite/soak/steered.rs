//! Random stops, readings and actions in any scenario.

use super::{all_files, random_placement, require, require_same};
use crate::common::*;
use crate::repeatable::stalling;
use paceline::engines::Engines;
use paceline::steering::{LinkChange, MarkingChange};
use paceline::{Amount, Bytes, Fraction, Options, Rate, SteeredRun, Stream, Time};
use std::fmt::Write;

fn act(run: &mut SteeredRun, stream: &mut Stream) {
    let links = run.links("all").unwrap();
    let link = [links[stream.below(links.len().min(6) as u64) as usize]];
    let rate = Rate::from_mbps(100 << stream.below(9));
    let time = Time::from_nanos(stream.below(3_000));
    let mut change = LinkChange::default();
    match stream.below(9) {
        0 | 1 => change.rate = Some(rate),
        2 => change.latency = Some(time),
        3 => change.jitter = Some(time),
        4 => change.loss = Some(Fraction::new(0.1).into()),
        5 => change.up = Some(stream.below(3) == 0),
        // Many scenarios have no threshold or curve, and many flows can have no rate.
        6 => _ = run.set_ecn_threshold(&link, Amount::Packets(stream.below(4))),
        7 => {
            let switches = run.marking_switches();
            let marking = MarkingChange {
                kmin: Some(Bytes(0)),
                kmax: Some(Bytes(stream.below(9_000))),
                pmax: None,
            };
            _ = run.change_marking(&switches, marking);
        }
        _ => {
            let flows = run.flows("t0").unwrap();
            _ = run.set_rate(flows, (stream.below(4) > 0).then_some(rate));
        }
    }
    match stream.below(2) {
        _ if change == LinkChange::default() => {}
        0 => run.change_directions(&link, change),
        _ => run.change_links(&link, change),
    }
}

/// Returns all that was read, and the result files.
fn steer(text: &str, options: Options, seed: u64, acts: bool) -> Result<[String; 2], String> {
    let stream = &mut Stream::from_hash(seed);
    let mut experiment = build(text, &[]).with_history();
    experiment.options = options;
    let mut run = experiment.start().unwrap();
    let mut readings = String::new();
    for _ in 0..12 {
        let length = match stream.below(4) {
            0 => Time::from_micros(10 * stream.below(4)),
            1 => Time::from_picos(stream.below(300_000)),
            _ => Time::from_picos(stream.below(30_000_000)),
        };
        run.run_for(length).map_err(|error| error.to_string())?;
        if stream.below(2) == 0 {
            for column in [run.link_table(), run.flow_table()]
                .iter()
                .flat_map(|it| &it.columns)
            {
                writeln!(readings, "{}: {column:?}", run.now()).unwrap();
            }
            writeln!(readings, "{}", run.is_over()).unwrap();
        }
        for _ in 0..stream.below(3) * u64::from(acts) {
            act(&mut run, stream);
        }
    }
    let results = match acts && stream.below(4) == 0 {
        true => run.stop(),
        false => run.finish(),
    };
    let results = results.map_err(|error| error.to_string())?;
    let packets = results.summary.packets;
    let accounted = packets.delivered + packets.dropped + packets.in_flight;
    require(packets.sent == accounted, || format!("{packets:?}"))?;
    Ok([readings, all_files(&results)])
}

/// `plain` has the result files of a run that never stood still.
pub fn check(text: &str, plain: &str, stream: &mut Stream) -> Result<(), String> {
    let nodes = build(text, &[]).network().topology().nodes().len();
    let engines = match stream.below(2) {
        0 => Engines::Placed(random_placement(nodes, stream)),
        _ => Engines::Count(1 + stream.below(3) as usize),
    };
    let seed = stream.below(u64::MAX);
    let [_, stopped] = steer(text, stalling(engines.clone()), seed, false)?;
    require_same(plain, &stopped, "stops have changed the results")?;
    let alone = steer(text, Options::engines(1), seed, true)?;
    let split = steer(text, stalling(engines), seed, true)?;
    require_same(&alone[0], &split[0], "readings depend on the engines")?;
    require_same(
        &alone[1],
        &split[1],
        "steered results depend on the engines",
    )
}
