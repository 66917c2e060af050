//! Jump threading: an edge that settles the next block's branch goes straight to where that branch leads.
//!
//! Front ends leave such blocks behind `&&` and `||`, inlined functions that return a truth value, and every `break`
//! out of a scope. They hide the shape of loops from the other passes.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Block, Body, Op, Value};

use super::copy::{Copies, demote, is_separable};
use crate::sroa;

/// The most instructions that are copied for an edge, and the most edges into or out of a block that is looked at.
const MOST_INSTRUCTIONS: usize = 4;
const MOST_EDGES: usize = 8;

/// The block's phi whose value alone decides its branch.
fn deciding_phi(body: &Body, block: Block) -> Option<Value> {
    let data = &body[block];
    if data.insts.len() > MOST_INSTRUCTIONS
        || data.succs.len() < 2
        || data.preds.len().max(data.succs.len()) > MOST_EDGES
    {
        return None;
    }
    let mut decider = *body.operands(body.terminator(block)).first()?;
    while data.insts.contains(&decider) {
        decider = match (body[decider].op, body.operands(decider)) {
            (Op::ICmp(_) | Op::And | Op::Xor, &[a, b]) if body.as_constant(b).is_some() => a,
            (Op::Trunc | Op::ZExt, &[a]) => a,
            _ => return None,
        };
    }
    let is_copyable = data.insts.iter().all(|&value| is_separable(body[value].op));
    (is_copyable && data.phis.contains(&decider)).then_some(decider)
}

/// Returns whether it left branches on constants for `simplify` to fold.
pub fn thread(body: &mut Body) -> bool {
    let is_settled = |body: &Body, phi: Value, edge: usize| body.as_constant(body.operand(phi, edge)).is_some();
    let candidate = |block| deciding_phi(body, block).map(|phi| (block, phi));
    let mut blocks: Vec<(Block, Value)> = body.blocks.keys().filter_map(candidate).collect();
    blocks.retain(|&(block, phi)| (0..body[block].preds.len()).any(|edge| is_settled(body, phi, edge)));
    if blocks.is_empty() {
        return false;
    }
    // A way round a loop's header would be a second entry to the loop. Aggregates cannot be demoted.
    let dominators = Dominators::compute(body);
    blocks.retain(|&(block, _)| {
        !body[block].preds.iter().any(|&pred| dominators.dominates(block, pred))
            && !body[block].phis.iter().chain(&body[block].insts).any(|&value| body.ty(value).is_aggregate())
    });
    if blocks.is_empty() {
        return false;
    }
    let mut is_threaded = vec![false; body.blocks.len()];
    blocks.iter().for_each(|(block, _)| is_threaded[block.index()] = true);
    demote(body, |home, _| is_threaded[home.index()]);
    let mut copies = Copies::default();
    for (block, phi) in blocks {
        for edge in (0..body[block].preds.len().min(MOST_EDGES)).rev() {
            let (preds, pred) = (&body[block].preds, body[block].preds[edge]);
            let is_single = preds.iter().filter(|&&other| other == pred).count() == 1;
            if preds.len() > 1 && is_single && is_settled(body, phi, edge) {
                copies.peel(body, block, pred);
            }
        }
    }
    sroa::promote(body);
    true
}
