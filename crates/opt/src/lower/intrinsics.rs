//! Lowers the intrinsics that are no arithmetic on elements: hints, questions with a fixed answer, reductions of
//! vectors, and `memcpy` with its kin.

use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Body, Error, Inst, Op, Value};

use super::memory;
use crate::Context;
use crate::emit::{Emit, Plain, rewrite};

enum Lowering {
    Drop,
    FirstOperand,
    Answer,
    Reduce(Op),
    Memory,
}

fn lowering(intrinsic: Intrinsic) -> Option<Lowering> {
    Some(match intrinsic {
        Assume | LifetimeStart | LifetimeEnd => Lowering::Drop,
        Expect | ArithmeticFence | LaunderInvariantGroup | StripInvariantGroup => Lowering::FirstOperand,
        IsConstant | Objectsize | Wavefrontsize => Lowering::Answer,
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => Lowering::Memory,
        _ => Lowering::Reduce(match intrinsic {
            VectorReduceAdd => Op::Add,
            VectorReduceMul => Op::Mul,
            VectorReduceAnd => Op::And,
            VectorReduceOr => Op::Or,
            VectorReduceXor => Op::Xor,
            VectorReduceFadd => Op::FAdd,
            VectorReduceFmul => Op::FMul,
            VectorReduceSmin => Op::Intrinsic(Smin),
            VectorReduceSmax => Op::Intrinsic(Smax),
            VectorReduceUmin => Op::Intrinsic(Umin),
            VectorReduceUmax => Op::Intrinsic(Umax),
            VectorReduceFmin => Op::Intrinsic(Minnum),
            VectorReduceFmax => Op::Intrinsic(Maxnum),
            VectorReduceFminimum => Op::Intrinsic(Minimum),
            VectorReduceFmaximum => Op::Intrinsic(Maximum),
            _ => return None,
        }),
    })
}

pub fn lower(context: &Context, body: &mut Body) -> Result<(), Error> {
    let classify =
        |op: Op| if let Op::Intrinsic(intrinsic) = op { lowering(intrinsic).zip(Some(intrinsic)) } else { None };
    rewrite(
        body,
        |op| classify(op).is_some(),
        |out, inst, operands| {
            Ok(classify(inst.op).and_then(|(lowering, intrinsic)| match lowering {
                Lowering::Drop => None,
                Lowering::FirstOperand => Some(operands[0]),
                Lowering::Answer => {
                    let answer = match intrinsic {
                        IsConstant => out.0.body[operands[0]].op.is_constant().into(),
                        // The least or the greatest size that an unknown object can have.
                        Objectsize => -i64::from(out.0.body.as_constant(operands[1]) == Some(0)),
                        _ => context.target.wave_size().into(),
                    };
                    Some(out.constant(inst.ty, answer))
                }
                Lowering::Reduce(op) => reduce(out, inst.with(op, inst.ty), operands),
                Lowering::Memory => {
                    memory::lower(
                        out,
                        intrinsic,
                        operands,
                        context.module.notes[inst.note as usize].argument_align_log2,
                    );
                    None
                }
            }))
        },
    )
}

/// Combines the operands' elements from first to last, which is the order that a sum of floats must have.
fn reduce(out: &mut Plain, mut step: Inst, operands: &[Value]) -> Option<Value> {
    step.note = 0;
    let mut elements = Vec::new();
    for &operand in operands {
        let ty = out.ty(operand);
        elements.extend((0..ty.lanes()).map(|lane| if ty.is_vector() { out.element(operand, lane) } else { operand }));
    }
    elements.into_iter().reduce(|total, element| out.emit(step, &[total, element]))
}
