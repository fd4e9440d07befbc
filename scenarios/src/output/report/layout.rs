//! Where to draw the nodes of a network.

use crate::output::results::conditions::group;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub(super) type Position = (f64, f64);

/// The most nodes for which a layout is searched.
const MOST_FREE: usize = 300;

pub(super) struct Graph<'a> {
    pub names: &'a [String],
    pub neighbours: Vec<Vec<usize>>,
}

impl Graph<'_> {
    /// By their coordinates. A node that has none goes among its neighbours.
    pub fn located(&self, known: &BTreeMap<String, Position>) -> Option<Vec<Position>> {
        let given = Vec::from_iter(self.names.iter().map(|name| known.get(name).copied()));
        let mean = |points: &mut dyn Iterator<Item = Position>| {
            let (x, y, count) = points.fold((0.0, 0.0, 0.0), |sum, point| {
                (sum.0 + point.0, sum.1 + point.1, sum.2 + 1.0)
            });
            (x / count, y / count)
        };
        let centre = (2 * given.iter().flatten().count() > given.len())
            .then(|| mean(&mut given.iter().flatten().copied()))?;
        let mut positions = Vec::from_iter(given.iter().map(|given| given.unwrap_or(centre)));
        for node in (0..20)
            .flat_map(|_| 0..given.len())
            .filter(|&node| given[node].is_none())
        {
            positions[node] =
                mean(&mut self.neighbours[node].iter().map(|&other| positions[other]));
        }
        // On the globe, a degree of longitude is shorter away from the equator.
        let is_globe = positions
            .iter()
            .all(|point| point.0.abs() <= 180.0 && point.1.abs() <= 90.0);
        let squeeze = if is_globe {
            centre.1.to_radians().cos()
        } else {
            1.0
        };
        Some(
            positions
                .into_iter()
                .map(|(x, y)| (x * squeeze, y))
                .collect(),
        )
    }

    /// The groups in order, if each is linked only to the one before it and the one after it.
    fn tiers(&self) -> Option<Vec<Vec<usize>>> {
        let mut groups = BTreeMap::<&str, (Vec<usize>, BTreeSet<&str>)>::new();
        for (node, name) in self.names.iter().enumerate() {
            let entry = groups.entry(group(name)).or_default();
            entry.0.push(node);
            entry.1.extend(
                self.neighbours[node]
                    .iter()
                    .map(|&other| group(&self.names[other])),
            );
        }
        let mut next = groups
            .iter()
            .filter(|(_, (_, linked))| linked.len() == 1)
            .min_by_key(|(_, (nodes, _))| nodes[0])
            .map(|(name, _)| *name);
        let mut tiers = Vec::new();
        while let Some((name, (nodes, linked))) = next.and_then(|name| groups.remove_entry(name)) {
            (linked.len() <= 2 && !linked.contains(name) && tiers.len() < 8).then_some(())?;
            next = linked.into_iter().find(|other| groups.contains_key(other));
            tiers.push(nodes);
        }
        (groups.is_empty() && tiers.len() > 1).then_some(tiers)
    }

    /// In rows from the bottom up, as fabrics are drawn; or from left to right if the tiers are few and narrow.
    pub fn tiered(&self) -> Option<Vec<Position>> {
        let tiers = self.tiers()?;
        let mut positions = vec![(0.0, 0.0); self.names.len()];
        let is_chain = tiers.iter().all(|tier| tier.len() <= 16)
            && tiers.iter().any(|tier| tier.len() == 1)
            && tiers[tiers.len() - 1].len() >= tiers[0].len();
        for (level, tier) in tiers.iter().enumerate() {
            let along = level as f64 / (tiers.len() - 1) as f64;
            for (index, &node) in tier.iter().enumerate() {
                let across = (index as f64 + 0.5) / tier.len() as f64;
                positions[node] = if is_chain {
                    (along, -0.3 * across)
                } else {
                    (across, 0.3 * along)
                };
            }
        }
        Some(positions)
    }

    fn hops_from(&self, first: usize) -> Vec<f64> {
        let mut hops = vec![None; self.names.len()];
        let mut queue = VecDeque::from([(first, 0.0)]);
        while let Some((node, distance)) = queue.pop_front() {
            if hops[node].is_none() {
                hops[node] = Some(distance);
                queue.extend(
                    self.neighbours[node]
                        .iter()
                        .filter(|&&other| hops[other].is_none())
                        .map(|&other| (other, distance + 1.0)),
                );
            }
        }
        let beyond = hops
            .iter()
            .flatten()
            .fold(0.0, |most: f64, &hops| most.max(hops))
            + 2.0;
        hops.into_iter()
            .map(|hops| hops.unwrap_or(beyond))
            .collect()
    }

    /// So that distances on the page are close to those in hops, by stress majorization.
    pub fn free(&self) -> Option<Vec<Position>> {
        let count = Some(self.names.len()).filter(|&count| count <= MOST_FREE)?;
        let hops = Vec::from_iter((0..count).map(|node| self.hops_from(node)));
        let farthest = |score: &dyn Fn(usize) -> f64| {
            (0..count)
                .max_by(|&a, &b| score(a).total_cmp(&score(b)))
                .unwrap_or(0)
        };
        // The start is the distances from three nodes that lie far apart, and a little to part twins.
        let a = farthest(&|node| hops[0][node]);
        let b = farthest(&|node| hops[a][node]);
        let c = farthest(&|node| hops[a][node].min(hops[b][node]));
        let start = |node: usize| {
            (
                hops[a][node] - hops[b][node] + 0.3 * (node as f64 * 2.4).cos(),
                hops[c][node] + 0.3 * (node as f64 * 2.4).sin(),
            )
        };
        let mut positions = Vec::from_iter((0..count).map(start));
        for node in (0..60).flat_map(|_| 0..count) {
            let own = positions[node];
            let mut sum = (0.0, 0.0, 0.0);
            for (other, &wanted) in positions
                .iter()
                .zip(&hops[node])
                .filter(|(_, wanted)| **wanted > 0.0)
            {
                let dx = own.0 - other.0;
                let dy = own.1 - other.1;
                let weight = 1.0 / (wanted * wanted);
                let stretch = wanted / (dx * dx + dy * dy).sqrt().max(1e-9);
                sum = (
                    sum.0 + weight * (other.0 + dx * stretch),
                    sum.1 + weight * (other.1 + dy * stretch),
                    sum.2 + weight,
                );
            }
            positions[node] = (sum.0 / sum.2, sum.1 / sum.2);
        }
        Some(positions)
    }
}
