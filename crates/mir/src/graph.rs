//! The edges, dominators and loops of either graph.
//!
//! Layout order does most of the work: a dominator comes before its block, and a loop is the stretch of blocks from
//! the target of a back edge to its source.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{Bank, Block, BlockData, Function};

impl BlockData {
    /// The predecessors in the graph that registers of `bank` follow.
    #[inline]
    pub fn preds(&self, bank: Bank) -> &[Block] {
        match bank {
            Bank::Scalar => &self.wave_preds,
            Bank::Vector => &self.thread_preds,
        }
    }

    /// Whether the block is in the graph that registers of `bank` follow.
    #[inline]
    pub fn holds(&self, bank: Bank) -> bool {
        bank == Bank::Scalar || self.in_thread_graph
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    /// Which input of the target's phis comes this way.
    pub input: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub header: Block,
    pub latch: Block,
}

#[derive(Clone, Debug, Default)]
struct Node {
    edges: SmallVec<[Edge; 2]>,
    dominator: Block,
    /// The numbers of this block and of those it dominates, in a preorder of the dominator tree.
    subtree: std::ops::Range<u32>,
    solid_from: Block,
    /// The header of the innermost loop that holds the block.
    header: Option<Block>,
    /// The fields below are set for headers.
    latch: Block,
    outer: Option<Block>,
    /// A header further out, spaced as in Myers' skew-binary lists so that a climb takes logarithmic time.
    leap: Block,
    depth: u32,
}

#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Vec<Node>,
}

impl Graph {
    /// The wave graph for scalars, the thread graph for vectors.
    pub fn new(function: &Function, bank: Bank) -> Graph {
        let mut graph = Graph { nodes: vec![Node::default(); function.blocks.len()] };
        let mut open: Option<Block> = None;
        for (block, data) in function.blocks.iter() {
            while let Some(header) = open.filter(|&header| graph.node(header).latch < block) {
                open = graph.node(header).outer;
            }
            let mut dominator = None;
            for (input, &pred) in data.preds(bank).iter().enumerate().rev() {
                graph.nodes[pred.index()].edges.push(Edge { to: block, input: input as u32 });
                if pred < block {
                    dominator = Some(dominator.map_or(pred, |other| graph.common_dominator(pred, other)));
                } else if open != Some(block) {
                    graph.open_loop(Loop { header: block, latch: pred }, open);
                    open = Some(block);
                }
            }
            let node = &mut graph.nodes[block.index()];
            (node.dominator, node.header) = (dominator.unwrap_or_default(), open);
        }
        graph.number_subtrees();
        graph.find_solid_stretches(function, bank);
        graph
    }

    #[inline]
    fn node(&self, block: Block) -> &Node {
        &self.nodes[block.index()]
    }

    fn open_loop(&mut self, Loop { header, latch }: Loop, outer: Option<Block>) {
        let (leap, depth) = outer.map_or((header, 1), |outer| {
            let (near, once) = (self.node(outer), self.node(self.node(outer).leap));
            let evenly_spaced = near.depth - once.depth == once.depth - self.node(once.leap).depth;
            (if evenly_spaced { once.leap } else { outer }, near.depth + 1)
        });
        let node = &mut self.nodes[header.index()];
        (node.latch, node.outer, node.leap, node.depth) = (latch, outer, leap, depth);
    }

    fn find_solid_stretches(&mut self, function: &Function, bank: Bank) {
        // Blocks whose nearest successor is still to come, with that successor.
        let mut bypassing: Vec<(Block, Option<Block>)> = Vec::new();
        for block in function.blocks.keys() {
            self.nodes[block.index()].solid_from = block;
            if !function.blocks[block].holds(bank) {
                continue;
            }
            while bypassing.pop_if(|(_, nearest)| nearest.is_some_and(|nearest| nearest <= block)).is_some() {}
            let dominator = self.dominator(block);
            let leaves_loop = self.innermost_loop(dominator).is_some_and(|left| left.latch < block);
            if !leaves_loop && bypassing.last().is_none_or(|&(bypass, _)| bypass <= dominator) {
                self.nodes[block.index()].solid_from = self.solid_from(dominator);
            }
            bypassing.push((block, self.edges(block).first().map(|edge| edge.to)));
        }
    }

    /// The first of a block's dominators from which every block in layout order, up to this one, leads to it. A
    /// register that is live in the block has no hole in that stretch.
    #[inline]
    pub(crate) fn solid_from(&self, block: Block) -> Block {
        self.node(block).solid_from
    }

    fn number_subtrees(&mut self) {
        let mut sizes = vec![1; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().skip(1).rev() {
            sizes[node.dominator.index()] += sizes[index];
        }
        let mut next_number = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let first = next_number[node.dominator.index()];
            next_number[node.dominator.index()] += sizes[index];
            next_number[index] = first + 1;
            node.subtree = first..first + sizes[index];
        }
    }

    #[inline]
    pub fn edges(&self, from: Block) -> &[Edge] {
        &self.node(from).edges
    }

    /// The immediate dominator. The entry is its own.
    #[inline]
    pub fn dominator(&self, block: Block) -> Block {
        self.node(block).dominator
    }

    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.node(above).subtree.contains(&self.node(below).subtree.start)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            (a, b) = (self.dominator(a.max(b)), a.min(b));
        }
        a
    }

    fn loop_at(&self, header: Block) -> Loop {
        Loop { header, latch: self.node(header).latch }
    }

    #[inline]
    pub fn innermost_loop(&self, block: Block) -> Option<Loop> {
        self.node(block).header.map(|header| self.loop_at(header))
    }

    pub fn outer_loop(&self, inner: Loop) -> Option<Loop> {
        self.node(inner.header).outer.map(|header| self.loop_at(header))
    }

    /// The outermost loop that holds `block` and starts after `earlier`.
    #[inline]
    pub fn outermost_loop_after(&self, earlier: Block, block: Block) -> Option<Loop> {
        let mut header = self.node(block).header.filter(|&header| header > earlier)?;
        while let Some(outer) = self.node(header).outer.filter(|&outer| outer > earlier) {
            let leap = self.node(header).leap;
            header = if leap > earlier { leap } else { outer };
        }
        Some(self.loop_at(header))
    }
}

/// Both graphs, indexed by the bank that follows each.
#[derive(Clone, Debug)]
pub struct Graphs([Graph; 2]);

impl Graphs {
    pub fn new(function: &Function) -> Graphs {
        Graphs([Bank::Scalar, Bank::Vector].map(|bank| Graph::new(function, bank)))
    }
}

impl std::ops::Index<Bank> for Graphs {
    type Output = Graph;

    #[inline]
    fn index(&self, bank: Bank) -> &Graph {
        &self.0[bank as usize]
    }
}
