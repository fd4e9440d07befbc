use super::*;
use paceline::TrafficResult;

fn run(sets: &[&str], engines: usize) -> Results {
    let scenario = Scenario::parse(include_str!("scenario.yaml")).unwrap();
    let scenario = sets
        .iter()
        .fold(scenario, |scenario, set| scenario.set(set).unwrap());
    let experiment = scenario
        .build(&Registry::new().forwarder::<Conga>("conga"))
        .unwrap();
    experiment.on_engines(engines).run().unwrap()
}

fn search(results: &Results) -> &TrafficResult {
    &results.summary.traffic["search"]
}

#[test]
fn it_beats_ecmp_where_only_feedback_shows_the_slow_link() {
    let mean_fct = |sets: &[&str], engines| search(&run(sets, engines)).fct_s.unwrap().mean;
    let conga = mean_fct(&[], 1);
    let ecmp = mean_fct(&["topology.models={}"], 1);
    let without_feedback = mean_fct(&["topology.models.leaf.params.ageing=1ps"], 1);
    println!("CONGA {conga}, ECMP {ecmp}, without feedback {without_feedback}");
    assert!(conga * 2.0 < ecmp && conga * 1.2 < without_feedback);
    assert_eq!(conga, mean_fct(&[], 3));
}

#[test]
fn switches_still_trim_and_stamp_what_it_wraps() {
    let incast = |transport| {
        let traffic = format!("traffic.search={{{transport}, from: host, to: host8, size: 1MB}}");
        let results = run(&[&traffic], 2);
        assert_eq!(
            (search(&results).completed, results.summary.packets.dropped),
            (15, 0)
        );
        // Fifteen megabytes take 12ms on the receiver's link.
        assert!(search(&results).fct_s.unwrap().max < 0.016);
        search(&results).retransmits.unwrap()
    };
    assert!(incast("type: ndp") > 0);
    assert_eq!(incast("type: roce, cc: hpcc"), 0);
}
