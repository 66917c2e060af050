//! Stretches of code that are scheduled as one.
//!
//! Front ends guard each load and store with a small branch, which would leave nothing to schedule. So a region is a
//! chain of blocks that all run equally often and under the same mask. Between two of them lies a *gap*: a small piece
//! of control flow that the scheduler treats as one instruction. Instructions move freely across gaps, and the gaps
//! keep their order.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_mir::{Block, Exit, Function, Inst, InstFlags, Liveness, Point};

const MOST_BLOCKS_IN_GAP: usize = 48;
const MOST_INSTS_IN_GAP: usize = 96;

/// The next block that has exactly the lanes of `block`, if only a gap lies between.
fn next_in_chain(function: &Function, block: Block) -> Option<Block> {
    let (mut furthest, mut size) = (block, 0);
    for next in (block.index()..function.blocks.len()).map(Block::new).take(MOST_BLOCKS_IN_GAP) {
        let data = &function.blocks[next];
        if next > block {
            let mut preds = data.wave_preds.iter().chain(&data.thread_preds);
            if size > MOST_INSTS_IN_GAP || !preds.all(|pred| (block..next).contains(pred)) {
                return None;
            }
            if data.in_thread_graph && furthest == next {
                return Some(next);
            }
            size += data.insts.len() + data.phis.len();
        }
        let mut succs = data.exit.successors().chain(data.thread_succs.iter().copied());
        let is_dead_end = data.exit == Exit::End || (data.in_thread_graph && data.thread_succs.is_empty());
        furthest = succs
            .try_fold(furthest, |furthest, succ| (succ > next).then_some(furthest.max(succ)))
            .filter(|_| !is_dead_end)?;
    }
    None
}

/// The blocks of each region.
pub struct Chains {
    next: SecondaryMap<Block, Option<Block>>,
    first: Vec<Block>,
    in_gap: Vec<bool>,
}

impl Chains {
    pub fn new(function: &Function) -> Chains {
        let (first, in_gap) = (function.blocks.keys().collect(), vec![false; function.blocks.len()]);
        let mut chains = Chains { next: SecondaryMap::new(), first, in_gap };
        for block in function.blocks.keys().filter(|&block| function.blocks[block].in_thread_graph) {
            if let Some(next) = next_in_chain(function, block) {
                (chains.next[block], chains.first[next.index()]) = (Some(next), chains.first[block.index()]);
                chains.in_gap[block.index() + 1..next.index()].fill(true);
            }
        }
        chains
    }

    /// The first block of the region that `block` is in.
    pub fn first(&self, block: Block) -> Block {
        self.first[block.index()]
    }

    pub fn is_in_gap(&self, block: Block) -> bool {
        self.in_gap[block.index()]
    }

    pub fn blocks(&self, first: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(first), |&block| self.next[block])
    }
}

#[derive(Clone, Copy)]
pub struct Gap {
    pub before: Block,
    pub after: Block,
    /// How many of its instructions end the block before it, and set SCC for the branch.
    tests: usize,
}

/// What the scheduler moves as one: a glued chain, or a gap.
#[derive(Clone)]
pub struct Piece {
    pub insts: std::ops::Range<usize>,
    /// From the point before it up to the point before the next piece.
    pub points: std::ops::Range<Point>,
    pub gap: Option<Gap>,
}

/// Reused from region to region.
#[derive(Default)]
pub struct Region {
    pub first: Block,
    pub last: Block,
    /// A copy of all instructions, in layout order.
    pub insts: Vec<Inst>,
    pub pieces: Vec<Piece>,
}

impl Region {
    pub fn read(&mut self, function: &Function, liveness: &Liveness, chains: &Chains, first: Block) {
        self.first = first;
        self.insts.clear();
        self.pieces.clear();
        for block in chains.blocks(first) {
            let (data, mut point) = (&function.blocks[block], liveness.entry(block));
            let mut start = self.insts.len();
            self.insts.extend_from_slice(&data.insts);
            self.pieces.reserve(data.insts.len());
            for chain in data.insts.chunk_by(|_, next| next.flags.contains(InstFlags::GLUED)) {
                let end = point + chain.len() as u32;
                self.pieces.push(Piece { insts: start..start + chain.len(), points: point..end, gap: None });
                (start, point) = (start + chain.len(), end);
            }
            if let Some(after) = chains.next[block] {
                let test = data.exit.reads_scc().then(|| self.pieces.pop()).flatten();
                let (start, point) =
                    test.map_or((self.insts.len(), point), |test| (test.insts.start, test.points.start));
                let gap = Some(Gap { before: block, after, tests: self.insts.len() - start });
                (block.index() + 1..after.index())
                    .for_each(|inner| self.insts.extend_from_slice(&function.blocks[Block::new(inner)].insts));
                self.pieces.push(Piece { insts: start..self.insts.len(), points: point..liveness.entry(after), gap });
            }
            self.last = block;
        }
    }

    /// Puts the pieces back in this order, if it is a new one. Returns whether it was.
    pub fn write(&self, function: &mut Function, order: &[u32]) -> bool {
        if order.is_sorted() {
            return false;
        }
        let mut insts = &mut function.blocks[self.first].insts;
        insts.clear();
        for piece in order.iter().map(|&piece| &self.pieces[piece as usize]) {
            let own = &self.insts[piece.insts.clone()];
            insts.extend_from_slice(&own[..piece.gap.map_or(own.len(), |gap| gap.tests)]);
            if let Some(gap) = piece.gap {
                insts = &mut function.blocks[gap.after].insts;
                insts.clear();
            }
        }
        true
    }
}
