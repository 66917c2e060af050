//! Where a wave's other lanes wait while it runs a block.
//!
//! A wave visits blocks in the order of [`Loops`], and runs both sides of a divergent branch in turn. Lanes that are
//! bound for a later block wait for it. This is the deferral relation of partial control-flow linearisation (Moll and
//! Hack, PLDI 2018), kept as chains: each block names the first block at which lanes may be waiting, which names the
//! next. So it takes one word a block, however deep the nesting.

use cranelift_entity::EntityRef;

use super::Loops;
use crate::Block;

pub struct Waiting {
    first: Vec<Option<Block>>,
    awaited: Vec<bool>,
}

impl Waiting {
    pub(super) fn new(blocks: usize) -> Waiting {
        Waiting { first: vec![None; blocks], awaited: vec![false; blocks] }
    }

    /// The first block at which other lanes may be waiting while `block` runs.
    pub fn first(&self, block: Block) -> Option<Block> {
        self.first[block.index()]
    }

    /// Whether lanes may have to wait for the block while the wave runs another.
    pub fn is_awaited(&self, block: Block) -> bool {
        self.awaited[block.index()]
    }

    /// Records that lanes may wait at `later` while `block` runs. Returns whether that was known.
    pub(super) fn add(&mut self, loops: &Loops, mut block: Block, mut later: Block) -> bool {
        // Only in an irreducible graph. Chains must lead forwards, or they would not end.
        if loops.position(later) <= loops.position(block) {
            return false;
        }
        self.awaited[later.index()] = true;
        let added = later;
        loop {
            match self.first[block.index()] {
                Some(next) if next == later => return later == added,
                Some(next) if loops.position(next) < loops.position(later) => block = next,
                next => {
                    self.first[block.index()] = Some(later);
                    let Some(next) = next else { return false };
                    (block, later) = (later, next);
                }
            }
        }
    }

    /// Records that all lanes of `from` go on to `to`. Returns whether others may be waiting there already.
    pub(super) fn follow(&mut self, loops: &Loops, from: Block, to: Block) -> bool {
        match self.first(from) {
            None => false,
            Some(next) if next == to => true,
            Some(next) if loops.position(next) < loops.position(to) => self.add(loops, next, to),
            Some(next) => {
                self.add(loops, to, next);
                false
            }
        }
    }
}
