//! `expect`, `sim compare` and `--realtime`. The pair's one packet takes 2 ms.

use crate::common::*;

fn expecting(bound: &str) -> (i32, String) {
    let (folder, _) = file("s.yaml", format!("{PAIR}expect: [{bound}]"));
    let (status, _, errors) = sim(folder.path(), "run s.yaml --quiet");
    (status, errors)
}

#[test]
fn bounds_hold_or_fail_with_the_figure() {
    let holding = [
        "{metric: traffic.t.latency_s.max, at_most: 2ms, above: 1999us}",
        "{metric: packets.sent, equals: 1}",
        "{metric: drops.queue_full, equals: 0}",
        "{metric: links.wire.utilization, at_least: 50%}",
        "{metric: links.wire.reverse.packets, below: 1}",
    ];
    for bound in holding {
        assert_eq!(expecting(bound), (0, String::new()), "{bound}");
    }
    let (status, errors) = expecting("{metric: traffic.t.latency_s.max, below: 2ms}");
    assert!(
        status == 1 && errors.contains("is 2 ms; expected below 2ms"),
        "{errors}"
    );
}

#[test]
fn a_figure_that_does_not_exist_never_passes() {
    let cases = [
        (
            "{metric: traffic.t.latency_s.p98, below: 1s}",
            "did you mean",
        ),
        ("{metric: traffic.t.rtt_s.max, below: 1s}", "no such figure"),
        ("{metric: metrics.votes, below: 1}", "no such figure"),
        ("{metric: drops.queue_ful, below: 1}", "no such figure"),
        (
            "{metric: traffic.t.latency_s.max, below: 5}",
            "needs a unit",
        ),
        ("{metric: packets.sent}", "needs a bound"),
    ];
    for (bound, cause) in cases {
        let (status, errors) = expecting(bound);
        assert!(
            status != 0 && errors.contains(cause) && errors.contains("s.yaml:5:"),
            "{errors}"
        );
    }
}

#[test]
fn a_comparison_has_the_settings_and_the_figures_that_differ() {
    let (folder, _) = file("s.yaml", PAIR);
    let folder = folder.path();
    sim(folder, "run s.yaml --out near");
    sim(folder, "run s.yaml --out far --set links.wire.latency=2ms");
    let words = Vec::from_iter(
        sim(folder, "compare near far")
            .1
            .split_whitespace()
            .map(str::to_owned),
    )
    .join(" ");
    assert!(
        words.contains("links.0.latency 1ms 2ms")
            && words.contains("end_time_s 2 ms 3 ms +1 ms +50.0%"),
        "{words}"
    );
    assert!(
        sim(folder, "compare near near/summary.json")
            .1
            .contains("All figures are the same")
    );
    assert_eq!(sim(folder, "compare near s.yaml").0, 2);
}

#[test]
fn a_run_against_the_wall_clock_is_never_ahead_of_it_and_gives_the_same_results() {
    let (folder, _) = file("s.yaml", format!("{DUMBBELL}duration: 2s"));
    let folder = folder.path();
    sim(folder, "run s.yaml --out free");
    assert!(
        sim(folder, "run s.yaml --out paced --engines 2 --realtime 10")
            .2
            .contains("behind the wall clock")
    );
    assert!(json(folder.join("paced/run.json"))["wall_s"].as_f64() >= Some(0.2));
    assert_eq!(
        files_in(&folder.join("free")),
        files_in(&folder.join("paced"))
    );
}

#[test]
fn completions_know_the_options() {
    assert!(
        sim(".".as_ref(), "completions bash")
            .1
            .contains("--realtime")
    );
}

#[test]
fn a_bound_with_a_when_applies_only_to_those_settings() {
    let expect = "expect=[{metric: end_time_s, equals: 2ms, when: {links.wire.latency: 1ms}}, \
                          {metric: end_time_s, equals: 9ms, when: {links.wire.latency: 5ms, traffic.t.count: 1}}]";
    for (latency, fared) in [("1ms", vec![true]), ("5ms", vec![false]), ("3ms", vec![])] {
        let results = run(PAIR, &[expect, &format!("links.wire.latency={latency}")]);
        assert_eq!(
            Vec::from_iter(
                results
                    .expectations()
                    .unwrap()
                    .iter()
                    .map(|bound| bound.holds)
            ),
            fared
        );
    }
    let mistaken = "expect=[{metric: end_time_s, above: 0, when: {links.wyre.rate: 1Mbps}}]";
    assert!(error(PAIR, &[mistaken]).contains("did you mean `wire`?"));
}
