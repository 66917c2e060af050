//! CDNA 4's conversions of narrow floats, which scale by a power of two or round stochastically on the way.

use smallvec::SmallVec;
use wavelift_ir::{Intrinsic, Type, Value};
use wavelift_isa::{Op as Hw, Traits};
use wavelift_mir::{Bank, Slot};

use super::Rule;
use crate::emit::{Args, Extras, Src};
use crate::selector::Selector;

fn opcode(intrinsic: Intrinsic) -> Option<Hw> {
    use Intrinsic::*;
    Some(match intrinsic {
        CvtScalef32F32Bf8 => Hw::V_CVT_SCALEF32_F32_BF8,
        CvtScalef32F32Fp8 => Hw::V_CVT_SCALEF32_F32_FP8,
        CvtScalef32PkBf16Bf8 => Hw::V_CVT_SCALEF32_PK_BF16_BF8,
        CvtScalef32PkBf16Fp4 => Hw::V_CVT_SCALEF32_PK_BF16_FP4,
        CvtScalef32PkBf16Fp8 => Hw::V_CVT_SCALEF32_PK_BF16_FP8,
        CvtScalef32PkBf8Bf16 => Hw::V_CVT_SCALEF32_PK_BF8_BF16,
        CvtScalef32PkBf8F16 => Hw::V_CVT_SCALEF32_PK_BF8_F16,
        CvtScalef32PkBf8F32 => Hw::V_CVT_SCALEF32_PK_BF8_F32,
        CvtScalef32PkF16Bf8 => Hw::V_CVT_SCALEF32_PK_F16_BF8,
        CvtScalef32PkF16Fp4 => Hw::V_CVT_SCALEF32_PK_F16_FP4,
        CvtScalef32PkF16Fp8 => Hw::V_CVT_SCALEF32_PK_F16_FP8,
        CvtScalef32PkF32Bf8 => Hw::V_CVT_SCALEF32_PK_F32_BF8,
        CvtScalef32PkF32Fp4 => Hw::V_CVT_SCALEF32_PK_F32_FP4,
        CvtScalef32PkF32Fp8 => Hw::V_CVT_SCALEF32_PK_F32_FP8,
        CvtScalef32PkFp4Bf16 => Hw::V_CVT_SCALEF32_PK_FP4_BF16,
        CvtScalef32PkFp4F16 => Hw::V_CVT_SCALEF32_PK_FP4_F16,
        CvtScalef32PkFp4F32 => Hw::V_CVT_SCALEF32_PK_FP4_F32,
        CvtScalef32PkFp8Bf16 => Hw::V_CVT_SCALEF32_PK_FP8_BF16,
        CvtScalef32PkFp8F16 => Hw::V_CVT_SCALEF32_PK_FP8_F16,
        CvtScalef32PkFp8F32 => Hw::V_CVT_SCALEF32_PK_FP8_F32,
        CvtScalef32F16Fp8 => Hw::V_CVT_SCALEF32_F16_FP8,
        CvtScalef32F16Bf8 => Hw::V_CVT_SCALEF32_F16_BF8,
        CvtScalef32Pk32F32Fp6 => Hw::V_CVT_SCALEF32_PK32_F32_FP6,
        CvtScalef32Pk32F16Fp6 => Hw::V_CVT_SCALEF32_PK32_F16_FP6,
        CvtScalef32Pk32Bf16Fp6 => Hw::V_CVT_SCALEF32_PK32_BF16_FP6,
        CvtScalef32Pk32Fp6F16 => Hw::V_CVT_SCALEF32_PK32_FP6_F16,
        CvtScalef32Pk32Fp6Bf16 => Hw::V_CVT_SCALEF32_PK32_FP6_BF16,
        CvtScalef322xpk16Fp6F32 => Hw::V_CVT_SCALEF32_2XPK16_FP6_F32,
        CvtScalef32SrPk32Fp6F32 => Hw::V_CVT_SCALEF32_SR_PK32_FP6_F32,
        CvtScalef32SrPk32Fp6F16 => Hw::V_CVT_SCALEF32_SR_PK32_FP6_F16,
        CvtScalef32SrPk32Fp6Bf16 => Hw::V_CVT_SCALEF32_SR_PK32_FP6_BF16,
        CvtScalef32Pk32F32Bf6 => Hw::V_CVT_SCALEF32_PK32_F32_BF6,
        CvtScalef32Pk32F16Bf6 => Hw::V_CVT_SCALEF32_PK32_F16_BF6,
        CvtScalef32Pk32Bf16Bf6 => Hw::V_CVT_SCALEF32_PK32_BF16_BF6,
        CvtScalef32Pk32Bf6F16 => Hw::V_CVT_SCALEF32_PK32_BF6_F16,
        CvtScalef32Pk32Bf6Bf16 => Hw::V_CVT_SCALEF32_PK32_BF6_BF16,
        CvtScalef322xpk16Bf6F32 => Hw::V_CVT_SCALEF32_2XPK16_BF6_F32,
        CvtScalef32SrPk32Bf6F32 => Hw::V_CVT_SCALEF32_SR_PK32_BF6_F32,
        CvtScalef32SrPk32Bf6F16 => Hw::V_CVT_SCALEF32_SR_PK32_BF6_F16,
        CvtScalef32SrPk32Bf6Bf16 => Hw::V_CVT_SCALEF32_SR_PK32_BF6_BF16,
        CvtScalef32SrFp8F32 => Hw::V_CVT_SCALEF32_SR_FP8_F32,
        CvtScalef32SrFp8F16 => Hw::V_CVT_SCALEF32_SR_FP8_F16,
        CvtScalef32SrFp8Bf16 => Hw::V_CVT_SCALEF32_SR_FP8_BF16,
        CvtScalef32SrBf8F32 => Hw::V_CVT_SCALEF32_SR_BF8_F32,
        CvtScalef32SrBf8F16 => Hw::V_CVT_SCALEF32_SR_BF8_F16,
        CvtScalef32SrBf8Bf16 => Hw::V_CVT_SCALEF32_SR_BF8_BF16,
        CvtScalef32SrPkFp4F32 => Hw::V_CVT_SCALEF32_SR_PK_FP4_F32,
        CvtScalef32SrPkFp4F16 => Hw::V_CVT_SCALEF32_SR_PK_FP4_F16,
        CvtScalef32SrPkFp4Bf16 => Hw::V_CVT_SCALEF32_SR_PK_FP4_BF16,
        CvtSrF16F32 => Hw::V_CVT_SR_F16_F32,
        CvtSrBf16F32 => Hw::V_CVT_SR_BF16_F32,
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn convert_scaled(&mut self, value: Value, intrinsic: Intrinsic) -> Rule {
        let op = opcode(intrinsic).filter(|&op| self.out.target.supports(op))?;
        let result = match self.body.ty(value).dwords() {
            ..=2 => Args::from_slice(self.convert_part(value, op)?.args()),
            _ => self.convert_block(value, op),
        };
        self.define(value, &result);
        Some(())
    }

    /// The operands are the old value if a part of it is kept, the sources, the part to read and the part to write.
    fn convert_part(&mut self, value: Value, op: Hw) -> Option<Src> {
        let operands = self.body.operands(value);
        let shifts =
            [(Traits::SOURCE_BYTE, 0), (Traits::SOURCE_WORD, 0), (Traits::RESULT_BYTE, 2), (Traits::RESULT_WORD, 3)];
        let (mut end, mut op_sel) = (operands.len(), 0);
        for (_, shift) in shifts.into_iter().rev().filter(|&(part, _)| op.is(part)) {
            end -= 1;
            op_sel |= (self.immediate(value, end)? as u8 & 3) << shift;
        }
        let old = op.is(Traits::MERGES).then(|| self.src(operands[0]));
        let source = |&operand: &Value| match self.body.ty(operand) {
            Type::F32 => self.float_source(operand),
            _ => self.src(operand),
        };
        let srcs: SmallVec<[Src; 3]> = operands[usize::from(old.is_some())..end].iter().map(source).collect();
        Some(self.out.valu_with(op, &srcs, Extras { op_sel, old, ..Extras::default() }).0)
    }

    /// Converts 32 elements to or from 6-bit floats.
    fn convert_block(&mut self, value: Value, op: Hw) -> Args {
        let mut srcs = SmallVec::<[Args; 3]>::new();
        for &operand in self.body.operands(value) {
            let dwords = self.dwords(operand);
            srcs.push(self.out.tuple(&dwords, Bank::Vector));
        }
        let result = self.out.new_regs(Bank::Vector, self.out.target.def_dwords(op, 0).into());
        let mut inst = self.out.begin(op);
        self.out.add(&mut inst, Slot::Def(0), &result);
        (0..).zip(&srcs).for_each(|(index, src)| self.out.add(&mut inst, Slot::Src(index), src));
        self.out.push(inst);
        result
    }
}
