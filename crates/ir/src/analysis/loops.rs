//! Natural loops, and an order of the blocks in which every loop is contiguous.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::Dominators;
use crate::{Block, Body};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// Where its blocks start and end in the order.
    start: u32,
    end: u32,
}

pub struct Loops {
    /// The reachable blocks in the dominator tree's preorder, except that each loop's blocks are drawn together
    /// behind its header. In a reducible graph only back edges point backwards.
    pub order: Vec<Block>,
    position: Vec<u32>,
    innermost: Vec<Option<Loop>>,
    loops: PrimaryMap<Loop, LoopData>,
}

impl Loops {
    pub fn compute(body: &Body, dominators: &Dominators) -> Loops {
        let mut loops = Loops {
            order: dominators.preorder.clone(),
            position: vec![u32::MAX; body.blocks.len()],
            innermost: vec![None; body.blocks.len()],
            loops: PrimaryMap::new(),
        };
        loops.discover(body, dominators);
        loops.arrange(dominators);
        loops
    }

    /// Walks back from each back edge, inner loops first, stepping over the loops found already.
    fn discover(&mut self, body: &Body, dominators: &Dominators) {
        let mut work = Vec::new();
        let mut outermost: Vec<Loop> = Vec::new();
        let reachable_preds = |block: Block| body[block].preds.iter().filter(|&&pred| dominators.is_reachable(pred));
        for &header in dominators.preorder.iter().rev() {
            work.extend(reachable_preds(header).filter(|&&pred| dominators.dominates(header, pred)));
            if work.is_empty() {
                continue;
            }
            let this = self.loops.push(LoopData { header, parent: None, depth: 1, start: 0, end: 1 });
            outermost.push(this);
            self.innermost[header.index()] = Some(this);
            while let Some(block) = work.pop() {
                let Some(mut inner) = self.innermost[Block::index(block)] else {
                    self.innermost[block.index()] = Some(this);
                    self.loops[this].end += 1;
                    work.extend(reachable_preds(block));
                    continue;
                };
                while outermost[inner.index()] != inner {
                    inner = std::mem::replace(&mut outermost[inner.index()], this);
                }
                if inner != this {
                    outermost[inner.index()] = this;
                    self.loops[inner].parent = Some(this);
                    self.loops[this].end += self.loops[inner].end;
                    work.extend(reachable_preds(self.loops[inner].header));
                }
            }
        }
    }

    /// Gives each loop, whose `end` holds its size so far, a range of the order.
    fn arrange(&mut self, dominators: &Dominators) {
        let slot = |of: Option<Loop>| of.map_or(0, |of| of.index() + 1);
        let mut next = vec![0; self.loops.len() + 1];
        for &block in &dominators.preorder {
            let innermost = self.innermost[block.index()];
            if let Some(this) = self.headed_by(block) {
                let parent = self.loops[this].parent;
                let start = next[slot(parent)];
                next[slot(parent)] += self.loops[this].end;
                next[slot(innermost)] = start;
                self.loops[this].depth += parent.map_or(0, |parent| self.loops[parent].depth);
                self.loops[this].start = start;
                self.loops[this].end += start;
            }
            let position = &mut next[slot(innermost)];
            self.order[*position as usize] = block;
            self.position[block.index()] = *position;
            *position += 1;
        }
    }

    /// All loops, each before the loops that hold it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// A reachable block's place in the order.
    pub fn position(&self, block: Block) -> u32 {
        self.position[block.index()]
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()]
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&of| self.header(of) == block)
    }

    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    /// How many loops hold the block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |of| self.loops[of].depth)
    }

    /// The loop's blocks, with those of its inner loops, header first.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.order[self.loops[of].start as usize..self.loops[of].end as usize]
    }

    pub fn contains(&self, of: Loop, block: Block) -> bool {
        (self.loops[of].start..self.loops[of].end).contains(&self.position(block))
    }

    /// The loops that hold `from` but not `to`, innermost first.
    pub fn left_between(&self, from: Block, to: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(from), |&of| self.parent(of)).take_while(move |&of| !self.contains(of, to))
    }
}
