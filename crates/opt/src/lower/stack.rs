//! Lowers variables whose size is not constant, with `stacksave` and `stackrestore`.
//!
//! Scratch addresses are each lane's own, so the top of the stack is an ordinary variable. Only a call needs one top
//! for the whole wave, and takes the highest. What remains for selection is a `stacksave` at the start, for the end of
//! the frame, and a `stackrestore` before each call, with its stack pointer.

use wavelift_ir::Intrinsic::{Stackrestore, Stacksave, WaveReduceUmax};
use wavelift_ir::{Access, AddressSpace, Body, Builder, Error, Op, Type, Value};
use wavelift_isa::convention::STACK_ALIGNMENT;

use crate::Context;
use crate::emit::{Emit, Plain, nest, rewrite};

const POINTER: Type = Type::pointer(AddressSpace::PRIVATE);

pub fn has_variable_size(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Alloca { .. })
        && body.operands(value).iter().any(|&count| body.as_constant(count).is_none())
}

pub fn lower(_: &Context, body: &mut Body) -> Result<(), Error> {
    let is_marker = |op| matches!(op, Op::Intrinsic(Stacksave | Stackrestore));
    if !body.placed().any(|value| has_variable_size(body, value) || is_marker(body[value].op)) {
        return Ok(());
    }
    let slot = body.create(wavelift_ir::Inst::new(Op::Alloca { size: 4, align_log2: 2 }, POINTER), &[]);
    let load = |out: &mut Plain| out.op(Op::Load(Access::aligned(4)), Type::I32, &[slot]);
    let store = |out: &mut Plain, top| _ = out.op(Op::Store(Access::aligned(4)), Type::VOID, &[slot, top]);
    let round_up =
        |out: &mut Plain, address, align: u32| nest!(out: and(add(address, align - 1), align.wrapping_neg()));
    rewrite(
        body,
        |op| is_marker(op) || matches!(op, Op::Alloca { .. } | Op::Call),
        |out, inst, operands| {
            Ok(match (inst.op, operands) {
                (Op::Alloca { size, align_log2 }, &[count]) if out.0.body.as_constant(count).is_none() => {
                    let top = load(out);
                    let start = round_up(out, top, 1 << align_log2);
                    let end = nest!(out: add(mul(fit(count, Type::I32), size), start));
                    store(out, end);
                    Some(out.cast(Op::Bitcast, start, POINTER))
                }
                (Op::Intrinsic(Stacksave), _) => {
                    let top = load(out);
                    Some(nest!(out: cast(Op::AddrSpaceCast, cast(Op::Bitcast, top, POINTER), inst.ty)))
                }
                (Op::Intrinsic(Stackrestore), _) => {
                    let top = nest!(out: cast(Op::Bitcast, cast(Op::AddrSpaceCast, operands[0], POINTER), Type::I32));
                    store(out, top);
                    None
                }
                (op, _) => {
                    if op == Op::Call {
                        let (top, strategy) = (load(out), out.constant(Type::I32, 0));
                        let highest = out.op(Op::Intrinsic(WaveReduceUmax), Type::I32, &[top, strategy]);
                        let start = round_up(out, highest, STACK_ALIGNMENT);
                        let start = out.cast(Op::Bitcast, start, POINTER);
                        out.op(Op::Intrinsic(Stackrestore), Type::VOID, &[start]);
                    }
                    Some(out.emit(inst, operands)).filter(|_| inst.ty != Type::VOID)
                }
            })
        },
    )?;
    let rest = std::mem::replace(&mut body[Body::ENTRY].insts, vec![slot]);
    let mut out = Plain(Builder::new(body, Body::ENTRY));
    let end = out.op(Op::Intrinsic(Stacksave), POINTER, &[]);
    let end = out.cast(Op::Bitcast, end, Type::I32);
    store(&mut out, end);
    body[Body::ENTRY].insts.extend(rest);
    Ok(())
}
