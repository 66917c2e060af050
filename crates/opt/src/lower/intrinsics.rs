//! Lowers the intrinsics that are no arithmetic on elements: hints, questions with a fixed answer, reductions of
//! vectors and of waves, and `memcpy` with its kin.

use smallvec::smallvec;
use wavelift_ir::Intrinsic::{self, *};
use wavelift_ir::{Body, Error, Inst, IntTest, Op, Type, Value};

use super::memory;
use crate::Context;
use crate::emit::{Emit, Plain, nest, rewrite};

enum Lowering {
    Drop,
    FirstOperand,
    Answer,
    Reduce(Op),
    ReduceLanes(Op),
    ClampedRsq,
    Memory,
}

fn lowering(intrinsic: Intrinsic) -> Option<Lowering> {
    Some(match intrinsic {
        Assume | LifetimeStart | LifetimeEnd => Lowering::Drop,
        Expect | ArithmeticFence | LaunderInvariantGroup | StripInvariantGroup => Lowering::FirstOperand,
        IsConstant | Objectsize | Wavefrontsize => Lowering::Answer,
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => Lowering::Memory,
        RsqClamp => Lowering::ClampedRsq,
        WaveReduceAdd => Lowering::ReduceLanes(Op::Add),
        WaveReduceSub => Lowering::ReduceLanes(Op::Sub),
        WaveReduceAnd => Lowering::ReduceLanes(Op::And),
        WaveReduceOr => Lowering::ReduceLanes(Op::Or),
        WaveReduceXor => Lowering::ReduceLanes(Op::Xor),
        WaveReduceFadd => Lowering::ReduceLanes(Op::FAdd),
        WaveReduceFsub => Lowering::ReduceLanes(Op::FSub),
        WaveReduceMin => Lowering::ReduceLanes(Op::Intrinsic(Smin)),
        WaveReduceMax => Lowering::ReduceLanes(Op::Intrinsic(Smax)),
        WaveReduceUmin => Lowering::ReduceLanes(Op::Intrinsic(Umin)),
        WaveReduceUmax => Lowering::ReduceLanes(Op::Intrinsic(Umax)),
        WaveReduceFmin => Lowering::ReduceLanes(Op::Intrinsic(Minnum)),
        WaveReduceFmax => Lowering::ReduceLanes(Op::Intrinsic(Maxnum)),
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
                Lowering::ReduceLanes(op) => Some(reduce_lanes(out, op, operands[0])),
                Lowering::ClampedRsq => Some(clamped_rsq(out, operands[0])),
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

/// Combines the value of each active lane, from first to last, in a loop that the whole wave runs.
fn reduce_lanes(out: &mut Plain, op: Op, value: Value) -> Value {
    let (ty, yes) = (out.ty(value), out.constant(Type::I1, 1));
    let start = match op {
        Op::Add | Op::Sub | Op::Xor | Op::FSub => out.constant(ty, 0),
        Op::FAdd => nest!(out: fneg(constant(ty, 0))),
        // Taking the first lane twice changes nothing for the others.
        _ => out.unary(Readfirstlane, value),
    };
    let active = out.op(Op::Intrinsic(Ballot), Type::I64, &[yes]);
    out.repeat(&[start, active], |out, carried| {
        let lane = nest!(out: fit(op(Op::Intrinsic(Cttz), Type::I64, &[carried[1], yes]), Type::I32));
        let total = nest!(out: binary(op, carried[0], op(Op::Intrinsic(Readlane), ty, &[value, lane])));
        let left = nest!(out: and(sub(carried[1], 1), carried[1]));
        (smallvec![total, left], out.icmp(IntTest::Ne, left, 0))
    })[0]
}

/// The reciprocal square root, with the largest finite numbers in place of the infinities.
fn clamped_rsq(out: &mut Plain, value: Value) -> Value {
    let ty = out.ty(value);
    let largest = match ty {
        Type::F16 => 65504.0,
        Type::F32 => f32::MAX.into(),
        _ => f64::MAX,
    };
    nest!(out: binary(Op::Intrinsic(Maxnum), binary(Op::Intrinsic(Minnum), unary(Rsq, value), largest), -largest))
}
