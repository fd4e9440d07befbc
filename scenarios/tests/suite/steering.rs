//! Runs that stand still, are read and changed, and go on. The soak does so at random.

use crate::common::*;
use paceline::engines::Progress;
use paceline::prelude::*;
use paceline::steering::{LinkChange, MarkingChange};
use paceline::{Observer, Results, Status, SteeredRun};

/// A packet a millisecond into a link that sends one in two.
const OVERLOAD: &str = "
duration: 1s
nodes: {a: {model: host}, b: {model: host}}
links: [{name: wire, between: [a, b], rate: 4Mbps, latency: 10ms}]
traffic: {t: {type: udp, from: a, to: b, rate: 8Mbps, packet_size: 1000B}}
";

const FABRIC: &str = "
duration: 10ms
topology: {type: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 4}
defaults: {link: {rate: 10Gbps, latency: 2us}}
routing: {converge: 100us}
traffic: {t: {type: udp, from: host0..host3, to: host4..host7, pattern: pairs, parallel: 4, rate: 1Gbps, arrivals: poisson}}
record: [{queue: [leaf0, spine0], every: 50us}]
";

fn millis(count: u64) -> Time {
    Time::from_millis(count)
}

/// Steers a scenario on one engine and on three, and requires the same bytes.
fn steered(text: &str, sets: &[&str], steer: impl Fn(&mut SteeredRun)) -> Results {
    let [alone, split] = [1, 3].map(|engines| {
        let experiment = build(text, sets).with_history().on_engines(engines);
        let mut run = experiment.start().unwrap();
        steer(&mut run);
        run.finish().unwrap()
    });
    assert!(files_with_history(&alone) == files_with_history(&split));
    alone
}

#[test]
fn what_is_read_is_all_that_happened_before_the_stop() {
    steered(OVERLOAD, &[], |run| {
        let wire = run.links("wire").unwrap()[0];
        // Packets come at 0 to 99ms and leave at 0 to 98ms. Those that left before 88ms have arrived.
        run.run_until(millis(100)).unwrap();
        let port = run.port(wire);
        assert_eq!((port.packets, port.queue_packets), (50, 50));
        assert_eq!((port.queue_bytes, port.busy), (50_000, millis(100)));
        let flow = run.flow(0);
        assert_eq!(flow.status, Status::Running);
        assert_eq!((flow.delivered_bytes, flow.delays), (44 * 972, 44));
        run.run_for(Time::TICK).unwrap();
        assert_eq!(run.port(wire).packets, 51);
        assert_eq!(run.flow(0).delays, 45);
        assert!(!run.is_over());
        run.run_until(Time::NEVER).unwrap();
        assert!(run.is_over() && run.now() == millis(1_000));
    });
}

#[test]
fn a_run_without_a_duration_is_over_with_its_last_event() {
    let results = steered(PAIR, &[], |run| {
        run.run_until(millis(2)).unwrap();
        assert!(!run.is_over());
        run.run_for(Time::TICK).unwrap();
        assert!(run.is_over());
        run.run_until(Time::NEVER).unwrap();
        assert_eq!(run.port(run.links("wire").unwrap()[0]).packets, 1);
    });
    assert_eq!(files(&results), files(&run(PAIR, &[])));
}

#[test]
fn a_change_to_a_link_is_the_same_as_an_event() {
    let none = LinkChange::default();
    let changes = [
        (
            "rate: 2Gbps",
            LinkChange {
                rate: Some(Rate::from_gbps(2)),
                ..none
            },
        ),
        (
            "rate: 400Gbps",
            LinkChange {
                rate: Some(Rate::from_gbps(400)),
                ..none
            },
        ),
        (
            "latency: 0",
            LinkChange {
                latency: Some(Time::ZERO),
                ..none
            },
        ),
        (
            "jitter: 3us",
            LinkChange {
                jitter: Some(Time::from_micros(3)),
                ..none
            },
        ),
        (
            "loss: 25%",
            LinkChange {
                loss: Some(Fraction::new(0.25).into()),
                ..none
            },
        ),
        (
            "up: false",
            LinkChange {
                up: Some(false),
                ..none
            },
        ),
    ];
    let variants = [
        "seed=1",
        "defaults.switch={buffer: 1MB, delay: 300ns}",
        "defaults.link.queue=codel",
        "routing={type: link_state, hello: 200us, spf_delay: 50us}",
    ];
    for ((set, change), variant) in changes.iter().flat_map(|it| variants.map(|set| (it, set))) {
        let link = "link: [leaf0, spine0]";
        let events = format!(
            "events=[{{at: 3.0007ms, {link}, set: {{{set}}}}}, {{at: 6ms, {link}, set: {{up: true}}}}]"
        );
        let results = steered(FABRIC, &[variant], |run| {
            let links = run.links_between("leaf0", "spine0").unwrap();
            run.run_until(Time::from_nanos(3_000_700)).unwrap();
            run.change_links(&links, *change);
            run.run_until(millis(6)).unwrap();
            run.change_links(
                &links,
                LinkChange {
                    up: Some(true),
                    ..none
                },
            );
        });
        let planned = run_once(FABRIC, &[variant, &events]);
        assert!(files(&results) == files(&planned), "{set}, {variant}");
    }
}

/// A port that is watched stores its packets from the start. Any other must recall them from its plan.
#[test]
fn packets_that_wait_meet_a_change_as_they_do_at_a_watched_port() {
    const BACKLOGS: &str = "
duration: 60ms
topology: {type: dumbbell, pairs: 2}
defaults: {link: {rate: 20Mbps, latency: 200us, queue: {type: fifo, limit: 80 packets, ecn: 30 packets}}}
traffic:
  up: {type: tcp, from: sender0, to: receiver0, parallel: 3}
  down: {type: tcp, from: receiver0, to: sender0}
  flood: {type: udp, from: sender1, to: receiver1, rate: 30Mbps, stop: 20ms, arrivals: poisson}
  last: {type: udp, from: sender1, to: receiver1, rate: 90Mbps, start: 50ms}
  messages: {type: roce, from: receiver1, to: sender1, size: 100kB, start: 10ms}
";
    let variants = [
        "seed=1",
        "defaults.link.rate=21Mbps",
        "defaults.link.overhead=38B",
        "defaults.link.queue={type: fifo, limit: 90kB, ecn: 20kB}",
        "defaults.link.queue={type: fifo, limit: 2 packets, ecn: 1 packets}",
        "warmup=5ms",
    ];
    for (variant, seed) in variants.into_iter().cycle().zip(0..12) {
        let steer = |run: &mut SteeredRun| {
            let stream = &mut Stream::from_hash(seed);
            let mut links = run.links("all").unwrap();
            links.extend(links.clone().iter().map(|it| (it.0, it.1.other())));
            while !run.is_over() {
                run.run_for(stream.between(Time::ZERO, millis(20))).unwrap();
                let threshold = match stream.below(2) {
                    0 => Amount::Packets(stream.below(40)),
                    _ => Amount::Bytes(Bytes(stream.below(40_000))),
                };
                run.set_ecn_threshold(&links, threshold).unwrap();
                run.run_for(stream.between(Time::ZERO, millis(2))).unwrap();
                let change = LinkChange {
                    rate: Some(Rate::from_mbps(5 << stream.below(8))),
                    up: Some(stream.below(6) > 0),
                    ..LinkChange::default()
                };
                let mut some = links.clone();
                some.retain(|_| stream.below(4) == 0);
                run.change_directions(&some, change);
            }
        };
        let watch = "record=[{queue: all, every: 10ms}]";
        let [planned, watched] = [&[variant][..], &[variant, watch]]
            .map(|sets| files_with_history(&steered(BACKLOGS, sets, steer)));
        for name in ["flows.csv", "links.csv", "port_history.csv"] {
            assert_eq!(planned[name], watched[name], "{variant}, {seed}");
        }
    }
}

#[test]
fn a_failure_loses_the_packets_that_would_arrive_after_the_end() {
    let results = steered(OVERLOAD, &[], |run| {
        let wire = run.links("wire").unwrap();
        run.run_until(Time::from_micros(995_500)).unwrap();
        let down = LinkChange {
            up: Some(false),
            ..LinkChange::default()
        };
        run.change_links(&wire, down);
    });
    let event = "events=[{at: 995.5ms, link: wire, set: {up: false}}]";
    assert_eq!(results.summary.packets.in_flight, 0);
    assert!(files(&results) == files(&run_once(OVERLOAD, &[event])));
}

#[test]
fn a_setting_holds_until_the_scenario_changes_it() {
    let events = "events=[{at: 200ms, link: wire, set: {latency: 1ms}}, {at: 300ms, link: wire, set: {rate: 1Mbps}}]";
    steered(OVERLOAD, &[events], |run| {
        let wire = run.links("wire").unwrap();
        let rate = Some(Rate::from_mbps(16));
        run.change_links(
            &wire,
            LinkChange {
                rate,
                ..LinkChange::default()
            },
        );
        run.run_until(millis(300)).unwrap();
        assert_eq!(run.port(wire[0]).packets, 300);
        run.run_until(millis(380)).unwrap();
        assert_eq!(run.port(wire[0]).packets, 310);
    });
}

#[test]
fn a_lossless_fabric_loses_nothing_when_a_link_grows_longer() {
    let results = steered(RACK, &["traffic.t.size=2MB"], |run| {
        run.run_until(Time::from_micros(1)).unwrap();
        let latency = Some(Time::from_micros(20));
        let links = run.links("all").unwrap();
        run.change_links(
            &links,
            LinkChange {
                latency,
                ..LinkChange::default()
            },
        );
    });
    assert!(results.summary.links.paused_s > Some(0.0));
    assert_eq!(results.summary.packets.dropped, 0);
}

#[test]
fn a_failure_in_a_lossless_fabric_is_repaired_as_quickly_as_that_of_an_event() {
    for transport in ["roce", "uet", "ndp", "tcp"] {
        let traffic = format!("traffic.t={{type: {transport}, from: host0, to: host1, size: 1MB}}");
        let sets = [&traffic, "defaults.switch.trim=false"];
        let sets = &sets[..1 + usize::from(transport == "uet")];
        let results = steered(RACK, sets, |run| {
            let link = run.links_between("hub", "host1").unwrap();
            for (micros, up) in [(50, Some(false)), (100, Some(true))] {
                run.run_until(Time::from_micros(micros)).unwrap();
                run.change_links(
                    &link,
                    LinkChange {
                        up,
                        ..LinkChange::default()
                    },
                );
            }
        });
        let events =
            "events=[{at: 50us, link: [hub, host1], flap: {down: 50us, up: 1s, count: 1}}]";
        let planned = run_once(RACK, &[sets, &[events]].concat());
        assert_eq!(last_fct(&results), last_fct(&planned), "{transport}");
    }
}

#[test]
fn dctcp_keeps_its_queue_at_the_threshold_of_the_time() {
    let sets = [
        "duration=600ms",
        "topology.bottleneck={rate: 1Gbps, latency: 20us, queue: {limit: 200 packets, ecn: 15 packets}}",
        "defaults.link={rate: 10Gbps, latency: 5us}",
        "traffic.t.cc=dctcp",
    ];
    for switch in ["seed=1", "defaults.switch={buffer: 4MB}"] {
        steered(DUMBBELL, &[&sets[..], &[switch]].concat(), |run| {
            let neck = run.links_between("left", "right").unwrap();
            for threshold in [15, 60, 30] {
                run.set_ecn_threshold(&neck, Amount::Packets(threshold))
                    .unwrap();
                run.run_for(millis(100)).unwrap();
                let mut sum = 0;
                for _ in 0..100 {
                    run.run_for(millis(1)).unwrap();
                    sum += run.port(neck[0]).queue_packets;
                }
                assert_near(sum as f64 / 100.0, threshold as f64, 0.2);
            }
        });
    }
}

#[test]
fn a_curve_that_is_set_at_the_start_is_the_same_as_the_scenarios() {
    let dcqcn = ["traffic.t.cc=dcqcn", "traffic.t.size=1MB"];
    let curve = |lengths| format!("defaults.switch.ecn={{{lengths}, at: 100Gbps}}");
    let high = curve("kmin: 400kB, kmax: 1600kB, pmax: 20%");
    let low = curve("kmin: 5kB, kmax: 50kB, pmax: 50%");
    let results = steered(RACK, &[dcqcn[0], dcqcn[1], &high], |run| {
        let switches = run.marking_switches();
        let change = MarkingChange {
            kmin: Some(Bytes(5_000)),
            kmax: Some(Bytes(50_000)),
            pmax: Some(Fraction::new(0.5)),
        };
        run.change_marking(&switches, change).unwrap();
    });
    let [low, high] = [low, high].map(|curve| run_once(RACK, &[dcqcn[0], dcqcn[1], &curve]));
    assert!(files(&results) == files(&low) && files(&low) != files(&high));
}

#[test]
fn a_flow_of_any_transport_keeps_to_its_rate_until_that_is_taken_away() {
    let text = "
duration: 30ms
topology: {type: star, hosts: 2}
defaults: {link: {rate: 10Gbps, latency: 1us}}
";
    let sized = ["tcp", "roce", "uet", "ndp"].map(|name| format!("type: {name}, size: 1GB"));
    let streams = ["constant", "poisson"].map(|arrivals| {
        format!("type: udp, rate: 9.8Gbps, packet_size: 500B, arrivals: {arrivals}")
    });
    for keys in sized.iter().chain(&streams) {
        let traffic = format!("traffic={{t: {{from: host0, to: host1, {keys}}}}}");
        let unlimited =
            link(&run_once(text, &[&traffic]), "host0", "hub").bytes as f64 * 8.0 / 0.03;
        steered(text, &[&traffic], |run| {
            let link = run.links_between("host0", "hub").unwrap()[0];
            let flows = run.flows("t/0").unwrap();
            for (gbps, expected) in [(Some(2), 2e9), (Some(6), 6e9), (None, unlimited)] {
                run.set_rate(flows.clone(), gbps.map(Rate::from_gbps))
                    .unwrap();
                let before = run.port(link).bytes;
                run.run_for(millis(10)).unwrap();
                assert_near(
                    (run.port(link).bytes - before) as f64 * 800.0,
                    expected,
                    0.03,
                );
            }
            assert_eq!(run.flow(0).retransmits, 0, "{keys}");
        });
        steered(text, &[&traffic], |run| {
            let link = run.links_between("host0", "hub").unwrap()[0];
            for (bps, expected) in [(2e9, 2e9), (1.0, 0.0), (4e9, 4e9)] {
                run.set_rate(0..1, Some(Rate::from_bps(bps as u64)))
                    .unwrap();
                run.run_for(millis(1)).unwrap();
                let before = run.port(link).bytes;
                run.run_for(millis(8)).unwrap();
                let sent_bps = (run.port(link).bytes - before) as f64 * 1e3;
                assert!((sent_bps - expected).abs() < 1e8, "{keys}: {sent_bps}");
            }
        });
    }
}

#[test]
fn to_stop_for_good_gives_the_results_of_a_shorter_run() {
    let mut run = build(FABRIC, &[]).on_engines(2).start().unwrap();
    run.run_until(Time::from_nanos(4_000_123)).unwrap();
    let results = run.stop().unwrap();
    assert!(results.summary.interrupted);
    let shorter = run_once(FABRIC, &["duration=4000123ns"]);
    assert_same_up_to_the_interrupt(&files(&results), &files(&shorter));
}

#[test]
fn a_run_that_its_observer_has_stopped_goes_on_unharmed() {
    struct Impatient(bool);
    impl Observer for Impatient {
        fn on_progress(&mut self, _: Progress) {
            self.0 = true;
        }

        fn wants_to_stop(&mut self) -> bool {
            self.0
        }
    }
    let sets = ["duration=100ms"];
    let results = steered(FABRIC, &sets, |run| {
        let end = Time::from_nanos(99_000_123);
        while run.now() < end {
            run.run_until_observed(end, &mut Impatient(false)).unwrap();
            run.link_table();
        }
    });
    assert!(files(&results) == files(&run_once(FABRIC, &sets)));
}

#[test]
fn what_cannot_be_steered_is_refused_with_the_reason() {
    let ping = "traffic={t: {type: ping, from: a, to: b}}";
    let mut run = build(OVERLOAD, &[ping]).start().unwrap();
    let wire = run.links("wire").unwrap();
    let hosts = run.nodes("a").unwrap();
    let refusals = [
        (run.links("wyre").err(), "did you mean `wire`"),
        (run.links_between("a", "a").err(), "no link between"),
        (run.flows("t/1").err(), "no flow 1 among the 1"),
        (
            run.set_ecn_threshold(&wire, Amount::Packets(1)).err(),
            "no `ecn` threshold",
        ),
        (
            run.change_marking(&hosts, MarkingChange::default()).err(),
            "no marking curve",
        ),
        (run.set_rate(0..1, None).err(), "neither a steady stream"),
        (
            build(OVERLOAD, &["fidelity=flow"]).start().err(),
            "fidelity: flow",
        ),
    ];
    for (refusal, reason) in refusals {
        let message = refusal.unwrap().to_string();
        assert!(message.contains(reason), "{message}");
    }
    assert!(run.finish().unwrap().remarks().is_empty());
}
