//! A graph as a file gives it, and the tidying that real files need to become a network.

use super::Keep;
use crate::input::{Fault, InputError, Source};
use crate::language::Settled;
use crate::language::blueprint::Blueprint;
use crate::topology::LIGHT_SECONDS_PER_KM;
use paceline_core::network::Capacity;
use paceline_core::units::{NodeId, Time};
use petgraph::unionfind::UnionFind;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const EARTH_RADIUS_KM: f64 = 6_371.0;

pub(super) struct Site {
    pub id: String,
    pub label: String,
    /// Latitude and longitude, in degrees.
    pub position: Option<(f64, f64)>,
    pub offset: usize,
}

pub(super) struct Line {
    /// The ids of two sites.
    pub ends: [String; 2],
    pub settings: Settled,
    pub weight: Option<f64>,
    /// The key of a rate or a latency that has no unit.
    pub bare: Option<String>,
    pub offset: usize,
}

pub(super) struct Demand {
    /// The ids of two sites.
    pub ends: [String; 2],
    pub value: f64,
    pub offset: usize,
}

#[derive(Default)]
pub(super) struct Graph {
    pub sites: Vec<Site>,
    pub lines: Vec<Line>,
    pub demands: Vec<Demand>,
    pub directed: bool,
    /// Whether `directed` can be believed. Many copies of undirected graphs say it too.
    pub is_truly_directed: bool,
    /// Whether the positions only say where nodes were drawn.
    pub is_drawing: bool,
    pub assumptions: Vec<String>,
}

/// A link: the indices of its sites, and of the line that describes each direction.
type Joint = ([usize; 2], [usize; 2]);

impl Graph {
    /// Returns the router of each site that is kept.
    pub fn build(
        mut self,
        source: &Source,
        keep: Keep,
        blueprint: &mut Blueprint,
    ) -> Result<Vec<Option<NodeId>>, Fault> {
        if self.sites.is_empty() {
            return Err(source.error_at(0, "the file has no nodes").into());
        }
        for assumption in self.assumptions.drain(..) {
            blueprint.assume(assumption);
        }
        let lines = self.lines.iter().map(|line| (&line.ends, line.offset));
        let demands = self
            .demands
            .iter()
            .map(|demand| (&demand.ends, demand.offset));
        let mut lines = self.resolve(lines.chain(demands), source)?;
        let demands = lines.split_off(self.lines.len());
        let mut joints: Vec<Joint> = lines
            .into_iter()
            .enumerate()
            .map(|(index, sites)| (sites, [index; 2]))
            .collect();
        let before = joints.len();
        joints.retain(|([a, b], _)| a != b);
        blueprint.note(
            before - joints.len(),
            "edge",
            "from a node to itself: left out",
        );
        if self.directed {
            joints = pair_directions(joints, self.is_truly_directed, blueprint);
        }
        let kept = self.kept_sites(&joints, keep, blueprint);
        joints.retain(|([a, _], _)| kept[*a]);
        let nodes = self.add_routers(&kept, blueprint)?;
        let located = self
            .sites
            .iter()
            .zip(&nodes)
            .filter_map(|(site, node)| node.zip(site.position));
        blueprint
            .positions
            .extend(located.map(|(node, (latitude, longitude))| (node, (longitude, latitude))));
        self.fill_in(&joints, source, blueprint)?;
        for (sites, lines) in joints {
            let kind = blueprint.kind_of(lines.map(|line| self.lines[line].settings.clone()))?;
            if let [Some(a), Some(b)] = sites.map(|site| nodes[site]) {
                blueprint.link(a, b, &kind)?;
            }
        }
        for (sites, demand) in demands.into_iter().zip(&self.demands) {
            if demand.value < 0.0 {
                return Err(source
                    .error_at(demand.offset, "a demand cannot be negative")
                    .into());
            } else if let [Some(from), Some(to)] = sites.map(|site| nodes[site]) {
                blueprint.demands.push((from, to, demand.value));
            }
        }
        Ok(nodes)
    }

    /// The sites that pairs of ids stand for.
    fn resolve<'a>(
        &self,
        pairs: impl Iterator<Item = (&'a [String; 2], usize)>,
        source: &Source,
    ) -> Result<Vec<[usize; 2]>, InputError> {
        let mut index_of = BTreeMap::new();
        for (index, site) in self.sites.iter().enumerate() {
            if index_of.insert(site.id.as_str(), index).is_some() {
                return Err(
                    source.error_at(site.offset, format!("duplicate node id `{}`", site.id))
                );
            }
        }
        let site = |id: &String, offset| {
            let missing = || {
                source.error_at(
                    offset,
                    format!("this ends at `{id}`, which is no node's id"),
                )
            };
            index_of.get(id.as_str()).copied().ok_or_else(missing)
        };
        pairs
            .map(|([a, b], offset)| Ok([site(a, offset)?, site(b, offset)?]))
            .collect()
    }

    fn kept_sites(&self, joints: &[Joint], keep: Keep, blueprint: &mut Blueprint) -> Vec<bool> {
        let mut components = UnionFind::<usize>::new(self.sites.len());
        for &([a, b], _) in joints {
            components.union(a, b);
        }
        let component_of = components.into_labeling();
        let mut sizes = vec![0; self.sites.len()];
        for &component in component_of.iter() {
            sizes[component] += 1;
        }
        let largest = component_of
            .iter()
            .copied()
            .rev()
            .max_by_key(|&component| sizes[component])
            .unwrap_or(0);
        let fate = match keep {
            Keep::All => {
                "cut off from the largest component: kept, without `keep: largest_component`"
            }
            Keep::LargestComponent => "cut off from the largest component: left out",
        };
        blueprint.note(self.sites.len() - sizes[largest], "node", fate);
        component_of
            .iter()
            .map(|&component| keep == Keep::All || component == largest)
            .collect()
    }

    fn add_routers(
        &self,
        kept: &[bool],
        blueprint: &mut Blueprint,
    ) -> Result<Vec<Option<NodeId>>, Fault> {
        let tidy = |label: &str| {
            label
                .split(|c: char| c.is_control() || c.is_whitespace())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let labels: Vec<String> = self.sites.iter().map(|site| tidy(&site.label)).collect();
        let in_file: BTreeSet<&str> = labels.iter().map(String::as_str).collect();
        let mut uses = BTreeMap::new();
        let mut renamed = 0;
        let mut nodes = Vec::new();
        for (label, &kept) in labels.iter().zip(kept) {
            // Names do not depend on `keep`, so they are given out to every node.
            let uses = uses
                .entry(label)
                .or_insert(usize::from(Blueprint::check_node_name(label).is_err()));
            *uses += 1;
            let mut name = label.clone();
            while *uses > 1 && in_file.contains(name.as_str()) {
                *uses += usize::from(name != *label);
                name = format!("{label}_{uses}");
            }
            renamed += usize::from(kept && name != *label);
            nodes.push(kept.then(|| blueprint.node(&name, "router")).transpose()?);
        }
        blueprint.note(
            renamed,
            "node",
            "with a repeated label: given a suffix, such as `_2`",
        );
        Ok(nodes)
    }

    /// Gives lines their latencies and weights, and says where each missing value comes from.
    fn fill_in(
        &mut self,
        joints: &[Joint],
        source: &Source,
        blueprint: &mut Blueprint,
    ) -> Result<(), InputError> {
        let mut positions = self.sites.iter().filter_map(|site| site.position);
        let on_globe = positions
            .all(|(latitude, longitude)| latitude.abs() <= 90.0 && longitude.abs() <= 180.0);
        if !on_globe && !self.is_drawing {
            blueprint.assume("the coordinates are not on the globe: no latency comes from them");
        }
        let on_globe = on_globe && !self.is_drawing;
        let mut by_distance = 0;
        let mut without_latency = 0;
        let mut without_rate = 0;
        let mut rounded = 0;
        for &(sites, lines) in joints {
            let [a, b] = sites.map(|site| self.sites[site].position.filter(|_| on_globe));
            let by_light = a
                .zip(b)
                .map(|(a, b)| Time::from_secs_f64(great_circle_km(a, b) * LIGHT_SECONDS_PER_KM));
            let Line {
                settings, weight, ..
            } = &self.lines[lines[0]];
            by_distance += usize::from(settings.latency.is_none() && by_light.is_some());
            without_latency += usize::from(settings.latency.or(by_light).is_none());
            without_rate += usize::from(settings.capacity.is_none());
            rounded +=
                usize::from(weight.is_some_and(|weight| weight != f64::from(whole_weight(weight))));
            for line in lines {
                let Line {
                    settings,
                    weight,
                    offset,
                    ..
                } = &mut self.lines[line];
                settings.latency = settings.latency.or(by_light);
                settings.weight = weight.map(whole_weight);
                settings
                    .clone()
                    .over(&blueprint.default_link)
                    .complete()
                    .map_err(|message| source.error_at(*offset, message))?;
            }
        }
        let defaults = blueprint.default_link.clone();
        for key in self
            .lines
            .iter()
            .filter_map(|line| line.bare.as_ref())
            .collect::<BTreeSet<_>>()
        {
            blueprint.assume(format!("`{key}` in the file has no unit: not used"));
        }
        blueprint.note(
            by_distance,
            "link",
            "with a latency from the great-circle distance, at 5us/km",
        );
        if let Some(latency) = defaults.latency {
            blueprint.note(
                without_latency,
                "link",
                &format!("without a latency or coordinates: {latency}, from `defaults.link`"),
            );
        }
        if let Some(rate) = defaults.capacity.as_ref().map(Capacity::mean_rate) {
            blueprint.note(
                without_rate,
                "link",
                &format!("without a rate: {rate}, from `defaults.link`"),
            );
        }
        blueprint.note(
            rounded,
            "link",
            "with a weight that is not a whole number from 1: rounded",
        );
        Ok(())
    }
}

fn whole_weight(weight: f64) -> u32 {
    (weight.round() as u32).max(1)
}

/// Joins each edge with its opposite. Unless `always`, a file in which any has none is an undirected graph that says `directed`.
fn pair_directions(joints: Vec<Joint>, always: bool, blueprint: &mut Blueprint) -> Vec<Joint> {
    let mut paired = Vec::<Joint>::new();
    let mut waiting = BTreeMap::<_, VecDeque<usize>>::new();
    for &([a, b], lines) in &joints {
        match waiting.get_mut(&[b, a]).and_then(VecDeque::pop_front) {
            Some(index) => paired[index].1[1] = lines[0],
            None => {
                waiting.entry([a, b]).or_default().push_back(paired.len());
                paired.push(([a, b], lines));
            }
        }
    }
    if 2 * paired.len() == joints.len() {
        blueprint.assume("the graph is directed: each edge and its opposite are one link");
        paired
    } else if always {
        blueprint.note(
            2 * paired.len() - joints.len(),
            "edge",
            "without an opposite: taken to be alike in both directions",
        );
        paired
    } else {
        blueprint.assume(
            "the graph is directed, but some edges have no opposite: each edge is a two-way link",
        );
        joints
    }
}

/// The haversine formula.
fn great_circle_km(a: (f64, f64), b: (f64, f64)) -> f64 {
    let haversine = |degrees: f64| libm::pow(libm::sin(degrees.to_radians() / 2.0), 2.0);
    let across = libm::cos(a.0.to_radians()) * libm::cos(b.0.to_radians()) * haversine(b.1 - a.1);
    2.0 * EARTH_RADIUS_KM * libm::asin((haversine(b.0 - a.0) + across).clamp(0.0, 1.0).sqrt())
}
