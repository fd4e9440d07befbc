//! How long Raft is without a leader, in the benchmark of its dissertation. It uses no YAML.
//!
//! `cargo run --release --example raft_elections`

mod server;

use paceline::prelude::*;
use paceline::{Cloud, Delay, Distribution, Stream};
use server::{Durable, Role, Server};

/// The time from the leader's crash until all the others have heard the new leader, if that is under 30 s.
fn downtime(
    seed: u64,
    timeout: [Time; 2],
    latency: Delay,
) -> Result<Option<Time>, Box<dyn std::error::Error>> {
    let mut network = Network::new();
    network.seed = seed;
    network.duration = Some(Time::from_secs(30));
    network.set_cloud(Cloud::new(latency));
    // Server 0 leads. Of the others, the two with the shortest logs cannot win a majority.
    let servers = network.add_group("server", 5, |index| Server {
        timeout,
        durable: Durable {
            term: 1,
            log_length: (5 - index).into(),
            ..Durable::default()
        },
        role: if index == 0 {
            Role::Leader
        } else {
            Role::Follower
        },
        followed: Default::default(),
    })?;
    let crash = Stream::named(seed, &["crash"]).between(Time::TICK, timeout[0] / 2);
    network.crash(servers.first, crash);

    let results = Experiment::new(network, Internet::default())?
        .on_engines(1)
        .run()?;
    let heard_of = |term| -> Vec<Time> {
        results
            .nodes::<Server>()
            .filter_map(|(_, server)| server.followed.get(&term).copied())
            .collect()
    };
    let last_term = results
        .nodes::<Server>()
        .map(|(_, server)| server.durable.term)
        .max()
        .unwrap_or(0);
    let heard = (2..=last_term).map(heard_of).find(|times| times.len() == 3);
    Ok(heard
        .and_then(|times| times.into_iter().max())
        .map(|time| time - crash))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let uniform = |min, max| Delay::Uniform {
        min: Time::from_micros(min),
        max: Time::from_micros(max),
    };
    println!(
        "| one-way delay | timeouts | median | mean | worst | no leader in 30 s |\n|---|---|---|---|---|---|"
    );
    for (delay, latency) in [
        ("0.1-1 ms", uniform(100, 1_000)),
        ("5-10 ms", uniform(5_000, 10_000)),
        ("2-13 ms", uniform(2_000, 13_000)),
    ] {
        for [least, most] in [[150, 150], [150, 155], [150, 200], [12, 24]] {
            let trials = (0..1_000)
                .map(|seed| downtime(seed, [least, most].map(Time::from_millis), latency));
            let times = trials.collect::<Result<Vec<_>, _>>()?;
            let summary = times
                .iter()
                .flatten()
                .map(|time| time.as_secs_f64() * 1e3)
                .collect::<Distribution>()
                .summary();
            let figures = summary.map_or("| |".into(), |ms| {
                format!("{:.0} ms | {:.0} ms | {:.0} ms", ms.p50, ms.mean, ms.max)
            });
            println!(
                "| {delay} | {least}-{most} ms | {figures} | {} |",
                1_000 - summary.map_or(0, |summary| summary.count)
            );
        }
    }
    Ok(())
}
