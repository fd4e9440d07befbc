//! What a scenario that is silent gets, what it is told, and which contradictions are refused.

use crate::common::*;
use paceline::Status;

const SILENT: &str = "
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 6}
defaults: {link: {rate: 100Gbps, latency: 1us}}
traffic: {t: {type: roce, from: host, to: host0, size: 3MB}}
";

#[track_caller]
fn assert_says(remarks: &[String], part: &str) {
    assert!(
        remarks.iter().any(|remark| remark.contains(part)),
        "{remarks:?}"
    );
}

#[test]
fn each_transport_gets_the_switches_that_it_needs_and_is_told() {
    let cases = [
        ("{type: roce}", "switches are lossless"),
        ("{type: roce}", "switches mark from 400kB"),
        (
            "{type: roce, cc: {type: dcqcn, preset: ns3_rdma}}",
            "switches mark from 40kB",
        ),
        ("{type: roce, cc: hpcc}", "each switch shares a buffer"),
        ("{type: ndp}", "switches trim above 8 packets"),
        ("{type: tcp, cc: dctcp}", "as DCTCP needs"),
    ];
    for (transport, assumption) in cases {
        let set = format!(
            "traffic.t={{type: incast, from: host, to: host0, size: 3MB, transport: {transport}}}"
        );
        assert_says(build(SILENT, &[&set]).assumptions(), assumption);
        let results = run(SILENT, &[&set]);
        assert_eq!(
            (
                results.summary.packets.dropped,
                results.summary.traffic["t"].completed
            ),
            (0, 11),
            "{transport}"
        );
        // Eleven flows need 2.64ms of the receiver's link for their payload.
        assert!(last_fct(&results) < 2.0 * 2.64e-3, "{transport}");
    }
}

#[test]
fn what_the_scenario_says_of_its_switches_stands() {
    let results = run(
        SILENT,
        &["defaults.switch={pfc: false, ecn: false, buffer: 1MB}"],
    );
    let stats = link(&results, "leaf0", "host0");
    assert!(stats.drops > 0 && stats.marks == 0 && results.summary.traffic["t"].completed == 11);
    assert_says(
        build(SILENT, &["defaults.switch.buffer=1MB"]).notes(),
        "lossy fabric",
    );
}

#[test]
fn roce_makes_progress_on_a_lossy_fabric() {
    for cc in ["dcqcn", "hpcc"] {
        for lossy in [
            "defaults.switch.buffer=1MB",
            "defaults.link.queue.limit=60p",
        ] {
            let results = run(SILENT, &[lossy, &format!("traffic.t.cc={cc}")]);
            assert!(
                results.summary.packets.dropped > 0 && last_fct(&results) < 0.03,
                "{cc}, {lossy}"
            );
        }
    }
}

#[test]
fn without_congestion_control_it_completes_or_fails_by_name() {
    let sets =
        ["topology={type: dumbbell, pairs: 1, bottleneck: {rate: 10Gbps, queue: {limit: 50p}}}"];
    let results = run(
        SILENT,
        &[
            sets[0],
            "traffic.t={type: roce, from: sender, to: receiver, cc: none, size: 2MB}",
        ],
    );
    assert_eq!(results.flows().next().unwrap().status, Status::Completed);
    let results = run(
        SILENT,
        &["events=[{at: 50us, link: [host0, leaf0], set: {loss: 100%}}]"],
    );
    assert!(
        results
            .failures()
            .unwrap()
            .contains("flow 0 of `t`, from host1 to host0: its sender gave up")
    );
}

#[test]
fn spraying_brings_selective_repeat_which_takes_no_reordering_for_loss() {
    let sets = [
        "routing.balance=packet",
        "traffic.t={type: roce, from: [host0, host1, host2], to: [host6, host7, host8], size: 5MB}",
    ];
    assert_says(build(SILENT, &sets).assumptions(), "selective repeat");
    let results = run(SILENT, &sets);
    assert_eq!(results.summary.traffic["t"].retransmits.unwrap(), 0);
    assert_near(last_fct(&results), 5_000.0 * 1_048.0 * 80e-12, 0.03);

    let flap = "events=[{at: 40us, link: [leaf0, spine1], set: {up: false}}, {at: 90us, link: [leaf0, spine1], set: {up: true}}]";
    let results = run(SILENT, &[sets[0], sets[1], flap]);
    assert!(results.summary.packets.dropped > 0 && last_fct(&results) < 2e-3);
}

#[test]
fn tcp_meets_a_marking_curve_only_if_the_scenario_asks() {
    let marks = |more: &str| {
        let sets = ["traffic.t.type=tcp", "defaults.switch.buffer=8MB", more];
        link(&run(SILENT, &sets), "leaf0", "host0").marks
    };
    assert_eq!(marks("seed=1"), 0);
    assert!(marks("traffic.t.ecn=true") > 0 && marks("defaults.switch.ecn=dcqcn_paper") > 0);
}

#[test]
fn contradictions_are_errors() {
    let cases = [
        (
            "traffic.t={type: tcp, from: host1, to: host0, size: 1kB, cc: dctcp, ecn: false}",
            "seed=1",
        ),
        (
            "traffic.t={type: tcp, from: host1, to: host0, size: 1kB, cc: dctcp}",
            "defaults.switch.ecn=false",
        ),
    ];
    for (traffic, more) in cases {
        assert!(
            error(SILENT, &[traffic, more]).contains("`ecn` must"),
            "{traffic}"
        );
    }
    assert_says(
        build(
            DUMBBELL,
            &["traffic.t.cc=bbr", "traffic.t.ecn=true", "duration=1s"],
        )
        .notes(),
        "asks for no marks",
    );
}

#[test]
fn what_lies_beyond_the_run_or_overloads_a_link_is_noted() {
    let event = "events=[{at: 5s, link: wire, set: {up: false}}]";
    assert_says(
        build(PAIR, &[event, "duration=1s"]).notes(),
        "leaves out 1 event from 5s on",
    );
    assert_says(
        build(PAIR, &["traffic.t.start=2s", "duration=1s"]).notes(),
        "before the start of 1 flow",
    );
    assert_says(
        &Vec::from_iter(run(PAIR, &[event]).late_notes()),
        "leaves out 1 event",
    );
    assert_says(
        &Vec::from_iter(run(PAIR, &["warmup=1s"]).late_notes()),
        "within its warm-up",
    );
    // Half of 1Gbps, into 20Mbps.
    let load = [
        "traffic.t.load=50%",
        "traffic.t.size=100kB",
        "traffic.t.stop=1s",
    ];
    assert_says(
        build(DUMBBELL, &load).notes(),
        "left > right about 25.0 times its rate",
    );
    assert!(
        build(DUMBBELL, &[&load[..], &["traffic.t.load=1%"]].concat())
            .notes()
            .is_empty()
    );
}

#[test]
fn transports_that_share_a_queue_all_make_progress_and_are_told_of_each_other() {
    for other in ["ndp", "roce", "tcp, cc: dctcp"] {
        let traffic = format!(
            "traffic={{t: {{type: tcp, from: host1, to: host0}}, u: {{type: {other}, from: host2, to: host0}}}}"
        );
        let sets = [&traffic, "warmup=3ms", "duration=6ms"];
        assert_says(build(SILENT, &sets).notes(), "TCP fills the queues");
        assert!(
            build(SILENT, &[&sets[..], &["traffic.t.ecn=true"]].concat())
                .notes()
                .is_empty()
        );
        let other = &run(SILENT, &sets).summary.traffic["u"];
        assert!(
            other.goodput_bps > 1e8 && other.retransmits.unwrap() == 0,
            "{traffic}"
        );
    }
}

#[test]
fn dcqcn_slows_down_for_losses_in_a_queue_that_is_longer_than_its_timers() {
    for queue in ["fq_codel", "{type: drr, limit: 8000p}"] {
        let link = format!("defaults.link={{rate: 10Gbps, latency: 5us, queue: {queue}}}");
        let results = run(
            SILENT,
            &[
                &link,
                "topology={type: star, hosts: 3}",
                "traffic.t.size=30MB",
            ],
        );
        // The link needs 50ms.
        assert!(last_fct(&results) < 0.2, "{queue}: {}", last_fct(&results));
    }
}
