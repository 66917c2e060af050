//! Moves a loop's test from its top to its bottom, by giving the way in a copy of the header.
//!
//! An iteration then takes one branch in place of two, and the body is known to run, which unrolling and hoisting need.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::{Induction, Loop, Loops};
use wavelift_ir::{Block, Body, Error, Flags, Op};

use super::entry_and_latch;
use crate::cfg::copy::{Copies, before_terminator, demote, is_separable};
use crate::cost::cost;
use crate::{Context, cfg, simplify, sroa};

const MOST_HEADER_COST: u32 = 16;
/// Deeper loops stay as they are: finding the phis of a nest takes time with the square of its depth.
const MOST_DEPTH: u32 = 16;

pub fn rotate(context: &Context, body: &mut Body) -> Result<(), Error> {
    let Some(loops) = super::find(body) else { return Ok(()) };
    let headers: Vec<Block> =
        loops.iter().filter(|&of| tests_at_top(body, &loops, of)).map(|of| loops.header(of)).collect();
    if headers.is_empty() {
        return Ok(());
    }
    let mut is_rotated = vec![false; body.blocks.len()];
    for &header in &headers {
        is_rotated[header.index()] = true;
        step_in_latch(body, header);
        let hints = body[header].preds.iter().map(|&pred| (pred, body[body.terminator(pred)].flags));
        let hints: Flags =
            hints.filter(|&(pred, _)| loops.position(pred) > loops.position(header)).map(|each| each.1).collect();
        let test = body.terminator(header);
        body[test].flags |= hints | Flags::ROTATED;
    }
    demote(body, |home, _| is_rotated[home.index()]);
    let mut copies = Copies::default();
    // Outer loops first, since an inner loop's way in may be the outer one's header, and then gets two.
    for &header in headers.iter().rev() {
        let of = loops.headed_by(header).expect("it is a header");
        let is_outside = |pred: &Block| pred.index() >= is_rotated.len() || !loops.contains(of, *pred);
        if let [entry] = body[header].preds.iter().copied().filter(is_outside).collect::<Vec<_>>()[..]
            && body[header].preds.len() == 2
        {
            copies.peel(body, header, entry);
        }
    }
    sroa::promote(body);
    cfg::merge_blocks(context, body)?;
    simplify::simplify(context, body)?;
    cfg::merge_blocks(context, body)
}

fn tests_at_top(body: &Body, loops: &Loops, of: Loop) -> bool {
    let header = loops.header(of);
    let leaves = |block: Block| body[block].succs.iter().any(|&next| !loops.contains(of, next));
    let data = &body[header];
    // The block that becomes the header must not be one already, or two loops would become one.
    let is_plain = |&next: &Block| !loops.contains(of, next) || loops.headed_by(next).is_none();
    entry_and_latch(body, loops, of).is_some_and(|(_, latch)| !leaves(latch))
        && leaves(header)
        && body[body.terminator(header)].op == Op::Branch
        && data.succs.iter().all(is_plain)
        && loops.depth(header) <= MOST_DEPTH
        && data.insts.iter().all(|&value| is_separable(body[value].op))
        && data.insts.iter().map(|&value| cost(body, value)).sum::<u32>() <= MOST_HEADER_COST
        && !data.phis.iter().chain(&data.insts).any(|&value| body.ty(value).is_aggregate())
}

/// A counter that is stepped in the header would turn into two, one a step ahead of the other.
fn step_in_latch(body: &mut Body, header: Block) {
    for phi in body[header].phis.clone() {
        let Some(Induction { next, step, back_edge, .. }) = Induction::of(body, phi) else { continue };
        if body[step].op.is_floating() && body[header].insts.contains(&next) {
            let inst = body[next];
            let late = before_terminator(body, body[header].preds[back_edge], |out| out.push(inst, &[phi, step]));
            body.operands_mut(phi)[back_edge] = late;
        }
    }
}
