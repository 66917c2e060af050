//! Floating point on the scalar unit, where the processor has it. Uniform floats then stay out of the VGPRs.
//!
//! There are no source modifiers here, so a change of sign is an instruction of its own.

use wavelift_ir::{FloatTest, Intrinsic, Op, Type, Value};
use wavelift_isa::Op as Hw;
use wavelift_mir::{Arg, Bank, Slot};

use super::float::{MAXNUM, MINNUM};
use crate::emit::Src;
use crate::selector::Selector;

/// By [`FloatTest`] less one, then for 16 and 32 bits.
#[rustfmt::skip]
const TESTS: [[Hw; 2]; 14] = [
    [Hw::S_CMP_EQ_F16, Hw::S_CMP_EQ_F32], [Hw::S_CMP_GT_F16, Hw::S_CMP_GT_F32], [Hw::S_CMP_GE_F16, Hw::S_CMP_GE_F32],
    [Hw::S_CMP_LT_F16, Hw::S_CMP_LT_F32], [Hw::S_CMP_LE_F16, Hw::S_CMP_LE_F32], [Hw::S_CMP_LG_F16, Hw::S_CMP_LG_F32],
    [Hw::S_CMP_O_F16, Hw::S_CMP_O_F32], [Hw::S_CMP_U_F16, Hw::S_CMP_U_F32], [Hw::S_CMP_NLG_F16, Hw::S_CMP_NLG_F32],
    [Hw::S_CMP_NLE_F16, Hw::S_CMP_NLE_F32], [Hw::S_CMP_NLT_F16, Hw::S_CMP_NLT_F32],
    [Hw::S_CMP_NGE_F16, Hw::S_CMP_NGE_F32], [Hw::S_CMP_NGT_F16, Hw::S_CMP_NGT_F32],
    [Hw::S_CMP_NEQ_F16, Hw::S_CMP_NEQ_F32],
];

/// The opcodes of an operation whose result has the type of its operands, for 16 and 32 bits.
fn arithmetic(op: Op) -> Option<[Hw; 2]> {
    use Intrinsic::*;
    Some(match op {
        Op::FAdd => [Hw::S_ADD_F16, Hw::S_ADD_F32],
        Op::FSub => [Hw::S_SUB_F16, Hw::S_SUB_F32],
        Op::FMul => [Hw::S_MUL_F16, Hw::S_MUL_F32],
        Op::Intrinsic(Fma | Fmuladd) => [Hw::S_FMAC_F16, Hw::S_FMAC_F32],
        MINNUM => [Hw::S_MIN_F16, Hw::S_MIN_F32],
        MAXNUM => [Hw::S_MAX_F16, Hw::S_MAX_F32],
        Op::Intrinsic(Floor) => [Hw::S_FLOOR_F16, Hw::S_FLOOR_F32],
        Op::Intrinsic(Ceil) => [Hw::S_CEIL_F16, Hw::S_CEIL_F32],
        Op::Intrinsic(Trunc) => [Hw::S_TRUNC_F16, Hw::S_TRUNC_F32],
        Op::Intrinsic(Rint | Nearbyint | Roundeven) => [Hw::S_RNDNE_F16, Hw::S_RNDNE_F32],
        Op::Intrinsic(Rcp) => [Hw::V_S_RCP_F16, Hw::V_S_RCP_F32],
        Op::Intrinsic(Rsq) => [Hw::V_S_RSQ_F16, Hw::V_S_RSQ_F32],
        Op::Intrinsic(HwSqrt) => [Hw::V_S_SQRT_F16, Hw::V_S_SQRT_F32],
        Op::Intrinsic(HwExp2) => [Hw::V_S_EXP_F16, Hw::V_S_EXP_F32],
        Op::Intrinsic(HwLog) => [Hw::V_S_LOG_F16, Hw::V_S_LOG_F32],
        _ => return None,
    })
}

fn opcode(op: Op, from: Type, to: Type) -> Option<Hw> {
    Some(match (op, from, to) {
        (Op::SiToFp, Type::I32, Type::F32) => Hw::S_CVT_F32_I32,
        (Op::UiToFp, Type::I32, Type::F32) => Hw::S_CVT_F32_U32,
        (Op::FpToSi, Type::F32, Type::I32) => Hw::S_CVT_I32_F32,
        (Op::FpToUi, Type::F32, Type::I32) => Hw::S_CVT_U32_F32,
        (Op::FpExt, Type::F16, Type::F32) => Hw::S_CVT_F32_F16,
        (Op::FpTrunc, Type::F32, Type::F16) => Hw::S_CVT_F16_F32,
        _ => arithmetic(op)?[width(to)?],
    })
}

fn width(ty: Type) -> Option<usize> {
    [Type::F16, Type::F32].iter().position(|&each| each == ty)
}

impl Selector<'_> {
    fn are_scalar(&self, values: &[Value]) -> bool {
        !values.iter().any(|&value| self.in_vgprs(value))
    }

    /// Selects the operation if its operands are in SGPRs and it can leave its result there.
    pub fn select_scalar_float(&mut self, value: Value) -> Option<()> {
        let (inst, operands) = (self.body[value], self.body.operands(value));
        let op =
            opcode(inst.op, self.body.ty(*operands.first()?), inst.ty).filter(|&op| self.out.target.supports(op))?;
        let needs_quieting =
            matches!(inst.op, MINNUM | MAXNUM) && operands.iter().any(|&it| self.needs_quieting(value, it));
        (self.are_scalar(operands) && !needs_quieting).then_some(())?;
        let result = match self.fusable(value) {
            // Rounding must not depend on the unit, so what the vector ALU would fuse is fused.
            Some((terms, signs)) if self.are_scalar(&terms) => self.scalar_fma(terms, signs, inst.ty),
            Some(_) => return None,
            None if op.unit().is_vector_alu() => {
                let source = self.word(operands[0]);
                self.out.valu(op, &[source])
            }
            None => {
                let srcs: smallvec::SmallVec<[Src; 2]> = operands.iter().map(|&operand| self.src(operand)).collect();
                self.out.salu_wide(op, &srcs).low()
            }
        };
        self.define(value, &[result]);
        Some(())
    }

    fn scalar_fma(&mut self, terms: [Value; 3], [negates_product, negates_addend]: [bool; 2], ty: Type) -> Arg {
        let [a, b, c] = terms.map(|term| self.word(term));
        let [a, c] = [(a, negates_product), (c, negates_addend)]
            .map(|(term, negates)| self.bitwise(Op::Xor, term, Arg::Const(u32::from(negates) << (ty.bits() - 1))));
        let op = if ty == Type::F16 { Hw::S_FMAC_F16 } else { Hw::S_FMAC_F32 };
        let (factors, addend) = (self.out.ready(op, &[a.into(), b.into()]), self.out.tuple(&[c], Bank::Scalar));
        let (result, mut inst) = (self.out.new_regs(Bank::Scalar, 1), self.out.begin(op));
        self.out.add(&mut inst, Slot::Def(0), &result);
        self.out.add_sources(&mut inst, factors);
        self.out.add(&mut inst, Slot::Src(2), &addend);
        self.out.push(inst);
        result[0]
    }

    /// The scalar instruction that compares two floats, if there is one.
    pub fn scalar_float_comparison(&mut self, test: FloatTest, a: Value, b: Value) -> Option<(Hw, Src, Src)> {
        let op = TESTS.get(usize::from(test.0).checked_sub(1)?)?[width(self.body.ty(a))?];
        (self.out.target.supports(op) && self.are_scalar(&[a, b])).then(|| (op, self.src(a), self.src(b)))
    }
}
