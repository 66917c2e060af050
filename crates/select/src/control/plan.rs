//! Decides where each block's lane mask comes from.
//!
//! Most masks need no bookkeeping. A block that every lane of its dominator reaches gets that dominator's mask back,
//! and the two sides of a branch derive theirs from its condition. Only the rest collect lanes edge by edge.

use cranelift_entity::EntityRef;
use wavelift_ir::{Block, Body};

use crate::shape::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskSource {
    /// The wave arrives with the right mask.
    Inherited,
    /// The block only ends the kernel.
    Irrelevant,
    /// The mask that this earlier block had.
    Restored(Block),
    /// The first side of a divergent branch, set as the wave leaves the branch.
    NearSide,
    /// The second side of a divergent branch in the same loop.
    FarSide,
    /// The lanes that its predecessors have sent.
    Collected,
}

#[derive(Clone, Copy)]
pub struct BlockPlan {
    pub source: MaskSource,
    /// A later block needs this one's mask.
    pub saves_mask: bool,
    /// The first block that always has the same lanes as this one.
    pub same_lanes_as: Block,
    /// The position of the first loop header from this block on.
    pub next_header: u32,
}

pub fn plan(body: &Body, shape: &Shape, is_kernel: bool) -> Vec<BlockPlan> {
    let Shape { loops, dominators, uniformity, .. } = shape;
    let blank =
        BlockPlan { source: MaskSource::Inherited, saves_mask: false, same_lanes_as: Body::ENTRY, next_header: 0 };
    let mut plans = vec![blank; body.blocks.len()];
    // The forward edges seen so far, as positions. Those that have landed are dropped when they come to the top.
    let mut edges: Vec<(u32, u32)> = Vec::new();
    for (position, &block) in (0..).zip(&loops.order) {
        while edges.last().is_some_and(|&(_, to)| to <= position) {
            edges.pop();
        }
        let parent = dominators.parent(block);
        let origin = loops.left_between(parent, block).last().map_or(parent, |of| dominators.parent(loops.header(of)));
        let starts_afresh = position == 0 || loops.headed_by(block).is_some();
        let gets_all_lanes = !starts_afresh && edges.last().is_none_or(|&(from, _)| from < loops.position(origin));
        let follows_fork = body[block].preds.len() == 1 && uniformity.branches_apart(body, parent);

        let source = if follows_fork && loops.position(parent) + 1 == position {
            MaskSource::NearSide
        } else if !uniformity.waiting.is_awaited(block) {
            MaskSource::Inherited
        } else if is_kernel && body[block].succs.is_empty() && body[block].insts.len() == 1 {
            MaskSource::Irrelevant
        } else if gets_all_lanes {
            MaskSource::Restored(origin)
        } else if follows_fork && origin == parent {
            MaskSource::FarSide
        } else {
            MaskSource::Collected
        };
        plans[origin.index()].saves_mask |= matches!(source, MaskSource::Restored(_) | MaskSource::FarSide);
        plans[block.index()].source = source;
        let follows_uniformly = !starts_afresh && source == MaskSource::Inherited && body[block].preds.len() == 1;
        plans[block.index()].same_lanes_as = match (gets_all_lanes, follows_uniformly && origin == parent) {
            (false, false) => block,
            _ => plans[origin.index()].same_lanes_as,
        };
        edges.extend(body[block].succs.iter().map(|&to| (position, loops.position(to))));
    }
    let mut next_header = u32::MAX;
    for &block in loops.order.iter().rev() {
        next_header = loops.headed_by(block).map_or(next_header, |_| loops.position(block));
        plans[block.index()].next_header = next_header;
    }
    plans
}
