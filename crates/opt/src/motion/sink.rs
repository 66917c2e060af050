//! Sinks a computation towards its uses, past a loop that has no need of it or into a branch that alone does.
//!
//! Takes any body, and leaves its graph as it is. Nothing sinks into a loop, and no load sinks, since a load should be
//! issued early. Nor does a value that sums up several loaded or carried ones, which would all stay live in its place.

use cranelift_entity::EntityRef;
use wavelift_ir::analysis::{Dominators, Loops};
use wavelift_ir::{AddressSpace, Block, Body, Error, Op, Value};

use super::{Place, is_free, is_pure, relocate};
use crate::Context;

/// A side of a branch with no more instructions than this is better left short: it may run with no branch at all.
const SHORT_SIDE: usize = 12;

pub fn sink(_: &Context, body: &mut Body) -> Result<(), Error> {
    let dominators = Dominators::compute(body);
    let loops = Loops::compute(body, &dominators);
    let is_side = |block: Block| matches!(body[block].preds[..], [pred] if body[pred].succs.len() > 1);
    let is_short_side = |block: Block| {
        let rejoins = matches!(body[block].succs[..], [next] if body[next].preds.len() > 1);
        is_side(block) && rejoins && body[block].insts.len() <= SHORT_SIDE
    };
    // By block: how many loops' ends and sides of branches its dominators and itself are.
    let mut gains = vec![0u32; body.blocks.len()];
    for &block in &loops.order[1..] {
        let parent = dominators.parent(block);
        let is_gain = loops.left_between(parent, block).next().is_some() || is_side(block) && !is_short_side(block);
        gains[block.index()] = gains[parent.index()] + u32::from(is_gain);
    }
    if gains.iter().all(|&gain| gain == 0) {
        return Ok(());
    }

    let (sources, mut homes) = (count_sources(body, &loops), body.homes());
    // By value: the nearest block that dominates the uses seen so far.
    let mut needed_in: Vec<Option<Block>> = vec![None; body.value_count()];
    let need = |needed_in: &mut [Option<Block>], value: Value, block: Block| {
        let known = &mut needed_in[value.index()];
        if !body[value].op.is_floating() {
            *known = Some(known.map_or(block, |known| dominators.common(block, known)));
        }
    };
    for data in loops.order.iter().map(|&block| &body[block]) {
        let uses = data.phis.iter().flat_map(|&phi| body.operands(phi).iter().zip(&data.preds));
        uses.filter(|at| dominators.is_reachable(*at.1)).for_each(|(&value, &pred)| need(&mut needed_in, value, pred));
    }
    let mut moved = Vec::new();
    for &block in loops.order.iter().rev() {
        for &value in body[block].insts.iter().rev() {
            let may_sink = sources[value.index()] <= 1 && is_pure(body[value].op);
            if let Some(mut target) = needed_in[value.index()].filter(|&target| may_sink && target != block) {
                while target != block && (loops.innermost(target) != loops.innermost(block) || is_short_side(target)) {
                    target = dominators.parent(target);
                }
                if gains[target.index()] > gains[block.index()] {
                    homes[value.index()] = target;
                    moved.push(value);
                }
            }
            body.operands(value).iter().for_each(|&operand| need(&mut needed_in, operand, homes[value.index()]));
        }
    }
    if moved.iter().any(|&value| !is_free(body, value)) {
        moved.reverse();
        relocate(body, &homes, moved, Place::Start);
    }
    Ok(())
}

/// By value: from how many values that cannot sink it is computed, up to 255. Arguments and other constants of the
/// launch cost no vector register, and do not count.
fn count_sources(body: &Body, loops: &Loops) -> Vec<u8> {
    let mut counts = vec![0u8; body.value_count()];
    for data in loops.order.iter().map(|&block| &body[block]) {
        for &value in data.phis.iter().chain(&data.insts) {
            let inherited = body.operands(value).iter().fold(0u8, |sum, at| sum.saturating_add(counts[at.index()]));
            counts[value.index()] = match body[value].op {
                Op::Load(_) if body.ty(body.operand(value, 0)).address_space() == AddressSpace::CONSTANT => {
                    inherited.min(1)
                }
                op if is_pure(op) => inherited,
                _ => 1,
            };
        }
    }
    counts
}
