//! Passes that move instructions between blocks. They trade work against registers, so they run under the guard.

pub mod licm;
pub mod sink;

use cranelift_entity::EntityRef;
use wavelift_ir::{Block, Body, Effect, Op, Value};

/// Whether the result depends on the operands alone, and not on memory, the lanes or the place.
fn is_pure(op: Op) -> bool {
    match op {
        Op::Intrinsic(intrinsic) => {
            let is_paired = intrinsic.second_result().is_some() || intrinsic.is_second_result();
            intrinsic.effect() == Effect::Pure && !intrinsic.is_convergent() && !is_paired
        }
        Op::Phi | Op::Load(_) | Op::Alloca { .. } | Op::LastValue => false,
        _ => !op.has_effects(),
    }
}

/// Whether it becomes no instruction of its own, so that moving it gains nothing by itself.
fn is_free(body: &Body, value: Value) -> bool {
    use wavelift_ir::Intrinsic::Fabs;
    match body[value].op {
        Op::Bitcast | Op::Freeze | Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr => true,
        Op::ExtractElement | Op::InsertElement | Op::Shuffle | Op::ExtractValue(_) | Op::InsertValue(_) => true,
        Op::FNeg | Op::Intrinsic(Fabs) => true,
        Op::BuildVector => body.ty(value).element_bits() >= 32,
        Op::PtrAdd => body[body.operand(value, 1)].op.is_constant(),
        _ => false,
    }
}

enum Place {
    Start,
    End,
}

/// Takes each of `moved`, which lists definitions before their uses, from its old block to the one in `homes`.
fn relocate(body: &mut Body, homes: &[Block], mut moved: Vec<Value>, place: Place) {
    for (block, data) in &mut body.blocks {
        data.insts.retain(|value| homes[value.index()] == block);
    }
    moved.sort_by_key(|value| homes[value.index()]);
    for arrivals in moved.chunk_by(|a, b| homes[a.index()] == homes[b.index()]) {
        let insts = &mut body[homes[arrivals[0].index()]].insts;
        let at = match place {
            Place::Start => 0,
            Place::End => insts.len() - 1,
        };
        insts.splice(at..at, arrivals.iter().copied());
    }
}
