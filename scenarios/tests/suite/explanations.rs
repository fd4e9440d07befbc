//! `sim explain`.

use crate::common::*;
use crate::history::INCAST;
use serde_json::Value;

const TWO_STREAMS: &str = "
duration: 2s
nodes: {a: {model: host}, c: {model: host}, s: {model: switch}, b: {model: host}}
links:
  - {between: [[a, c], s], rate: 1Gbps, latency: 1ms}
  - {name: narrow, between: [s, b], rate: 8Mbps, latency: 1ms, queue: {limit: 50 packets}}
traffic:
  small: {type: udp, from: a, to: b, rate: 2.1Mbps, packet_size: 1000B}
  large: {type: udp, from: c, to: b, rate: 13Mbps, packet_size: 1000B}
";

/// The answer, which must be the same on one engine and on three, and end the text too.
fn explain(text: &str, arguments: &str) -> Value {
    let (folder, _) = file("s.yaml", text);
    let [one, three, words] =
        ["--json --engines 1", "--json --engines 3", "--engines 1"].map(|options| {
            let (status, output, errors) = sim(
                folder.path(),
                &format!("explain s.yaml {options}{arguments}"),
            );
            assert_eq!(status, 0, "{errors}");
            output
        });
    assert_eq!(one, three);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    let answer: Value = serde_json::from_str(&one).unwrap();
    assert_eq!(words.lines().last(), answer["verdict"].as_str());
    answer
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn verdict(answer: &Value) -> &str {
    answer["verdict"].as_str().unwrap()
}

#[test]
fn waits_drops_and_shares_at_a_full_queue_are_those_of_arithmetic() {
    let answer = explain(TWO_STREAMS, " small/0");
    let [first, second] = &answer["path"].as_array().unwrap()[..] else {
        panic!("{answer}");
    };
    assert_eq!(
        (number(&first["wait_s"]), &second["link"]),
        (0.0, &"narrow".into())
    );
    // A full queue of 50 packets of 1 ms each, but for the time that it takes to fill.
    assert_near(number(&second["wait_s"]), 0.05, 0.06);
    let results = run_once(TWO_STREAMS, &[]);
    let flow = results
        .flows()
        .find(|flow| flow.traffic == "small")
        .unwrap();
    assert_eq!(second["drops"].as_u64(), flow.drops);
    assert_near(
        number(&second["wait_s"]) + 0.003,
        flow.latency.unwrap().as_secs_f64(),
        0.002,
    );
    let sharer = &answer["worst_port"]["shared_with"][0];
    assert_eq!(sharer["flow"], "large/0");
    assert_near(
        number(&sharer["share"]),
        results.summary.traffic["large"].goodput_bps / 0.972 / 8e6,
        0.02,
    );
    assert!(
        verdict(&answer).contains("at s → b (narrow), where large/0 had"),
        "{answer}"
    );
}

#[test]
fn the_worst_flow_is_chosen_and_one_that_was_not_slow_is_said_to_be_so() {
    let answer = explain(INCAST, "");
    assert_eq!(
        (&answer["traffic"], &answer["worst_port"]["to"]),
        (&"burst".into(), &"host0".into())
    );
    assert_eq!(answer["worst_port"]["other_flows"], 4);
    assert_near(number(&answer["worst_port"]["others_share"]), 0.8, 0.05);
    assert!(verdict(&explain(INCAST, " calm")).ends_with("nothing but its own path held it up."));
}

#[test]
fn a_victims_pauses_are_followed_back_to_a_port_that_it_never_uses() {
    let text = "
nodes: {near: {model: switch}, far: {model: switch}, a: {model: host}, b: {model: host}, slow: {model: host}, free: {model: host}}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 1MB, pfc: true}}
links: [{between: [[a, b], near]}, {between: [near, far]}, {between: [far, free]}, {between: [far, slow], rate: 10Gbps}]
traffic:
  culprit: {type: roce, cc: none, from: a, to: slow, size: 5MB}
  victim: {type: roce, cc: none, from: b, to: free, size: 3MB}
";
    let answer = explain(text, " victim/0");
    let chain = answer["pauses"]["ports"].as_array().unwrap();
    assert_eq!(chain.last().unwrap()["to"], "slow");
    assert!(
        verdict(&answer).contains("congestion that began at far → slow"),
        "{answer}"
    );
}

#[test]
fn an_outage_is_named_with_its_timeouts() {
    let text = format!("{TWO_STREAMS}events: [{{at: 100ms, link: narrow, set: {{up: false}}}}, {{at: 500ms, link: narrow, set: {{up: true}}}}]\nrouting: {{converge: 10s}}")
        .replace("udp, from: a, to: b, rate: 2.1Mbps, packet_size: 1000B", "tcp, from: a, to: b, size: 200kB")
        .replace("13Mbps", "1kbps");
    let answer = explain(&text, " small/0");
    assert!(
        verdict(&answer).contains("(down from 100 ms to 500 ms) and had"),
        "{answer}"
    );
    assert!(
        answer["rate"]
            .as_array()
            .unwrap()
            .iter()
            .any(|interval| interval["rate_bps"] == 0.0)
    );
}

#[test]
fn a_job_whose_ranks_start_apart_takes_as_long_as_its_results_say() {
    let text = "
topology: {type: star, hosts: 4}
defaults: {link: {rate: 100Gbps, latency: 1us}}
traffic:
  first: {type: all_reduce, ranks: host, size: 1MB}
  second: {type: all_reduce, ranks: host, size: 1MB, after: first}
";
    let answer = explain(text, " second");
    let results = run_once(text, &[]);
    let collective = results.summary.traffic["second"].collective.as_ref();
    let parts = ["late_start_s", "compute_s", "communication_s"].map(|key| number(&answer[key]));
    assert!(parts[0] > 0.0);
    assert_near(
        parts.iter().sum(),
        collective.unwrap().time_s.unwrap().mean,
        1e-9,
    );
}

#[test]
fn a_jobs_critical_path_is_unbroken_and_leads_over_its_slow_link() {
    let text = "
topology: {type: star, hosts: 4}
defaults: {link: {rate: 100Gbps, latency: 1us}}
events: [{at: 0s, link: [hub, host2], set: {forward: {rate: 10Gbps}}}]
traffic: {job: {type: training, ranks: host, pipeline: 4, layers: 4, hidden: 512, sequence: 256, micro_batches: 1, forward: 100us, backward: 200us}}
";
    for level in ["packet", "flow"] {
        let text = format!("{text}fidelity: {level}");
        let answer = explain(&text, "");
        let iteration = run_once(&text, &[]).summary.traffic["job"]
            .iteration
            .clone()
            .unwrap();
        // With one micro-batch, every stage's compute is on the path.
        assert_near(
            number(&answer["compute_s"]),
            4.0 * iteration.compute_s.unwrap().mean,
            1e-9,
        );
        assert_near(
            number(&answer["compute_s"]) + number(&answer["communication_s"]),
            iteration.time_s.unwrap().mean,
            1e-9,
        );
        let steps = answer["critical_path"].as_array().unwrap();
        assert!(
            steps
                .windows(2)
                .all(|pair| pair[0]["end_s"] == pair[1]["start_s"])
        );
        assert!(
            verdict(&answer).contains("hub → host2 (10 Gbit/s in place of 100 Gbit/s)"),
            "{answer}"
        );
    }
}

#[test]
fn a_wrong_name_gets_its_cause() {
    let (folder, _) = file("s.yaml", TWO_STREAMS);
    for (subject, cause) in [
        ("smal/0", "did you mean `small`"),
        ("small/1", "has no flow `1`"),
        ("--set traffic=null", "nothing to explain"),
    ] {
        let (status, _, errors) = sim(folder.path(), &format!("explain s.yaml {subject}"));
        assert!(status == 2 && errors.contains(cause), "{errors}");
    }
}

const STAR: &str = "
topology: {type: star, hosts: 6}
defaults: {link: {rate: 10Gbps, latency: 1us}}
";

#[test]
fn a_verdict_names_the_true_cause() {
    let one = "traffic: {t: {type: roce, from: host1, to: host0, size: 1MB}}";
    let incast = "traffic: {t: {type: ndp, from: host1..host5, to: host0, size: 200kB}}";
    let later = "fidelity: flow\ntraffic: {t: {type: tcp, from: host1..host3, to: host0, size: 1MB}, later: {type: tcp, from: host1, to: host4, size: 20MB, start: 5ms}}";
    let cut_off =
        "duration: 1ms\ntraffic: {t: {type: all_reduce, ranks: host0..host3, size: 10MB}}";
    let slowed = format!("{one}\nevents: [{{at: 10us, link: [host1, hub], set: {{rate: 1Gbps}}}}]");
    let parted = "duration: 1ms\ntraffic: {t: {type: udp, from: host1, to: host0, rate: 1Gbps}}\nevents: [{at: 200us, partition: [host0, host1]}]";
    let cases = [
        (
            &*slowed,
            "host1 → hub (1 Gbit/s in place of 10 Gbit/s from 10 µs)",
        ),
        (incast, "hub → host0 trimmed"),
        (
            later,
            "its fullest link was hub → host0, where 2 other flows had 66.7%",
        ),
        (cut_off, "had not finished after 1 ms"),
        (parted, "to `partition`"),
    ];
    for (text, cause) in cases {
        let answer = explain(&format!("{STAR}{text}"), " t");
        assert!(verdict(&answer).contains(cause), "{}", verdict(&answer));
    }
    let afterwards = format!(
        "{STAR}duration: 20ms\n{incast}\nevents: [{{at: 10ms, link: [host0, hub], set: {{up: false}}}}]"
    );
    assert!(!explain(&afterwards, "").to_string().contains("down from"));
    assert!(verdict(&explain(crate::lossless::RING, "")).ends_with("in a deadlock."));
}
