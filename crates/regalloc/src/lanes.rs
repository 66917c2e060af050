//! The few instructions that reach into lanes that are not active.
//!
//! Vector registers follow the thread graph on the grounds that an instruction leaves waiting lanes alone. Where that
//! is not so, and lanes are in fact waiting, two more rules apply:
//!
//! - A result that is written in all lanes keeps off the registers that waiting lanes will need.
//! - A source that is read from inactive lanes, and that was defined under a wider mask, is *pinned*: it stays in one
//!   register, on every path, since a move or a reload would bring only the active lanes along.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavelift_isa::{Extension, Op, Unit};
use wavelift_mir::{Bank, Block, Function, Graphs, Inst, Slot};

/// The bit of `op_sel` that makes a lane permutation fetch from inactive lanes.
const FETCH_INACTIVE: u8 = 1;

pub fn writes_all_lanes(inst: &Inst) -> bool {
    inst.op().is_some_and(|op| op.unit() == Unit::Matrix || op == Op::V_WRITELANE_B32)
}

pub fn reads_all_lanes(inst: &Inst, slot: Slot) -> bool {
    match (inst.op(), inst.mods.extension, slot) {
        // A lane of the accumulator affects only that lane of the result.
        (Some(op), _, Slot::Src(0 | 1)) if op.unit() == Unit::Matrix => true,
        (Some(Op::V_READLANE_B32), _, Slot::Src(0)) => true,
        (Some(Op::V_PERMLANE16_B32 | Op::V_PERMLANEX16_B32), _, Slot::Src(0)) => inst.mods.op_sel & FETCH_INACTIVE != 0,
        (_, Extension::Dpp { fetch_inactive, .. } | Extension::Dpp8 { fetch_inactive, .. }, Slot::Src(0)) => {
            fetch_inactive
        }
        _ => false,
    }
}

/// The indices of the blocks that a wave may run while lanes wait on the thread edge `from` to `to`.
pub fn waiting_during(function: &Function, graphs: &Graphs, from: Block, to: Block) -> Range<usize> {
    let wave = &graphs[Bank::Scalar];
    if function.blocks[from].exit.successors().any(|succ| succ == to) {
        return 0..0;
    }
    if to <= from {
        return from.index() + 1..wave.innermost_loop(to).map_or(0, |round| round.latch.index() + 1);
    }
    let left = std::iter::successors(wave.innermost_loop(from), |&inner| wave.outer_loop(inner));
    let outermost = left.take_while(|left| left.latch < to).last();
    outermost.map_or(from.index() + 1, |left| left.header.index())..to.index()
}

/// Where lanes wait while such instructions run.
pub struct Exposure {
    /// By block: the block from which on the latest lanes to leave it have been waiting, if any are.
    masked_since: Vec<Option<Block>>,
    /// By block, and then in all: how many earlier blocks write all lanes.
    writers_before: Vec<u32>,
}

impl Exposure {
    pub fn new(function: &Function, graphs: &Graphs) -> Exposure {
        let mut writers_before = vec![0];
        let mut waits = Vec::new();
        for (block, data) in function.blocks.iter() {
            waits.extend(data.thread_succs.iter().map(|&to| waiting_during(function, graphs, block, to)));
        }
        waits.sort_unstable_by_key(|wait| std::cmp::Reverse(wait.start));
        let (mut masked_since, mut open) = (Vec::with_capacity(function.blocks.len()), Vec::new());
        for (index, data) in function.blocks.values().enumerate() {
            open.extend(std::iter::from_fn(|| waits.pop_if(|wait| wait.start <= index)));
            while open.pop_if(|wait| wait.end <= index).is_some() {}
            masked_since.push(open.last().map(|wait| Block::new(wait.start)));
            let writes = !open.is_empty() && data.insts.iter().any(writes_all_lanes);
            writers_before.push(writers_before[index] + u32::from(writes));
        }
        Exposure { masked_since, writers_before }
    }

    pub fn is_masked(&self, block: Block) -> bool {
        self.masked_since[block.index()].is_some()
    }

    /// Whether lanes that were active in `earlier` may be waiting in `block`.
    pub fn is_narrower(&self, block: Block, earlier: Block) -> bool {
        self.masked_since[block.index()].is_some_and(|since| earlier < since)
    }

    /// Whether any of these blocks writes to waiting lanes.
    pub fn endangers(&self, blocks: &Range<usize>) -> bool {
        !blocks.is_empty() && self.writers_before[blocks.end] > self.writers_before[blocks.start]
    }

    pub fn endangers_any(&self) -> bool {
        self.endangers(&(0..self.masked_since.len()))
    }
}
