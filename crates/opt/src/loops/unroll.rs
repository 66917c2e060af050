//! Unrolls innermost loops whose trip count is a constant: wholly if the result is small, else in part.
//!
//! Needs rotated loops. Besides the branches that it saves, unrolling makes offsets constant, so that private arrays
//! can go to registers and neighbouring loads can be merged; a loop that indexes such an array may grow further. When a
//! loop is gone, the one around it is looked at in the next round.

use wavelift_ir::analysis::{Counter, Loop, Loops};
use wavelift_ir::{AddressSpace, Block, Body, Error, Flags, Op, Scalar, Type, Value};

use super::entry_and_latch;
use crate::cfg::copy::{Copies, demote, incoming, retarget};
use crate::cost::cost;
use crate::emit::Values;
use crate::simplify::value_if;
use crate::{Context, cfg, simplify, sroa};

/// The most that a loop may cost when it is wholly unrolled: any loop, one that indexes LDS, one that indexes a private
/// array that could go to registers, and one whose source asks for it.
const WHOLE: u64 = 300;
const WHOLE_WITH_LDS: u64 = 1000;
const WHOLE_WITH_ARRAY: u64 = 2700;
const WHOLE_ON_REQUEST: u64 = 16_000;
/// A loop that came with its test at the bottom has been through an optimiser, which chose to leave it.
const WHOLE_IF_WEIGHED: u64 = 64;
/// A loop of so few trips spends much of its time getting started, and may come to twice as much.
const FEW_TRIPS: u64 = 4;
/// The most that a partly unrolled iteration may cost.
const PARTIAL: u64 = 150;
const MOST_ARRAY_BYTES: u32 = 1024;
const MOST_ROUNDS: usize = 4;
/// How far a counter that does not move by addition is followed.
const MOST_TRACED_TRIPS: u64 = 64;

#[derive(Clone, Copy)]
struct Plan {
    of: Loop,
    latch: Block,
    factor: u64,
    is_whole: bool,
}

/// Whether some loop has not been through an optimiser, or asks to be unrolled.
pub fn has_fresh_loop(body: &Body) -> bool {
    let is_fresh = |flags: Flags| flags.intersects(Flags::ROTATED | Flags::UNROLL) && !flags.contains(Flags::NO_UNROLL);
    body.blocks.keys().any(|block| is_fresh(body[body.terminator(block)].flags))
}

pub fn unroll(context: &Context, body: &mut Body) -> Result<(), Error> {
    for _ in 0..MOST_ROUNDS {
        let Some(loops) = super::find(body) else { break };
        let plans: Vec<Plan> = loops.iter().filter_map(|of| plan(body, &loops, of)).collect();
        if plans.is_empty() {
            break;
        }
        let is_planned = |of: Loop| plans.binary_search_by_key(&of, |plan| plan.of).is_ok();
        demote(body, |home, user| loops.innermost(home).is_some_and(|of| !loops.contains(of, user) && is_planned(of)));
        let mut copies = Copies::default();
        plans.iter().for_each(|&plan| repeat(body, loops.blocks(plan.of), plan, &mut copies));
        sroa::promote(body);
        simplify::simplify(context, body)?;
        sroa::sroa(context, body)?;
        cfg::simplify_cfg(context, body)?;
    }
    Ok(())
}

fn plan(body: &Body, loops: &Loops, of: Loop) -> Option<Plan> {
    let ((_, latch), blocks) = (entry_and_latch(body, loops, of)?, loops.blocks(of));
    let (header, branch) = (blocks[0], body[body.terminator(latch)]);
    let is_tested = branch.op == Op::Branch && body[latch].succs.iter().any(|&next| !loops.contains(of, next));
    if !is_tested
        || branch.flags.contains(Flags::NO_UNROLL)
        || blocks.iter().any(|&block| loops.innermost(block) != Some(of))
    {
        return None;
    }
    let counted = |&phi: &Value| Counter::of(body, header, phi)?.trips(body);
    let trips = body[header].phis.iter().find_map(counted).or_else(|| trace(body, header, latch))?;

    let is_fresh = branch.flags.contains(Flags::ROTATED);
    let (mut size, mut limit) =
        (0u64, if is_fresh { WHOLE << u32::from(trips <= FEW_TRIPS) } else { WHOLE_IF_WEIGHED });
    if branch.flags.contains(Flags::UNROLL) {
        limit = WHOLE_ON_REQUEST;
    }
    for &value in blocks.iter().flat_map(|&block| body[block].phis.iter().chain(&body[block].insts)) {
        if matches!(body[value].op, Op::Alloca { .. } | Op::Asm(_)) || body.ty(value).is_aggregate() {
            return None;
        }
        size += if is_addressing(body, value) { 0 } else { cost(body, value).into() };
        limit = limit.max(if is_fresh { allowance(body, value) } else { 0 });
    }
    // The test and the branch are not repeated.
    let size = size.saturating_sub(2).max(1);
    if size.saturating_mul(trips) <= limit || trips == 1 {
        return Some(Plan { of, latch, factor: trips, is_whole: true });
    }
    let factor = (2..=(PARTIAL / size).min(trips / 2)).rev().find(|factor| is_fresh && trips % factor == 0)?;
    Some(Plan { of, latch, factor, is_whole: false })
}

/// Whether it is a step in making an address that the copies will come to share.
fn is_addressing(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::SExt | Op::ZExt | Op::Shl) && body.ty(value) == Type::I64
}

/// How large an instruction lets its loop grow.
fn allowance(body: &Body, value: Value) -> u64 {
    if body[value].op != Op::PtrAdd || body[body.operand(value, 1)].op.is_constant() {
        return 0;
    }
    let base_of =
        |&each: &Value| matches!(body[each].op, Op::PtrAdd | Op::AddrSpaceCast).then(|| body.operand(each, 0));
    let base = std::iter::successors(Some(value), base_of).take(6).last().unwrap_or(value);
    match body[base].op {
        Op::Alloca { size, .. } if size <= MOST_ARRAY_BYTES => WHOLE_WITH_ARRAY,
        Op::Address(_) if body.ty(base).address_space() == AddressSpace::LDS => WHOLE_WITH_LDS,
        _ => 0,
    }
}

/// The trip count of a loop such as `for (s = 64; s > 0; s >>= 1)`, found by running its counter.
fn trace(body: &Body, header: Block, latch: Block) -> Option<u64> {
    let back_edge = usize::from(body[header].preds[1] == latch);
    let (condition, goes_on) = (body.operand(body.terminator(latch), 0), u128::from(body[latch].succs[0] == header));
    body[header].phis.iter().filter(|&&phi| body.ty(phi).is_int()).find_map(|&phi| {
        let mut state = Scalar::new(body.ty(phi), body.as_constant(body.operand(phi, 1 - back_edge))?.into());
        for trips in 1..=MOST_TRACED_TRIPS {
            if value_if(body, condition, phi, state)?.bits != goes_on {
                return Some(trips);
            }
            state = value_if(body, body.operand(phi, back_edge), phi, state)?;
        }
        None
    })
}

/// Puts the copies before the loop's own blocks, which stay as the last iteration, and alone keep the latch's test.
fn repeat(body: &mut Body, blocks: &[Block], plan: Plan, copies: &mut Copies) {
    let (header, latch) = (blocks[0], plan.latch);
    let latch_at = blocks.iter().position(|&block| block == latch).expect("the latch is in the loop");
    let mut sorted = blocks.to_vec();
    sorted.sort_unstable();
    let carried = incoming(body, header, latch);

    // A new header takes over the edges, and the old phis end up as names for what the last copy hands on.
    let (top, line) = (body.add_block(), body[body.terminator(latch)].line);
    let mut values = Values::new();
    for phi in body[header].phis.clone() {
        values.push(body.add_phi(top, body.ty(phi), &Values::from_slice(body.operands(phi)), body[phi].line));
    }
    std::mem::take(&mut body[header].preds).into_iter().for_each(|pred| retarget(body, pred, header, top));
    body.terminate(top, Op::Jump, &[], line);
    body[top].succs.push(header);
    let original_succs = std::mem::replace(&mut body[latch].succs, [header].into_iter().collect());

    let mut previous = top;
    for _ in 1..plan.factor {
        let new = copies.copy(body, blocks, &values);
        for (&block, &copy) in blocks.iter().zip(&new) {
            for next in body[block].succs.clone().into_iter().filter(|next| sorted.binary_search(next).is_err()) {
                copies.link(body, block, copy, next);
            }
        }
        retarget(body, previous, header, new[0]);
        previous = new[latch_at];
        body[previous].insts.pop();
        body.terminate(previous, Op::Jump, &[], line);
        values = carried.iter().map(|&value| copies.of(value)).collect();
    }
    copies.forget(body, blocks);
    body[header].preds.push(previous);
    body[header].phis.clone().into_iter().zip(values).for_each(|(phi, value)| body.set_operands(phi, &[value]));
    body[latch].succs = original_succs;
    if plan.is_whole {
        let exit = usize::from(body[latch].succs[0] == top);
        cfg::take_only(body, latch, body[latch].succs[exit]);
    } else {
        let branch = body.terminator(latch);
        body[branch].flags |= Flags::NO_UNROLL;
    }
}
