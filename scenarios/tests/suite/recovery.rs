//! TCP's recovery from loss neither stalls nor storms.

use crate::common::*;
use paceline::{Status, Time};

const EXACT: &str = "defaults.host.noise=false";

#[test]
fn a_burst_of_losses_at_a_deep_buffer_does_not_stall() {
    for buffer in ["1MB", "3MB", "5MB"] {
        let sets = [
            "topology.hosts=5",
            "defaults.link={rate: 10Gbps, latency: 4us}",
            "duration=120ms",
        ];
        let switch = format!("defaults.switch={{buffer: {buffer}}}");
        let results = run(
            RACK,
            &[
                &sets[..],
                &[&switch, "traffic.t={type: tcp, from: host, to: host0}"],
            ]
            .concat(),
        );
        let traffic = &results.summary.traffic["t"];
        assert!(
            traffic.goodput_bps > 9e9,
            "{buffer}: {}",
            traffic.goodput_bps
        );
        assert!(traffic.retransmits.unwrap() <= results.summary.packets.dropped + 10);
        assert_eq!(link(&results, "hub", "host0").marks, 0);
    }
}

#[test]
fn a_lost_flight_is_probed_after_two_round_trips() {
    let outage = "events=[{at: 1500us, link: wire, set: {loss: 100%}}, {at: 2500us, link: wire, set: {loss: 0}}]";
    let flow = "traffic.t={type: tcp, from: a, to: b, size: 14600B}";
    let results = run(PAIR, &[EXACT, flow, "links.wire.rate=10Gbps", outage]);
    // The handshake takes 2ms, the probe's wait 4ms, its round trip 2ms, and the repairs a few more round trips.
    assert!(last_fct(&results) < 0.02 && results.summary.traffic["t"].timeouts == Some(0));
    assert_eq!(results.summary.traffic["t"].retransmits.unwrap(), 10);
}

#[test]
fn no_round_trip_is_taken_from_an_ambiguous_acknowledgement() {
    for seed in 1..=6 {
        let sets = [
            "traffic.t={type: tcp, from: a, to: b, size: 300kB}",
            "links.wire.loss=25%",
            &format!("seed={seed}"),
        ];
        let traffic = &run(PAIR, &sets).summary.traffic["t"];
        // The path, a short queue and a delayed ACK.
        assert!(traffic.rtt_s.unwrap().max < 0.06 && traffic.timeouts > Some(0));
    }
}

#[test]
fn the_timeout_doubles_up_to_two_minutes() {
    let results = run(
        PAIR,
        &[
            "traffic.t={type: tcp, from: a, to: b, size: 1kB, retries: 9}",
            "links.wire.loss=100%",
        ],
    );
    assert_eq!(results.flows().next().unwrap().status, Status::Failed);
    assert_eq!(
        results.end_time(),
        Time::from_secs(1 + 2 + 4 + 8 + 16 + 32 + 64 + 3 * 120)
    );
}

#[test]
fn a_needless_reduction_is_undone() {
    let window_after = |latency: &str| {
        let spike = format!(
            "events=[{{at: 2s, link: wire, set: {{reverse: {{latency: {latency}}}}}}}, \
                     {{at: 2100ms, link: wire, set: {{reverse: {{latency: 20ms}}}}}}]"
        );
        let flow = "traffic.t={type: tcp, from: a, to: b, cc: reno, receive_window: 100p}";
        let sets = [
            flow,
            "links.wire.rate=100Mbps",
            "links.wire.latency=20ms",
            "warmup=2600ms",
            "duration=3600ms",
            &spike,
        ];
        let results = run(PAIR, &sets);
        assert_eq!(results.summary.packets.dropped, 0);
        results.summary.traffic["t"].goodput_bps * 0.04 / 8.0 / 1_460.0
    };
    // Acknowledgements that are held up for 400ms cause a timeout, though nothing is lost.
    assert_near(window_after("400ms"), window_after("20ms"), 0.05);
}

#[test]
fn retransmits_follow_losses_where_bbr_meets_cubic_in_a_long_queue() {
    let sets = [
        "topology={type: dumbbell, pairs: 2, bottleneck: {rate: 30Mbps, latency: 2ms, queue: {limit: 2500p}}}",
        "traffic={t: {type: tcp, from: sender0, to: receiver0}, u: {type: tcp, from: sender1, to: receiver1, cc: bbr}}",
        "duration=100s",
    ];
    for seed in 1..=3 {
        let summary = run_once(DUMBBELL, &[&sets[..], &[&format!("seed={seed}")]].concat()).summary;
        let retransmits: u64 = summary
            .traffic
            .values()
            .map(|traffic| traffic.retransmits.unwrap())
            .sum();
        assert!(summary.packets.dropped < 5_000 && retransmits <= summary.packets.dropped + 20);
    }
}
