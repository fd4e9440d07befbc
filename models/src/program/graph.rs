//! Programs that are graphs of operations, as traces are.

use super::{Operation, Program, Programs};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

#[derive(Clone)]
struct Node {
    operation: Operation,
    origin: u64,
    stream: Option<u8>,
}

/// That one operation waits for another.
#[derive(Clone, Copy, Default)]
struct Edge {
    earlier: u32,
    later: u32,
    /// Whether it is enough that the earlier one has started.
    needs_only_start: bool,
}

/// An operation can never start, as it waits for a cycle. This is its origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this operation can never start, as it waits for operations that wait for each other")]
pub struct Cycle(pub u64);

/// Collects the operations of a [`Graph`], which are numbered from 0, and what each waits for.
#[derive(Clone, Default)]
pub struct GraphBuilder {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl GraphBuilder {
    /// An empty one with room for as much as this has, as the ranks of a trace are mostly alike.
    pub fn of_same_size(&self) -> Self {
        Self {
            nodes: Vec::with_capacity(self.nodes.len()),
            edges: Vec::with_capacity(self.edges.len()),
        }
    }

    /// Adds an operation, and returns its number. Messages about it give its `origin`, such as its line.
    ///
    /// An operation on a stream starts only while no compute or delay is under way there.
    pub fn add(&mut self, operation: Operation, stream: Option<u8>, origin: u64) -> u32 {
        self.nodes.push(Node {
            operation,
            origin,
            stream,
        });
        self.nodes.len() as u32 - 1
    }

    /// Puts another operation in the place of one.
    pub fn replace(&mut self, number: u32, operation: Operation) {
        self.nodes[number as usize].operation = operation;
    }

    /// Makes an operation wait until another is over.
    pub fn after_end(&mut self, later: u32, earlier: u32) {
        self.edges.push(Edge {
            earlier,
            later,
            needs_only_start: false,
        });
    }

    /// Makes it wait until another has started.
    pub fn after_start(&mut self, later: u32, earlier: u32) {
        self.edges.push(Edge {
            earlier,
            later,
            needs_only_start: true,
        });
    }

    /// The graph. `origin_word` says what the origins are, such as `line`.
    ///
    /// The collectives of a group are put in one order, which ranks that have like graphs agree on.
    pub fn finish(self, origin_word: &'static str) -> Result<Arc<Graph>, Cycle> {
        let Self { nodes, mut edges } = self;
        let mut graph = Graph {
            nodes,
            origin_word,
            edges: Vec::new(),
            first_edges: Vec::new(),
            prerequisites: Vec::new(),
        };
        graph.set_edges(&edges);
        let given = edges.len();
        let mut latest = BTreeMap::new();
        for later in graph.order()? {
            if let Operation::Collective(collective) = graph.nodes[later as usize].operation
                && let Some(earlier) = latest.insert(collective.group, later)
            {
                edges.push(Edge {
                    earlier,
                    later,
                    needs_only_start: true,
                });
            }
        }
        if edges.len() > given {
            graph.set_edges(&edges);
        }
        graph.nodes.shrink_to_fit();
        Ok(Arc::new(graph))
    }
}

/// Operations that start when those that they wait for allow, the lowest number first.
pub struct Graph {
    nodes: Vec<Node>,
    origin_word: &'static str,
    /// In the order of their earlier operations, with where those of each begin.
    edges: Vec<Edge>,
    first_edges: Vec<u32>,
    prerequisites: Vec<u32>,
}

impl Graph {
    fn set_edges(&mut self, edges: &[Edge]) {
        self.prerequisites = vec![0; self.nodes.len()];
        self.first_edges = vec![0; self.nodes.len() + 1];
        for edge in edges {
            self.prerequisites[edge.later as usize] += 1;
            self.first_edges[edge.earlier as usize] += 1;
        }
        for index in 1..self.first_edges.len() {
            self.first_edges[index] += self.first_edges[index - 1];
        }
        self.edges = vec![Edge::default(); edges.len()];
        for &edge in edges {
            let place = &mut self.first_edges[edge.earlier as usize];
            *place -= 1;
            self.edges[*place as usize] = edge;
        }
    }

    fn edges_from(&self, number: u32) -> &[Edge] {
        let index = number as usize;
        &self.edges[self.first_edges[index] as usize..self.first_edges[index + 1] as usize]
    }

    fn order(&self) -> Result<Vec<u32>, Cycle> {
        if self.edges.iter().all(|edge| edge.earlier < edge.later) {
            return Ok((0..self.nodes.len() as u32).collect());
        }
        let mut frontier = Frontier::new(self);
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(Reverse(number)) = frontier.ready.pop() {
            order.push(number);
            frontier.release(self.edges_from(number).iter());
        }
        match frontier.lacking.iter().position(|&count| count > 0) {
            Some(stuck) => Err(Cycle(self.nodes[stuck].origin)),
            None => Ok(order),
        }
    }

    /// A program that goes through it once.
    pub fn program(self: &Arc<Self>) -> Box<dyn Program> {
        Box::new(Walk {
            frontier: Frontier::new(self),
            graph: self.clone(),
            streams: Vec::new(),
        })
    }

    fn origin(&self, number: u32) -> String {
        format!(
            "{} {}",
            self.origin_word, self.nodes[number as usize].origin
        )
    }
}

/// The graph of each rank, which it goes through in every iteration.
pub struct Graphs(pub Vec<Arc<Graph>>);

impl Programs for Graphs {
    fn program(&self, rank: u32, _: u32) -> Box<dyn Program> {
        self.0[rank as usize].program()
    }

    fn for_survey(&self, rank: u32) -> Box<dyn Program> {
        let graph = self.0[rank as usize].clone();
        Box::new(Listing { graph, next: 0 })
    }
}

/// A graph's operations without regard to what they wait for.
struct Listing {
    graph: Arc<Graph>,
    next: u32,
}

impl Program for Listing {
    fn next_ready(&mut self) -> Option<(u32, Operation)> {
        let node = self.graph.nodes.get(self.next as usize)?;
        self.next += 1;
        Some((self.next - 1, node.operation))
    }

    fn on_finished(&mut self, _: u32) {}

    fn origin(&self, number: u32) -> Option<String> {
        Some(self.graph.origin(number))
    }
}

/// The operations that wait for nothing, and how many each other waits for.
struct Frontier {
    ready: BinaryHeap<Reverse<u32>>,
    lacking: Vec<u32>,
}

impl Frontier {
    fn new(graph: &Graph) -> Self {
        let counts = (0..).zip(&graph.prerequisites);
        let roots = counts.filter(|&(_, &count)| count == 0);
        Self {
            ready: roots.map(|(number, _)| Reverse(number)).collect(),
            lacking: graph.prerequisites.clone(),
        }
    }

    fn release<'a>(&mut self, edges: impl Iterator<Item = &'a Edge>) {
        for edge in edges {
            let lacking = &mut self.lacking[edge.later as usize];
            *lacking -= 1;
            if *lacking == 0 {
                self.ready.push(Reverse(edge.later));
            }
        }
    }
}

#[derive(Default)]
struct Stream {
    holder: Option<u32>,
    waiting: BinaryHeap<Reverse<u32>>,
}

struct Walk {
    graph: Arc<Graph>,
    frontier: Frontier,
    streams: Vec<Stream>,
}

impl Walk {
    /// Whether an operation gets its stream. If not, it waits there.
    fn enters_stream(&mut self, number: u32) -> bool {
        let node = &self.graph.nodes[number as usize];
        let Some(index) = node.stream.map(usize::from) else {
            return true;
        };
        let count = self.streams.len().max(index + 1);
        self.streams.resize_with(count, Stream::default);
        let stream = &mut self.streams[index];
        if stream.holder.is_some() {
            stream.waiting.push(Reverse(number));
            return false;
        }
        match node.operation {
            Operation::Compute(_) | Operation::Delay(_) => stream.holder = Some(number),
            _ => self.frontier.ready.extend(stream.waiting.pop()),
        }
        true
    }
}

impl Program for Walk {
    fn next_ready(&mut self) -> Option<(u32, Operation)> {
        loop {
            let Reverse(number) = self.frontier.ready.pop()?;
            if self.enters_stream(number) {
                let edges = self.graph.edges_from(number).iter();
                self.frontier
                    .release(edges.filter(|edge| edge.needs_only_start));
                return Some((number, self.graph.nodes[number as usize].operation));
            }
        }
    }

    fn on_finished(&mut self, number: u32) {
        if let Some(index) = self.graph.nodes[number as usize].stream {
            let stream = &mut self.streams[usize::from(index)];
            if stream.holder.take_if(|holder| *holder == number).is_some() {
                self.frontier.ready.extend(stream.waiting.pop());
            }
        }
        let edges = self.graph.edges_from(number).iter();
        self.frontier
            .release(edges.filter(|edge| !edge.needs_only_start));
    }

    fn origin(&self, number: u32) -> Option<String> {
        Some(self.graph.origin(number))
    }
}
