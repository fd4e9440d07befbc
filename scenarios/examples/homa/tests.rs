use super::*;

fn run(text: &str, sets: &[&str], engines: usize) -> Results {
    let scenario = sets
        .iter()
        .fold(Scenario::parse(text).unwrap(), |scenario, set| {
            scenario.set(set).unwrap()
        });
    let experiment = scenario
        .build(&Registry::new().protocol::<Homa>("homa"))
        .unwrap();
    experiment.on_engines(engines).run().unwrap()
}

fn completion_times(results: &Results) -> Vec<f64> {
    Vec::from_iter(
        results
            .flows()
            .map(|flow| flow.fct().unwrap().as_secs_f64()),
    )
}

/// A full packet takes 1.2us on these links.
const STAR: &str = "
topology: {type: star, hosts: 4}
defaults: {link: {rate: 10Gbps, latency: 2us}}
traffic:
  long: {type: homa, from: host1, to: host0, size: 1440kB}
  short: {type: homa, from: host2, to: host0, size: 144kB, start: 100us}
";

#[test]
fn a_short_message_goes_first_at_either_end_and_the_link_stays_full() {
    for shared in [
        "traffic.short.from=host2",
        "traffic.short={type: homa, from: host1, to: host3, size: 144kB, start: 100us}",
    ] {
        let [long, short] = completion_times(&run(STAR, &[shared], 1))[..] else {
            panic!()
        };
        let beyond_sending = |time: f64, packets: f64| time - (packets + 1.0) * 1.2e-6 - 4e-6;
        assert!(
            (-1e-9..4e-6).contains(&beyond_sending(short, 100.0)),
            "{short}"
        );
        assert!(
            (-1e-9..4e-6).contains(&beyond_sending(long, 1_100.0)),
            "{long}"
        );
    }
}

#[test]
fn every_byte_arrives_once_whatever_is_lost() {
    let tiny =
        "  tiny: {type: homa, from: host, to: host, pattern: all_to_all, size: 100B, parallel: 5}";
    let text = [STAR, tiny].concat();
    for seed in 1..=20 {
        let sets = [
            &format!("seed={seed}"),
            "defaults.link.loss=5%",
            "events=[{at: 300us, node: host0, set: {up: false}}, {at: 3ms, node: host0, set: {up: true}}]",
        ];
        for flow in run(&text, &sets, 1).flows() {
            assert_eq!(
                Some(Bytes(flow.delivered_bytes)),
                flow.flow.size,
                "seed {seed}"
            );
            assert!(flow.acked().is_some(), "seed {seed}");
        }
    }
}

/// The 99th percentile of the slowdown of the messages below 10kB.
fn short_tail(results: &Results) -> f64 {
    let short = results
        .flows()
        .filter(|flow| flow.flow.size < Some(Bytes(10_000)));
    let mut slowdowns = Vec::from_iter(short.map(|flow| flow.slowdown.unwrap()));
    slowdowns.sort_by(f64::total_cmp);
    slowdowns[slowdowns.len() * 99 / 100]
}

#[test]
fn short_messages_have_a_lower_tail_than_under_dctcp_on_any_engines() {
    let text = include_str!("scenario.yaml");
    let homa = run(text, &[], 1);
    let dctcp = run(text, &["traffic.rpc.type=tcp", "traffic.rpc.cc=dctcp"], 1);
    let [homa_tail, dctcp_tail] = [&homa, &dctcp].map(short_tail);
    println!("Homa {homa_tail}, DCTCP {dctcp_tail}");
    assert!(homa_tail < 3.0 && homa_tail * 5.0 < dctcp_tail);
    assert_eq!(
        completion_times(&homa),
        completion_times(&run(text, &[], 3))
    );
}
