//! Passes that change the shape of loops.

pub mod inductions;
pub mod rotate;
pub mod unroll;

use wavelift_ir::analysis::{Dominators, Loop, Loops};
use wavelift_ir::{Block, Body};

/// The loops of a body, unless it plainly has none: without a cycle, some numbering has no edge that points backwards.
pub fn find(body: &Body) -> Option<Loops> {
    let has_back_edge = body.blocks.iter().any(|(block, data)| data.succs.iter().any(|&next| next <= block));
    has_back_edge.then(|| Loops::compute(body, &Dominators::compute(body))).filter(|loops| loops.iter().len() > 0)
}

/// The two predecessors of a loop's header, if it has no more: the one outside, then the latch.
pub fn entry_and_latch(body: &Body, loops: &Loops, of: Loop) -> Option<(Block, Block)> {
    let &[a, b] = &body[loops.header(of)].preds[..] else { return None };
    Some(if loops.contains(of, b) { (a, b) } else { (b, a) })
}
