//! Bad scenarios get their place and cause, and untidy ones the clean result.

use crate::common::*;

const GOOD: &str = "\
defaults:
  link: &link {rate: 10Mbps, latency: 1ms}
nodes:
  a: {model: host}
  s: {model: switch}
  b: {model: host, count: 2}
links:
  - {between: [a, s], <<: *link}
  - {name: last, between: [s, b], queue: {type: fifo, limit: 9 packets}}
traffic:
  t: {type: udp, from: a, to: b, rate: 1Mbps, count: 1}
";

#[test]
fn a_mistake_names_its_line_its_column_and_its_cause() {
    let cases = [
        (
            "latency: 1ms",
            "latncy: 1ms",
            "2:30",
            "unknown key `latncy`; did you mean `latency`?",
        ),
        ("10Mbps", "10", "2:22", "needs a unit"),
        ("10Mbps", "10mbps", "2:22", "`10Mbps` or `10MB/s`"),
        ("switch", "swich", "5:14", "did you mean `switch`?"),
        ("  s: {", "  a: {", "5:3", "duplicate key `a`"),
        (
            "  s: {",
            "  b1: {",
            "6:3",
            "already a node or group called `b1`",
        ),
        ("count: 2", "count: -2", "6:27", "expected a whole number"),
        ("count: 2", "count: 4000000000", "6:3", "the limit is"),
        (
            "[a, s]",
            "[a, b2]",
            "8:19",
            "unknown node `b2`; did you mean `b1`?",
        ),
        ("[a, s]", "[a, a]", "8:5", "to itself"),
        ("[a, s]", "[a, s, b]", "8:15", "a list of 3"),
        ("[a, s]", "[b, b]", "8:5", "both ends are groups"),
        ("*link", "7", "8:27", "`<<` needs keys and values"),
        ("type: fifo", "type: lifo", "9:49", "did you mean `fifo`?"),
        ("limit:", "limt:", "9:55", "did you mean `limit`?"),
        ("rate: 1Mbps", "rte: 1Mbps", "11:34", "did you mean `rate`?"),
        ("rate: 1Mbps, ", "", "11:6", "`rate` is missing"),
        ("to: b", "to: s", "11:31", "`s` cannot end traffic"),
        (
            "count: 1",
            "count: 0",
            "11:54",
            "`count` must be at least 1",
        ),
        (", count: 1", "", "11:3", "endless"),
        (
            "count: 1",
            "count: 1, pattern: permutaton",
            "11:66",
            "did you mean `permutation`?",
        ),
        (
            "model: switch",
            "model: host",
            "11:3",
            "no route between `a` and `b0`",
        ),
        (
            "model: switch",
            "model: switch, drift_ppm: 5",
            "5:3",
            "keep true time",
        ),
        ("traffic:", "trafic:", "10:1", "did you mean `traffic`?"),
        ("  s: {", "\ts: {", "5:1", "not tabs"),
        (
            "nodes:",
            "warmup: 2s\nduration: 1s\nnodes:",
            "3:9",
            "`warmup` must be less",
        ),
    ];
    for (old, new, place, cause) in cases {
        let text = GOOD.replacen(old, new, 1);
        let error = error(&text, &[]);
        let line = place.split(':').next().unwrap().parse::<usize>().unwrap();
        assert!(
            error.contains(&format!("scenario:{place}\n")) && error.contains(cause),
            "{new}: {error}"
        );
        assert!(
            error.contains(text.lines().nth(line - 1).unwrap().trim()),
            "{error}"
        );
    }
}

#[test]
fn a_wrong_set_is_quoted_with_its_cause() {
    let cases = [
        (
            "traffic.tt.rate=1Mbps",
            "unknown traffic `tt`; did you mean `t`?",
        ),
        ("nodes.c={model: host}", "unknown node `c`"),
        ("links.lost.rate=1Mbps", "did you mean `last`?"),
        ("links.2.rate=1Mbps", "no item 2"),
        ("links.0.rat=1Mbps", "did you mean `rate`?"),
        ("traffic.t.rate.x=1", "no keys inside"),
        ("seed=[", "not valid YAML"),
        ("seed", "PATH=VALUE"),
    ];
    for (set, cause) in cases {
        let error = error(GOOD, &[set]);
        assert!(
            error.contains(cause) && error.ends_with(&format!("--set {set}")),
            "{error}"
        );
    }
}

#[test]
fn a_name_is_text_however_yaml_would_read_it() {
    for name in ["NO", "1", "1.10", "0x10", "true", "null", "007"] {
        let text = GOOD
            .replace("  a: ", &format!("  {name}: "))
            .replace("[a,", &format!("[{name},"))
            .replace("from: a", &format!("from: {name}"));
        assert!(
            files(&run(&text, &[]))["links.csv"].contains(&format!("\n{name},s,2,")),
            "{name}"
        );
    }
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let text = GOOD.replace("  t: ", "  '=1+1,\"x\"': ");
    assert!(
        files(&run(&text, &[]))["flows.csv"].contains("\n\"'=1+1,\"\"x\"\"\",0,a,b0,completed")
    );
}

#[test]
fn a_file_as_windows_saves_it_gives_the_clean_result() {
    let crlf = format!("\u{feff}{}", GOOD.replace('\n', "\r\n\r\n"));
    let utf16: Vec<u8> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [crlf.into_bytes(), utf16] {
        let experiment = paceline::Scenario::load(file("s.yaml", bytes).1)
            .unwrap()
            .build(&paceline::Registry::new());
        assert!(files(&experiment.unwrap().run().unwrap()) == files(&run(GOOD, &[])));
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    assert!(error(&"[".repeat(1_000_000), &[]).contains("nested more than"));
    let bomb: String = (1..12)
        .map(|level| {
            format!(
                "x-{level}: &a{level} [{}]\n",
                format!("*a{}, ", level - 1).repeat(9)
            )
        })
        .collect();
    assert!(error(&format!("x-0: &a0 x\n{bomb}"), &[]).contains("limit"));
    assert!(error(GOOD, &["topology={type: fat_tree, k: 1000}"]).contains("the limit is"));
    assert!(error(GOOD, &["traffic.t.parallel=4000000000"]).contains("the limit is"));
    assert!(error("", &[]).contains("no nodes"));
}

#[test]
fn a_key_of_another_model_names_the_type_that_it_needs() {
    let message = error(GOOD, &["routing={hello: 1s}"]);
    assert!(
        message.contains("`hello` goes with `type: link_state`"),
        "{message}"
    );
}
