//! The figures of flows and traffics, against arithmetic and against what is possible.

use crate::common::*;
use paceline::Status;

#[test]
fn a_flow_has_its_times_its_slowdown_and_its_delays() {
    let tcp = "traffic={t: {type: udp, from: a, to: b, rate: 1Mbps, packet_size: 1000B, count: 1}, \
                        u: {type: tcp, from: b, to: a, mss: 960B, size: 1920B, start: 1s}}";
    let flows = rows(&files(&run(PAIR, &[tcp, "defaults.host.noise=false"]))["flows.csv"]);
    let figure = |row: usize, column: &str| flows[row][column].parse::<f64>().unwrap();
    assert_eq!((figure(0, "latency_s"), &*flows[0]["acked_s"]), (0.002, ""));
    // The handshake takes 2.08ms, two segments 3ms, and their ACK 1.04ms.
    assert_eq!(
        (
            figure(1, "fct_s"),
            figure(1, "acked_s"),
            figure(1, "timeouts")
        ),
        (0.00508, 0.00612, 0.0)
    );
    assert_near(figure(1, "slowdown"), 5.08 / 3.0, 1e-9);
}

#[test]
fn datagrams_and_pings_have_a_loss_which_the_summary_prints() {
    let sets = ["traffic.t.count=100", "links.wire.forward.loss={every: 4}"];
    let results = run(PAIR, &sets);
    assert_eq!(results.summary.traffic["t"].loss, Some(0.25));
    assert!(results.to_string().contains("loss        25"), "{results}");
    let results = run(
        PAIR,
        &[
            "traffic.t={type: ping, from: a, to: b, count: 10}",
            "links.wire.reverse.loss={every: 5}",
        ],
    );
    assert_eq!(results.summary.traffic["t"].loss, Some(0.2));
}

#[test]
fn a_healthy_endless_flow_is_not_unfinished() {
    let results = run(DUMBBELL, &["duration=1s"]);
    assert_eq!(
        (
            results.summary.traffic["t"].endless,
            results.summary.traffic["t"].unfinished
        ),
        (1, 0)
    );
    assert!(!results.to_string().contains("unfinished"));
    assert_eq!(
        run(DUMBBELL, &["duration=1s", "traffic.t.size=1GB"])
            .summary
            .traffic["t"]
            .unfinished,
        1
    );
}

#[test]
fn what_came_out_of_order_before_the_warm_up_ended_adds_to_no_goodput() {
    for warmup in (300..900).step_by(50) {
        let times = [
            format!("warmup={warmup}ms"),
            format!("duration={}ms", warmup + 100),
        ];
        let results = run_once(DUMBBELL, &[&times[0], &times[1]]);
        assert!(results.summary.traffic["t"].goodput_bps <= 20e6, "{warmup}");
    }
}

#[test]
fn a_sparse_streams_goodput_is_over_the_time_until_its_stop() {
    let text = "
topology: {type: star, hosts: 2}
defaults: {link: {rate: 10Gbps, latency: 300ns}}
traffic: {t: {type: udp, from: host0, to: host1, rate: 120Mbps, packet_size: 1500B, stop: 200us}}
";
    // Its two packets leave at 0 and 100us, and each arrives 3us later.
    for (warmup_us, packets) in [(0, 2.0), (102, 1.0)] {
        let results = run(text, &[&format!("warmup={warmup_us}us")]);
        let expected = packets * 1_472.0 * 8e6 / f64::from(200 - warmup_us);
        assert_near(results.summary.traffic["t"].goodput_bps, expected, 1e-9);
        assert_near(results.flows().next().unwrap().goodput_bps, expected, 1e-9);
    }
}

#[test]
fn a_flow_that_uses_several_paths_has_a_slowdown_of_at_least_one() {
    for balance in ["packet", "queue", "flowlet"] {
        let sets = [
            "topology.host_link.rate=400Gbps",
            "traffic.t.cc=hpcc",
            &format!("routing.balance={balance}"),
        ];
        assert!(
            run(TWO_LEAVES, &sets).summary.traffic["t"]
                .slowdown
                .unwrap()
                .min
                >= 1.0,
            "{balance}"
        );
    }
}

#[test]
fn a_flow_whose_host_stays_down_fails_by_name() {
    let results = run(
        DUMBBELL,
        &[
            "traffic.t.size=1MB",
            "events=[{at: 100ms, node: sender, set: {up: false}}]",
        ],
    );
    assert_eq!(
        (results.flows().next().unwrap().status, results.stalls()),
        (Status::Failed, None)
    );
    assert!(results.failures().unwrap().contains("sender0 is down"));
}

#[test]
fn a_flow_is_complete_when_its_bytes_arrive_though_no_acknowledgement_returns() {
    let sets = [
        "traffic.t={type: roce, from: a, to: b, size: 952B}",
        "links.wire.reverse.loss=100%",
    ];
    let flow = run(PAIR, &sets)
        .flows()
        .map(|flow| (flow.status, flow.fct(), flow.acked()))
        .next();
    assert_eq!(
        flow,
        Some((
            Status::Completed,
            Some(paceline::Time::from_millis(2)),
            None
        ))
    );
}
