//! The network, coloured by load and drops: link by link, or tier by tier if it is large.

use super::chart::Axis;
use super::layout::{Graph, Position, group};
use super::ranking::{Bar, bars};
use super::{Files, number, read_rows, short, table};
use crate::output::figures::Unit;
use crate::output::results::files::uncell;
use crate::output::results::folder;
use maud::{Markup, html};
use std::collections::BTreeMap;
use std::io;

/// The most directions that are drawn on coordinates, and without any.
const MOST_ON_A_MAP: usize = 6_000;
const MOST_LAID_OUT: usize = 1_600;
const MOST_TIERS: usize = 16;
const MOST_LISTED: usize = 6;
const WIDTH: f64 = 1_130.0;
const HEIGHT: f64 = 600.0;
const DROPS: &str = "#d81e3f";
/// From an idle link to a full one. It darkens all the way, so it survives printing in grey.
const RAMP: [[f64; 3]; 4] = [
    [205., 213., 222.],
    [94., 181., 196.],
    [43., 106., 178.],
    [38., 22., 96.],
];

#[derive(Clone, Copy, Default)]
struct Load {
    utilization: f64,
    drops: f64,
    marks: f64,
    queue_max: f64,
    paused_s: f64,
}

#[derive(Clone)]
struct Direction(String, String, Load);

#[derive(Default)]
struct Tier {
    directions: f64,
    sum: Load,
    least: f64,
    most: f64,
}

#[derive(Default)]
struct Links {
    count: usize,
    first: Vec<Direction>,
    /// By the groups of their ends, in the order of the file.
    tiers: Vec<((String, String), Tier)>,
    /// Those with the most drops, and then the highest load.
    worst: Vec<Direction>,
}

impl Links {
    fn add(&mut self, from: &str, to: &str, load: Load) {
        let direction = || Direction(from.to_owned(), to.to_owned(), load);
        self.count += 1;
        self.first
            .extend((self.count <= MOST_ON_A_MAP).then(direction));
        let place = self.worst.partition_point(|other| {
            (other.2.drops, other.2.utilization) >= (load.drops, load.utilization)
        });
        if place < MOST_LISTED {
            self.worst.insert(place, direction());
            self.worst.truncate(MOST_LISTED);
        }
        let find = |tiers: &[((String, String), Tier)], ends: (&str, &str)| {
            tiers
                .iter()
                .rposition(|tier| (&*tier.0.0, &*tier.0.1) == ends)
        };
        let ends = Some((group(from), group(to)))
            .filter(|&ends| self.tiers.len() < MOST_TIERS || find(&self.tiers, ends).is_some());
        let ends = ends.unwrap_or(("other", "other"));
        let index = find(&self.tiers, ends).unwrap_or_else(|| {
            self.tiers.push((
                (ends.0.to_owned(), ends.1.to_owned()),
                Tier {
                    least: load.utilization,
                    ..Tier::default()
                },
            ));
            self.tiers.len() - 1
        });
        let Tier {
            directions,
            sum,
            least,
            most,
        } = &mut self.tiers[index].1;
        *directions += 1.0;
        *least = least.min(load.utilization);
        *most = most.max(load.utilization);
        sum.utilization += load.utilization;
        sum.drops += load.drops;
        sum.marks += load.marks;
        sum.paused_s += load.paused_s;
        sum.queue_max = sum.queue_max.max(load.queue_max);
    }
}

fn shade(utilization: f64) -> String {
    let along = utilization.clamp(0.0, 0.999_9) * (RAMP.len() - 1) as f64;
    let low = RAMP[along as usize];
    let high = RAMP[along as usize + 1];
    (0..3).fold("#".to_owned(), |text, part| {
        format!(
            "{text}{:02x}",
            (low[part] + (high[part] - low[part]) * along.fract()) as u8
        )
    })
}

impl Load {
    fn cells(&self) -> [String; 4] {
        let unless_zero = |value: f64, unit: Unit| {
            if value > 0.0 {
                unit.show(value)
            } else {
                String::new()
            }
        };
        [
            unless_zero(self.queue_max, Unit::Plain),
            unless_zero(self.drops, Unit::Plain),
            unless_zero(self.marks, Unit::Plain),
            unless_zero(self.paused_s, Unit::Seconds),
        ]
    }

    fn hover(&self) -> String {
        let [queue, drops, ..] = self.cells();
        format!(
            "{} used\nlongest queue: {queue} packets\ndrops: {drops}",
            Unit::Share.show(self.utilization)
        )
    }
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

fn map(directions: &[Direction], known: &BTreeMap<String, Position>) -> Option<Markup> {
    let mut names = Vec::new();
    let mut numbers = BTreeMap::new();
    let mut number = |name: &String| {
        *numbers.entry(name.clone()).or_insert_with(|| {
            names.push(name.clone());
            names.len() - 1
        })
    };
    let mut drawn = Vec::from_iter(
        directions
            .iter()
            .map(|direction| (number(&direction.0), number(&direction.1), direction)),
    );
    let mut graph = Graph {
        names: &names,
        neighbours: vec![Vec::new(); names.len()],
    };
    for &(from, to, _) in drawn.iter() {
        graph.neighbours[from].push(to);
    }
    let laid_out = || {
        (directions.len() <= MOST_LAID_OUT)
            .then(|| graph.tiered().or_else(|| graph.free()))
            .flatten()
    };
    let mut positions = graph.located(known).or_else(laid_out)?;
    let height = fit(&mut positions);
    let thickness = (30.0 / (directions.len() as f64).sqrt()).clamp(1.0, 4.0);
    drawn.sort_by(|a, b| a.2.2.utilization.total_cmp(&b.2.2.utilization));
    // Each direction is the half of its link that lies at the sender.
    let half = |from: usize, to: usize| {
        (
            positions[from],
            (
                (positions[from].0 + positions[to].0) / 2.0,
                (positions[from].1 + positions[to].1) / 2.0,
            ),
        )
    };
    Some(html! {
        figure.wide {
            svg.map viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label="The network" {
                @for (start, end) in drawn.iter().filter(|drawn| drawn.2.2.drops > 0.0).map(|&(from, to, _)| half(from, to)) {
                    line x1=(start.0) y1=(start.1) x2=(format!("{:.1}", end.0)) y2=(format!("{:.1}", end.1)) stroke=(DROPS) stroke-width=(format!("{:.1}", 1.8 * thickness + 3.5)) {}
                }
                g.links {
                    @for &(from, to, Direction(sender, receiver, load)) in &drawn {
                        @let (start, end) = half(from, to);
                        line x1=(start.0) y1=(start.1) x2=(format!("{:.1}", end.0)) y2=(format!("{:.1}", end.1)) stroke=(shade(load.utilization))
                            stroke-width=(format!("{:.1}", thickness * (0.8 + load.utilization))) {
                            title { (short(sender, 30)) " → " (short(receiver, 30)) "\n" (load.hover()) }
                        }
                    }
                }
                g fill="#fff" stroke="#1c2430" {
                    @for (name, at) in names.iter().zip(&positions) {
                        circle cx=(at.0) cy=(at.1) r=(format!("{:.1}", 1.3 * thickness + 1.2)) { title { (short(name, 40)) } }
                    }
                }
                @for (name, at) in labels(&graph, &positions) {
                    text.label x=(at.0) y=(format!("{:.1}", at.1 - 1.3 * thickness - 7.0)) text-anchor="middle" { (short(name, 20)) }
                }
            }
            ul.legend {
                li { "idle" i.ramp style={ "background:linear-gradient(90deg," ([0.0, 0.33, 0.67, 1.0].map(shade).join(",")) ")" } {} "full" }
                li { i style={ "height:8px;background:" (DROPS) } {} "drops" }
                li.note { "Each half of a link shows what the node at that end sent." }
            }
        }
    })
}

fn tiers(links: &Links) -> [Markup; 2] {
    let label = |(from, to): &(String, String)| format!("{from} → {to}");
    let bar = |(ends, tier): &((String, String), Tier)| {
        let mean = Load {
            utilization: tier.sum.utilization / tier.directions,
            ..tier.sum
        };
        let parts = vec![(
            mean.utilization,
            if mean.drops > 0.0 {
                DROPS.to_owned()
            } else {
                shade(mean.utilization)
            },
        )];
        Bar {
            label: label(ends),
            parts,
            whisker: Some((tier.least, tier.most)),
            hover: mean.hover(),
        }
    };
    let note = "Bars are means, and red where packets were dropped. Lines go from the least used link to the most.";
    let rows = links.tiers.iter().map(|(ends, tier)| {
        [label(ends), Unit::Plain.show(tier.directions)]
            .into_iter()
            .chain(tier.sum.cells())
            .collect()
    });
    [
        bars(
            "Load by tier",
            &Axis::linear("utilization", Unit::Share),
            &Vec::from_iter(links.tiers.iter().map(bar)),
            &[],
            note,
        ),
        html! { figure { (table(&["tier", "links", "longest queue", "drops", "marks", "paused"], rows, folder::LINKS)) } },
    ]
}

pub(super) fn figures(files: Files) -> io::Result<Vec<Markup>> {
    let mut links = Links::default();
    let mut positions = BTreeMap::new();
    read_rows(files, folder::LINKS, |row| {
        let utilization = number(row, 6)?;
        let queue_max = number(row, 8).unwrap_or(0.0);
        let paused_s = number(row, 9).unwrap_or(0.0);
        links.add(
            uncell(&row[0]),
            uncell(&row[1]),
            Load {
                utilization,
                drops: number(row, 4).unwrap_or(0.0),
                marks: number(row, 5).unwrap_or(0.0),
                queue_max,
                paused_s,
            },
        );
        Some(())
    })?;
    let is_drawable = (1..=MOST_ON_A_MAP).contains(&links.count);
    if is_drawable {
        read_rows(files, folder::NODES, |row| {
            positions.insert(
                uncell(&row[0]).to_owned(),
                (number(row, 1)?, number(row, 2)?),
            );
            Some(())
        })?;
    }
    let mut figures = is_drawable
        .then(|| map(&links.first, &positions))
        .flatten()
        .map_or_else(Vec::new, |map| vec![map]);
    if figures.is_empty() && links.count > 0 {
        figures.extend(tiers(&links));
    }
    let row = |Direction(from, to, load): &Direction| {
        [format!("{from} → {to}"), Unit::Share.show(load.utilization)]
            .into_iter()
            .chain(load.cells())
            .collect()
    };
    figures.push(table(
        &[
            "most troubled links",
            "utilization",
            "longest queue",
            "drops",
            "marks",
            "paused",
        ],
        links.worst.iter().map(row),
        folder::LINKS,
    ));
    Ok(figures)
}
