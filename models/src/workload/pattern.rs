//! Who sends to whom.

use paceline_core::random::Stream;
use paceline_core::units::{Invalid, NodeId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How senders are matched with receivers. A node is never matched with itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    /// The i-th sender with the i-th receiver, or one node with every node of the other side.
    #[default]
    Pairs,
    /// Every sender with every receiver.
    AllToAll,
    /// Each sender with a different receiver, at random.
    Permutation,
    /// Each sender with any receiver, at random.
    Random,
}

impl Pattern {
    /// At most how many pairs there will be.
    pub fn most_pairs(self, senders: usize, receivers: usize) -> u64 {
        match self {
            Self::AllToAll => senders as u64 * receivers as u64,
            Self::Pairs => senders.max(receivers) as u64,
            Self::Permutation | Self::Random => senders as u64,
        }
    }

    /// The pairs, in the order of the senders. Neither list may hold a node twice.
    pub fn pairs(
        self,
        from: &[NodeId],
        to: &[NodeId],
        stream: &mut Stream,
    ) -> Result<Vec<(NodeId, NodeId)>, Invalid> {
        let unequal = |advice: &str| {
            let message = format!(
                "there are {} senders and {} receivers, but {advice}",
                from.len(),
                to.len()
            );
            Err(Invalid { key: "to", message })
        };
        let senders = from.iter().copied();
        let mut pairs: Vec<_> = match self {
            Self::Pairs if from.len() == to.len() => senders.zip(to.iter().copied()).collect(),
            Self::Pairs if from.len() > 1 && to.len() > 1 => {
                return unequal(
                    "`pairs` needs as many of each, or one on either side; try `pattern: all_to_all`",
                );
            }
            Self::Pairs | Self::AllToAll => senders
                .flat_map(|a| to.iter().map(move |&b| (a, b)))
                .collect(),
            Self::Permutation if from.len() > to.len() => {
                return unequal("a permutation needs a receiver for each sender");
            }
            Self::Permutation => senders.zip(derangement(from, to, stream)).collect(),
            Self::Random => senders
                .filter_map(|a| Some((a, Self::any_other(a, to, stream)?)))
                .collect(),
        };
        pairs.retain(|(a, b)| a != b);
        Ok(pairs)
    }
}

impl Pattern {
    /// One of the nodes at random, but not `node` itself.
    pub fn any_other(node: NodeId, among: &[NodeId], stream: &mut Stream) -> Option<NodeId> {
        among.iter().any(|&other| other != node).then(|| {
            loop {
                let drawn = among[stream.below(among.len() as u64) as usize];
                if drawn != node {
                    break drawn;
                }
            }
        })
    }
}

/// Shuffles until no sender faces itself, which takes three tries on average.
fn derangement(from: &[NodeId], to: &[NodeId], stream: &mut Stream) -> Vec<NodeId> {
    let mut to = to.to_vec();
    loop {
        stream.shuffle(&mut to);
        if to.len() < 2 || from.iter().zip(&to).all(|(a, b)| a != b) {
            return to;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_node_sends_once_and_receives_once_in_a_permutation() {
        for count in 2..40 {
            let nodes: Vec<_> = (0..count).map(NodeId).collect();
            let pairs = Pattern::Permutation
                .pairs(&nodes, &nodes, &mut Stream::from_hash(count.into()))
                .unwrap();
            let (senders, mut receivers): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            receivers.sort();
            assert_eq!((&senders, &receivers), (&nodes, &nodes));
        }
    }

    #[test]
    fn a_node_is_never_paired_with_itself() {
        let nodes = [0, 1, 2].map(NodeId);
        let stream = &mut Stream::from_hash(1);
        let mut count = |pattern: Pattern, to: &[NodeId]| {
            pattern
                .pairs(&nodes, to, stream)
                .map(|pairs| pairs.len())
                .ok()
        };
        assert_eq!(count(Pattern::Pairs, &nodes[..1]), Some(2));
        assert_eq!(count(Pattern::Pairs, &nodes[..2]), None);
        assert_eq!(count(Pattern::AllToAll, &nodes), Some(6));
        assert_eq!(count(Pattern::Random, &nodes), Some(3));
        assert_eq!(count(Pattern::Random, &nodes[..1]), Some(2));
    }
}
