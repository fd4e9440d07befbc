//! htsim's `.topo` files: a header, and the keys of each tier.

use crate::input::columns::{lines, whole};
use crate::input::suggest::unknown;
use crate::input::{Fault, InputError, Part, Source};
use crate::language::blueprint::{Blueprint, LinkKind, TopologyModel};
use crate::language::{File, Settled};
use crate::topology::generators::{Tree, Uplinks};
use paceline_core::network::Capacity;
use paceline_core::units::{Rate, Time};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

const HEADER_KEYS: [&str; 3] = ["Nodes", "Tiers", "Podsize"];
const TIER_KEYS: [&str; 9] = [
    "Downlink_speed_Gbps",
    "Downlink_Latency_ns",
    "Radix_Down",
    "Radix_Up",
    "Oversubscribed",
    "Bundle",
    "Switch_Latency_ns",
    "Queue_Down",
    "Queue_Up",
];
const MOST: u64 = 1 << 24;

/// A fat tree of two or three tiers from a `.topo` file of htsim's, in the groups `host`, `edge`, `agg` and `core`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Htsim {
    /// The file.
    file: Part<File>,
}

/// The header, or a tier.
struct Block<'a> {
    source: &'a Source,
    /// Where it begins.
    start: &'a str,
    /// Each value, with its word.
    values: BTreeMap<&'static str, (u64, &'a str)>,
}

impl Block<'_> {
    fn optional(&self, key: &str) -> Option<u64> {
        Some(self.values.get(key)?.0)
    }

    fn needed(&self, key: &str) -> Result<u64, InputError> {
        self.optional(key)
            .ok_or_else(|| self.error(key, format!("`{key}` is missing here")))
    }

    /// A value above zero, which without a default is needed.
    fn count(&self, key: &str, default: Option<u64>) -> Result<u64, InputError> {
        match self
            .optional(key)
            .or(default)
            .map_or_else(|| self.needed(key), Ok)?
        {
            0 => Err(self.error(key, format!("`{key}` must be above zero"))),
            count => Ok(count),
        }
    }

    fn error(&self, key: &str, message: String) -> InputError {
        let word = self.values.get(key).map_or(self.start, |value| value.1);
        self.source.error(word, message)
    }

    /// A quotient that must be whole, or else a key is to blame.
    fn divide(&self, key: &str, count: u64, by: u64, what: &str) -> Result<u64, InputError> {
        match count.is_multiple_of(by) && count / by <= MOST {
            true => Ok(count / by),
            false => Err(self.error(
                key,
                format!(
                    "this makes {count}/{by} {what}, which is no whole number that can be used"
                ),
            )),
        }
    }

    /// Makes sure that a radix is what the other keys make it.
    fn confirm(&self, key: &str, ports: u64) -> Result<(), InputError> {
        match self.count(key, None)? {
            given if given == ports => Ok(()),
            given => Err(self.error(key, format!("`{key}` is {given}, and the rates, the oversubscription and the other radixes make it {ports}"))),
        }
    }

    /// The links below this tier. A switch's latency counts on the links that lead to it.
    fn downlinks(&self, below: Option<&Self>, blueprint: &Blueprint) -> Result<LinkKind, Fault> {
        let rate = Rate::from_gbps(self.count("Downlink_speed_Gbps", None)?);
        let latency = self.needed("Downlink_Latency_ns")?;
        blueprint.kind_of([Some(self), below].map(|receiver| {
            let delay = receiver.and_then(|tier| tier.optional("Switch_Latency_ns"));
            Settled {
                capacity: Some(Capacity::Rate(rate)),
                latency: Some(Time::from_nanos(latency + delay.unwrap_or(0))),
                ..Settled::default()
            }
        }))
    }

    /// The ports that each switch has to the tier above.
    fn up_ports(&self, above: &Self) -> Result<u64, InputError> {
        let down = self.count("Radix_Down", None)? * self.count("Downlink_speed_Gbps", None)?;
        let each =
            above.count("Downlink_speed_Gbps", None)? * self.count("Oversubscribed", Some(1))?;
        let ports = self.divide("Radix_Down", down, each, "uplinks of each switch")?;
        self.confirm("Radix_Up", ports)?;
        Ok(ports)
    }

    fn uplinks(&self, above: &Self, blueprint: &Blueprint) -> Result<Uplinks, Fault> {
        let bundle = above.count("Bundle", Some(1))?;
        Ok(Uplinks {
            switches: above.divide(
                "Bundle",
                self.up_ports(above)?,
                bundle,
                "switches above each",
            )? as u32,
            bundle: bundle as u32,
            kind: above.downlinks(Some(self), blueprint)?,
        })
    }
}

/// The header and the tiers, from the lowest.
fn read(source: &Source) -> Result<(Block<'_>, Vec<Block<'_>>), InputError> {
    let block = |start| Block {
        source,
        start,
        values: BTreeMap::new(),
    };
    let mut header = block(source.text());
    let mut tiers = BTreeMap::new();
    let mut tier = None;
    for words in lines(source) {
        let [key, word] = words[..] else {
            return Err(source.error(words[0], "expected a key and a whole number"));
        };
        let value = whole(source, word, "a value")?;
        if key.eq_ignore_ascii_case("Tier") {
            tier = Some(value);
            if value > 2 || tiers.insert(value, block(key)).is_some() {
                return Err(source.error(word, "the tiers are 0, 1 and perhaps 2, each once"));
            }
            continue;
        }
        let (block, keys) = match tier.and_then(|tier| tiers.get_mut(&tier)) {
            Some(block) => (block, &TIER_KEYS[..]),
            None => (&mut header, &HEADER_KEYS[..]),
        };
        let known = keys.iter().find(|known| known.eq_ignore_ascii_case(key));
        let known = known.ok_or_else(|| source.error(key, unknown("key", key, keys)))?;
        if value > MOST && !known.starts_with("Queue") {
            return Err(source.error(word, format!("a value can be at most {MOST}")));
        }
        if block.values.insert(known, (value, word)).is_some() {
            return Err(source.error(key, "this key is given twice"));
        }
    }
    let count = header.needed("Tiers")?;
    if !(2..=3).contains(&count) || !tiers.keys().copied().eq(0..count) {
        return Err(header.error(
            "Tiers",
            "there must be 2 or 3 tiers, and a block `Tier N` for each".into(),
        ));
    }
    Ok((header, tiers.into_values().collect()))
}

impl TopologyModel for Htsim {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let source = blueprint.setup().file(self.file)?;
        let (header, tiers) = read(&source)?;
        let [racks, aggs] = [&tiers[0], &tiers[1]];
        let hosts = header.count("Nodes", None)?;
        let pod = header.count("Podsize", (tiers.len() == 2).then_some(hosts))?;
        let pods = header.divide("Podsize", hosts, pod, "pods")?;
        if tiers.len() == 2 && pods > 1 {
            return Err(header
                .error("Podsize", "with two tiers, one pod has all hosts".into())
                .into());
        }
        if racks.count("Bundle", Some(1))? > 1 {
            return Err(racks.error("Bundle", "a host has one link".into()).into());
        }
        let hosts_per_edge = racks.count("Radix_Down", None)?;
        let edges_per_pod = racks.divide("Radix_Down", pod, hosts_per_edge, "racks in a pod")?;
        aggs.confirm("Radix_Down", edges_per_pod * aggs.count("Bundle", Some(1))?)?;
        if let Some(cores) = tiers.get(2) {
            cores.confirm("Radix_Down", pods * cores.count("Bundle", Some(1))?)?;
        }
        let tree = Tree {
            pods: pods as u32,
            edges_per_pod: edges_per_pod as u32,
            hosts_per_edge: hosts_per_edge as u32,
            access: racks.downlinks(None, blueprint)?,
            to_aggs: racks.uplinks(aggs, blueprint)?,
            to_cores: tiers
                .get(2)
                .map(|cores| aggs.uplinks(cores, blueprint))
                .transpose()?,
        };
        let has_queues = |tier: &&Block| {
            tier.optional("Queue_Down")
                .or(tier.optional("Queue_Up"))
                .is_some()
        };
        let count = tiers.iter().filter(has_queues).count();
        blueprint.note(
            count,
            "tier",
            "with `Queue_Down` or `Queue_Up`, which are passed over, as `htsim_uec` does",
        );
        tree.build(blueprint)
    }
}
