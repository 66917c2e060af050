//! Passes that tidy the control-flow graph, and give it the shape that selection needs.
//!
//! In the end the graph is reducible and has at most one block that leaves the function. A loop's header has two
//! predecessors, its preheader and its latch. The successors of a `Branch` differ, and have no other predecessor and
//! no phi.

pub mod copy;
mod flatten;
pub mod irreducible;
pub mod switches;
mod threading;

use wavelift_ir::analysis::Dominators;
use wavelift_ir::{Block, Body, Error, Op, Type, Value};

use crate::Context;
use crate::simplify::simplify;

const MOST_THREADING_ROUNDS: usize = 3;

pub fn remove_unreachable(_: &Context, body: &mut Body) -> Result<(), Error> {
    body.remove_unreachable_blocks();
    Ok(())
}

/// Threads jumps, joins blocks and turns short branches into selects.
pub fn simplify_cfg(context: &Context, body: &mut Body) -> Result<(), Error> {
    if body.blocks.len() == 1 {
        return Ok(());
    }
    flatten::flatten(context, body);
    // An edge that has been threaded may settle the branch after the next, too.
    for _ in 0..MOST_THREADING_ROUNDS {
        if !threading::thread(body) {
            break;
        }
        simplify(context, body)?;
        flatten::flatten(context, body);
    }
    Ok(())
}

/// Joins a block to its only predecessor, if it is that one's only successor.
pub fn merge_blocks(_: &Context, body: &mut Body) -> Result<(), Error> {
    for block in body.blocks.keys() {
        // Start at the head of a chain, so that each instruction moves once.
        if matches!(body[block].preds[..], [pred] if follower(body, pred).is_some()) {
            continue;
        }
        while let Some(next) = follower(body, block) {
            absorb(body, block, next);
        }
    }
    body.resolve_aliases();
    body.remove_unreachable_blocks();
    Ok(())
}

/// The block's only successor, if that has no other predecessor.
fn follower(body: &Body, block: Block) -> Option<Block> {
    match body[block].succs[..] {
        [next] if next != block && body[next].preds.len() == 1 => Some(next),
        _ => None,
    }
}

/// Appends its follower to a block, and leaves that one unreachable.
fn absorb(body: &mut Body, block: Block, next: Block) {
    remove_phis_of_one(body, next);
    let insts = std::mem::take(&mut body[next].insts);
    body[block].insts.pop();
    body[block].insts.extend(insts);
    body[next].preds.clear();
    body.move_successors(next, block);
}

/// Turns a branch or a switch into a jump to one of its targets.
pub fn take_only(body: &mut Body, block: Block, taken: Block) {
    let terminator = body.terminator(block);
    body[terminator].op = Op::Jump;
    body.set_operands(terminator, &[]);
    let mut targets = std::mem::replace(&mut body[block].succs, [taken].into_iter().collect());
    targets.sort_unstable();
    for edges in targets.chunk_by(|a, b| a == b).filter(|&edges| edges != [taken]) {
        body.replace_predecessor(edges[0], block, if edges[0] == taken { std::slice::from_ref(&block) } else { &[] });
    }
}

/// Of a block with one predecessor.
fn remove_phis_of_one(body: &mut Body, block: Block) {
    for phi in std::mem::take(&mut body[block].phis) {
        body.replace(phi, body.operand(phi, 0));
    }
}

/// Leads every `ret` and `unreachable` to one block that returns.
pub fn merge_returns(context: &Context, body: &mut Body) -> Result<(), Error> {
    let exits: Vec<Block> = body.blocks.keys().filter(|&block| body[block].succs.is_empty()).collect();
    if exits.is_empty() || exits.len() == 1 && body[body.terminator(exits[0])].op == Op::Return {
        return Ok(());
    }
    let (exit, ty) = (body.add_block(), context.function.result);
    let line = body[body.terminator(exits[exits.len() - 1])].line;
    let mut results = Vec::new();
    for block in exits {
        let terminator = body.terminator(block);
        results.push(body.operands(terminator).first().copied().unwrap_or_else(|| body.undef(ty)));
        body[terminator].op = Op::Jump;
        body.set_operands(terminator, &[]);
        body.add_edge(block, exit);
    }
    let result = (ty != Type::VOID).then(|| merged(body, exit, &results, line));
    body.terminate(exit, Op::Return, result.as_slice(), line);
    Ok(())
}

/// The one value that the edges into a block bring, or else a phi of them.
fn merged(body: &mut Body, block: Block, values: &[Value], line: u32) -> Value {
    if values.iter().all(|&value| value == values[0]) {
        values[0]
    } else {
        body.add_phi(block, body.ty(values[0]), values, line)
    }
}

/// Gives each loop a preheader and one latch, but for the edges that [`split_edges`] will split.
pub fn simplify_loops(_: &Context, body: &mut Body) -> Result<(), Error> {
    if body.blocks.values().all(|block| block.preds.len() <= 2) {
        return Ok(());
    }
    let dominators = Dominators::compute(body);
    let is_latch = |header: Block, pred: Block| dominators.dominates(header, pred);
    let headers = body
        .blocks
        .iter()
        .filter(|(block, data)| data.preds.len() > 2 && data.preds.iter().any(|&pred| is_latch(*block, pred)));
    let groups = |(header, data): (Block, &wavelift_ir::BlockData)| {
        (header, (0..data.preds.len()).partition(|&at| !is_latch(header, data.preds[at])))
    };
    for (header, (entries, latches)) in headers.map(groups).collect::<Vec<(Block, (Vec<usize>, Vec<usize>))>>() {
        let line = body[body[header].insts[0]].line;
        let groups = [entries, latches];
        let funnels = groups.each_ref().map(|edges| funnel(body, header, edges, line));
        for phi in body[header].phis.clone() {
            let operands = [0, 1].map(|side| {
                let values: Vec<Value> = groups[side].iter().map(|&at| body.operand(phi, at)).collect();
                merged(body, funnels[side], &values, line)
            });
            body.set_operands(phi, &operands);
        }
        body[header].preds = funnels.into_iter().collect();
    }
    Ok(())
}

/// A block through which the edges at these positions of a block's predecessors pass. The caller lists it there.
fn funnel(body: &mut Body, block: Block, edges: &[usize], line: u32) -> Block {
    if let [only] = edges { body[block].preds[*only] } else { interpose(body, block, edges, line) }
}

/// Like [`funnel`], but the block is always new.
fn interpose(body: &mut Body, block: Block, edges: &[usize], line: u32) -> Block {
    let between = body.add_block();
    for &at in edges {
        let pred = body[block].preds[at];
        *body[pred].succs.iter_mut().find(|next| **next == block).expect("an edge is listed at both ends") = between;
        body[between].preds.push(pred);
    }
    body.terminate(between, Op::Jump, &[], line);
    body[between].succs.push(block);
    between
}

/// Puts a block on each edge from a block with several successors to one with several predecessors.
pub fn split_edges(_: &Context, body: &mut Body) -> Result<(), Error> {
    for block in body.blocks.keys() {
        if body[block].preds.len() == 1 {
            remove_phis_of_one(body, block);
            continue;
        }
        for at in 0..body[block].preds.len() {
            let pred = body[block].preds[at];
            if body[pred].succs.len() > 1 {
                body[block].preds[at] = interpose(body, block, &[at], body[body.terminator(pred)].line);
            }
        }
    }
    body.resolve_aliases();
    Ok(())
}
