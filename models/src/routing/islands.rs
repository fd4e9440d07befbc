//! The parts of a graph that only hosts join, such as a fabric and each server's NVLink.
//!
//! A host with one link to an island shares the routes there of that link's switch, so it needs none of its own.

use super::search::{Adjacency, Graph, UNREACHABLE};

const NO_ISLAND: u32 = u32::MAX;
/// A host with more links is not worth looking through for each packet.
const MOST_LINKS: usize = 8;

/// For each node that forwards, the lowest that it is joined to by such nodes.
pub(super) struct Islands(Box<[u32]>);

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn links_of_host(graph: &Graph, node: u32) -> Option<&[Adjacency]> {
    let links = &graph.adjacency[node as usize];
    (!graph.forwards[node as usize] && links.len() <= MOST_LINKS).then_some(links)
}

impl Islands {
    pub fn new(graph: &Graph) -> Self {
        let mut islands = vec![NO_ISLAND; graph.adjacency.len()];
        let mut pending = Vec::new();
        for first in 0..islands.len() {
            pending.push(first);
            while let Some(node) = pending.pop() {
                if graph.forwards[node] && islands[node] == NO_ISLAND {
                    islands[node] = first as u32;
                    pending.extend(graph.adjacency[node].iter().map(|link| link.peer as usize));
                }
            }
        }
        Self(islands.into())
    }

    fn of(&self, node: u32) -> Option<u32> {
        Some(self.0[node as usize]).filter(|&island| island != NO_ISLAND)
    }

    /// The other switch through which all paths from a switch to a host lead, if there is one.
    #[inline]
    pub fn last_switch(&self, graph: &Graph, switch: u32, host: u32) -> Option<u32> {
        let links = links_of_host(graph, host)?;
        let island = self.of(switch)?;
        let link = only(
            links
                .iter()
                .filter(|link| self.of(link.peer) == Some(island)),
        )?;
        (link.cost_in != UNREACHABLE && link.peer != switch).then_some(link.peer)
    }

    /// The link to a switch with which all paths from a host to another begin, if there is one.
    #[inline]
    pub fn first_link<'a>(
        &self,
        graph: &'a Graph,
        host: u32,
        target: u32,
    ) -> Option<&'a Adjacency> {
        let links = links_of_host(graph, host)?;
        let far_links = links_of_host(graph, target)?;
        let may_lead_there = |link: &&Adjacency| match self.of(link.peer) {
            None => link.peer == target,
            island => far_links.iter().any(|far| self.of(far.peer) == island),
        };
        only(links.iter().filter(may_lead_there))
            .filter(|link| link.cost_out != UNREACHABLE && link.peer != target && host != target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use paceline_core::random::Stream;
    use paceline_core::units::Port;

    const NODES: u32 = 9;

    fn sparse_graph(stream: &mut Stream) -> Graph {
        let mut adjacency = Vec::from_iter((0..NODES).map(|_| Vec::new()));
        for _ in 0..10 {
            let a = stream.below(NODES.into()) as usize;
            let b = (a + 1 + stream.below(u64::from(NODES) - 1) as usize) % NODES as usize;
            let [there, back] =
                [(); 2].map(|()| [1, 1, 2, 5, UNREACHABLE][stream.below(5) as usize]);
            for (node, peer, cost_out, cost_in) in [(a, b, there, back), (b, a, back, there)] {
                let port = Port(adjacency[node].len() as u32);
                let peer = peer as u32;
                adjacency[node].push(Adjacency {
                    peer,
                    port,
                    cost_out,
                    cost_in,
                });
            }
        }
        Graph {
            adjacency: adjacency.into_iter().map(Vec::into_boxed_slice).collect(),
            forwards: (0..NODES).map(|_| stream.below(2) == 0).collect(),
            is_uniform: false,
        }
    }

    #[test]
    fn its_shortcuts_give_the_routes_of_a_search() {
        let mut shortcuts = [0; 2];
        for seed in 0..500 {
            let graph = sparse_graph(&mut Stream::from_hash(seed));
            let islands = Islands::new(&graph);
            let searched = |from, to| {
                let distances = graph.distances(to);
                let links = graph.next_links(from, to, |node| distances[node as usize]);
                Vec::from_iter(links.map(|link| link.port))
            };
            for (from, to) in (0..NODES * NODES).map(|pair| (pair / NODES, pair % NODES)) {
                if let Some(last) = islands.last_switch(&graph, from, to) {
                    assert_eq!(searched(from, to), searched(from, last));
                    shortcuts[0] += 1;
                }
                if let Some(link) = islands.first_link(&graph, from, to) {
                    let port = (!searched(link.peer, to).is_empty()).then_some(link.port);
                    assert_eq!(searched(from, to), Vec::from_iter(port));
                    shortcuts[1] += 1;
                }
            }
        }
        assert!(shortcuts.iter().all(|&count| count > 500));
    }
}
