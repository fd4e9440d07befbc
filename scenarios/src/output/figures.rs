//! A run's figures under their dotted names, as `expect`, sweeps and comparisons use them.

use paceline_core::units::{Bytes, Fraction, Rate, Time, UnitError};
use serde_json::Value;

pub(crate) type Figures = Vec<(String, f64)>;

/// Every number in a summary, or in a part of one that is called `name`. A bin of sizes goes by its `up_to_bytes`.
pub(crate) fn flatten(name: &str, value: &Value) -> Figures {
    let inner = |key: &str, value| {
        flatten(
            &if name.is_empty() {
                key.to_owned()
            } else {
                format!("{name}.{key}")
            },
            value,
        )
    };
    match value {
        Value::Number(number) if name != "format" => number
            .as_f64()
            .map(|number| (name.to_owned(), number))
            .into_iter()
            .collect(),
        Value::Object(map) => map
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "above_bytes" | "up_to_bytes"))
            .flat_map(|(key, value)| inner(key, value))
            .collect(),
        Value::Array(bins) => bins
            .iter()
            .flat_map(|bin| inner(&bin["up_to_bytes"].to_string(), bin))
            .collect(),
        _ => Vec::new(),
    }
}

const STATISTICS: [&str; 7] = ["min", "mean", "max", "p50", "p90", "p99", "p999"];

/// A figure's name without the statistic at its end, if it has one.
fn distribution_of(name: &str) -> Option<&str> {
    name.rsplit_once('.')
        .filter(|(_, last)| STATISTICS.contains(last))
        .map(|parts| parts.0)
}

/// Whether two figures differ by no more than rounding.
pub(crate) fn are_tied(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-7 * a.abs().max(b.abs())
}

/// Whether a figure is one of the counts of all packets.
pub(crate) fn is_of_packets(name: &str) -> bool {
    name.starts_with("packets.") || name.starts_with("drops.")
}

/// Whether a figure counts something, and so is 0 in a run that lacks it, given the figures that the run has.
pub(crate) fn is_count(name: &str, figures: &Figures) -> bool {
    let is_of_bin = name.contains(".slowdown_by_size.");
    (name.starts_with("drops.") && figures.iter().any(|figure| is_of_packets(&figure.0)))
        || ((name.starts_with("metrics.") || is_of_bin) && distribution_of(name).is_none())
}

/// Whether a figure is one of the few that say most of a run.
pub(crate) fn is_headline(name: &str) -> bool {
    const ENDINGS: [&str; 23] = [
        "end_time_s",
        "packets.dropped",
        "links.max_utilization",
        "links.max_offered_load",
        "links.paused_s",
        ".collective.time_s.mean",
        ".stretch.max",
        ".completed",
        ".goodput_bps",
        "jain",
        ".retransmits",
        ".timeouts",
        ".loss",
        ".bus_bandwidth_bps",
        ".iteration.time_s.mean",
        ".iteration.compute_s.mean",
        ".iteration.exposed_s.mean",
        ".fct_s.mean",
        ".fct_s.p99",
        ".slowdown.p99",
        ".latency_s.p99",
        ".rtt_s.mean",
        ".rtt_s.p99",
    ];
    match name.strip_prefix("metrics.") {
        Some(own) => ![".count", ".min", ".max", ".p50", ".p90", ".p999"]
            .iter()
            .any(|ending| own.ends_with(ending)),
        None => {
            ENDINGS.iter().any(|ending| name.ends_with(ending))
                && !name.contains(".slowdown_by_size.")
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Seconds,
    BitsASecond,
    Bytes,
    /// From 0 to 1, shown in percent.
    Share,
    Plain,
}

/// A number to so many significant digits, without zeros at its end.
pub(crate) fn significant(number: f64, digits: i32) -> String {
    let decimals = (digits - 1)
        .saturating_sub(number.abs().log10().floor() as i32)
        .clamp(0, 15);
    let text = format!("{number:.*}", decimals as usize);
    if decimals > 0 {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

impl Unit {
    /// The unit that a figure's name gives it.
    pub fn of(name: &str) -> Self {
        let endings = [
            ("_s", Self::Seconds),
            ("_bps", Self::BitsASecond),
            ("_bytes", Self::Bytes),
            (".bytes", Self::Bytes),
            ("utilization", Self::Share),
            ("offered_load", Self::Share),
            (".loss", Self::Share),
        ];
        endings
            .into_iter()
            .find(|(ending, _)| distribution_of(name).unwrap_or(name).ends_with(ending))
            .map_or(Self::Plain, |found| found.1)
    }

    pub fn parse(self, text: &str) -> Result<f64, String> {
        let number = match self {
            Self::Seconds => text.parse().map(Time::as_secs_f64),
            Self::BitsASecond if text == "0" => Ok(0.0),
            Self::BitsASecond => text.parse().map(|rate: Rate| rate.as_bps() as f64),
            Self::Bytes => text.parse().map(|bytes: Bytes| bytes.0 as f64),
            _ if text.ends_with('%') => text.parse().map(Fraction::get),
            _ => {
                let number = text
                    .trim_end_matches("packets")
                    .trim()
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite());
                return number
                    .ok_or_else(|| format!("this figure is a plain number, and `{text}` is not"));
            }
        };
        number.map_err(|error: UnitError| error.to_string())
    }

    /// The multiple that suits numbers of a size, and its symbol.
    pub fn scale(self, size: f64) -> (f64, &'static str) {
        let multiples: &[_] = match self {
            Self::Seconds if size == 0.0 => &[(1.0, "s")],
            Self::Seconds => &[(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
            Self::BitsASecond => &[
                (1e12, "Tbit/s"),
                (1e9, "Gbit/s"),
                (1e6, "Mbit/s"),
                (1e3, "kbit/s"),
                (1.0, "bit/s"),
            ],
            Self::Bytes => &[
                (1e12, "TB"),
                (1e9, "GB"),
                (1e6, "MB"),
                (1e3, "kB"),
                (1.0, "B"),
            ],
            Self::Share => &[(0.01, "%")],
            Self::Plain => &[(1.0, "")],
        };
        multiples
            .iter()
            .copied()
            .find(|multiple| size.abs() >= 0.999_95 * multiple.0)
            .unwrap_or(multiples[multiples.len() - 1])
    }

    pub fn show(self, number: f64) -> String {
        match self.scale(number) {
            (_, "") if (1e4..1e19).contains(&number) => {
                crate::input::wording::grouped(number.round() as u64)
            }
            (_, "") => significant(number, 4),
            (multiple, "%") => format!("{}%", significant(number / multiple, 3)),
            (multiple, symbol) => format!("{} {symbol}", significant(number / multiple, 4)),
        }
    }
}
