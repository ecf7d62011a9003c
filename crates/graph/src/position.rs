//! Follows an output through a drawing.

use std::collections::{BTreeSet, VecDeque};

use maskscope_grammar::ExprId;
use maskscope_matcher::{Automaton, State};
use maskscope_session::source::Source;
use maskscope_session::thread::Thread;
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::figure::{Inside, Outline};
use crate::shape::Piece;

/// The node that a thread is in.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Spot {
    node: usize,
    /// Whether the thread is inside the piece whose states that node shows.
    in_states: bool,
}

/// Nodes, each with one of its pieces.
type Candidates<'a> = Vec<(usize, &'a Piece)>;

pub(crate) struct Walk<'a> {
    outline: &'a Outline,
    graph: &'a Graph,
    /// By the open node around them, the nodes that stand for a piece.
    nodes: FxHashMap<(Option<usize>, ExprId), Candidates<'a>>,
    edges_from: Vec<Vec<usize>>,
    spots: FxHashMap<(State, u8), Option<Spot>>,
    here: usize,
    /// While the output is in a node that shows its states: that node, and the piece's own state.
    inner: Option<(usize, State)>,
    moves: BTreeSet<(usize, usize)>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(outline: &'a Outline, graph: &'a Graph) -> Self {
        let mut nodes = FxHashMap::<_, Vec<_>>::default();
        for (index, part) in outline.parts.iter().enumerate() {
            for piece in &part.pieces {
                nodes.entry((part.node.parent, piece.expr)).or_default().push((index, piece));
            }
        }
        let mut edges_from = vec![Vec::new(); graph.nodes.len()];
        for (index, edge) in graph.edges.iter().enumerate() {
            edges_from[edge.from].push(index);
        }
        Self {
            outline,
            graph,
            nodes,
            edges_from,
            spots: FxHashMap::default(),
            here: 0,
            inner: None,
            moves: BTreeSet::new(),
        }
    }

    pub(crate) fn enter(&mut self, node: usize) {
        let is_state = matches!(self.inner, Some((owner, _)) if owner != node);
        if node != self.here || is_state {
            self.moves.insert((self.here, node));
        }
        self.here = node;
    }

    /// Reads one token.
    pub(crate) fn read(&mut self, source: &Source, automaton: &mut Automaton, mut state: State, bytes: &[u8]) {
        for &byte in bytes {
            let known = self.spots.get(&(state, byte)).copied();
            let spot = known.unwrap_or_else(|| self.shared_spot(&source.takers(automaton, state, byte)));
            self.spots.insert((state, byte), spot);
            if let Some(spot) = spot {
                let node = self.step_inside(automaton, spot, byte);
                // Punctuation belongs to an open node, but is no reason to leave the property inside it.
                if !self.ancestry(self.here).skip(1).any(|outer| outer == node) {
                    self.enter(node);
                }
            }
            let Some(next) = automaton.step(state, byte) else { return };
            state = next;
        }
    }

    /// The nodes that can take the next byte.
    pub(crate) fn current(&mut self, source: &Source, automaton: &mut Automaton, state: State) -> Vec<usize> {
        let spots: Vec<_> =
            source.all_threads(automaton, state).iter().flat_map(|thread| self.spots_of(thread)).collect();
        let mut nodes: BTreeSet<_> = spots.into_iter().map(|spot| self.state_node(automaton, spot)).collect();
        for outer in nodes.iter().flat_map(|&node| self.ancestry(node).skip(1)).collect::<Vec<_>>() {
            nodes.remove(&outer);
        }
        nodes.extend(automaton.is_accepting(state).then_some(self.outline.end));
        nodes.into_iter().collect()
    }

    /// The nodes and the edges passed so far.
    pub(crate) fn into_path(self) -> (Vec<usize>, Vec<usize>) {
        let taken: BTreeSet<_> = self.moves.iter().flat_map(|&(from, to)| self.route(from, to)).collect();
        let ends = taken.iter().flat_map(|&edge| [self.graph.edges[edge].from, self.graph.edges[edge].to]);
        let visited: BTreeSet<_> = ends.chain(self.moves.iter().map(|&(_, to)| to)).chain([0]).collect();
        (visited.into_iter().collect(), taken.into_iter().collect())
    }

    /// A node, then the open nodes around it.
    fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> + use<'a> {
        let graph = self.graph;
        std::iter::successors(Some(node), |&inner| graph.nodes[inner].parent)
    }

    fn spots_of(&self, thread: &Thread) -> Vec<Spot> {
        let path: Vec<_> = thread.outwards().rev().collect();
        let (mut spots, mut waiting) = (Vec::new(), vec![(None, 0)]);
        while let Some((around, start)) = waiting.pop() {
            let matches = |depth: usize| {
                let is_inside = |piece: &Piece| {
                    piece
                        .bytes
                        .as_ref()
                        .is_none_or(|bytes| depth + 1 == path.len() && bytes.contains(&thread.next.offset))
                };
                let candidates = self.nodes.get(&(around, path[depth]))?.iter().filter(|(_, piece)| is_inside(piece));
                Some((depth, candidates.map(|&(node, _)| node).collect::<Vec<_>>()))
                    .filter(|(_, nodes)| !nodes.is_empty())
            };
            let Some((depth, nodes)) = (start..path.len()).find_map(matches) else {
                spots.extend(around.map(|node| Spot { node, in_states: false }));
                continue;
            };
            for node in nodes {
                let part = &self.outline.parts[node];
                match &part.inside {
                    Inside::Figure(_) => waiting.push((Some(node), depth + usize::from(!part.is_group))),
                    Inside::States(tree) => spots.push(Spot { node, in_states: path[depth..].contains(&tree.expr) }),
                    Inside::Closed => spots.push(Spot { node, in_states: false }),
                }
            }
        }
        spots
    }

    /// The innermost node that holds every thread. A key's first byte is not yet in any one property.
    fn shared_spot(&self, threads: &[Thread]) -> Option<Spot> {
        let mut spots = threads.iter().flat_map(|thread| self.spots_of(thread));
        let first = spots.next()?;
        spots.try_fold(first, |shared, spot| {
            let node =
                self.ancestry(shared.node).find(|&outer| self.ancestry(spot.node).any(|other| other == outer))?;
            Some(Spot { node, in_states: (shared.in_states || spot.in_states) && shared.node == spot.node })
        })
    }

    /// The state of the piece that a node shows, before its next byte.
    fn inner_state(&self, automaton: &mut Automaton, spot: Spot) -> Option<State> {
        let Inside::States(tree) = &self.outline.parts[spot.node].inside else { return None };
        let ongoing = self.inner.filter(|&(node, _)| node == spot.node).map(|(_, state)| state);
        spot.in_states.then(|| ongoing.unwrap_or_else(|| automaton.start_of(tree.expr)))
    }

    fn node_for(&self, node: usize, state: Option<State>) -> usize {
        let Inside::States(tree) = &self.outline.parts[node].inside else { return node };
        tree.states.iter().position(|&known| Some(known) == state).map_or(node, |number| tree.first_node + number)
    }

    fn state_node(&self, automaton: &mut Automaton, spot: Spot) -> usize {
        self.node_for(spot.node, self.inner_state(automaton, spot))
    }

    /// The node after one byte: a state, where those are shown.
    fn step_inside(&mut self, automaton: &mut Automaton, spot: Spot, byte: u8) -> usize {
        let before = self.inner_state(automaton, spot);
        if before.is_some() && self.inner.is_none_or(|(node, _)| node != spot.node) {
            self.enter(self.node_for(spot.node, before));
        }
        let after = before.and_then(|state| automaton.step(state, byte));
        self.inner = after.map(|state| (spot.node, state));
        self.node_for(spot.node, after)
    }

    /// The fewest edges from one node to another. Nodes that read no byte, or that a trigger read, lie between.
    fn route(&self, from: usize, to: usize) -> Vec<usize> {
        let (outer_from, outer_to): (Vec<_>, Vec<_>) = (self.ancestry(from).collect(), self.ancestry(to).collect());
        let shared = outer_from.iter().copied().find(|outer| outer_to.contains(outer) && from != to);
        let shared = shared.or(self.graph.nodes[from].parent.filter(|_| from == to));
        let below =
            |chain: &[usize]| chain.iter().copied().take_while(|&node| Some(node) != shared).collect::<Vec<_>>();
        let (up, mut down) = (below(&outer_from), below(&outer_to));
        down.reverse();
        let stops: Vec<_> = up.iter().copied().chain(shared.filter(|_| up.is_empty())).chain(down).collect();
        stops.windows(2).flat_map(|hop| self.hop(hop[0], hop[1])).collect()
    }

    /// Between two nodes that are side by side, or one of which is just around the other.
    fn hop(&self, from: usize, to: usize) -> Vec<usize> {
        let parent = |node: usize| self.graph.nodes[node].parent;
        let level = if parent(to) == Some(from) { Some(from) } else { parent(from) };
        let mut reached_by = FxHashMap::default();
        let mut queue = VecDeque::from([from]);
        while let Some(node) = queue.pop_front().filter(|_| !reached_by.contains_key(&to)) {
            for &edge in &self.edges_from[node] {
                let next = self.graph.edges[edge].to;
                if (next == to || parent(next) == level) && !reached_by.contains_key(&next) {
                    reached_by.insert(next, edge);
                    queue.push_back(next);
                }
            }
        }
        let earlier = |&edge: &usize| {
            Some(self.graph.edges[edge].from).filter(|&node| node != from).map(|node| reached_by[&node])
        };
        std::iter::successors(reached_by.get(&to).copied(), earlier).collect()
    }
}
