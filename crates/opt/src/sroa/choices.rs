//! Turns a load through a choice of pointers into a choice of loads, so that the variables' addresses do not escape.
//!
//! C++'s `min` and `max` return references, and leave this shape. A private variable can always be read, so the load
//! of the side that is not chosen does no harm.

use wavelift_ir::{Block, Body, Builder, Op, Value};

use crate::cfg::copy::before_terminator;
use crate::emit::Values;

/// Returns whether it changed anything.
pub fn load_early(body: &mut Body) -> bool {
    let mut changed = false;
    for block in body.blocks.keys() {
        let mut has_written = false;
        for value in std::mem::take(&mut body[block].insts) {
            match split(body, block, value, has_written) {
                Some(chosen) => {
                    body.replace(value, chosen);
                    changed = true;
                }
                None => body[block].insts.push(value),
            }
            has_written |= body[value].op.has_effects();
        }
    }
    body.resolve_aliases();
    changed
}

fn split(body: &mut Body, block: Block, load: Value, has_written: bool) -> Option<Value> {
    let inst = body[load];
    let Op::Load(access) = inst.op else { return None };
    let pointer = body.operand(load, 0);
    let (op, operands) = (body[pointer].op, Values::from_slice(body.operands(pointer)));
    let all_inside =
        |pointers: &[Value]| pointers.iter().all(|&each| is_inside_variable(body, each, inst.ty.store_size()));
    // The side that is not chosen need not be as well aligned.
    let mut early = inst.with(Op::Load(access.at_offset(1)), inst.ty);
    early.note = 0;
    match op {
        _ if !access.is_plain() || inst.ty.is_aggregate() => None,
        Op::Select if all_inside(&operands[1..]) => {
            let mut out = Builder { body, block, line: inst.line };
            let [a, b] = [1, 2].map(|side| out.push(early, &[operands[side]]));
            Some(out.select(operands[0], a, b))
        }
        Op::Phi
            if !has_written
                && all_inside(&operands)
                && body[block].phis.contains(&pointer)
                && !body[block].preds.contains(&block) =>
        {
            let edges = body[block].preds.clone().into_iter().zip(operands);
            let loads: Values =
                edges.map(|(pred, each)| before_terminator(body, pred, |out| out.push(early, &[each]))).collect();
            Some(body.add_phi(block, inst.ty, &loads, inst.line))
        }
        _ => None,
    }
}

fn is_inside_variable(body: &Body, pointer: Value, bytes: u32) -> bool {
    let (mut base, offset) = body.base_and_offset(pointer);
    if body[base].op == Op::AddrSpaceCast {
        base = body.operand(base, 0);
    }
    let fits = |size: u32| u32::try_from(offset).is_ok_and(|offset| offset.saturating_add(bytes) <= size);
    matches!((body[base].op, body.operands(base)), (Op::Alloca { size, .. }, []) if fits(size))
}
