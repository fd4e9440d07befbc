//! Random graphs of routers. The scenario's seed fixes them.

use crate::input::Fault;
use crate::language::Settled;
use crate::language::blueprint::{Blueprint, TopologyModel};
use crate::topology::LIGHT_SECONDS_PER_KM;
use paceline_core::random::Stream;
use paceline_core::units::{Fraction, Invalid, Time};
use petgraph::unionfind::UnionFind;
use schemars::JsonSchema;
use serde::Deserialize;

/// The most pairs of nodes that a Waxman graph may take to consider.
const MOST_PAIRS: f64 = 2e9;

/// The group `node` of routers at random points of a square, linked with a chance that falls with distance.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Waxman {
    /// How many routers there are.
    count: u32,
    /// The chance of a link between two routers at one point.
    beta: Fraction,
    /// The distance, as a share of the square's diagonal, over which that chance falls by a factor of e.
    alpha: f64,
    /// The side of the square in kilometres. With it, latencies come from distances at 5us/km.
    side_km: Option<f64>,
}

type Point = (f64, f64);

fn distance(a: Point, b: Point) -> f64 {
    ((a.0 - b.0).powi(2) + (a.1 - b.1).powi(2)).sqrt()
}

impl Waxman {
    fn draw_links(
        &self,
        points: &[Point],
        stream: &mut Stream,
        blueprint: &Blueprint,
    ) -> Result<Vec<(usize, usize)>, Fault> {
        let mut links = Vec::new();
        let rate = -libm::log1p(-self.beta.get());
        for a in 1..points.len() {
            // Each pair is a candidate with chance beta, so the gaps between candidates are geometric.
            let mut b = (stream.unit_exponential() / rate) as usize;
            while b < a {
                if stream.unit_exponential() * self.alpha * std::f64::consts::SQRT_2
                    > distance(points[a], points[b])
                {
                    links.push((b, a));
                }
                b = b
                    .saturating_add(1)
                    .saturating_add((stream.unit_exponential() / rate) as usize);
            }
            blueprint.expect_links(links.len() as u64)?;
        }
        Ok(links)
    }
}

/// Links each part that is cut off to the nearest router outside it, until the graph is connected.
fn connect(points: &[Point], links: &mut Vec<(usize, usize)>) -> Result<(), Fault> {
    let mut parts = UnionFind::<usize>::new(points.len());
    let mut left = points.len() - links.iter().filter(|&&(a, b)| parts.union(a, b)).count();
    Invalid::unless(
        left as f64 * points.len() as f64 <= MOST_PAIRS,
        "beta",
        "be larger, as the graph falls into too many parts",
    )?;
    for a in (0..points.len()).rev() {
        while left > 1 && parts.find_mut(a) != parts.find_mut(0) {
            let others = (0..points.len()).filter(|&b| !parts.equiv(a, b));
            let Some(b) = others.min_by(|&b, &c| {
                distance(points[a], points[b]).total_cmp(&distance(points[a], points[c]))
            }) else {
                break;
            };
            parts.union(a, b);
            links.push((b, a));
            left -= 1;
        }
    }
    Ok(())
}

impl TopologyModel for Waxman {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.count >= 2, "count", "be at least 2")?;
        Invalid::unless(self.alpha > 0.0, "alpha", "be above zero")?;
        Invalid::unless(self.beta > Fraction::default(), "beta", "be above zero")?;
        Invalid::unless(
            self.side_km.is_none_or(|km| km > 0.0 && km <= 1e9),
            "side_km",
            "be above zero and at most 1e9",
        )?;
        let candidates = self.beta.get() * f64::from(self.count).powi(2) / 2.0;
        Invalid::unless(
            candidates <= MOST_PAIRS,
            "beta",
            "be smaller for so many routers",
        )?;
        let nodes = blueprint.group("node", self.count.into(), "router")?;
        let mut stream = blueprint.stream();
        let points: Vec<Point> = nodes
            .iter()
            .map(|_| (stream.uniform(), stream.uniform()))
            .collect();
        let mut links = self.draw_links(&points, &mut stream, blueprint)?;
        blueprint
            .positions
            .extend(nodes.iter().zip(points.iter().copied()));
        let drawn = links.len();
        connect(&points, &mut links)?;
        blueprint.note(
            links.len() - drawn,
            "link",
            "added to the nearest routers, to make the graph connected",
        );
        for (a, b) in links {
            let latency = self.side_km.map(|km| {
                Time::from_secs_f64(km * distance(points[a], points[b]) * LIGHT_SECONDS_PER_KM)
            });
            let kind = blueprint.kind_of([(); 2].map(|()| Settled {
                latency,
                ..Settled::default()
            }))?;
            blueprint.link(nodes.at(a as u32), nodes.at(b as u32), &kind)?;
        }
        Ok(())
    }
}

/// The group `node` of routers, each of which is linked to earlier ones in proportion to the links that they have.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct BarabasiAlbert {
    /// How many routers there are.
    count: u32,
    /// How many links each new router makes.
    links: u16,
}

impl TopologyModel for BarabasiAlbert {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let count = self.count;
        let links = u32::from(self.links);
        Invalid::unless(
            links > 0 && links < count,
            "links",
            "be at least 1, and less than `count`",
        )?;
        blueprint.expect_links(u64::from(count - links) * u64::from(links))?;
        let nodes = blueprint.group("node", count.into(), "router")?;
        let kind = blueprint.link_kind(None)?;
        // Each node is in `ends` once for each of its links. The first new node links to all before it.
        let mut stream = blueprint.stream();
        let mut ends = Vec::new();
        let mut targets: std::collections::BTreeSet<u32> = (0..links).collect();
        for new in links..count {
            while targets.len() < links as usize {
                targets.insert(ends[stream.below(ends.len() as u64) as usize]);
            }
            for target in std::mem::take(&mut targets) {
                blueprint.link(nodes.at(target), nodes.at(new), &kind)?;
                ends.extend([target, new]);
            }
        }
        Ok(())
    }
}
