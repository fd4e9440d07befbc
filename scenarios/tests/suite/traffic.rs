//! Requests, bursts, traces and demands.

use crate::common::*;

#[test]
fn each_request_waits_for_the_response_before_it() {
    let traffic = "traffic.t={type: request_response, from: a, to: b, request: 60B, response: 960B, count: 5, think: 10ms}";
    let results = run(PAIR, &[traffic, "defaults.host.noise=false"]);
    let exchanges = &results.summary.traffic["t"];
    // The request, the server's ACK and the response, with the handshake before the first.
    let latency = exchanges.latency_s.unwrap();
    let each = (100.0 + 40.0 + 1_000.0) / 1e6 + 2e-3;
    assert_eq!(
        (
            latency.count,
            exchanges.completed,
            exchanges.delivered_bytes
        ),
        (5, 1, 5 * 1_020)
    );
    assert_near(latency.min, each, 1e-9);
    assert_near(
        results.summary.end_time_s,
        2.08e-3 + 5.0 * each + 4.0 * 0.01,
        1e-9,
    );
}

#[test]
fn bursts_send_for_their_share_of_the_time() {
    let sent = |periods: &str| {
        let traffic = format!(
            "traffic.t={{type: on_off, from: a, to: b, rate: 800kbps, packet_size: 1000B, on: 100ms, off: 300ms, periods: {periods}}}"
        );
        run(PAIR, &[&traffic, "duration=2000s"])
            .summary
            .packets
            .sent as f64
    };
    assert_eq!(sent("constant"), 50_000.0);
    assert_near(sent("exponential"), 50_000.0, 0.05);
    assert_near(sent("pareto"), 50_000.0, 0.25);
}

#[test]
fn exponential_sizes_wait_as_in_an_m_m_1_queue() {
    let results = run(
        PAIR,
        &[
            "traffic.t.arrivals=poisson",
            "traffic.t.packet_sizes=exponential",
            "traffic.t.count=300000",
        ],
    );
    assert_near(mean_queue(&results, "a", "b"), 0.5, 0.03);
}

fn from_file(kind: &str, content: &str) -> (tempfile::TempDir, String) {
    let (folder, path) = file("rows.csv", content);
    (
        folder,
        format!("traffic.t={{type: {kind}, file: {path:?}}}"),
    )
}

#[test]
fn a_trace_reads_alike_however_it_was_saved_and_results_can_be_replayed() {
    let replay = |content: &str| files(&run(PAIR, &[&from_file("trace", content).1]));
    let clean = replay("from,to,start,size\na,b,1ms,30kB\nb,a,0,1500B\n");
    assert!(clean["flows.csv"].contains("t,0,a,b,completed,30000,0.001,"));
    assert!(
        replay(
            "\u{feff}# flows\r\n\r\nSize; Note; FROM; to; Start\r\n30 kB;\"x;y\"; a ;b;1ms\r\n;;;;\r\n1500B;;b;a;0\r\n"
        ) == clean
    );
    assert!(replay("src\tdst\tstart_s\tsize_bytes\na\tb\t1e-3\t30000\nb\ta\t0\t1500") == clean);
    assert!(replay(&clean["flows.csv"]) == clean);
}

#[test]
fn a_broken_row_gets_its_place_and_the_cause() {
    let cases = [
        ("from,to,start\n", "1:1", "no column called `size`"),
        (
            "from,to,start,size\n\n# x\na,c,0,1kB\n",
            "4:3",
            "unknown node `c`",
        ),
        (
            "# old line ends\rfrom,to,start,size_bytes\ra,b,0,\r",
            "3:7",
            "cell is empty",
        ),
        (
            "from,to,start,size\r\na,b,0,1kB\r\na,b,5,1kB\r\n",
            "3:5",
            "needs a unit",
        ),
        (
            "from;to;start_s;size\na;b;0,5;1.500kB\n",
            "2:9",
            "thousands",
        ),
        (
            "from,to,start_s,size\na,b,0,5,1kB\n",
            "2:1",
            "this row has 5 values",
        ),
    ];
    for (content, place, cause) in cases {
        let error = error(PAIR, &[&from_file("trace", content).1]);
        assert!(
            error.contains(&format!("rows.csv:{place}\n")) && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn demands_are_scaled_by_a_unit_or_to_a_total() {
    let (_folder, demands) = from_file(
        "demands, arrivals: constant, packet_size: 1000B",
        "from,to,demand\na,b,3\nb,a,1\na,a,9\n",
    );
    let packets = |sets: &[&str]| {
        let results = run(PAIR, &[&[&demands, "duration=1s"], sets].concat());
        (
            link(&results, "a", "b").packets,
            link(&results, "b", "a").packets,
        )
    };
    assert_eq!(
        packets(&["traffic.t.unit=1Mbps", "traffic.t.scale=2"]),
        (750, 250)
    );
    assert_eq!(
        packets(&["traffic.t.total=8Mbps", "traffic.t.parallel=5"]),
        (750, 250)
    );
    assert_eq!(
        packets(&["traffic.t.unit=1Mbps", "traffic.t.both_ways=true"]),
        (500, 500)
    );
    assert!(error(PAIR, &[&demands]).contains("either `unit`"));
}

#[test]
fn a_spreadsheet_gives_the_clean_files_result() {
    let flows = |table: &str| {
        let (_folder, path) = file("flows.csv", table);
        files(&run(
            PAIR,
            &[&format!("traffic.t={{type: trace, file: {path:?}}}")],
        ))
        .remove("flows.csv")
    };
    let clean = flows("from,to,start,size\na,b,0.25s,1.5kB\n");
    for saved in [
        "Flows, as measured\n\nfrom,to,start,size\na,b,0.25s,1.5kB\n",
        "sep=|\r\nfrom|to|start|size\r\na|b|0.25s|1.5kB\r\n",
        "\u{feff}Week 3;;;\r\nFrom;To;Start;Size\r\na;b;0,25s;1,5kB\r\n;;;\r\n",
    ] {
        assert_eq!(flows(saved), clean, "{saved}");
    }
}

#[test]
fn datagrams_that_come_after_another_traffic_are_timed_from_their_own_start() {
    for keys in ["udp, rate: 1Mbps, count: 5", "ping, every: 1ms, count: 5"] {
        let traffic = format!(
            "traffic={{t: {{type: tcp, from: a, to: b, size: 1MB}}, u: {{type: {keys}, from: a, to: b, after: t}}}}"
        );
        let later = &run(PAIR, &[&traffic]).summary.traffic["u"];
        assert_eq!(
            (
                later.completed,
                later.latency_s.or(later.rtt_s).unwrap().count
            ),
            (1, 5),
            "{keys}"
        );
    }
}
