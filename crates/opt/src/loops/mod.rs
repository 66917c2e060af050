//! Passes that change the shape of loops.

pub mod inductions;
pub mod rotate;
pub mod unroll;

use wavelift_ir::analysis::{Dominators, Loop, Loops};
use wavelift_ir::{Block, Body};

/// The loops of a body, unless it plainly has none: without a cycle, some numbering has no edge that points backwards.
pub fn find(body: &Body) -> Option<Loops> {
    may_exist(body).then(|| Loops::compute(body, &Dominators::compute(body))).filter(|loops| loops.iter().len() > 0)
}

/// A quick test: some edge of every cycle leads to a block whose number is no higher.
pub fn may_exist(body: &Body) -> bool {
    body.blocks.iter().any(|(block, data)| data.succs.iter().any(|&next| next <= block))
}

/// The two predecessors of a loop's header, if it has no more: the one outside, then the latch.
pub fn entry_and_latch(body: &Body, loops: &Loops, of: Loop) -> Option<(Block, Block)> {
    let &[a, b] = &body[loops.header(of)].preds[..] else { return None };
    Some(if loops.contains(of, b) { (a, b) } else { (b, a) })
}
