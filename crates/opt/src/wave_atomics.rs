//! Lets one lane do an atomic for the whole wave, where all lanes have the same address and the same operand.
//!
//! Memory serves the lanes of an atomic one after the other, so a counter that every lane increments is slow. Here the
//! first active lane applies the combined operand, and each lane works out what it would have read from its rank. Needs
//! a reducible graph, since it relies on uniformity. Operands that differ are left to the hardware: summing them takes
//! a loop over the lanes.

use cranelift_entity::EntityRef;
use smallvec::smallvec;
use wavelift_ir::analysis::{Dominators, Loops, Uniformity};
use wavelift_ir::{AddressSpace, AtomicOp, Body, Builder, Error, IntTest, Intrinsic, Op, Type, Value};

use crate::Context;
use crate::emit::{Emit, Plain, nest};

/// The operation that an atomic applies, if it is one that can be combined.
fn operation(body: &Body, value: Value) -> Option<Op> {
    let Op::AtomicRmw(atomic, access) = body[value].op else { return None };
    let space = body.ty(body.operand(value, 0)).address_space();
    let op = match atomic {
        AtomicOp::Add => Op::Add,
        AtomicOp::Sub => Op::Sub,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        _ => return None,
    };
    let is_plain = !access.volatile && matches!(space, AddressSpace::GLOBAL | AddressSpace::LDS);
    (is_plain && matches!(body.ty(value), Type::I32 | Type::I64)).then_some(op)
}

pub fn has_candidates(body: &Body) -> bool {
    body.placed().any(|value| operation(body, value).is_some())
}

pub fn combine(context: &Context, body: &mut Body) -> Result<(), Error> {
    if context.function.attributes.max_work_group_size() == 1 {
        return Ok(());
    }
    let loops = Loops::compute(body, &Dominators::compute(body));
    let (uniformity, uses) = (Uniformity::compute(body, &loops, context.function.is_kernel), body.use_counts());
    for &block in &loops.order {
        let is_uniform =
            |&each: &Value| !uniformity.is_divergent(each) && uniformity.escaped_loop(&loops, each, block).is_none();
        let insts = std::mem::take(&mut body[block].insts);
        let out = &mut Plain(Builder::new(body, block));
        for value in insts {
            match operation(out.0.body, value).filter(|_| out.0.body.operands(value).iter().all(is_uniform)) {
                Some(op) => in_first_lane(out, value, op, context.target.wave_size(), uses[value.index()] > 0),
                None => out.0.keep(value),
            }
        }
    }
    body.resolve_aliases();
    Ok(())
}

fn in_first_lane(out: &mut Plain, atomic: Value, op: Op, wave_size: u32, is_read: bool) {
    let (inst, pointer, operand) = (out.0.body[atomic], out.0.body.operand(atomic, 0), out.0.body.operand(atomic, 1));
    out.0.line = inst.line;
    let (all, zero) = (out.constant(Type::I1, 1), out.constant(Type::I32, 0));
    let active = out.op(Op::Intrinsic(Intrinsic::Ballot), Type::int(wave_size), &[all]);
    let (mut count, mut rank) = (zero, zero);
    for (half, below) in (0..wave_size / 32).zip([Intrinsic::MbcntLo, Intrinsic::MbcntHi]) {
        let lanes = if half == 0 { active } else { out.lshr(active, 32) };
        let lanes = out.fit(lanes, Type::I32);
        let ones = out.unary(Intrinsic::Ctpop, lanes);
        count = if half == 0 { ones } else { out.add(count, ones) };
        rank = out.op(Op::Intrinsic(below), Type::I32, &[lanes, rank]);
    }
    // What so many lanes apply between them, if there is at least one.
    let together = |out: &mut Plain, lanes: Value| match op {
        Op::Add | Op::Sub if out.0.body.as_constant(operand) == Some(1) => out.fit(lanes, inst.ty),
        Op::Add | Op::Sub => nest!(out: mul(operand, fit(lanes, inst.ty))),
        Op::Xor => nest!(out: mul(operand, fit(and(lanes, 1), inst.ty))),
        _ => operand,
    };
    let (total, is_first, undefined) =
        (together(out, count), out.icmp(IntTest::Eq, rank, 0), out.0.body.undef(inst.ty));
    let old = out.if_else(is_first, |out| smallvec![out.emit(inst, &[pointer, total])], |_| smallvec![undefined])[0];
    if is_read {
        let (old, earlier) = (out.unary(Intrinsic::Readfirstlane, old), together(out, rank));
        let later = out.binary(op, old, earlier);
        let result = if matches!(op, Op::And | Op::Or) { out.select(is_first, old, later) } else { later };
        out.0.body.replace(atomic, result);
    } else {
        out.0.body[out.0.block].phis.clear();
    }
}
