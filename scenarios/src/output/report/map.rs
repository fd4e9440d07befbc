//! The network link by link: its load, its congestion, and what had failed or was degraded.

use super::layout::{Graph, Position};
use super::links::{Direction, Links, MOST_ON_A_MAP, OVERLOAD, Respect};
use super::plot::{INK, Plot, plain};
use super::{Files, name, read_rows, short};
use crate::output::results::folder;
use maud::Html;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io;

/// The most directions that are drawn without coordinates, and the most links whose conditions are written out.
const MOST_LAID_OUT: usize = 1_600;
const MOST_NAMED: usize = 4;
const WIDTH: f64 = 1_130.0;
const HEIGHT: f64 = 560.0;
/// The distance between parallel links.
const SPACING: f64 = 9.0;
/// The loads up to each share. They darken all the way, so they survive printing in grey.
const LOADS: [(f64, &str, &str); 4] = [
    (0.1, "under 10% used", "#cdd5de"),
    (0.5, "to 50%", "#7cc0cc"),
    (0.9, "to 90%", "#2b6ab2"),
    (f64::INFINITY, "over 90%", "#261660"),
];

#[derive(Deserialize)]
struct Located {
    #[serde(deserialize_with = "name")]
    node: String,
    x: f64,
    y: f64,
}

/// A direction is drawn as the half of its link that lies at the sender.
struct Half<'a> {
    direction: &'a Direction,
    start: Position,
    middle: Position,
}

/// Scales positions to the page, and returns the height that they take.
fn fit(positions: &mut [Position]) -> f64 {
    let bounds = |of: fn(&Position) -> f64| {
        positions
            .iter()
            .map(of)
            .fold((f64::MAX, f64::MIN), |(least, most), value| {
                (least.min(value), most.max(value))
            })
    };
    let (left, right) = bounds(|point| point.0);
    let (bottom, top) = bounds(|point| point.1);
    let scale = ((WIDTH - 120.0) / (right - left).max(1e-9))
        .min((HEIGHT - 60.0) / (top - bottom).max(1e-9));
    let rounded = |value: f64| (value * 10.0).round() / 10.0;
    for point in positions.iter_mut() {
        *point = (
            rounded(WIDTH / 2.0 + (point.0 - (left + right) / 2.0) * scale),
            rounded(30.0 + (top - point.1) * scale),
        )
    }
    ((top - bottom) * scale + 60.0).round()
}

/// Names for the nodes with the most links, as far as they do not cover each other.
fn labels<'a>(graph: &Graph<'a>, positions: &[Position]) -> Vec<(&'a str, Position)> {
    let mut order = Vec::from_iter(0..positions.len());
    let mut placed = Vec::<(&str, Position)>::new();
    order.sort_by_key(|&node| std::cmp::Reverse(graph.neighbours[node].len()));
    let half = |name: &str| 3.4 * name.chars().take(20).count() as f64 + 4.0;
    for (name, at) in order
        .into_iter()
        .map(|node| (graph.names[node].as_str(), positions[node]))
    {
        if placed.len() < 70
            && placed.iter().all(|(other, there)| {
                (at.1 - there.1).abs() > 15.0 || (at.0 - there.0).abs() > half(name) + half(other)
            })
        {
            placed.push((name, at));
        }
    }
    placed
}

/// The middles of parallel links are moved apart.
fn halves<'a>(
    directions: &'a [Direction],
    ends: &[(usize, usize)],
    positions: &[Position],
) -> Vec<Half<'a>> {
    let mut counts = BTreeMap::<_, f64>::new();
    let places = Vec::from_iter(ends.iter().map(|pair| {
        let count = counts.entry(pair).or_default();
        *count += 1.0;
        *count
    }));
    let half = |((direction, pair), place): ((_, &(usize, usize)), f64)| {
        let (low, high) = (positions[pair.0.min(pair.1)], positions[pair.0.max(pair.1)]);
        let aside = SPACING * (place - (counts[pair] + 1.0) / 2.0)
            / (high.0 - low.0).hypot(high.1 - low.1).max(1.0);
        let x = f64::midpoint(low.0, high.0) + aside * (high.1 - low.1);
        let y = f64::midpoint(low.1, high.1) - aside * (high.0 - low.0);
        Half {
            direction,
            start: positions[pair.0],
            middle: (x.round(), y.round()),
        }
    };
    directions.iter().zip(ends).zip(places).map(half).collect()
}

/// The directions that are chosen, as one entry of the legend.
fn lines(
    halves: &[Half],
    name: &str,
    line: Value,
    is_chosen: impl Fn(&Direction) -> bool,
) -> Option<Value> {
    let chosen = halves.iter().filter(|half| is_chosen(half.direction));
    let (x, y): (Vec<_>, Vec<_>) = chosen
        .flat_map(|half| [half.start, half.middle, (f64::NAN, f64::NAN)])
        .unzip();
    (!x.is_empty()).then(|| json!({"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": line, "hoverinfo": "skip"}))
}

fn link_traces(halves: &[Half], links: &Links, width: f64) -> Vec<Value> {
    let worst_wait = links
        .ranked(Respect::Queueing)
        .next()
        .map_or(f64::MAX, |worst| Respect::Queueing.of(worst));
    let halo = |colour: &str, more: f64| json!({"color": colour, "width": 2.0 * width + more});
    let has_failed = |direction: &Direction| direction.failure.is_some();
    let mut traces = vec![
        lines(halves, "longest waits", halo("#f5dd6b", 10.0), |own| {
            Respect::Queueing.of(own) > worst_wait / 2.0
        }),
        lines(halves, "paused", halo("#f0a040", 6.0), |own| {
            Respect::Pauses.of(own) > 0.0
        }),
        lines(halves, "drops or overload", halo("#e8556d", 4.0), |own| {
            !has_failed(own) && (Respect::Drops.of(own) > 0.0 || own.load() > OVERLOAD)
        }),
    ];
    for (index, (_, name, colour)) in LOADS.into_iter().enumerate() {
        let line = json!({"color": colour, "width": width * (0.7 + 0.3 * index as f64)});
        let level = |own: &Direction| LOADS.iter().position(|load| own.utilization <= load.0);
        traces.push(lines(halves, name, line, |own| {
            !has_failed(own) && level(own) == Some(index)
        }));
    }
    traces.push(lines(
        halves,
        "failed",
        json!({"color": "#000", "width": 2, "dash": "dot"}),
        has_failed,
    ));
    traces.into_iter().flatten().collect()
}

/// A sign at the middle of each link that failed, and another on each that was degraded.
fn signs(halves: &[Half]) -> impl Iterator<Item = Value> {
    let kinds = [
        ("failure", "x", "#000", true),
        ("degraded", "diamond", "#cc79a7", false),
    ];
    kinds.into_iter().filter_map(|(name, symbol, colour, has_failed)| {
        let impaired = halves.iter().filter(|half| !half.direction.condition().is_empty());
        let (x, y): (Vec<_>, Vec<_>) = impaired.filter(|half| half.direction.failure.is_some() == has_failed).map(|half| half.middle).unzip();
        let marker = json!({"symbol": symbol, "size": 13, "color": colour, "line": {"color": "#fff", "width": 1}});
        (!x.is_empty()).then(|| json!({"type": "scatter", "mode": "markers", "name": name, "showlegend": !has_failed, "x": x, "y": y, "marker": marker, "hoverinfo": "skip"}))
    })
}

fn hovers(halves: &[Half]) -> Value {
    let text = |half: &Half| {
        let figures = half
            .direction
            .figures()
            .map(|(name, figure)| format!("{name}: {figure}"));
        let lines = [
            short(&half.direction.label(), 80),
            half.direction.condition(),
        ]
        .into_iter()
        .chain(figures);
        Vec::from_iter(
            lines
                .filter(|line| !line.is_empty())
                .map(|line| plain(&line)),
        )
        .join("<br>")
    };
    let place = |half: &Half| {
        (
            (0.3 * half.start.0 + 0.7 * half.middle.0).round(),
            (0.3 * half.start.1 + 0.7 * half.middle.1).round(),
        )
    };
    let (x, y): (Vec<_>, Vec<_>) = halves.iter().map(place).unzip();
    json!({
        "type": "scatter", "mode": "markers", "showlegend": false, "x": x, "y": y, "marker": {"opacity": 0, "color": "#fff"},
        "hoverinfo": "text", "hovertext": Vec::from_iter(halves.iter().map(text)),
    })
}

/// The names of nodes, and those of a few impaired links with their conditions.
fn annotations(
    graph: &Graph,
    positions: &[Position],
    halves: &[Half],
    links: &Links,
) -> Vec<Value> {
    let names = labels(graph, positions).into_iter().map(|(name, at)| {
        json!({"name": "node", "x": at.0, "y": at.1, "text": plain(&short(name, 20)), "showarrow": false, "yshift": 13, "borderpad": 0, "font": {"size": 11}, "bgcolor": "rgba(255,255,255,0.7)"})
    });
    let conditions = links.conditions();
    let named = conditions.iter().filter(|_| conditions.len() <= MOST_NAMED).zip(0..).filter_map(|((name, direction), index)| {
        let at = halves.iter().find(|half| half.direction.label() == direction.label())?.middle;
        Some(json!({
            "x": at.0, "y": at.1, "text": format!("{}<br>{}", plain(&short(name, 50)), plain(&short(&direction.condition(), 60))),
            "ax": if at.0 > WIDTH / 2.0 { -60 } else { 60 }, "ay": if index % 2 == 0 { 42 } else { -42 },
            "arrowhead": 0, "arrowwidth": 1, "standoff": 7, "font": {"size": 11}, "bgcolor": "#fff", "bordercolor": INK,
        }))
    });
    names.chain(named).collect()
}

/// The map, unless the network is too large or has no shape that can be found.
pub(super) fn figure(files: Files, links: &Links) -> io::Result<Option<Html>> {
    if !(1..=MOST_ON_A_MAP).contains(&links.count) {
        return Ok(None);
    }
    let mut known = BTreeMap::new();
    read_rows(files, folder::NODES, |Located { node, x, y }| {
        _ = known.insert(node, (x, y))
    })?;
    let mut names = Vec::new();
    let mut numbers = BTreeMap::new();
    let mut number = |name: &String| {
        *numbers.entry(name.clone()).or_insert_with(|| {
            names.push(name.clone());
            names.len() - 1
        })
    };
    let ends = Vec::from_iter(
        links
            .first
            .iter()
            .map(|direction| (number(&direction.from), number(&direction.to))),
    );
    let mut graph = Graph {
        names: &names,
        neighbours: vec![Vec::new(); names.len()],
    };
    for &(from, to) in &ends {
        graph.neighbours[from].push(to);
    }
    let laid_out =
        || (links.count <= MOST_LAID_OUT).then(|| graph.tiered().or_else(|| graph.free()))?;
    let Some(mut positions) = graph.located(&known).or_else(laid_out) else {
        return Ok(None);
    };
    let height = fit(&mut positions).max(140.0);
    let width = (30.0 / (links.count as f64).sqrt()).clamp(1.0, 3.0);
    let halves = halves(&links.first, &ends, &positions);
    let (x, y): (Vec<_>, Vec<_>) = positions.iter().copied().unzip();
    let nodes = json!({
        "type": "scatter", "mode": "markers", "showlegend": false, "x": x, "y": y, "hoverinfo": "text",
        "hovertext": Vec::from_iter(names.iter().map(|name| plain(&short(name, 60)))),
        "marker": {"size": 2.6 * width + 2.0, "color": "#fff", "line": {"color": INK, "width": 1}},
    });
    let mut traces = link_traces(&halves, links, width);
    traces.extend(signs(&halves).chain([hovers(&halves), nodes]));
    let mut layout = json!({
        "xaxis": {"visible": false}, "yaxis": {"visible": false, "autorange": "reversed"}, "showlegend": true,
        "annotations": annotations(&graph, &positions, &halves, links),
    });
    if !known.is_empty() {
        layout["yaxis"]["scaleanchor"] = json!("x");
    }
    let note = "Each half of a link shows what the node at that end sent.".into();
    Ok(Some(
        Plot {
            title: "Load, congestion and faults".into(),
            traces,
            layout,
            height: height as usize,
            is_wide: true,
            note,
        }
        .render(),
    ))
}
