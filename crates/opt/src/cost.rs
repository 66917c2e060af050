//! What an instruction roughly comes to in machine instructions, for the passes that trade size against branches.

use wavelift_ir::{Body, Effect, Intrinsic, Op, Type, Value};

/// What an operation that is expanded into a sequence counts as.
const SEQUENCE: u32 = 8;

pub fn cost(body: &Body, value: Value) -> u32 {
    use Intrinsic::*;
    let ty = body.ty(value);
    let each = match body[value].op {
        Op::ExtractElement | Op::InsertElement
            if body.operands(value).last().is_some_and(|&at| !body[at].op.is_constant()) =>
        {
            return body.ty(body.operand(value, 0)).lanes();
        }
        Op::Phi | Op::Jump | Op::Freeze | Op::Bitcast | Op::Trunc | Op::FNeg | Op::Intrinsic(Fabs) => 0,
        Op::ExtractElement | Op::InsertElement | Op::Shuffle | Op::BuildVector => 0,
        Op::PtrAdd if body.as_constant(body.operand(value, 1)).is_some() => 0,
        Op::Load(_) | Op::Store(_) => return 1,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem if body.as_constant(body.operand(value, 1)).is_some() => 3,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::FRem | Op::Call => SEQUENCE,
        Op::FpToSi | Op::FpToUi if ty.element() == Type::I64 => SEQUENCE,
        Op::SiToFp | Op::UiToFp if body.ty(body.operand(value, 0)).element() == Type::I64 => SEQUENCE,
        Op::Intrinsic(Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Pow | Powi | Round) => SEQUENCE,
        Op::Intrinsic(intrinsic) if !intrinsic.is_elementwise() => return 1,
        _ => 1,
    };
    each * ty.lanes()
}

/// Whether lanes that would not have run it may do so. Division is left out: by zero it is undefined.
pub fn is_speculable(op: Op) -> bool {
    match op {
        Op::Intrinsic(intrinsic) => intrinsic.effect() == Effect::Pure && !intrinsic.is_convergent(),
        Op::Load(_) | Op::Alloca { .. } | Op::LastValue | Op::UDiv | Op::SDiv | Op::URem | Op::SRem => false,
        _ => !op.has_effects(),
    }
}
